"""Promised precision: the lowest threshold at which the held-out precision is high enough, with 95 % confidence."""

import warnings
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from fastbayes._calibration.held_out import HeldOut
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._scoring.scorer import Scorer
from fastbayes._support.records import require
from fastbayes._support.stored_names import stored_as

_Z = 1.645  # one-sided, 95 %
_NO_LABEL = 1.0  # no probability is above this


@stored_as("PromisedParameters")
@dataclass(frozen=True, eq=False)
class PromisedParameters(FittedParameters):
    """Parameters whose threshold was set for a precision, with what the held-out rows showed at it."""

    is_kept: bool = field(kw_only=True)
    precision: float = field(kw_only=True)  # if the promise is not kept, at the threshold that came nearest
    recall: float = field(kw_only=True)

    def check(self) -> None:
        require(type(self.precision) is float and type(self.recall) is float, "precision or recall")
        super().check()


def promised_parameters(scorer: Scorer, held_out: HeldOut, min_precision: float) -> PromisedParameters:
    """Set one threshold for all labels. If none keeps the promise, warn, and set one that no label passes."""
    pairs = held_out.pairs
    known = np.flatnonzero(pairs.weights)
    order = known[np.argsort(-held_out.scores[known], kind="stable")]
    falling = np.append(expit(held_out.scores[order]), 0)
    weights = pairs.weights[order] / pairs.weights.max(initial=0)
    ends = np.flatnonzero(falling[:-1] > falling[1:])  # a threshold cannot part equal probabilities
    hits, applied, squares = (
        np.cumsum(terms)[ends] for terms in (weights * pairs.outcomes.values[order], weights, weights**2)
    )
    if not len(ends):
        return _broken(scorer, min_precision, 0.0, 0.0)
    precisions = hits / applied
    # The copies of a row, and weights that differ, count as Kish's effective sample size says.
    bounds = wilson_lower_bound(precisions, applied**2 / np.maximum(squares, 1e-300))
    safe = np.flatnonzero(bounds >= min_precision)
    if not len(safe):
        return _broken(scorer, min_precision, float(precisions[bounds.argmax()]), float(bounds.max()))
    best = safe[-1]
    last_on, first_off = falling[ends[best]], falling[ends[best] + 1]
    middle = (last_on + first_off) / 2
    thresholds = np.full(scorer.shape[0], middle if middle < last_on else first_off)
    recall = float(hits[best] / hits[-1])
    return PromisedParameters(scorer, thresholds, is_kept=True, precision=float(precisions[best]), recall=recall)


def wilson_lower_bound(shares: Array, sizes: Array) -> Array:
    """Return the lower end of Wilson's score interval for each observed share of a sample of some size."""
    spread = _Z * np.sqrt(np.maximum(shares * (1 - shares), 0) * sizes + _Z**2 / 4)
    return (shares * sizes + _Z**2 / 2 - spread) / (sizes + _Z**2)


def _broken(scorer: Scorer, min_precision: float, best: float, bound: float) -> PromisedParameters:
    seen = f"the best held-out precision is {best:.3f}, and at least {bound:.3f} with 95 % confidence"
    warnings.warn(f"no threshold keeps min_precision={min_precision:g}, so no label is applied: {seen}", stacklevel=2)
    return PromisedParameters(scorer, np.full(scorer.shape[0], _NO_LABEL), is_kept=False, precision=best, recall=0.0)
