"""Promised precision: the lowest threshold at which the held-out precision is high enough, with 95 % confidence."""

import warnings
from dataclasses import field

import numpy as np
from scipy.special import betainc, expit

from fastbayes._calibration.held_out import HeldOut
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.sample import BottomKSample
from fastbayes._support.records import record, require
from fastbayes._support.threads import Workers

_Z = 1.645  # one-sided, 95 %
_NO_LABEL = 1.0  # no probability is above this


@record("PromisedParameters")
class PromisedParameters(FittedParameters):
    """Parameters whose threshold was set for a precision, with what the held-out rows showed at it."""

    is_kept: bool = field(kw_only=True)
    precision: float = field(kw_only=True)  # if the promise is not kept, at the threshold that came nearest
    recall: float = field(kw_only=True)

    def check(self) -> None:
        require(type(self.precision) is float and type(self.recall) is float, "precision or recall")
        super().check()


def promised_parameters(
    scorer: Scorer, held_out: HeldOut, min_precision: float, is_repeated: Array
) -> PromisedParameters:
    """Set one threshold for all labels. If none keeps the promise, warn, and set one that no label passes.

    A held-out row that `is_repeated` has no say. The model that scored it had learned its twin.
    """
    lowest, highest_below, precisions, recalls, bounds = _cuts(held_out, is_repeated)
    safe = np.flatnonzero(bounds >= min_precision)
    if len(safe):
        best = safe[-1]
        middle = (lowest[best] + highest_below[best]) / 2
        thresholds = np.full(scorer.shape[0], middle if middle < lowest[best] else highest_below[best])
        precision = float(precisions[best])
        return PromisedParameters(scorer, thresholds, is_kept=True, precision=precision, recall=float(recalls[best]))
    precision = float(precisions[bounds.argmax()]) if len(bounds) else 0.0
    seen = (
        f"the best held-out precision is {precision:.3f}, and at least {bounds.max(initial=0):.3f} with 95 % confidence"
    )
    if is_repeated.mean() > 0.5:
        seen += f"; {is_repeated.mean():.0%} of the rows were learned more than once, and so cannot test it"
    warnings.warn(f"no threshold keeps min_precision={min_precision:g}, so no label is applied: {seen}", stacklevel=2)
    return PromisedParameters(
        scorer, np.full(scorer.shape[0], _NO_LABEL), is_kept=False, precision=precision, recall=0.0
    )


def precision_is_below(promise: float, weights: Array, n_predicted: Array, n_right: Array) -> bool:
    """Return whether rows, with so many labels predicted and right, show that with 95 % confidence."""
    predicted = weights @ n_predicted
    if weights @ n_right >= promise * predicted:
        return False
    precision = weights @ n_right / predicted
    if_clustered = weights**2 @ (n_right - precision * n_predicted) ** 2 / max(precision * (1 - precision), 1e-6)
    size = predicted**2 / max(weights**2 @ n_predicted, if_clustered)
    # The binomial's own tail: by a normal approximation, one wrong label would disprove any promise above 0.73.
    return bool(betainc(size * (1 - precision), size * precision + 1, 1 - promise) < 0.05)


def repeated_rows(sample: BottomKSample, workers: Workers) -> Array:
    """Flag the rows whose features are still learned while they are held out. The newest rows may repeat older ones."""
    if sample.n_newest:
        return np.zeros(len(sample.hashes), bool)
    _, which = np.unique(sample.feature_hashes(workers), return_inverse=True)
    families = sample.family_numbers
    is_repeated = np.bincount(which, sample.copies)[which] > np.bincount(families, sample.held_out_copies)[families]
    if sample.has_learned_kin is not None:
        is_repeated |= sample.has_learned_kin
    return is_repeated


def _cuts(held_out: HeldOut, is_repeated: Array) -> tuple[Array, Array, Array, Array, Array]:
    """Describe each place where a threshold could stand, from the highest down.

    Return the probabilities on its two sides, and the precision, the recall and the precision's lower bound there.
    """
    pairs = held_out.pairs
    used = np.flatnonzero(pairs.weights * (_is_surest_of_family(held_out) & ~is_repeated)[pairs.rows])
    order = used[np.argsort(-held_out.scores[used], kind="stable")]
    falling = np.append(expit(held_out.scores[order]), 0)
    weights = pairs.weights[order] / pairs.weights.max(initial=0)
    ends = np.flatnonzero(falling[:-1] > falling[1:])  # a threshold cannot part equal probabilities
    right = weights * pairs.outcomes.values[order]
    hits = np.cumsum(right)[ends]
    precisions = hits / np.cumsum(weights)[ends]
    sizes = _effective_sizes(pairs.rows[order], weights, right)[ends]  # a row's labels tend to be right together
    if held_out.sample.n_newest:  # and from one period to the next, a label's rows turn better or worse together
        by_label = _effective_sizes(pairs.labels[order], weights, right, expected=weights * falling[:-1])
        sizes = np.minimum(sizes, by_label[ends])
    recalls = hits / (hits.max(initial=0) or 1)
    return falling[ends], falling[ends + 1], precisions, recalls, wilson_lower_bound(precisions, sizes)


def _is_surest_of_family(held_out: HeldOut) -> Array:
    """A family is one trial. Its surest row speaks for it: copies with noise would set the threshold too low."""
    families = held_out.sample.family_numbers
    best = np.full(len(families), -np.inf)
    np.maximum.at(best, held_out.pairs.rows, held_out.scores)
    order = np.lexsort((-best, families))
    is_surest = np.zeros(len(families), bool)
    is_surest[order[np.diff(families[order], prepend=-1) != 0]] = True
    return is_surest


def _effective_sizes(clusters: Array, weights: Array, right: Array, expected: Array | float = 0.0) -> Array:
    """Return, for the first n pairs, how many independent ones would tell as much of the precision.

    The variance is that of a ratio in a cluster sample. What was `expected` of `right` does not add to it. The size is
    never taken to be above Kish's, which heeds only the weights.
    """
    order = np.argsort(clusters, kind="stable")
    first_of_cluster = np.searchsorted(clusters[order], clusters[order])

    def earlier_in_cluster(values: Array) -> Array:
        before = np.cumsum(values[order]) - values[order]
        sums = np.empty(len(values))
        sums[order] = before - before[first_of_cluster]
        return sums

    def summed_products(one: Array, other: Array) -> Array:
        """Return the sum over the clusters of the product of a cluster's two totals so far."""
        return np.cumsum(one * earlier_in_cluster(other) + other * earlier_in_cluster(one) + one * other)

    applied = np.cumsum(weights)
    p = np.cumsum(right) / applied
    surprises = right - expected
    mean = np.cumsum(surprises) / applied
    squares = (
        summed_products(surprises, surprises)
        - 2 * mean * summed_products(surprises, weights)
        + mean**2 * summed_products(weights, weights)
    )
    if_independent = np.cumsum(weights**2)
    if_clustered = squares / np.maximum(p * (1 - p), 1e-6)
    return applied**2 / np.maximum(np.maximum(if_independent, if_clustered), 1e-300)


def wilson_lower_bound(shares: Array, sizes: Array) -> Array:
    """Return the lower end of Wilson's score interval for each observed share of a sample of some size."""
    spread = _Z * np.sqrt(np.maximum(shares * (1 - shares), 0) * sizes + _Z**2 / 4)
    return (shares * sizes + _Z**2 / 2 - spread) / (sizes + _Z**2)
