"""The model file's container: an uncompressed zip of a JSON header and aligned `.npy` arrays, with a checksum."""

import io
import json
import mmap
import struct
import zipfile
import zlib
from typing import BinaryIO

import numpy as np

from fastbayes._kernels.support.types import CACHE_LINE, Array
from fastbayes._scoring.packed_weights import aligned_zeros
from fastbayes._support.types import Json
from fastbayes.io.streams import FilePath, is_regular_file, open_bytes

_HEADER = "header.json"
_LOCAL_HEADER, _ZIP64_FIELD = 30, 20  # bytes before a member's name, and what `force_zip64` adds after it
_PADDING_FIELD = 0xD935  # the zip "extra field" that Android's tools use for alignment
_NO_CHECKSUM = b"crc32 00000000"  # the zip's comment, and so the file's last bytes


class _Checksummed(io.RawIOBase):
    """Passes bytes on and sums them, but holds back the last few: the comment, which is to hold the sum."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.size = 0
        self.checksum = 0
        self.held = b""

    def write(self, data: bytes) -> int:  # type: ignore[override]
        pending = self.held + bytes(data)
        ready = memoryview(pending)[: -len(_NO_CHECKSUM)]
        self.held = pending[-len(_NO_CHECKSUM) :]
        self.file.write(ready)
        self.size, self.checksum = self.size + len(data), zlib.crc32(ready, self.checksum)
        return len(data)


def _comment(checksum: int) -> bytes:
    return b"crc32 %08x" % checksum


def write_archive(file: BinaryIO, header: Json, arrays: dict[str, Array]) -> None:
    stream = _Checksummed(file)
    with zipfile.ZipFile(stream, "w") as archive:
        archive.comment = _NO_CHECKSUM
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header))
        for name, array in arrays.items():
            member = zipfile.ZipInfo(name)
            padding = -(stream.size + _LOCAL_HEADER + len(name) + _ZIP64_FIELD + 4) % CACHE_LINE
            member.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
            with archive.open(member, "w", force_zip64=True) as out:
                np.lib.format.write_array(out, np.ascontiguousarray(array), (1, 0), allow_pickle=False)
    file.write(_comment(stream.checksum))


class Archive:
    """A model file whose arrays are views of its bytes: read into memory, or mapped."""

    def __init__(self, path: FilePath, *, mapped: bool) -> None:
        with open_bytes(path) as opened:
            is_regular = is_regular_file(path)
            file: io.BufferedIOBase = opened if is_regular else io.BytesIO(opened.read())  # a zip is read from its end
            with zipfile.ZipFile(file) as archive:
                self._members = {member.filename: member for member in archive.infolist()}
                if any(member.compress_type != zipfile.ZIP_STORED for member in self._members.values()):
                    raise ValueError("its members are compressed")
                self.header = json.loads(archive.read(_HEADER))
            if mapped and is_regular:
                self._bytes = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
            else:
                self._bytes = aligned_zeros((file.seek(0, io.SEEK_END),), np.uint8)
                file.seek(0)
                self._bytes = self._bytes[: file.readinto(self._bytes.data)]

    def verify(self) -> None:
        content = self._bytes[: -len(_NO_CHECKSUM)]
        comment = self._bytes[-len(_NO_CHECKSUM) :]
        if comment.tobytes() != _comment(zlib.crc32(content.data)):
            raise ValueError("its checksum does not match")

    def array(self, name: str) -> Array:
        member = self._members[name]
        name_length, extra_length = struct.unpack_from(
            "<HH", self._bytes.data, member.header_offset + _LOCAL_HEADER - 4
        )
        content = self._bytes[member.header_offset + _LOCAL_HEADER + name_length + extra_length :][: member.file_size]
        start = io.BytesIO(content[:1024].tobytes())
        np.lib.format.read_magic(start)
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(start)
        array = content[start.tell() :].view(dtype).reshape(shape)
        if fortran_order or dtype.kind not in "biufU" or not array.flags.aligned:
            raise ValueError(f"{name} is not an aligned array of numbers or strings")
        return array
