"""The `likelihoods` argument of `MixedNB`: which column has which, and how it is therefore coded."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from fastbayes._inputs.bins import automatic_bins, bin_edges
from fastbayes._inputs.categories import dense_copy, numbers_of, read_nominal, with_plan
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import Features, as_csr, check_measurements, refuse_negative, take_columns
from fastbayes._inputs.encoders import Encoder
from fastbayes._kernels.support.types import Array
from fastbayes._support.errors import list_first
from fastbayes._support.params import check_choice
from fastbayes._support.threads import Workers
from fastbayes._support.types import ColumnKey, Matrix

LIKELIHOODS = ("categorical", "bernoulli", "multinomial", "gaussian", "mixture", "histogram")


LikelihoodNames: TypeAlias = str | Mapping[Hashable, str] | None
"""The `likelihoods` argument: one name for all columns, or a name for some of them."""


@dataclass(frozen=True)
class MixedEncoder(Encoder):
    """Encodes each column as its likelihood needs it: as categories, in bins, or as it is."""

    likelihoods: LikelihoodNames
    n_bins: int | str

    input_tags = ("sparse", "allow_nan", "string")
    goes_by_column_types = True

    def read(self, X: Any, fitted: Columns | None, model: str) -> tuple[Matrix, Columns]:
        return read_nominal(X, fitted, model, self._is_nominal)

    def _is_nominal(self, columns: Columns, position: int) -> bool:
        return likelihood_of_each(self.likelihoods, columns)[position] in ("categorical", "bernoulli")

    def plan_columns(self, X: Matrix, found: Columns, weights: Array, workers: Workers) -> Columns:
        return planned_columns(self.likelihoods, self.n_bins, X, found, weights)

    def encode(self, X: Matrix, columns: Columns, workers: Workers) -> Features:
        rows = check_measurements(X, workers)
        if "multinomial" in names_given(self.likelihoods):
            counts = parts_of(self.likelihoods, columns)["multinomial"]
            if (as_csr(take_columns(rows, counts)).values < 0).any():
                refuse_negative(X, counts, "Negative values in data are not counts, which 'multinomial' needs")
        return rows


def check_likelihoods(likelihoods: LikelihoodNames) -> None:
    if isinstance(likelihoods, Mapping):
        for column, name in likelihoods.items():
            check_choice(f"likelihoods[{column!r}]", name, LIKELIHOODS)
    else:
        check_choice("likelihoods", likelihoods, (None, *LIKELIHOODS))


def names_given(likelihoods: LikelihoodNames) -> set[str]:
    if likelihoods is None:
        return set()
    return set(likelihoods.values()) if isinstance(likelihoods, Mapping) else {likelihoods}


def likelihood_of_each(likelihoods: LikelihoodNames, columns: Columns) -> Array:
    """Return a name for each column. Where none is given, a nominal column is categorical and any other Gaussian."""
    names = np.full(columns.n_features, likelihoods if isinstance(likelihoods, str) else "gaussian", "U11")
    if not isinstance(likelihoods, str):
        names[list(columns.categories)] = "categorical"
        names[_positions(likelihoods or {}, columns)] = list((likelihoods or {}).values())
    texts = columns.with_texts()
    names[texts] = np.where(names[texts] == "histogram", "categorical", names[texts])  # each text is its own bin
    return names


def parts_of(likelihoods: LikelihoodNames, columns: Columns) -> dict[str, Array]:
    """Return the features of each likelihood in use. Bins, and two named values, are counted as categories."""
    names = likelihood_of_each(likelihoods, columns)
    names[list(columns.categories)] = names[names == "histogram"] = "categorical"
    return {name: features for name in LIKELIHOODS if len(features := np.flatnonzero(names == name))}


def planned_columns(
    likelihoods: LikelihoodNames, n_bins: int | str, X: Matrix, found: Columns, weights: Array
) -> Columns:
    names = likelihood_of_each(likelihoods, found)
    nominal = np.zeros(found.n_features, bool)
    nominal[found.with_texts()] = True
    edges = dict.fromkeys(np.flatnonzero((names == "bernoulli") & ~nominal).tolist(), np.zeros(1))
    binned = np.flatnonzero(names == "histogram").tolist()
    if binned:
        X = X if isinstance(X, np.ndarray) else dense_copy(X)
        n_bins = automatic_bins(weights) if n_bins == "auto" else n_bins
        for f in binned:
            values = numbers_of(X[:, f], found.categories[f], found.describe(f)) if f in found.categories else X[:, f]
            edges[f] = bin_edges(values.astype(np.float64), weights, int(n_bins))
    return with_plan(found, np.flatnonzero((names == "categorical") | ((names == "bernoulli") & nominal)), edges)


def check_two_valued(likelihoods: LikelihoodNames, columns: Columns) -> None:
    for f in np.flatnonzero(likelihood_of_each(likelihoods, columns) == "bernoulli").tolist():
        values = columns.categories.get(f, ())
        if len(values) > 2:
            raise ValueError(f"{columns.describe(f)} cannot be 'bernoulli', as it has the values {list_first(values)}")


def _positions(likelihoods: Mapping[ColumnKey, str], columns: Columns) -> list[int]:
    """Find columns by name or, unless they are named by numbers, by position."""
    named = {} if columns.names is None else dict(zip(columns.names.tolist(), range(columns.n_features), strict=True))
    by_position = columns.names is None or isinstance(columns.names[0], str)

    def position(key: ColumnKey) -> int:
        if by_position and isinstance(key, Integral) and 0 <= int(key) < columns.n_features:
            return int(key)
        if key not in named:
            known = list_first(named) if named else f"no names, but the positions 0 to {columns.n_features - 1}"
            raise ValueError(f"likelihoods names the column {key!r}, which X lacks: it has {known}")
        return named[key]

    return list(map(position, likelihoods))
