"""From records to tags on one thread, against release 2. RELEASE_2_PYTHON names a Python that has that release."""

import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from .measure import Row, duration
from .public_sets import FOLDER, THE_THREE, has_large_sets

_TURNS = {"fit": 3, "top-5": 41}
_AIMS = {"fit": 0.87, "top-5": 1.5}


def run() -> Iterator[Row]:
    earlier = os.environ.get("RELEASE_2_PYTHON")
    if not (earlier and has_large_sets()):
        print("release_2 is skipped: it needs the large real sets, and RELEASE_2_PYTHON (see docs/performance.md)")
        return
    ratios: dict[str, list[float]] = {job: [] for job in _TURNS}
    for name in THE_THREE:
        for job, turns in _timed_in_turns([sys.executable, earlier], FOLDER / name).items():
            ratios[job].append(float(np.median(turns[:, 1] / turns[:, 0])))
            times = map(duration, np.median(turns, axis=0))
            yield Row(f"{name}: {job}", "release 2", *times, f"{ratios[job][-1]:.2f} x", "")
    for job, aim in _AIMS.items():
        mean = statistics.geometric_mean(ratios[job])
        yield Row(f"**Geometric mean: {job}**", "release 2", "", "", f"**{mean:.2f} x**", f"{aim} x", mean >= aim)


def _timed_in_turns(pythons: list[str], folder: Path) -> dict[str, np.ndarray]:
    """Return each job's times (turns, pythons), without the first turn, which may compile."""

    def timed(worker: subprocess.Popen, job: str) -> float:
        print(job, file=worker.stdin, flush=True)
        return float(worker.stdout.readline())

    script = Path(__file__).with_name("release_worker.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as running:
        # With -I, each imports only what its own environment has.
        workers = [
            running.enter_context(subprocess.Popen([python, "-I", script, folder], **pipes)) for python in pythons
        ]
        return {
            job: np.array([[timed(worker, job) for worker in workers] for _ in range(1 + n_turns)])[1:]
            for job, n_turns in _TURNS.items()
        }
