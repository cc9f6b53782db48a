"""Choose each row's labels: the best k, those above a threshold, and those that a person should review."""

from typing import Any, NamedTuple

import numpy as np

from fastbayes._base.predictions import Predictions
from fastbayes._inputs.encoders import Rows
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._support.csr import entries_where, offsets_of, row_numbers
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes._support.top_k import unpadded_top_k
from fastbayes._targets.allowed import Allowed, check_allowed
from fastbayes._targets.target import Target

_MOST_RANKED = 32  # for at_most. Log-odds rank so many labels of a row, and probabilities, which can tie at 1, the rest


class PredictOptions(NamedTuple):
    """The options of a prediction. With none set, the labels are those of `predict`."""

    k: int | None = None
    threshold: float | None = None  # in the place of the model's
    review_above: float | None = None
    allowed: Any = None
    at_least: int = 0
    at_most: int | None = None

    @property
    def is_bounded(self) -> bool:
        return bool(self.at_least) or self.at_most is not None

    def check_bounds(self, parameters: FittedParameters, target: Target) -> None:
        check_number("at_least", self.at_least, 0, whole=True)
        if self.at_most is not None:
            check_number("at_most", self.at_most, 1, whole=True)
            if self.at_least > self.at_most:
                raise ValueError(f"at_least is {self.at_least}, which is more than at_most, {self.at_most}")
        if self.is_bounded:
            name = "at_least" if self.at_least else "at_most"
            refuse_multidimensional(target, name)
            if self.k is not None:
                raise ValueError(f"{name} cannot go with top-k: for k labels, give at_least and at_most as k")
            if target.is_exclusive and parameters.why_no_threshold:
                raise ValueError(f"{name} has no meaning for this model: {parameters.why_no_threshold}")

    def thresholds(self, parameters: FittedParameters, target: Target) -> Array | None:
        """Return each label's threshold, having checked the request; None if it names no threshold and no review."""
        self.check_bounds(parameters, target)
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
    """Return each row's labels, best first. They are scored once, for the labels, the bounds and the review."""
    k, _, review_above, allowed, at_least, at_most = selection
    thresholds = selection.thresholds(parameters, target)
    allowed = None if allowed is None else check_allowed(allowed, target, rows.n_rows)
    scorer = parameters.scorer if thresholds is None else parameters.scorer.with_thresholds(thresholds)
    is_bounded = selection.is_bounded
    if is_bounded and thresholds is None and target.is_exclusive:  # each row has one class, within any at_most
        k = int(at_least) if at_least > 1 else None
        is_bounded = False
    elif is_bounded and thresholds is None and not parameters.why_no_threshold:
        thresholds = parameters.thresholds
    lowest = None if thresholds is None else np.minimum(thresholds, 1 if review_above is None else review_above)
    if is_bounded:
        depth = int(max(at_least, min(at_most or 0, _MOST_RANKED)))
        *best, others = scorer.select(rows, workers, k=depth, thresholds=lowest, allowed=allowed)
        if thresholds is None:  # the most probable set of labels needs an inference of its own
            others = _decided(parameters, rows, allowed, workers)
        found = _followed_by(unpadded_top_k(best[0], best[1], target.n_labels), _best_first(others))
    elif k is not None:
        refuse_multidimensional(target, "predict_top_k")
        found = unpadded_top_k(*scorer.select(rows, workers, k=k, allowed=allowed)[:2], target.n_labels)
    elif thresholds is not None:
        found = _best_first(scorer.select(rows, workers, thresholds=lowest, allowed=allowed).above)
    else:
        found = _decided(parameters, rows, allowed, workers)
        # The classes of a multi-dimensional target stay in the order of its columns.
        found = found if target.is_exclusive else _best_first(found)
    if thresholds is not None:
        is_on = found.values > thresholds[found.indices]
    elif is_bounded:
        is_on = np.isin(_pairs(found), _pairs(others))
    else:
        return Predictions.of(found)
    if is_bounded:
        is_on = _within_bounds(found, is_on, at_least, at_most)
    predictions = Predictions.of(entries_where(found, is_on))
    if review_above is None:
        return predictions
    return predictions._replace(review=Predictions.of(entries_where(found, ~is_on & (found.values > review_above))))


def refuse_multidimensional(target: Target, method: str) -> None:
    if target.kind == "multidimensional":
        raise ValueError(f"{method} has no meaning for a multi-dimensional target: use predict or predict_proba")


def _best_first(labels: CSR) -> CSR:
    order = np.lexsort((-labels.values, row_numbers(labels)))
    return labels._replace(indices=labels.indices[order], values=labels.values[order])


def _decided(parameters: FittedParameters, rows: Rows, allowed: Allowed | None, workers: Workers) -> CSR:
    if allowed is None:
        return parameters.decide(rows, workers, with_probabilities=True)
    return parameters.decide_among(rows, allowed, workers)


def _pairs(labels: CSR) -> Array:
    """Return a number for each row and label."""
    return row_numbers(labels) * labels.n_columns + labels.indices


def _followed_by(best: CSR, others: CSR) -> CSR:
    """Return each row's labels in `best`, and then those that only `others` has."""
    others = entries_where(others, ~np.isin(_pairs(others), _pairs(best), assume_unique=True))
    ends = best.indptr[1:][row_numbers(others)]
    indices, values = np.insert(best.indices, ends, others.indices), np.insert(best.values, ends, others.values)
    return CSR(best.indptr + others.indptr, indices, values, best.n_columns)


def _within_bounds(found: CSR, is_on: Array, at_least: int, at_most: int | None) -> Array:
    """Switch off each row's last labels beyond `at_most`, or switch on its first others up to `at_least`."""
    row = row_numbers(found)
    first = found.indptr[row]
    counts = offsets_of(is_on)
    n_on_before = counts[:-1] - counts[first]
    n_off_before = np.arange(len(row)) - first - n_on_before
    n_on = np.diff(counts[found.indptr])[row]
    return np.where(is_on, n_on_before < (at_most or found.n_columns), n_on + n_off_before < at_least)
