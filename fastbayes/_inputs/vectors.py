"""A column of vectors, such as embeddings, beside the other fields of records."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import read_only, take_rows
from fastbayes._support.errors import RowError
from fastbayes._support.limits import MAX_DEPENDENT_FEATURES
from fastbayes._support.types import ArrowArray

SPELLED_VECTOR = r"^\[\s*(-?\d+\.\d*(e[-+]\d+)?[,\s]+){7}[-+.,e\d\s]*\]$"
"""A list of eight floats or more, as Python and NumPy print it."""

_STRING = pa.large_string()


class EmbeddedRows(NamedTuple):
    """Encoded rows, and a float32 vector for each. A missing vector is all NaN."""

    words: CSR
    vectors: Array

    @property
    def n_rows(self) -> int:
        return self.words.n_rows

    def taken(self, which: Array) -> "EmbeddedRows":
        return EmbeddedRows(take_rows(self.words, which), self.vectors[which])


def words_of(rows: object) -> CSR:
    words = rows.words if isinstance(rows, EmbeddedRows) else rows
    assert isinstance(words, CSR)
    return words


def has_vector(vectors: Array) -> Array:
    return ~np.isnan(vectors[:, 0])


def stacked_vectors(parts: list[Array | None], sizes: list[int]) -> Array | None:
    """Join the vectors of some batches. A batch whose column was empty has None."""
    width = max((part.shape[1] for part in parts if part is not None), default=0)
    pairs = zip(parts, sizes, strict=True)
    filled = [np.full((size, width), np.nan, np.float32) if part is None else part for part, size in pairs]
    return np.concatenate(filled) if width else None


def width_of(cells: ArrowArray, name: str) -> int:
    """Return the length of the first vector, or 0 if there is none."""
    lengths = _lengths(as_vectors(cells, name))
    width = int(lengths[np.argmax(lengths > 0)]) if len(lengths) else 0
    if width > MAX_DEPENDENT_FEATURES:
        cause = f"the vector has {width:,} numbers, which is more than the limit of {MAX_DEPENDENT_FEATURES:,}"
        raise RowError("X", int(np.argmax(lengths > 0)), f"in the column {name!r}, {cause}")
    return width


def vectors_in(cells: ArrowArray, name: str, width: int) -> Array:
    """Return a row for each cell. An empty cell is a missing vector."""
    lists = as_vectors(cells, name)
    lengths = _lengths(lists)
    if len(odd := np.flatnonzero((lengths != width) & (lengths > 0))):
        cause = f"the vector has {lengths[odd[0]]:,} numbers, but the first one had {width:,}"
        raise RowError("X", odd[0], f"in the column {name!r}, {cause}")
    given = np.flatnonzero(lengths)
    with np.errstate(over="ignore"):
        values = lists.flatten().to_numpy(zero_copy_only=False).astype(np.float32).reshape(-1, width)
    if len(wrong := np.flatnonzero(~np.isfinite(values))):
        row, place = divmod(int(wrong[0]), width)
        cause = f"the vector's value {place:,} is missing, NaN or too large: a missing vector is an empty cell"
        raise RowError("X", given[row], f"in the column {name!r}, {cause}")
    vectors = np.full((len(lists), width), np.nan, np.float32)
    vectors[given] = values
    return read_only(vectors)


def as_vectors(cells: ArrowArray, name: str) -> ArrowArray:
    """Return lists of floats. A text such as "[0.1, 0.2]" is one too: CSV files and Dask make those of lists."""
    kind = cells.type
    items = kind.value_type if hasattr(kind, "value_field") else pa.string()
    if pa.types.is_floating(items):
        return cells
    if cells.null_count == len(cells) or pa.types.is_integer(items) or pa.types.is_null(items):
        lists = pa.nulls(len(cells)) if cells.null_count == len(cells) else cells
        return lists.cast(pa.large_list(pa.float64()), safe=False)
    row = pc.index(cells.is_valid(), True).as_py()
    if kind not in (pa.string(), _STRING, pa.string_view()):
        raise _no_vector(cells, name, row)
    texts = pc.utf8_trim(cells.cast(_STRING), "[]{}() \t\r\n")
    texts = pc.replace_substring(pc.if_else(pc.equal(texts, ""), None, texts), ",", " ")
    lists = pc.ascii_split_whitespace(texts)
    try:
        return lists.cast(pa.large_list(pa.float64()))
    except pa.ArrowInvalid:
        is_number = pc.match_substring_regex(lists.flatten(), r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)$")
        row = pc.list_parent_indices(lists)[max(pc.index(is_number, False).as_py(), 0)].as_py()
        raise _no_vector(cells, name, row) from None


def _lengths(lists: ArrowArray) -> Array:
    return np.asarray(pc.list_value_length(lists).fill_null(0))


def _no_vector(cells: ArrowArray, name: str, row: int) -> RowError:
    return RowError("X", row, f"in the column {name!r}, {cells[row].as_py()!r:.60} is not a whole vector of numbers")
