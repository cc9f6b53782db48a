"""The statistics of label sets as classes."""

from dataclasses import replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.base import SufficientStatistics, move_labels, totals_of
from fastbayes._support.csr import (
    compacted_positions,
    read_only,
    stack,
    take_rows,
    with_columns_at,
    with_columns_joined,
)
from fastbayes._support.records import record, require, require_csr


def distinct_sets(labels: CSR) -> tuple[CSR, Array]:
    """Return the distinct rows, sorted as lists of their columns, and each row's position among them."""
    # Written big-endian, the lists sort as their bytes do.
    buffers = [None, pa.py_buffer(labels.indptr * 4), pa.py_buffer(labels.indices.astype(">u4").view(np.uint8))]
    positions = pc.rank(pa.Array.from_buffers(pa.large_binary(), labels.n_rows, buffers), tiebreaker="dense")
    positions = positions.to_numpy().astype(np.int64) - 1
    sets = take_rows(labels, np.unique(positions, return_index=True)[1])
    return sets._replace(values=read_only(np.ones(len(sets.values), np.float32))), positions


@record("SetStatistics", label_weights="label_rows", total_weight="rows")
class SetStatistics(SufficientStatistics):
    """A base model's statistics, with a class for each set of labels that was seen."""

    sets: CSR
    by_set: SufficientStatistics

    joins_exactly = True

    def __add__(self, other: Self) -> Self:
        sets, mine, theirs = self._beside(other)
        return type(self)(*self._totals_with(other), sets, mine + theirs)

    def __sub__(self, part: Self) -> Self:
        sets, mine, theirs = self._beside(part)
        rest = mine - theirs
        kept = np.flatnonzero(rest.label_weights)
        positions = compacted_positions(rest.label_weights > 0)
        return type(self)(*self._totals_without(part), take_rows(sets, kept), rest.with_labels_at(positions, len(kept)))

    def cannot_subtract(self, part: Self) -> Array:
        _, mine, theirs = self._beside(part)
        return super().cannot_subtract(part) | np.r_[np.zeros(self.shape[0], bool), mine.cannot_subtract(theirs).any()]

    def categories_seen(self) -> dict[int, Array]:
        return self.by_set.categories_seen()

    def with_labels_at(self, positions: Array, n_labels: int) -> Self:
        """Here the positions must rise, and a dropped label must have no rows, so that the sets stay as they are."""
        label_weights = move_labels(self.label_weights, positions, n_labels)
        return replace(self, label_weights=label_weights, sets=with_columns_at(self.sets, positions, n_labels))

    def with_labels_joined(self, positions: Array, n_labels: int) -> Self:
        """This is exact, because each row is in one set."""
        sets, places = distinct_sets(with_columns_joined(self.sets, positions, n_labels))
        by_set = self.by_set.with_labels_joined(places, sets.n_rows)
        return type(self)(totals_of(sets, by_set.label_weights)[0], self.total_weight, sets, by_set)

    def scaled(self, label_factors: Array, total_factor: float) -> Self:
        """All factors must be equal, because a set holds several labels."""
        by_set = self.by_set.scaled(np.full(self.sets.n_rows, total_factor), total_factor)
        return type(self)(*self._totals_scaled(label_factors, total_factor), self.sets, by_set)

    def with_categories_at(self, moves: dict[int, Array]) -> Self:
        return replace(self, by_set=self.by_set.with_categories_at(moves))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.label_weights), self.by_set.shape[1]

    @property
    def size(self) -> int:
        return self.by_set.size + len(self.sets.values)

    def check(self) -> None:
        require(isinstance(self.by_set, SufficientStatistics), "statistics of the sets")
        require(require_csr(self.sets, np.float32, (self.by_set.shape[0], self.shape[0]), "sets"), "order in sets")
        require(np.array_equal(distinct_sets(self.sets)[1], np.arange(self.sets.n_rows)), "order of the sets")
        super().check()

    def _beside(self, other: Self) -> tuple[CSR, SufficientStatistics, SufficientStatistics]:
        """Return the label sets that either has, and the statistics of each, renumbered for those sets."""
        sets, positions = distinct_sets(stack([self.sets, other.sets]))
        mine, theirs = np.split(positions, [self.sets.n_rows])
        return sets, self.by_set.with_labels_at(mine, sets.n_rows), other.by_set.with_labels_at(theirs, sets.n_rows)
