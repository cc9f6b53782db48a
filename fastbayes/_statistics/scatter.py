"""The sufficient statistics of Gaussians with full covariance."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from fastbayes._inputs.dense import DenseMatrix, Features, take_dense
from fastbayes._kernels.counting.moments import MEAN, SQUARES, WEIGHT
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.base import SufficientStatistics, move_labels, subtract
from fastbayes._statistics.label_sums import members_of
from fastbayes._statistics.moments import MOST_NOISE, VARIANCE_FLOOR, Moments, slight_variances, variances_of
from fastbayes._support.limits import check_memory
from fastbayes._support.records import record, require, require_array
from fastbayes._support.threads import Workers

_CELLS_A_PRODUCT = 2**17
_LEAST_ROWS_A_PRODUCT = 1024
_TABLES_HELD = 5  # of the size of the products, at the peak of a fit


@record("Scatter", label_weights="label_rows", total_weight="rows")
class Scatter(SufficientStatistics):
    """Sums over each class's rows in which both of two features are there, with deviations from the class's means.

    Moving the means takes `deviations` and `weights` too. Until a value is missing they are the same for all pairs, and
    have axes of length 1.
    """

    moments: Moments
    products: Array  # (classes, features, features); the first axis has length 1 if `is_pooled`
    deviations: Array  # of the first of the two features
    weights: Array
    is_pooled: bool

    @classmethod
    def of(cls, X: Features, labels: CSR, weights: Array, workers: Workers, *, pooled: bool) -> Self:
        n_classes = labels.n_columns
        width = X.n_columns
        what = f"covariances of {width:,} features (covariance='diagonal' needs none)"
        check_memory(_TABLES_HELD * 8 * width**2 * (1 if pooled else n_classes), what)
        moments = Moments.of(X, labels, weights, workers)
        members = members_of(labels, weights)[0]
        X = DenseMatrix(X.values) if isinstance(X, DenseMatrix) else X  # the moments have checked it
        has_gaps = (moments.by_label[:, WEIGHT] < (1 - 1e-9) * moments.label_weights[:, None]).any()
        if has_gaps:
            check_memory(_TABLES_HELD * 16 * width**2 * n_classes, what)
        products = np.zeros((1 if pooled else n_classes, width, width))
        deviations, pair_weights = np.zeros((2, n_classes, *((width, width) if has_gaps else (1, 1))))
        step = max(_CELLS_A_PRODUCT // width, _LEAST_ROWS_A_PRODUCT)
        with workers.limiting_blas():
            for k in range(n_classes):
                for first in range(members.indptr[k], members.indptr[k + 1], step):
                    some = members.rows[first : min(first + step, members.indptr[k + 1])]
                    centred = take_dense(X, some)
                    roots = np.sqrt(weights[some])[:, None]
                    centred -= moments.by_label[k, MEAN]
                    centred *= roots
                    is_missing = np.isnan(centred)
                    centred[is_missing] = 0
                    products[0 if pooled else k] += centred.T @ centred
                    if has_gaps:
                        present = ~is_missing * roots
                        deviations[k] += centred.T @ present
                        pair_weights[k] += present.T @ present
        pair_weights = pair_weights if has_gaps else moments.label_weights[:, None, None]
        return cls(moments.label_weights, moments.total_weight, moments, products, deviations, pair_weights, pooled)

    def __add__(self, other: Self) -> Self:
        moments = self.moments + other.moments
        products, deviations = map(np.add, self._around(moments), other._around(moments))
        weights = self.weights + other.weights
        return type(self)(*self._totals_with(other), moments, products, deviations, weights, self.is_pooled)

    def __sub__(self, part: Self) -> Self:
        moments = self.moments - part.moments
        products, deviations = map(np.subtract, self._around(moments), part._around(moments))
        # A feature that no longer varies gets covariances of exactly 0, in the place of rounding errors.
        varies = moments.by_label[:, SQUARES] > 0
        in_products = np.atleast_2d(varies.any(axis=0)) if self.is_pooled else varies
        products *= in_products[:, :, None] & in_products[:, None, :]
        noise, known, squares = self._by_matrix(moments)
        floor = VARIANCE_FLOOR * variances_of(moments.overall) * known
        for k in np.flatnonzero(((noise > floor) & (squares > 0)).any(axis=1)):
            products[k] = _semi_definite(products[k], squares[k])
        has_gaps = max(self.weights.shape[1], part.weights.shape[1]) > 1
        deviations = deviations * varies[:, :, None] if has_gaps else np.zeros_like(self.weights)
        weights = subtract(self.weights, part.weights)
        return type(self)(*self._totals_without(part), moments, products, deviations, weights, self.is_pooled)

    def cannot_subtract(self, part: Self) -> Array:
        return self.moments.cannot_subtract(part.moments)

    def damaged_without(self, part: Self) -> Array:
        """Features that go together have less variance given each other, and the noise must be small beside that."""
        is_damaged = self.moments.damaged_without(part.moments)
        moments = self.moments - part.moments
        noise, weights, squares = self._by_matrix(moments)
        room = slight_variances(moments.overall) * weights - noise
        is_noisy = (room < 0) & (squares > 0)
        if is_damaged.any() or not is_noisy.any():
            return is_damaged
        products = (self - part).products
        for k in np.flatnonzero(is_noisy.any(axis=1)):
            used = squares[k] > 0
            try:
                np.linalg.cholesky(MOST_NOISE * products[k][np.ix_(used, used)] + np.diag(room[k, used]))
            except np.linalg.LinAlgError:
                return is_noisy[k]
        return is_damaged

    def with_labels_at(self, positions: Array, n_labels: int) -> Self:
        names = ["label_weights", "deviations", "weights"] + ["products"] * (not self.is_pooled)
        moved: dict[str, Any] = {name: move_labels(getattr(self, name), positions, n_labels) for name in names}
        return replace(self, moments=self.moments.with_labels_at(positions, n_labels), **moved)

    def scaled(self, label_factors: Array, total_factor: float) -> Self:
        factors = label_factors[:, None, None]
        return type(self)(
            *self._totals_scaled(label_factors, total_factor),
            self.moments.scaled(label_factors, total_factor),
            self.products * (total_factor if self.is_pooled else factors),
            self.deviations * factors,
            self.weights * factors,
            self.is_pooled,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.moments.shape

    @property
    def size(self) -> int:
        return self.moments.size + self.products.size

    def cross_covariances(self) -> Array:
        """Scale each feature by its own weight, so that gaps leave the result positive semi-definite."""
        weights = self.moments.overall[None, WEIGHT] if self.is_pooled else self.moments.by_label[:, WEIGHT]
        roots = np.sqrt(np.where(weights > 0, weights, np.inf))
        return self.products / roots[:, :, None] / roots[:, None, :]

    def check(self) -> None:
        require(isinstance(self.moments, Moments) and self.moments.shape[0] == len(self.label_weights), "moments")
        n_classes, width = self.shape
        require_array(self.products, np.float64, (1 if self.is_pooled else n_classes, width, width), "products")
        for array in self.deviations, self.weights:
            require(array.ndim == 3 and len(array) == n_classes and {*array.shape[1:]} <= {1, width}, "pair sums")
        super().check()

    def _by_matrix(self, moments: Moments) -> Array:
        """Return the noise, the weights and the squares on the diagonal of each matrix of products."""
        assert moments.noise is not None
        by_class = np.stack([moments.noise[:-2], moments.by_label[:, WEIGHT], moments.by_label[:, SQUARES]])
        return by_class.sum(axis=1, keepdims=True) if self.is_pooled else by_class

    def _around(self, moments: Moments) -> tuple[Array, Array]:
        """Return the products and the deviations, as measured from other means."""
        shifts = self.moments.by_label[:, MEAN] - moments.by_label[:, MEAN]
        products = self.products.copy()
        deviations = self.deviations + self.weights * shifts[:, :, None]
        for k in np.flatnonzero(self.label_weights):
            half = (self.deviations[k] + deviations[k]) / 2 * shifts[k]
            products[0 if self.is_pooled else k] += half + half.T
        return products, deviations


def _semi_definite(products: Array, squares: Array) -> Array:
    """Raise to 0 the eigenvalues that rounding took below it, and give the matrix the diagonal `squares`."""
    roots = np.sqrt(squares)
    scales = np.where(roots > 0, roots, np.inf)
    correlations = products / scales[:, None] / scales
    np.fill_diagonal(correlations, 1)
    values, vectors = np.linalg.eigh(correlations)
    factors = vectors * np.sqrt(np.maximum(values, 0))
    factors *= (roots / np.linalg.norm(factors, axis=1))[:, None]
    return factors @ factors.T
