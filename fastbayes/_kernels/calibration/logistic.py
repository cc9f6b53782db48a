"""The sums that a Newton step of logistic regression needs."""

from typing import NamedTuple

from fastbayes._kernels.scoring.probability import sigmoid
from fastbayes._kernels.support.elementary import exp, log
from fastbayes._kernels.support.jit import helper, kernel, reordering_helper
from fastbayes._kernels.support.types import Array

SCRATCH_SHAPE = 4, 256


class Examples(NamedTuple):
    features: Array  # (k, examples)
    offsets: Array  # added to the log-odds
    outcomes: Array  # 0 or 1
    weights: Array


@reordering_helper
def _sum_of_products(a: Array, b: Array, c: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i] * c[i]
    return total


@helper
def _add_block(examples: Examples, start: int, stop: int, coefficients: Array, scratch: Array, sums: Array) -> None:
    k = len(coefficients)
    size = stop - start
    log_odds = scratch[0, :size]
    residuals = scratch[1, :size]
    curvatures = scratch[2, :size]
    losses = scratch[3, :size]
    offsets = examples.offsets[start:stop]
    outcomes = examples.outcomes[start:stop]
    weights = examples.weights[start:stop]
    for i in range(size):
        log_odds[i] = offsets[i]
    for a in range(k):
        feature = examples.features[a, start:stop]
        coefficient = coefficients[a]
        for i in range(size):
            log_odds[i] += coefficient * feature[i]
    for i in range(size):
        small = exp(-abs(log_odds[i]))
        likelier = 1 / (1 + small)
        residuals[i] = (likelier if log_odds[i] > 0 else small * likelier) - outcomes[i]
        curvatures[i] = weights[i] * small * likelier * likelier
        losses[i] = max(log_odds[i], 0.0) - outcomes[i] * log_odds[i] - log(likelier)
    for i in range(size):
        sums[k + 1, 0] += weights[i] * losses[i]
    for a in range(k):
        feature = examples.features[a, start:stop]
        sums[k, a] += _sum_of_products(residuals, weights, feature)
        for b in range(a + 1):
            sums[a, b] += _sum_of_products(curvatures, feature, examples.features[b, start:stop])


@kernel
def logistic_sums(
    examples: Examples, starts: Array, stops: Array, coefficients: Array, scratch: Array, out: Array
) -> None:
    """For each range of examples and its row of `coefficients`, add to `out` (ranges, k + 2, k).

    Rows 0 to k - 1 get the lower triangle of the log loss's Hessian, row k its gradient, and row k + 1 begins with it.
    """
    for group in range(len(starts)):
        for start in range(starts[group], stops[group], SCRATCH_SHAPE[1]):
            _add_block(
                examples, start, min(start + SCRATCH_SHAPE[1], stops[group]), coefficients[group], scratch, out[group]
            )


@kernel
def leave_examples_out(
    examples: Examples, group_offsets: Array, coefficients: Array, inverses: Array, places: Array, out: Array
) -> None:
    """Write each example's log-odds under its group's fit, less the Newton step that takes its weight out of it.

    `inverses` are those of the groups' Hessians. Example i is written to `out[places[i]]`.
    """
    features = examples.features
    for group in range(len(coefficients)):
        for i in range(group_offsets[group], group_offsets[group + 1]):
            log_odds = examples.offsets[i]
            leverage = 0.0
            for a in range(len(features)):
                log_odds += coefficients[group, a] * features[a, i]
                for b in range(len(features)):
                    leverage += examples.weights[i] * features[a, i] * inverses[group, a, b] * features[b, i]
            p = sigmoid(log_odds)
            out[places[i]] = log_odds - (examples.outcomes[i] - p) * leverage / max(1 - p * (1 - p) * leverage, 1e-3)
