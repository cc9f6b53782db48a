"""Find the header of a delimited file, and its separator."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import chain, islice, takewhile
from operator import not_
from typing import NamedTuple

from fastbayes._support.errors import list_first
from fastbayes.io.options import ReadOptions, names_in
from fastbayes.io.streams import TextFile
from fastbayes.io.tables.roles import describe_missing, plain, required_names

SEPARATORS = ",;\t|"
_LINES_SEARCHED = 100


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


def read_header(file: TextFile, options: ReadOptions) -> Header | None:
    """Read past the header and any title above it. Return None for an empty file."""
    lines = list(islice(file.lines(), _LINES_SEARCHED))
    given = options.separator or "\t" * (options.format == "tsv")
    known = options.schema.separators if options.model else ""
    splits = {separator: _records(lines, separator) for separator in dict.fromkeys(given or SEPARATORS + known)}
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
        header = _with_state(file, required, splits)
    else:
        header = _first_full(file, splits)
    file.unread(lines[header.next_line :])

    # A separator may end the header, or the rows, and not both.
    names = header.cells[: max(i + 1 for i, name in enumerate(header.cells) if name.strip())]
    row = next((row.cells for row in splits[header.separator] if row.first_line >= header.next_line), header.cells)
    if len(names) > 1 and not "".join(row[len(names) :]).strip():
        names += [""] * (len(row) - len(names))
    return Header(names, header.separator, lines[header.first_line].startswith('"') and not columns)


def _records(lines: list[str], separator: str) -> list[TextRecord]:
    reader = csv.reader(lines, delimiter=separator)
    records = []
    start = 0
    with suppress(csv.Error):  # a cell too long to be a name
        for cells in reader:
            records.append(TextRecord(start, reader.line_num, separator, cells))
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


def _with_state(file: TextFile, required: dict[str, list[str]], splits: dict[str, list[TextRecord]]) -> TextRecord:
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
