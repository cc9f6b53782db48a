"""What the formats with named columns share: each yields the raw cells of the columns in use."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastbayes._inputs.schema import Schema
from fastbayes._kernels.support.types import Array
from fastbayes.io.options import ReadOptions
from fastbayes.io.source import FileNames, Places, Source
from fastbayes.io.streams import ByteFile, TextFile
from fastbayes.io.tables.cells import Column
from fastbayes.io.tables.roles import Roles, partitions_beside


class CellBlock(NamedTuple):
    """Some rows of the columns in use, each named by its position in the file."""

    cells: pa.Table
    lines: Array


class Cells(NamedTuple):
    """Rows of one file or several, not yet interpreted."""

    names: tuple[tuple[str, ...], ...]  # of the table's columns, for each of the `Roles`
    separator: str | None  # None where the cells have types
    table: pa.Table
    places: Places

    @property
    def lines(self) -> Array:
        return self.places.lines

    def cut(self, start: int, stop: int) -> "Cells":
        return self._replace(table=self.table[start:stop], places=self.places.cut(start, stop))

    def columns(self) -> list[list[Column]]:
        """Return the columns of each role."""
        cells = iter(self.table.columns)
        has_types = self.separator is None
        return [[Column(name, next(cells), self.places, has_types) for name in names] for names in self.names]


class Table(Source):
    """A format supplies `_pieces`."""

    takes: tuple[str, ...] = ("text", "keep", "tag_separator", "label_cells")
    separator: str | None = None

    def __init__(self, file: ByteFile | TextFile, header: list[str] | None, options: ReadOptions) -> None:
        """A file without a header is empty."""
        self.file = file
        try:
            self.roles = Roles({}, {}, {}, {}) if header is None else Roles.of(header, options)
        except ValueError as error:
            raise ValueError(f"{file.path}: {error}") from None
        if header and options.n_features not in (None, len(self.roles.features)):
            raise ValueError(f"{file.path}: there are {len(self.roles.features)} features, not {options.n_features}")
        header = header or []
        self.positions = [position for position in self.roles.positions() if position < len(header)]
        self.left_out: list[str] = self.roles.left_out(header)
        self._partitions = dict(enumerate(partitions_beside(header, options).values(), len(header)))

    @abstractmethod
    def _pieces(self) -> Iterator[CellBlock]:
        """Yield all rows of the columns at `positions`, in order."""

    def schema(self) -> Schema:
        return Schema(*map(tuple, self.roles))  # type: ignore[arg-type]

    def pieces(self, files: FileNames) -> Iterator[Cells]:
        """Yield all rows, with their columns in the order of the roles. This file is the last of `files`."""
        return (self._arranged(piece, files) for piece in (self._pieces() if any(self.roles) else ()))

    def no_rows(self, files: FileNames) -> Cells:
        nothing = {str(position): pa.array([], pa.string()) for position in self.positions}
        return self._arranged(CellBlock(pa.table(nothing), np.empty(0, np.int64)), files)

    def _arranged(self, piece: CellBlock, files: FileNames) -> Cells:
        by_position = dict(zip(map(int, piece.cells.column_names), piece.cells.columns, strict=True))
        by_position |= {position: pa.repeat(value, len(piece.lines)) for position, value in self._partitions.items()}
        columns = [by_position[position] for role in self.roles for position in role.values()]
        table = pa.table(columns, list(map(str, range(len(columns)))))
        return Cells(tuple(map(tuple, self.roles)), self.separator, table, Places.in_last(files, piece.lines))
