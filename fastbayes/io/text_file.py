"""A text file, perhaps compressed, read once from start to end with its lines counted."""

import bz2
import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np

from .._core.limits import MAX_LINE

FilePath = str | os.PathLike[str]

_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {".gz": gzip.open, ".bz2": bz2.open}
_BLOCK = 2**22


def uncompressed_name(path: FilePath) -> Path:
    path = Path(path)
    return path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path


class TextFile:
    """Hands out single lines for a header, then blocks of whole lines, as UTF-8, for a kernel."""

    def __init__(self, path: FilePath, encoding: str) -> None:
        self.path, self.encoding = Path(path), encoding
        self.line = 0  # the last one handed out
        self._unread: list[str] = []

    def __enter__(self) -> Self:
        with ExitStack() as opened:
            self._raw = opened.enter_context(self.path.open("rb"))
            decompress = _DECOMPRESSORS.get(self.path.suffix.lower())
            stream = opened.enter_context(decompress(self._raw)) if decompress else self._raw
            try:
                # Bytes that are not text pass for now, and fail in `_read`, where their line is known.
                self._text = io.TextIOWrapper(stream, self.encoding, errors="surrogateescape")
            except LookupError:
                raise ValueError(f"encoding {self.encoding!r} is not a text encoding that Python knows") from None
            self._opened = opened.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._opened.close()

    @property
    def bytes_read(self) -> int:
        return self._raw.tell() if self._raw.seekable() else 0

    def error(self, cause: str, line: int | None = None) -> ValueError:
        return ValueError(f"{self.path}, line {max(self.line, 1) if line is None else line}: {cause}")

    def lines(self) -> Iterator[str]:
        while line := self._unread.pop() if self._unread else self._read(0).decode():
            self.line += 1
            yield line

    def unread(self, lines: list[str]) -> None:
        self._unread += reversed(lines)
        self.line -= len(lines)

    def blocks(self) -> Iterator[tuple[bytes, int]]:
        """Yield the rest in blocks that end in a newline, each with the number of its first line."""
        block = "".join(reversed(self._unread)).encode() or self._read(_BLOCK)
        self._unread = []
        while block:
            first_line = self.line + 1
            self.line += count_lines(block)
            yield block, first_line
            block = self._read(_BLOCK)

    def _read(self, size: int) -> bytes:
        """Read `size` characters and the rest of that line."""
        try:
            text, rest = self._text.read(size), self._text.readline(MAX_LINE)
        except (EOFError, OSError, zlib.error) as error:
            raise self.error(f"the file is cut short or damaged from here on: {error}", self.line + 1) from None
        except UnicodeError as error:
            raise self._not_text(self.line + 1, str(error)) from None
        text += rest
        if len(rest) == MAX_LINE:
            raise self.error(
                f"the line is longer than the limit of {MAX_LINE:,} characters", self.line + 1 + text.count("\n")
            )
        try:
            return (text if not text or text.endswith("\n") else text + "\n").encode()
        except UnicodeEncodeError as error:
            before = text[max(text.rfind("\n", 0, error.start) + 1, error.start - 40) : error.start]
            byte = f"byte {ord(text[error.start]) & 0xFF:#x}" + (f" after {before!r}" if before else "")
            raise self._not_text(self.line + 1 + text.count("\n", 0, error.start), byte) from None

    def _not_text(self, line: int, detail: str) -> ValueError:
        advice = "give the file's encoding (--encoding), such as 'cp1252' or 'utf-16'"
        return self.error(f"not {self.encoding} text ({detail}): {advice}", line)


def count_lines(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
