"""What a reader of any format offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol

from .._core.dataset import Dataset
from .._core.threads import Span, Workers


class DataFile(Protocol):
    """An open file that can say where in it a fault lies."""

    path: Path

    @property
    def bytes_read(self) -> int: ...

    def error(self, cause: str, line: int | None = None) -> ValueError: ...


class Source(ABC):
    """An open file whose header has been read."""

    file: DataFile
    takes: tuple[str, ...] = ()  # the options that not every format has

    @abstractmethod
    def whole(self, workers: Workers) -> Dataset: ...

    @abstractmethod
    def batches(self, size: int, workers: Workers, max_bytes: float = math.inf) -> Iterator[Dataset]:
        """Yield `size` rows at a time; fewer at the end, or when they took about `max_bytes`."""

    def choices(self) -> dict[str, Any]:
        """Return what a model fitted on this file should remember, to read later files in the same way."""
        return {}

    def findings(self) -> dict[str, Any]:
        """Return what the rows so far have shown of the columns, which holds for the next files too."""
        return {}


def gathered(
    pieces: Iterable[tuple[Any, int]], join: Callable[[list[Any]], Any], size: int, max_bytes: float
) -> Iterator[tuple[Any, list[Span]]]:
    """Join pieces of a file, each given with its bytes, until they make batches. Yield the whole, and where to cut it.

    The rows that are left over start the next whole.
    """
    waiting: list[Any] = []
    n_rows = n_bytes = 0
    for piece, its_bytes in pieces:
        waiting.append(piece)
        n_rows, n_bytes = n_rows + len(piece.lines), n_bytes + its_bytes
        if n_rows >= size or n_bytes >= max_bytes:
            joined, end = join(waiting), n_rows - n_rows % size if n_rows >= size else n_rows
            yield joined, [(start, min(start + size, end)) for start in range(0, end, size)]
            waiting, n_rows, n_bytes = [joined.cut(end, n_rows)], n_rows - end, 0
    if n_rows:
        yield join(waiting), [(0, n_rows)]


class MisjudgedError(ValueError):
    """A row shows that a column is not what the rows before it suggested. Reading anew with `findings` mends that."""

    def __init__(self, message: object, findings: dict[str, Any] | None = None) -> None:
        super().__init__(str(message))
        self.findings = findings or {}
