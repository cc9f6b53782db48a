"""Thresholds that a user assigned to a fitted model. They are kept by label, so they outlast a change of the labels."""

from dataclasses import field, replace
from typing import Any, Self, cast

import numpy as np

from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._support.lookup import find_named
from fastbayes._support.records import Record, record, require, require_array
from fastbayes._support.types import Label
from fastbayes._targets.target import Target


@record("AssignedThresholds")
class AssignedThresholds(Record):
    """Thresholds of single labels, and a common one for all other labels, including those that come later."""

    common: float | None = None
    labels: Array = field(default_factory=lambda: np.empty(0, object))
    values: Array = field(default_factory=lambda: np.empty(0))
    argument: Any = None  # the estimator's `threshold` when they were assigned

    def applied_to(self, parameters: FittedParameters, target: Target) -> FittedParameters:
        """Return fitted parameters that use these thresholds."""
        if parameters.thresholds is None:
            return parameters
        thresholds = self.over(parameters.thresholds, target)
        return replace(parameters, scorer=parameters.scorer.with_thresholds(thresholds), thresholds=thresholds)

    def over(self, thresholds: Array, target: Target) -> Array:
        """Return a model's own thresholds with these in their place."""
        if target.is_exclusive:
            if self.common is None or target.n_labels != 2:
                return thresholds
            return np.array([1 - self.common, self.common])
        thresholds = thresholds.copy() if self.common is None else np.full(target.n_labels, self.common)
        positions = find_named(self.labels, _keys(target))
        thresholds[positions[positions >= 0]] = self.values[positions >= 0]
        return thresholds

    def updated(self, given: Array, target: Target) -> Self:
        """Add a threshold for each label whose entry in `given` is not NaN."""
        is_given = ~np.isnan(given)
        new = zip(_keys(target)[is_given].tolist(), given[is_given].tolist(), strict=True)
        return self._with(self._by_label() | dict(new))

    def merged(self, other: Self) -> Self:
        """Return the thresholds of two models, unless they contradict each other."""
        mine = self._by_label()
        theirs = other._by_label()
        pairs = {
            f"of {label!r}": (mine.get(label, self.common), theirs.get(label, other.common)) for label in mine | theirs
        }
        for which, (this, that) in ({"of all labels": (self.common, other.common)} | pairs).items():
            if this is not None and that is not None and this != that:
                cause = f"the assigned threshold_ {which} is {this} in one model and {that} in another"
                raise ValueError(f"{cause}: assign the same to both")
        return replace(self._with(mine | theirs), common=other.common if self.common is None else self.common)

    def relabelled(self, old: Target, new: Target, positions: Array) -> Self:
        """Follow the labels to their new positions. Labels that are joined get the highest of their thresholds."""
        if old.is_exclusive:
            is_swapped = self.common is not None and positions.tolist() == [1, 0]
            return replace(self, common=1 - cast(float, self.common)) if is_swapped else self
        places = np.append(positions, -1)[find_named(self.labels, _keys(old))]
        given = np.full(new.n_labels, np.nan)
        np.fmax.at(given, places[places >= 0], self.values[places >= 0])
        return self._with({}).updated(given, new)

    def check_fits_target(self, target: Target) -> None:
        if target.is_exclusive and target.n_labels > 2 and self.common not in (None, 0.5):
            cause = (
                f"threshold_ was assigned {self.common}, which parts two classes, and now there are {target.n_labels}"
            )
            raise ValueError(f"{cause}: assign it 0.5 first")

    def check(self) -> None:
        require(self.common is None or type(self.common) is float, "assigned threshold")
        require_array(self.labels, object, (len(self.values),), "assigned thresholds")
        require_array(self.values, np.float64, (len(self.labels),), "assigned thresholds")

    def _by_label(self) -> dict[Label, float]:
        return dict(zip(self.labels.tolist(), self.values.tolist(), strict=True))

    def _with(self, by_label: dict[Label, float]) -> Self:
        return replace(self, labels=np.fromiter(by_label, object), values=np.fromiter(by_label.values(), np.float64))


def _keys(target: Target) -> Array:
    """Return what identifies each label. A 0/1 matrix's columns go by position, since they may get names later."""
    return np.arange(target.n_labels) if target.kind == "indicator" else target.classes[0]
