"""Fit and ask other classifiers, of this package or any other, which get X as the caller gave it."""

import copy
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from fastbayes._base.classifier import Classifier
from fastbayes._inputs.raw import RawInput
from fastbayes._kernels.support.types import Array
from fastbayes._support.errors import RowError
from fastbayes._support.lookup import find_named

IMPOSSIBLE = -745.0
"""Stands for ln 0 from another library. No float64 above 0 has a lower logarithm."""


def check_classifier(estimator: BaseEstimator, *methods: str, refitted: bool) -> None:
    """Refuse anything but a classifier with one of the methods. One that is `refitted` must not be frozen."""
    if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__") or not is_classifier(estimator):
        raise ValueError(f"estimator must be a classifier, such as GaussianNB(), not {estimator!r:.60}")
    if not any(hasattr(estimator, method) for method in methods):
        raise ValueError(f"estimator must have {' or '.join(methods)}, which {type(estimator).__name__} lacks")
    if refitted and isinstance(estimator, FrozenEstimator):
        raise ValueError("estimator cannot be frozen: it is fitted many times, each time to other rows or labels")
    if isinstance(estimator, Classifier):
        estimator.check_params()


def ignores_priors(estimator: BaseEstimator) -> bool:
    """Return whether a classifier's posteriors hold no priors, as those of a complement model do not."""
    from sklearn.naive_bayes import ComplementNB

    return (
        estimator._learner().ignores_priors()
        if isinstance(estimator, Classifier)
        else isinstance(estimator, ComplementNB)
    )


def with_tags_of(estimator: BaseEstimator, tags: Tags) -> Tags:
    """Say that a model takes the input that the estimator inside it takes."""
    inner = get_tags(estimator)
    tags.input_tags = inner.input_tags
    tags.classifier_tags.poor_score = inner.classifier_tags.poor_score
    return tags


def fitted_clone(
    estimator: BaseEstimator, rows: RawInput, y: Array, weights: Array, classes: Array | None = None
) -> BaseEstimator:
    """Fit a copy. One of this package also learns of the `classes` that y lacks, so that its priors still fit."""
    if isinstance(estimator, FrozenEstimator):
        check_is_fitted(estimator)
        return estimator.estimator
    model = clone(estimator)
    y = np.array(y.tolist()) if y.dtype == object and not isinstance(y[0], str) else y
    if isinstance(model, Classifier):
        model._learner().check_as_a_part()
        model.set_params(n_jobs=rows.workers.n_jobs, verbose=False)
        return Classifier.fit(model, rows.X, y, weights, classes=classes)  # a subclass's `fit` may not take classes
    if (weights == 1).all():
        return model.fit(rows.X, y)
    if not has_fit_parameter(model, "sample_weight"):
        raise ValueError(f"sample_weight would do nothing: {type(model).__name__}.fit does not take it")
    return model.fit(rows.X, y, sample_weight=weights.copy())


def log_posteriors(model: BaseEstimator, rows: RawInput, classes: Array) -> Array:
    """Return ln P(class | x) for `classes`, up to a term of the row. Without probabilities, margins stand in."""
    if isinstance(model, Classifier):
        model = copy.copy(model).set_params(n_jobs=rows.workers.n_jobs, verbose=False)
    scores = np.full((rows.n_rows, len(classes)), -np.inf)
    if rows.n_rows:
        scores[:, find_named(np.asarray(model.classes_), classes)] = _own_scores(model, rows.X)
    if np.isnan(scores).any():
        raise RowError("X", np.isnan(scores).any(axis=1).argmax(), f"{type(model).__name__} gave a probability of NaN")
    return np.where(scores == -np.inf, IMPOSSIBLE, scores)


def _own_scores(model: BaseEstimator, X: Any) -> Array:
    with np.errstate(divide="ignore"):
        if hasattr(model, "predict_log_proba"):
            return model.predict_log_proba(X)
        if hasattr(model, "predict_proba"):
            return np.log(model.predict_proba(X))
    margins = model.decision_function(X)
    if margins.ndim == 2 and "ovo" in (value for value in model.get_params().values() if isinstance(value, str)):
        raise ValueError("decision_function_shape='ovo' gives margins of pairs, not of classes: use 'ovr'")
    return margins if margins.ndim == 2 else np.column_stack([np.zeros_like(margins), margins])
