"""The `fastbayes` command."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from numba.core import event

from fastbayes._support.errors import printable
from fastbayes.cli.arguments import build_parser
from fastbayes.cli.inputs import refuse_reading_twice

BAD_INPUT = 1
INTERRUPTED = 130
CLOSED_PIPE = 141
TERMINATED = 143


class _CompilationNotice(event.Listener):
    """Explains the pause of a first run."""

    given = False

    def on_start(self, _: object) -> None:
        if not self.given:
            self.given = True
            _say("compiling kernels for this machine; later runs reuse them")

    def on_end(self, _: object) -> None:
        pass


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label that the terminal cannot show is no failure
    # As an exception, the signal lets a half-written file be removed.
    former_handler = signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    try:
        with event.install_listener("numba:compile", _CompilationNotice()), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            refuse_reading_twice(arguments)
            arguments.run(arguments)
            sys.stdout.flush()
        return 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush would fail aloud
        return CLOSED_PIPE
    except KeyboardInterrupt:
        _say("interrupted")
        return INTERRUPTED
    except OSError as error:
        _say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except MemoryError as error:
        _say(f"error: out of memory: {error}")
    except ValueError as error:
        _say(f"error: {error}")
    finally:
        signal.signal(signal.SIGTERM, former_handler)
    return BAD_INPUT


def _say(message: str) -> None:
    print(f"fastbayes: {printable(message)}", file=sys.stderr, flush=True)
