"""Counts in which each feature has a run of cells, one for each category. A missing value is in none."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import SufficientStatistics, move_labels, scale_labels, subtract
from fastbayes._support.csr import offsets_of
from fastbayes._support.limits import MAX_CELLS
from fastbayes._support.records import require, require_array


@dataclass(frozen=True, eq=False)
class CellCounts(SufficientStatistics):
    """Counts with a cell for each category.

    Each feature has a run of cells, which changes as categories come and go.
    """

    sizes: Array  # of the runs
    counts: Array  # the first axis is that of the labels

    @property
    @abstractmethod
    def are_seen(self) -> Array:
        """Whether each cell has rows."""

    @abstractmethod
    def _check_room(self, sizes: Array) -> None:
        """Refuse runs that would make the counts too large."""

    @abstractmethod
    def _counts_at(self, cells: Array, n_cells: int) -> Array:
        """Return the counts with their cells moved to `cells`. One at -1 is dropped."""

    def __add__(self, other: Self) -> Self:
        mine = self.widened(other.sizes)
        theirs = other.widened(self.sizes)
        return type(self)(*self._totals_with(other), mine.sizes, mine.counts + theirs.counts)

    def __sub__(self, part: Self) -> Self:
        mine = self.widened(part.sizes)
        theirs = part.widened(self.sizes)
        return type(self)(*self._totals_without(part), mine.sizes, subtract(mine.counts, theirs.counts))

    def categories_seen(self) -> dict[int, Array]:
        return dict(enumerate(self.by_feature(self.are_seen)))

    def with_labels_at(self, positions: Array, n_labels: int) -> Self:
        label_weights, counts = (move_labels(array, positions, n_labels) for array in (self.label_weights, self.counts))
        return replace(self, label_weights=label_weights, counts=counts)

    def scaled(self, label_factors: Array, total_factor: float) -> Self:
        counts = scale_labels(self.counts, label_factors, total_factor)
        return type(self)(*self._totals_scaled(label_factors, total_factor), self.sizes, counts)

    def with_categories_at(self, moves: dict[int, Array]) -> Self:
        sizes = self.sizes.copy()
        places = self._places()
        offsets = offsets_of(sizes)
        for feature, positions in moves.items():
            used = positions[: sizes[feature]]
            places[offsets[feature] :][: len(used)] = used
            sizes[feature] = max(used.max(initial=-1) + 1, min(sizes[feature], 1))
        return self._moved(places, sizes)

    def widened(self, least_sizes: Array | int) -> Self:
        """Give each feature at least so many categories."""
        return self._moved(self._places(), np.maximum(self.sizes, least_sizes))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.label_weights), len(self.sizes)

    @property
    def size(self) -> int:
        return self.counts.size

    def by_feature(self, cells: Array) -> list[Array]:
        """Split the last axis into the runs."""
        return np.split(cells, offsets_of(self.sizes)[1:-1], axis=-1)

    def check(self) -> None:
        require_sizes(self.sizes)
        super().check()

    def _places(self) -> Array:
        """Return each cell's place within its run."""
        return np.arange(self.sizes.sum()) - np.repeat(offsets_of(self.sizes)[:-1], self.sizes)

    def _moved(self, places: Array, sizes: Array) -> Self:
        """Move the cells to `places` within runs of new `sizes`. One at -1 is dropped."""
        self._check_room(sizes)
        cells = np.where(places < 0, -1, places + np.repeat(offsets_of(sizes)[:-1], self.sizes))
        if np.array_equal(cells, np.arange(sizes.sum())):
            return self
        return replace(self, sizes=sizes, counts=self._counts_at(cells, sizes.sum()))


def require_sizes(sizes: Array) -> None:
    require_array(sizes, np.int64, (len(sizes),), "numbers of categories")
    require(((sizes >= 0) & (sizes <= MAX_CELLS)).all() and sizes.sum() <= MAX_CELLS, "numbers of categories")
