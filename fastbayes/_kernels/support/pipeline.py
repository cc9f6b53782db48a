"""Spare numba the steps of compiling that do nothing for these kernels.

Like `cache.py`, this uses private parts of numba.
"""

import gc
from collections.abc import Callable

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: binding.ModuleRef) -> None:
        """numba's pass over each function only prunes reference counts, and kernels have none."""
        module.data_layout = self._codegen._data_layout


class _HelperLibrary(_KernelLibrary):
    """A helper is copied into its callers. So it needs no machine code of its own."""

    def _finalize_specific(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # which numba keeps
        for function in self.get_defined_functions():
            function.linkage = binding.Linkage.available_externally
        super()._finalize_specific()


class KernelCompiler(Compiler):
    """numba's own pipeline, into a library of our kind."""

    library_class = _KernelLibrary

    def compile_extra(self, function: Callable[..., object]) -> object:
        """Compiling makes millions of objects, and would start the garbage collector again and again."""
        if not gc.isenabled():
            return super().compile_extra(function)
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            gc.enable()

    def define_pipelines(self) -> list[object]:
        self.state.library = self.library_class(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class HelperCompiler(KernelCompiler):
    library_class = _HelperLibrary
