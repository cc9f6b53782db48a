"""The ways in which every fitted model scores rows."""

from typing import Any

import numpy as np

from fastbayes._base.model import Model
from fastbayes._base.predictions import Predictions
from fastbayes._base.selection import PredictOptions, refuse_multidimensional, select
from fastbayes._base.state import State
from fastbayes._inputs.categories import encode_categories
from fastbayes._inputs.encoders import Encoder, Rows
from fastbayes._inputs.matrices import check_weights
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._support.csr import as_ones, to_scipy
from fastbayes._support.dask_collections import refuse_shuffled
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label, Matrix, SparseMatrix
from fastbayes._targets.alignment import refuse_all_unseen, true_labels
from fastbayes._targets.allowed import check_allowed
from fastbayes._targets.target import Target


class Predictor(Model):
    """Encodes X, and asks the state's scorer."""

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
        *,
        at_least: int = 0,
        at_most: int | None = None,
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
        at_least : int, default 0
            Top a row up to so many labels with its next best ones, which then leave the review. Not with `k`.
        at_most : int, optional
            Cut a row to so many labels, its most probable ones. The others go to the review. Not with `k`.

        Returns
        -------
        predictions : named tuple
            `indptr` marks off each row's `positions` in `outcomes_` and their `probabilities`, best first. `review` has
            the same form.
        """
        if k is not None:
            check_number("k", k, 1, whole=True)
        state, parameters, rows, workers = self._prepared(X)
        options = PredictOptions(k, threshold, review_above, allowed, at_least, at_most)
        return select(parameters, state.target, rows, options, workers)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows whose class is right. It refuses 20 or more rows if it knows none of their classes.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        y : array of shape (n_rows,)
        sample_weight : array of shape (n_rows,), optional

        Returns
        -------
        accuracy : float
        """
        refuse_shuffled(X=X, y=y, sample_weight=sample_weight)
        target = self.state_.target
        predicted = true_labels(self.predict(X), target)[:, : target.n_labels]  # a subclass may have its own `predict`
        return _share_right(true_labels(y, target), predicted, target, sample_weight)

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

    def _encoder(self, state: State, workers: Workers) -> Encoder:
        return state.learner.counting.encoder

    def _prepared(self, X: Any) -> tuple[State, FittedParameters, Rows, Workers]:
        """Return what scoring X needs. The state is read once, so another thread may train meanwhile."""
        state, parameters, rows, workers = self._encoded(X)
        vectors = self._encoder(state, workers).vectors(X)
        return state, parameters, parameters.for_scoring(rows, workers, vectors), workers

    def _encoded(self, X: Any) -> tuple[State, FittedParameters, Rows, Workers]:
        """As `_prepared`, but the rows still have all the entries and columns of X."""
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


class ExactMatchScore(Predictor):
    """For the models whose predictions scikit-learn's accuracy cannot take: tags, and rejected rows."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows whose class, or whose labels, are all right.

        A true tag that the model never saw is a miss, and so is a rejected row. It refuses 20 or more rows if it
        knows none of their labels.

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
        return _share_right(truth, predicted, target, sample_weight)


def _share_right(truth: SparseMatrix, predicted: SparseMatrix, target: Target, sample_weight: Any) -> float:
    if truth.shape[0] != predicted.shape[0]:
        raise ValueError(f"X has {predicted.shape[0]} rows, but y has {truth.shape[0]}")
    refuse_all_unseen(truth, target)
    predicted.resize(truth.shape)
    all_right = np.diff((truth != predicted).indptr) == 0
    weights = check_weights(sample_weight, len(all_right))
    if not weights.any():
        raise ValueError("score needs at least one row with a sample_weight above zero")
    return float(np.average(all_right, weights=weights))
