"""Turn a table's columns into numbers: a nominal value into its position among the categories, a number into its bin.

A missing value becomes NaN, and so does a category that the model never saw.
"""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from pandas.api.types import infer_dtype

from fastbayes._inputs.columns import (
    Columns,
    as_dataframe,
    check_width,
    in_fitted_order,
    read_numeric,
    sorted_categories,
)
from fastbayes._inputs.dense import as_csr, check_measurements, finish_checks
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import to_scipy
from fastbayes._support.errors import RowError, list_first
from fastbayes._support.limits import check_memory
from fastbayes._support.lookup import find
from fastbayes._support.threads import Workers
from fastbayes._support.types import Matrix

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")  # as pandas infers them
_TOO_MANY_UNSEEN = 20
_NO_CATEGORIES = np.empty(0, object)


def read_nominal(X: Any, fitted: Columns | None, model: str) -> tuple[Matrix, Columns]:
    """As `read_numeric`, but number the values of other columns by the categories that X alone has."""
    names = None
    table = None
    frame = as_dataframe(X)
    if frame is not None:
        frame, names = in_fitted_order(frame, fitted)
        if not all(kind.is_numeric() for kind in frame.schema.dtypes()):
            table = frame.to_pandas()
    elif isinstance(X, list | tuple | np.ndarray) and np.asarray(X).dtype.kind in "UO" and np.ndim(X) == 2:
        table = pd.DataFrame(np.asarray(X, object))
    if table is None:
        X, columns = read_numeric(X, fitted, model)
        return X, Columns(columns.n_features, columns.names)

    columns = check_width(table.shape, names, fitted, model)
    matrix = np.empty(table.shape, order="F")
    categories = {}
    for position, (_, column) in enumerate(table.items()):
        if _holds_numbers(column):
            matrix[:, position] = column.to_numpy(np.float64, na_value=np.nan)
        else:
            matrix[:, position], categories[position] = _factorized(column, columns.describe(position))
    return matrix, Columns(columns.n_features, columns.names, categories)


def with_plan(columns: Columns, nominal: Iterable[int], edges: dict[int, Array] | None = None) -> Columns:
    """Say which columns a model takes as categories, which `encode_categories` then collects, and which it bins."""
    return replace(columns, categories=dict.fromkeys(map(int, nominal), _NO_CATEGORIES), edges=edges or {})


def encode_categories(X: Matrix, found: Columns, columns: Columns, *, grow: bool = False) -> tuple[Matrix, Columns]:
    """Renumber a result of `read_nominal` as `columns` say. With `grow`, they take in its new categories."""
    if not (found.categories or columns.categories or columns.edges):
        return X, columns
    if not found.categories:  # X may be the caller's, and is about to be written to
        X = dense_copy(X)
    categories = dict(columns.categories)
    for position in sorted({*found.categories, *categories}):
        column = X[:, position]
        name = columns.describe(position)
        if position not in found.categories:
            is_rounded = np.abs(column) > 2**53
            if is_rounded.any():
                raise RowError(
                    "X", is_rounded.argmax(), f"{name} is too large to be told from its neighbours: make it text"
                )
            column[:], own = _factorized(column, name)
        else:
            own = found.categories[position]
        if position not in categories:
            column[:] = numbers_of(column, own, name)
            continue
        _refuse_other_kind(column, own, categories[position], name)
        if grow:
            categories[position] = sorted_categories([*categories[position], *own])
        places = find(own, categories[position])
        if (places < 0).all() and np.count_nonzero(~np.isnan(column)) >= _TOO_MANY_UNSEEN:
            known = f"{list_first(own, 2)}; it knows {list_first(categories[position], 2)}"
            warnings.warn(f"{name} has no say, as the model has seen none of its values: {known}", stacklevel=2)
        if not np.array_equal(places, np.arange(len(own))):
            column[:] = looked_up(column, np.where(places < 0, np.nan, places))
    if columns.edges:
        finish_checks(check_measurements(X, Workers(1)), Workers(1))  # or an infinity would pass for the last bin
    for position, edges in columns.edges.items():
        X[:, position] = np.where(np.isnan(X[:, position]), np.nan, np.searchsorted(edges, X[:, position]))
    return X, replace(columns, categories=categories) if grow else columns


def dense_copy(X: Matrix) -> Array:
    if not sp.issparse(X):
        return np.array(X, np.float64, order="F")
    check_memory(16 * X.shape[0] * X.shape[1], "bins and categories need a sparse X as a dense table, which")
    return to_scipy(as_csr(check_measurements(X, Workers(1)))).astype(np.float64).toarray(order="F")


def numbers_of(codes: Array, categories: Array, name: str) -> Array:
    """Return the values of a nominal column whose categories are numbers, or true and false."""
    is_text = np.array([isinstance(value, str) for value in categories], float)
    if is_text.any():
        row = int((looked_up(codes, is_text) == 1).argmax())
        raise RowError("X", row, f"{name} is {categories[int(codes[row])]!r:.60}, but the model takes it as numbers")
    return looked_up(codes, categories.astype(np.float64))


def looked_up(codes: Array, values: Array) -> Array:
    """Return the value for each code. NaN stays."""
    return np.r_[values, np.nan][np.nan_to_num(codes, nan=-1).astype(np.intp)]


def _holds_numbers(column: pd.Series) -> bool:
    return infer_dtype(column) in _NUMBERS or (column.dtype == object and column.isna().all())


def _factorized(column: Array | pd.Series, name: str) -> tuple[Array, Array]:
    """Return each value's position among the column's sorted categories, and those."""
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError) as error:
        raise TypeError(f"X: in {name}, each argument must be a string or a number ({error})") from None
    plain = np.fromiter(map(_plain, distinct.tolist()), object)
    categories = sorted_categories(plain)
    return np.r_[find(plain, categories), np.nan][codes], categories


def _plain(value: Any) -> str | int | float:
    """Dates, intervals and the like are known by their text, which a model file can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, date):  # one library's date is another's midnight
        return value.isoformat().removesuffix("T00:00:00")
    return value if type(value) in (str, int, float, bool) else str(value)


def _refuse_other_kind(codes: Array, own: Array, known: Array, name: str) -> None:
    """Refuse texts in a column of numbers, and the reverse. They would all be taken for unseen categories."""
    kinds, known_kinds = ({isinstance(value, str) for value in [*values[:1], *values[-1:]]} for values in (own, known))
    if kinds and known_kinds and kinds.isdisjoint(known_kinds):
        cause = f"{name} is {own[0]!r:.60}, but the model knows it as {'text' if True in known_kinds else 'numbers'}"
        raise RowError("X", (codes == 0).argmax(), f"{cause}, such as {known[0]!r:.60}")
