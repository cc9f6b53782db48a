"""Make features discrete for measuring information, as sparse 0/1 columns: categories, bins or presence."""

from typing import Any, NamedTuple

import numpy as np

from fastbayes._inputs.bins import automatic_bins, bin_tops, distinct_values
from fastbayes._inputs.categories import read_nominal
from fastbayes._inputs.matrices import check_csr
from fastbayes._kernels.inputs import discretizing as kernels
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import make_csr, offsets_of, read_only, to_scipy
from fastbayes._support.params import check_choice
from fastbayes._support.threads import Workers, split, split_evenly
from fastbayes._support.types import Matrix

METHODS = ("auto", "presence", "categories", "bins")


class Levels(NamedTuple):
    """Each value of each feature as a 0/1 column of its own. Zero has none, so sparse data stay sparse."""

    rows: CSR
    offsets: Array  # each feature's range of columns


def as_numbers(X: Any) -> tuple[Matrix, Array]:
    """Return X as a matrix in which nominal values are numbered, and which of its columns are nominal."""
    X, columns = read_nominal(X, None, "Mutual information")
    nominal = np.zeros(columns.n_features, bool)
    nominal[list(columns.categories)] = True
    return X, nominal


def to_levels(X: Any, nominal: Array, method: str, weights: Array, workers: Workers) -> Levels:
    """Discretise the result of `as_numbers`. A missing value is a level of its own."""
    check_choice("discretize", method, METHODS)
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
