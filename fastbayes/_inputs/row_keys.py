"""The ids and the times of training rows."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._kernels.support.types import Array
from fastbayes._support.arrow import decoded, first_unconvertible, is_arrow
from fastbayes._support.dask_collections import is_lazy
from fastbayes._support.errors import RowError
from fastbayes._support.records import Record, record, require, require_array
from fastbayes._support.times import ISO_TIME, as_timestamps
from fastbayes._support.types import ArrowArray

_INTEGER = r"^(0|-?[1-9]\d*)$"
_NUMBER = r"^[-+]?\d+(\.\d+)?([eE][-+]?\d+)?$"
_ZONED = r":\d\d(\.\d+)?(Z| UTC| ?[-+]\d\d(:?\d\d)?)$"
_NO_TIME = "the time is missing: give the row one, or leave it out"
_MIXED_ZONES = "some times have a time zone and others have none, so their order is not known"


@record("Ids")
class Ids(Record):
    """Ids as UTF-8 texts. The integer 7 and the text "7" are one id, since a CSV file cannot tell them apart."""

    offsets: Array
    data: Array
    are_integers: bool  # whether some came as integers

    @classmethod
    def of(cls, texts: ArrowArray, are_integers: bool) -> Self:
        """`texts` are large strings, of which none is missing."""
        _, offsets, data = texts.buffers()
        bounds = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
        return cls(
            bounds - bounds[0], np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]].copy(), are_integers
        )

    @property
    def texts(self) -> ArrowArray:
        return pa.LargeStringArray.from_buffers(len(self), pa.py_buffer(self.offsets), pa.py_buffer(self.data))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def shown(self, row: int) -> str:
        text = self.texts[int(row)].as_py()
        return text if self.are_integers else f"{text!r:.60}"

    def taken(self, rows: Array) -> Self:
        return self.of(self.texts.take(rows), self.are_integers)

    def followed_by(self, other: Self) -> Self:
        return self.of(pa.concat_arrays([self.texts, other.texts]), self.are_integers or other.are_integers)

    def numbered(self) -> Array:
        """Return a number for each row, which is the same for equal ids."""
        return np.asarray(self.texts.dictionary_encode().indices)

    def places_in(self, other: Self) -> Array:
        """Return where each id first stands among the other's, or -1."""
        return np.asarray(pc.index_in(self.texts, value_set=other.texts).fill_null(-1))

    def check_same_type(self, other: Self) -> None:
        if self.are_integers == other.are_integers:
            return
        integers, texts = (self, other) if self.are_integers else (other, self)
        odd = _where(pc.invert(pc.match_substring_regex(texts.texts, _INTEGER)))
        if len(odd) and len(integers):
            cause = f"the ids mix integers and texts, such as {integers.shown(0)} and {texts.shown(odd[0])}"
            raise RowError("ids", odd[0] if texts is other else 0, cause)

    def check(self) -> None:
        require_array(self.offsets, np.int64, (max(self.offsets.size, 1),), "ids")
        require_array(self.data, np.uint8, (self.offsets[-1],), "ids")
        require(self.offsets[0] == 0 and (np.diff(self.offsets) > 0).all() and type(self.are_integers) is bool, "ids")
        self.texts.validate(full=True)


def read_ids(ids: Any, n_rows: int | None) -> Ids:
    """Check ids, which are strings or integers. If `n_rows` is None, there may be any number."""
    column = _as_column(ids, "ids", n_rows)
    is_of_objects = isinstance(column, list) or getattr(column, "dtype", None) == np.dtype(object)
    if is_of_objects and len(column) and all(type(cell) is int for cell in column) and max(map(abs, column)) >= 2**63:
        return Ids.of(pa.array(map(str, column), pa.large_string()), are_integers=True)  # such as hashes
    cells = _as_arrow(column, "ids")
    are_integers = pa.types.is_integer(cells.type)
    if len(cells) and not (are_integers or _holds_texts(cells)):
        raise RowError("ids", 0, f"an id must be a string or an integer, not {cells[0].as_py()!r:.60}")
    texts = cells.cast(pa.large_string())
    _refuse(pc.equal(pc.utf8_trim_whitespace(texts), ""), "ids", "the id is missing")
    return Ids.of(texts, are_integers)


def read_times(times: Any, n_rows: int) -> tuple[Array, str]:
    """Return times as floats, and their kind: "numbers", or "timestamps", which become seconds since 1970."""
    import pandas as pd

    from fastbayes._inputs.times import kind_of_time, seconds_of

    column = _as_column(times, "times", n_rows)
    series = pd.Series(pd.arrays.ArrowExtensionArray(decoded(column)) if is_arrow(column) else column)
    series = series.astype(series.cat.categories.dtype) if series.dtype == "category" and not series.hasnans else series
    _refuse(series.isna(), "times", _NO_TIME)
    if kind_of_time(series) == "timestamps":
        if series.dtype == object:
            _refuse_some(np.array([getattr(time, "tzinfo", None) is None for time in series]), _MIXED_ZONES)
        return seconds_of(series), "timestamps"
    cells = _as_arrow(column, "times")
    if _holds_texts(cells):
        cells = pc.utf8_trim_whitespace(cells)
        _refuse(pc.equal(cells, ""), "times", _NO_TIME)
        if not pc.all(pc.match_substring_regex(cells, _NUMBER), min_count=0).as_py():
            return read_times(_as_iso_times(cells), n_rows)
    elif len(cells) and not (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
        raise RowError("times", 0, f"a time must be a date, a timestamp or a number, not {cells[0].as_py()!r:.60}")
    numbers = np.asarray(cells.cast(pa.float64(), safe=False)) + 0.0  # -0 would hash as another time
    _refuse(~np.isfinite(numbers), "times", "the time is not finite")
    return numbers, "numbers"


def _as_iso_times(texts: ArrowArray) -> ArrowArray:
    moments = as_timestamps(pc.replace_substring_regex(texts, r"^(\d{4}-\d\d)$", r"\1-01"))
    is_number = np.asarray(pc.match_substring_regex(texts, _NUMBER))
    unread = np.flatnonzero(np.asarray(moments.is_null()) & ~(is_number & is_number[0]))
    if len(unread):
        text = texts[unread[0]].as_py()
        is_iso = pc.match_substring_regex(text, f"^{ISO_TIME}$").as_py()
        cause = "is no time of the calendar" if is_iso else "is not a time in the order of ISO 8601, such as 2031-03-04"
        raise RowError("times", unread[0], f"{text!r:.60} {cause}")
    _refuse_some(is_number, "the times mix numbers and dates")
    _refuse_some(np.asarray(pc.match_substring_regex(texts, _ZONED)), _MIXED_ZONES)
    return moments


def _as_column(values: Any, name: str, n_rows: int | None) -> Any:
    values = values.compute() if is_lazy(values) else values
    values = values.to_arrow() if hasattr(values, "to_arrow") else values
    values = (
        list(values) if isinstance(values, range | tuple) or (n_rows is None and isinstance(values, set)) else values
    )
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    is_column = isinstance(values, Sequence | pa.Array) or getattr(values, "ndim", None) == 1
    if not is_column or isinstance(values, str | bytes):
        raise ValueError(f"{name} must be a list, an array or a column, not {type(values).__name__}")
    if n_rows is not None and len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but {name} has {len(values)}")
    return values


def _as_arrow(column: Any, name: str) -> ArrowArray:
    try:
        cells = column if is_arrow(column) else pa.array(column, from_pandas=True)
    except (pa.ArrowException, UnicodeError, OverflowError):
        values = list(column)
        row = first_unconvertible(values)
        cause = f"is not of the type of the {name} before it" if row else "cannot be read"
        raise RowError(name, row, f"{values[row]!r:.60} {cause}") from None
    cells = decoded(cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells)
    _refuse(cells.is_null(nan_is_null=True), name, f"the {name[:-1]} is missing")
    return cells


def _holds_texts(cells: ArrowArray) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def _where(flags: Any) -> Array:
    return np.flatnonzero(np.asarray(flags))


def _refuse(is_wrong: Any, name: str, cause: str) -> None:
    wrong = _where(is_wrong)
    if len(wrong):
        raise RowError(name, wrong[0], cause)


def _refuse_some(flags: Array, cause: str) -> None:
    """Refuse the first time whose flag differs from that of the first row."""
    _refuse(flags != flags[:1], "times", cause)
