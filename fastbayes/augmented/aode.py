"""Averaged one-dependence estimators."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.grid import Features
from .._core.records import require_array
from .._core.rows import read_only
from .._core.state import Estimate, Tally
from .._core.stored_names import stored_as
from .._core.tables import aligned_zeros, padded_width
from .._core.threads import Span, Workers, split_evenly
from .._kernels.layout import Array
from .._kernels.networks import score_averaged
from .codebook import CodedScorer
from .discrete import PairModel
from .pair_counts import PairCounts


class AODE(PairModel):
    """Averages the models in which one feature is a parent of all others (Webb, Boughton and Wang, 2005).

    P(x, k) = P(k) times the mean over the features i of P(x_i | k) times the product of P(x_j | x_i, k). It learns no
    structure. A missing or unseen value is neither parent nor child.

    Parameters
    ----------
    alpha, n_bins, priors, n_jobs, verbose
        As in `TAN`, which also says how X is read.
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        n_bins: int | str = "auto",
        priors: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.alpha = alpha
        self.n_bins = n_bins
        self.priors = priors
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _estimate(self, tally: Tally, workers: Workers) -> Estimate:
        pairs = tally.statistics
        assert isinstance(pairs, PairCounts)
        pairs.require_weight()
        (codebook, counts), alpha, n_classes = pairs.of_seen(), self._smoothing(), tally.target.size

        def smoothed_logs(counts: Array) -> Array:
            totals = np.add.reduceat(counts, codebook.cells[:-1], axis=-1) + alpha * codebook.sizes
            return np.log(counts + alpha) - np.repeat(np.log(totals), codebook.sizes, axis=-1)

        table = aligned_zeros((*counts.shape[1:], padded_width(n_classes, counts.dtype)), np.float64)
        for k, of_class in enumerate(counts):
            table[:, :, k] = smoothed_logs(of_class)
            np.fill_diagonal(table[:, :, k], smoothed_logs(np.diag(of_class)))
        return Estimate(AveragedScorer(codebook, self._log_priors(tally), tally.target.bounds, table))


@stored_as("AveragedScorer")
@dataclass(frozen=True, eq=False)
class AveragedScorer(CodedScorer):
    """P(x | class) is the mean over the parents."""

    table: Array  # (parent's cell, child's cell, classes padded)

    def check(self) -> None:
        super().check()
        n_cells, width = self.codebook.cells[-1], padded_width(len(self.bias), self.bias.dtype)
        require_array(self.table, np.float64, (n_cells, n_cells, width), "table")

    def _fill(self, rows: Features, start: int, out: Array) -> None:
        ones, logs = read_only(np.ones(rows.width)), np.empty((rows.width, self.table.shape[2]))
        scratch = np.empty(rows.width, np.int64), ones, logs
        for first, codes in self.codebook.blocks(rows, start, start + len(out)):
            score_averaged(self.table, self.codebook.cells, codes, *scratch, out[first : first + len(codes)])
        out += self.bias

    def _spans(self, rows: Features, per_label: float) -> list[Span]:
        return split_evenly(rows.height, rows.width**2 * self.table.shape[2] / 8 + len(self.bias) * per_label)
