"""The trained linear models that we compare with. They get sublinear tf-idf and their default settings."""

import json
import os
import subprocess
import tempfile
from collections import deque
from collections.abc import Callable
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer

from .public_sets import Split

PECOS_PYTHON = os.environ.get("PECOS_PYTHON")


class PeerResult(NamedTuple):
    fit_seconds: float
    predict_seconds: float
    scores: Any
    row_seconds: list[float]  # of calls with one row, if the worker timed those


def available(peers: list[str]) -> list[str]:
    """Return those that are installed, and say which are not."""
    found = []
    for peer in peers:
        trial = [PECOS_PYTHON, "-c", f"import {peer.lower()}"]
        if PECOS_PYTHON and subprocess.run(trial, capture_output=True).returncode == 0:
            found.append(peer)
        else:
            print(f"{peer} is skipped: set PECOS_PYTHON to a Python that has it (see docs/performance.md)")
    return found


def tf_idf(X: Any, queries: Any) -> tuple[Any, Any]:
    """Counts get their logarithms. Other values, such as those of fields, have had them."""
    weighting = TfidfTransformer(sublinear_tf=bool((X.data % 1 == 0).all())).fit(X)
    return weighting.transform(X), weighting.transform(queries)


def run_peer(peer: str, data: Split, *, beam: int, k: int, our_turn: Callable[[], Any] = lambda: None) -> PeerResult:
    """The peer waits for `our_turn` after each prediction. Its times leave out tf-idf, and moving the data to it."""
    with tempfile.TemporaryDirectory() as name:
        folder, last_lines = Path(name), deque(maxlen=20)
        for part, matrix in zip(("X", "queries", "Y"), (*tf_idf(data.X, data.X_test), data.Y), strict=True):
            sp.save_npz(folder / part, sp.csr_matrix(matrix, dtype=np.float32).sorted_indices(), compressed=False)
        worker = Path(__file__).with_name(f"{peer.lower()}_worker.py")
        command = [str(PECOS_PYTHON), worker, folder, str(k), str(beam)]
        with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=STDOUT, text=True, errors="replace") as process:
            for line in process.stdout:
                last_lines.append(line)
                if line.endswith("your turn\n"):
                    our_turn()
                    print(file=process.stdin, flush=True)
        if process.returncode:
            raise RuntimeError(f"{peer} failed: {''.join(last_lines)[-2000:]}")
        fit, predict, *rows = json.loads((folder / "times.json").read_text())
        return PeerResult(fit, predict, sp.csr_array(sp.load_npz(folder / "scores.npz")), rows)


def best_labels(scores: Any, k: int) -> Any:
    """Return the k best of a peer's sparse, positive scores in each row."""
    blocks = (scores[start : start + 200].toarray() for start in range(0, scores.shape[0], 200))
    return np.vstack([np.argpartition(-block, range(k), axis=1)[:, :k].copy() for block in blocks])
