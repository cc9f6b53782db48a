"""The sufficient statistics of the count models."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fastbayes._inputs.known_features import ColumnTable, distinct, require_columns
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
from fastbayes._support.threads import Workers, split, split_evenly

_PAIRS_IN_CACHE = 50_000
_MOST_TOTALS = 2**20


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
    features: Array | None = None  # if not all have an entry in `feature_totals`: those with a total above 0, in order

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
    def of_any_width(cls, batch: Batch[CSR], workers: Workers) -> Self:
        """As `of`. Of a very wide matrix, no array has an entry for every column."""
        width = batch.X.n_columns
        if width <= _MOST_TOTALS:
            return cls.of(batch, workers)
        used = distinct(batch.X.indices, workers)
        counts = cls.of(batch._replace(X=ColumnTable(used).renumbered(batch.X, workers)), workers)
        indices = to_scipy(counts.pairs, hand_over=True).indices

        def restore(start: int, stop: int) -> None:  # in place, as fresh memory would cost more than the work
            indices[start:stop] = used[indices[start:stop]]

        workers.map(restore, split_evenly(len(indices), 2))
        pairs = make_csr(counts.pairs.indptr, indices, counts.pairs.values, width)
        return replace(counts, pairs=pairs)._with_totals(used, counts.feature_totals)

    @classmethod
    def of_label_pairs(cls, batch: Batch, workers: Workers) -> Self:
        """Count the rows that each two labels share."""
        return cls.of(batch._replace(X=batch.labels), workers)

    def __add__(self, other: Self) -> Self:
        pairs = to_scipy(self.pairs) + to_scipy(other.pairs)
        features, mine, theirs = self._totals_beside(other)
        n_stored = self.n_stored + other.n_stored
        return type(self)(
            *self._totals_with(other), from_scipy(pairs), mine + theirs, n_stored, self.is_presence, features
        )

    def __sub__(self, part: Self) -> Self:
        whole = to_scipy(self.pairs)
        pairs = whole - to_scipy(part.pairs)
        features, mine, theirs = self._totals_beside(part)
        return type(self)(
            *self._totals_without(part),
            from_scipy(pairs.multiply(pairs > whole * ROUNDING)),
            mine,
            float(subtract(self.n_stored, part.n_stored)),
            self.is_presence,
        )._with_totals(features, subtract(mine, theirs))

    def cannot_subtract(self, part: Self) -> Array:
        is_short = super().cannot_subtract(part)
        rest = self - part
        left = to_scipy(self.pairs) * (1 + 1e-6) - to_scipy(part.pairs)
        is_short[row_numbers(left)[left.data < 0]] = True
        _, mine, theirs = self._totals_beside(part)
        is_short[-1] |= exceeds(theirs, mine).any()
        # What is left must be the counts of some rows: those under a label, and those outside it.
        labels = row_numbers(rest.pairs)
        features = rest.pairs.indices
        inside = rest.pairs.values
        on = rest.label_weights[labels]
        total = rest.totals_at(features)
        scale = self.totals_at(features)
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
            self.feature_totals,
            self.n_stored * total_factor,
            self.is_presence,
        )._with_totals(self.features, self.feature_totals * total_factor)

    def n_stored_with(self, factors: Array) -> float:
        """Return the number of stored values, each counted by its feature's factor."""
        return float(self.n_stored * ((self.feature_totals * factors).sum() / (self.feature_totals.sum() or 1)))

    def used_features(self) -> tuple[Array, Array]:
        """Return the features whose total is above 0, and those totals."""
        if self.features is not None:
            return self.features, self.feature_totals
        features = np.flatnonzero(self.feature_totals)
        return features.astype(np.uint32), self.feature_totals[features]

    def totals_at(self, features: Array) -> Array:
        if self.features is None:
            return self.feature_totals[features]
        if features is self.features:
            return self.feature_totals
        return np.append(self.feature_totals, 0)[ColumnTable(self.features).positions(features, Workers(1))]

    def with_all_totals(self) -> Self:
        """Give every feature an entry in `feature_totals`, as an estimate needs."""
        if self.features is None:
            return self
        totals = np.zeros(self.shape[1])
        totals[self.features] = self.feature_totals
        return replace(self, feature_totals=totals, features=None)

    def as_one_label(self) -> Self:
        features, totals = self.used_features()
        pairs = make_csr(np.array([0, len(features)]), features, totals, self.shape[1])
        return replace(self, label_weights=np.array([self.total_weight]), pairs=pairs)

    def with_totals_of(self, other: Self, is_chosen: Array) -> Self:
        totals = is_chosen.astype(np.float64) @ to_scipy(other.pairs)
        n_stored = float(self.n_stored * totals.sum() / (self.feature_totals.sum() or 1))  # keeps the mean value
        total_weight = float(other.label_weights[is_chosen].sum())
        return replace(self, total_weight=total_weight, feature_totals=totals, n_stored=n_stored, features=None)

    def bounded(self) -> Self:
        counts = super().bounded()
        values = np.minimum(counts.pairs.values, counts.totals_at(counts.pairs.indices))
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
        return len(self.pairs.values) + self.shape[0] + len(self.feature_totals)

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
        if self.features is not None:
            require_columns(self.features, self.pairs.n_columns, "counted features")
        n_totals = self.pairs.n_columns if self.features is None else len(self.features)
        require_array(self.feature_totals, np.float64, (n_totals,), "feature totals")
        require_array(self.label_weights, np.float64, (self.pairs.n_rows,), "label totals")
        require(type(self.n_stored) is float and self.n_stored >= 0, "totals")
        super().check()

    def _totals_beside(self, other: Self) -> tuple[Array | None, Array, Array]:
        """Return the features that either lists, or None for all, and the totals that each has for them."""
        if self.features is None and other.features is None:
            return None, self.feature_totals, other.feature_totals
        parts = self.used_features(), other.used_features()
        features = distinct(np.concatenate([own for own, _ in parts]))
        both = np.zeros((2, len(features)))
        for spread, (own, totals) in zip(both, parts, strict=True):
            spread[np.searchsorted(features, own)] = totals
        return features, both[0], both[1]

    def _with_totals(self, features: Array | None, totals: Array) -> Self:
        """A listed feature whose total is 0 is dropped, so that a forgotten row leaves no trace."""
        if features is None:
            return replace(self, feature_totals=totals, features=None)
        return replace(self, feature_totals=totals[totals > 0], features=features[totals > 0])

    def _pairs_with(self, values: Array) -> CSR:
        """Return the pairs with other counts. Kernels rely on every stored count being above zero."""
        return entries_where(self.pairs._replace(values=values), values > 0)
