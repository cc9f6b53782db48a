"""Make features discrete, as sparse 0/1 columns of categories, bins or presence, and count them with their targets."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from fastbayes._inputs.bins import automatic_bins, bin_tops, distinct_values
from fastbayes._inputs.categories import encode_categories, read_nominal, with_plan
from fastbayes._inputs.matrices import check_csr, check_weights
from fastbayes._kernels.inputs import discretizing as kernels
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.label_sums import members_of, sum_by_label, sum_columns
from fastbayes._support.csr import from_scipy, make_csr, offsets_of, read_only, row_range, take_rows, to_scipy
from fastbayes._support.csr_checks import check_indptr
from fastbayes._support.params import check_choice
from fastbayes._support.threads import SHORTEST_CHUNK, Workers, split, split_evenly
from fastbayes._support.types import Matrix
from fastbayes._targets.encoding import encode_labels
from fastbayes._targets.target import Target
from fastbayes.information.joint import Joint, RowTotals

_METHODS = ("auto", "presence", "categories", "bins")
_MOST_CELLS = 2**22  # in one thread's table


class Levels(NamedTuple):
    """Each value of each feature as a 0/1 column of its own. Zero has none, so sparse data stay sparse."""

    rows: CSR
    offsets: Array  # each feature's range of columns


def as_numbers(X: Any) -> tuple[Matrix, Array]:
    """Return X as a matrix in which nominal values are numbered, and which of its columns are nominal."""
    X, columns = read_nominal(X, None, "Mutual information")
    X, _ = encode_categories(X, columns, with_plan(columns, columns.categories), grow=True)  # joins Unicode twins
    nominal = np.zeros(columns.n_features, bool)
    nominal[list(columns.categories)] = True
    return X, nominal


def _to_levels(X: Any, nominal: Array, method: str, weights: Array, workers: Workers) -> Levels:
    """Discretise the result of `as_numbers`. A missing value is a level of its own."""
    check_choice("discretize", method, _METHODS)
    rows = check_csr(X, workers, allow_nan=True)
    if kernels.are_all_ones(rows.values):
        return Levels(rows, np.arange(rows.n_columns + 1))
    if method == "presence":
        values = np.where(nominal[rows.indices] | np.isnan(rows.values), rows.values, 1)
        rows = rows._replace(values=read_only(values))

    def find_maxima(start: int, stop: int) -> Array:
        maxima = np.zeros(rows.n_columns, np.uint16)
        kernels.find_column_maxima(rows.indices[start:stop], rows.values[start:stop], maxima)
        return maxima

    maxima = workers.map(find_maxima, split_evenly(len(rows.values), 1, setup=4 * rows.n_columns))
    n_levels = np.max(maxima, axis=0).astype(np.int64)
    n_bins = automatic_bins(weights)
    # Small whole numbers are their own levels. Only other columns need sorting.
    irregular = np.flatnonzero(n_levels > (n_bins if method == "bins" else kernels.MOST_CATEGORIES))
    if len(irregular):
        methods = np.where(nominal[irregular], "categories", method)
        rows, n_levels[irregular] = _renumbered(rows, irregular, methods, n_bins, weights, workers)

    offsets = offsets_of(n_levels)
    levels = np.empty(len(rows.values), np.uint32)
    ones = np.empty(len(rows.values), np.float32)

    def number(start: int, stop: int) -> None:
        some = slice(start, stop)
        kernels.number_levels(rows.indices[some], rows.values[some], offsets, levels[some], ones[some])

    workers.map(number, split_evenly(len(levels), 2))
    return Levels(make_csr(rows.indptr, levels, ones, offsets[-1]), offsets)


def _renumbered(
    rows: CSR, columns: Array, methods: Array, n_bins: int, weights: Array, workers: Workers
) -> tuple[CSR, Array]:
    """Replace the values of some columns by level numbers from 1, and return how many levels each has."""
    places = to_scipy(rows._replace(values=np.arange(len(rows.values))))[:, columns].tocsc()
    values = rows.values.astype(np.float64)
    n_levels = np.empty(len(columns))

    def renumber(start: int, stop: int) -> None:
        for i in range(start, stop):
            entries = slice(places.indptr[i], places.indptr[i + 1])
            column = places.data[entries]
            tops = _level_tops(values[column], weights[places.indices[entries]], methods[i], n_bins)
            values[column] = np.searchsorted(tops, values[column]) + 1  # NaN sorts last
            n_levels[i] = values[column].max()

    workers.map(renumber, split(places.indptr, 30, 30_000))
    return rows._replace(values=read_only(values)), n_levels


def _level_tops(values: Array, weights: Array, method: str, n_bins: int) -> Array:
    """Return the largest value of each level."""
    distinct, totals = distinct_values(values, weights)
    look_nominal = len(distinct) <= kernels.MOST_CATEGORIES and (distinct == np.floor(distinct)).all()
    is_nominal = method == "categories" or (method == "auto" and look_nominal)
    return distinct if is_nominal else bin_tops(distinct, totals, n_bins)


def encode_target(y: Any, n_rows: int) -> tuple[Target, CSR]:
    target, labels = encode_labels(y)
    if labels.n_rows != n_rows or not n_rows:
        raise ValueError(f"X has {n_rows} rows, and y has {labels.n_rows}: they need the same number, at least 1")
    return target, labels


class Problem(NamedTuple):
    levels: Levels
    target: Target
    labels: CSR
    weights: Array
    workers: Workers

    @classmethod
    def of(
        cls, X: Matrix, nominal: Array, y: tuple[Target, CSR], discretize: str, sample_weight: Any, workers: Workers
    ) -> Self:
        weights = check_weights(sample_weight, X.shape[0])
        if not weights.any():
            raise ValueError("every sample_weight is zero: at least one row must have weight")
        return cls(_to_levels(X, nominal, discretize, weights, workers), *y, weights, workers)

    def by_value(self, values: Array) -> Iterator[Self]:
        """Yield the problem of the rows with each value. Labels that none of those has are left out, but no class."""
        order = np.argsort(values.astype(np.min_scalar_type(values.max())), kind="stable")  # a radix sort, if narrow
        rows = take_rows(self.levels.rows, order)
        labels = take_rows(self.labels, order)
        weights = read_only(self.weights[order])
        for start, stop in pairwise(np.unique(offsets_of(np.bincount(values)))):
            levels = self.levels._replace(rows=row_range(rows, start, stop))
            own = row_range(labels, start, stop)
            own = own if self.target.is_exclusive else _without_unused(own)
            yield self._replace(levels=levels, labels=own, weights=weights[start:stop])

    def of_features(self, features: Array) -> Self:
        """Return the problem of some features, in rising order."""
        (rows, offsets) = self.levels
        lengths = np.diff(offsets)[features]
        kept = offsets_of(lengths)
        levels = np.repeat(offsets[features] - kept[:-1], lengths) + np.arange(kept[-1])
        return self._replace(levels=Levels(from_scipy(to_scipy(rows)[:, levels]), kept))

    def counted(self) -> Joint:
        (rows, offsets) = self.levels
        workers = self.workers
        members, with_label = members_of(self.labels, self.weights)
        with_level = None if self.target.is_exclusive else sum_columns(rows, self.weights, workers)
        are_whole = np.array_equal(self.weights, self.weights.round())
        totals = RowTotals(with_level, with_label, float(self.weights.sum()), are_whole)
        return Joint.of(sum_by_label(rows, self.weights, members, workers), offsets, totals, self.target, workers)


def _without_unused(labels: CSR) -> CSR:
    is_used = np.zeros(labels.n_columns, bool)
    is_used[labels.indices] = True
    places = np.empty(labels.n_columns, np.uint32)
    used = np.flatnonzero(is_used)
    places[used] = np.arange(len(used))
    return make_csr(labels.indptr, places[labels.indices], labels.values, len(used))


def counted_in_one_pass(X: Any, target: Target, labels: CSR, workers: Workers, *, presence: bool) -> Joint | None:
    """Check, discretise and count at once, which is about twice as fast; or return None.

    It takes the usual case: one target, few classes x features, and an ordered CSR matrix of small whole numbers.
    """
    n_values = min(kernels.MOST_CATEGORIES, _MOST_CELLS // (target.n_labels * X.shape[1] or 1))
    if not (target.kind == "single" and n_values > 1 and sp.issparse(X) and X.format == "csr"):
        return None
    if X.indices.dtype != np.int32 or X.dtype not in (np.float32, np.float64, np.int64):
        return None
    indptr = check_indptr(X.indptr, X.indices, len(X.data), X.shape[0], "X")
    rows = make_csr(indptr, X.indices, X.data, X.shape[1])

    def count(start: int, stop: int) -> Array | None:
        cells = np.empty(min(kernels.ROWS_IN_CACHE * rows.n_columns, indptr[stop] - indptr[start]), np.uint32)
        for room in min(4, n_values), n_values:  # clearing the larger table would take longer than counting 0s and 1s
            table = np.zeros((room, target.n_labels, rows.n_columns), np.uint32)
            largest = kernels.count_small_values(rows, labels.indices, start, stop, cells, table, table.ravel())
            if largest >= 0:
                return table[1 : largest + 1]
        return None

    # Whole counts add up exactly, so here the cuts may follow the threads.
    tables = workers.map(count, split(indptr, 2, setup=max(SHORTEST_CHUNK, 2 * indptr[-1] // workers.threads)))
    counted = [table for table in tables if table is not None]
    if len(counted) < len(tables):
        return None
    total, *others = sorted(counted, key=len, reverse=True)
    for table in others:
        total[: len(table)] += table
    total = total.sum(axis=0, keepdims=True) if presence else total
    features, values = np.nonzero(total.max(axis=1).T)
    counts = check_csr(total[values, :, features].T.astype(np.float64), Workers(1))
    with_class = np.bincount(labels.indices.view(np.int32), minlength=target.n_labels).astype(np.float64)
    totals = RowTotals(None, with_class, float(rows.n_rows), are_whole=True)
    return Joint.of(counts, offsets_of(np.bincount(features, minlength=rows.n_columns)), totals, target, workers)
