"""The sufficient statistics of Gaussians that all have the covariance of all rows."""

from typing import Self

import numpy as np

from fastbayes._inputs.dense import Features
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.base import SufficientStatistics
from fastbayes._statistics.moments import Moments
from fastbayes._statistics.scatter import Scatter
from fastbayes._support.csr import one_label_each
from fastbayes._support.records import record, require
from fastbayes._support.threads import Workers


@record("TotalScatter")
class TotalScatter(SufficientStatistics):
    """Each label's means, and one scatter matrix, which does not depend on the labels."""

    moments: Moments
    overall: Scatter  # with all rows in one class

    @classmethod
    def of(cls, X: Features, labels: CSR, weights: Array, workers: Workers) -> Self:
        one_class = one_label_each(np.zeros(X.n_rows, np.uint32), 1)
        return cls._of(Moments.of(X, labels, weights, workers), Scatter.of(X, one_class, weights, workers, pooled=True))

    def __add__(self, other: Self) -> Self:
        return self._of(self.moments + other.moments, self.overall + other.overall)

    def __sub__(self, part: Self) -> Self:
        return self._of(self.moments - part.moments, self.overall - part.overall)

    def cannot_subtract(self, part: Self) -> Array:
        return self.moments.cannot_subtract(part.moments)

    def damaged_without(self, part: Self) -> Array:
        return self.moments.damaged_without(part.moments) | self.overall.damaged_without(part.overall)

    def with_labels_at(self, positions: Array, n_labels: int) -> Self:
        return self._of(self.moments.with_labels_at(positions, n_labels), self.overall)

    def scaled(self, label_factors: Array, total_factor: float) -> Self:
        overall = self.overall.scaled(np.array([total_factor]), total_factor)
        return self._of(self.moments.scaled(label_factors, total_factor), overall)

    def as_one_label(self) -> Self:
        return self._of(self.moments.as_one_label(), self.overall)

    def with_totals_of(self, other: Self, is_chosen: Array) -> Self:
        """The covariance stays that of all rows, as it needs no labels."""
        return self._of(self.moments.with_totals_of(other.moments, is_chosen), self.overall)

    @property
    def shape(self) -> tuple[int, int]:
        return self.moments.shape

    @property
    def size(self) -> int:
        return self.moments.size + self.overall.size

    def check(self) -> None:
        require(isinstance(self.moments, Moments) and self.moments.shape[0] == len(self.label_weights), "moments")
        require(isinstance(self.overall, Scatter) and self.overall.shape == (1, self.shape[1]), "scatter")
        super().check()

    @classmethod
    def _of(cls, moments: Moments, overall: Scatter) -> Self:
        return cls(moments.label_weights, moments.total_weight, moments, overall)
