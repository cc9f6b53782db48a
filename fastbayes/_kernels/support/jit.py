"""How every kernel is compiled and cached."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.base import BaseContext
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import Codegen
from numba.core.compiler import CompileResult
from numba.core.typing import Signature

Function = TypeVar("Function", bound=Callable[..., Any])

# A kernel's machine code holds its helpers from other files, so a change to any file outdates them all.
_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
).hexdigest()

# Without numba's runtime, slices cost no reference counting. No fastmath: tests for NaN hold, and a vectorised loop
# rounds as its scalar remainder does, so results do not depend on where a batch is cut.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False}
_HELPER_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}


class _CacheBySignature(FunctionCache):
    """One index file for each signature.

    numba's own cache numbers all signatures in one index. Processes that compile different ones at once can take the
    same number, and later load each other's code.
    """

    def _index_key(self, signature: Signature, codegen: Codegen) -> str:
        identity = (_SOURCES, numba.__version__, numba.config.BOUNDSCHECK, str(signature), codegen.magic_tuple())
        key = hashlib.sha256(repr(identity).encode()).hexdigest()[:24]
        self._cache_file = IndexDataCacheFile(self.cache_path, f"{self._impl.filename_base}.{key}", _SOURCES)
        return key

    def load_overload(self, signature: Signature, context: BaseContext) -> CompileResult | None:
        with contextlib.suppress(Exception):  # a damaged entry is a miss
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Signature, compiled: CompileResult) -> None:
        with contextlib.suppress(Exception):  # a full disk only costs the next process a compilation
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the GIL and is cached on disk."""
    if numba.config.DISABLE_JIT:  # machine code overflows and divides by zero without a warning
        return np.errstate(all="ignore")(function)
    compiled = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no folder can be written to
        compiled._cache = _CacheBySignature(function)
    return compiled


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, into its callers."""
    return numba.njit(**_HELPER_OPTIONS)(function)


def reordering_helper(function: Function) -> Function:
    """Compile a helper whose sum may be reordered, so that it vectorises. Equal input still gives equal output."""
    return numba.njit(**_HELPER_OPTIONS | {"fastmath": {"reassoc", "contract"}})(function)
