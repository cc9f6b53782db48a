"""A text file, perhaps compressed, read once from start to end with its lines counted."""

import io
import re
from collections.abc import Iterator

import numpy as np

from fastbayes._support.limits import MAX_LINE
from fastbayes.io.streams import DAMAGE, ByteFile

_BLOCK = 2**22
_ENDING = re.compile(r"\r\n?|\n")


class TextFile:
    """Hands out single lines for a header, then blocks of whole lines, as UTF-8, for a kernel."""

    def __init__(self, file: ByteFile, encoding: str) -> None:
        self.path = file.path
        self.encoding = encoding
        self.raw = file.raw
        self.line = 0  # the last one handed out
        self._unread: list[str] = []
        try:
            # Bytes that are not text pass for now, and fail in `_read`, where their line is known.
            self._text = io.TextIOWrapper(file.decompressed(), encoding, errors="surrogateescape", newline="")
        except LookupError:
            raise ValueError(f"encoding {encoding!r} is not a text encoding that Python knows") from None

    def error(self, cause: str, line: int | None = None) -> ValueError:
        return ValueError(f"{self.path}, line {max(self.line, 1) if line is None else line}: {cause}")

    def lines(self) -> Iterator[str]:
        """Yield lines with their endings as they are."""
        while line := self._unread.pop() if self._unread else self._read(0).decode():
            self.line += 1
            yield line

    def unread(self, lines: list[str]) -> None:
        self._unread += reversed(lines)
        self.line -= len(lines)

    def blocks(self, *, as_wc_counts: bool = False) -> Iterator[tuple[bytes, int]]:
        """Yield the rest in blocks whose lines end in a line feed, each with the number of its first line.

        With `as_wc_counts`, a lone carriage return is a space, unless the file starts without any line feed.
        """
        block = "".join(reversed(self._unread)).encode() or self._read(_BLOCK)
        self._unread = []
        lone_return = b" " if as_wc_counts and b"\n" in block else b"\n"
        while block:
            if lone_return == b" ":
                block = self._up_to_line_feed(block)
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", lone_return)
            block = block if block.endswith(b"\n") else block + b"\n"
            first_line = self.line + 1
            self.line += count_lines(block)
            yield block, first_line
            block = self._read(_BLOCK)

    def _up_to_line_feed(self, block: bytes) -> bytes:
        rest = bytearray()
        while (rest or block).endswith(b"\r") and (more := self._read(0)):
            rest += more
            if len(rest) > MAX_LINE:
                raise self._too_long(self.line + 1 + count_lines(block))
        return block + rest

    def _read(self, size: int) -> bytes:
        """Read `size` characters and the rest of that line."""
        try:
            text = self._text.read(size)
            rest = self._text.readline(MAX_LINE)
        except DAMAGE as error:
            raise self.error(f"the file is cut short or damaged from here on: {error}", self.line + 1) from None
        except UnicodeError as error:
            raise self._not_text(self.line + 1, str(error)) from None
        text += rest
        if len(rest) == MAX_LINE:
            raise self._too_long(self.line + 1 + len(_ENDING.findall(text)))
        try:
            return text.encode()
        except UnicodeEncodeError as error:
            *lines, before = _ENDING.split(text[: error.start])
            byte = f"byte {ord(text[error.start]) & 0xFF:#x}" + (f" after {before[-40:]!r}" if before else "")
            raise self._not_text(self.line + 1 + len(lines), byte) from None

    def _too_long(self, line: int) -> ValueError:
        return self.error(f"the line is longer than the limit of {MAX_LINE:,} characters", line)

    def _not_text(self, line: int, detail: str) -> ValueError:
        advice = "give the file's encoding (--encoding), such as 'cp1252' or 'utf-16'"
        return self.error(f"not {self.encoding} text ({detail}): {advice}", line)


def count_lines(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
