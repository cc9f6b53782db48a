"""Our own model. It starts from the rows as they were read, so its times include making the features."""

import pickle
import time
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

import fastbayes as fb

from .peer import Peer


class Tagger(Peer):
    def load(self) -> None:
        self.blank, self.arguments, self.queries, self.labels = pickle.loads((self.folder / "job.pickle").read_bytes())

    def fit(self) -> float:
        """The first fit loads the kernels, and is not timed."""
        for _ in range(2):
            self.model = clone(self.blank).set_params(n_jobs=self.threads)
            started = time.perf_counter()
            self.model.fit(**self.arguments)
        return time.perf_counter() - started

    def save(self) -> None:
        fb.save(self.model, self.model_path)

    def top_k(self, k: int) -> Any:
        return self.model.predict_top_k(self.queries, k)

    def scores(self, found: Any) -> sp.csr_matrix:
        positions, probabilities = found
        # Probabilities can tie at 0 or 1 where the log-odds do not, so a trace of the rank is added.
        ranked = probabilities * (1 - 1e-9) + 1e-12 * np.arange(positions.shape[1], 0, -1)
        return self._over_all_labels(ranked.ravel(), positions.ravel(), np.arange(len(ranked) + 1) * ranked.shape[1])

    def decisions(self) -> sp.csr_matrix:
        decided = self.model.predict_with_top_k(self.queries, 1)[0][:, : len(self.model.classes_)]
        return self._over_all_labels(decided.data, decided.indices, decided.indptr)

    def _over_all_labels(self, values: Any, positions: Any, indptr: Any) -> sp.csr_matrix:
        column_of = {label: column for column, label in enumerate(self.labels)}
        columns = np.array([column_of[label] for label in self.model.classes_.tolist()])
        return sp.csr_matrix((values, columns[positions], indptr), (len(indptr) - 1, len(self.labels)))
