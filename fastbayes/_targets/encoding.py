"""Read Y, in any of its forms, as a 0/1 matrix of rows x classes."""

import re
import warnings
from collections.abc import Callable
from itertools import chain
from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import DataConversionWarning

from fastbayes._inputs.matrices import check_csr, refuse_values
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import from_scipy, make_csr, offsets_of
from fastbayes._support.errors import RowError, list_first
from fastbayes._support.limits import MAX_LABELS, check_size
from fastbayes._support.lookup import find
from fastbayes._support.threads import Workers
from fastbayes._targets.forms import COLLECTIONS, WrongForm, as_array, as_arrow_lists, kind_of, unwrapped
from fastbayes._targets.tag_lists import first_vector, flattened
from fastbayes._targets.target import Target

# Quoted words in brackets, or numbers in brackets; but two numbers may be an interval, which is a proper class.
_LIST_AS_TEXT = re.compile(r"""\s*([\[{(]\s*(['"]).*\2[\s,]*[\]})]|\[(\d*|\d+([, ]+\d+){2,})\])\s*""", re.DOTALL)


def encode_labels(Y: Any, kind: str = "auto", classes: Any = None, *, known: str | None = None) -> tuple[Target, CSR]:
    """Return the target that Y alone describes, and each row's columns in it.

    `classes` names an indicator's columns; for other kinds it adds classes that Y need not hold. `known` is
    the kind of the model's earlier rows, which "auto" then stands for.
    """
    is_stated = kind != "auto"
    kind = kind if is_stated else known or "auto"
    lists = as_arrow_lists(Y) if kind in ("auto", "tags") else None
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
    except WrongForm as form:
        raise ValueError(f"Y cannot be read as target_type={kind!r}, which needs {form}") from None
    check_size(target.n_labels, MAX_LABELS, "labels")
    return target, rows


def _encode_indicator(Y: Any, names: Any) -> tuple[Target, CSR]:
    form = "a 0/1 matrix"
    Y = Y if sp.issparse(Y) else as_array(Y, form)
    if Y.dtype == object and all(isinstance(value, Real | np.bool_) for value in set(Y.ravel().tolist())):
        Y = np.array(Y.tolist())
    if Y.ndim != 2 or Y.dtype.kind not in "biuf":
        raise WrongForm(f"{form}, not {Y.dtype} of shape {Y.shape}")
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
        raise WrongForm("a list or set of tags for each row, not a matrix")
    if not all(issubclass(kind, COLLECTIONS) for kind in set(map(type, Y))):
        row = next(i for i, tags in enumerate(Y) if not isinstance(tags, COLLECTIONS))
        cause = f"target_type is 'tags', which needs a list or set of tags (empty for none), not {Y[row]!r:.60}"
        raise RowError("Y", row, cause)
    indptr = offsets_of(np.fromiter(map(len, Y), np.int64, len(Y)))
    return indptr, *_factorized(np.fromiter(chain.from_iterable(Y), object, indptr[-1]), indptr, extra)


def _arrow_tags(Y: Any, extra: Any) -> tuple[Array, Array, Array]:
    """Encode an Arrow column of lists of tags. Only the distinct tags become Python objects."""
    indptr, tags = flattened(Y)
    tags = tags.dictionary_encode()
    which = np.asarray(tags.indices)
    distinct = np.fromiter(tags.dictionary.to_pylist(), object)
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
    Y = as_array(Y, form)
    if kind == "single":
        if Y.shape[1:] == (1,):
            warning = "A column-vector y was passed when a 1d array was expected: it is read as one target"
            warnings.warn(warning, DataConversionWarning, stacklevel=2)
        elif Y.ndim != 1:
            raise WrongForm(f"{form}, not shape {Y.shape}")
        Y = Y.reshape(-1, 1)
        names = None
        extra = [extra]
    elif Y.ndim != 2 or not Y.shape[1]:
        raise WrongForm(f"{form}, not shape {Y.shape}")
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
        distinct = list(dict.fromkeys(everything.tolist()))
    except TypeError:
        distinct = everything.tolist()  # one is unhashable, and the check below names it
    _check_classes(distinct, refuse)
    classes = np.fromiter(
        sorted(value.item() if isinstance(value, np.generic) else value for value in distinct), object
    )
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
