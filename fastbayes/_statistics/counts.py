"""The sufficient statistics of the count models."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.base import (
    ROUNDING,
    SufficientStatistics,
    exceeds,
    has_one_label_a_row,
    move_labels,
    subtract,
)
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.label_sums import members_of, sum_by_label, sum_columns
from fastbayes._support.csr import (
    entries_where,
    from_scipy,
    make_csr,
    offsets_of,
    read_only,
    row_numbers,
    row_range,
    take_rows,
    to_scipy,
    with_columns_at,
)
from fastbayes._support.records import record, require, require_array, require_csr
from fastbayes._support.threads import Workers, split

_PAIRS_IN_CACHE = 50_000


class CountedPairs(NamedTuple):
    """Some of the counted (label, feature) pairs, one array entry each."""

    labels: Array
    features: Array
    counts: Array

    def add_by_label(self, values: Array, sums: Array) -> None:
        """Add each label's values to its entry of `sums`."""
        starts = np.flatnonzero(np.diff(self.labels, prepend=-1))
        sums[self.labels[starts]] += np.add.reduceat(values, starts)


@record("Counts", label_weights="label_rows", total_weight="rows", n_stored="stored")
class Counts(SufficientStatistics):
    """The sum of each feature under each label, held as sparse as it is.

    Like all statistics, it also counts weighted rows: `label_weights` with each label, `weights_without_label()`, and
    `total_weight`. `label_totals` and `feature_totals` are the margins of `pairs`: they sum values, and not rows.
    """

    pairs: CSR  # labels x features: Y'X
    feature_totals: Array
    n_stored: float  # the number of stored values
    is_presence: bool = False  # no value is above 1, so the rows that lack a feature are counted too

    @classmethod
    def of(cls, batch: Batch[CSR], workers: Workers) -> Self:
        """Count the rows under their labels, for all labels at once."""
        rows, labels, weights = batch.X, batch.labels, batch.weights
        members, label_weights = members_of(labels, weights)
        pairs = sum_by_label(rows, weights, members, workers)
        parts = (pairs, read_only(np.ones(labels.n_columns))) if has_one_label_a_row(labels) else (rows, weights)
        stored = float((weights * np.diff(rows.indptr)).sum())
        return cls(label_weights, float(weights.sum()), pairs, sum_columns(*parts, workers), stored)

    @classmethod
    def of_label_pairs(cls, batch: Batch, workers: Workers) -> Self:
        """Count the rows that each two labels share."""
        return cls.of(batch._replace(X=batch.labels), workers)

    def __add__(self, other: Self) -> Self:
        pairs = to_scipy(self.pairs) + to_scipy(other.pairs)
        totals = self.feature_totals + other.feature_totals
        return type(self)(
            *self._totals_with(other), from_scipy(pairs), totals, self.n_stored + other.n_stored, self.is_presence
        )

    def __sub__(self, part: Self) -> Self:
        whole = to_scipy(self.pairs)
        pairs = whole - to_scipy(part.pairs)
        return type(self)(
            *self._totals_without(part),
            from_scipy(pairs.multiply(pairs > whole * ROUNDING)),
            subtract(self.feature_totals, part.feature_totals),
            float(subtract(self.n_stored, part.n_stored)),
            self.is_presence,
        )

    def cannot_subtract(self, part: Self) -> Array:
        is_short = super().cannot_subtract(part)
        rest = self - part
        left = to_scipy(self.pairs) * (1 + 1e-6) - to_scipy(part.pairs)
        is_short[row_numbers(left)[left.data < 0]] = True
        is_short[-1] |= exceeds(part.feature_totals, self.feature_totals).any()
        # What is left must be the counts of some rows: those under a label, and those outside it.
        labels = row_numbers(rest.pairs)
        features = rest.pairs.indices
        inside = rest.pairs.values
        on = rest.label_weights[labels]
        total = rest.feature_totals[features]
        scale = self.feature_totals[features]
        is_odd = (on == 0) | exceeds(inside, total, scale)
        if self.is_presence:
            is_odd |= exceeds(inside, on, scale) | exceeds(total - inside, rest.total_weight - on, self.total_weight)
        is_short[labels[is_odd]] = True
        return is_short

    def with_labels_at(self, positions: Array, n_labels: int) -> Self:
        kept = np.flatnonzero(positions >= 0)
        order = kept[np.argsort(positions[kept], kind="stable")]
        pairs = self.pairs if np.array_equal(order, np.arange(len(positions))) else take_rows(self.pairs, order)
        indptr = offsets_of(move_labels(np.diff(self.pairs.indptr), positions, n_labels).astype(np.int64))
        return replace(
            self,
            pairs=pairs._replace(indptr=indptr),
            label_weights=move_labels(self.label_weights, positions, n_labels),
        )

    def scaled(self, label_factors: Array, total_factor: float) -> Self:
        return type(self)(
            *self._totals_scaled(label_factors, total_factor),
            self._pairs_with(self.pairs.values * np.repeat(label_factors, np.diff(self.pairs.indptr))),
            self.feature_totals * total_factor,
            self.n_stored * total_factor,
            self.is_presence,
        )

    def as_one_label(self) -> Self:
        features = np.flatnonzero(self.feature_totals)
        pairs = make_csr(np.array([0, len(features)]), features, self.feature_totals[features], self.shape[1])
        return replace(self, label_weights=np.array([self.total_weight]), pairs=pairs)

    def with_totals_of(self, other: Self, is_chosen: Array) -> Self:
        totals = is_chosen.astype(np.float64) @ to_scipy(other.pairs)
        n_stored = float(self.n_stored * totals.sum() / (self.feature_totals.sum() or 1))  # keeps the mean value
        total_weight = float(other.label_weights[is_chosen].sum())
        return replace(self, total_weight=total_weight, feature_totals=totals, n_stored=n_stored)

    def bounded(self) -> Self:
        counts = super().bounded()
        values = np.minimum(counts.pairs.values, counts.feature_totals[counts.pairs.indices])
        return replace(counts, pairs=counts._pairs_with(values))

    def with_features_at(self, positions: Array, n_features: int) -> Self:
        """Move the features to `positions`, which rise. One at -1 is dropped."""
        totals = move_labels(self.feature_totals, positions, n_features)
        return replace(self, pairs=with_columns_at(self.pairs, positions, n_features), feature_totals=totals)

    @property
    def shape(self) -> tuple[int, int]:
        return self.pairs.n_rows, self.pairs.n_columns

    @property
    def size(self) -> int:
        return len(self.pairs.values) + sum(self.shape)

    @cached_property
    def label_totals(self) -> Array:
        """The sum of all features under each label."""
        return read_only(to_scipy(self.pairs) @ np.ones(self.pairs.n_columns))

    def map_pairs(self, formula: Callable[[CountedPairs], Array], dtype: type, workers: Workers) -> CSR:
        """Evaluate a NumPy formula at every counted pair, a few whole labels at a time, so that it stays in cache."""
        indptr = self.pairs.indptr
        values = np.empty(indptr[-1], dtype)

        def evaluate(start: int, stop: int) -> None:
            while start < stop:
                end = min(max(np.searchsorted(indptr, indptr[start] + _PAIRS_IN_CACHE), start + 1), stop)
                block = row_range(self.pairs, start, end)
                pairs = CountedPairs(row_numbers(block) + start, block.indices.astype(np.intp), block.values)
                values[indptr[start] : indptr[end]] = formula(pairs)
                start = end

        workers.map(evaluate, split(indptr, 20), "estimating")
        return make_csr(indptr, self.pairs.indices, values, self.pairs.n_columns)

    def check(self) -> None:
        require(require_csr(self.pairs, np.float64, self.shape, "counts"), "order in counts")
        require_array(self.feature_totals, np.float64, (self.pairs.n_columns,), "feature totals")
        require_array(self.label_weights, np.float64, (self.pairs.n_rows,), "label totals")
        require(type(self.n_stored) is float and self.n_stored >= 0, "totals")
        super().check()

    def _pairs_with(self, values: Array) -> CSR:
        """Return the pairs with other counts. Kernels rely on every stored count being above zero."""
        return entries_where(self.pairs._replace(values=values), values > 0)
