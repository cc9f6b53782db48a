"""Chains in which every label sees all those decided before it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from fastbayes._calibration.independent import IndependentScorer
from fastbayes._inputs.columns import Columns
from fastbayes._kernels.support.types import Array
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes._targets.target import Target
from fastbayes.multilabel.chaining.estimation import Chain
from fastbayes.multilabel.chaining.ordering import (
    by_confidence,
    by_frequency,
    check_order,
    check_order_not_outgrown,
    listed_order,
)
from fastbayes.multilabel.chaining.scorers import MOST_CYCLES, ChainScorer, Schedule
from fastbayes.multilabel.wrapper import Training, label_totals_of


class OrderedChain(Chain):
    """Owns the `order` argument."""

    order: Any
    random_state: Any

    @property
    def order_(self) -> list[Any]:
        """The labels, or the columns of a multi-dimensional target, in the order in which they are decided."""
        state = self._fitted_state()
        nodes = state.target.nodes()
        scorer = state.get_parameters(self._workers()).scorer
        assert isinstance(scorer, ChainScorer)
        return np.fromiter(nodes, object)[scorer.schedule.order].tolist()

    def _max_cycles(self) -> int:
        return 1

    def _check_params(self) -> None:
        check_order(self.order)
        check_random_state(self.random_state)
        super()._check_params()

    def _check_params_match_data(self, columns: Columns, target: Target) -> None:
        check_order_not_outgrown(self.order, target)
        super()._check_params_match_data(columns, target)

    def _needs_sample(self) -> bool:
        return super()._needs_sample() or (isinstance(self.order, str) and self.order == "confidence")

    def _schedule(
        self, training: Training, thresholds: Array, calibrated: Callable[[], IndependentScorer], workers: Workers
    ) -> Schedule:
        target = training.target
        n_nodes = len(training.target.nodes())
        if not isinstance(self.order, str | None):
            order = listed_order(self.order, target)
        elif self.order == "frequency":
            order = by_frequency(label_totals_of(training), target)
        elif self.order == "confidence" and (held_out := calibrated().held_out):
            order = by_confidence(held_out, label_totals_of(training), target)
        else:
            order = check_random_state(self.random_state).permutation(n_nodes) if self.order else np.arange(n_nodes)
        return Schedule(order.astype(np.int64), self._max_cycles(), thresholds)


class ClassifierChain(OrderedChain):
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
    estimator, calibrate, target_type, n_jobs, verbose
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

    def __init__(
        self,
        estimator: Any = None,
        *,
        order: Any = None,
        calibrate: bool | str = "auto",
        threshold: Any = "auto",
        target_type: str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.estimator = estimator
        self.order = order
        self.calibrate = calibrate
        self.threshold = threshold
        self.target_type = target_type
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose


class CircularChain(OrderedChain):
    """A `ClassifierChain` that then goes round again, each label seeing all the others, until nothing changes.

    Over a naive model, or when calibrated, the couplings are symmetric, so it converges. Clones of another classifier
    may go round until `max_cycles`. `predict_proba` gives each label's probability at its last update.

    Parameters
    ----------
    max_cycles : int, default 10
        The first cycle counts too.
    estimator, order, calibrate, threshold, target_type, random_state, n_jobs, verbose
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

    def __init__(
        self,
        estimator: Any = None,
        *,
        order: Any = None,
        max_cycles: int = 10,
        calibrate: bool | str = "auto",
        threshold: Any = "auto",
        target_type: str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.estimator = estimator
        self.order = order
        self.max_cycles = max_cycles
        self.calibrate = calibrate
        self.threshold = threshold
        self.target_type = target_type
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def predict_cycles(self, X: Any) -> tuple[Array, Array]:
        """Return how many cycles each row took, and whether it converged: whether its last cycle changed nothing."""
        _, parameters, rows, workers = self._prepared(X)
        assert isinstance(parameters.scorer, ChainScorer)
        cycles = parameters.scorer.cycles(rows, workers)
        return np.abs(cycles), cycles > 0

    def _max_cycles(self) -> int:
        return int(self.max_cycles)

    def _check_params(self) -> None:
        check_number("max_cycles", self.max_cycles, 1, MOST_CYCLES, whole=True)
        super()._check_params()
