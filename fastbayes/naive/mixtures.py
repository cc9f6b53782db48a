"""A mixture of Gaussians for each class and feature, fitted by EM."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from .._core.coding import distinct_values
from .._core.counts import weighted_members
from .._core.grid import Features, dense_blocks
from .._core.records import require_array
from .._core.rows import read_only, row_numbers
from .._core.scorer import Scorer
from .._core.stored_names import stored_as
from .._core.threads import Span, Workers, split_evenly
from .._kernels.gaussian import LEVEL, TILE
from .._kernels.layout import Array, Rows
from .._kernels.mixtures import expect, score_mixtures
from .gaussian_scorer import VARIANCE_FLOOR, log_densities, parameters_of

_MOST_STEPS, _TOLERANCE = 200, 1e-5  # the least gain in a row's log-likelihood
_PRIOR_ROWS = 0.01  # with the variance of the whole class; a component cannot shrink to a point


@stored_as("MixtureScorer")
@dataclass(frozen=True, eq=False)
class MixtureScorer(Scorer):
    """`bias` + the sum over the features of the log-density of a mixture."""

    mixtures: Array  # (features, classes, components, 3): mean, scale, level
    bias: Array
    bounds: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.bias), len(self.mixtures)

    def shares(self, rows: Rows, columns: Array, workers: Workers) -> Array:
        components = log_densities(rows.values, *self.mixtures[rows.indices, columns[row_numbers(rows)]].T)
        return np.where(np.isnan(rows.values), 0, logsumexp(components, axis=0))

    def check(self) -> None:
        require_array(self.bias, np.float64, (len(self.bias),), "bias")
        shape = len(self.mixtures), len(self.bias), self.mixtures.shape[2], 3
        require_array(self.mixtures, np.float64, shape, "mixtures")
        super().check()

    def _fill(self, rows: Features, start: int, out: Array) -> None:
        scratch = np.zeros((len(self.bias) + 3, TILE))
        for first, block in dense_blocks(rows, start, start + len(out)):
            score_mixtures(self.mixtures, self.bias, block, scratch, out[first - start :][: len(block)])

    def _spans(self, rows: Features, per_label: float) -> list[Span]:
        return split_evenly(rows.height, self.mixtures.size + len(self.bias) * per_label)


def fit_mixtures(X: Array, labels: Rows, weights: Array, n_components: int, workers: Workers) -> MixtureScorer:
    members = weighted_members(labels, weights)[0]
    mixtures = np.zeros((X.shape[1], labels.width, n_components, 3))

    def fit_features(start: int, stop: int) -> None:
        for feature in range(start, stop):
            column = X[:, feature]
            overall = distinct_values(column, weights)
            if len(overall[0]) < 2:
                continue  # a constant feature adds the same to every class
            floor = VARIANCE_FLOOR * _variance(*overall)
            for k in range(labels.width):
                own = slice(members.indptr[k], members.indptr[k + 1])
                values = distinct_values(column[members.indices[own]], members.values[own])
                mixtures[feature, k] = _best_mixture(*(values if len(values[0]) else overall), n_components, floor)

    workers.map(fit_features, split_evenly(X.shape[1], 500 * len(X)), "fitting mixtures")
    return MixtureScorer(mixtures, np.zeros(labels.width))


def _variance(values: Array, weights: Array) -> float:
    return float(np.average((values - np.average(values, weights=weights)) ** 2, weights=weights))


def _best_mixture(values: Array, weights: Array, n_components: int, floor: float) -> Array:
    """Start once from parts of equal weight and once from parts of equal width, which finds a small, far mode."""
    by_weight = (np.cumsum(weights) - weights / 2) / weights.sum()
    by_width = (values - values[0]) / (values[-1] - values[0] or 1)
    starts = (np.minimum(places * n_components, n_components - 1).astype(int) for places in (by_weight, by_width))
    return max((_fitted(values, weights, parts, n_components, floor) for parts in starts), key=lambda fit: fit[0])[1]


def _fitted(values: Array, weights: Array, parts: Array, n_components: int, floor: float) -> tuple[float, Array]:
    """Return the mean log-likelihood and the components, starting from a part for each value."""
    total, prior_squares = weights.sum(), _PRIOR_ROWS * _variance(values, weights)
    shares: Array = np.bincount(parts, weights, n_components)
    means = values[0] + np.bincount(parts, weights * (values - values[0]), n_components) / np.maximum(shares, 1e-300)
    squares = np.bincount(parts, weights * (values - means[parts]) ** 2, n_components)
    values, weights, scratch, before = read_only(values), read_only(weights), np.empty((3, TILE)), -np.inf
    for _ in range(_MOST_STEPS):
        variances = (squares + prior_squares) / (shares + _PRIOR_ROWS) + floor
        components = np.column_stack(parameters_of(means, variances, True))
        components[:, LEVEL] += np.log(np.maximum(shares / total, 1e-300))
        likelihood = expect(components, values, weights, scratch, sums := np.zeros((n_components, 3))) / total
        if abs(likelihood - before) < _TOLERANCE:
            break
        shares, step = sums[:, 0], sums[:, 1] / np.maximum(sums[:, 0], 1e-300)
        means, squares, before = means + step, np.maximum(sums[:, 2] - step * sums[:, 1], 0), likelihood
    return likelihood, components
