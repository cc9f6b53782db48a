"""Independent scores of labels, with the held-out scores that calibrate them."""

from typing import NamedTuple

import numpy as np

from fastbayes._calibration.calibrator import FREE, Corrections, fit_link
from fastbayes._calibration.held_out import BEST_LABELS, HeldOut
from fastbayes._scoring.calibrated import LinkedScorer, softened
from fastbayes._scoring.linear import TableScorer
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.base import LabelTotals
from fastbayes._support.threads import Workers
from fastbayes._targets.target import Target


class Wanted(NamedTuple):
    """What a multi-label model asks of its base, beyond the textbook's scores."""

    calibrated: bool
    held_out: bool = False  # scores, even if not calibrated
    max_features: int | None = None
    n_best: int = BEST_LABELS  # labels of each row that are sure to have one
    for_chain: bool = False  # whose couplings need all the held-out rows that they can get
    for_powerset: bool = False  # which sums over all its sets, and so gains little from skipping untouched ones

    @property
    def needs_held_out_scores(self) -> bool:
        return self.calibrated or self.held_out

    def scores_classes(self, target: Target) -> bool:
        """Return whether a target's classes are scored together, rather than each against the rest."""
        if target.exclusive and not self.calibrated and self.max_features is not None:
            raise ValueError("max_features would do nothing: a target's classes must share their features")
        return target.exclusive and not self.calibrated


class Independent(NamedTuple):
    """A scorer in which no label sees another."""

    scorer: Scorer
    held_out: HeldOut | None = None


def finished(
    scorer: Scorer,
    held_out: HeldOut,
    totals: LabelTotals,
    target: Target,
    wanted: Wanted,
    workers: Workers,
    corrections: Corrections = FREE,
) -> Independent:
    """Fit a link to the held-out evidence, if one is wanted."""
    sample, pairs, log_odds = held_out
    bounds, lengths = target.bounds if target.exclusive else None, np.diff(sample.rows.indptr)
    if wanted.for_powerset:
        corrections = corrections._replace(only_intercepts=False)
    if wanted.calibrated and isinstance(scorer, TableScorer):
        link, log_odds = fit_link(pairs, log_odds, lengths, totals, workers, corrections)
        scorer = TableScorer(scorer.table, bounds, link)
    elif wanted.calibrated:
        link, log_odds = fit_link(pairs, softened(log_odds), np.zeros_like(lengths), totals, workers)
        scorer = LinkedScorer(scorer, link, bounds)
    return Independent(scorer, HeldOut(sample, pairs, log_odds))
