"""Ridge logistic regression by Newton's method: one model for all examples, or one for each group of them."""

from collections.abc import Callable, Iterable

import numpy as np

from fastbayes._kernels.calibration.logistic import SCRATCH_SHAPE, Examples, logistic_sums
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import offsets_of, read_only
from fastbayes._support.threads import Workers, split

_MOST_STEPS = 60
_LONGEST_STEP = 4.0  # where the loss is flat, Newton's step is far too long
_CLOSE_ENOUGH = 1e-3  # a step this short leaves an error of about its square
_RANGE = 8192
_CORRECTION_RIDGE = 1.0
SETTLED = 25.0
"""Log-odds beyond this are those of a label that all rows or none have, and are not corrected."""


def fit_shared(
    examples: Examples, ridge: Array, centre: Array, workers: Workers, start: Array | None = None
) -> tuple[Array, float]:
    """Minimise the weighted log loss + sum(ridge * (coefficients - centre)^2) / 2. Return them and the minimum."""
    starts = np.arange(0, len(examples.weights), _RANGE)
    stops = np.minimum(starts + _RANGE, len(examples.weights))

    def sums(_: Array, coefficients: Array) -> Array:
        each = _sums(examples, starts, stops, np.repeat(coefficients, len(starts), axis=0), workers)
        return each.sum(axis=0, keepdims=True)

    coefficients, _, losses = _minimise(sums, (centre if start is None else start)[None], ridge, centre)
    return coefficients[0], losses[0]


def fit_correction(terms: Array, log_odds: Array, outcomes: Array, weights: Array, workers: Workers) -> Array:
    """Return the coefficients of the terms (terms, examples) that are added to log-odds. Few rows leave them near 0."""
    examples = Examples(terms, log_odds, outcomes, weights * (np.abs(log_odds) < SETTLED))
    return fit_shared(examples, np.full(len(terms), _CORRECTION_RIDGE), np.zeros(len(terms)), workers)[0]


def corrected(log_odds: Array, terms: Iterable[Array | float], coefficients: Array) -> Array:
    """Add the terms times their coefficients, one by one, so that a row's bits do not depend on its batch."""
    correction = sum(coefficient * term for coefficient, term in zip(coefficients, terms, strict=True))
    return np.where(np.abs(log_odds) < SETTLED, log_odds + correction, log_odds)


def fit_groups(examples: Examples, group_offsets: Array, ridge: Array, workers: Workers) -> tuple[Array, Array]:
    """Fit a logistic regression to each group of examples, with a ridge around 0. Return coefficients and Hessians."""

    def sums(groups: Array, coefficients: Array) -> Array:
        return _sums(examples, group_offsets[groups], group_offsets[groups + 1], coefficients, workers)

    return _minimise(sums, np.zeros((len(group_offsets) - 1, len(ridge))), ridge, np.zeros(len(ridge)))[:2]


def _sums(examples: Examples, starts: Array, stops: Array, coefficients: Array, workers: Workers) -> Array:
    examples = Examples(*map(read_only, examples))
    k = coefficients.shape[1]
    out = np.zeros((len(starts), k + 2, k))

    def add_up(first: int, last: int) -> None:
        some = slice(first, last)
        logistic_sums(examples, starts[some], stops[some], coefficients[some], np.empty(SCRATCH_SHAPE), out[some])

    workers.map(add_up, split(offsets_of(stops - starts), 15))
    return out


def _minimise(
    sums: Callable[[Array, Array], Array], starts: Array, ridge: Array, centre: Array
) -> tuple[Array, Array, Array]:
    """Return the coefficients, Hessians and losses of models that start from the rows of `starts`."""
    n_models, k = starts.shape
    best = starts.copy()
    steps = np.zeros((n_models, k))
    hessians = np.tile(np.diag(ridge), (n_models, 1, 1))
    lowest = np.full(n_models, np.inf)
    active = np.arange(n_models)
    for _ in range(_MOST_STEPS):
        if not len(active):
            break
        trial = best[active] - steps[active]
        terms = sums(active, trial)
        loss = terms[:, k + 1, 0] + (ridge * (trial - centre) ** 2).sum(axis=1) / 2
        is_better = loss <= lowest[active]
        steps[active[~is_better]] /= 2

        better = active[is_better]
        terms = terms[is_better]
        trial = trial[is_better]
        lower = terms[:, :k]
        # The small share of the diagonal keeps the system solvable under huge weights and collinear features.
        hessians[better] = lower + np.tril(lower, -1).mT + np.eye(k) * (ridge + 1e-10 * lower)
        step = np.linalg.solve(hessians[better], (terms[:, k] + ridge * (trial - centre))[..., None])[..., 0]
        steps[better] = step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP)
        best[better], lowest[better] = trial, loss[is_better]
        active = active[np.abs(steps[active]).max(axis=1) > _CLOSE_ENOUGH]
    return best - steps, hessians, lowest
