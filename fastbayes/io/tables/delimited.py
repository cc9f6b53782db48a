"""CSV and TSV: find the header and the separator, and read the cells.

Arrow splits the cells; it is lenient about quotes, so those are checked first.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, takewhile
from operator import not_
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from fastbayes._inputs.schema import Schema
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import offsets_of
from fastbayes._support.errors import list_first
from fastbayes._support.limits import MAX_LINE
from fastbayes._support.types import ArrowArray
from fastbayes.io.options import FORMULA, PROBABILITIES, ReadOptions, names_in
from fastbayes.io.streams import TextFile, count_lines
from fastbayes.io.tables.cells import flags, matching
from fastbayes.io.tables.table import CellBlock, Table, describe_missing, plain, required_names

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 100
_NO_SEPARATOR = "\x1f"  # a file of one column is not split
_ESCAPED = f"^'({FORMULA})"  # as `predict` writes it, whose files are known by their column of probabilities


class TextRecord(NamedTuple):
    """A row that is not empty, as one separator splits it."""

    first_line: int  # counted from 0
    next_line: int
    separator: str
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


class Header(NamedTuple):
    """A column after the last named one has the name ""."""

    names: list[str]
    separator: str
    is_quoted: bool


def _read_header(file: TextFile, options: ReadOptions) -> Header | None:
    """Read past the header and any title above it. Return None for an empty file."""
    lines = list(islice(file.lines(), _LINES_SEARCHED))
    given = options.separator or "\t" * (options.format == "tsv")
    known = options.schema.separators if options.model else ""
    splits = {separator: _records(lines, separator) for separator in dict.fromkeys(given or _SEPARATORS + known)}
    splits = {separator: records for separator, records in splits.items() if records}
    if not splits:
        return None
    partitions = set(map(plain, options.partitions))
    required = {
        role: [name for name in names if plain(name) not in partitions]
        for role, names in required_names(options).items()
    }
    columns = names_in(options.columns)
    # A model that was fitted without a header may yet be given a file with one.
    if not columns and all(describe_missing(required, records[0].cells) for records in splits.values()):
        columns = list(options.schema.columns)
    if columns:
        header = _given(file, columns, splits, known)
        if options.columns is None and not header.next_line:
            _check_is_no_header(file, splits[header.separator][0], options)
    elif any(required.values()):
        header = _first_with_names(file, required, splits)
    else:
        header = _first_full(file, splits)
    file.unread(lines[header.next_line :])

    # A separator may end the header, or the rows, and not both.
    names = header.cells[: max(i + 1 for i, name in enumerate(header.cells) if name.strip())]
    row = next((row.cells for row in splits[header.separator] if row.first_line >= header.next_line), header.cells)
    if len(header.cells) > 1 and not "".join(row[len(names) :]).strip():
        names += [""] * (len(row) - len(names))
    return Header(names, header.separator, lines[header.first_line].startswith('"') and not columns)


def _records(lines: list[str], separator: str) -> list[TextRecord]:
    reader = csv.reader(lines, delimiter=separator)
    records = []
    start = 0
    with suppress(csv.Error):  # a cell too long to be a name
        for cells in reader:
            names = [re.sub(_ESCAPED, r"\1", cell) for cell in cells] if PROBABILITIES in cells else cells
            records.append(TextRecord(start, reader.line_num, separator, names))
            start = reader.line_num
    return [record for record in records if record.n_filled]


def _given(file: TextFile, names: list[str], splits: dict[str, list[TextRecord]], known: str) -> TextRecord:
    """Use the names that the user gave.

    The file has no header, or exactly this one. The `known` separators break a tie.
    """
    fits = {
        mark: sum(len(record.cells) == len(names) for record in records) / len(records)
        for mark, records in splits.items()
    }
    best = [separator for separator, share in fits.items() if share == max(fits.values())]
    best = [separator for separator in best if separator in known] or best
    first = splits[best[0]][0]
    if len(names) > 1 and (len(best) > 1 or not fits[best[0]]):
        cause = f"cannot tell how {first.separator.join(first.cells)!r:.200} is {len(names)} columns (--columns)"
        raise file.error(f"{cause}: give the --separator", first.first_line + 1)
    is_header = list(map(plain, first.cells)) == list(map(plain, names))
    return first._replace(next_line=first.next_line if is_header else 0, cells=names)


def _check_is_no_header(file: TextFile, first: TextRecord, options: ReadOptions) -> None:
    """Refuse to apply the model's column names to a file whose first line holds other names."""
    cells = set(map(str.strip, first.cells))
    model = options.model
    values = {*model.labels, *chain.from_iterable(model.categories.values())} if model else set()
    has_a_name = not set(map(plain, cells)).isdisjoint(map(plain, options.schema.columns))
    if has_a_name or (cells.isdisjoint(values) and all(cell.isidentifier() or not cell for cell in cells)):
        expected = list_first(options.schema.columns)
        cause = f"{list_first(first.cells):.200} looks like a header, but the model's columns are {expected}"
        raise file.error(f"{cause}: name the columns to use or, if it is a row, give --columns", first.first_line + 1)


def _first_with_names(
    file: TextFile, required: dict[str, list[str]], splits: dict[str, list[TextRecord]]
) -> TextRecord:
    """Return the first line that has all the names. A title may be a name, so a line of one cell comes last."""
    wanted = {plain(name) for names in required.values() for name in names}

    def rank(record: TextRecord) -> tuple[int, bool, int, int]:
        return len(wanted - set(map(plain, record.cells))), record.n_filled == 1, record.first_line, -len(record.cells)

    best = min((record for records in splits.values() for record in records), key=rank)
    missing = describe_missing(required, best.cells)
    if missing:
        advice = "for another separator give --separator, and for a file without a header --columns"
        is_utf_16 = "\0" in "".join(best.cells)
        raise file.error(f"{missing}; {'give its --encoding' if is_utf_16 else advice}", best.first_line + 1)
    return best


def _first_full(file: TextFile, splits: dict[str, list[TextRecord]]) -> TextRecord:
    """Without names to go by, return the first line that is as wide and as full as the rows."""
    candidates = []
    for records in splits.values():
        ((width, n_rows),) = Counter(len(record.cells) for record in reversed(records)).most_common(1)
        rows = [record for record in records if len(record.cells) == width]
        if 2 * n_rows >= len(records) and (fullest := max(record.n_filled for record in rows)) > 1:
            # The columns of a dataframe's index have no names.
            full = (row for row in records if row.n_filled + len(list(takewhile(not_, row.cells))) >= fullest)
            candidates.append(next(row for row in full if abs(len(row.cells) - width) <= 1))
    header, *others = sorted(candidates) or [next(iter(splits.values()))[0]]
    if others and others[0].first_line == header.first_line:
        cause = f"the header may be {list_first(header.cells):.200} or {list_first(others[0].cells):.200}"
        raise file.error(f"{cause}: give the --separator", header.first_line + 1)
    if _looks_like_a_row(header, splits[header.separator]):
        cause = f"{list_first(header.cells):.200} looks like a row: name all columns (--columns)"
        raise file.error(f"{cause} or, if it is the header, the labels", header.first_line + 1)
    return header


def _looks_like_a_row(header: TextRecord, records: list[TextRecord]) -> bool:
    if header.cells[-1] == str(header.n_filled - 1) or header.cells[:2] == ["0", "1"] != header.cells[2:4]:
        return len(set(header.cells)) < len(header.cells)  # numbered columns
    rows = (row.cells for row in records if row.first_line > header.first_line and row.cells != header.cells)
    is_repeated = any(name == cell != "" for row in rows for name, cell in zip(header.cells, row, strict=False))
    return is_repeated or any(re.fullmatch(r" *[-+]?\d[\d.,]* *", cell) for cell in header.cells)


class Delimited(Table):
    """Every cell is a text. Between tabs a quote is just a character, unless the rows or `format` say otherwise."""

    file: TextFile
    separator: str
    takes = (*Table.takes, "separator", "decimal", "columns")

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        header = _read_header(file, options)
        super().__init__(file, header.names if header else None, options)
        self.names, separator, self.is_quoted = header or ([], "", False)
        self.separator = separator if len(self.names) > 1 else ""
        self.may_ignore_quotes = self.separator == "\t" and options.format != "csv"
        self.must_ignore_quotes = options.format == "tsv"
        self.columns = tuple(names_in(options.columns))
        self._is_to_score = not (self.roles.labels and options.needs_labels)
        self._id = self.roles.keep.get(options.id) if options.id else None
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
        cells = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=positions),
            arrow_csv.ParseOptions(
                delimiter=self.separator or _NO_SEPARATOR,
                quote_char=has_quotes and '"',
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=lambda row: ragged.append(row) or "skip",  # type: ignore[func-returns-value]
            ),
            arrow_csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(positions, pa.string())),
        )
        is_row = np.ones(len(cells) + len(ragged), bool)
        heights = np.ones(len(cells) + len(ragged), np.int64)
        is_row[[row.number - 1 for row in ragged]] = False
        if len(is_row) < count_lines(text):
            heights[is_row] += sum(np.asarray(pc.count_substring(column, "\n")) for column in cells.columns)
        lines = first_line + offsets_of(heights)[:-1]
        for row in ragged:
            if (row.text if self._is_to_score else row.text.replace(self.separator, "")).strip():
                cause = f"{_shown(row.text.encode())} has {row.actual_columns} cells, and the header {len(self.names)}"
                advice = f"a cell that holds {self.separator!r} (--separator) or a line break needs quotes"
                raise self.file.error(f"{cause}; {advice}", lines[row.number - 1])
        if has_quotes and self.may_ignore_quotes:
            self._refuse_swallowed_rows(cells, lines[is_row])
        leftover = f'{self.separator or _NO_SEPARATOR} "' if has_quotes else '"'
        if not self.must_ignore_quotes and leftover.encode() in text:
            cells = pa.table([self._unquoted(column, " +" * has_quotes) for column in cells.columns], positions)
        if PROBABILITIES in self.names and b"'" in text:
            cells = pa.table([pc.replace_substring_regex(part, _ESCAPED, r"\1") for part in cells.columns], positions)
        if self._id is not None and self._id < len(self.names):  # " 7" must replace the row 7
            cells = cells.set_column(self._id, str(self._id), pc.utf8_trim_whitespace(cells[self._id]))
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
        """Leave out empty lines and repeats of the header. A row of empty cells stays if it is to get an answer."""
        cells, lines = piece
        n_named = max(position + 1 for position, name in enumerate(self.names) if name)
        for column in cells.columns[n_named:]:
            filled = np.flatnonzero(~matching(column, r"\s*"))
            if len(filled):
                raise self.file.error(f"{column[filled[0]].as_py()!r:.60} is in no named column", lines[filled[0]])
        if len(self.names) == 1 and self._id is None:  # an empty line is a missing value, but not in a list of ids
            return CellBlock(cells.select(self.positions), lines)
        empty = _rows_of(cells, [""] * len(self.names))
        headers = _rows_of(cells, self.names) if len(self.names) > 1 else empty[:0]
        if self._is_to_score and len(headers) and not self.roles.keep:
            cause = "the header is repeated, which would shift later answers: remove it, or tell rows by an id (--keep)"
            raise self.file.error(cause, lines[headers[0]])
        if self._is_to_score and len(empty):
            written = text.split(b"\n")
            empty = empty[[not written[line - first_line] for line in lines[empty]]]
        if not len(empty) + len(headers):
            return CellBlock(cells.select(self.positions), lines)
        kept = np.delete(np.arange(len(lines)), np.r_[empty, headers])
        return CellBlock(cells.select(self.positions).take(kept), lines[kept])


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
