"""The base of every classifier: it owns reading, training and deciding."""

from abc import abstractmethod
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from fastbayes._base.forgetting import forget_batch, with_present_weights
from fastbayes._base.model import Model, OnlyIfAdditive
from fastbayes._base.predictions import Predictions
from fastbayes._base.relabelling import relabelled
from fastbayes._base.selection import PredictOptions, select
from fastbayes._base.state import State
from fastbayes._inputs.categories import encode_categories
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.encoders import Encoder, Rows
from fastbayes._inputs.matrices import check_weights
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.sample import BottomKSample
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import as_ones, to_scipy
from fastbayes._support.dask_collections import refuse_shuffled
from fastbayes._support.params import check_choice, check_number, first_difference
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label, Matrix
from fastbayes._targets.alignment import true_labels
from fastbayes._targets.allowed import check_allowed
from fastbayes._targets.encoding import encode_labels
from fastbayes._targets.target import Target

NEW_LABELS = ("absent_before", "from_now")
_LEAST_WEIGHT = 1e-30


class Classifier(Model):
    """Checks X and y, and runs the steps that a model supplies: encode, count and estimate."""

    @abstractmethod
    def _encoder(self) -> Encoder:
        """Return what reads, checks and encodes X."""

    def _count(self, batch: Batch, workers: Workers) -> TrainingSummary:
        """Add up the rows under each label."""
        raise NotImplementedError

    def _estimate(self, summary: TrainingSummary, workers: Workers) -> FittedParameters:
        """Turn the sums into a scorer."""
        raise NotImplementedError

    def _learn(self, batch: Batch, workers: Workers) -> State:
        """Return the state of one batch alone. A model that needs the rows themselves replaces this and both steps."""
        sample = BottomKSample.of(*batch, workers, self._sample_budget()) if self._needs_sample() else None
        summary = replace(self._count(batch, workers), sample=sample)
        return State(clone(self), batch.columns, batch.target, (summary,))

    def _why_not_additive(self) -> str | None:
        return None

    def _target_type(self) -> str:
        """Return the kind of target that the first batch is read as."""
        return "single"

    def _counting_params(self) -> dict[str, object]:
        """Return the settings that the statistics depend on, which must not change between batches."""
        return {}

    def _needs_sample(self) -> bool:
        """Return whether estimating needs some training rows beside the sums."""
        return False

    def _sample_budget(self) -> int:
        """Return how many non-zeros of training rows are kept, if that is more than calibration needs."""
        return 0

    def _as_in_format_1(self) -> Self:
        """Return settings that estimate what these did in format 1."""
        return self

    def _check_params_match_data(self, columns: Columns, target: Target) -> None:
        """Refuse, before a batch is taken in, settings made for fewer classes, labels or categories."""

    def _check_late_labels(self, target: Target) -> None:
        """Refuse `new_labels="from_now"`, unless each label can have rows of its own to be compared with."""
        cause = (
            "a row of one class is known to lack the others"
            if target.is_exclusive
            else "its labels depend on each other"
        )
        raise ValueError(f"new_labels='from_now' has no meaning for this {type(self).__name__}, as {cause}")

    def _params_by_label(self, target: Target) -> list[str]:
        """Return the arguments that list labels, or have a value for each."""
        return []

    def _check_as_a_part(self) -> None:
        """Refuse settings that would do nothing inside another model, which takes only this one's probabilities."""

    def _check_explainable(self) -> None:
        """Refuse a model whose log-odds are no sum over the features."""
        raise ValueError(f"{type(self).__name__} has no explain: its log-odds are no sum over the features")

    def _learned_priors(self) -> Array | None:
        """Return the priors of one target's classes that the posteriors hold, if they are known."""
        return None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from scratch.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        y : classes, lists of tags or a 0/1 matrix
            The class of each row. A multi-label model also takes each row's tags, or its row of a 0/1 matrix.
        sample_weight : array of shape (n_rows,), optional
            A weight scales the row's counts.
        """
        return self._fit(X, y, sample_weight, None)

    @OnlyIfAdditive
    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, *, new_labels: str = "absent_before"
    ) -> Self:
        """Add rows. The result is that of one `fit` on all rows so far.

        New classes and tags may come at any time; positions in `classes_` then move. The weights are estimated on first
        use, so many calls in a row cost only their counting.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        y : classes, lists of tags or a 0/1 matrix, as in `fit`
        classes : array, optional
            Adds classes that have no rows yet, or names the columns of a 0/1 matrix.
        sample_weight : array of shape (n_rows,), optional
        new_labels : {"absent_before", "from_now"}, default "absent_before"
            What the earlier rows say of this batch's new tags: that they lack them, or nothing, because they were never
            checked for them. A tag is new if it had no rows so far. "from_now" is for `BinaryRelevance`.

        Returns
        -------
        self
        """
        check_choice("new_labels", new_labels, NEW_LABELS)
        state = known = self._state
        batch = self._batch(X, y, sample_weight, classes, known)
        if batch is not None:
            if new_labels == "from_now":
                self._check_late_labels(batch.target)
            state = self._state_of(batch)
            if known:
                state = known.extended_from_now(state) if new_labels == "from_now" else known.extended(state)
            self._check_params_match_data(state.columns, state.target)
        self._state = state
        return self

    @OnlyIfAdditive
    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take out rows that were learned. The result is that of one `fit` on the other rows.

        Give the rows exactly as they were learned. A class, tag or category is removed with its last row. After
        `decay`, a `sample_weight` is the weight that a row has now. Without one, the model looks that up in its sample.

        The rows also leave the sample of training rows that a calibrated model keeps. If that sample held every
        training row, a row that is not in it is refused. Otherwise the sample ends up smaller than a new fit's.
        Rows that would take a count below zero are refused too. After a refusal, nothing has changed.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        y : classes, lists of tags or a 0/1 matrix, as in `fit`
        sample_weight : array of shape (n_rows,), optional

        Returns
        -------
        self
        """
        state = self._fitted_state()
        workers = self._workers()
        batch = self._batch(X, y, sample_weight, None, state)
        if batch is not None:
            if sample_weight is None and state.summary().has_decayed:
                batch = with_present_weights(batch, state.summary(), workers)
            self._state = forget_batch(state, batch, state.estimator._count(batch, workers), workers)
        return self

    @OnlyIfAdditive
    def decay(self, factor: float) -> Self:
        """Multiply the weight of all rows so far, so that later rows count for more.

        The result is that of one `fit` with those weights.

        Parameters
        ----------
        factor : float above 0, and at most 1

        Returns
        -------
        self
        """
        check_decay(factor)
        state = self._fitted_state().scaled(float(factor))
        if state.summary().statistics.total_weight < _LEAST_WEIGHT:
            raise ValueError(f"a factor of {factor!r} would leave the model's rows without weight: fit a new one")
        self._state = state
        return self

    @OnlyIfAdditive
    def relabel(self, changes: Any) -> Self:
        """Rename, join or drop labels. The result is that of one `fit` on the same rows with the changed labels.

        A row that has several of the tags that are joined must be counted only once. The model finds such rows in its
        sample. If that lacks some training rows, the joined counts are an estimate, and it warns.

        Parameters
        ----------
        changes : {old label: new label or None}
            All changes are made at once, so two names can be swapped. Labels that end with one name are joined.
            None drops a tag, and keeps its rows.

        Returns
        -------
        self
        """
        self._state = relabelled(self._fitted_state(), changes, self._workers())
        return self

    def predict(self, X: Any) -> Matrix:
        """Predict each row's class or labels.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)

        Returns
        -------
        predicted : array of shape (n_rows,), or 0/1 matrix of shape (n_rows, n_labels)
            Each row's class. For a multi-label target, a matrix, which is sparse unless Y was dense.
        """
        state, parameters, rows, workers = self._prepared(X)
        return state.target.decoded(parameters.decide(rows, workers))

    def predict_top_k(self, X: Any, k: int = 5, *, allowed: Any = None) -> tuple[Array, Array]:
        """Return each row's best labels or classes, without building a rows x labels array.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        k : int, default 5
        allowed : list of labels, or sparse matrix of shape (n_rows, n_labels), optional
            Choose only among these labels, or among each row's non-zero columns. The probabilities do not change.

        Returns
        -------
        positions : integer array of shape (n_rows, min(k, n_labels))
            Positions in `classes_`, best first. They are ranked by log-odds; ties go to the lower position.
            A row with fewer than k allowed labels is padded with -1, at probability 0.
        probabilities : array of the same shape
        """
        check_number("k", k, 1, whole=True)
        state, parameters, rows, workers = self._prepared(X)
        self._refuse_multidimensional(state, "predict_top_k")
        if allowed is None:
            return parameters.scorer.top_k(rows, int(k), workers)
        return parameters.scorer.top_k_among(rows, int(k), check_allowed(allowed, state.target, rows.n_rows), workers)

    @property
    def n_features_in_(self) -> int:
        """The number of columns of X."""
        return self._fitted_state().columns.n_features

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns of X, if it had names."""
        names = self._fitted_state().columns.names
        if names is None or not isinstance(names[0], str):
            raise AttributeError("feature_names_in_ exists only after fitting on named columns")
        return names

    def _fit(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Self:
        batch = self._batch(X, y, sample_weight, classes, None)
        if batch is None:
            raise ValueError(f"{type(self).__name__} cannot be fitted on 0 rows")
        self._check_params_match_data(batch.columns, batch.target)
        state = self._state_of(batch)
        state.get_parameters(self._workers())
        self._state = state
        return self

    def _state_of(self, batch: Batch) -> State:
        return replace(self._learn(batch, self._workers()), n_rows=int(np.count_nonzero(batch.weights)))

    def _batch(self, X: Any, y: Any, sample_weight: Any, classes: Any, known: State | None) -> Batch | None:
        """Check and encode training rows; return None if there are none."""
        self._check_params()
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        refuse_shuffled(X=X, y=y, sample_weight=sample_weight)
        if known and (change := first_difference(known.estimator._counting_params(), self._counting_params())):
            raise ValueError(f"the batches would be counted differently: {change}")
        encoder = self._encoder()
        workers = self._workers()
        X, found = encoder.read(X, known.columns if known else None, type(self).__name__)
        if X.shape[0] == 0 and np.shape(y)[:1] == (0,):
            return None
        weights = check_weights(sample_weight, X.shape[0])
        planned = known.columns if known else encoder.plan_columns(X, found, weights, workers)
        X, columns = encode_categories(X, found, planned, grow=True)
        rows = encoder.encode(X, columns, workers)
        target, labels = encode_labels(y, self._target_type(), classes, known=known.target.kind if known else None)
        if labels.n_rows != rows.n_rows:
            raise ValueError(f"X has {rows.n_rows} rows, but y has {labels.n_rows}")
        return Batch(rows, labels, weights, columns, target)

    def _prepared(self, X: Any) -> tuple[State, FittedParameters, Rows, Workers]:
        """Return what scoring X needs. The state is read once, so another thread may train meanwhile."""
        state = self._fitted_state()
        workers = self._workers()
        encoder = state.estimator._encoder()
        X, found = encoder.read(X, state.columns, type(self).__name__)
        X, _ = encode_categories(X, found, state.columns)
        return state, state.get_parameters(workers), encoder.encode(X, state.columns, workers), workers

    def _scores(self, X: Any, *, as_probabilities: bool = False) -> Array:
        """Return a score for each row and each label or class."""
        _, parameters, rows, workers = self._prepared(X)
        return parameters.scorer.scores(rows, workers, as_probabilities=as_probabilities)

    def _decided(self, X: Any) -> CSR:
        """Return the `_outcomes` that are predicted in each row, as 0/1 rows."""
        _, parameters, rows, workers = self._prepared(X)
        return parameters.decide(rows, workers)

    def _above(self, X: Any, min_probability: float) -> CSR:
        """Return the probabilities above a bound."""
        state, parameters, rows, workers = self._prepared(X)
        self._refuse_multidimensional(state, "predict_proba_above")
        return parameters.scorer.above(rows, np.full(state.target.n_labels, min_probability), workers)

    def _selected(self, X: Any, selection: PredictOptions) -> Predictions:
        return select(self, X, selection)

    def _ranked_and_decided(self, X: Any, k: int) -> tuple[Array, CSR]:
        """Return the positions of `predict_top_k` and the result of `_decided`, scoring each row once."""
        _, parameters, rows, workers = self._prepared(X)
        best, decided = parameters.rank_and_decide(rows, k, workers)
        return best, as_ones(decided)

    def _exact_match(self, X: Any, y: Any, sample_weight: Any) -> float:
        refuse_shuffled(X=X, y=y, sample_weight=sample_weight)
        target = self._fitted_state().target
        predicted = to_scipy(self._decided(X))[:, : target.n_labels]  # less any rejections
        truth = true_labels(y, target, are_tags=self._target_type() == "tags")
        if truth.shape[0] != predicted.shape[0]:
            raise ValueError(f"X has {predicted.shape[0]} rows, but y has {truth.shape[0]}")
        predicted.resize(truth.shape)
        all_right = np.diff((truth != predicted).indptr) == 0
        weights = check_weights(sample_weight, len(all_right))
        if not weights.any():
            raise ValueError("score needs at least one row with a sample_weight above zero")
        return float(np.average(all_right, weights=weights))

    def _outcomes(self) -> list[Label]:
        """Return the labels or classes that can be predicted."""
        return self._fitted_state().target.labels()

    @staticmethod
    def _refuse_multidimensional(state: State, method: str) -> None:
        if state.target.kind == "multidimensional":
            raise ValueError(f"{method} has no meaning for a multi-dimensional target: use predict or predict_proba")


def check_decay(factor: Any) -> None:
    if isinstance(factor, bool) or not (isinstance(factor, Real) and 0 < float(factor) <= 1):
        raise ValueError(f"the factor of decay must be a number above 0 and at most 1, not {factor!r}")
