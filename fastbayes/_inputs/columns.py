"""The feature columns that a model was fitted on, and how later input is matched to them."""

from collections.abc import Iterable
from dataclasses import field, replace
from numbers import Integral
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from fastbayes._inputs.matrices import check_matrix
from fastbayes._kernels.support.types import Array
from fastbayes._support.arrow import is_arrow
from fastbayes._support.dask_collections import is_lazy
from fastbayes._support.errors import list_first
from fastbayes._support.lookup import find, find_named
from fastbayes._support.records import Record, record, require, require_array
from fastbayes._support.types import ColumnKey, Matrix

_FOR_NOMINAL = "MixedNB is the model for such columns"


@record("Columns", n_features="count")
class Columns(Record):
    """How many features there are, their names if those are known, and how their values become numbers."""

    n_features: int
    names: Array | None = None
    categories: dict[int, Array] = field(default_factory=dict)  # of each nominal column, sorted
    edges: dict[int, Array] = field(default_factory=dict)  # between the bins of each binned column
    times: dict[int, str] = field(default_factory=dict)  # the kind of each column of times: seconds, unless nominal

    def describe(self, position: int) -> str:
        return f"column {position if self.names is None else self.names[position]!r}"

    def keys(self) -> list[ColumnKey]:
        """Return the names, or else the positions."""
        return list(range(self.n_features)) if self.names is None else self.names.tolist()

    def with_texts(self) -> list[int]:
        """Return the nominal columns whose categories are not all numbers."""
        return [f for f, values in self.categories.items() if not len(values) or isinstance(values[-1], str)]

    def merged(self, other: Self) -> Self:
        """Return the columns that two shards share, with the categories of both, or refuse them."""
        if self.n_features != other.n_features:
            raise ValueError(f"the models have different numbers of features: {self.n_features} and {other.n_features}")
        if self.names is not None and other.names is not None and _are_alike(self.names, other.names):
            for first in np.flatnonzero(self.names != other.names)[:1]:
                raise ValueError(
                    f"feature {first} is {self.names[first]!r} in one model and {other.names[first]!r} in another"
                )
        differing = self.categories.keys() ^ other.categories.keys()
        if differing:
            raise ValueError(f"{self.describe(min(differing))} is nominal in one model and numeric in another")
        for f in sorted({*self.times, *other.times} - {*self.categories}):
            mine, theirs = self.times.get(f, "numbers"), other.times.get(f, "numbers")
            if mine != theirs:
                raise ValueError(f"{self.describe(f)} holds {mine} in one model and {theirs} in another")
        categories = {f: sorted_categories([*mine, *other.categories[f]]) for f, mine in self.categories.items()}
        return replace(other if self.names is None else self, categories=categories)

    def moves_to(self, wider: Self) -> dict[int, Array]:
        """Return where each category lies in columns that these were joined into, for the features that grew."""
        grown = (f for f, mine in self.categories.items() if len(mine) < len(wider.categories[f]))
        return {f: find(self.categories[f], wider.categories[f]) for f in grown}

    def order_in(self, names: Array | None) -> Array | None:
        """Return where each column stands among `names`, or None if they are taken by position."""
        if (
            names is None
            or self.names is None
            or not _are_alike(names, self.names)
            or np.array_equal(names, self.names)
        ):
            return None
        order = find_named(self.names, names)
        if (order < 0).any() and not isinstance(names[0], str):
            return None  # other numbers are no names, as in scikit-learn
        for what, odd in (
            ("lacks the columns", self.names[order < 0]),
            ("has new columns", np.delete(names, order[order >= 0])),
        ):
            if len(odd):
                raise ValueError(
                    f"X does not have the features that the model was fitted on: it {what} {list_first(odd)}"
                )
        return order

    def check(self) -> None:
        require(type(self.n_features) is int and self.n_features > 0, "number of features")
        if self.names is not None:
            require_array(self.names, object, (self.n_features,), "feature names")
            require(set(map(type, self.names)) in ({str}, {int}), "feature names")
        for position, kind in self.times.items():
            require(type(position) is int and 0 <= position < self.n_features and type(kind) is str, "column of times")
        for coding, dtype in (self.categories, object), (self.edges, np.float64):
            for position, values in coding.items():
                require(type(position) is int and 0 <= position < self.n_features, "coded feature")
                require_array(values, dtype, (len(values),), "categories or bins")
                require(dtype is not object or np.array_equal(values, sorted_categories(values)), "order of categories")


def sorted_categories(values: Iterable[Any]) -> Array:
    """Return the distinct values: numbers in order, then texts."""
    return np.fromiter(sorted(set(values), key=lambda value: (isinstance(value, str), value)), object)


def _are_alike(names: Array, others: Array) -> bool:
    """Return whether two sets of column names are of one kind: both strings, or both numbers."""
    return min(len(names), len(others)) > 0 and isinstance(names[0], str) == isinstance(others[0], str)


def as_dataframe(data: Any) -> nw.DataFrame | None:
    """Wrap any library's dataframe in narwhals; return None for anything else."""
    if is_lazy(data) and hasattr(data, "columns") and data.ndim == 2:
        data = data.compute()
    elif nw.dependencies.is_polars_series(data) and hasattr(data.dtype, "fields"):
        data = data.struct.unnest()
    elif is_arrow(data) and type(data).__name__ in ("RecordBatch", "StructArray"):
        data = pa.table(data)
    if isinstance(data, np.ndarray | list) or sp.issparse(data) or not nw.dependencies.is_into_dataframe(data):
        return None
    return nw.from_native(data, eager_only=True)


def column_names(frame: nw.DataFrame) -> Array | None:
    """Return a dataframe's column names if they are all strings, or all whole numbers."""
    for kind, plain in (str, str), (Integral, int):
        if all(isinstance(name, kind) for name in frame.columns):
            return np.array(list(map(plain, frame.columns)), object)
    return None


def in_fitted_order(frame: nw.DataFrame, fitted: Columns | None) -> tuple[nw.DataFrame, Array | None]:
    """Return a dataframe with its columns matched by name to the fitted ones, and the names that it had."""
    names = column_names(frame)
    order = None if fitted is None else fitted.order_in(names)
    return frame if order is None else frame[:, order.tolist()], names


def order_by_name(names: Array | None, wanted: Any) -> Array | None:
    """Return where each of the `wanted` names stands among `names`, if they are the same in any order."""
    if names is None or wanted is None or len(names) != len(wanted):
        return None
    try:
        order = find_named(np.fromiter(wanted, object), names)
    except TypeError:  # such as an array of classes for each column
        return None
    return order if np.array_equal(np.sort(order), np.arange(len(names))) else None


def names_in(table: Any) -> Array | None:
    """Return the column names of a dataframe, and None for anything else."""
    frame = None if is_lazy(table) else as_dataframe(table)
    return None if frame is None else column_names(frame)


def in_order_of(table: Any, wanted: Any) -> Any:
    """Put a dataframe that has just these columns in their order. Return anything else as it is."""
    frame = None if wanted is None else as_dataframe(table)
    table = frame.to_native() if frame is not None and is_lazy(table) else table  # computed once
    order = None if frame is None else order_by_name(column_names(frame), wanted)
    if frame is None or order is None or (np.diff(order) > 0).all():
        return table
    return frame[:, order.tolist()].to_native()


def check_width(shape: tuple[int, ...], names: Array | None, fitted: Columns | None, model: str) -> Columns:
    """Return the fitted columns if X has as many, else its own."""
    if fitted is None and shape[1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required")
    if fitted is not None and shape[1] != fitted.n_features:
        raise ValueError(f"X has {shape[1]} features, but {model} is expecting {fitted.n_features} features as input")
    return fitted or Columns(shape[1], names)


def read_numeric(X: Any, fitted: Columns | None, model: str, *, numbered: bool = False) -> tuple[Matrix, Columns]:
    """Return X as a matrix with its columns in the fitted order, and those columns.

    With `numbered`, a categorical column whose categories are numbers is taken as those, as scikit-learn does.
    """
    names = None
    frame = as_dataframe(X)
    if frame is not None:
        frame, names = in_fitted_order(frame, fitted)
        nominal = [name for name, kind in frame.schema.items() if kind in (nw.String, nw.Categorical, nw.Enum)]
        nominal = [name for name in nominal if not (numbered and _is_numbered(frame.get_column(name)))]
        if nominal:
            raise ValueError(
                f"{model} needs numbers, but these columns are nominal or text: {list_first(nominal)}; {_FOR_NOMINAL}"
            )
        times = [name for name, kind in frame.schema.items() if kind.is_temporal()]
        # polars turns times among numbers into their own unit, and a model of an old format may have learned those.
        if times and not (fitted and frame.implementation.is_polars()):
            advice = "MixedNB takes them as they are; for this model, convert them to a unit of your choice"
            raise ValueError(f"{model} needs numbers, but these columns hold times: {list_first(times)}; {advice}")
        X = frame.to_native() if frame.implementation.is_pandas() else frame.to_numpy()
    elif _holds_text(X):
        raise ValueError(f"{model} needs numbers, but X holds nominal values or text; {_FOR_NOMINAL}")
    X = check_matrix(X)
    return X, check_width(X.shape, names, fitted, model)


def read_numbered(X: Any, fitted: Columns | None, model: str) -> tuple[Matrix, Columns]:
    return read_numeric(X, fitted, model, numbered=True)


def _is_numbered(column: nw.Series) -> bool:
    return column.dtype != nw.String and column.cat.get_categories().dtype.is_numeric()


def _holds_text(X: Any) -> bool:
    """Return whether the first row holds a text. A text further down fails when it is converted."""
    is_generic = isinstance(X, list) or (isinstance(X, np.ndarray) and X.ndim > 0 and X.dtype.kind in "UO")
    return is_generic and any(isinstance(value, str) for value in np.array(X[:1], object).ravel())
