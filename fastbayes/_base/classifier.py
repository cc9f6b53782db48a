"""The base of every classifier: it owns reading, training and deciding."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np

from fastbayes._base.forgetting import forget_batch, with_present_weights
from fastbayes._base.label_names import with_names, with_relabelled_names, with_restored_names, without_names
from fastbayes._base.model import Model, OnlyIfAdditive
from fastbayes._base.predictions import Predictions
from fastbayes._base.reading import read_batch
from fastbayes._base.relabelling import relabelled
from fastbayes._base.selection import PredictOptions, refuse_multidimensional, select
from fastbayes._base.settings import Settings
from fastbayes._base.state import State
from fastbayes._inputs.categories import encode_categories
from fastbayes._inputs.encoders import Encoder, Rows
from fastbayes._inputs.matrices import check_weights
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._statistics.batch import Batch
from fastbayes._support.csr import as_ones, to_scipy
from fastbayes._support.dask_collections import refuse_shuffled
from fastbayes._support.params import check_choice, check_number, first_difference
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label, Matrix, SparseMatrix
from fastbayes._targets.alignment import true_labels
from fastbayes._targets.allowed import check_allowed

NEW_LABELS = ("absent_before", "from_now")
_LEAST_WEIGHT = 1e-30


class Classifier(Model):
    """Checks X and y, and runs its learner's steps: encode, count and estimate."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, classes: Any = None) -> Self:
        """Learn from scratch.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        y : classes, lists of tags or a 0/1 matrix
            The class of each row. A multi-label model also takes each row's tags, or its row of a 0/1 matrix.
        sample_weight : array of shape (n_rows,), optional
            A weight scales the row's counts.
        classes : array, optional
            Adds classes that have no rows, or names the columns of a 0/1 matrix.
        """
        workers = self._workers()
        blank, batch = self._read(X, y, sample_weight, classes, None)
        if batch is None:
            raise ValueError(f"{type(self).__name__} cannot be fitted on 0 rows")
        blank.learner.check_data(batch.columns, batch.target)
        statistics = blank.learner.counting.count(batch, workers)
        self._state = blank.of_batch(batch, statistics, workers).fitted_to(batch, workers)
        return self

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
        self._state = self._extended(self._state, X, y, classes, sample_weight, new_labels)
        return self

    @OnlyIfAdditive
    @contextmanager
    def labels_from_now(self) -> Iterator[Self]:
        """Let several calls of `partial_fit` act as one call with `new_labels="from_now"`.

        Use it as `with model.labels_from_now() as later:`, and give the batches to `later`. The model takes them in at
        the end of the block, unless that ends with an error.
        """
        known = self.state_
        known.check_late_labels(known.target)
        earlier = without_names(known, self._workers())
        later = copy(self)
        later._state = earlier.scaled(0)
        yield later
        names = known.label_names | later.state_.label_names
        added = without_names(later.state_, self._workers())
        self._state = with_names(earlier.extended_from_now(added), names, self._workers())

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
        state = self.state_
        workers = self._workers()
        _, batch = self._read(X, y, sample_weight, None, state)
        if batch is not None:
            if sample_weight is None and state.summary().has_decayed:
                batch = with_present_weights(batch, state.summary(), workers)
            self._state = forget_batch(state, batch, workers)
        return self

    @OnlyIfAdditive
    def decay(self, factor: float) -> Self:
        """Multiply the weight of all rows so far, so that later rows count for more.

        The result is that of one `fit` with those weights. The names of labels keep their weight.

        Parameters
        ----------
        factor : float above 0, and at most 1

        Returns
        -------
        self
        """
        check_decay(factor)
        state = self.state_.scaled(float(factor))
        if state.summary().statistics.total_weight < _LEAST_WEIGHT:
            raise ValueError(f"a factor of {factor!r} would leave the model's rows without weight: fit a new one")
        self._state = with_restored_names(state, 1 - float(factor), self._workers())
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
            None drops a tag, and keeps its rows. A name from `label_names` follows its label.

        Returns
        -------
        self
        """
        workers = self._workers()
        self._state = with_relabelled_names(relabelled(self.state_, changes, workers), changes, workers)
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
        return state.learner.decoded(parameters.decide(rows, workers), state.target)

    def predict_proba(self, X: Any) -> Any:
        """Return the probability of every class or label.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)

        Returns
        -------
        probabilities : array of shape (n_rows, n_labels)
            For a multi-dimensional target, a list with an array for each dimension.
        """
        state, parameters, rows, workers = self._prepared(X)
        probabilities = parameters.scorer.scores(rows, workers, as_probabilities=True)
        if state.target.kind == "multidimensional":
            return np.split(probabilities, state.target.class_offsets[1:-1], axis=1)
        return probabilities

    def predict_proba_above(self, X: Any, min_probability: float) -> SparseMatrix:
        """Return only the probabilities above a bound, without building the dense array.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        min_probability : float from 0 to 1

        Returns
        -------
        probabilities : `csr_array` of shape (n_rows, n_labels)
        """
        check_number("min_probability", min_probability, 0, 1)
        state, parameters, rows, workers = self._prepared(X)
        refuse_multidimensional(state.target, "predict_proba_above")
        thresholds = np.full(state.target.n_labels, float(min_probability))
        return to_scipy(parameters.scorer.select(rows, workers, thresholds=thresholds).above, hand_over=True)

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
        refuse_multidimensional(state.target, "predict_top_k")
        among = None if allowed is None else check_allowed(allowed, state.target, rows.n_rows)
        return parameters.scorer.select(rows, workers, k=int(k), allowed=among)[:2]

    def predict_with_top_k(self, X: Any, k: int = 5) -> tuple[SparseMatrix, Array]:
        """Return what is predicted and what ranks best, from one scoring of the rows.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        k : int, default 5

        Returns
        -------
        predicted : 0/1 `csr_array` with a column for each of `outcomes_`
        positions : integer array, as `predict_top_k` gives it
        """
        check_number("k", k, 1, whole=True)
        _, parameters, rows, workers = self._prepared(X)
        best, decided = parameters.rank_and_decide(rows, int(k), workers)
        return to_scipy(as_ones(decided)), best

    def select(
        self,
        X: Any,
        k: int | None = None,
        threshold: float | None = None,
        review_above: float | None = None,
        allowed: Any = None,
    ) -> Predictions:
        """Choose each row's labels as the command `predict` does. With no option, they are those of `predict`.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        k : int, optional
            Take the k best labels; with a `threshold`, only those of them that are above it.
        threshold : float, optional
            In the place of the model's.
        review_above : float, optional
            List apart the labels between this and the threshold.
        allowed : list of labels, or sparse matrix of shape (n_rows, n_labels), optional

        Returns
        -------
        predictions : named tuple
            `indptr` marks off each row's `positions` in `outcomes_` and their `probabilities`, best first. `review` has
            the same form.
        """
        if k is not None:
            check_number("k", k, 1, whole=True)
        state, parameters, rows, workers = self._prepared(X)
        return select(parameters, state.target, rows, PredictOptions(k, threshold, review_above, allowed), workers)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows whose class, or whose labels, are all right.

        A true tag that the model never saw is a miss, and so is a rejected row.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        y : classes, lists of tags or a 0/1 matrix, as in `fit`
        sample_weight : array of shape (n_rows,), optional

        Returns
        -------
        exact_match : float
        """
        refuse_shuffled(X=X, y=y, sample_weight=sample_weight)
        state, parameters, rows, workers = self._prepared(X)
        target = state.target
        predicted = to_scipy(parameters.decide(rows, workers))[:, : target.n_labels]  # less any rejections
        truth = true_labels(y, target, are_tags=state.learner.target_type == "tags")
        if truth.shape[0] != predicted.shape[0]:
            raise ValueError(f"X has {predicted.shape[0]} rows, but y has {truth.shape[0]}")
        predicted.resize(truth.shape)
        all_right = np.diff((truth != predicted).indptr) == 0
        weights = check_weights(sample_weight, len(all_right))
        if not weights.any():
            raise ValueError("score needs at least one row with a sample_weight above zero")
        return float(np.average(all_right, weights=weights))

    @property
    def outcomes_(self) -> list[Label]:
        """All that can be predicted, in one list: the classes or labels, and then any `reject_label`."""
        state = self.state_
        return state.learner.outcomes(state.target)

    @property
    def n_features_in_(self) -> int:
        """The number of columns of X."""
        return self.state_.columns.n_features

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns of X, if it had names."""
        names = self.state_.columns.names
        if names is None or not isinstance(names[0], str):
            raise AttributeError("feature_names_in_ exists only after fitting on named columns")
        return names

    def _blank_state(self, X: Any, known: State | None) -> State:
        """Return a state with the present arguments, and no rows."""
        # The model inside a `TextClassifier` may be trained by itself, and then still serves it.
        return State(Settings.of(self), hashing=self._state.hashing if self._state else None)

    def _encoder(self, state: State, workers: Workers) -> Encoder:
        return state.learner.counting.encoder

    def _read(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, known: State | None
    ) -> tuple[State, Batch | None]:
        """Check the arguments and the training rows. Return a blank state for them, and the rows if there are any."""
        self.check_params()
        blank = state = self._blank_state(X, known)
        if known is not None:
            change = first_difference(known.counting_params(), blank.counting_params())
            if change:
                raise ValueError(f"the batches would be counted differently: {change}")
            state = replace(blank, columns=known.columns, target=known.target)
        fixed = blank.learner.known_classes()
        workers = self._workers()
        encoder = self._encoder(blank, workers)
        return blank, read_batch(X, y, sample_weight, classes if fixed is None else fixed, encoder, state, workers)

    def _extended(
        self, known: State | None, X: Any, y: Any, classes: Any, sample_weight: Any, new_labels: str
    ) -> State | None:
        """Return the state of the known rows and these."""
        check_choice("new_labels", new_labels, NEW_LABELS)
        workers = self._workers()
        blank, batch = self._read(X, y, sample_weight, classes, known)
        if batch is None:
            return known
        if new_labels == "from_now":
            blank.check_late_labels(batch.target)
        state = blank.of_batch(batch, blank.learner.counting.count(batch, workers), workers)
        if known and new_labels == "from_now":  # a tag that has only a name is new
            state = with_names(without_names(known, workers).extended_from_now(state), known.label_names, workers)
        elif known:
            state = known.extended(state)
        state.learner.check_data(state.columns, state.target)
        return state

    def _prepared(self, X: Any) -> tuple[State, FittedParameters, Rows, Workers]:
        """Return what scoring X needs. The state is read once, so another thread may train meanwhile."""
        state = self.state_
        workers = self._workers()
        encoder = self._encoder(state, workers)
        X, found = encoder.read(X, state.columns, type(self).__name__)
        X, _ = encode_categories(X, found, state.columns)
        return state, state.get_parameters(workers), encoder.encode(X, state.columns, workers), workers

    def _scores(self, X: Any, *, as_probabilities: bool = False) -> Array:
        """Return a score for each row and each label or class."""
        _, parameters, rows, workers = self._prepared(X)
        return parameters.scorer.scores(rows, workers, as_probabilities=as_probabilities)


def check_decay(factor: Any) -> None:
    if isinstance(factor, bool) or not (isinstance(factor, Real) and 0 < float(factor) <= 1):
        raise ValueError(f"the factor of decay must be a number above 0 and at most 1, not {factor!r}")
