"""Tell which of its forms Y has, and read it as a 0/1 matrix of rows x classes."""

import re
import warnings
from collections.abc import Callable
from itertools import chain
from numbers import Integral, Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from sklearn.exceptions import DataConversionWarning

from fastbayes._inputs.columns import as_dataframe, column_names, in_order_of
from fastbayes._inputs.masks import refuse_masked
from fastbayes._inputs.matrices import check_csr, refuse_values
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.arrow import is_arrow
from fastbayes._support.csr import from_scipy, make_csr, offsets_of
from fastbayes._support.errors import RowError, list_first
from fastbayes._support.limits import MAX_LABELS, check_size
from fastbayes._support.lookup import find, with_twins_composed
from fastbayes._support.threads import Workers
from fastbayes._targets.tag_lists import first_vector, flattened
from fastbayes._targets.target import Target, sorted_like

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
# Quoted words in brackets, or numbers in brackets; but two numbers may be an interval, which is a proper class.
_LIST_AS_TEXT = re.compile(r"""\s*([\[{(]\s*(['"]).*\2[\s,]*[\]})]|\[(\d*|\d+([, ]+\d+){2,})\])\s*""", re.DOTALL)


class _WrongForm(Exception):
    """Y is not of the form that its text describes."""


class _ListColumn(list[Any]):
    """The rows of a column of lists, which are tags even if they are numbers and equally long."""


def _as_arrow_lists(Y: Any) -> Any:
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
    refuse_masked(Y, "Y", "a label cannot be missing, so leave out its row")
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
        if any(issubclass(kind, _COLLECTIONS) for kind in set(map(type, Y.ravel()))):
            return _ListColumn(Y.ravel()), None
        return Y, names
    kinds = set(map(type, Y))
    if any(issubclass(kind, _COLLECTIONS) for kind in kinds):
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


def _as_array(Y: Any, form: str) -> Array:
    if sp.issparse(Y):
        raise _WrongForm(f"{form}, not a sparse matrix")
    if isinstance(Y, list):
        if not all(isinstance(row, list | tuple | np.ndarray) for row in Y) or len(set(map(len, Y))) > 1:
            raise _WrongForm(f"{form}, not sets or lists of different lengths")
        numeric = all(isinstance(value, Real | np.bool_) for value in Y[0])
        Y = np.array(Y, None if numeric else object)
    return Y


def encode_labels(Y: Any, kind: str = "auto", classes: Any = None, *, known: str | None = None) -> tuple[Target, CSR]:
    """Return the target that Y alone describes, and each row's columns in it.

    `classes` names an indicator's columns; for other kinds it adds classes that Y need not hold. `known` is
    the kind of the model's earlier rows, which "auto" then stands for.
    """
    is_stated = kind != "auto"
    kind = kind if is_stated else known or "auto"
    Y = Y if classes is None else in_order_of(Y, classes)
    lists = _as_arrow_lists(Y) if kind in ("auto", "tags") else None
    Y, names = unwrapped(Y) if lists is None else (lists, None)
    kind = "tags" if lists is not None else kind_of(Y) if kind == "auto" else kind
    try:
        if kind == "indicator":
            target, rows = _encode_indicator(Y, names if classes is None else classes)
        elif kind == "tags":
            indptr, tags, codes = (_python_tags if lists is None else _arrow_tags)(Y, classes)
            if not is_stated and not (len(Y) and isinstance(Y[0], set | frozenset)):
                _refuse_vectors(indptr, tags, codes, only_flags=known is not None)
            target, rows = _encode_tags(indptr, tags, codes)
        else:
            target, rows = _encode_classes(Y, kind, names, classes)
    except _WrongForm as form:
        raise ValueError(f"Y cannot be read as target_type={kind!r}, which needs {form}") from None
    check_size(target.n_labels, MAX_LABELS, "labels")
    return target, rows


def _encode_indicator(Y: Any, names: Any) -> tuple[Target, CSR]:
    form = "a 0/1 matrix"
    Y = Y if sp.issparse(Y) else _as_array(Y, form)
    if Y.dtype == object and all(isinstance(value, Real | np.bool_) for value in set(Y.ravel().tolist())):
        Y = np.array(Y.tolist())
    if Y.ndim != 2 or Y.dtype.kind not in "biuf":
        raise _WrongForm(f"{form}, not {Y.dtype} of shape {Y.shape}")
    check_size(Y.shape[1], MAX_LABELS, "labels")
    rows = check_csr(Y, Workers(1), name="Y")
    refuse_values(rows, rows.values != 1, "target_type is 'indicator', which needs 0 or 1", "Y")
    if names is None:
        classes = np.arange(Y.shape[1])
    else:
        classes = np.array(list(names), object if len(names) and isinstance(next(iter(names)), str) else None)
        if classes.shape != (Y.shape[1],) or len(set(classes.tolist())) != len(classes):
            raise ValueError(f"Y's {Y.shape[1]} columns need as many different names, not {list_first(classes)}")
    return Target("indicator", (classes,), dtype=Y.dtype.name, sparse=sp.issparse(Y)), rows


def _python_tags(Y: Any, extra: Any) -> tuple[Array, Array, Array]:
    if sp.issparse(Y) or (isinstance(Y, np.ndarray) and Y.ndim > 1 and Y.dtype.kind not in "UO"):
        raise _WrongForm("a list or set of tags for each row, not a matrix")
    if not all(issubclass(kind, _COLLECTIONS) for kind in set(map(type, Y))):
        row = next(i for i, tags in enumerate(Y) if not isinstance(tags, _COLLECTIONS))
        cause = f"target_type is 'tags', which needs a list or set of tags (empty for none), not {Y[row]!r:.60}"
        raise RowError("Y", row, cause)
    indptr = offsets_of(np.fromiter(map(len, Y), np.int64, len(Y)))
    return indptr, *_factorized(np.fromiter(chain.from_iterable(Y), object, indptr[-1]), indptr, extra)


def _arrow_tags(Y: Any, extra: Any) -> tuple[Array, Array, Array]:
    """Encode an Arrow column of lists of tags. Only the distinct tags become Python objects."""
    indptr, tags = flattened(Y)
    tags = tags.dictionary_encode()
    which = np.asarray(tags.indices)
    distinct = np.asarray(tags.dictionary).astype(object)
    # Tags are numbered as they first occur, which places a wrong one in its row.
    classes, codes = _factorized(distinct, np.r_[0, np.maximum.accumulate(which) + 1][indptr], extra)
    return indptr, classes, codes[which]


def _refuse_vectors(indptr: Array, tags: Array, codes: Array, *, only_flags: bool) -> None:
    row = first_vector(indptr, lambda n: tags[codes[:n]].tolist(), only_flags=only_flags)
    if row is not None:
        cause = f"[{list_first(tags[codes[indptr[row] : indptr[row + 1]]])}] looks like a row of a matrix"
        raise RowError("Y", row, f"{cause}: give target_type='indicator' if it is, or 'tags' if it lists tags")


def _encode_tags(indptr: Array, classes: Array, codes: Array) -> tuple[Target, CSR]:
    if len(classes) and not isinstance(classes[0], str):
        classes = np.array(classes.tolist())
    matrix = sp.csr_array((np.ones(len(codes), np.float32), codes, indptr), shape=(len(indptr) - 1, len(classes)))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return Target("tags", (classes,)), from_scipy(matrix)


def _encode_classes(Y: Any, kind: str, names: Array | None, extra: Any) -> tuple[Target, CSR]:
    form = "a 1d array of classes" if kind == "single" else "a 2-D array of classes"
    Y = _as_array(Y, form)
    if kind == "single":
        if Y.shape[1:] == (1,):
            warning = "A column-vector y was passed when a 1d array was expected: it is read as one target"
            warnings.warn(warning, DataConversionWarning, stacklevel=2)
        elif Y.ndim != 1:
            raise _WrongForm(f"{form}, not shape {Y.shape}")
        Y = Y.reshape(-1, 1)
        names = None
        extra = [extra]
    elif Y.ndim != 2 or not Y.shape[1]:
        raise _WrongForm(f"{form}, not shape {Y.shape}")
    elif extra is None:
        extra = [None] * Y.shape[1]
    if len(extra) != Y.shape[1]:
        raise ValueError(f"classes needs one array for each of Y's {Y.shape[1]} columns")
    one_a_row = np.arange(len(Y) + 1)
    classes, codes = zip(
        *(_factorized(column, one_a_row, more) for column, more in zip(Y.T, extra, strict=True)), strict=True
    )
    target = Target(kind, classes, names)
    indices = codes[0] if len(codes) == 1 else (np.column_stack(codes) + target.class_offsets[:-1]).ravel()
    indptr = one_a_row if len(codes) == 1 else one_a_row * len(codes)
    return target, make_csr(indptr, indices, np.ones(len(indices), np.float32), target.n_labels)


def _factorized(values: Array, indptr: Array, extra: Any) -> tuple[Array, Array]:
    """Return the sorted classes among `values` and `extra`, and each value's position in them."""
    classes, codes = _spellings(values, indptr, extra)
    names = with_twins_composed(classes)
    if names is classes:
        return classes, codes
    classes, positions = sorted_like(names, classes)
    return classes, positions[codes]


def _spellings(values: Array, indptr: Array, extra: Any) -> tuple[Array, Array]:
    """As `_factorized`, but each Unicode spelling of a text is a class."""

    def refuse(value: object, cause: str) -> None:
        same = (i for i, other in enumerate(values.tolist()) if other is value or repr(other) == repr(value))
        entry = next(same, None)
        if entry is None:
            raise ValueError(f"classes: {cause}")
        raise RowError("Y", np.searchsorted(indptr, entry, side="right") - 1, cause)

    everything = values
    if extra is not None and len(extra):
        extra = np.array(list(extra), object if values.dtype == object else None)
        if len(values) and isinstance(values[0], str) != isinstance(extra[0], str):
            raise ValueError(f"Y and classes mix text and numbers: {list_first(values[:2])} and {list_first(extra, 2)}")
        everything = np.concatenate([values, extra]) if len(values) else extra
    if values.dtype != object:
        if everything.dtype.kind not in "biufU":
            raise ValueError(f"Unknown label type {everything.dtype}: classes must be strings or whole numbers")
        classes, codes = _unique(everything)
        if classes.dtype.kind in "fU":
            _check_classes(classes.tolist(), refuse)
        return classes, codes[: len(values)]
    try:
        distinct: list[Any] = list(dict.fromkeys(everything.tolist()))
    except TypeError:
        distinct = everything.tolist()  # one is unhashable, and the check below names it
    if set(map(type, distinct)) == {str}:  # the usual tags need no Python for each
        _check_classes([tag for tag in distinct if _LIST_AS_TEXT.fullmatch(tag)], refuse)
    else:
        _check_classes(distinct, refuse)
        distinct = [value.item() if isinstance(value, np.generic) else value for value in distinct]
    classes = np.fromiter(sorted(distinct), object, len(distinct))
    return classes, find(values, classes)


def _unique(values: Array) -> tuple[Array, Array]:
    if values.dtype.kind != "i" or not len(values) or values.min() < 0 or values.max() > len(values):
        return np.unique(values, return_inverse=True)
    occurs = np.bincount(values) > 0  # the usual class numbers need no sorting
    return np.flatnonzero(occurs).astype(values.dtype), offsets_of(occurs).astype(np.uint32).take(values)


def _check_classes(distinct: list[object], refuse: Callable[[object, str], None]) -> None:
    for value in distinct:
        if isinstance(value, str):
            if _LIST_AS_TEXT.fullmatch(value):
                refuse(
                    value, f"{value!r:.60} is a list of tags that was turned into text; parse it with ast.literal_eval"
                )
        elif not isinstance(value, Real | np.bool_) or value != value:
            refuse(value, f"{value!r:.60} is a missing value (None or NaN) or neither a string nor a number")
        elif not isinstance(value, Integral | np.bool_) and not float(value).is_integer():
            refuse(value, f"Unknown label type: {value!r} is continuous, and classes must be strings or whole numbers")
        if isinstance(value, str) != isinstance(distinct[0], str):
            refuse(value, f"the labels mix text and numbers: {distinct[0]!r:.60} and {value!r:.60}")
