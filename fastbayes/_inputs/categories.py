"""Turn a table's columns into numbers: a nominal value into its position among the categories, a number into its bin.

A missing value becomes NaN, and so does a category that the model never saw.
"""

import warnings
from collections.abc import Callable, Iterable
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
from fastbayes._inputs.masks import masked_as_missing
from fastbayes._inputs.times import kind_of_time, seconds_of
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import to_scipy
from fastbayes._support.errors import RowError, list_first
from fastbayes._support.limits import check_memory
from fastbayes._support.lookup import all_composed, find, find_named
from fastbayes._support.threads import Workers
from fastbayes._support.types import Matrix

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")  # as pandas infers them
_TOO_MANY_UNSEEN = 20
_NO_CATEGORIES = np.empty(0, object)


def read_nominal(
    X: Any, fitted: Columns | None, model: str, is_nominal: Callable[[Columns, int], bool] | None = None
) -> tuple[Matrix, Columns]:
    """As `read_numeric`, but number the values of other columns by the categories that X alone has.

    Times become seconds, unless the model knows them as categories, or `is_nominal` asks for that in the first batch.
    """
    names = None
    table = None
    X = masked_as_missing(X)
    frame = as_dataframe(X)
    if frame is not None:
        frame, names = in_fitted_order(frame, fitted)
        if not all(kind.is_numeric() for kind in frame.schema.dtypes()):
            table = frame.to_pandas()
    elif isinstance(X, list | tuple | np.ndarray) and np.asarray(X).dtype.kind in "UOMm" and np.ndim(X) == 2:
        table = pd.DataFrame(X if isinstance(X, np.ndarray) and X.dtype.kind in "Mm" else np.asarray(X, object))
    if table is None:
        X, columns = read_numeric(X, fitted, model)
        return X, Columns(columns.n_features, columns.names)

    columns = check_width(table.shape, names, fitted, model)
    with_texts = set(columns.with_texts())
    matrix = np.empty(table.shape, order="F")
    categories = {}
    times = {}
    for position, (_, column) in enumerate(table.items()):
        if _holds_numbers(column):
            matrix[:, position] = column.to_numpy(np.float64, na_value=np.nan)
            continue
        if kind := kind_of_time(column):
            times[position] = kind
        if kind and not (position in with_texts if fitted else is_nominal and is_nominal(columns, position)):
            matrix[:, position] = seconds_of(column)
        else:
            matrix[:, position], categories[position] = _factorized(column, columns.describe(position))
    return matrix, Columns(columns.n_features, columns.names, categories, times=times)


def with_plan(columns: Columns, nominal: Iterable[int], edges: dict[int, Array] | None = None) -> Columns:
    """Say which columns a model takes as categories, which `encode_categories` then collects, and which it bins."""
    return replace(columns, categories=dict.fromkeys(map(int, nominal), _NO_CATEGORIES), edges=edges or {})


def encode_categories(X: Matrix, found: Columns, columns: Columns, *, grow: bool = False) -> tuple[Matrix, Columns]:
    """Renumber a result of `read_nominal` as `columns` say. With `grow`, they take in its new categories."""
    _refuse_other_times(X, found, columns)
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
        places = find_named(own, categories[position])
        if grow and (places < 0).any():
            categories[position] = sorted_categories([*categories[position], *all_composed(own[places < 0])])
            places = find_named(own, categories[position])
        if (places < 0).all():
            _check_all_unseen(column, own, categories[position], name, are_times=position in found.times)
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


def _refuse_other_times(X: Matrix, found: Columns, columns: Columns) -> None:
    """A plain number has no unit, so it cannot stand for a time, nor a time for it."""
    for position in sorted({*found.times, *columns.times} - {*columns.with_texts()}):
        given = found.times.get(position, "texts" if position in found.categories else "numbers")
        known = columns.times.get(position, "numbers")
        if given != known and (is_there := ~np.isnan(dense_copy(X)[:, position])).any():
            cause = f"{columns.describe(position)} holds {given}, but the model knows it as {known}"
            raise RowError("X", is_there.argmax(), f"{cause}: give it the type that it had in training")


def _check_all_unseen(codes: Array, own: Array, known: Array, name: str, *, are_times: bool) -> None:
    """Refuse many rows of a column that is coded otherwise than in training.

    Its values recur, or differ from known ones only in form. Ids, times and a single new category are rightly unseen.
    """
    is_there = ~np.isnan(codes)
    n_rows = np.count_nonzero(is_there)
    if n_rows < _TOO_MANY_UNSEEN:
        return
    cause = f"the model has seen none of its values: {list_first(own, 2)}; it knows {list_first(known, 2)}"
    is_recoded = len(known) and (2 <= len(own) <= n_rows / 2 or _plainest(own) <= _plainest(known))
    if is_recoded and not are_times:
        advice = "code them as in training or, to score without this column, make them missing"
        raise RowError("X", is_there.argmax(), f"in {name}, {cause}: {advice}")
    warnings.warn(f"{name} has no say, as {cause}", stacklevel=3)


def _plainest(values: Array) -> set[str]:
    """Return values without what writers change of them: case, space around them, and a number's last digits."""
    return {value.strip().casefold() if isinstance(value, str) else f"{value:.6g}" for value in values}
