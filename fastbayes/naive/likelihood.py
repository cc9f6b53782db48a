"""The likelihood P(x | class) of a model, which one-target and multi-label estimators hold."""

from abc import abstractmethod
from typing import ClassVar, Self

import numpy as np

from fastbayes._calibration.calibrator import FREE, Corrections
from fastbayes._calibration.held_out import HeldOut
from fastbayes._calibration.recipe import Recipe
from fastbayes._inputs.columns import Columns
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.counting import Counting
from fastbayes._statistics.summary import OddRows, Statistics, TrainingSummary
from fastbayes._support.threads import Workers


class Likelihood(Counting[Statistics]):
    """Counts rows into sufficient statistics, and estimates a `Scorer` from them, which then scores rows.

    A likelihood holds only its parameters. A new one needs `encoder`, `count` and the two abstract methods here.
    """

    is_calibrated_by_default: ClassVar[bool] = False
    can_select_features: ClassVar[bool] = False  # whether `label_scorer` heeds `max_features`
    uses_priors: ClassVar[bool] = True
    corrections: ClassVar[Corrections] = FREE

    @abstractmethod
    def class_scorer(self, statistics: Statistics, bias: Array, class_offsets: Array, workers: Workers) -> Scorer:
        """Return the scorer of `bias` + ln P(x | class) for every class.

        `bias` holds the log priors; add to it any term that does not depend on x. A term that all classes share may
        be left out. Pass `class_offsets`, which marks off the classes of each target, on to the scorer.
        """

    @abstractmethod
    def label_scorer(self, statistics: Statistics, bias: Array, max_features: int | None, workers: Workers) -> Scorer:
        """Return the scorer of `bias` + ln P(x | label) - ln P(x | not label) for every label.

        `bias` holds the prior log-odds, which are huge for a constant label. It is zero if a calibrator follows.
        """

    def evidence_scorer(self, statistics: Statistics, max_features: int | None, workers: Workers) -> Scorer:
        """Return the scorer whose scores a calibrator turns into log-odds. It also learns the priors."""
        return self.label_scorer(statistics, np.zeros(statistics.shape[0]), max_features, workers)

    def validated_scorer(
        self, summary: TrainingSummary, recipe: Recipe, workers: Workers
    ) -> tuple[Scorer, HeldOut] | None:
        """Return the labels' scorer and held-out scores, if the likelihood has a better way to them than folds."""
        return None

    def with_odd_rows(self, odd_rows: OddRows) -> Self:
        """Return the likelihood for labels that have these names and wordless rows, if it heeds them."""
        return self

    def check_params(self) -> None:
        """Refuse parameters that are wrong whatever the data."""

    def check_columns(self, columns: Columns) -> None:
        """Refuse parameters that do not fit these columns."""

    def check_without_calibration(self) -> None:
        """Refuse parameters that need calibration."""

    def can_fuse(self, max_features: int | None) -> bool:
        """Return whether `label_scorer` serves. If not, a multi-label model fits a clone for each label."""
        return max_features is None or self.can_select_features

    def sample_budget(self) -> int:
        """Return how many non-zeros of training rows are kept, if that is more than calibration needs."""
        return 0
