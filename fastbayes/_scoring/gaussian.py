"""Score rows against an independent Gaussian for each class and feature."""

from functools import cached_property
from typing import Self

import numpy as np

from fastbayes._inputs.dense import DenseMatrix, Features, dense_blocks, split_rows
from fastbayes._kernels.scoring import gaussian as kernels
from fastbayes._kernels.scoring.gaussian import LEVEL, LOWEST, MEAN, SCALE, TILE
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.scorer import Scorer
from fastbayes._scoring.sums import SumScorer
from fastbayes._statistics.moments import Moments
from fastbayes._support.csr import read_only, row_numbers
from fastbayes._support.records import record, require_array
from fastbayes._support.threads import Span, Workers

_FAR = 100  # a mean of more deviations than about this from zero would cost a sparse row's score digits
_LEAST_VARIANCE = 1e-300


def parameters_of(means: Array, variances: Array | float, matters: Array | bool) -> tuple[Array, Array, Array]:
    """Return each Gaussian's mean, scale and constant term. Where `matters` is false, they add nothing to a score."""
    variances = np.maximum(variances, _LEAST_VARIANCE)
    return means, matters / np.sqrt(2 * variances), matters * -0.5 * np.log(2 * np.pi * variances)


def log_densities(values: Array, means: Array, scales: Array, levels: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.where(np.isnan(values), 0, np.maximum(levels - ((values - means) * scales) ** 2, LOWEST))


@record("GaussianScorer", class_offsets="bounds")
class GaussianScorer(Scorer):
    """`bias` + the sum over the features of ln N(x; mean, variance)."""

    gaussians: Array  # (features, 3, classes): mean, scale, level
    bias: Array
    class_offsets: Array | None = None

    @classmethod
    def of(
        cls,
        means: Array,
        variances: Array | float,
        matters: Array | bool,
        bias: Array,
        class_offsets: Array | None = None,
    ) -> Self:
        """Take (classes, features) arrays, or what broadcasts to them."""
        parameters = np.broadcast_arrays(*parameters_of(means, variances, matters))
        return cls(np.stack([array.T for array in parameters], axis=1), bias, class_offsets)

    @classmethod
    def of_classes(
        cls, moments: Moments, floor: Array | float, bias: Array, class_offsets: Array | None = None
    ) -> Self:
        """Add `floor` to the variances. A constant feature is left out: a far value of it would drown the others."""
        means, variances = moments.means_and_variances()
        return cls.of(means, variances + floor, moments.varies, bias, class_offsets)

    @classmethod
    def of_labels(cls, moments: Moments, floor: Array | float, bias: Array) -> Scorer:
        on, off = (cls.of_classes(side, floor, np.zeros_like(bias)) for side in (moments, moments.complement()))
        return SumScorer.of_odds(bias, on, off)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.bias), len(self.gaussians)

    def contributions(self, rows: CSR, columns: Array, workers: Workers) -> Array:
        return log_densities(rows.values, *self.gaussians[rows.indices, :, columns[row_numbers(rows)]].T)

    def distances(self, rows: Features, workers: Workers) -> Array:
        """Return the squared distances to the means, in deviations, over the features that each row has."""
        without_levels = self.gaussians * (np.arange(3) != LEVEL)[:, None]
        return np.abs(2 * GaussianScorer(without_levels, np.zeros_like(self.bias)).scores(rows, workers))

    def check(self) -> None:
        require_array(self.bias, np.float64, (len(self.bias),), "bias")
        require_array(self.gaussians, np.float64, (len(self.gaussians), 3, len(self.bias)), "Gaussians")
        super().check()

    @cached_property
    def _for_sparse_rows(self) -> tuple[Array, Array]:
        """The score of all zeros in the features that lie near zero, and the other features."""
        means, scales, levels = (self.gaussians[:, part] for part in (MEAN, SCALE, LEVEL))
        is_far = (np.abs(means * scales) > _FAR).any(axis=1)
        at_zero = log_densities(np.where(is_far, np.nan, 0)[:, None], means, scales, levels)
        return read_only(np.ascontiguousarray(at_zero.T).sum(axis=1)), read_only(np.flatnonzero(is_far))

    def fill_scores(self, rows: Features, start: int, out: Array) -> None:
        if isinstance(rows, DenseMatrix):
            scratch = np.zeros((len(self.bias) + 1, TILE))
            for first, block in dense_blocks(rows, start, start + len(out)):
                kernels.score_dense(self.gaussians, self.bias, block, scratch, out[first - start :][: len(block)])
        else:
            (at_zero, far) = self._for_sparse_rows
            values = np.full(rows.n_columns, np.nan)
            values[far] = 0
            kernels.score_sparse(self.gaussians, self.bias, at_zero, far, rows, start, values, out)

    def split_rows(self, rows: Features, per_label: float) -> list[Span]:
        return split_rows(rows, 1 + len(self.bias) / 4, len(self.bias) * per_label, setup=10 * rows.n_columns)
