"""Small steps on Arrow columns that the readers of features and of labels share."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._kernels.support.types import Array
from fastbayes._support.types import ArrowArray
from fastbayes.io.source import Places, SchemaChangedError

NO_CATEGORY = ("", "?", "\\N")  # "NA" and "None" may well be categories
NO_NUMBER = (*NO_CATEGORY, "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>", "-")
TRUTHS = pa.array(["false", "true"])


class Column(NamedTuple):
    """Some rows of a column, from one file or several."""

    name: str
    cells: ArrowArray
    places: Places
    has_types: bool  # else its strings may spell numbers

    def describe(self, is_wrong: Array | ArrowArray) -> str:
        """Name the place and the value of the first cell where `is_wrong`."""
        row = int(np.argmax(is_wrong))
        value = self.cells[row].as_py()
        shown = "empty" if value in (None, "") else f"{value!r:.60}"
        return f"{self.places.of(row)}: the column {self.name!r} is {shown}"

    def error(self, is_wrong: Array | ArrowArray, cause: str) -> ValueError:
        return ValueError(f"{self.describe(is_wrong)}: {cause}")

    def schema_error(self, is_wrong: Array | ArrowArray, cause: str) -> SchemaChangedError:
        return SchemaChangedError(f"{self.describe(is_wrong)}: {cause}")

    @property
    def holds_lists(self) -> bool:
        return hasattr(self.cells.type, "value_field")

    def strings(self) -> ArrowArray:
        try:
            return self.cells.cast(pa.large_string()).combine_chunks()
        except pa.ArrowException:
            raise self.error(flags(self.cells.is_valid()), "a UTF-8 text or a number is needed") from None

    def in_its_file(self, is_so: Array) -> Array:
        """Return, for each row, whether something holds for any of these rows that is from the same file."""
        files = self.places.files - self.places.files[:1]
        return np.bincount(files, is_so)[files] > 0


def is_string(cells: ArrowArray) -> bool:
    return cells.type in (pa.string(), pa.large_string(), pa.string_view())


def stripped(cells: ArrowArray, missing: tuple[str, ...] = ("",)) -> ArrowArray:
    """Take the padding off an array of large strings, and make nulls of those that say that the value is missing."""
    cells = pc.utf8_trim_whitespace(cells) if _may_be_padded(cells) else cells
    is_missing = pc.is_in(cells, pa.array(missing, cells.type)) if missing else None
    return pc.if_else(is_missing, None, cells) if missing and pc.any(is_missing).as_py() else cells


def _may_be_padded(cells: ArrowArray) -> bool:
    """Look at the first and the last byte of each string, which takes a fifth of the time of trimming."""
    _, offsets, data = cells.buffers()
    if not len(cells) or not data:
        return False
    offsets = np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset)
    characters = np.frombuffer(data, np.int8)  # those outside ASCII are negative
    return any(characters.take(at, mode="clip").min() <= ord(" ") for at in (offsets[:-1], offsets[1:] - 1))


def unpadded(cells: ArrowArray, missing: tuple[str, ...], known: Iterable[str]) -> ArrowArray:
    """As `stripped`, but spell a value as a model knows it, if that is with padding."""
    plain = stripped(cells, missing)
    known = set(known)
    padded = sorted(value for value in known if value != value.strip())
    if not padded:
        return plain
    aliases = pa.array([value for value in padded if value.strip() not in known], cells.type)
    plain = pc.coalesce(aliases.take(pc.index_in(plain, pc.utf8_trim_whitespace(aliases))), plain)
    return pc.if_else(pc.is_in(cells, pa.array(padded, cells.type)), cells, plain)


def flags(booleans: ArrowArray) -> Array:
    """Return Arrow's booleans as NumPy's, with a null as False."""
    return np.asarray(booleans.fill_null(False))


def matching(cells: ArrowArray, pattern: str) -> Array:
    return flags(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def as_truths(cells: ArrowArray) -> ArrowArray:
    """Return strings as booleans if they all spell true or false, in any case; else None."""
    if cells.null_count == len(cells) or cells.drop_null()[0].as_py().lower() not in TRUTHS.to_pylist():
        return None
    positions = pc.index_in(pc.ascii_lower(cells), TRUTHS)
    return positions.cast(pa.bool_()) if positions.null_count == cells.null_count else None
