"""What the rules need to know of a classifier: its priors, and its posteriors on rows that it did not learn from."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from fastbayes._base.classifier import Classifier
from fastbayes._base.clones import fitted_clone, ignores_priors, log_posteriors
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import LabelTotals
from fastbayes._statistics.batch import Batch
from fastbayes._support.errors import list_first
from fastbayes._support.lookup import find_named
from fastbayes.decision.weighing import Evidence

_FOLDS = 5


def priors_of(model: BaseEstimator, totals: LabelTotals, classes: Array, *, in_posterior: bool) -> Array:
    """Return the priors that a model states, else the class frequencies. A complement model's posteriors hold none."""
    from sklearn.pipeline import Pipeline

    while isinstance(model, Pipeline) or hasattr(model, "best_estimator_"):
        model = model[-1] if isinstance(model, Pipeline) else model.best_estimator_
    if in_posterior and ignores_priors(model):
        return np.ones(len(classes))
    if isinstance(model, Classifier):
        state = model.state_
        scorer = state.get_parameters(model._workers()).scorer
        learned = state.learner.learned_priors(state.label_totals(), state.target, scorer)
        if learned is not None:
            return learned
    for name, plain in ("class_prior_", np.asarray), ("priors_", np.asarray), ("class_log_prior_", np.exp):
        if hasattr(model, name):
            priors = np.zeros(len(classes))
            priors[find_named(np.asarray(model.classes_), classes)] = plain(getattr(model, name))
            return priors
    weighted = totals.label_weights
    if in_posterior and (class_weight := getattr(model, "class_weight", None)):
        is_balanced = isinstance(class_weight, str)
        weighted = np.sign(weighted) if is_balanced else weighted * [class_weight.get(k, 1) for k in classes.tolist()]
    return weighted / weighted.sum()


def out_of_sample(estimator: BaseEstimator, batch: Batch, totals: LabelTotals, needed: Array) -> Evidence:
    """Score each row by a model that has not seen it. The classes at `needed` must have rows."""
    (classes,) = batch.target.classes
    truth = batch.labels.indices.astype(np.intp)
    empty = needed[totals.label_weights[needed] == 0]
    if len(empty):
        raise ValueError(
            f"this rule measures the errors on the class {list_first(classes[empty])}, but y has no such rows"
        )
    if isinstance(estimator, FrozenEstimator):
        return Evidence(log_posteriors(estimator.estimator, batch.X, classes), truth, batch.weights)
    # Dealt out in order of class, every fold gets its share of each.
    order = np.argsort(truth, kind="stable")
    order = order[batch.weights[order] > 0]
    scores = np.zeros((len(truth), len(classes)))
    for fold in range(min(_FOLDS, len(order)) if len(order) > 1 else 0):
        held = np.sort(order[fold::_FOLDS])
        kept = np.sort(np.delete(order, slice(fold, None, _FOLDS)))
        model = fitted_clone(estimator, batch.X.taken(kept), classes[truth[kept]], batch.weights[kept], classes)
        scores[held] = log_posteriors(model, batch.X.taken(held), classes)
    return Evidence(scores, truth, batch.weights)
