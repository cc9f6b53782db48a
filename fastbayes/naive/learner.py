"""The learner of a naive model. It is also the fused base of a multi-label model, and counts all labels at once."""

from dataclasses import dataclass
from functools import partial

from fastbayes._base.learner import GenerativeLearner
from fastbayes._calibration.calibrator import Corrections
from fastbayes._calibration.folds import by_subtraction
from fastbayes._calibration.held_out import HeldOut
from fastbayes._calibration.recipe import Base, Recipe
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.encoders import LogCountEncoder
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._scoring.scorer import Scorer
from fastbayes._scoring.stacked import StackedScorer
from fastbayes._statistics.base import SufficientStatistics
from fastbayes._statistics.summary import OddRows, TrainingSummary
from fastbayes._support.threads import Workers
from fastbayes._targets.target import Target
from fastbayes.naive.likelihood import Likelihood


@dataclass(frozen=True)
class NaiveLearner(GenerativeLearner, Base[TrainingSummary]):
    """Bayes' rule over one likelihood."""

    likelihood: Likelihood

    @property
    def counting(self) -> Likelihood:
        return self.likelihood

    @property
    def corrections(self) -> Corrections:
        return self.likelihood.corrections

    def check(self) -> None:
        self.likelihood.check_params()
        self.priors.check()

    def check_data(self, columns: Columns, target: Target) -> None:
        self.likelihood.check_columns(columns)
        super().check_data(columns, target)

    def sample_budget(self) -> int | None:
        return self.likelihood.sample_budget() if self.likelihood.is_calibrated_by_default else None

    def is_default_model(self) -> bool:
        return isinstance(self.likelihood.encoder, LogCountEncoder)

    def why_no_explain(self) -> None:
        """The scores of every naive model are sums over the features."""

    def ignores_priors(self) -> bool:
        return not self.likelihood.uses_priors

    def estimate(self, summary: TrainingSummary, workers: Workers) -> FittedParameters:
        summary.statistics.require_weight()
        return FittedParameters(Recipe(self.likelihood.is_calibrated_by_default).scorer(self, summary, workers).scorer)

    def class_scorer(self, summary: TrainingSummary, workers: Workers) -> Scorer:
        bias = self.log_priors(summary)
        likelihood = self.likelihood.with_odd_rows(summary.odd_rows())
        return likelihood.class_scorer(summary.statistics, bias, summary.target.class_offsets, workers)

    def label_scorer(self, summary: TrainingSummary, recipe: Recipe, workers: Workers) -> Scorer:
        def scorer_of(statistics: SufficientStatistics, odd_rows: OddRows) -> Scorer:
            likelihood = self.likelihood.with_odd_rows(odd_rows)
            if recipe.calibrated:
                return likelihood.evidence_scorer(statistics, recipe.max_features, workers)
            return likelihood.label_scorer(statistics, self.priors.log_odds(statistics), recipe.max_features, workers)

        odd_rows = summary.odd_rows()
        if not summary.kept.has_late_labels:
            return scorer_of(summary.statistics, odd_rows)
        groups = summary.kept.label_groups(summary.statistics)
        scorers = ((scorer_of(sums, odd_rows.of_labels(own)), own) for own, sums in groups)
        parts, labels = zip(*scorers, strict=True)
        return StackedScorer(parts, labels)

    def validated_scorer(self, summary: TrainingSummary, recipe: Recipe, workers: Workers) -> tuple[Scorer, HeldOut]:
        own = self.likelihood.validated_scorer(summary, recipe, workers)
        if own is not None:
            return own
        build = partial(self.label_scorer, recipe=recipe, workers=workers)
        count = partial(self.summary_of, workers=workers)
        scorer = build(summary)
        return scorer, by_subtraction(summary, scorer, build, count, workers, recipe.n_best)
