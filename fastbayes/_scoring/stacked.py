"""Score each group of labels with a scorer of its own."""

import numpy as np

from fastbayes._inputs.encoders import Rows
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.scorer import Scorer
from fastbayes._support.csr import take_rows
from fastbayes._support.lookup import find_in_sorted
from fastbayes._support.records import record, require, require_features
from fastbayes._support.threads import Span, Workers


@record("StackedScorer")
class StackedScorer(Scorer):
    """Each part gives the log-odds of its own labels, from all features."""

    parts: tuple[Scorer, ...]
    labels: tuple[Array, ...]
    class_offsets: None = None

    @property
    def shape(self) -> tuple[int, int]:
        return sum(map(len, self.labels)), self.parts[0].shape[1]

    def fill_scores(self, rows: Rows, start: int, out: Array) -> None:
        for part, labels in zip(self.parts, self.labels, strict=True):
            scores = np.empty((len(out), len(labels)))
            part.fill_scores(rows, start, scores)
            out[:, labels] = scores

    def split_rows(self, rows: Rows, per_label: float) -> list[Span]:
        return max(self.parts, key=lambda part: part.shape[0]).split_rows(rows, per_label)

    def contributions(self, rows: CSR, columns: Array, workers: Workers) -> Array:
        contributions = np.zeros(len(rows.values))
        for part, labels in zip(self.parts, self.labels, strict=True):
            own = find_in_sorted(columns, labels)
            some = np.flatnonzero(own >= 0)
            entries = np.repeat(own >= 0, np.diff(rows.indptr))
            contributions[entries] = part.contributions(take_rows(rows, some), own[some], workers)
        return contributions

    def check(self) -> None:
        n_labels, n_features = self.shape
        for part, labels in zip(self.parts, self.labels, strict=True):
            require(isinstance(part, Scorer) and part.shape[1] == n_features and part.class_offsets is None, "part")
            require_features(labels, part.shape[0], n_labels)
        require(len(np.unique(np.concatenate(self.labels))) == n_labels, "labels of the parts")
        require(self.class_offsets is None, "class offsets")
