"""Chains in which every label sees all those decided before it."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from fastbayes._kernels.support.types import Array
from fastbayes._support.types import Label
from fastbayes.multilabel.base import MultiLabelClassifier
from fastbayes.multilabel.chaining.estimation import ChainLearner
from fastbayes.multilabel.chaining.scorers import ChainScorer
from fastbayes.multilabel.chaining.structure import LabelOrder
from fastbayes.multilabel.learner import shared_fields
from fastbayes.multilabel.threshold_attribute import threshold_attribute


def _fitted_order(model: MultiLabelClassifier) -> list[Label]:
    """The labels, or the columns of a multi-dimensional target, in the order in which they are decided."""
    state = model.state_
    nodes = state.target.nodes()
    scorer = state.get_parameters(model._workers()).scorer
    assert isinstance(scorer, ChainScorer)
    return np.fromiter(nodes, object)[scorer.schedule.order].tolist()


@dataclass(eq=False, repr=False)
class ClassifierChain(MultiLabelClassifier):
    """Decides the labels one after another, each from the features and the labels decided before it.

    Uncalibrated, this is the textbook chain: it is trained on the true labels, each of which is a Bernoulli feature of
    the later ones. Calibrated, a label acts by how far it is from its own probability, among a row's 20 best labels.
    `predict_proba` gives each label's probability when it was decided.

    Parameters
    ----------
    order : list, "frequency", "confidence" or "random", optional
        A permutation of `classes_`, or of the columns of a multi-dimensional target; the commonest first; those that
        are predicted best first; or at random. The default is the order of `classes_`. Output always is in that order.
    threshold : float, array of shape (n_labels,), {label: float} or str, default "auto"
        As in `BinaryRelevance`, but when calibrated "auto" is "exact_match".
    random_state : int, optional
        For `order="random"`. Without it, every `fit`, `partial_fit` and `merge` draws a new order.
    estimator, calibrate, target_type, trainable, n_jobs, verbose
        As in `BinaryRelevance`.

    Examples
    --------
    >>> from fastbayes import MultinomialNB
    >>> counts = [[4, 0, 0], [3, 0, 1], [0, 5, 0], [0, 3, 1]]
    >>> tags = [["bread", "oven"], ["bread", "oven"], ["meat"], ["meat"]]
    >>> model = ClassifierChain(MultinomialNB()).fit(counts, tags)
    >>> model.predict_labels([[5, 0, 0], [0, 5, 0]])
    [['bread', 'oven'], ['meat']]
    """

    estimator: BaseEstimator | None = None
    _: KW_ONLY
    order: Any = None
    calibrate: bool | str = "auto"
    threshold: Any = "auto"
    target_type: str = "auto"
    random_state: Any = None
    trainable: bool = False
    n_jobs: int | None = None
    verbose: bool | int = False

    order_ = property(_fitted_order)
    threshold_ = threshold_attribute

    def _learner(self) -> ChainLearner:
        return ChainLearner(*shared_fields(self), self.threshold, LabelOrder(self.order, self.random_state))


@dataclass(eq=False, repr=False)
class CircularChain(MultiLabelClassifier):
    """A `ClassifierChain` that then goes round again, each label seeing all the others, until nothing changes.

    Over a naive model, or when calibrated, the couplings are symmetric, so it converges. Clones of another classifier
    may go round until `max_cycles`. `predict_proba` gives each label's probability at its last update.

    Parameters
    ----------
    max_cycles : int, default 10
        The first cycle counts too.
    estimator, order, calibrate, threshold, target_type, random_state, trainable, n_jobs, verbose
        As in `ClassifierChain`.

    Examples
    --------
    >>> from fastbayes import MultinomialNB
    >>> counts = [[4, 0, 0], [3, 0, 1], [0, 5, 0], [0, 3, 1]]
    >>> tags = [["bread", "oven"], ["bread", "oven"], ["meat"], ["meat"]]
    >>> model = CircularChain(MultinomialNB()).fit(counts, tags)
    >>> model.predict_labels([[5, 0, 0], [0, 5, 0]])
    [['bread', 'oven'], ['meat']]
    """

    estimator: BaseEstimator | None = None
    _: KW_ONLY
    order: Any = None
    max_cycles: int = 10
    calibrate: bool | str = "auto"
    threshold: Any = "auto"
    target_type: str = "auto"
    random_state: Any = None
    trainable: bool = False
    n_jobs: int | None = None
    verbose: bool | int = False

    order_ = property(_fitted_order)
    threshold_ = threshold_attribute

    def predict_cycles(self, X: Any) -> tuple[Array, Array]:
        """Return how many cycles each row took, and whether it converged.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)

        Returns
        -------
        n_cycles : integer array of shape (n_rows,)
        converged : boolean array of shape (n_rows,)
            Whether the row's last cycle changed nothing.
        """
        _, parameters, rows, workers = self._prepared(X)
        assert isinstance(parameters.scorer, ChainScorer)
        cycles = parameters.scorer.cycles(rows, workers)
        return np.abs(cycles), cycles > 0

    def _learner(self) -> ChainLearner:
        return ChainLearner(
            *shared_fields(self), self.threshold, LabelOrder(self.order, self.random_state, self.max_cycles)
        )
