"""Score rows against Gaussians with full covariance."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from fastbayes._inputs.dense import Features, dense_blocks
from fastbayes._kernels.scoring.distances import TILE, measure_distances
from fastbayes._kernels.scoring.gaussian import LOWEST
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.packed_weights import aligned_zeros
from fastbayes._scoring.scorer import Scorer
from fastbayes._support.csr import read_only
from fastbayes._support.records import record, require, require_array
from fastbayes._support.threads import Span, Workers, split_evenly

_LOG_ROOT_OF_2_PI = np.log(2 * np.pi) / 2
_CELLS_A_FACTORING = 2**20


@record("QuadraticScorer", class_offsets="bounds")
class QuadraticScorer(Scorer):
    """`bias` - |W (x - mean)|^2 / 2, where W'W is the inverse of the covariance. Missing values are integrated out."""

    whitening: Array  # (classes or 1, features, features): lower triangles, zero for a feature that is left out
    means: Array
    bias: Array
    class_offsets: Array

    @classmethod
    def of(cls, means: Array, covariances: Array, matters: Array, log_priors: Array, class_offsets: Array) -> Self:
        """Factor the covariances of the features that matter."""
        whitening = np.zeros_like(covariances)
        bias = log_priors.copy()
        used = np.ix_(matters, matters)
        for k, covariance in enumerate(covariances if matters.any() else []):
            lower = np.linalg.cholesky(covariance[used])
            whitening[k][used] = solve_triangular(lower, np.eye(len(lower)), lower=True)
            bias[k if len(covariances) > 1 else ...] -= (np.log(np.diag(lower)) + _LOG_ROOT_OF_2_PI).sum()
        return cls(whitening, means, bias, class_offsets)

    @property
    def shape(self) -> tuple[int, int]:
        return self.means.shape

    def distances(self, rows: Features, workers: Workers) -> Array:
        """Return the squared Mahalanobis distances, over the features that each row has."""
        out = np.empty((rows.n_rows, len(self.bias)))
        workers.map(
            lambda start, stop: self._measure(rows, start, out[start:stop], 0), self.split_rows(rows, 0), "scoring"
        )
        return out

    def check(self) -> None:
        n_classes, width = self.means.shape
        require_array(self.means, np.float64, (n_classes, width), "means")
        require_array(self.bias, np.float64, (n_classes,), "bias")
        require(len(self.whitening) in (1, n_classes), "number of covariances")
        require_array(self.whitening, np.float64, (len(self.whitening), width, width), "covariances")
        super().check()

    @cached_property
    def _centres(self) -> Array:
        """The means, as the kernel takes them.

        With one covariance, a row is whitened once, relative to the middle of the means.
        """
        middle = self.means.mean(axis=0)
        is_shared = len(self.whitening) < len(self.means)
        return read_only(np.vstack([(self.means - middle) @ self.whitening[0].T if is_shared else self.means, middle]))

    def fill_scores(self, rows: Features, start: int, out: Array) -> None:
        self._measure(rows, start, out, 1)
        np.maximum(-0.5 * out, LOWEST, out=out)
        out += self.bias

    def split_rows(self, rows: Features, per_label: float) -> list[Span]:
        per_row = self.whitening.size / 20 + self.means.size / 4 + len(self.bias) * per_label
        return split_evenly(rows.n_rows, per_row, setup=TILE * per_row)

    def _measure(self, rows: Features, start: int, out: Array, with_volume: int) -> None:
        scratch = aligned_zeros((2 * rows.n_columns + 1, TILE), np.float64)
        offsets = read_only(np.arange(rows.n_columns) * TILE)
        for first, block in dense_blocks(rows, start, start + len(out)):
            distances = out[first - start :][: len(block)]
            measure_distances(self.whitening, self._centres, block, offsets, scratch, distances)
            gapped = np.flatnonzero(np.isnan(distances).any(axis=1))
            if len(gapped):
                with np.errstate(all="ignore"):  # an infinity, which is refused next
                    least, log_volumes = self._marginals(block[gapped])
                distances[gapped] = least - 2 * with_volume * log_volumes

    def _marginals(self, block: Array) -> Array:
        """Return the least distances that the missing values could give, and ln of the volumes that they span.

        Their columns of W span what they can move a whitened row by, so that part of it is projected out.
        """
        is_missing = np.isnan(block) & (np.diag(self.whitening[0]) > 0)
        results = np.empty((2, len(block), len(self.bias)))
        n_missing = is_missing.sum(axis=1)
        for count in np.unique(n_missing):
            alike = np.flatnonzero(n_missing == count)
            for some in np.array_split(alike, 1 + len(alike) * block.shape[1] * count // _CELLS_A_FACTORING):
                missing = is_missing[some].nonzero()[1].reshape(len(some), count)
                for k, mean in enumerate(self.means):
                    if k < len(self.whitening):
                        whitening = self.whitening[k]
                        basis, triangle = np.linalg.qr(whitening.T[missing].mT)
                        log_volume = (_LOG_ROOT_OF_2_PI - np.log(np.abs(np.linalg.diagonal(triangle)))).sum(axis=1)
                    white = whitening @ np.nan_to_num(block[some] - mean)[:, :, None]
                    results[:, some, k] = ((white - basis @ (basis.mT @ white)) ** 2).sum(axis=(1, 2)), log_volume
        return results
