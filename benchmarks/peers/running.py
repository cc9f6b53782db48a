"""Find a tagger's Python, and run the worker in it."""

import json
import os
import shutil
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .worker import YOUR_TURN

BENCHMARKS = Path(__file__).resolve().parents[1]
PECOS_ENVIRONMENT = BENCHMARKS / ".pecos"
PECOS_PYTHON = PECOS_ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PEERS = ["scikit-learn", "fastText", "PECOS", "Omikuji", "napkinXC"]
HOW_TO_INSTALL = "run benchmarks/install_peers.py"


class PeerError(RuntimeError):
    """A tagger is missing, failed or ran out of time."""


class PeerResult(NamedTuple):
    scores: Any  # of each query's best labels
    decisions: Any  # None unless the tagger chooses its own thresholds
    fit_seconds: float
    predict_seconds: float  # for the top 5 of all queries
    peak_bytes: int | None
    file_bytes: int
    row_seconds: list[float]


def python_with(peer: str) -> str:
    """Return this Python if it has the peer, or else that of PECOS."""
    causes = []
    for python in filter(None, (sys.executable, shutil.which(os.environ.get("PECOS_PYTHON", PECOS_PYTHON)))):
        trial = [str(Path(python).absolute()), "-c", f"import peers.{_module_of(peer)}"]
        done = subprocess.run(trial, cwd=BENCHMARKS, capture_output=True, text=True, errors="replace")
        if done.returncode == 0:
            return trial[0]
        causes.append(_last_line(done.stderr))
    broken = [cause for cause in causes if not cause.startswith("ModuleNotFoundError")]
    raise PeerError(f"cannot be imported: {broken[0]}" if broken else f"is not installed: {HOW_TO_INSTALL}")


def write_matrices(folder: Path, X: Any, Y: Any, queries: Any) -> None:
    for name, matrix in ("X", X), ("Y", Y), ("queries", queries):
        sp.save_npz(folder / name, sp.csr_matrix(matrix, dtype=np.float32).sorted_indices(), compressed=False)


def run_worker(
    peer: str,
    folder: Path,
    *,
    threads: int,
    k: int,
    beam: int = 10,
    seconds: float = threading.TIMEOUT_MAX,
    our_turn: Callable[[], Any] = lambda: None,
) -> PeerResult:
    """Run a tagger on the rows in the folder. It waits for `our_turn` after each timed prediction."""
    command = [python_with(peer), "-m", "peers.worker", _module_of(peer), folder, *map(str, (threads, k, beam))]
    pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": STDOUT, "bufsize": 0}
    last_lines: deque[str] = deque(maxlen=20)
    is_late = threading.Event()
    with subprocess.Popen(command, cwd=BENCHMARKS, **pipes) as process:
        timer = threading.Timer(seconds, lambda: (is_late.set(), process.kill()))
        timer.start()
        try:
            for line in process.stdout:
                last_lines.append(line.decode(errors="replace"))
                if last_lines[-1].rstrip().endswith(YOUR_TURN):
                    our_turn()
                    with suppress(BrokenPipeError):  # it was killed meanwhile
                        process.stdin.write(b"\n")
            process.wait()
        finally:
            timer.cancel()
            process.kill()
    if process.returncode and is_late.is_set():
        raise PeerError(f"ran out of time, after {seconds:g} s")
    if process.returncode < 0:
        raise PeerError(f"failed: it was ended by signal {-process.returncode}, as happens when memory runs out")
    if process.returncode:
        raise PeerError(f"failed: {_last_line(''.join(last_lines))}")
    scores, decisions = (folder / f"{name}.npz" for name in ("scores", "decisions"))
    matrices = (sp.csr_array(sp.load_npz(path)) if path.exists() else None for path in (scores, decisions))
    return PeerResult(*matrices, **json.loads((folder / "figures.json").read_text()))


def best_labels(scores: Any, k: int) -> Any:
    """Return the k best of each row's stored scores. A row with fewer is padded with -1."""
    rows = np.repeat(np.arange(scores.shape[0]), np.diff(scores.indptr))
    ranks = np.arange(len(rows)) - scores.indptr[rows]
    best = np.full((scores.shape[0], k), -1)
    best[rows[ranks < k], ranks[ranks < k]] = scores.indices[np.lexsort((-scores.data, rows))][ranks < k]
    return best


def _module_of(peer: str) -> str:
    return f"with_{peer.lower().replace('-', '_')}"


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:300]
