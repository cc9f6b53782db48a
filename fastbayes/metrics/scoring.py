"""Scorers for scikit-learn's model selection."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.utils.validation import check_is_fitted

from fastbayes._support.params import check_number
from fastbayes._targets.alignment import refuse_all_unseen, true_labels
from fastbayes.metrics.ranking import precision_at_k, propensities_in, propensity_scored_precision_at_k


def top_k_scorer(metric: Callable[..., float] = precision_at_k, k: int = 1) -> Callable[[Any, Any, Any], float]:
    """Return a scikit-learn scorer that measures `predict_top_k`, and so builds no rows x labels array.

    It takes y in any form that `fit` takes, lists of tags too. A true tag that a fold's model never saw is a miss.
    The model may be the last step of a `Pipeline`, or the best of a search.

    Parameters
    ----------
    metric : function, default `precision_at_k`
        It is called as `metric(Y, positions, k=k)` with a sparse 0/1 matrix, and more must be better.
        `propensity_scored_precision_at_k` also gets the propensities of the model's own training rows.
    k : int, default 1

    Returns
    -------
    scorer : function of (model, X, y)
    """
    if not callable(metric):
        raise ValueError(f"metric must be a function, such as fastbayes.metrics.recall_at_k, not {metric!r:.60}")
    check_number("k", k, 1, whole=True)
    return _TopKScorer(metric, k)


@dataclass(frozen=True, repr=False)
class _TopKScorer:
    """Unlike a closure, it can be pickled with a search."""

    metric: Callable[..., float]
    k: int

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        model, X = _innermost(estimator, X)
        positions = model.predict_top_k(X, self.k)[0]
        state = model.state_
        truth = true_labels(y, state.target, are_tags=state.learner.target_type == "tags")
        if truth.shape[0] != len(positions):
            raise ValueError(f"X has {len(positions)} rows, but y has {truth.shape[0]}")
        refuse_all_unseen(truth, state.target)
        if self.metric is not propensity_scored_precision_at_k:
            return self.metric(truth, positions, k=self.k)
        if (totals := state.rows_by_label()) is None:
            raise ValueError(f"propensities need each label's training rows, which this {type(model).__name__} lacks")
        return self.metric(truth, positions, propensities_in(totals, truth.shape[1]), k=self.k)

    def __repr__(self) -> str:
        return f"top_k_scorer({getattr(self.metric, '__name__', self.metric)}, k={self.k})"


def _innermost(estimator: Any, X: Any) -> tuple[Any, Any]:
    """Return the model inside pipelines and searches, and X as it reaches that model."""
    check_is_fitted(estimator)
    if hasattr(estimator, "predict_top_k"):
        return estimator, X
    if hasattr(estimator, "best_estimator_"):
        return _innermost(estimator.best_estimator_, X)
    if hasattr(estimator, "steps"):
        return _innermost(estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X)
    raise ValueError(f"top_k_scorer needs a model of fastbayes, and {type(estimator).__name__} has no predict_top_k")
