"""JSON objects, one on each line or all in one array. Their keys are the columns.

Python's parser reads them, since Arrow's takes texts for dates and rounds long ids.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from itertools import chain, islice, product
from operator import getitem
from typing import Any

import numpy as np
import pyarrow as pa

from fastbayes._support.arrow import as_json, first_unconvertible
from fastbayes._support.errors import list_first
from fastbayes._support.types import ArrowArray
from fastbayes.io.options import ReadOptions
from fastbayes.io.streams import TextFile
from fastbayes.io.tables.table import CellBlock, Table, dotted_names, plain, required_names
from fastbayes.io.tables.tags import NEEDS_FLAGS

_FEWEST_ROWS = 64
_MOST_BLOCKS = 8

Objects = dict[int, dict[str, Any]]
"""The users' JSON objects, by their lines or, in an array, their rows."""


class JsonLines(Table):
    """The columns are the keys in the first block of lines. A row that lacks a key has a missing value there.

    Spark writes no key for a null, so a whole file may lack one that the files beside it have.
    """

    file: TextFile

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        blocks = _blocks_of_objects(file, options)
        first = list(islice(blocks, 1))
        self._blocks = chain(first, blocks)
        self.header = _keys(first[0]) if first else []
        self.header += _keys_elsewhere(file, self.header, options) if first else []
        super().__init__(file, self.header if first else None, options)

    def _pieces(self) -> Iterator[CellBlock]:
        in_use = {self.header[position] for position in self.positions}
        spellings = {plain(key): key for key in in_use}
        known = set(self.header)
        by_role = {role: set(positions.values()) for role, positions in self.roles._asdict().items()}
        roles = {position: [role for role in by_role if position in by_role[role]] for position in self.positions}
        for rows in self._blocks:
            for key in _keys(rows):
                if key not in in_use and plain(key) in spellings:
                    line = next(line for line, row in rows.items() if key in row)
                    raise self.file.error(f"the key {key!r} is {spellings[plain(key)]!r} in other rows", line)
                if key not in known:
                    self.left_out[key] = None
            cells = {str(position): self._column(self.header[position], roles[position], rows) for position in roles}
            yield CellBlock(pa.table(cells), np.fromiter(rows, np.int64))

    def _column(self, key: str, roles: list[str], rows: Objects) -> ArrowArray:
        values = [row.get(key) for row in rows.values()]
        kinds = set(map(type, values)) - {type(None)}
        if roles == ["keep"] and (dict in kinds or (len(kinds) > 1 and kinds != {int, float})):
            return as_json(values)
        if "labels" in roles and dict in kinds:  # as a struct, it would take a cell for every row and tag
            values = [self._tags_on(key, value, line) for value, line in zip(values, rows, strict=True)]
        for kind in None, pa.uint64():
            with suppress(pa.ArrowException, UnicodeError, OverflowError):
                cells = pa.array(values, kind, from_pandas=True)
                return as_json(values) if roles == ["keep"] and "struct" in str(cells.type) else cells
        if roles == ["keep"]:
            return as_json(values)
        if roles == ["text"] and kinds == {str}:  # half of an emoji, at which a text was cut, parts words
            return pa.array(value and re.sub("[\ud800-\udfff]", " ", value) for value in values)
        row = first_unconvertible(values)
        cause = f"{key!r} is {values[row]!r:.60}: a key must hold values of one type, in valid Unicode or 64 bits"
        raise self.file.error(cause, list(rows)[row])

    def _tags_on(self, key: str, value: Any, line: int) -> Any:
        if not isinstance(value, dict):
            return value
        if any(flag not in (0, 1, None) for flag in value.values()):
            raise self.file.error(f"the column {key!r} is {value!r:.60}: {NEEDS_FLAGS}", line)
        return [tag for tag, flag in value.items() if flag]


def keys_in(file: TextFile, options: ReadOptions, *, reads_all: bool) -> tuple[str, ...]:
    blocks = islice(_blocks_of_objects(file, options), None if reads_all else 1)
    return tuple(dict.fromkeys(chain.from_iterable(map(_keys, blocks))))


def _keys_elsewhere(file: TextFile, own: list[str], options: ReadOptions) -> list[str]:
    """Return the keys that are needed, and that only later rows or other files have."""
    required = required_names(options)
    needed = {plain(name) for names in required.values() for name in names}
    partitions = [name for name, value in options.partitions.items() if value is not None]
    present = set(map(plain, own + partitions))
    lacking = needed - present
    takes_all = not (required["text"] or required["features"] or options.model)
    found: dict[str, str] = {}
    theirs = needed
    for keys in options.keys_of_files(bool(lacking)) if lacking or takes_all else ():
        new = {plain(key): key for key in keys if plain(key) not in present and (takes_all or plain(key) in lacking)}
        if new:
            found = new | found
            theirs = theirs | set(map(plain, keys))
    if lacking & set(found) and (odd := [key for key in own if plain(key) not in theirs]):
        missing = list_first(key for name, key in found.items() if name in lacking)
        advice = "if that is the same column, rename it; if not, name it under --keep"
        raise ValueError(f"{file.path} has {list_first(odd)} but not {missing}, unlike the other files: {advice}")
    return list(found.values())


def _blocks_of_objects(file: TextFile, options: ReadOptions) -> Iterator[Objects]:
    """Yield the rows in blocks. A name that leads to a value inside a row's objects becomes a key of that row."""
    first = next((line for line in file.lines() if line.strip()), "")
    file.unread([first] if first else [])
    for rows in filter(None, [_in_array(file)] if first.lstrip().startswith("[") else _on_lines(file)):
        for line, row in rows.items():
            if not isinstance(row, dict):
                raise file.error(f"{row!r:.100} is not a JSON object, which each row must be", line)
        for name, row in product(dotted_names(options), rows.values()):
            with suppress(KeyError, TypeError):
                row.setdefault(name, reduce(getitem, name.split("."), row))
        yield rows


def _in_array(file: TextFile) -> Objects:
    n_above = file.line
    text = b"".join(block for block, _ in file.blocks()).decode()
    rows = _parsed(file, text, n_above + 1, "array")
    file.unit = "row"
    return dict(enumerate(rows, 1))


def _parsed(file: TextFile, text: str, first_line: int, what: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"{text!r:.100} is not one whole JSON {what}: {getattr(error, 'msg', 'it is too large')}"
        raise file.error(cause, first_line + getattr(error, "lineno", 1) - 1) from None


def _on_lines(file: TextFile) -> Iterator[Objects]:
    """Very wide rows wait for more, as each block costs for each key."""
    rows: Objects = {}
    for number, (block, first_line) in enumerate(file.blocks(), 1):
        lines = enumerate(block.decode().split("\n"), first_line)
        rows |= {line: _parsed(file, text, line, "object") for line, text in lines if text and not text.isspace()}
        if len(rows) >= _FEWEST_ROWS or number % _MOST_BLOCKS == 0:
            yield rows
            rows = {}
    yield rows


def _keys(rows: Objects) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(rows.values())))
