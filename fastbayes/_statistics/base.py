"""What all sufficient statistics have in common. They are sums, so batches and shards add up."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from fastbayes._kernels.counting.label_sums import sum_columns
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import compacted_positions
from fastbayes._support.records import Record, require, require_array

Sums = Array | float

CERTAIN = 1e30
"""The log-odds of a label that was always on: finite, and beyond the reach of any evidence."""

ROUNDING = 1e-9
"""What is left of a sum, relative to it, when all its terms are taken off in another order."""


@dataclass(frozen=True, eq=False)
class LabelTotals(Record):
    """The weight of each label's rows, and of all rows."""

    label_weights: Array
    total_weight: float

    def known_weights(self) -> Sums:
        """Return the weight of the rows that were checked for each label. That is all rows, unless labels came late."""
        return self.total_weight

    def weights_without_label(self) -> Array:
        """Return the rows that lack each label: exactly 0 for one that is always on, however weights were rounded."""
        without = self.known_weights() - self.label_weights
        return np.where(without > 1e-12 * self.total_weight, without, 0.0)

    def with_constant_labels(self, log_odds: Array) -> Array:
        """Give the log-odds -CERTAIN to the labels that were never on, and CERTAIN to those that were always on."""
        constant = [self.label_weights == 0, self.weights_without_label() == 0]
        return np.select(constant, [-CERTAIN, CERTAIN], np.clip(log_odds, -CERTAIN, CERTAIN))

    def prior_log_odds(self) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.with_constant_labels(np.log(self.label_weights) - np.log(self.weights_without_label()))

    def smoothed_log_odds(self) -> Array:
        """Return the prior log-odds with half a row more on each side, so that all are moderate."""
        return np.log((self.label_weights + 0.5) / (self.weights_without_label() + 0.5))

    def require_weight(self) -> None:
        if self.total_weight <= 0:
            raise ValueError("every sample_weight is zero: at least one row must have weight")

    def check(self) -> None:
        require_array(self.label_weights, np.float64, (len(self.label_weights),), "label totals")
        require(type(self.total_weight) is float and 0 <= self.total_weight < np.inf, "totals")


class SufficientStatistics(LabelTotals, ABC):
    """Weighted sums over the training rows, under each label.

    The sums outside a label are not stored: they are the totals minus the label's sums.
    """

    joins_exactly: ClassVar[bool] = False  # whether `with_labels_joined` counts a row with several labels once

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The numbers of labels and of features."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of values held."""

    @abstractmethod
    def __add__(self, other: Self) -> Self: ...

    @abstractmethod
    def with_labels_at(self, positions: Array, n_labels: int) -> Self:
        """Move the labels to distinct `positions` among `n_labels`. One at -1 is left only in the totals."""

    @abstractmethod
    def __sub__(self, part: Self) -> Self:
        """Take off rows that were counted."""

    @abstractmethod
    def scaled(self, label_factors: Array, total_factor: float) -> Self:
        """Multiply the weights of the rows: by a factor for each label in its sums, and by another in the totals."""

    def with_labels_joined(self, positions: Array, n_labels: int) -> Self:
        """As `with_labels_at`, but labels with one position are added up. A row that has several counts for each."""
        order = np.argsort(positions, kind="stable")
        ranks = np.arange(len(order)) - np.searchsorted(positions[order], positions[order])
        seconds = np.flatnonzero((ranks % 2 == 1) & (positions[order] >= 0))
        if not len(seconds):
            return self.with_labels_at(positions, n_labels)
        # Every second label of a position is added to the one before it, so the rounds are few.
        stays = np.ones(len(positions), bool)
        stays[order[seconds]] = False
        places = compacted_positions(stays)
        partners = np.full(len(positions), -1)
        partners[order[seconds]] = places[order[seconds - 1]]
        size = int(stays.sum())
        halved = self.with_labels_at(places, size) + self.with_labels_at(partners, size).scaled(np.ones(size), 0)
        return halved.with_labels_joined(positions[stays], n_labels)

    def as_one_label(self) -> Self:
        """Return the statistics of one label that all rows have. Only a likelihood that can fuse needs this."""
        raise NotImplementedError

    def with_totals_of(self, other: Self, is_chosen: Array) -> Self:
        """Replace the totals by the sum of some labels of `other`. Only a likelihood that can fuse needs this."""
        raise NotImplementedError

    def bounded(self) -> Self:
        """Lower the labels' sums where they are above the totals, as estimated ones may be."""
        is_over = self.label_weights > self.total_weight
        if not is_over.any():
            return self
        return self.scaled(np.divide(self.total_weight, self.label_weights, np.ones(len(is_over)), where=is_over), 1)

    def cannot_subtract(self, part: Self) -> Array:
        """Return, for each label and then for all rows, whether taking `part` off would leave a sum below zero."""
        on = exceeds(part.label_weights, self.label_weights)
        off = exceeds(part.weights_without_label(), self.weights_without_label(), self.total_weight)
        return np.r_[on | off, exceeds(part.total_weight, self.total_weight)]

    def damaged_without(self, part: Self) -> Array:
        """Return, for each feature, whether rounding would have lost its variance if `part` were taken off."""
        return np.zeros(1, bool)  # one flag stands for all features, which may be very many

    def with_categories_at(self, moves: dict[int, Array]) -> Self:
        """Give category c of feature f the number `moves[f][c]`. One at -1 has no rows, and is dropped."""
        return self

    def categories_seen(self) -> dict[int, Array]:
        """Return, for the features that are counted by category, which of theirs have rows."""
        return {}

    def _totals_with(self, other: Self) -> tuple[Array, float]:
        return self.label_weights + other.label_weights, self.total_weight + other.total_weight

    def _totals_without(self, part: Self) -> tuple[Array, float]:
        return subtract(self.label_weights, part.label_weights), float(subtract(self.total_weight, part.total_weight))

    def _totals_scaled(self, label_factors: Array, total_factor: float) -> tuple[Array, float]:
        return self.label_weights * label_factors, self.total_weight * total_factor


def totals_of(labels: CSR, weights: Array) -> tuple[Array, float]:
    """Return the fields of `LabelTotals`."""
    label_weights = np.zeros(labels.n_columns)
    sum_columns(labels, weights, 0, labels.n_rows, label_weights)
    return label_weights, float(weights.sum())


def has_one_label_a_row(labels: CSR) -> bool:
    """Return whether each row has exactly one label, so that the labels' sums add up to the total."""
    return len(labels.indices) == labels.n_rows and bool((labels.indptr[:-1] < labels.indptr[1:]).all())


def subtract(whole: Sums, some: Sums) -> Array:
    """Subtract sums of positive terms, leaving exactly 0 where all are taken off."""
    return np.where(whole - some > ROUNDING * whole, whole - some, 0.0)


def exceeds(some: Sums, whole: Sums, scale: Sums = 0) -> Array:
    """Compare sums of positive terms, allowing for their rounding, and for that of sums as large as `scale`."""
    return np.greater(some - whole, 1e-6 * whole + ROUNDING * scale)


def move_labels(by_label: Array, positions: Array, n_labels: int) -> Array:
    """Move an array's first rows to `positions` among `n_labels`. Further rows, which hold totals, stay last."""
    n_totals = len(by_label) - len(positions)
    wider = np.zeros((n_labels + n_totals, *by_label.shape[1:]))
    places = np.r_[positions, n_labels : len(wider)]
    wider[places[places >= 0]] = by_label[places >= 0]
    return wider


def scale_labels(by_label: Array, label_factors: Array, total_factor: float) -> Array:
    """Multiply an array's first rows by `label_factors`, and any further rows, which hold totals, by `total_factor`."""
    factors = np.r_[label_factors, np.full(len(by_label) - len(label_factors), total_factor)]
    return by_label * factors.reshape(-1, *[1] * (by_label.ndim - 1))
