"""The base of the multi-label estimators."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from fastbayes._base.clones import with_tags_of
from fastbayes._base.explanations import Explaining
from fastbayes._base.predictor import ExactMatchScore
from fastbayes._base.selection import PredictOptions, select
from fastbayes._base.settings import base_of
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.explaining import one_vs_rest_log_odds
from fastbayes._support.params import check_number
from fastbayes._support.types import Label
from fastbayes._targets.allowed import check_allowed
from fastbayes.naive.info_weighted import InfoWeightedNB


class MultiLabelClassifier(ExactMatchScore, Explaining):
    """Presents the results of a `MultiLabelLearner` in the form that Y had."""

    estimator: BaseEstimator | None
    calibrate: bool | str
    target_type: str

    default_estimator = InfoWeightedNB

    @property
    def target_type_(self) -> str:
        """How Y was read: "tags", "indicator", "single" or "multidimensional"."""
        return self.state_.target.kind

    def predict_labels(
        self, X: Any, *, allowed: Any = None, at_least: int = 0, at_most: int | None = None
    ) -> list[list[Label]]:
        """Predict each row's labels, by name.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        allowed : list of labels, or sparse matrix of shape (n_rows, n_labels), optional
            Give only these labels, or each row's non-zero columns. Of classes, a row gets the best that is allowed.
        at_least : int, default 0
            Top a row up to so many labels, with its next best allowed ones. `min_precision` does not cover those.
        at_most : int, optional
            Cut a row to so many labels, its most probable ones.

        Returns
        -------
        labels : list of lists
            Values of `classes_`, in the order of `classes_`.
        """
        state, parameters, rows, workers = self._prepared(X)
        among = None if allowed is None else check_allowed(allowed, state.target, rows.n_rows)
        if bounds := PredictOptions(at_least=at_least, at_most=at_most).bounds(parameters, state.target):
            return state.target.labels_in(parameters.decide_within(rows, bounds, among, workers))
        if among is None:
            return state.target.labels_in(parameters.decide(rows, workers))
        return state.target.labels_in(parameters.decide_among(rows, among, workers))

    def predict_with_review(
        self, X: Any, review_above: float, *, threshold: float | None = None, allowed: Any = None
    ) -> tuple[list[list[Label]], list[list[Label]]]:
        """Predict each row's labels, and list the doubtful ones for a person to review.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        review_above : float from 0 to the threshold
        threshold : float, optional
            In the place of `threshold_`, for this call.
        allowed : list of labels, or sparse matrix of shape (n_rows, n_labels), optional
            As in `predict_labels`.

        Returns
        -------
        labels : list of lists
            The labels whose probability is above the threshold, best first.
        review : list of lists
            The other labels whose probability is above `review_above`, best first.
        """
        check_number("review_above", review_above, 0, 1)
        state, parameters, rows, workers = self._prepared(X)
        target = state.target
        found = select(parameters, target, rows, PredictOptions(None, threshold, review_above, allowed), workers)
        assert found.review is not None
        labels, review = (CSR(*part[:3], target.n_labels) for part in (found, found.review))
        return target.labels_in(labels), target.labels_in(review)

    def decision_function(self, X: Any) -> Array | list[Array]:
        """Return the log-odds of every label.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)

        Returns
        -------
        log_odds : array of shape (n_rows, n_labels)
            Shaped like `predict_proba`. For one target of two classes, only the second class's: (n_rows,).
        """
        state, parameters, rows, workers = self._prepared(X)
        scores = parameters.scorer.scores(rows, workers)
        target = state.target
        if not target.is_exclusive:
            return scores
        log_odds = [one_vs_rest_log_odds(classes) for classes in np.split(scores, target.class_offsets[1:-1], axis=1)]
        if target.kind == "multidimensional":
            return log_odds
        return log_odds[0][:, 1] if target.n_labels == 2 else log_odds[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.target_tags.multi_output = True
        return with_tags_of(base_of(self), tags)
