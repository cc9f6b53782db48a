"""The probabilities of the classes before a row is seen."""

from typing import Any, NamedTuple

import numpy as np

from fastbayes._inputs.masks import masked_as_missing
from fastbayes._kernels.scoring.gaussian import LOWEST
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import LabelTotals
from fastbayes._targets.target import Target, refuse_other_order


class Priors(NamedTuple):
    """An argument's name and value: None for the class frequencies, "uniform", or the probabilities."""

    name: str
    value: Any
    alpha: float = 0.0  # smooths the frequencies
    allows_empty_classes: bool = False  # true if the likelihood is smoothed, and so has a density without rows

    @property
    def are_listed(self) -> bool:
        return not isinstance(self.value, str | None)

    def check(self) -> None:
        if self.value is None or (isinstance(self.value, str) and self.value == "uniform"):
            return
        listed = np.asarray(masked_as_missing(self.value))
        is_list = listed.ndim == 1 and listed.dtype.kind in "iuf"
        if not (is_list and (listed >= 0).all() and np.isclose(listed.sum(), 1, atol=1e-4)):
            raise ValueError(f"{self.name} must be 'uniform' or probabilities that sum to 1, not {self.value!r}")

    def check_for_calibration(self) -> None:
        if self.value is not None:
            raise ValueError(f"{self.name} would do nothing: calibration learns the priors")

    def check_fits_target(self, target: Target) -> None:
        """Refuse too few priors. Too many may fit once more classes have come."""
        if target.is_exclusive and self.are_listed and len(self.value) < max(map(len, target.classes)):
            self.of_classes(LabelTotals(np.empty(0), 0.0), target)

    def of_classes(self, totals: LabelTotals, target: Target) -> Array:
        sizes = np.diff(target.class_offsets)
        if self.value is None:
            return (totals.label_weights + self.alpha) / (
                totals.total_weight + self.alpha * np.repeat(sizes * 1.0, sizes)
            )
        if not self.are_listed:
            return np.repeat(1 / sizes, sizes)
        others = sizes[sizes != len(self.value)]
        if len(others):
            raise ValueError(f"{self.name} has {len(self.value)} entries, but there are {others.max()} classes")
        refuse_other_order(self.name, self.value, target.classes[0])
        return np.tile(np.asarray(self.value, np.float64), len(sizes))

    def logs(self, totals: LabelTotals, target: Target) -> Array:
        """Return ln P(class). Unless empty classes are allowed, a class without rows is never chosen."""
        with np.errstate(divide="ignore"):
            logs = np.log(self.of_classes(totals, target))
        if self.allows_empty_classes:
            return logs
        return np.where(totals.label_weights > 0, logs, np.minimum(logs, 10 * LOWEST))

    def log_odds(self, totals: LabelTotals) -> Array:
        """Return the prior log-odds of independent labels."""
        if self.value is None:
            return totals.prior_log_odds()
        pair = np.asarray(self.value if self.are_listed else (0.5, 0.5))
        if len(pair) != 2:
            raise ValueError(f"for a multi-label target, {self.name} must be two numbers: P(off) and P(on)")
        refuse_other_order(self.name, self.value, np.arange(2))
        with np.errstate(divide="ignore"):
            return totals.with_constant_labels(np.full(len(totals.label_weights), np.log(pair[1]) - np.log(pair[0])))
