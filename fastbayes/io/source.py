"""What a reader of any format offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

from fastbayes._inputs.dataset import Dataset
from fastbayes._inputs.schema import Schema
from fastbayes._kernels.support.types import Array
from fastbayes._support.threads import Span
from fastbayes.io.streams import ByteFile, TextFile

FileNames = list[tuple[Path, str]]
"""The paths of all files so far, each with its unit of places."""


class Source(ABC):
    """An open file whose header has been read."""

    file: ByteFile | TextFile
    takes: tuple[str, ...] = ()  # the options that not every format has
    left_out: Collection[str] = ()  # the columns that have no role
    absent: Collection[str] = ()  # the columns that it lacks, and that are read as empty

    @property
    def bytes_read(self) -> int:
        return self.file.raw.tell() if self.file.raw.seekable() else 0

    @abstractmethod
    def schema(self) -> Schema:
        """Return what the header shows."""


class Places(NamedTuple):
    """The file and line of each of some rows."""

    names: FileNames
    files: Array  # positions in `names`
    lines: Array

    @classmethod
    def in_last(cls, names: FileNames, lines: Array) -> "Places":
        return cls(names, np.full(len(lines), len(names) - 1), lines)

    @classmethod
    def joined(cls, parts: Sequence["Places"]) -> "Places":
        return cls(parts[0].names, *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True)))

    def cut(self, start: int, stop: int) -> "Places":
        return Places(self.names, self.files[start:stop], self.lines[start:stop])

    def of(self, row: int) -> str:
        path, unit = self.names[self.files[row]]
        return f"{path}, {unit} {self.lines[row]}"

    def describe_files(self) -> str:
        n_more = self.files[-1] - self.files[0]
        return f"{self.names[self.files[0]][0]}" + (f" and {n_more:,} more" if n_more else "")


class FileBatch(NamedTuple):
    data: Dataset
    places: Places
    n_bytes: int


class Piece(Protocol):
    """Some consecutive rows of a file."""

    @property
    def lines(self) -> Array: ...

    def cut(self, start: int, stop: int) -> Self: ...


PieceT = TypeVar("PieceT", bound=Piece)


def gathered(
    pieces: Iterable[tuple[PieceT, int]], join: Callable[[list[PieceT]], PieceT], size: int, max_bytes: float
) -> Iterator[tuple[PieceT, list[Span]]]:
    """Join pieces, each given with its bytes, until they make batches. Yield the whole, and where to cut it.

    The rows that are left over start the next whole.
    """
    waiting: list[PieceT] = []
    n_rows = n_bytes = 0
    for piece, its_bytes in pieces:
        waiting.append(piece)
        n_rows = n_rows + len(piece.lines)
        n_bytes = n_bytes + its_bytes
        if n_rows >= size or n_bytes >= max_bytes:
            joined = join(waiting)
            end = n_rows - n_rows % size if n_rows >= size else n_rows
            yield joined, [(start, min(start + size, end)) for start in range(0, end, size)]
            waiting = [joined.cut(end, n_rows)]
            n_rows = n_rows - end
            n_bytes = 0
    if n_rows:
        yield join(waiting), [(0, n_rows)]


class SchemaChangedError(ValueError):
    """A row shows that a column is not what the rows before it suggested. Reading anew, knowing that, mends it."""
