"""Numbers as text, and which decimal mark each file uses."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._kernels.support.types import Array
from fastbayes._support.types import ArrowArray
from fastbayes.io.options import ReadOptions
from fastbayes.io.source import SchemaChangedError
from fastbayes.io.tables.cells import NO_NUMBER, Column, flags, is_string, matching, stripped

_GROUPING = {".": ",", ",": "."}
_FIRST_CELLS = 100
_ASK = "say whether the decimal mark is ',' or '.' (--decimal)"


def number_pattern(decimal: str) -> str:
    whole = rf"(\d+|[1-9]\d?\d?([{_GROUPING[decimal]} \x{{a0}}\x{{202f}}]\d\d\d)+)"
    return rf"[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?"


def parsed_numbers(cells: ArrowArray, has_comma: Array) -> ArrowArray:
    """Return the number that each string spells, or a null. `has_comma` marks the rows with a decimal comma."""
    if not has_comma.any() or (has_comma.all() and not _has(cells, ".").any()):
        plain = pc.replace_substring(cells, ",", ".") if has_comma.any() else cells
        with suppress(pa.ArrowInvalid):
            plain[:_FIRST_CELLS].cast(pa.float64())  # Arrow is slow to fail on many words
            return plain.cast(pa.float64())
    numbers = pa.nulls(len(cells), pa.float64())
    for decimal, rows in (".", ~has_comma), (",", has_comma):
        if rows.any():
            digits = pc.if_else(rows & matching(cells, number_pattern(decimal)), cells, None)
            digits = pc.replace_substring(pc.replace_substring_regex(digits, rf"[^-+\deE{decimal}]", ""), ",", ".")
            numbers = pc.coalesce(digits.cast(pa.float64()), numbers)
    return numbers


class DecimalMarks:
    """A file's own numbers show its mark. If they are all like 1,234 or 1.234, files with its separator decide."""

    def __init__(self, options: ReadOptions) -> None:
        self.given = options.decimal
        self.seen = dict(options.schema.decimals)
        self._assumed: dict[str, tuple[str, str]] = {}  # by separator, a mark and a cell that was read by it

    def rows_with_comma(self, columns: list[Column], separator: str, n_rows: int) -> Array:
        if self.given:
            self.seen[separator] = self.given
            return np.full(n_rows, self.given == ",")
        shown, doubts = self._look([column for column in columns if is_string(column.cells)], separator, n_rows)
        seen = self.seen.get(separator, "")
        self.seen[separator] = "".join(mark for mark in ",." if mark in seen or shown[mark].any())
        for other, (mark, cell) in self._assumed.items():
            if mark != (self._usual(other) or "."):
                raise SchemaChangedError(f"{cell}: {_ASK}")
        usual = self._usual(separator)
        for column, has_comma, is_doubtful in doubts:
            is_open = ~(shown["."] | shown[","]) & is_doubtful
            is_unsettled = is_open & (len(usual) == 2 or (has_comma & (not usual)))
            is_wrong = (shown["."] & shown[","] & has_comma) | is_unsettled
            if is_wrong.any():
                raise column.error(is_wrong, _ASK)
            if is_open.any():
                self._assumed.setdefault(separator, (usual or ".", column.describe(is_open)))
        return shown[","] | (~shown["."] & (usual == ","))

    def _usual(self, separator: str) -> str:
        """A decimal comma in other kinds of file leaves both marks open, except where commas part the cells."""
        is_open = separator != "," and any("," in marks for marks in self.seen.values())
        return self.seen.get(separator) or (",." if is_open else "")

    def _look(self, columns: list[Column], separator: str, n_rows: int) -> tuple[dict[str, Array], list[ArrowArray]]:
        """Return the rows whose file shows each mark, and the columns that may leave a doubt."""
        seen = self.seen.get(separator, "")
        has_commas = any(_has(column.cells, ",").any() for column in columns)
        shown = {".": np.zeros(n_rows, bool), ",": np.zeros(n_rows, bool)}
        doubts = []
        for column in columns:
            if not has_commas and (seen == "." or ("," not in seen and shown["."].any())):
                break  # nothing that the other columns hold could change a number
            if not (shown[","].all() and not _has(column.cells, ".").any()):  # then it could only agree
                doubts += _look_at(column, shown)
        return shown, doubts


def _has(cells: ArrowArray, mark: str) -> Array:
    return flags(pc.match_substring(cells, mark))


def _look_at(column: Column, shown: dict[str, Array]) -> list[tuple[Column, Array, Array]]:
    """Flag the files in which a column of numbers shows each mark. Return it with its commas and its doubtful cells."""
    cells = stripped(column.strings(), NO_NUMBER)
    has_comma, has_point = (_has(cells, mark) for mark in ",.")
    has_mark = has_comma | has_point
    if not has_mark.any():
        return []
    by_point, by_comma = (matching(cells, number_pattern(mark)) for mark in ".,")
    if 2 * (by_point | by_comma).sum() < len(cells) - cells.null_count:
        return []
    shown["."] |= column.in_its_file(by_point & ~by_comma)
    shown[","] |= column.in_its_file(by_comma & ~by_point)
    return [(column, has_comma & (by_point | by_comma), has_mark & by_point & by_comma)]
