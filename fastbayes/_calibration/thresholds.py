"""The `threshold` argument: a label is on when its probability is above its threshold."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from fastbayes._calibration.held_out import HeldOut
from fastbayes._calibration.tuning import TUNERS, tuned_thresholds
from fastbayes._kernels.support.types import Array
from fastbayes._support.errors import list_first
from fastbayes._support.lookup import find_named
from fastbayes._support.params import check_choice, check_number
from fastbayes._targets.target import Target


def _plain(threshold: Any) -> Any:
    return threshold.to_dict() if hasattr(threshold, "to_dict") else threshold  # a pandas Series names its labels


class ThresholdRule(NamedTuple):
    """A multi-label model's `threshold` argument, and what it means in that model."""

    threshold: Any = "auto"
    automatic_measure: str | None = None  # what "auto" is tuned for; None makes it 0.5
    why_unused: str | None = None  # set if the model decides without thresholds

    def check(self) -> None:
        check_threshold(self.threshold)
        if self.why_unused and not (isinstance(self.threshold, str) and self.threshold == "auto"):
            raise ValueError(f"threshold would do nothing: {self.why_unused}")

    def measure(self, target: Target | None = None) -> str | None:
        """Return the measure that thresholds are tuned for, if any."""
        if self.why_unused or (target is not None and target.is_exclusive):
            return None
        return measure_to_tune(self.threshold, self.automatic_measure)

    def is_by_label(self, target: Target) -> bool:
        """Return whether the argument's meaning depends on the labels' names or order."""
        if isinstance(self.threshold, str):
            return False
        return not np.isscalar(self.threshold) or (target.is_exclusive and self.threshold != 0.5)


def check_threshold(threshold: Any) -> None:
    threshold = _plain(threshold)
    if isinstance(threshold, str):
        check_choice("threshold", threshold, ("auto", *TUNERS))
    else:
        for value in threshold.values() if isinstance(threshold, Mapping) else np.ravel(threshold).tolist():
            check_number("threshold", value, 0, 1)


def measure_to_tune(threshold: Any, automatic: str | None) -> str | None:
    """Return the measure that thresholds are tuned for, if any. `automatic` is the one that "auto" stands for."""
    if isinstance(threshold, str) and threshold != "auto":
        return threshold
    return automatic if isinstance(_plain(threshold), str | Mapping) else None


def check_fits_target(threshold: Any, target: Target) -> None:
    """Refuse a threshold that does not fit the target, unless labels still to come could make it fit."""
    if target.is_exclusive:
        may_come_to_fit = target.kind == "single" and target.n_labels < 2
    else:
        may_come_to_fit = isinstance(_plain(threshold), Mapping) or np.size(threshold) > target.n_labels
    if not may_come_to_fit:
        given_thresholds(threshold, target)


def given_thresholds(threshold: Any, target: Target) -> Array:
    """Return one threshold for each label: NaN where the argument leaves it open."""
    threshold = _plain(threshold)
    thresholds = np.full(target.n_labels, np.nan)
    is_text = isinstance(threshold, str)
    is_number = np.isscalar(threshold) and not isinstance(threshold, str)
    if target.is_exclusive:
        if target.kind == "single" and is_number and target.n_labels == 2:
            return np.array([1 - threshold, threshold], np.float64)
        # A class above 0.5 is the most probable one, so for one target that number agrees with the rule.
        if not ((is_text and threshold == "auto") or (is_number and threshold == 0.5 and target.kind == "single")):
            rule = "each row gets its most probable class; only between two classes can a number move the cut"
            raise ValueError(f"threshold={threshold!r} would do nothing: {rule}")
    elif isinstance(threshold, Mapping):
        labels = np.fromiter(threshold, object)
        positions = find_named(labels, target.classes[0])
        if (positions < 0).any():
            raise ValueError(
                f"threshold names labels that the model does not have: {list_first(labels[positions < 0])}"
            )
        thresholds[positions] = list(threshold.values())
    elif not is_text:
        if np.shape(threshold) not in ((), (target.n_labels,)):
            raise ValueError(f"threshold has shape {np.shape(threshold)}, but there are {target.n_labels} labels")
        thresholds[:] = threshold
    return thresholds


def completed_thresholds(given: Array, measure: str | None, held_out: HeldOut | None) -> Array:
    """Fill the open thresholds with those tuned for a measure, or with 0.5."""
    tuned = tuned_thresholds(measure, held_out.pairs, expit(held_out.scores)) if measure and held_out else 0.5
    return np.where(np.isnan(given), tuned, given)
