"""What the worker asks of a tagger."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp


class Peer(ABC):
    """Only `fit` and `top_k` are timed, so the other steps convert the data."""

    def __init__(self, folder: Path, threads: int, beam: int) -> None:
        self.folder, self.threads, self.beam = folder, threads, beam
        self.model_path = folder / "model"
        self.model: Any = None
        self.load()

    def load(self) -> None:
        self.X, self.Y, self.queries = (sp.load_npz(self.folder / f"{name}.npz") for name in ("X", "Y", "queries"))

    @abstractmethod
    def fit(self) -> float | None:
        """Train. Return the seconds that it took, if only a part of this call counts."""

    @abstractmethod
    def save(self) -> None:
        """Write a file or folder to `model_path`, and get ready to score."""

    @abstractmethod
    def top_k(self, k: int) -> Any:
        """Return the best labels of all queries, in the tagger's own form."""

    def scores(self, found: Any) -> sp.csr_matrix:
        """Make a matrix of what `top_k` returned: by default, a list of (label, score) for each row."""
        labels, scores = np.array([pair for row in found for pair in row]).reshape(-1, 2).T
        indptr = np.cumsum([0, *map(len, found)])
        return sp.csr_matrix((scores, labels.astype(int), indptr), (len(found), self.Y.shape[1]))

    def decisions(self) -> sp.csr_matrix | None:
        """Return the 0/1 labels of the queries, if the tagger chooses its own thresholds."""
        return None

    def row_seconds(self) -> list[float]:
        """Time some calls with one row each, if a benchmark shows those."""
        return []
