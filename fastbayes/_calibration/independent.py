"""Independent scores of labels, with the held-out scores that calibrate them."""

from typing import NamedTuple

import numpy as np

from fastbayes._calibration.calibrator import FREE, Corrections, fit_calibrator
from fastbayes._calibration.held_out import BEST_LABELS, HeldOut
from fastbayes._scoring.calibrated import CalibratedScorer, softened
from fastbayes._scoring.linear import LinearScorer
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.base import LabelTotals
from fastbayes._support.threads import Workers
from fastbayes._targets.target import Target


class ScorerOptions(NamedTuple):
    """What a multi-label model asks of its base, beyond the textbook's scores."""

    calibrated: bool
    held_out: bool = False  # also return held-out scores when not calibrating
    max_features: int | None = None
    n_best: int = BEST_LABELS  # so many of each row's best labels always get a held-out score
    for_chain: bool = False  # whose couplings need all the held-out rows that they can get
    for_powerset: bool = False  # which sums over all its sets, and so gains little from skipping untouched ones

    @property
    def needs_held_out_scores(self) -> bool:
        return self.calibrated or self.held_out

    def scores_classes(self, target: Target) -> bool:
        """Return whether a target's classes are scored together, rather than each against the rest."""
        if target.is_exclusive and not self.calibrated and self.max_features is not None:
            raise ValueError("max_features would do nothing: a target's classes must share their features")
        return target.is_exclusive and not self.calibrated


class IndependentScorer(NamedTuple):
    """A scorer in which no label sees another."""

    scorer: Scorer
    held_out: HeldOut | None = None


def calibrate_scorer(
    scorer: Scorer,
    held_out: HeldOut,
    totals: LabelTotals,
    target: Target,
    options: ScorerOptions,
    workers: Workers,
    corrections: Corrections = FREE,
) -> IndependentScorer:
    """Fit a calibrator to the held-out evidence, if one is wanted."""
    sample, pairs, log_odds = held_out
    class_offsets = target.class_offsets if target.is_exclusive else None
    lengths = np.diff(sample.rows.indptr)
    if options.for_powerset:
        corrections = corrections._replace(only_intercepts=False)
    if options.calibrated and isinstance(scorer, LinearScorer):
        calibrator, log_odds = fit_calibrator(pairs, log_odds, lengths, totals, workers, corrections)
        scorer = LinearScorer(scorer.packed, class_offsets, calibrator)
    elif options.calibrated:
        calibrator, log_odds = fit_calibrator(pairs, softened(log_odds), np.zeros_like(lengths), totals, workers)
        scorer = CalibratedScorer(scorer, calibrator, class_offsets)
    return IndependentScorer(scorer, HeldOut(sample, pairs, log_odds))
