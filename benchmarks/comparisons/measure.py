"""Time two implementations side by side, and measure memory."""

import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastbayes.cli import main
from fastbayes.cli.commands import COMMANDS


class Row(NamedTuple):
    """A line of the results."""

    work: str
    against: str
    ours: str
    theirs: str
    result: str
    target: str
    met: bool | None = None
    ratio: float | None = None
    bar: str = ""  # its name in the chart, if it is drawn


def timed(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_time(work: Callable[[], Any], seconds: float = 0.5) -> float:
    """Run at least once, and for about `seconds`."""
    times = [timed(work)]
    while sum(times) < seconds:
        times.append(timed(work))
    return statistics.median(times)


def race(
    work: str,
    against: str,
    ours: Callable[[], Any],
    theirs: Callable[[], Any],
    check: Callable[[Any, Any], None],
    target: float | None = None,
) -> Row:
    """Check that the two agree, which also warms them; then time them in turns, so that both meet the same noise."""
    check(ours(), theirs())
    turns = [(median_time(ours), median_time(theirs)) for _ in range(3)]
    return ratio_row(work, against, *np.median(turns, axis=0), target)


def ratio_row(work: str, against: str, ours: float, theirs: float, target: float | None) -> Row:
    ratio = theirs / ours
    wanted = (f"{target:,g} x", ratio >= target) if target else ("", None)
    return Row(work, against, duration(ours), duration(theirs), f"{ratio:,.{int(ratio < 100)}f} x", *wanted, ratio)


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def agree(ours: Any, theirs: Any, tolerance: float) -> None:
    np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=0, err_msg="the answers differ")


def same_shape(ours: Any, theirs: Any) -> None:
    """Check two different models, whose answers may differ."""
    assert ours.shape == theirs.shape


def in_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def command_in_new_process(arguments: list[object]) -> tuple[float, float]:
    """Run a `fastbayes` command. Return its time after the imports, and the whole process's peak in gigabytes."""
    return in_new_process(_run_command, arguments)


def _run_command(arguments: list[object]) -> tuple[float, float]:
    COMMANDS[str(arguments[0])].imported()  # `main` would import the command while it is timed
    memory, codes = PeakMemory(), []
    seconds = timed(lambda: codes.append(main(list(map(str, arguments)))))
    assert codes == [0]
    return seconds, memory.start / 1e9 + memory.gigabytes()


class PeakMemory:
    """How far this process's resident memory rises above its present level. Linux only."""

    is_available = Path("/proc/self/clear_refs").exists()

    def __init__(self) -> None:
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        self.start = self._status("VmRSS")

    def gigabytes(self) -> float:
        return (self._status("VmHWM") - self.start) / 1e9

    def _status(self, name: str) -> int:
        return 1024 * int(Path("/proc/self/status").read_text().split(f"{name}:")[1].split()[0])
