"""Score dense rows against a linear discriminant for each label, by one matrix product."""

import numpy as np

from fastbayes._inputs.dense import Features, dense_blocks
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.scorer import Scorer
from fastbayes._support.csr import row_numbers
from fastbayes._support.records import record, require, require_array
from fastbayes._support.threads import Span, Workers, split_evenly


@record("DiscriminantScorer")
class DiscriminantScorer(Scorer):
    """`bias` + (x - `centre`) @ `weights`. Measured from the centre, features far from zero lose no digits."""

    weights: Array  # (features, labels)
    centre: Array
    bias: Array
    class_offsets: None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.bias), len(self.centre)

    def scores_per_block(self) -> int:
        return 2**18  # BLAS needs many rows at once

    def fill_scores(self, rows: Features, start: int, out: Array) -> None:
        for first, block in dense_blocks(rows, start, start + len(out)):
            np.matmul(block - self.centre, self.weights, out=out[first - start :][: len(block)])
        out += self.bias

    def split_rows(self, rows: Features, per_label: float) -> list[Span]:
        per_row = self.weights.size / 20 + len(self.bias) * per_label
        return split_evenly(rows.n_rows, per_row, setup=256 * per_row)

    def contributions(self, rows: CSR, columns: Array, workers: Workers) -> Array:
        return (rows.values - self.centre[rows.indices]) * self.weights[rows.indices, columns[row_numbers(rows)]]

    def check(self) -> None:
        require_array(self.bias, np.float64, (len(self.bias),), "bias")
        require_array(self.centre, np.float64, (len(self.centre),), "centre")
        require_array(self.weights, np.float64, self.shape[::-1], "weights")
        require(self.class_offsets is None, "class offsets")
