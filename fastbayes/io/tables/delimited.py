"""CSV and TSV. Arrow splits the cells; it is lenient about quotes, so those are checked first."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fastbayes._inputs.schema import Schema
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import offsets_of
from fastbayes._support.limits import MAX_LINE
from fastbayes._support.types import ArrowArray
from fastbayes.io.options import ReadOptions, names_in
from fastbayes.io.streams import TextFile, count_lines
from fastbayes.io.tables.cells import flags, matching
from fastbayes.io.tables.header import read_header
from fastbayes.io.tables.table import CellBlock, Table

_NO_SEPARATOR = "\x1f"  # a file of one column is not split


class Delimited(Table):
    """Every cell is a text. Between tabs a quote is just a character, unless the rows or `format` say otherwise."""

    file: TextFile
    separator: str
    takes = (*Table.takes, "separator", "decimal", "columns")

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        header = read_header(file, options)
        super().__init__(file, header.names if header else None, options)
        self.names, separator, self.is_quoted = header or ([], "", False)
        self.separator = separator if len(self.names) > 1 else ""
        self.may_ignore_quotes = self.separator == "\t" and options.format != "csv"
        self.must_ignore_quotes = options.format == "tsv"
        self.columns = tuple(names_in(options.columns))
        mark = rf"\x{ord(self.separator or _NO_SEPARATOR):02x}"
        cell = rf'(?:"(?:[^"]+|"")*" *|[^"{mark}\n][^{mark}\n]*|)'
        self._sound = rf"^(?:{cell}[{mark}\n])*$"
        # Whole rows, whole cells, and one that stops inside quotes. Python's engine must be told not to go back.
        partly_sound = rf'((?:(?:{cell}{mark})*{cell}\n)*)(?:{cell}{mark})*("(?:[^"]+|"")*\Z)?'
        self._partly_sound = re.compile(re.sub(r"[*+]", r"\g<0>+", partly_sound).encode())

    def schema(self) -> Schema:
        return replace(super().schema(), columns=self.columns, separators=self.separator)

    def _pieces(self) -> Iterator[CellBlock]:
        held = b""
        for block, first_line in self.file.blocks(as_wc_counts=len(self.names) == 1):
            text = held + block
            first_line = first_line - count_lines(held)
            end, has_quotes = self._whole_rows(text, first_line)
            if end:
                yield self._parsed(text[:end], first_line, has_quotes=has_quotes)
            held = text[end:]
            if len(held) > MAX_LINE:
                break
        first_line = self.file.line + 1 - count_lines(held)
        if held and not self.may_ignore_quotes:
            raise self.file.error(f"a quote is never closed in {_shown(held)}: is the file cut short?", first_line)
        if held:
            yield self._parsed(held, first_line, has_quotes=False)

    def _whole_rows(self, text: bytes, first_line: int) -> tuple[int, bool]:
        """Return where the last whole row ends, and whether quotes enclose cells."""
        if b'"' not in text or self.must_ignore_quotes:
            return len(text), False
        last = text.rfind(b"\n", 0, -1) + 1
        unquoted = last if text.count(b'"', last) % 2 else len(text), False  # the next block may close that quote
        if self.may_ignore_quotes and self._has_a_row_a_line(text):
            return unquoted
        if pc.match_substring_regex(pa.scalar(text), self._sound).as_py():  # several times as fast as what follows
            return len(text), True
        found = self._partly_sound.match(text)
        assert found is not None  # the pattern also matches nothing
        if self.may_ignore_quotes and found.end() < len(text):
            return unquoted
        if found.end() < len(text):
            cause = f"the quote that opens {_shown(text[found.end() :])} is not closed at the end of a cell"
            line = first_line + text.count(b"\n", 0, found.end())
            raise self.file.error(f'{cause}; inside quotes, a quote is written "" (in Spark, set escape to ")', line)
        return found.end(1), True

    def _has_a_row_a_line(self, text: bytes) -> bool:
        characters = np.frombuffer(text, np.uint8)
        ends = np.flatnonzero(characters == ord("\n"))
        n_tabs = np.diff(np.searchsorted(np.flatnonzero(characters == ord("\t")), ends), prepend=0)
        return bool(((n_tabs == len(self.names) - 1) | (np.diff(ends, prepend=-1) == 1)).all())

    def _parsed(self, text: bytes, first_line: int, *, has_quotes: bool) -> CellBlock:
        positions = list(map(str, range(len(self.names))))
        ragged = []
        cells = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=positions),
            csv.ParseOptions(
                delimiter=self.separator or _NO_SEPARATOR,
                quote_char=has_quotes and '"',
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=lambda row: ragged.append(row) or "skip",  # type: ignore[func-returns-value]
            ),
            csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(positions, pa.string())),
        )
        is_row = np.ones(len(cells) + len(ragged), bool)
        heights = np.ones(len(cells) + len(ragged), np.int64)
        is_row[[row.number - 1 for row in ragged]] = False
        if len(is_row) < count_lines(text):
            heights[is_row] += sum(np.asarray(pc.count_substring(column, "\n")) for column in cells.columns)
        lines = first_line + offsets_of(heights)[:-1]
        for row in ragged:
            if row.text.replace(self.separator, "").strip():
                cause = f"{_shown(row.text.encode())} has {row.actual_columns} cells, and the header {len(self.names)}"
                advice = f"a cell that holds {self.separator!r} (--separator) or a line break needs quotes"
                raise self.file.error(f"{cause}; {advice}", lines[row.number - 1])
        if has_quotes and self.may_ignore_quotes:
            self._refuse_swallowed_rows(cells, lines[is_row])
        if (
            not self.must_ignore_quotes
            and (f'{self.separator or _NO_SEPARATOR} "' if has_quotes else '"').encode() in text
        ):
            cells = pa.table([self._unquoted(column, " +" * has_quotes) for column in cells.columns], positions)
        return self._rows_with_data(CellBlock(cells, lines[is_row]), text, first_line)

    def _refuse_swallowed_rows(self, cells: ArrowArray, lines: Array) -> None:
        for column in cells.columns:
            could_be_rows = np.asarray(pc.count_substring(column, "\t")) >= len(self.names) - 1
            for row in np.flatnonzero(could_be_rows & flags(pc.match_substring(column, "\n")))[:1]:
                cause = f"{column[row].as_py()!r:.100} may be one cell in quotes (--format csv) or rows (--format tsv)"
                raise self.file.error(cause, lines[row])

    def _unquoted(self, cells: ArrowArray, padding: str) -> ArrowArray:
        """Remove quotes that a writer surely added: around all cells, an empty one, or one with a quote or comma."""
        inside = '([^"]|"")*'
        is_quoted = matching(cells, f'{padding}"{inside}"')
        if not (self.is_quoted or (len(cells) > 1 and is_quoted.all())):
            is_quoted = matching(cells, f'{padding}"({inside}(""|,){inside})?"')
        if not is_quoted.any():
            return cells
        inner = pc.utf8_slice_codeunits(pc.ascii_ltrim(cells, " "), 1, -1)
        return pc.if_else(is_quoted, pc.replace_substring(inner, '""', '"'), cells)

    def _rows_with_data(self, piece: CellBlock, text: bytes, first_line: int) -> CellBlock:
        """Leave out empty rows and repeats of the header. In a single column, an empty line is a missing value."""
        cells, lines = piece
        n_named = max(position + 1 for position, name in enumerate(self.names) if name)
        for column in cells.columns[n_named:]:
            filled = np.flatnonzero(~matching(column, r"\s*"))
            if len(filled):
                raise self.file.error(f"{column[filled[0]].as_py()!r:.60} is in no named column", lines[filled[0]])
        skipped = np.union1d(_rows_of(cells, [""] * len(self.names)), _rows_of(cells, self.names))
        cells = cells.select(self.positions)
        if len(self.names) == 1 or not len(skipped):
            return CellBlock(cells, lines)
        starts = np.r_[0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1]
        written = lines[skipped][np.diff(starts)[lines[skipped] - first_line] > 1]
        if len(written):
            cause = f"skipped {len(written):,} row(s) whose cells are all empty or repeat the header; this is the first"
            warnings.warn(str(self.file.error(cause, written[0])), stacklevel=2)
        kept = np.delete(np.arange(len(lines)), skipped)
        return CellBlock(cells.take(kept), lines[kept])


def _rows_of(cells: ArrowArray, values: list[str]) -> Array:
    """Return the rows that hold just these values, whatever their case and padding."""
    rows = None
    for column, value in zip(cells.columns, values, strict=True):
        some = pc.ascii_lower(pc.utf8_trim(column if rows is None else column.take(rows), " \t\ufeff"))
        is_equal = flags(pc.equal(some, pc.ascii_lower(value.strip()).cast(some.type)))
        rows = np.flatnonzero(is_equal) if rows is None else rows[is_equal]
        if not len(rows):
            break
    assert rows is not None
    return rows


def _shown(text: bytes) -> str:
    return repr(text[:100].decode(errors="ignore").partition("\n")[0])
