"""`fastbayes compile`, and the notice that explains the pause of a first run."""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import AbstractContextManager

from numba.core import event

from fastbayes._persistence.model_file import load
from fastbayes._support.errors import printable


def compile_kernels(arguments: Namespace) -> None:
    from fastbayes._precompile.jobs import precompile

    folder = precompile(*map(load, arguments.models))
    if not arguments.quiet:
        print(f"the kernels are in {printable(str(folder))}", file=sys.stderr)


def announcing_compilation(say: Callable[[str], None]) -> AbstractContextManager[object]:
    return event.install_listener("numba:compile", _CompilationNotice(say))


class _CompilationNotice(event.Listener):
    def __init__(self, say: Callable[[str], None]) -> None:
        self.say = say
        self.is_given = False

    def on_start(self, _: object) -> None:
        if not self.is_given:
            self.is_given = True
            self.say("compiling kernels for this machine; `fastbayes compile` does that ahead of time")

    def on_end(self, _: object) -> None:
        pass
