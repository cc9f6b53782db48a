"""JSON Lines: an object on each line, whose keys are the columns.

Python's parser reads them, since Arrow's takes texts for dates and rounds long ids.
"""

import json
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from fastbayes._support.arrow import first_unconvertible
from fastbayes._support.errors import list_first
from fastbayes._support.types import ArrowArray
from fastbayes.io.options import ReadOptions
from fastbayes.io.streams import TextFile
from fastbayes.io.tables.table import CellBlock, Table, plain, required_names
from fastbayes.io.tables.tags import NEEDS_FLAGS

_FEWEST_ROWS = 64
_MOST_BLOCKS = 8

Objects = dict[int, dict[str, Any]]
"""The users' JSON objects, by their lines."""


class JsonLines(Table):
    """The columns are the keys in the first block of lines. A row that lacks a key has a missing value there.

    Spark writes no key for a null, so a whole file may lack one that the files beside it have.
    """

    file: TextFile

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        blocks = _blocks_of_objects(file)
        first = list(islice(blocks, 1))
        self._blocks = chain(first, blocks)
        self.header = _keys(first[0]) if first else []
        self.header += _keys_elsewhere(file, self.header, options) if first else []
        super().__init__(file, self.header if first else None, options)

    def _pieces(self) -> Iterator[CellBlock]:
        in_use = {self.header[position] for position in self.positions}
        spellings = {plain(key): key for key in in_use}
        seen = set(self.header)
        labels = set(self.roles.labels.values())
        for rows in self._blocks:
            for key in _keys(rows):
                if key not in in_use and plain(key) in spellings:
                    line = next(line for line, row in rows.items() if key in row)
                    raise self.file.error(f"the key {key!r} is {spellings[plain(key)]!r} in other rows", line)
                if key not in seen:
                    seen.add(key)
                    self.left_out.append(key)
            cells = {str(at): self._column(self.header[at], rows, is_label=at in labels) for at in self.positions}
            yield CellBlock(pa.table(cells), np.fromiter(rows, np.int64))

    def _column(self, key: str, rows: Objects, *, is_label: bool) -> ArrowArray:
        values = [row.get(key) for row in rows.values()]
        if is_label and dict in set(map(type, values)):  # as a struct, it would take a cell for every row and tag
            values = [self._tags_on(key, value, line) for value, line in zip(values, rows, strict=True)]
        for kind in None, pa.uint64():
            try:
                return pa.array(values, kind, from_pandas=True)
            except OverflowError:
                continue
            except (pa.ArrowException, UnicodeError):
                break
        row = first_unconvertible(values)
        cause = f"{key!r} is {values[row]!r:.60}: a key must hold values of one type, in valid Unicode or 64 bits"
        raise self.file.error(cause, list(rows)[row])

    def _tags_on(self, key: str, value: Any, line: int) -> Any:
        if not isinstance(value, dict):
            return value
        if any(flag not in (0, 1, None) for flag in value.values()):
            raise self.file.error(f"the column {key!r} is {value!r:.60}: {NEEDS_FLAGS}", line)
        return [tag for tag, flag in value.items() if flag]


def first_keys(file: TextFile) -> tuple[str, ...]:
    return tuple(_keys(next(_blocks_of_objects(file), {})))


def _keys_elsewhere(file: TextFile, own: list[str], options: ReadOptions) -> list[str]:
    """Return the keys that are needed, and that only other files have."""
    required = required_names(options)
    present = set(map(plain, [*own, *options.partitions]))
    lacking = {plain(name) for names in required.values() for name in names} - present
    takes_all = not (required["text"] or required["features"] or options.model)
    found: dict[str, str] = {}
    theirs: set[str] = set()
    for keys in options.keys_of_files() if lacking or takes_all else ():
        new = {plain(key): key for key in keys if plain(key) not in present and (takes_all or plain(key) in lacking)}
        if new:
            found = new | found
            theirs = theirs | set(map(plain, keys))
    if lacking & set(found) and (odd := [key for key in own if plain(key) not in theirs]):
        missing = list_first(key for name, key in found.items() if name in lacking)
        warnings.warn(f"{file.path} has {list_first(odd)} but not {missing}, which is read as empty", stacklevel=2)
    return list(found.values())


def _blocks_of_objects(file: TextFile) -> Iterator[Objects]:
    """Yield the rows of each block, by their lines. Very wide rows wait for more, as each block costs for each key."""
    rows: Objects = {}
    for number, (block, first_line) in enumerate(file.blocks(), 1):
        for line, text in enumerate(block.decode().split("\n"), first_line):
            if text and not text.isspace():
                try:
                    row = rows[line] = json.loads(text)
                except (ValueError, RecursionError) as error:
                    cause = getattr(error, "msg", "it is too large")
                    raise file.error(f"{text!r:.100} is not one whole JSON object: {cause}", line) from None
                if not isinstance(row, dict):
                    raise file.error(f"{text!r:.100} is not a JSON object, which each line must be", line)
        if len(rows) >= _FEWEST_ROWS or (rows and number % _MOST_BLOCKS == 0):
            yield rows
            rows = {}
    if rows:
        yield rows


def _keys(rows: Objects) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(rows.values())))
