"""The base of the naive estimators: Bayes' rule over one likelihood."""

from abc import abstractmethod
from typing import Any

from fastbayes._base.bayes_classifier import GenerativeClassifier
from fastbayes._base.explanations import feature_contributions
from fastbayes._calibration.independent import ScorerOptions
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.encoders import Encoder
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label, Matrix
from fastbayes._targets.target import Target
from fastbayes.naive.likelihood import Likelihood


class NaiveBayes(GenerativeClassifier):
    """A classifier of one target. A model supplies its likelihood and its priors, and the rest follows from them."""

    @abstractmethod
    def _likelihood(self) -> Likelihood:
        """Return the likelihood, with this estimator's parameters."""

    def explain(self, X: Any, label: Label) -> tuple[Matrix, Array]:
        """Split the log-odds of one class among the features of each row.

        Under calibration the contributions are those of the evidence, rescaled. A class is compared with each row's
        strongest other class.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        label : a value of `classes_`

        Returns
        -------
        contributions : `csr_array` if X is sparse, else an array, of shape (n_rows, n_features)
        remainder : array of shape (n_rows,)
            The prior and the absent features. With a row's contributions, it sums to the log-odds.
        """
        return feature_contributions(self, X, label)

    def _encoder(self) -> Encoder:
        return self._likelihood().encoder

    def _count(self, batch: Batch, workers: Workers) -> TrainingSummary:
        return TrainingSummary.of(batch, self._likelihood().count(batch, workers))

    def _estimate(self, summary: TrainingSummary, workers: Workers) -> FittedParameters:
        summary.statistics.require_weight()
        likelihood = self._likelihood()
        options = ScorerOptions(calibrated=likelihood.is_calibrated_by_default)
        return FittedParameters(likelihood.estimate(summary, self._priors(), options, workers).scorer)

    def _check_params(self) -> None:
        self._likelihood().check_params()
        self._priors().check()

    def _check_params_match_data(self, columns: Columns, target: Target) -> None:
        self._likelihood().check_columns(columns)
        super()._check_params_match_data(columns, target)

    def _check_explainable(self) -> None:
        """The scores of every naive model are sums over the features."""

    def _why_not_additive(self) -> str | None:
        return self._likelihood().why_not_additive()

    def _counting_params(self) -> dict[str, object]:
        return self._likelihood().counting_params()

    def _needs_sample(self) -> bool:
        return self._likelihood().is_calibrated_by_default

    def _sample_budget(self) -> int:
        return self._likelihood().sample_budget()
