"""JSON Lines: an object on each line, whose keys are the columns.

Python's parser reads them, since Arrow's takes texts for dates and rounds long ids.
"""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from ..._core.arrow import first_unconvertible
from ..options import ReadOptions
from ..text_file import TextFile
from .roles import plain
from .table import Piece, Table


class JsonLines(Table):
    """The columns are the keys in the first block of lines. A row that lacks a key has a missing value there."""

    file: TextFile

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        self.file = file
        blocks = (rows for block in file.blocks() if (rows := self._objects(*block)))
        first = list(islice(blocks, 1))
        self._blocks, self.header = chain(first, blocks), _keys(first[0]) if first else []
        super().__init__(file, self.header if first else None, options)

    def _pieces(self) -> Iterator[Piece]:
        in_use = {plain(self.header[position]): self.header[position] for position in self.roles.positions()}
        for rows in self._blocks:
            for key in _keys(rows):
                if key not in (self.header[position] for position in self.roles.positions()) and plain(key) in in_use:
                    line = next(line for line, row in rows.items() if key in row)
                    raise self.file.error(f"the key {key!r} is {in_use[plain(key)]!r} in other rows", line)
            cells = {str(position): self._column(self.header[position], rows) for position in self.roles.positions()}
            yield Piece(pa.table(cells), np.fromiter(rows, np.int64))

    def _objects(self, block: bytes, first_line: int) -> dict[int, Any]:
        """Return the rows by their lines."""
        rows = {}
        for line, text in enumerate(block.decode().split("\n"), first_line):
            if text and not text.isspace():
                try:
                    row = rows[line] = json.loads(text)
                except (ValueError, RecursionError) as error:
                    cause = getattr(error, "msg", "it is too large")
                    raise self.file.error(f"{text!r:.100} is not one whole JSON object: {cause}", line) from None
                if not isinstance(row, dict):
                    raise self.file.error(f"{text!r:.100} is not a JSON object, which each line must be", line)
        return rows

    def _column(self, key: str, rows: dict[int, Any]) -> Any:
        values = [row.get(key) for row in rows.values()]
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


def _keys(rows: dict[int, Any]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(rows.values())))
