"""Open a file, or standard input, and decompress it. Text is read once from start to end, with its lines counted."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
import pyarrow as pa

from fastbayes._support.limits import MAX_LINE

FilePath = str | os.PathLike[str]
Decompressor = Callable[[BinaryIO], io.BufferedIOBase]

STANDARD_STREAM = "-"
DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError)
"""What reading a damaged stream raises."""
_BLOCK = 2**22
_ENDING = re.compile(r"\r\n?|\n")


def _by_arrow(codec: str) -> Decompressor:
    return lambda raw: io.BufferedReader(pa.CompressedInputStream(raw, codec))


# For each extension, a pattern of how a file starts, and what opens it.
_COMPRESSIONS: dict[str, tuple[bytes, Decompressor]] = {
    ".gz": (b"\x1f\x8b", gzip.open),
    ".bz2": (b"BZh[1-9]1AY", bz2.open),
    ".xz": (b"\xfd7zXZ", lzma.open),
    ".zst": (b"\\(\xb5\x2f\xfd", _by_arrow("zstd")),
    ".lz4": (b"\x04\x22\x4d\x18", _by_arrow("lz4")),
}


def uncompressed_name(path: FilePath) -> Path:
    path = Path(path)
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path


def is_regular_file(path: FilePath) -> bool:
    """Return whether a path can be read again, unlike a pipe."""
    return path != STANDARD_STREAM and Path(path).is_file()


def open_bytes(path: FilePath) -> io.BufferedReader:
    return open(0, "rb", closefd=False) if path == STANDARD_STREAM else Path(path).open("rb")


class ByteFile:
    """An open file, whose first bytes are known without being used up."""

    unit = "row"  # of places in it

    def __init__(self, path: FilePath, opened: ExitStack) -> None:
        """`opened` closes the file, and the streams that are made of it."""
        self._given = path
        self._opened = opened
        self.path = Path("standard input" if path == STANDARD_STREAM else path)
        self.raw = opened.enter_context(open_bytes(path))
        self.start = self.raw.peek(8)[:8]

    def decompressed(self) -> BinaryIO:
        """Return the stream of the content. The name alone says how it is compressed."""
        extension = self.path.suffix.lower()
        if extension in _COMPRESSIONS:
            return cast(BinaryIO, self._opened.enter_context(_COMPRESSIONS[extension][1](self.raw)))
        for extension, (start, _) in _COMPRESSIONS.items():
            if re.match(start, self.start):
                raise ValueError(f"{self.path} is compressed: decompress it, or let its name end in {extension}")
        return self.raw

    def for_arrow(self, start: bytes) -> pa.NativeFile:
        """Return what Arrow can seek in, for a format whose files have this `start`. A pipe is read into memory."""
        if self.start.startswith(start) and is_regular_file(self._given):
            return self._opened.enter_context(pa.OSFile(os.fspath(self.path)))
        return pa.BufferReader((self.raw if self.start.startswith(start) else self.decompressed()).read())


class TextFile:
    """Hands out single lines for a header, then blocks of whole lines, as UTF-8, for a kernel."""

    def __init__(self, file: ByteFile, encoding: str) -> None:
        self.path = file.path
        self.encoding = encoding
        self.raw = file.raw
        self.unit = "line"  # of places in it
        self.line = 0  # the last one handed out
        self._unread: list[str] = []
        try:
            # Bytes that are not text pass for now, and fail in `_read`, where their line is known.
            self._text = io.TextIOWrapper(file.decompressed(), encoding, errors="surrogateescape", newline="")
        except LookupError:
            raise ValueError(f"encoding {encoding!r} is not a text encoding that Python knows") from None

    def error(self, cause: str, line: int | None = None) -> ValueError:
        return ValueError(f"{self.path}, {self.unit} {max(self.line, 1) if line is None else line}: {cause}")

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
