"""The base of the naive estimators: Bayes' rule over one likelihood."""

from abc import abstractmethod

from fastbayes._base.bayes_classifier import GenerativeClassifier
from fastbayes._base.explanations import Explaining
from fastbayes._statistics.priors import Priors
from fastbayes.naive.learner import NaiveLearner
from fastbayes.naive.likelihood import Likelihood


class NaiveBayes(GenerativeClassifier, Explaining):
    """A classifier of one target. A model supplies its likelihood and its priors, and the rest follows from them."""

    @abstractmethod
    def _likelihood(self) -> Likelihood:
        """Return the likelihood, with this estimator's parameters."""

    @abstractmethod
    def _priors(self) -> Priors:
        """Return the argument that sets P(class)."""

    def _learner(self) -> NaiveLearner:
        return NaiveLearner(self._priors(), self._likelihood())
