"""Open a file, or standard input, as bytes, and decompress it."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, Self, cast

import pyarrow as pa

FilePath = str | os.PathLike[str]
Decompressor = Callable[[BinaryIO], io.BufferedIOBase]

STANDARD_STREAM = "-"
DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError)
"""What reading a damaged stream raises."""


def _by_arrow(codec: str) -> Decompressor:
    def decompress(raw: BinaryIO) -> io.BufferedIOBase:
        return io.BufferedReader(pa.CompressedInputStream(raw, codec))

    return decompress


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
    if path == STANDARD_STREAM:
        return open(0, "rb", closefd=False)
    return Path(path).open("rb")


class ByteFile:
    """An open file, whose first bytes are known without being used up."""

    def __init__(self, path: FilePath) -> None:
        self._given = path
        self.path = Path("standard input" if path == STANDARD_STREAM else path)

    def __enter__(self) -> Self:
        with ExitStack() as opened:
            self.raw = opened.enter_context(open_bytes(self._given))
            self.start = self.raw.peek(8)[:8]
            self._opened = opened.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._opened.close()

    def decompressed(self) -> BinaryIO:
        """Return the stream of the content. The name alone says how it is compressed."""
        extension = self.path.suffix.lower()
        if extension in _COMPRESSIONS:
            return cast(BinaryIO, self._opened.enter_context(_COMPRESSIONS[extension][1](self.raw)))
        for extension, (start, _) in _COMPRESSIONS.items():
            if re.match(start, self.start):
                raise ValueError(
                    f"{self.path} is compressed: decompress it, or give a file whose name ends in {extension}"
                )
        return self.raw

    def for_arrow(self, start: bytes) -> pa.NativeFile:
        """Return what Arrow can seek in, for a format whose files have this `start`. A pipe is read into memory."""
        if self.start.startswith(start) and is_regular_file(self._given):
            return self._opened.enter_context(pa.OSFile(os.fspath(self.path)))
        return pa.BufferReader((self.raw if self.start.startswith(start) else self.decompressed()).read())
