"""Calibrate any scorer of labels. A `LinearScorer` has its calibrator inside its kernels instead."""

import numpy as np
from scipy.special import log_expit

from fastbayes._inputs.encoders import Rows
from fastbayes._kernels.calibration import calibrating as kernels
from fastbayes._kernels.support.types import BLOCK, CSR, Array, Calibrator
from fastbayes._scoring.scorer import Scorer
from fastbayes._support.limits import MAX_FEATURES
from fastbayes._support.records import record, require, require_array
from fastbayes._support.threads import Span, Workers

LARGEST_DISCOUNT = 1.0
_SOFT_LIMIT = 100.0


def softened(evidence: Array) -> Array:
    """Compress large evidence, keeping its order. A narrow Gaussian's runs to millions, and would set the scale."""
    return _SOFT_LIMIT * np.arcsinh(evidence / _SOFT_LIMIT)


@record("LinkedScorer", calibrator="link", class_offsets="bounds")
class CalibratedScorer(Scorer):
    """The log-odds that `calibrator` makes of another scorer's softened evidence. The length of a row plays no part."""

    evidence: Scorer
    calibrator: Calibrator
    class_offsets: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.evidence.shape

    def contributions(self, rows: CSR, columns: Array, workers: Workers) -> Array:
        return self.contributions_given(rows, columns, self.scores_in(rows, columns, workers), workers)

    def contributions_given(self, rows: CSR, columns: Array, scores: Array, workers: Workers) -> Array:
        contributions = self.evidence.contributions(rows, columns, workers)
        evidence = self.evidence.scores_in(rows, columns, workers)
        rates = own_log_odds(scores, self.class_offsets)
        kernels.rate_evidence(self.calibrator, columns, np.zeros(len(columns), np.int64), softened(evidence), rates)
        rates *= softened(evidence) / np.where(evidence == 0, 1, evidence)
        return contributions * np.repeat(rates, np.diff(rows.indptr))

    def check(self) -> None:
        require(isinstance(self.evidence, Scorer), "evidence")
        check_calibrator(self.calibrator, self.shape[0])
        super().check()

    def scores_per_block(self) -> int:
        return self.evidence.scores_per_block()

    def fill_scores(self, rows: Rows, start: int, out: Array) -> None:
        self.evidence.fill_scores(rows, start, out)
        out[:] = softened(out)
        padded = np.full(-(-self.shape[0] // BLOCK) * BLOCK, -np.inf, np.float32)
        kernels.calibrate_scores(self.calibrator, padded, out)
        if self.class_offsets is not None:
            log_expit(out, out=out)  # so that normalising divides each class's own probability by their sum

    def split_rows(self, rows: Rows, per_label: float) -> list[Span]:
        return self.evidence.split_rows(rows, per_label + 20)


def own_log_odds(scores: Array, class_offsets: Array | None) -> Array:
    """Return a copy of a calibrator's log-odds. The scores of classes are the logarithms of their own probabilities."""
    with np.errstate(divide="ignore"):
        return scores.copy() if class_offsets is None else scores - np.log(-np.expm1(scores))


def check_calibrator(calibrator: Calibrator, n_labels: int) -> None:
    require(isinstance(calibrator, Calibrator) and type(calibrator.inverse_scale) is float, "calibrator")
    require(type(calibrator.shortest) is int and 0 <= calibrator.shortest <= MAX_FEATURES, "shortest row")
    require(type(calibrator.long_row) is int and 0 <= calibrator.long_row <= MAX_FEATURES, "long row")
    require(type(calibrator.discount) is float and abs(calibrator.discount) <= LARGEST_DISCOUNT, "discount")
    require_array(calibrator.coefficients, np.float32, (4, n_labels), "calibrator")
    require_array(calibrator.curve, np.float64, (2, max(2, calibrator.curve.shape[1])), "curve")
    require((np.diff(calibrator.curve) > 0).all(), "order in the curve")
    require((calibrator.coefficients[1] > 0).all() and 0 < calibrator.inverse_scale < np.inf, "slope of the calibrator")
