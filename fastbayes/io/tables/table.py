"""What the formats with named columns share: each yields the raw cells of the columns in use."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastbayes._inputs.schema import Schema
from fastbayes._kernels.support.types import Array
from fastbayes.io.options import ReadOptions
from fastbayes.io.source import Source
from fastbayes.io.streams import ByteFile, TextFile
from fastbayes.io.tables.roles import Roles, partitions_beside


class CellBlock(NamedTuple):
    """Some rows of the columns in use, each named by its position in the file."""

    cells: pa.Table
    lines: Array


class Layout(NamedTuple):
    """Files of one layout can share a batch."""

    text: tuple[str, ...]
    labels: tuple[str, ...]
    keep: tuple[str, ...]
    features: tuple[str, ...]
    separator: str | None  # None where the cells have types

    @property
    def roles(self) -> tuple[tuple[str, ...], ...]:
        return self.text, self.labels, self.keep, self.features


class Table(Source):
    """A format supplies `_pieces`."""

    takes: tuple[str, ...] = ("text", "keep", "tag_separator", "label_cells")
    is_table = True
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

    @property
    def layout(self) -> Layout:
        text, labels, keep, features = map(tuple, self.roles)
        return Layout(text, labels, keep, features, self.separator)

    def schema(self) -> Schema:
        return Schema(*self.layout.roles)  # type: ignore[arg-type]

    def pieces(self) -> Iterator[CellBlock]:
        """Yield all rows, with their columns in the order of the layout."""
        return map(self._arranged, self._pieces() if any(self.roles) else ())

    def no_rows(self) -> CellBlock:
        nothing = {str(position): pa.array([], pa.string()) for position in self.positions}
        return self._arranged(CellBlock(pa.table(nothing), np.empty(0, np.int64)))

    def _arranged(self, piece: CellBlock) -> CellBlock:
        by_position = dict(zip(map(int, piece.cells.column_names), piece.cells.columns, strict=True))
        by_position |= {position: pa.repeat(value, len(piece.lines)) for position, value in self._partitions.items()}
        columns = [by_position[position] for role in self.roles for position in role.values()]
        return CellBlock(pa.table(columns, list(map(str, range(len(columns))))), piece.lines)
