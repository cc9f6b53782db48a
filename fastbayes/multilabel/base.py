"""The base of the multi-label models, which hold a naive model's likelihood or else fit clones of any classifier."""

from abc import abstractmethod
from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags

from fastbayes._base.bayes_classifier import GenerativeClassifier
from fastbayes._base.classifier import Classifier
from fastbayes._base.clones import check_classifier, with_tags_of
from fastbayes._base.explanations import feature_contributions
from fastbayes._base.selection import PredictOptions
from fastbayes._base.state import State
from fastbayes._calibration.independent import IndependentScorer, ScorerOptions
from fastbayes._calibration.thresholds import ThresholdRule, check_fits_target
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.encoders import Encoder, RawEncoder
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.explaining import one_vs_rest_log_odds
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._statistics.base import LabelTotals
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import to_scipy
from fastbayes._support.params import check_choice, check_number, params_of
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label, Matrix, SparseMatrix
from fastbayes._targets.allowed import check_allowed
from fastbayes._targets.target import KINDS, Target
from fastbayes.multilabel.cloning import independent_clones
from fastbayes.multilabel.training import Training
from fastbayes.naive.info_weighted import InfoWeightedNB
from fastbayes.naive.likelihood import Likelihood


class MultiLabelClassifier(Classifier):
    """Counts all labels at once with one likelihood ("fused"), and presents the results in the form that Y had."""

    estimator: BaseEstimator | None
    calibrate: bool | str
    target_type: str

    @abstractmethod
    def _estimate(self, training: Training, workers: Workers) -> FittedParameters: ...

    @property
    def target_type_(self) -> str:
        """How Y was read: "tags", "indicator", "single" or "multidimensional"."""
        return self._fitted_state().target.kind

    def predict_labels(self, X: Any, *, allowed: Any = None) -> list[list[Label]]:
        """Predict each row's labels, by name.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        allowed : list of labels, or sparse matrix of shape (n_rows, n_labels), optional
            Give only these labels, or each row's non-zero columns. Of classes, a row gets the best that is allowed.

        Returns
        -------
        labels : list of lists
            Values of `classes_`, in the order of `classes_`.
        """
        state, parameters, rows, workers = self._prepared(X)
        if allowed is None:
            return state.target.labels_in(parameters.decide(rows, workers))
        among = check_allowed(allowed, state.target, rows.n_rows)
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
        model = copy(self)  # so that the labels' names and positions are of one state
        found = model._selected(X, PredictOptions(None, threshold, review_above, allowed))
        target = model._fitted_state().target
        assert found.review is not None
        labels, review = (CSR(*part[:3], target.n_labels) for part in (found, found.review))
        return target.labels_in(labels), target.labels_in(review)

    def predict_proba(self, X: Any) -> Array | list[Array]:
        """Return the probability of every label.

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
        return _by_target(probabilities, state.target) if state.target.kind == "multidimensional" else probabilities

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
        return to_scipy(self._above(X, float(min_probability)), hand_over=True)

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
        log_odds = [one_vs_rest_log_odds(classes) for classes in _by_target(scores, target)]
        if target.kind == "multidimensional":
            return log_odds
        return log_odds[0][:, 1] if target.n_labels == 2 else log_odds[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows whose labels are all right. A true tag that the model never saw is a miss.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        y : classes, lists of tags or a 0/1 matrix, as in `fit`
        sample_weight : array of shape (n_rows,), optional

        Returns
        -------
        exact_match : float
        """
        return self._exact_match(X, y, sample_weight)

    def explain(self, X: Any, label: Label) -> tuple[Matrix, Array]:
        """Split the log-odds of one label or class among the features of each row.

        Under calibration the contributions are those of the evidence, rescaled. A class is compared with each row's
        strongest other class.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        label : a value of `classes_`; for a multi-dimensional target, (column, class)

        Returns
        -------
        contributions : `csr_array` if X is sparse, else an array, of shape (n_rows, n_features)
        remainder : array of shape (n_rows,)
            The prior, absent features and other labels. With a row's contributions, it sums to the log-odds.
        """
        self._fitted_state().estimator._check_explainable()
        return feature_contributions(self, X, label)

    def _base(self) -> BaseEstimator:
        return InfoWeightedNB() if self.estimator is None else self.estimator

    def _max_features(self) -> int | None:
        return None

    def _likelihood(self) -> Likelihood | None:
        """Return the base estimator's likelihood, or None if that estimator must be cloned for each label."""
        base = self._base()
        holds_one = isinstance(base, GenerativeClassifier) and hasattr(base, "_likelihood")
        likelihood = base._likelihood() if holds_one else None
        return likelihood if likelihood and likelihood.can_fuse(self._max_features()) else None

    def _threshold_rule(self) -> ThresholdRule:
        return ThresholdRule()

    def _encoder(self) -> Encoder:
        likelihood = self._likelihood()
        return likelihood.encoder if likelihood else RawEncoder()

    def _learn(self, batch: Batch, workers: Workers) -> State:
        if self._likelihood():
            return super()._learn(batch, workers)
        return State(clone(self), batch.columns, batch.target, (), self._estimate(batch, workers))

    def _count(self, batch: Batch, workers: Workers) -> TrainingSummary:
        likelihood = self._likelihood()
        assert likelihood is not None
        return TrainingSummary.of(batch, likelihood.count(batch, workers))

    def _independent_scorer(self, training: Training, options: ScorerOptions, workers: Workers) -> IndependentScorer:
        """Estimate a scorer in which no label sees another. Each multi-label model builds on one."""
        if isinstance(training, Batch):
            return independent_clones(self._base(), training, options, workers)
        likelihood = self._likelihood()
        assert likelihood is not None
        return likelihood.estimate(training, self._base()._priors(), options, workers)

    def _is_calibrated(self) -> bool:
        if self.calibrate != "auto":
            return bool(self.calibrate)
        likelihood = self._likelihood()
        return likelihood is not None and likelihood.is_calibrated_by_default

    def _needs_sample(self) -> bool:
        return self._is_calibrated() or self._threshold_rule().measure() is not None

    def _sample_budget(self) -> int:
        likelihood = self._likelihood()
        return likelihood.sample_budget() if likelihood and self._is_calibrated() else 0

    def _why_not_additive(self) -> str | None:
        likelihood = self._likelihood()
        return likelihood.why_not_additive() if likelihood else "it fits clones of its estimator"

    def _counting_params(self) -> dict[str, object]:
        likelihood = self._likelihood()
        of_base = likelihood.counting_params() if likelihood else {"fused": False}
        sample = {"the need of a sample, for calibrate or a tuned threshold,": self._needs_sample()}
        return {"estimator": type(self._base()).__name__, **of_base, **sample}

    def _all_params(self) -> dict[str, object]:
        return super()._all_params() | {"estimator": type(self._base()).__name__} | params_of(self._base())

    def _check_params(self) -> None:
        check_classifier(self._base(), "predict_proba", "decision_function", refitted=True)
        check_choice("calibrate", self.calibrate, ("auto", True, False))
        check_choice("target_type", self.target_type, ("auto", *KINDS))
        self._threshold_rule().check()
        likelihood = self._likelihood()
        if likelihood and self._is_calibrated():
            self._base()._priors().check_for_calibration()
        elif likelihood:
            likelihood.check_without_calibration()

    def _check_params_match_data(self, columns: Columns, target: Target) -> None:
        check_fits_target(self._threshold_rule().threshold, target)
        if self._likelihood():
            self._base()._check_params_match_data(columns, target)

    def _params_by_label(self, target: Target) -> list[str]:
        return self._base()._params_by_label(target) + ["threshold"] * self._threshold_rule().is_by_label(target)

    def _check_explainable(self) -> None:
        if not self._likelihood():
            raise ValueError("explain needs a fused naive model, but this one fits clones of its estimator")

    def _learned_priors(self) -> Array | None:
        state = self._fitted_state()
        base = state.estimator._base()
        if state.summaries:
            return base._priors().of_classes(state.summary().statistics, state.target)
        if not isinstance(base, GenerativeClassifier) or base._priors().value is None or self._is_calibrated():
            return None
        return base._priors().of_classes(LabelTotals(np.empty(0), 0.0), state.target)  # stated ones need no counts

    def _as_in_format_1(self) -> Self:
        base = self._base()
        old_base = base._as_in_format_1() if self._likelihood() else base
        return self if old_base is base else copy(self).set_params(estimator=old_base)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.target_tags.multi_output = True
        return with_tags_of(self._base(), tags)

    def _target_type(self) -> str:
        return self.target_type


def _by_target(scores: Array, target: Target) -> list[Array]:
    return np.split(scores, target.class_offsets[1:-1], axis=1)
