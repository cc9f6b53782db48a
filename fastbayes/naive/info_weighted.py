"""The default model of multi-label data."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fastbayes._calibration.calibrator import CAUTIOUS
from fastbayes._calibration.held_out import HeldOut
from fastbayes._calibration.recipe import Recipe, sizing_for
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.encoders import LogCountEncoder
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.linear import LinearScorer
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.sample import NO_BUDGET
from fastbayes._statistics.summary import OddRows, TrainingSummary
from fastbayes._support.csr import to_scipy
from fastbayes._support.params import check_choice, check_number
from fastbayes._support.threads import Workers
from fastbayes.naive.base import NaiveBayes
from fastbayes.naive.default_model.counted_weights import CountedWeights, Weighting
from fastbayes.naive.default_model.estimation import linear_scorer, refined_scorer
from fastbayes.naive.default_model.grouped_weights import GroupedWeights
from fastbayes.naive.likelihood import Likelihood

_LABELS_A_FEATURE = (32, 128)  # the limits of "auto"
_FEWEST_ROWS_TO_REFINE = 100


@dataclass(frozen=True)
class InfoWeightedLikelihood(Likelihood[Counts]):
    """Multinomial weights, scaled by information and refined on a sample. The parameters are `InfoWeightedNB`'s."""

    alpha: float
    power: float
    min_information: float
    labels_per_feature: int | str | None
    refine: bool | str
    budget: int | None
    odd_rows: OddRows | None = None

    is_calibrated_by_default = True
    can_select_features = True
    corrections = CAUTIOUS

    @property
    def encoder(self) -> LogCountEncoder:
        return LogCountEncoder()

    def check_params(self) -> None:
        check_number("alpha", self.alpha, 1e-100, 1e100)
        check_number("power", self.power, 0, 1)
        check_number("min_information", self.min_information, 0)
        if isinstance(self.labels_per_feature, str):
            check_choice("labels_per_feature", self.labels_per_feature, ("auto", None))
        elif self.labels_per_feature is not None:
            check_number("labels_per_feature", self.labels_per_feature, 1, whole=True)
        check_choice("refine", self.refine, ("auto", True, False))
        if self.budget is not None:
            check_number("sample_budget", self.budget, 0, whole=True)

    def check_without_calibration(self) -> None:
        if self.refine and self.refine != "auto":
            raise ValueError("refine=True needs calibration, whose held-out rows mix the weights: leave calibrate on")

    def sample_budget(self) -> int:
        if not self.refine:
            return 0
        return NO_BUDGET if self.budget is None else int(self.budget)

    def counting_params(self) -> dict[str, object]:
        return {"refine": bool(self.refine), "sample_budget": self.sample_budget()}

    count = staticmethod(Counts.of_any_width)

    def with_odd_rows(self, odd_rows: OddRows) -> Self:
        return replace(self, odd_rows=odd_rows)

    def class_scorer(self, counts: Counts, bias: Array, class_offsets: Array, workers: Workers) -> Scorer:
        """Rank each class against the rest."""
        return LinearScorer(self.label_scorer(counts, counts.prior_log_odds(), None, workers).packed, class_offsets)

    def label_scorer(self, counts: Counts, bias: Array, max_features: int | None, workers: Workers) -> LinearScorer:
        return linear_scorer(self.counted_weights(counts, max_features, workers).weights, bias, workers)

    def validated_scorer(self, summary: TrainingSummary, recipe: Recipe, workers: Workers) -> tuple[Scorer, HeldOut]:
        """Leave out one family of rows at a time, which the counts allow."""
        counts = summary.statistics_as(Counts)
        assert summary.sample is not None
        odd_rows = summary.odd_rows()

        def weigh(counts: Counts, labels: Array | None = None) -> CountedWeights:
            likelihood = self.with_odd_rows(odd_rows if labels is None else odd_rows.of_labels(labels))
            return likelihood.counted_weights(counts, recipe.max_features, workers)

        counted = GroupedWeights(counts, summary.kept, weigh) if summary.kept.has_late_labels else weigh(counts)
        fewest_rows = _FEWEST_ROWS_TO_REFINE if self.refine == "auto" else 0
        if self.refine and recipe.calibrated and len(summary.sample.hashes) >= fewest_rows:
            return refined_scorer(summary, counted, recipe, workers)
        totals = summary.known_totals()
        bias = np.zeros(summary.target.n_labels) if recipe.calibrated else totals.prior_log_odds()
        scorer = linear_scorer(counted.weights, bias, workers)
        pairs = recipe.pairs_of(summary.kept.for_calibration(), totals, [scorer], workers)
        sample = summary.sample.for_calibration()
        return scorer, HeldOut(sample, pairs, counted.left_out(sample, pairs, workers) + bias[pairs.labels])

    def counted_weights(self, counts: Counts, max_features: int | None, workers: Workers) -> CountedWeights:
        odd_rows = self.odd_rows or OddRows(None, np.zeros(counts.shape[0]))
        n_stored = counts.n_stored if odd_rows.factors is None else counts.n_stored_with(odd_rows.factors)
        cap: Any = self.labels_per_feature
        if cap == "auto":
            weights_a_row = sizing_for(counts.shape[0]).weights_a_row
            cap = round(np.clip(weights_a_row * counts.total_weight / (n_stored or 1), *_LABELS_A_FEATURE))
        smoothing = float(self.alpha), float(self.power), float(self.min_information)
        names = odd_rows.names and self.encoder.encode(to_scipy(odd_rows.names), Columns(counts.shape[1]), workers)
        weighting = Weighting(*smoothing, cap and int(cap), max_features)
        return CountedWeights(counts.with_all_totals(), weighting, odd_rows._replace(names=names), workers)


@dataclass(eq=False, repr=False, kw_only=True)
class InfoWeightedNB(NaiveBayes):
    """Naive Bayes for counts, in which information chooses the weights and a pass over the rows corrects them.

    A row's counts x become u = ln(1 + x), scaled to length 1. With c and o the sums of u for a feature inside and
    outside a label, and N_in and N_out their totals over all features, the counted weight of the pair is

        [ln((c + a) / (N_in + A)) - ln((o + a) / (N_out + A))] * (G / (N_in + 1)) ^ power

    where a is the feature's share of A pseudo-counts, and G the pair's share of the mutual information between the
    features and the label. Each feature keeps its pairs with the largest G, and a label of one row keeps three
    features, so that the model does not give the row away. For those pairs, a second weight is learned from the errors
    on a sample of the training rows. Held-out rows choose the mix of the two, and fit a calibrator from the sum of
    u * weight to a probability. With one target, each class is ranked against the rest, and the probabilities are
    normalised. A calibrated model scales a row by its known features alone, and drops those that nearly all rows have.

    Parameters
    ----------
    alpha : float, default 1.0
        The pseudo-count of an average feature; above 0.
    power : float from 0 to 1, default 1/3
        How much information counts. 0 gives multinomial weights.
    min_information : float, default 3.84
        A pair has no weight where 2 G is below this, which keeps the model small. 2 G is a chi-square statistic, and
        3.84 its 5 % point. On fewer than 100 rows the bar is lowered in proportion.
    labels_per_feature : int, "auto" or None, default "auto"
        The most labels that a feature has a weight for. "auto" is 2,048, or 1,200 if labels are many, over the mean
        number of features in a row, kept within 32 and 128. None sets no limit, which is slow when labels are many.
    refine : "auto" or bool, default "auto"
        Learn the second weight. "auto" does so if the model is calibrated, as it is by default, and has 100 distinct
        rows. False only counts, and keeps 10,000 training rows.
    sample_budget : int or None, default 2 ** 26
        How many non-zeros of training rows are kept for refining, at 8 bytes each. At least 10,000 rows are kept.
        Rows past the budget are still counted, and refine each label through their mean. None keeps all rows.
    trainable : bool, default False
        Whether model files and pickles hold the counts and the training rows, which `partial_fit`, `forget` and `merge`
        need. A model in memory always has them.
    n_jobs : int, optional
        Threads. None and -1 mean every core.
    verbose : bool, default False
        Show progress bars.

    Examples
    --------
    >>> counts = [[4, 0, 1], [3, 1, 0], [0, 5, 1], [0, 3, 2]]
    >>> topics = ["bread", "bread", "meat", "meat"]
    >>> InfoWeightedNB().fit(counts, topics).predict([[2, 0, 0], [0, 2, 1]]).tolist()
    ['bread', 'meat']
    """

    alpha: float = 1.0
    power: float = 1 / 3
    min_information: float = 3.84
    labels_per_feature: int | str | None = "auto"
    refine: bool | str = "auto"
    sample_budget: int | None = 2**26
    trainable: bool = False
    n_jobs: int | None = None
    verbose: bool | int = False

    def _likelihood(self) -> InfoWeightedLikelihood:
        return InfoWeightedLikelihood(
            self.alpha, self.power, self.min_information, self.labels_per_feature, self.refine, self.sample_budget
        )

    def _priors(self) -> Priors:
        return Priors("priors", None)
