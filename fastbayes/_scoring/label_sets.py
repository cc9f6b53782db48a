"""Score labels by the probabilities of whole label sets."""

import numpy as np

from fastbayes._inputs.encoders import Rows
from fastbayes._kernels.chains.label_sets import marginalize
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.scorer import JointScorer, Scorer
from fastbayes._support.csr import take_rows
from fastbayes._support.records import record, require, require_csr
from fastbayes._support.threads import Span, Workers


@record("SetScorer", class_offsets="bounds")
class SetScorer(JointScorer):
    """A label's probability is the sum of those of the sets that hold it."""

    sets: CSR
    of_sets: Scorer
    class_offsets: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.sets.n_columns, self.of_sets.shape[1]

    def most_probable(self, rows: Rows, workers: Workers) -> CSR:
        return take_rows(self.sets, self.of_sets.best_classes(rows, workers)[:, 0])

    def check(self) -> None:
        require(isinstance(self.of_sets, Scorer) and self.sets.n_rows > 0, "scorer of the sets")
        require(np.array_equal(self.of_sets.class_offsets, [0, self.sets.n_rows]), "bounds of the sets")  # type: ignore[arg-type]
        require(
            require_csr(self.sets, np.float32, (self.of_sets.shape[0], self.sets.n_columns), "sets"), "order in sets"
        )
        super().check()

    def fill_scores(self, rows: Rows, start: int, out: Array) -> None:
        step = 1 + self.scores_per_block() // self.sets.n_rows
        scratch = np.empty(self.sets.n_columns)
        for first in range(0, len(out), step):
            block = out[first : first + step]
            of_sets = np.empty((len(block), self.sets.n_rows))
            self.of_sets.fill_scores(rows, start + first, of_sets)
            self.of_sets.to_probabilities(of_sets)
            marginalize(self.sets, of_sets, self.class_offsets is None, scratch, block)

    def scores_per_block(self) -> int:
        return self.of_sets.scores_per_block()

    def split_rows(self, rows: Rows, per_label: float) -> list[Span]:
        return self.of_sets.split_rows(rows, per_label + 10)
