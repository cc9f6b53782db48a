"""A chain along a graph, in which each label sees only its parents."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from fastbayes._calibration.recipe import Recipe
from fastbayes._calibration.thresholds import ThresholdRule
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters, JointParameters
from fastbayes._statistics.summary import Training
from fastbayes._support.csr import from_scipy
from fastbayes._support.errors import list_first
from fastbayes._support.params import check_choice
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label
from fastbayes._targets.alignment import true_labels
from fastbayes.multilabel.base import MultiLabelClassifier
from fastbayes.multilabel.chaining.estimation import ChainLearner
from fastbayes.multilabel.chaining.exact import ExactScorer, log_probabilities
from fastbayes.multilabel.chaining.scorers import ChainScorer
from fastbayes.multilabel.chaining.structure import LabelNetwork
from fastbayes.multilabel.learner import shared_fields
from fastbayes.multilabel.threshold_attribute import threshold_attribute


@dataclass(frozen=True)
class ExactLearner(ChainLearner):
    """Learns the chain of a forest, and then infers each row's most probable set of labels."""

    structure: LabelNetwork

    def recipe(self) -> Recipe:
        rule = ThresholdRule(self.threshold, why_unused="inference='exact' predicts the most probable set of labels")
        return replace(super().recipe(), threshold=rule)

    def check(self) -> None:
        super().check()
        given = self.structure.structure if isinstance(self.structure.structure, Mapping) else {}
        crowded = [label for label, parents in given.items() if len(set(parents)) > 1]
        if crowded:
            raise ValueError(f"inference='exact' needs a forest, but these have several parents: {list_first(crowded)}")

    def estimate(self, training: Training, workers: Workers) -> FittedParameters:
        greedy = super().estimate(training, workers)
        return JointParameters(ExactScorer(_conditionals(greedy), greedy.scorer.class_offsets), greedy.thresholds)


@dataclass(eq=False, repr=False)
class BayesianChain(MultiLabelClassifier):
    """A Bayesian network over the labels: P(y | x) is the product of P(y_i | parents of i, x).

    `predict_proba` gives each label's probability given the predicted values of its parents.

    Parameters
    ----------
    structure : "tree" or {label: [parents]}, default "tree"
        Chow and Liu's tree of the labels, rooted at the first; or any graph without a cycle. For a multi-dimensional
        target the nodes are its columns.
    inference : {"greedy", "exact"}, default "greedy"
        "greedy" decides each label once its parents are decided. "exact" finds the most probable set of labels; it
        needs a forest, with at most one parent for each label, and takes no `threshold`.
    estimator, calibrate, threshold, target_type, trainable, n_jobs, verbose
        As in `ClassifierChain`.

    Examples
    --------
    >>> from fastbayes import MultinomialNB
    >>> counts = [[4, 0, 0], [3, 0, 1], [0, 5, 0], [0, 3, 1]]
    >>> tags = [["bread", "oven"], ["bread", "oven"], ["meat"], ["meat"]]
    >>> model = BayesianChain(MultinomialNB()).fit(counts, tags)
    >>> model.predict_labels([[5, 0, 0], [0, 5, 0]])
    [['bread', 'oven'], ['meat']]
    """

    estimator: BaseEstimator | None = None
    _: KW_ONLY
    structure: Any = "tree"
    inference: str = "greedy"
    calibrate: bool | str = "auto"
    threshold: Any = "auto"
    target_type: str = "auto"
    trainable: bool = False
    n_jobs: int | None = None
    verbose: bool | int = False

    threshold_ = threshold_attribute

    @property
    def parents_(self) -> dict[Label, list[Label]]:
        """The parents of each label, or of each column of a multi-dimensional target."""
        state = self.state_
        graph = _conditionals(state.get_parameters(self._workers())).schedule.graph
        assert graph is not None
        return graph.by_name(state.target.nodes())

    def log_probability(self, X: Any, Y: Any) -> Array:
        """Return ln P(y | x) for each row's whole set of labels; -inf if it holds one that the model never saw.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        Y : lists of tags, a 0/1 matrix or classes, as in `fit`

        Returns
        -------
        log_probabilities : array of shape (n_rows,)
        """
        state, parameters, rows, workers = self._prepared(X)
        truth = true_labels(Y, state.target, are_tags=state.learner.target_type == "tags")
        target = state.target
        if truth.shape[0] != rows.n_rows:
            raise ValueError(f"X has {rows.n_rows} rows, but Y has {truth.shape[0]}")
        logs = log_probabilities(
            _conditionals(parameters), rows, from_scipy(truth[:, : target.n_labels]), target, workers
        )
        return np.where(np.diff(truth[:, target.n_labels :].indptr) > 0, -np.inf, logs)

    def _learner(self) -> ChainLearner:
        check_choice("inference", self.inference, ("greedy", "exact"))
        kind = ExactLearner if self.inference == "exact" else ChainLearner
        return kind(*shared_fields(self), self.threshold, LabelNetwork(self.structure))


def _conditionals(parameters: FittedParameters) -> ChainScorer:
    scorer = parameters.scorer.base if isinstance(parameters.scorer, ExactScorer) else parameters.scorer
    assert isinstance(scorer, ChainScorer)
    return scorer
