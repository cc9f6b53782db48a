"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

from fastbayes._kernels.support.cache import KernelCache
from fastbayes._kernels.support.pipeline import HelperCompiler, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's runtime, slices cost no reference counting. No fastmath: tests for NaN hold, and a vectorised loop
# rounds as its scalar remainder does, so results do not depend on where a batch is cut.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False}
_HELPER_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True, "pipeline_class": HelperCompiler}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the GIL."""
    if numba.config.DISABLE_JIT:  # machine code overflows and divides by zero without a warning
        return np.errstate(all="ignore")(function)
    return _compiled(function, _OPTIONS | {"pipeline_class": KernelCompiler})


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, into its callers."""
    return _compiled(function, _HELPER_OPTIONS)


def reordering_helper(function: Function) -> Function:
    """Compile a helper whose sum may be reordered, so that it vectorises. Equal input still gives equal output."""
    return _compiled(function, _HELPER_OPTIONS | {"fastmath": {"reassoc", "contract"}})


def specialized(function: Function, *arguments: object) -> Function:
    """Return a kernel's code for the types of these arguments. Whoever calls it must pass exactly those types.

    That spares numba's look at the types, which for one short row takes longer than the work.
    """
    if numba.config.DISABLE_JIT:
        return function
    return function.compile(tuple(map(numba.typeof, arguments)))  # type: ignore[attr-defined]


def _compiled(function: Function, options: dict[str, object]) -> Function:
    """Helpers are cached too, so that a later process compiles a new kernel from the helpers of earlier ones."""
    if numba.config.DISABLE_JIT:
        return function
    compiled = numba.njit(**options)(function)
    compiled._cache = KernelCache(function)
    # numba would compile a helper again for each constant that it is called with, even for a counter's first value.
    template_for = compiled.get_call_template
    compiled.get_call_template = lambda types, keywords: template_for(
        tuple(map(numba.types.unliteral, types)), keywords
    )
    return compiled
