"""Calibrate any scorer of labels. A `TableScorer` has its link inside its kernels instead."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_expit

from fastbayes._kernels.calibration import calibrating as kernels
from fastbayes._kernels.support.types import LINE, Array, Link, Rows
from fastbayes._scoring.scorer import Scorer
from fastbayes._support.records import require, require_array
from fastbayes._support.stored_names import stored_as
from fastbayes._support.threads import Span, Workers

_SOFT_LIMIT = 100.0


def softened(evidence: Array) -> Array:
    """Compress large evidence, keeping its order. A narrow Gaussian's runs to millions, and would set the scale."""
    return _SOFT_LIMIT * np.arcsinh(evidence / _SOFT_LIMIT)


@stored_as("LinkedScorer")
@dataclass(frozen=True, eq=False)
class LinkedScorer(Scorer):
    """The log-odds that `link` makes of another scorer's softened evidence. The length of a row plays no part."""

    evidence: Scorer
    link: Link
    bounds: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.evidence.shape

    def shares(self, rows: Rows, columns: Array, workers: Workers) -> Array:
        return self.shares_given(rows, columns, self.scores_in(rows, columns, workers), workers)

    def shares_given(self, rows: Rows, columns: Array, scores: Array, workers: Workers) -> Array:
        shares, evidence = self.evidence.shares(rows, columns, workers), self.evidence.scores_in(rows, columns, workers)
        rates = own_log_odds(scores, self.bounds)
        kernels.rate_evidence(self.link, columns, softened(evidence), rates)
        rates *= softened(evidence) / np.where(evidence == 0, 1, evidence)
        return shares * np.repeat(rates, np.diff(rows.indptr))

    def check(self) -> None:
        require(isinstance(self.evidence, Scorer), "evidence")
        check_link(self.link, self.shape[0])
        super().check()

    def _block_scores(self) -> int:
        return self.evidence._block_scores()

    def _fill(self, rows: Any, start: int, out: Array) -> None:
        self.evidence._fill(rows, start, out)
        out[:] = softened(out)
        padded = np.full(-(-self.shape[0] // LINE) * LINE, -np.inf, np.float32)
        kernels.link_scores(self.link, padded, out)
        if self.bounds is not None:
            log_expit(out, out=out)  # so that normalising divides each class's own probability by their sum

    def _spans(self, rows: Any, per_label: float) -> list[Span]:
        return self.evidence._spans(rows, per_label + 20)


def own_log_odds(scores: Array, bounds: Array | None) -> Array:
    """Return a copy of a link's log-odds. The scores of classes are the logarithms of their own probabilities."""
    with np.errstate(divide="ignore"):
        return scores.copy() if bounds is None else scores - np.log(-np.expm1(scores))


def check_link(link: Link, n_labels: int) -> None:
    require(isinstance(link, Link) and type(link.inverse_scale) is float, "link")
    require_array(link.coefficients, np.float32, (4, n_labels), "link")
    require_array(link.curve, np.float64, (2, max(2, link.curve.shape[1])), "curve")
    require((np.diff(link.curve) > 0).all(), "order in the curve")
    require((link.coefficients[1] > 0).all() and 0 < link.inverse_scale < np.inf, "slope of the link")
