"""A dataframe's columns as the fields of a record. The first fit gives each a role, in which it is always read."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._inputs.columns import as_dataframe
from fastbayes._inputs.vectors import SPELLED_VECTOR, width_of
from fastbayes._kernels.support.types import Array
from fastbayes._support.arrow import decoded, first_unconvertible
from fastbayes._support.dask_collections import is_lazy
from fastbayes._support.errors import RowError, list_first
from fastbayes._support.lookup import composed
from fastbayes._support.times import as_timestamps
from fastbayes._support.types import ArrowArray

Roles = dict[str, str]
"""Each field's role, by its name. A model of one text has none."""
UNDECIDED = "nothing yet"
"""In place of the role of a column that has had no value, and no type that tells."""

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_EMBEDDING = re.compile(r"embedding of ([1-9]\d{0,3})")
_BINS_AN_OCTAVE = 2
_ROWS_COMPARED = 200  # with y, before all the others are
_STRING = pa.large_string()


def frame_of(X: Any) -> nw.DataFrame | None:
    return None if is_lazy(X) else as_dataframe(X)


def without_columns(X: Any, names: Sequence[str]) -> Any:
    if not names or _is_lazy(X):
        return X
    others = _frame_with(X, names, "ignore").drop(names)
    if not others.columns:
        raise ValueError("ignore names every column of X, so there is nothing to learn from")
    return others.to_native()


def _is_lazy(X: Any) -> bool:
    """Reading such an X says what is wrong."""
    return is_lazy(X) or nw.dependencies.is_polars_lazyframe(X)


def _frame_with(X: Any, names: Sequence[str], argument: str) -> nw.DataFrame:
    frame = frame_of(X)
    lacking = [name for name in names if frame is None or name not in frame.columns]
    if frame is None or lacking:
        found = "is no dataframe" if frame is None else f"has only the columns {list_first(frame.columns, 10)}"
        raise ValueError(f"{argument} names {list_first(lacking)}, but X {found}")
    return frame


def roles_of(X: Any, categories: Sequence[str]) -> Roles:
    """Give each column a role by its type. The columns named in `categories` hold whole values, whatever their type."""
    if _is_lazy(X):
        return {}
    frame = _frame_with(X, categories, "categories") if categories else frame_of(X)
    columns = [] if frame is None else frame.columns
    if frame is None or (len(columns) == 1 and not categories and not _holds_lists(frame, columns[0])):
        return {}
    if not all(isinstance(name, str) for name in columns):
        raise ValueError(f"X must have named columns, but has the columns {list_first(columns)}")
    return _checked({name: "category" if name in categories else _role_of(frame, name) for name in columns})


def roles_in(X: Any, known: Roles) -> Roles:
    """Return the known roles. A column that has been empty so far takes its role from X."""
    if UNDECIDED not in known.values() or (frame := frame_of(X)) is None:
        return known
    return _checked(known | {name: _role_of(frame, name) for name in frame.columns if known.get(name) == UNDECIDED})


def merged_roles(mine: Roles, theirs: Roles) -> Roles:
    others = {name.casefold(): role for name, role in theirs.items()}
    own = {name: others.get(name.casefold(), role) if role == UNDECIDED else role for name, role in mine.items()}
    return _checked(own or theirs)


def is_role(role: object) -> bool:
    return isinstance(role, str) and (role in _TYPES or role == UNDECIDED or bool(_EMBEDDING.fullmatch(role)))


def fields_beside_texts(roles: Roles) -> list[str]:
    """Return the fields that a plain text cannot stand for."""
    return [name for name, role in roles.items() if role not in ("text", UNDECIDED)]


def embedding_widths(roles: Roles) -> dict[str, int]:
    """Return the length of the vectors in the field that holds some, by its name. There is at most one."""
    return {name: int(found[1]) for name, role in roles.items() if (found := _EMBEDDING.fullmatch(role))}


def _checked(roles: Roles) -> Roles:
    if len(names := embedding_widths(roles)) > 1:
        raise ValueError(f"the columns {list_first(names)} all hold vectors: join them into one, or keep only one")
    return roles


def check_has_fields(frame: nw.DataFrame, roles: Roles) -> None:
    if lacking := [name for name in roles if name not in frame.columns]:
        cause = f"X lacks the columns {list_first(lacking)}, which the model was fitted on"
        raise ValueError(f"{cause}: it has {list_first(frame.columns, 10)}")


def values_in(frame: nw.DataFrame, name: str, role: str) -> tuple[Array, ArrowArray]:
    """Return the values of a field that is no text, after each one's row. They are spelled alike in every type."""
    cells = decoded(cells_of(frame, name))
    if cells.null_count == len(cells) or role == UNDECIDED:
        return np.empty(0, np.int64), pa.array([], _STRING)
    if role == "tokens":
        _refuse(cells, name, cells.is_valid() if not _is_list_of(cells.type, _is_string) else [], "a list of strings")
        rows = np.repeat(np.arange(len(cells)), pc.list_value_length(cells).fill_null(0))
        values = cells.flatten().cast(_STRING)
    else:
        if pa.types.is_nested(cells.type):
            row = pc.index(cells.is_valid(), True).as_py()
            raise RowError("X", row, f"in the column {name!r}, {cells[row].as_py()!r:.60} is not one value")
        # Only the distinct values are spelled.
        codes = cells.dictionary_encode()
        needed, spell = _SPELLINGS[role]
        texts = as_texts(codes.dictionary)
        spelled = spell(texts).cast(_STRING)
        is_unread = pc.and_(texts.is_valid(), spelled.is_null())
        _refuse(cells, name, is_unread.take(codes.indices).fill_null(False), needed)
        rows, values = np.arange(len(cells)), spelled.take(codes.indices)
    is_given = np.asarray(pc.not_equal(values, "").fill_null(False))
    return rows[is_given], values.filter(is_given)


def cells_of(frame: nw.DataFrame, name: str) -> ArrowArray:
    series = frame[name]
    native = series.to_native()
    is_pandas = nw.dependencies.is_pandas_series(native)
    if is_pandas and hasattr(native, "sparse"):
        series = nw.from_native(native.sparse.to_dense(), series_only=True)
    try:
        if series.dtype == nw.Object or (is_pandas and native.dtype == object):
            cells = pa.array(series.to_list(), from_pandas=True)
        else:
            cells = series.to_arrow()
    except (pa.ArrowException, UnicodeError, OverflowError):
        values = series.to_list()
        row = first_unconvertible(values)
        cause = "is not of the type of the cells before it" if row else "cannot be read"
        raise RowError("X", row, f"in the column {name!r}, {values[row]!r:.60} {cause}") from None
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if isinstance(cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type, pa.BaseExtensionType):
        raise _unreadable(name, getattr(cells.type, "value_type", cells.type))
    return pc.if_else(pc.is_nan(cells), None, cells) if pa.types.is_floating(cells.type) else cells


def refuse_labels_as_field(X: Any, y: Any, names: Sequence[str]) -> None:
    """Refuse a field that equals y. The model would learn nothing else."""
    frame, target = frame_of(X), frame_of(y)
    y = target[:, 0].to_native() if target is not None and len(target.columns) == 1 else y
    if frame is None or len(names) < 2 or not (isinstance(y, list | tuple) or len(getattr(y, "shape", (0,))) == 1):
        return
    if not hasattr(y, "__len__") or is_lazy(y):
        return

    def as_set(cell: Any) -> frozenset[str]:
        cell = cell.as_py() if isinstance(cell, pa.Scalar) else cell
        is_one = isinstance(cell, str) or not hasattr(cell, "__iter__")
        return frozenset(str(value) for value in ([cell] if is_one else cell) if value is not None)

    def equals_y(rows: nw.Series) -> bool:
        return all(as_set(cell) == as_set(labels) for cell, labels in zip(rows.to_list(), y, strict=False))

    for name in names:
        if equals_y(frame[name].head(_ROWS_COMPARED)) and equals_y(frame[name]) and len({*map(as_set, y)}) > 1:
            raise ValueError(f"the column {name!r} of X equals y: leave it out of X")


def first_value(frame: nw.DataFrame, name: str) -> object:
    """Return a column's first cell that is not missing, or None. Arrow cannot filter string views."""
    is_given = ~frame[name].is_null().to_numpy()
    row = int(is_given.argmax()) if len(is_given) else 0
    return frame[name][row : row + 1].to_list()[0] if is_given.any() else None


def _holds_lists(frame: nw.DataFrame, name: str) -> bool:
    return isinstance(first_value(frame, name), list | tuple | set | np.ndarray)


def _role_of(frame: nw.DataFrame, name: str) -> str:
    # pandas makes floats or objects of an empty column, whatever it may hold later.
    is_of_objects = frame[name].dtype == nw.Object or str(getattr(frame[name].to_native(), "dtype", "")) == "object"
    if isinstance(first_value(frame, name), str) if is_of_objects else frame[name].dtype == nw.String:
        if re.match(SPELLED_VECTOR, str(first_value(frame, name))):
            cause = f"the column {name!r} holds vectors that are written as texts"
            raise ValueError(f"{cause}: make lists of floats of them, or name the column under --embedding")
        return "text"
    cells = cells_of(frame, name)
    kind = cells.type
    if cells.null_count == len(cells) and (pa.types.is_null(kind) or pa.types.is_floating(kind)):
        return UNDECIDED
    if _is_list_of(kind, pa.types.is_null):  # empty lists, which may be of tokens or of numbers
        return UNDECIDED
    for role, is_of_role in _TYPES.items():
        if is_of_role(kind):
            return role
    if _is_list_of(kind, pa.types.is_floating):
        width = width_of(cells, name)
        return f"embedding of {width}" if width else UNDECIDED
    raise _unreadable(name, kind)


def _unreadable(name: str, kind: object) -> ValueError:
    return ValueError(f"the column {name!r} has the type {kind}, which cannot be read: make it a string, or drop it")


def _is_string(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null())


def _is_list_of(kind: pa.DataType, is_item: Callable[[pa.DataType], bool]) -> bool:
    return hasattr(kind, "value_field") and is_item(getattr(kind.value_type, "value_type", kind.value_type))


def _refuse(cells: ArrowArray, name: str, is_wrong: Any, needed: str) -> None:
    wrong = np.flatnonzero(np.asarray(is_wrong))
    if len(wrong):
        cause = f"in the column {name!r}, {cells[wrong[0]].as_py()!r:.60} is not {needed}, as it was in fit"
        raise RowError("X", wrong[0], cause)


def as_texts(values: ArrowArray) -> ArrowArray:
    """Every role reads texts, so that a value means the same after a trip through CSV. A blank one is missing."""
    if pa.types.is_floating(values.type):  # Arrow would give a large whole number an exponent
        floats = values.cast(pa.float64())
        is_whole = pc.and_(pc.equal(floats, pc.floor(floats)), pc.less(pc.abs(floats), 2.0**63))
        whole = pc.if_else(is_whole, floats, None).cast(pa.int64(), safe=False)
        values = pc.coalesce(whole.cast(_STRING), values.cast(_STRING))
    elif pa.types.is_timestamp(values.type):
        values = as_timestamps(values)
    texts = pc.utf8_trim_whitespace(values.cast(_STRING))
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _where(texts: ArrowArray, pattern: str) -> ArrowArray:
    return pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)


def _as_category(texts: ArrowArray) -> ArrowArray:
    moments = _where(texts, r"^\d{4}-\d\d-\d\d[T ]\d")  # each has many spellings
    if moments.null_count < len(moments):
        texts = pc.coalesce(as_timestamps(moments).cast(_STRING), texts)
    spaced = [text and " ".join(str(composed(text)).split()) for text in texts.to_pylist()]
    plain = pc.utf8_lower(pa.array(spaced, _STRING))
    return pc.replace_substring_regex(plain, r"^(-?\d+)\.0*$|^(\d{4}-\d\d-\d\d)[t ]00:00:00(\.0*)?$", r"\1\2")


def _as_integer(texts: ArrowArray) -> ArrowArray:
    return pc.replace_substring_regex(_where(texts, r"^[-+]?\d+(\.0*)?$"), r"^\+?(-?)0*(\d+)(\.0*)?$", r"\1\2")


def _as_boolean(texts: ArrowArray) -> ArrowArray:
    return pc.match_substring_regex(_where(texts, r"(?i)^(true|false|[01](\.0*)?)$"), "(?i)^[t1]")


def _as_bin(texts: ArrowArray) -> ArrowArray:
    """Name a number's bin by its end that is nearer to zero."""
    numbers = _where(texts, f"{_NUMBER}|(?i)^[-+]?inf$").cast(pa.float64()).to_numpy(zero_copy_only=False)
    with np.errstate(divide="ignore", over="ignore"):
        ends = np.sign(numbers) * 2 ** (np.floor(np.log2(np.abs(numbers)) * _BINS_AN_OCTAVE) / _BINS_AN_OCTAVE) + 0.0
    distinct, places = np.unique(ends, return_inverse=True)
    return pa.array([None if np.isnan(end) else f"from {end:.3g}" for end in distinct.tolist()], _STRING).take(places)


def _as_year(texts: ArrowArray) -> ArrowArray:
    return pc.year(as_timestamps(texts))


_TYPES: dict[str, Callable[[pa.DataType], bool]] = {
    "text": _is_string,
    "category": pa.types.is_dictionary,
    "boolean": pa.types.is_boolean,
    "integer": pa.types.is_integer,
    "number": lambda kind: pa.types.is_floating(kind) or pa.types.is_decimal(kind),
    "date": lambda kind: pa.types.is_date(kind) or pa.types.is_timestamp(kind),
    "tokens": lambda kind: _is_list_of(kind, _is_string),
}
# What a cell must be, and its spelling as a feature, which is null if it cannot be read. Stored models depend on these.
_SPELLINGS: dict[str, tuple[str, Callable[[ArrowArray], ArrowArray]]] = {
    "category": ("a category", _as_category),
    "boolean": ("true or false", _as_boolean),
    "integer": ("an integer", _as_integer),
    "number": ("a number", _as_bin),
    "date": ("a date", _as_year),
}
