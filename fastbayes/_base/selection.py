"""Choose each row's labels: the best k, those above a threshold, and those that a person should review."""

from typing import Any, NamedTuple

import numpy as np

from fastbayes._base.predictions import Predictions
from fastbayes._inputs.encoders import Rows
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.bounds import Bounds, best_first, without
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._support.csr import entries_where
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes._support.top_k import unpadded_top_k
from fastbayes._targets.allowed import check_allowed
from fastbayes._targets.target import Target


class PredictOptions(NamedTuple):
    """The options of a prediction. With none set, the labels are those of `predict`."""

    k: int | None = None
    threshold: float | None = None  # in the place of the model's
    review_above: float | None = None
    allowed: Any = None
    at_least: int = 0
    at_most: int | None = None

    def bounds(self, parameters: FittedParameters, target: Target) -> Bounds | None:
        """Return the bounds on a row's number of labels, having checked them; None if the request has none."""
        at_least, at_most = self.at_least, self.at_most
        check_number("at_least", at_least, 0, whole=True)
        if at_most is not None:
            check_number("at_most", at_most, 1, whole=True)
            if at_least > at_most:
                raise ValueError(f"at_least is {at_least}, which is more than at_most, {at_most}")
        elif not at_least:
            return None
        name = "at_least" if at_least else "at_most"
        refuse_multidimensional(target, name)
        if self.k is not None:
            raise ValueError(f"{name} cannot go with top-k: for k labels, give at_least and at_most as k")
        if target.is_exclusive and parameters.why_no_threshold:
            raise ValueError(f"{name} has no meaning for this model: {parameters.why_no_threshold}")
        return Bounds(int(min(at_least, target.n_labels)), at_most and int(min(at_most, target.n_labels)))

    def thresholds(self, parameters: FittedParameters, target: Target) -> Array | None:
        """Return each label's threshold, having checked the request; None if it names no threshold and no review."""
        asked = {"threshold": self.threshold, "review_above": self.review_above}
        asked = {name: value for name, value in asked.items() if value is not None}
        if not asked:
            return None
        for name, value in asked.items():
            check_number(name, value, 0, 1)
            if target.kind == "multidimensional":
                raise ValueError(f"{name} has no meaning for a multi-dimensional target")
            if parameters.why_no_threshold:
                raise ValueError(f"{name} would do nothing: {parameters.why_no_threshold}")
        if self.threshold is not None:
            thresholds = np.full(target.n_labels, float(self.threshold))
        elif target.is_exclusive or parameters.thresholds is None:
            raise ValueError(
                "review_above needs a threshold too, as this model gives every row its most probable class"
            )
        else:
            thresholds = parameters.thresholds
        highest = thresholds.max(initial=0)
        if self.review_above is not None and self.review_above > highest:
            raise ValueError(f"review_above is {self.review_above:g}, which is above the threshold of {highest:.4g}")
        return thresholds


def select(
    parameters: FittedParameters, target: Target, rows: Rows, selection: PredictOptions, workers: Workers
) -> Predictions:
    """Return each row's labels, best first. Without bounds, they are scored once, for the labels and for the review."""
    k, _, review_above, allowed, *_ = selection
    thresholds = selection.thresholds(parameters, target)
    allowed = None if allowed is None else check_allowed(allowed, target, rows.n_rows)
    scorer = parameters.scorer if thresholds is None else parameters.scorer.with_thresholds(thresholds)
    if bounds := selection.bounds(parameters, target):
        found = parameters.decide_within(rows, bounds, allowed, workers, thresholds)
        predictions = Predictions.of(best_first(found))
        if review_above is None or thresholds is None:
            return predictions
        doubtful = scorer.select(rows, workers, thresholds=np.full_like(thresholds, review_above), allowed=allowed)
        return predictions._replace(review=Predictions.of(best_first(without(doubtful.above, found))))
    if k is not None:
        refuse_multidimensional(target, "predict_top_k")
        found = unpadded_top_k(*scorer.select(rows, workers, k=k, allowed=allowed)[:2], target.n_labels)
    elif thresholds is not None:
        lowest = np.minimum(thresholds, 1 if review_above is None else review_above)
        found = best_first(scorer.select(rows, workers, thresholds=lowest, allowed=allowed).above)
    else:
        found = parameters.decide_with_probabilities(rows, allowed, workers)
        # The classes of a multi-dimensional target stay in the order of its columns.
        found = found if target.is_exclusive else best_first(found)
    if thresholds is None:
        return Predictions.of(found)
    is_on = found.values > thresholds[found.indices]
    predictions = Predictions.of(entries_where(found, is_on))
    if review_above is None:
        return predictions
    return predictions._replace(review=Predictions.of(entries_where(found, ~is_on & (found.values > review_above))))


def refuse_multidimensional(target: Target, method: str) -> None:
    if target.kind == "multidimensional":
        raise ValueError(f"{method} has no meaning for a multi-dimensional target: use predict or predict_proba")
