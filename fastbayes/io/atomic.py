"""Write a file so that it is either whole or as it was."""

import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from fastbayes.io.streams import STANDARD_STREAM, FilePath

_MOST_LINKS = 8
_OWNER_ALONE = 0o600


@contextmanager
def replacing(path: FilePath, *, private: bool = False) -> Iterator[BinaryIO]:
    """Open a file beside `path` that takes its place on success. Whoever has the old one mapped keeps it.

    The new file gets the owner, mode and ACL of the old one. A `private` one can be read by its owner alone.
    """
    descriptor = _open_descriptor(path)
    if descriptor is not None:  # opened anew, it would lose what it is being appended to
        sys.stdout.flush()
        with open(descriptor, "wb", closefd=False) as file:
            yield file
        return
    if not is_replaceable(path):  # a pipe or device must not be replaced
        with Path(path).open("wb") as file:
            yield file
        return
    target = Path(path).resolve()
    temporary = target.with_name(f".fastbayes-{secrets.token_hex(8)}.tmp")
    mode = _OWNER_ALONE if private or target.exists() else 0o666
    try:
        with open(temporary, "xb", opener=partial(os.open, mode=mode)) as file:
            if target.exists():
                _copy_rights(target, temporary, only_owner=private)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
        with suppress(OSError):  # not every system can open or sync a folder
            _sync(target.parent)
    except OSError as error:
        if error.filename == str(temporary):
            error.filename = os.fspath(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def is_replaceable(path: FilePath) -> bool:
    """Return whether a path is a regular file or is free, and so no stream, pipe or device."""
    return _open_descriptor(path) is None and (Path(path).is_file() or not Path(path).exists())


def check_writable(path: FilePath) -> None:
    """Raise the error that `replacing` would, if no file can be made beside `path`."""
    try:
        tempfile.TemporaryFile(dir=Path(path).resolve().parent).close()
    except OSError as error:
        error.filename = os.fspath(path)
        raise


def _copy_rights(source: Path, target: Path, *, only_owner: bool) -> None:
    """Copy the owner and the group as far as this process may, and then the mode and the ACL."""
    status = source.stat()
    for owner, group in (-1, status.st_gid), (status.st_uid, -1):
        with suppress(OSError, AttributeError):  # Windows has no chown
            os.chown(target, owner, group)
    if not only_owner:
        with suppress(OSError, AttributeError):
            os.removexattr(target, "system.posix_acl_access")  # which the folder may have handed down
        shutil.copystat(source, target)
        os.utime(target)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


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
