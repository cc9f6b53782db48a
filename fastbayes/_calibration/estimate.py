"""Finish a scorer of labels from held-out scores: fit its link, and tune its thresholds."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._core.linked_scorer import LinkedScorer, softened
from .._core.sample import Sample
from .._core.scorer import Scorer
from .._core.state import Estimate
from .._core.statistics import LabelTotals
from .._core.table_scorer import TableScorer
from .._core.target import Target
from .._core.threads import Workers
from .._kernels.layout import Array
from .held_out import Pairs
from .link import fit_link
from .tuning import tuned_thresholds


class Wanted(NamedTuple):
    """What a multi-label model asks of its base, beyond the textbook's scores."""

    calibrated: bool
    measure: str | None = None  # to tune the thresholds for
    max_features: int | None = None

    @property
    def needs_held_out_scores(self) -> bool:
        return self.calibrated or self.measure is not None

    def scores_classes(self, target: Target) -> bool:
        """Return whether a target's classes are scored together, rather than each against the rest."""
        if target.exclusive and not self.calibrated and self.max_features is not None:
            raise ValueError("max_features would do nothing: a target's classes must share their features")
        return target.exclusive and not self.calibrated


class HeldOut(NamedTuple):
    """The score of each pair, by a model that did not learn from the pair's row."""

    sample: Sample
    pairs: Pairs
    scores: Array


def finished(
    scorer: Scorer, held_out: HeldOut, totals: LabelTotals, target: Target, wanted: Wanted, workers: Workers
) -> Estimate:
    sample, pairs, log_odds = held_out
    bounds, lengths = target.bounds if target.exclusive else None, np.diff(sample.rows.indptr)
    if wanted.calibrated and isinstance(scorer, TableScorer):
        link, log_odds = fit_link(pairs, log_odds, lengths, totals, workers)
        scorer = TableScorer(scorer.table, bounds, link)
    elif wanted.calibrated:
        link, log_odds = fit_link(pairs, softened(log_odds), np.zeros_like(lengths), totals, workers)
        scorer = LinkedScorer(scorer, link, bounds)
    return Estimate(scorer, tuned_thresholds(wanted.measure, pairs, expit(log_odds)) if wanted.measure else None)
