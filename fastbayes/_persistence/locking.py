"""Let processes take turns to rewrite a model file."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import portalocker

from fastbayes.io.streams import FilePath


@contextmanager
def locked(path: FilePath, on_waiting: Callable[[], None]) -> Iterator[None]:
    """Hold the lock of the file that is at `path`, if there is one. The system frees it when a process dies."""
    target = Path(path)
    if os.name == "nt":  # Windows cannot replace a file that is open
        target = target.with_name(f"{target.name}.lock")
        target.touch()
    has_waited = False
    while target.exists():
        # NFS locks only a file that is open for writing.
        with target.open("r+b" if os.access(target, os.W_OK) else "rb") as file:
            try:
                portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
            except portalocker.AlreadyLocked:
                if not has_waited:
                    on_waiting()
                has_waited = True
                portalocker.lock(file, portalocker.LOCK_EX)
            if os.path.samestat(os.fstat(file.fileno()), target.stat()):  # or the last holder has replaced it
                yield
                return
    yield
