"""The kernels' machine code on disk, in a form that can be shipped in an image.

numba's own cache does not serve. It ignores a folder that it cannot write to, names its folders after the package's
path, and has no checksum. It goes stale when a helper in another file changes. And it numbers a function's signatures
in one index, so that racing processes can load each other's code.
"""

import hashlib
import os
import pickle
import secrets
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite
import numba
import numpy as np
from numba.core import config, serialize
from numba.core.base import BaseContext
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.typing import Signature
from numba.misc.appdirs import user_cache_dir

_KERNELS = Path(__file__).parents[1]
_DIGEST_BYTES = 32


@cache
def _version() -> str:
    """Name all that the code depends on. A kernel holds helpers from other files, so every source file counts."""
    sources = [path.read_bytes() for path in sorted(_KERNELS.rglob("*.py"))]
    tools = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
    return f"fastbayes-{hashlib.sha256(repr(tools).encode() + b''.join(sources)).hexdigest()[:16]}"


def cache_folders() -> list[Path]:
    """Return the folders that are read, in order. Entries are written to the first that takes them."""
    roots = [config.CACHE_DIR] if config.CACHE_DIR else [_KERNELS / "__pycache__", user_cache_dir("numba", False)]
    return [Path(root) / _version() for root in roots]


def write_entry(name: str, content: bytes) -> Path | None:
    """Write a file whole or not at all. Return its path, or None if no folder can be written to."""
    for folder in cache_folders():
        temporary = folder / f"{name}.{secrets.token_hex(4)}.tmp"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            temporary.write_bytes(content)
            return temporary.replace(folder / name)
        except OSError:
            with suppress(OSError):
                temporary.unlink()
    return None


class KernelCache(NullCache):
    """A file for each signature and processor. It starts with a checksum of its own name and its content."""

    def __init__(self, function: Callable[..., object]) -> None:
        self.name = f"{function.__module__.removeprefix('fastbayes._kernels.')}.{function.__name__}"

    def load_overload(self, signature: Signature, context: BaseContext) -> CompileResult | None:
        name = self._entry_name(signature, context)
        for folder in cache_folders():
            with suppress(OSError):
                entry = (folder / name).read_bytes()
                content = entry[_DIGEST_BYTES:]
                if entry[:_DIGEST_BYTES] == _digest(name, content):
                    rtsys.initialize(context)  # numba's cache loads all of its compiler here, which is slow
                    return CompileResult._rebuild(context, *pickle.loads(content))
        return None

    def save_overload(self, signature: Signature, compiled: CompileResult) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses of this process
            return
        name = self._entry_name(signature, compiled.target_context)
        content = serialize.dumps(compiled._reduce())
        if write_entry(name, _digest(name, content) + content) is None:
            _warn_once()

    def _entry_name(self, signature: Signature, context: BaseContext) -> str:
        # The magic tuple names the operating system, the processor and its features.
        identity = _version(), str(signature), context.codegen().magic_tuple(), config.BOUNDSCHECK, int(config.OPT)
        return f"{self.name}.{hashlib.sha256(repr(identity).encode()).hexdigest()[:24]}"


def _digest(name: str, content: bytes) -> bytes:
    return hashlib.sha256(os.fsencode(name) + content).digest()


@cache
def _warn_once() -> None:
    cause = f"compiled kernels cannot be kept in {cache_folders()[0].parent}, so each run compiles them again"
    advice = "set NUMBA_CACHE_DIR to a folder that can be written to, or that `fastbayes compile` has filled"
    warnings.warn(f"{cause}: {advice}", stacklevel=1)
