"""Tell which of its forms Y has."""

from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from fastbayes._inputs.columns import as_dataframe, column_names
from fastbayes._kernels.support.types import Array
from fastbayes._support.arrow import is_arrow

COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


class WrongForm(Exception):
    """Y is not of the form that its text describes."""


class _ListColumn(list[Any]):
    """The rows of a column of lists, which are tags even if they are numbers and equally long."""


def as_arrow_lists(Y: Any) -> Any:
    """Return a column of lists of strings or integers as one Arrow array, if it is such and nothing is missing."""
    if not is_arrow(Y):
        if not nw.dependencies.is_into_series(Y) or (series := nw.from_native(Y, series_only=True)).dtype != nw.List:
            return None
        Y = series.to_arrow()
    Y = Y.combine_chunks() if isinstance(Y, pa.ChunkedArray) else Y
    if not isinstance(Y, pa.ListArray | pa.LargeListArray) or Y.null_count or Y.flatten().null_count:
        return None
    return Y if Y.type.value_type in (pa.string(), pa.large_string(), pa.int32(), pa.int64()) else None


def unwrapped(Y: Any) -> tuple[Any, Array | None]:
    """Return Y as a sparse matrix, an array, or a list of Python rows, and its column names."""
    names = None
    frame = as_dataframe(Y)
    if frame is not None:
        if len(frame.columns) == 1 and frame.schema.dtypes()[0] in (nw.List, nw.Array):
            return _ListColumn(frame[:, 0].to_list()), None
        names = column_names(frame)
        native = frame.to_native()
        is_sparse = frame.implementation.is_pandas() and hasattr(native, "sparse")
        Y = native.sparse.to_coo() if is_sparse else frame.to_numpy()
    elif nw.dependencies.is_into_series(Y):
        series = nw.from_native(Y, series_only=True)
        if series.dtype in (nw.List, nw.Array):
            return _ListColumn(series.to_list()), None
        Y = series.to_numpy()
    if sp.issparse(Y):
        return Y, names
    if not isinstance(Y, list | tuple):
        Y = np.asarray(Y)
        if Y.ndim == 0:
            raise ValueError(f"y should be a 1d array, a matrix or a list of tag lists, not {Y.item()!r:.40}")
        if Y.dtype != object or Y.shape[1:] not in ((), (1,)):
            return Y, names
        if any(issubclass(kind, COLLECTIONS) for kind in set(map(type, Y.ravel()))):
            return _ListColumn(Y.ravel()), None
        return Y, names
    kinds = set(map(type, Y))
    if any(issubclass(kind, COLLECTIONS) for kind in kinds):
        return list(Y), None
    # NumPy would turn a number or None among strings into a string.
    return np.array(Y, object if len(kinds) > 1 and any(issubclass(kind, str) for kind in kinds) else None), None


def kind_of(Y: Any) -> str:
    if sp.issparse(Y):
        return "indicator"
    if isinstance(Y, list):
        if isinstance(Y, _ListColumn) or not all(
            issubclass(kind, list | tuple | np.ndarray) for kind in set(map(type, Y))
        ):
            return "tags"
        if len(set(map(len, Y))) != 1 or all(isinstance(value, str) for value in Y[0]):
            return "tags"
        Y = np.array(Y, object)
    if Y.ndim == 1 or Y.shape[1] == 1:
        return "single"
    # A missing value does not make 0/1 columns classes: the indicator's check names it.
    return "indicator" if Y.dtype.kind in "biufO" and ((Y == 0) | (Y == 1) | (Y != Y)).all() else "multidimensional"


def as_array(Y: Any, form: str) -> Array:
    if sp.issparse(Y):
        raise WrongForm(f"{form}, not a sparse matrix")
    if isinstance(Y, list):
        if not all(isinstance(row, list | tuple | np.ndarray) for row in Y) or len(set(map(len, Y))) > 1:
            raise WrongForm(f"{form}, not sets or lists of different lengths")
        numeric = all(isinstance(value, Real | np.bool_) for value in Y[0])
        Y = np.array(Y, None if numeric else object)
    return Y
