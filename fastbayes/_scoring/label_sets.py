"""Score labels by the probabilities of whole label sets."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastbayes._kernels.chains.label_sets import marginalize
from fastbayes._kernels.support.types import Array, Rows
from fastbayes._scoring.scorer import JointScorer, Scorer
from fastbayes._support.csr import take_rows
from fastbayes._support.records import require, require_rows
from fastbayes._support.stored_names import stored_as
from fastbayes._support.threads import Span, Workers


@stored_as("SetScorer")
@dataclass(frozen=True, eq=False)
class SetScorer(JointScorer):
    """A label's probability is the sum of those of the sets that hold it."""

    sets: Rows
    of_sets: Scorer
    bounds: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.sets.width, self.of_sets.shape[1]

    def most_probable(self, rows: Any, workers: Workers) -> Rows:
        return take_rows(self.sets, self.of_sets.best_classes(rows, workers)[:, 0])

    def check(self) -> None:
        require(isinstance(self.of_sets, Scorer) and self.sets.height > 0, "scorer of the sets")
        require(np.array_equal(self.of_sets.bounds, [0, self.sets.height]), "bounds of the sets")  # type: ignore[arg-type]
        require(require_rows(self.sets, np.float32, (self.of_sets.shape[0], self.sets.width), "sets"), "order in sets")
        super().check()

    def _fill(self, rows: Any, start: int, out: Array) -> None:
        step, scratch = 1 + self._block_scores() // self.sets.height, np.empty(self.sets.width)
        for first in range(0, len(out), step):
            block = out[first : first + step]
            self.of_sets._fill(rows, start + first, of_sets := np.empty((len(block), self.sets.height)))
            self.of_sets._to_probabilities(of_sets)
            marginalize(self.sets, of_sets, self.bounds is None, scratch, block)

    def _block_scores(self) -> int:
        return self.of_sets._block_scores()

    def _spans(self, rows: Any, per_label: float) -> list[Span]:
        return self.of_sets._spans(rows, per_label + 10)
