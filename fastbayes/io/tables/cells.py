"""Small steps on Arrow columns that the readers of features and of labels share."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._kernels.layout import Array

NO_CATEGORY = ("", "?", "\\N")  # "NA" and "None" may well be categories
NO_NUMBER = (*NO_CATEGORY, "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>", "-")
TRUTHS = pa.array(["false", "true"])


class CellError(Exception):
    """A fault in the first cell where `is_wrong`. `findings` say how reading anew would avoid it."""

    def __init__(self, name: str, cells: Any, is_wrong: Any, cause: str, findings: Any = None) -> None:
        self.row, self.findings = int(np.argmax(is_wrong)), findings
        value = cells[self.row].as_py()
        self.cause = f"the column {name!r} is {'empty' if value in (None, '') else f'{value!r:.60}'}: {cause}"


def is_string(cells: Any) -> bool:
    return cells.type in (pa.string(), pa.large_string(), pa.string_view())


def as_strings(cells: Any, name: str) -> Any:
    try:
        return cells.cast(pa.large_string()).combine_chunks()
    except pa.ArrowException:
        raise CellError(name, cells, flags(cells.is_valid()), "a UTF-8 text or a number is needed") from None


def stripped(cells: Any, missing: tuple[str, ...] = ("",)) -> Any:
    """Take the padding off strings, and make nulls of those that say that the value is missing."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(cells, pa.array(missing, cells.type)), None, cells)


def flags(booleans: Any) -> Array:
    """Return Arrow's booleans as NumPy's, with a null as False."""
    return np.asarray(booleans.fill_null(False))


def matching(cells: Any, pattern: str) -> Array:
    return flags(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def as_truths(cells: Any) -> Any:
    """Return strings as booleans if they all spell true or false, in any case; else None."""
    if cells.null_count == len(cells) or cells.drop_null()[0].as_py().lower() not in TRUTHS.to_pylist():
        return None
    positions = pc.index_in(pc.ascii_lower(cells), TRUTHS)
    return positions.cast(pa.bool_()) if positions.null_count == cells.null_count else None
