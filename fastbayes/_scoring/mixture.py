"""Score rows against a mixture of Gaussians for each class and feature."""

import numpy as np
from scipy.special import logsumexp

from fastbayes._inputs.dense import Features, dense_blocks
from fastbayes._kernels.scoring.gaussian import TILE
from fastbayes._kernels.scoring.mixtures import score_mixtures
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.gaussian import log_densities
from fastbayes._scoring.scorer import Scorer
from fastbayes._support.csr import row_numbers
from fastbayes._support.records import record, require_array
from fastbayes._support.threads import Span, Workers, split_evenly


@record("MixtureScorer", class_offsets="bounds")
class MixtureScorer(Scorer):
    """`bias` + the sum over the features of the log-density of a mixture."""

    mixtures: Array  # (features, classes, components, 3): mean, scale, level
    bias: Array
    class_offsets: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.bias), len(self.mixtures)

    def contributions(self, rows: CSR, columns: Array, workers: Workers) -> Array:
        components = log_densities(rows.values, *self.mixtures[rows.indices, columns[row_numbers(rows)]].T)
        return np.where(np.isnan(rows.values), 0, logsumexp(components, axis=0))

    def check(self) -> None:
        require_array(self.bias, np.float64, (len(self.bias),), "bias")
        shape = len(self.mixtures), len(self.bias), self.mixtures.shape[2], 3
        require_array(self.mixtures, np.float64, shape, "mixtures")
        super().check()

    def fill_scores(self, rows: Features, start: int, out: Array) -> None:
        scratch = np.zeros((len(self.bias) + 3, TILE))
        for first, block in dense_blocks(rows, start, start + len(out)):
            score_mixtures(self.mixtures, self.bias, block, scratch, out[first - start :][: len(block)])

    def split_rows(self, rows: Features, per_label: float) -> list[Span]:
        return split_evenly(rows.n_rows, self.mixtures.size + len(self.bias) * per_label)
