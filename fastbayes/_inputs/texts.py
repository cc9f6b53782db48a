"""Take any column of strings as buffers of UTF-8."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from fastbayes._inputs.fields import first_value, frame_of
from fastbayes._kernels.support import hashing
from fastbayes._kernels.support.types import Array
from fastbayes._support.arrow import decoded, first_unconvertible, is_arrow, joined_texts, size_of, spans_by_bytes
from fastbayes._support.csr import read_only
from fastbayes._support.csr_checks import check_indptr
from fastbayes._support.dask_collections import is_lazy
from fastbayes._support.errors import RowError, list_first, rows_from
from fastbayes._support.limits import MAX_ROWS, MAX_TEXT, check_size
from fastbayes._support.types import ArrowArray

_BYTES_A_CHUNK = 2**28
_BYTES_WORTH_A_CUT = 2**22


class Texts(NamedTuple):
    """Text i is `data[offsets[i] : offsets[i + 1]]`."""

    data: Array
    offsets: Array


def in_chunks(X: Any) -> Iterator[Texts]:
    """Yield checked texts, in at least one chunk. Arrow's strings are not copied. A missing text is an empty one."""
    for _, (texts,) in in_step([text_column(X)]):
        yield texts


def text_column(X: Any) -> ArrowArray:
    return _as_arrow(_one_column(X))


def in_step(columns: list[ArrowArray]) -> Iterator[tuple[int, list[Texts]]]:
    """As `in_chunks`, for the same rows of several columns. Each chunk comes after the number of its first row."""
    check_size(len(columns[0]), MAX_ROWS, "rows")
    spans = spans_by_bytes(columns, _BYTES_A_CHUNK)
    cuts = {cut for span in spans for cut in span}
    for column in columns:  # a range that lies in one of Arrow's own chunks is not copied
        if size_of(column) > _BYTES_WORTH_A_CUT * column.num_chunks:
            cuts.update(accumulate(map(len, column.chunks)))
    for start, stop in list(pairwise(sorted(cuts))) or spans:
        with rows_from(start):
            texts = [_checked(_contiguous(column[start:stop])) for column in columns]
        yield start, texts


def hashes_of(X: Any) -> Array:
    """Return a uint64 for each whole text."""
    parts = []
    for texts in in_chunks(X):
        parts.append(np.empty(len(texts.offsets) - 1, np.uint64))
        hashing.hash_texts(*texts, parts[-1])
    return np.concatenate(parts)


def text_column_name(X: Any) -> tuple[str, ...]:
    """Return the name of a series, or of a dataframe's only column, if it has one."""
    frame = frame_of(X)
    name = getattr(X, "name", None) if frame is None else frame.columns[0] if len(frame.columns) == 1 else None
    return (name,) if isinstance(name, str) and name else ()


def joined_columns(X: Any, known: Sequence[str]) -> Any:
    """Join the `known` columns of a dataframe into one. A model that knows no names takes one column of texts."""
    frame = frame_of(X)
    if frame is None or (len(frame.columns) == 1 and not (known and text_column_name(X))):
        return X
    names = tuple(known) or _string_columns(frame)
    if len(names) != 1 and not known:
        cause = f"X has the text columns {list_first(names)}, but the model was fitted on texts without a column name"
        raise ValueError(f"{cause}: give the one column that it should read")
    lacking = [name for name in names if name not in frame.columns]
    if lacking:
        cause = f"X lacks the text columns {list_first(lacking)}, which the model was fitted on"
        raise ValueError(f"{cause}: rename its columns, or give the texts as one series or list")
    return X if len(frame.columns) == 1 else joined_texts([strings_in(frame, name) for name in names])


def strings_in(frame: nw.DataFrame, name: str) -> ArrowArray:
    try:
        return decoded(_as_arrow(frame[name].to_native())).cast(pa.large_string())
    except RowError as error:
        raise RowError("X", error.row, f"in the column {name!r}, {error.cause}") from None


def _string_columns(frame: nw.DataFrame) -> tuple[str, ...]:
    return tuple(name for name in frame.columns if isinstance(first_value(frame, name), str))


def _contiguous(column: ArrowArray) -> ArrowArray:
    column = column if column.type == pa.large_string() else decoded(column).cast(pa.large_string())
    column = column.fill_null("") if column.null_count else column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _checked(column: ArrowArray) -> Texts:
    _, offsets, data = column.buffers()
    if not len(column):
        return Texts(read_only(np.empty(0, np.uint8)), read_only(np.zeros(1, np.int64)))
    offsets = np.frombuffer(offsets, np.int64, len(column) + 1, 8 * column.offset)
    data = read_only(np.frombuffer(data or b"", np.uint8)[max(offsets[0], 0) :])
    offsets = check_indptr(offsets - offsets[0], data, len(data), len(column), "X")
    too_long = np.flatnonzero(np.diff(offsets) > MAX_TEXT)
    if len(too_long):
        raise RowError("X", too_long[0], f"the text is longer than the limit of {MAX_TEXT:,} bytes")
    return Texts(data, offsets)


def _one_column(X: Any) -> Any:
    if (frame := frame_of(X)) is not None:
        if len(frame.columns) != 1:
            raise ValueError(f"X must be one column of texts, but has the columns {list_first(frame.columns)}")
        return frame[:, 0].to_native()
    if isinstance(X, str | bytes):
        raise ValueError("X must hold a text for each row, but is one text: put it in a list")
    if is_lazy(X) or hasattr(X, "collect_schema"):
        raise ValueError("X is lazy: collect it first, or give Dask's collections to fastbayes.distributed")
    if not isinstance(X, Iterable) or isinstance(X, Mapping | Set) or getattr(X, "shape", (0,))[1:] not in ((), (1,)):
        raise ValueError(f"X must be a list or column of texts, not {type(X).__name__}{getattr(X, 'shape', '')}")
    return X.ravel() if isinstance(X, np.ndarray) else X


def _as_arrow(X: Any) -> ArrowArray:
    if not is_arrow(X) and nw.dependencies.is_into_series(X):
        series = nw.from_native(X, series_only=True)
        if series.dtype != nw.Object and not (nw.dependencies.is_pandas_series(X) and X.dtype == object):
            X = series.to_arrow()
    if isinstance(X, pa.Array | pa.ChunkedArray) and _holds_strings(X.type):
        return X if isinstance(X, pa.ChunkedArray) else pa.chunked_array([X])
    values = X.to_pylist() if hasattr(X, "to_pylist") else X.tolist() if hasattr(X, "tolist") else list(X)
    with suppress(pa.ArrowException, UnicodeError):
        return _as_arrow(pa.array(values, pa.large_string(), from_pandas=True))
    # A lone surrogate becomes "?", which parts words.
    values = [value.encode(errors="replace").decode() if isinstance(value, str) else value for value in values]
    try:
        return _as_arrow(pa.array(values, pa.large_string(), from_pandas=True))
    except (pa.ArrowException, UnicodeError):
        row = first_unconvertible(values, pa.large_string())
        cause = "is not valid Unicode" if isinstance(values[row], bytes) else "is not a text"
        raise RowError("X", row, f"{values[row]!r:.60} {cause}") from None


def _holds_strings(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())
