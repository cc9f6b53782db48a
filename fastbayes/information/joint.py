"""Joint counts of discrete features and targets, and the information in them."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from fastbayes._kernels.counting import information as kernels
from fastbayes._kernels.counting.information import ROUNDING, Margins, Stripe
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import empty_csr, offsets_of, read_only
from fastbayes._support.threads import Workers, split, split_evenly
from fastbayes._targets.target import Target

_BLOCK = 2**20
_STEPS_A_COUNT = 8
_LEVELS_IN_CACHE = 2**15
_FEWEST_COUNTS_A_LABEL = 4  # in a stripe, or visiting the labels would take longer than their counts


class RowTotals(NamedTuple):
    """Weighted numbers of rows."""

    with_level: Array | None  # None for classes, whose counts imply it
    with_label: Array
    overall: float
    are_whole: bool  # whether every row's weight is a whole number


class Joint(NamedTuple):
    counts: CSR  # labels x levels
    offsets: Array  # each feature's range of levels
    margins: Margins
    target: Target
    workers: Workers

    @classmethod
    def of(cls, counts: CSR, offsets: Array, totals: RowTotals, target: Target, workers: Workers) -> Self:
        with_level = totals.with_level
        if with_level is None:
            with_level = np.bincount(counts.indices, counts.values, counts.n_columns) / len(target.classes)
        feature_of = np.repeat(np.arange(len(offsets) - 1, dtype=np.uint32), np.diff(offsets))
        with_feature = np.bincount(feature_of, with_level, len(offsets) - 1).astype(np.float64, copy=False)
        # Looking a term up is several times as fast as its logarithm, and gives the same bits.
        table = np.empty(int(totals.overall) + 1 if totals.are_whole and totals.overall < 8 * len(counts.values) else 0)
        kernels.tabulate_x_log_x(table)
        margins = Margins(feature_of, with_level, with_feature, totals.with_label, totals.overall, table)
        return cls(counts, offsets, margins, target, workers)

    @property
    def n_features(self) -> int:
        return len(self.margins.with_feature)

    def by_pair(self) -> CSR:
        """Return the information between each feature and each label that occur together: features x labels."""
        stripes = self._stripes()
        lengths = np.zeros(self.n_features, np.int64)
        self._map(stripes, kernels.count_labels_met, self.margins.feature_of, lengths)
        indptr = offsets_of(lengths)
        out = empty_csr(0, indptr[-1], self.counts.n_rows)._replace(indptr=indptr)
        self._map(stripes, kernels.information_by_pair, self.margins, indptr.copy(), out)
        return out

    def by_target(self) -> Array:
        """Return the information between each feature and each target of classes: (features, targets)."""
        margins = self.margins
        entropy = x_log_x(margins.total) - x_log_x(margins.total - margins.with_feature)
        entropy -= np.bincount(margins.feature_of, x_log_x(margins.with_level), self.n_features)
        n_classes = np.diff(self.target.class_offsets)
        terms = np.zeros((len(n_classes), self.n_features))
        target_of = np.repeat(np.arange(len(n_classes)), n_classes)
        self._map(self._stripes(), kernels.add_class_terms, margins, target_of, terms)
        return in_nats((entropy + terms).T, margins.total)

    def relevance(self) -> Array:
        """Return each feature's information, summed over the targets or labels."""
        if self.target.is_exclusive:
            return self.by_target().sum(axis=1)
        # Start as if no pair occurred together. That term depends on two totals, which take few distinct values.
        total = self.margins.total
        (totals, which) = np.unique(self.margins.with_feature, return_inverse=True)
        (sizes, copies) = np.unique(self.margins.with_label, return_counts=True)
        blocks = np.array_split(totals, 1 + len(totals) * len(sizes) // _BLOCK)
        apart = [(information_apart(block[:, None], sizes, total) * copies).sum(axis=1) for block in blocks]
        gains = np.zeros(self.n_features)
        self._map(self._stripes(), kernels.add_gains, self.margins, gains)
        return in_nats(np.concatenate(apart)[which] + gains, total)

    def _stripes(self) -> list[Stripe]:
        """Cut the counts between features, for the cache and for the threads, as far as there is work enough."""
        counts = self.counts
        size = len(counts.values)
        wanted = max(counts.n_columns // _LEVELS_IN_CACHE, 2 * self.workers.threads)
        most = min(size // (_FEWEST_COUNTS_A_LABEL * counts.n_rows + 1), len(split_evenly(size, _STEPS_A_COUNT)))
        if most < 2:
            return [Stripe(counts.indices, counts.values, counts.indptr[:-1], counts.indptr[1:])]
        bounds = self.offsets[np.searchsorted(self.offsets, np.linspace(0, counts.n_columns, min(wanted, most) + 1))]
        cuts = np.empty((len(bounds), counts.n_rows), np.int64)
        self.workers.map(
            lambda start, stop: kernels.cut_stripes(counts, bounds, start, stop, cuts), split(counts.indptr)
        )
        return [Stripe(counts.indices, counts.values, starts, stops) for starts, stops in pairwise(read_only(cuts))]

    def _map(self, stripes: list[Stripe], kernel: Callable[..., None], *arguments: object) -> None:
        """Run a kernel on each stripe. They share no feature, so no sum depends on the cuts or on the threads."""
        spans = list(pairwise(range(len(stripes) + 1)))
        self.workers.map(lambda i, _: kernel(stripes[i], *arguments), spans, "information")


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
    information[information < ROUNDING] = 0
    return information
