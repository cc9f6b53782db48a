"""Errors that know their place, and help with wording them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, SupportsInt


class RowError(ValueError):
    """A fault in one row of an argument. The command line turns the row into a file and line."""

    def __init__(self, argument: str, row: SupportsInt, cause: str) -> None:
        super().__init__(argument, row, cause)
        self.argument = argument
        self.row = int(row)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.argument}, row {self.row}: {self.cause}"


@contextmanager
def rows_from(start: int) -> Iterator[None]:
    """Within this context, add an offset to the row that an error names."""
    try:
        yield
    except RowError as error:
        raise RowError(error.argument, start + error.row, error.cause) from None


@contextmanager
def naming_file(path: object) -> Iterator[None]:
    """Within this context, an error of the system that names no file names this one."""
    try:
        yield
    except OSError as error:
        if error.filename is None:
            error.strerror = error.strerror or str(error)
            error.filename = str(path)
        raise


def list_first(values: Any, most: int = 5) -> str:
    """List the first few values, for a message."""
    items = values.tolist() if hasattr(values, "tolist") else list(values)
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(repr, items[:most])) + more


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot steer the terminal or break a line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
