"""The base of the naive estimators: Bayes' rule over one likelihood."""

from abc import abstractmethod
from typing import Any

from fastbayes._base.bayes_classifier import GenerativeClassifier
from fastbayes._base.explanations import feature_contributions
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.priors import Priors
from fastbayes._support.types import Label, Matrix
from fastbayes.naive.learner import NaiveLearner
from fastbayes.naive.likelihood import Likelihood


class NaiveBayes(GenerativeClassifier):
    """A classifier of one target. A model supplies its likelihood and its priors, and the rest follows from them."""

    @abstractmethod
    def _likelihood(self) -> Likelihood:
        """Return the likelihood, with this estimator's parameters."""

    @abstractmethod
    def _priors(self) -> Priors:
        """Return the argument that sets P(class)."""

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

    def _learner(self) -> NaiveLearner:
        return NaiveLearner(self._priors(), self._likelihood())
