"""The sufficient statistics of a Gaussian for each label and feature."""

from dataclasses import replace
from functools import reduce
from typing import Self

import numpy as np

from fastbayes._inputs.dense import DenseMatrix, Features, dense_blocks, finish_checks, split_rows
from fastbayes._kernels.counting import moments as kernels
from fastbayes._kernels.counting.moments import MEAN, SQUARES, WEIGHT
from fastbayes._kernels.inputs.checking import MAX_MEASUREMENT
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.base import (
    SufficientStatistics,
    exceeds,
    has_one_label_a_row,
    move_labels,
    subtract,
    totals_of,
)
from fastbayes._support.csr import one_label_each, read_only
from fastbayes._support.limits import check_memory
from fastbayes._support.records import record, require, require_array
from fastbayes._support.threads import Workers

_TABLES_HELD = 5  # of the size of the sums, at the peak of a fit
_NEARLY_ZERO = 1e-4  # a mean that is known less well than this cannot show that all its values are 0
MOST_NOISE = 1e-3
"""The share of a variance that its bound on rounding may reach. The real error is some fifty times smaller."""
VARIANCE_FLOOR = 1e-9
"""The share of a feature's overall variance that is added to each class's, where no setting says otherwise."""


@record("Moments", label_weights="label_rows", total_weight="rows")
class Moments(SufficientStatistics):
    """The weight, the mean and the sum of squared deviations of the values that are not missing."""

    sums: Array  # (labels + 2, 3, features): the labels, all rows, and all rows without their weights
    noise: Array | None = None  # (labels + 2, features): a bound on the rounding in the squares, from rows taken off

    @classmethod
    def of(cls, X: Features, labels: CSR, weights: Array, workers: Workers) -> Self:
        what = f"Gaussians for {labels.n_columns:,} labels x {X.n_columns:,} features (InformationSelector keeps fewer)"
        check_memory(_TABLES_HELD * 24 * labels.n_columns * X.n_columns, what)

        # A value that is too large shows in the moments, so only then are the values themselves looked at.
        unchecked = DenseMatrix(X.values) if isinstance(X, DenseMatrix) else X

        def of_all_rows(weights: Array) -> Array:
            return moments_by_label(unchecked, one_label_each(np.zeros(X.n_rows, np.uint32), 1), weights, workers)

        with np.errstate(all="ignore"):
            by_label = moments_by_label(unchecked, labels, weights, workers)
            overall = _pooled(by_label) if has_one_label_a_row(labels) else of_all_rows(weights)
            unweighted = overall if (weights == 1).all() else of_all_rows(read_only(np.ones(X.n_rows)))
            if not (np.abs(unweighted[:, MEAN]) + np.sqrt(unweighted[:, SQUARES]) < MAX_MEASUREMENT / 2).all():
                finish_checks(X, workers)
        return cls(*totals_of(labels, weights), np.concatenate([by_label, overall, unweighted]))

    def __add__(self, other: Self) -> Self:
        sums = _joined(self.sums, other.sums)
        if self.noise is None and other.noise is None:
            return type(self)(*self._totals_with(other), sums)
        noise = self._noise + other._noise
        return type(self)(*self._totals_with(other), _denoised(sums, noise), noise)

    def __sub__(self, part: Self) -> Self:
        sums, noise, _ = self._less(part)
        return type(self)(*self._totals_without(part), sums, noise)

    def damaged_without(self, part: Self) -> Array:
        return self._less(part)[2]

    def cannot_subtract(self, part: Self) -> Array:
        weight, gap, _, squares = _taken_off(self.sums[:-1], part.sums[:-1])
        slack = 1e-3 * self.overall[SQUARES] + 1e-12 * self.overall[WEIGHT] * self.overall[MEAN] ** 2
        slack = slack + self._noise[:-1]
        # If no row is left, the part must have had the same means as the whole.
        is_odd = np.where(weight > 0, -squares, np.abs(squares) + part.sums[:-1, WEIGHT] * gap**2) > slack
        return super().cannot_subtract(part) | (is_odd | exceeds(part.sums[:-1, WEIGHT], self.sums[:-1, WEIGHT])).any(
            axis=1
        )

    def with_labels_at(self, positions: Array, n_labels: int) -> Self:
        label_weights, sums = (move_labels(array, positions, n_labels) for array in (self.label_weights, self.sums))
        noise = None if self.noise is None else move_labels(self.noise, positions, n_labels)
        return replace(self, label_weights=label_weights, sums=sums, noise=noise)

    def scaled(self, label_factors: Array, total_factor: float) -> Self:
        factors = np.r_[label_factors, total_factor, total_factor > 0][:, None]  # the last sums have no weights
        sums = self.sums * np.stack([factors, factors > 0, factors], axis=1)
        noise = None if self.noise is None else self.noise * factors
        return type(self)(*self._totals_scaled(label_factors, total_factor), sums, noise)

    def as_one_label(self) -> Self:
        lines = [-2, -2, -1]
        noise = None if self.noise is None else self.noise[lines]
        return replace(self, label_weights=np.array([self.total_weight]), sums=self.sums[lines], noise=noise)

    def with_totals_of(self, other: Self, is_chosen: Array) -> Self:
        sums = np.concatenate([self.by_label, _pooled(other.by_label[is_chosen]), self.sums[-1:]])
        return replace(self, total_weight=float(other.label_weights[is_chosen].sum()), sums=sums)

    def complement(self) -> Self:
        """Return the moments of the rows that lack each label."""
        sums = np.concatenate([_without(self.sums[-2:-1], self.by_label), self.sums[-2:]])
        return type(self)(self.weights_without_label(), self.total_weight, sums)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.label_weights), self.sums.shape[2]

    @property
    def size(self) -> int:
        return self.sums.size

    @property
    def by_label(self) -> Array:
        return self.sums[:-2]

    @property
    def overall(self) -> Array:
        return self.sums[-2]

    @property
    def unweighted(self) -> Array:
        return self.sums[-1]

    @property
    def varies(self) -> Array:
        """Whether each feature has more than one value."""
        return variances_of(self.overall) > 0

    def means_and_variances(self) -> tuple[Array, Array]:
        return means_and_variances(self.by_label, self.overall, self.label_weights)

    def variances_within_labels(self) -> Array:
        return _ratio(self.by_label[:, SQUARES].sum(axis=0), self.overall[WEIGHT])

    def check(self) -> None:
        require_array(self.sums, np.float64, (len(self.label_weights) + 2, 3, self.sums.shape[-1]), "moments")
        require((self.sums[:, [WEIGHT, SQUARES]] >= 0).all(), "sign of the moments")
        require_array(self._noise, np.float64, self.sums[:, SQUARES].shape, "noise")
        super().check()

    @property
    def _noise(self) -> Array:
        return np.zeros(self.sums[:, SQUARES].shape) if self.noise is None else self.noise

    def _less(self, part: Self) -> tuple[Array, Array, Array]:
        """Return the sums without a part, their noise, and which features' variances are lost in that noise."""
        sums = _without(self.sums, part.sums)
        weight, means = sums[:, WEIGHT], sums[:, MEAN]
        rounding = _rounding(self.sums, part.sums) * (part.sums[:, WEIGHT] > 0)
        noise = (self._noise + rounding) * (weight > 0)
        squares = _denoised(sums, noise)[:, SQUARES]

        # Squares that sink below their noise are either 0 or lost. The means tell which, as they keep twice the digits.
        hidden = _ratio(noise, weight)  # the largest variance that would not show
        mean_error = 1e-5 * np.sqrt(hidden) + 1e-13 * np.abs(means)
        is_one_row = (weight == 1) & (weight[-2] == weight[-1])
        is_flat = (squares == 0) | is_one_row
        is_zero = is_flat & (np.abs(means) <= mean_error) & (mean_error < _NEARLY_ZERO)
        agrees = (np.abs(means - means[-2]) <= mean_error + mean_error[-2]) | (weight == 0)
        is_credible = is_zero[-2] | (hidden[-2] <= 1e-6 * means[-2] ** 2)
        is_constant = ((is_flat & agrees)[:-1].all(axis=0) & is_credible) | ~self.varies

        # A label may well be left with only zeros, with one row, or with a variance that is slight beside all rows'.
        overall = variances_of(sums[-2])
        slight = np.where(is_flat, slight_variances(sums[-2]), slight_variances(sums[-2]) / 100)
        is_single = is_zero | (is_one_row & (mean_error <= MOST_NOISE * (np.abs(means) + np.sqrt(overall))))
        is_lost = (noise > MOST_NOISE * squares + slight * weight) & ~is_single
        is_lost[-2] |= is_flat[-2] & (weight[-2] > 0) & ~is_one_row[-2]
        is_damaged = is_lost[:-1].any(axis=0) & ~is_constant

        # What is known to be constant is exact again, so that its noise does not swallow the spread of later rows.
        is_exact = is_constant | (is_single & ~is_damaged)
        is_exact[-1] &= is_flat[-1]
        means[is_exact & is_zero] = 0
        squares[is_exact] = 0
        return sums, np.where(is_exact & self.varies, weight * mean_error**2 * ~is_zero, noise), is_damaged


def variances_of(sums: Array) -> Array:
    return _ratio(sums[..., SQUARES, :], sums[..., WEIGHT, :])


def slight_variances(overall: Array) -> Array:
    """Return what ordinary rows may leave of noise in a variance. It is more where they all lie far from 0."""
    variances = variances_of(overall)
    return 1e-6 * variances + 1e-9 * np.abs(overall[MEAN]) * np.sqrt(variances)


def means_and_variances(by_label: Array, overall: Array, label_weights: Array) -> tuple[Array, Array]:
    """Return two (..., labels, features) arrays. Where all of a label's values are missing, all rows' stand in."""
    is_unknown = (by_label[..., WEIGHT, :] == 0) & (label_weights[..., None] > 0)
    means = np.where(is_unknown, overall[..., MEAN, :], by_label[..., MEAN, :])
    return means, np.where(is_unknown, variances_of(overall), variances_of(by_label))


def moments_by_label(X: Features, labels: CSR, weights: Array, workers: Workers) -> Array:
    def add_up(start: int, stop: int) -> Array:
        sums = np.zeros((labels.n_columns, 3, X.n_columns))
        if isinstance(X, DenseMatrix):
            for first, block in dense_blocks(X, start, stop):
                kernels.add_dense_rows(block, first, labels, weights, sums)
        else:
            kernels.add_sparse_rows(
                X, start, stop, labels, weights, np.zeros((labels.n_columns, X.n_columns + 1)), sums
            )
        return sums

    # The chunks' sums must be joined, so a chunk must be large enough to pay for that.
    per_value = len(labels.indices) / max(labels.n_rows, 1) * (1 if isinstance(X, DenseMatrix) else 5)
    spans = split_rows(X, per_value, 10, setup=1e6 + 200 * labels.n_columns * X.n_columns)
    return reduce(_joined, workers.map(add_up, spans, "counting"))


def _ratio(part: Array, whole: Array) -> Array:
    return part / np.where(whole > 0, whole, np.inf)


def _joined(one: Array, other: Array) -> Array:
    """Chan's formula. A feature that is constant keeps its exact mean, and squares of exactly 0."""
    weight = one[:, WEIGHT] + other[:, WEIGHT]
    gap = other[:, MEAN] - one[:, MEAN]
    step = gap * _ratio(other[:, WEIGHT], weight)
    squares = one[:, SQUARES] + other[:, SQUARES] + one[:, WEIGHT] * gap * step
    return np.stack([weight, one[:, MEAN] + step, squares], axis=1)


def _taken_off(whole: Array, part: Array) -> tuple[Array, Array, Array, Array]:
    """Chan's formula backwards: the weight left, the gap between the means, the move of the mean, the squares left."""
    weight = subtract(whole[:, WEIGHT], part[:, WEIGHT])
    gap = whole[:, MEAN] - part[:, MEAN]
    step = gap * _ratio(part[:, WEIGHT], weight)
    return weight, gap, step, whole[:, SQUARES] - part[:, SQUARES] - whole[:, WEIGHT] * gap * step


def _rounding(whole: Array, part: Array) -> Array:
    """Return how much of the squares that are left may come of rounding them, or the means."""
    step = _taken_off(whole, part)[2]
    return 1e-14 * (whole[:, SQUARES] + whole[:, WEIGHT] * np.abs(whole[:, MEAN] * step))


def _without(whole: Array, part: Array) -> Array:
    weight, _, step, squares = _taken_off(whole, part)
    return np.stack([weight, whole[:, MEAN] + step, np.maximum(squares, 0)], axis=1) * (weight > 0)[:, None]


def _denoised(sums: Array, noise: Array) -> Array:
    """A feature that no longer varies must have squares of exactly 0."""
    sums[:, SQUARES] *= sums[:, SQUARES] > noise
    return sums


def _pooled(sums: Array) -> Array:
    """Join the labels pairwise."""
    while len(sums) > 1:
        half = len(sums) // 2
        sums = np.concatenate([_joined(sums[:half], sums[half : 2 * half]), sums[2 * half :]])
    return sums
