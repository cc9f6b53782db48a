"""What a reader of any format offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from .._core.dataset import Dataset
from .._core.threads import Workers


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


class MisjudgedError(ValueError):
    """A row shows that a column is not what the rows before it suggested. Reading anew with `findings` mends that."""

    def __init__(self, message: object, findings: dict[str, Any] | None = None) -> None:
        super().__init__(str(message))
        self.findings = findings or {}
