"""The `fastbayes` command."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence

from fastbayes._support.errors import naming_file, printable
from fastbayes.cli.arguments import build_parser
from fastbayes.cli.commands import COMMANDS

BAD_INPUT = 1
INTERRUPTED = 130
CLOSED_PIPE = 141
TERMINATED = 143


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    arguments = build_parser().parse_args(argv)
    if argv is None:  # the process is ours
        _collect_less_garbage()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label that the terminal cannot show is no failure
    # As an exception, the signal lets a half-written file be removed.
    former_handler = signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    try:
        _run(arguments)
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


def _run(arguments: Namespace) -> None:
    from fastbayes.cli.compiling import announcing_compilation
    from fastbayes.cli.inputs import refuse_reading_twice

    run = COMMANDS[arguments.command].imported()
    with announcing_compilation(_say), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
        refuse_reading_twice(arguments)
        output = getattr(arguments, "output", "-")
        with naming_file("standard output" if output == "-" else output):  # each input names itself
            run(arguments)
            sys.stdout.flush()


def _collect_less_garbage() -> None:
    """Imports and numba make millions of lasting objects. Searching them for cycles is a sixth of a short job."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _say(message: str) -> None:
    print(f"fastbayes: {printable(message)}", file=sys.stderr, flush=True)
