"""The trained linear models that we compare with. They get sublinear tf-idf and their default settings."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer

PECOS_PYTHON = os.environ.get("PECOS_PYTHON")
NO_PECOS = "PECOS is skipped: set PECOS_PYTHON to the Python of an environment with libpecos (see docs/performance.md)"


class PecosResult(NamedTuple):
    scores: Any
    fit_seconds: float
    predict_seconds: float


def tf_idf(X: Any, queries: Any) -> tuple[Any, Any]:
    weighting = TfidfTransformer(sublinear_tf=True).fit(X)
    return weighting.transform(X), weighting.transform(queries)


def run_pecos(X: Any, Y: Any, queries: Any, *, beam: int, k: int) -> PecosResult:
    """The times leave out tf-idf, and moving the data to the other process."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part, matrix in zip(("X", "queries", "Y"), (*tf_idf(X, queries), Y), strict=True):
            sp.save_npz(folder / part, sp.csr_matrix(matrix, dtype=np.float32).sorted_indices(), compressed=False)
        worker = Path(__file__).with_name("pecos_worker.py")
        subprocess.run([str(PECOS_PYTHON), worker, folder, str(beam), str(k)], check=True)
        return PecosResult(
            sp.csr_array(sp.load_npz(folder / "scores.npz")), *json.loads((folder / "times.json").read_text())
        )
