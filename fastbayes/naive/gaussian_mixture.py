"""A mixture of Gaussians for each class and feature, fitted by EM."""

import numpy as np

from fastbayes._inputs.bins import distinct_values
from fastbayes._kernels.scoring.gaussian import LEVEL, TILE
from fastbayes._kernels.scoring.mixtures import expect
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.gaussian import parameters_of
from fastbayes._scoring.mixture import MixtureScorer
from fastbayes._statistics.label_sums import members_of
from fastbayes._statistics.moments import VARIANCE_FLOOR
from fastbayes._support.csr import read_only
from fastbayes._support.threads import Workers, split_evenly

_MOST_STEPS, _TOLERANCE = 200, 1e-5  # the least gain in a row's log-likelihood
_PRIOR_ROWS = 0.01  # with the variance of the whole class; a component cannot shrink to a point


def fit_mixtures(X: Array, labels: CSR, weights: Array, n_components: int, workers: Workers) -> MixtureScorer:
    members = members_of(labels, weights)[0]
    mixtures = np.zeros((X.shape[1], labels.n_columns, n_components, 3))

    def fit_features(start: int, stop: int) -> None:
        for feature in range(start, stop):
            column = X[:, feature]
            overall = distinct_values(column, weights)
            if len(overall[0]) < 2:
                continue  # a constant feature adds the same to every class
            floor = VARIANCE_FLOOR * _variance(*overall)
            for k in range(labels.n_columns):
                own = members.rows[members.indptr[k] : members.indptr[k + 1]]
                values = distinct_values(column[own], weights[own])
                mixtures[feature, k] = _best_mixture(*(values if len(values[0]) else overall), n_components, floor)

    workers.map(fit_features, split_evenly(X.shape[1], 500 * len(X)), "fitting mixtures")
    return MixtureScorer(mixtures, np.zeros(labels.n_columns))


def _variance(values: Array, weights: Array) -> float:
    return float(np.average((values - np.average(values, weights=weights)) ** 2, weights=weights))


def _best_mixture(values: Array, weights: Array, n_components: int, floor: float) -> Array:
    """Start once from parts of equal weight and once from parts of equal width, which finds a small, far mode."""
    by_weight = (np.cumsum(weights) - weights / 2) / weights.sum()
    by_width = (values - values[0]) / (values[-1] - values[0] or 1)
    starts = (np.minimum(places * n_components, n_components - 1).astype(int) for places in (by_weight, by_width))
    return max((_run_em(values, weights, parts, n_components, floor) for parts in starts), key=lambda fit: fit[0])[1]


def _run_em(values: Array, weights: Array, parts: Array, n_components: int, floor: float) -> tuple[float, Array]:
    """Return the mean log-likelihood and the components, starting from a part for each value."""
    total = weights.sum()
    prior_squares = _PRIOR_ROWS * _variance(values, weights)
    shares: Array = np.bincount(parts, weights, n_components)
    means = values[0] + np.bincount(parts, weights * (values - values[0]), n_components) / np.maximum(shares, 1e-300)
    squares = np.bincount(parts, weights * (values - means[parts]) ** 2, n_components)
    values = read_only(values)
    weights = read_only(weights)
    scratch = np.empty((3, TILE))
    before = -np.inf
    for _ in range(_MOST_STEPS):
        variances = (squares + prior_squares) / (shares + _PRIOR_ROWS) + floor
        components = np.column_stack(parameters_of(means, variances, True))
        components[:, LEVEL] += np.log(np.maximum(shares / total, 1e-300))
        sums = np.zeros((n_components, 3))
        likelihood = expect(components, values, weights, scratch, sums) / total
        if abs(likelihood - before) < _TOLERANCE:
            break
        shares = sums[:, 0]
        step = sums[:, 1] / np.maximum(sums[:, 0], 1e-300)
        means = means + step
        squares = np.maximum(sums[:, 2] - step * sums[:, 1], 0)
        before = likelihood
    return likelihood, components
