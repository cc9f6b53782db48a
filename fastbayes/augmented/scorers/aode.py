"""Score rows by averaged one-dependence estimators."""

import numpy as np

from fastbayes._inputs.dense import Features
from fastbayes._kernels.scoring.networks import score_averaged
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.packed_weights import padded_width
from fastbayes._support.csr import read_only
from fastbayes._support.records import record, require_array
from fastbayes._support.threads import Span, split_evenly
from fastbayes.augmented.scorers.codebook import CodedScorer


@record("AveragedScorer", class_offsets="bounds")
class AODEScorer(CodedScorer):
    """P(x | class) is the mean over the parents."""

    table: Array  # (parent's cell, child's cell, classes padded)

    def check(self) -> None:
        super().check()
        n_cells = self.codebook.cells[-1]
        width = padded_width(len(self.bias), self.bias.dtype)
        require_array(self.table, np.float64, (n_cells, n_cells, width), "table")

    def fill_scores(self, rows: Features, start: int, out: Array) -> None:
        ones = read_only(np.ones(rows.n_columns))
        logs = np.empty((rows.n_columns, self.table.shape[2]))
        scratch = np.empty(rows.n_columns, np.int64), ones, logs
        for first, codes in self.codebook.blocks(rows, start, start + len(out)):
            score_averaged(self.table, self.codebook.cells, codes, *scratch, out[first : first + len(codes)])
        out += self.bias

    def split_rows(self, rows: Features, per_label: float) -> list[Span]:
        return split_evenly(rows.n_rows, rows.n_columns**2 * self.table.shape[2] / 8 + len(self.bias) * per_label)
