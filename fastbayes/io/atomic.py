"""Write a file so that it is either whole or as it was."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from fastbayes.io.streams import STANDARD_STREAM, FilePath

_MOST_LINKS = 8


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Open a file beside `path` that takes its place on success. Whoever has the old one mapped keeps it."""
    descriptor = _open_descriptor(path)
    if descriptor is not None:  # opened anew, it would lose what it is being appended to
        sys.stdout.flush()
        with open(descriptor, "wb", closefd=False) as file:
            yield file
        return
    if Path(path).exists() and not Path(path).is_file():  # a pipe or device must not be replaced
        with Path(path).open("wb") as file:
            yield file
        return
    target = Path(path).resolve()
    temporary = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        if error.filename == str(temporary):
            error.filename = os.fspath(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def _open_descriptor(path: FilePath) -> int | None:
    """Return the descriptor that a path such as "-", /dev/stdout or /dev/fd/3 stands for."""
    if path == STANDARD_STREAM:
        return 1
    with suppress(OSError):
        link = Path(path)
        for _ in range(_MOST_LINKS):
            if link.parent.resolve() == Path("/dev/fd").resolve() and link.name.isdecimal():
                return int(link.name)
            link = link.parent / link.readlink()  # which fails for anything but a link
    return None
