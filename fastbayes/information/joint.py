"""Joint counts of discrete features and targets, and the information in them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from fastbayes._kernels.counting.information import Margins, information_by_pair
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import empty_csr, row_numbers, stack, trimmed
from fastbayes._support.threads import Workers, split
from fastbayes._targets.target import Target

_ROUNDING = 1e-12  # in nats: less than this is what subtracting entropies leaves, as of a constant column
_BLOCK = 2**20


class Joint(NamedTuple):
    counts: CSR  # labels x levels
    margins: Margins
    target: Target
    workers: Workers

    @classmethod
    def of(
        cls, counts: CSR, offsets: Array, totals: tuple[Array | None, Array, float], target: Target, workers: Workers
    ) -> Self:
        """`totals` are the rows with each level, with each label, and in all. Classes imply the first."""
        with_level, with_label, total = totals
        if with_level is None:
            with_level = np.bincount(counts.indices, counts.values, counts.n_columns) / len(target.classes)
        feature_of = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        with_feature = np.bincount(feature_of, with_level, len(offsets) - 1).astype(np.float64)
        return cls(counts, Margins(feature_of, with_level, with_feature, with_label, total), target, workers)

    def by_pair(self) -> CSR:
        """Return `information_by_pair` for all labels or classes."""
        counts = self.counts
        n_features = len(self.margins.with_feature)

        def reduce(start: int, stop: int) -> CSR:
            out = empty_csr(stop - start, counts.indptr[stop] - counts.indptr[start], n_features)
            information_by_pair(counts, self.margins, self.target.is_exclusive, start, out)
            return trimmed(out)

        return stack(self.workers.map(reduce, split(counts.indptr, 30), "information"))

    def by_target(self) -> Array:
        """Return the information between each feature and each target of classes: (features, targets)."""
        terms = self.by_pair()
        margins = self.margins
        d = terms.n_columns
        n_targets = len(self.target.classes)
        entropy = x_log_x(margins.total) - x_log_x(margins.total - margins.with_feature)
        entropy -= np.bincount(margins.feature_of, x_log_x(margins.with_level), d)
        targets = np.repeat(np.arange(n_targets), np.diff(terms.indptr[self.target.class_offsets]))
        less = np.bincount(targets * d + terms.indices, terms.values, n_targets * d).reshape(n_targets, d)
        return in_nats((entropy + less).T, margins.total)

    def relevance(self) -> Array:
        """Return each feature's information, summed over the targets or labels."""
        if self.target.is_exclusive:
            return self.by_target().sum(axis=1)
        pairs = self.by_pair()
        margins = self.margins
        present = margins.with_feature
        on = margins.with_label
        total = margins.total
        gains = pairs.values - information_apart(present[pairs.indices], on[row_numbers(pairs)], total)
        # Start as if no pair occurred together. That term depends on two totals, which take few distinct values.
        (totals, which) = np.unique(present, return_inverse=True)
        (sizes, copies) = np.unique(on, return_counts=True)
        blocks = np.array_split(totals, 1 + len(totals) * len(sizes) // _BLOCK)
        apart = [(information_apart(block[:, None], sizes, total) * copies).sum(axis=1) for block in blocks]
        return in_nats(np.concatenate(apart)[which] + np.bincount(pairs.indices, gains, pairs.n_columns), total)


def x_log_x(counts: ArrayLike) -> Array:
    counts = np.maximum(counts, 0)
    return xlogy(counts, counts)


def information_apart(with_feature: Array, with_label: Array, total: float) -> Array:
    """Return rows x the information between a feature and a label that never occur together."""
    lacking_label = total - with_label
    return (
        x_log_x(lacking_label - with_feature) - x_log_x(lacking_label) + x_log_x(total) - x_log_x(total - with_feature)
    )


def in_nats(information: Array, total: float) -> Array:
    """Divide in place by the number of rows."""
    information /= total
    information[information < _ROUNDING] = 0
    return information
