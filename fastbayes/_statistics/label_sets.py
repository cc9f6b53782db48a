"""Label sets as classes: their statistics, and their scorer."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastbayes._kernels.support.types import Array, Rows
from fastbayes._statistics.base import Statistics, spread
from fastbayes._support.csr import closed_up, read_only, stack, take_rows, with_columns_at
from fastbayes._support.records import require, require_rows
from fastbayes._support.stored_names import stored_as


def distinct_sets(labels: Rows) -> tuple[Rows, Array]:
    """Return the distinct rows, sorted as lists of their columns, and each row's position among them."""
    import pyarrow as pa
    import pyarrow.compute as pc

    # Written big-endian, the lists sort as their bytes do.
    buffers = [None, pa.py_buffer(labels.indptr * 4), pa.py_buffer(labels.indices.astype(">u4").view(np.uint8))]
    positions = pc.rank(pa.Array.from_buffers(pa.large_binary(), labels.height, buffers), tiebreaker="dense")
    positions = positions.to_numpy().astype(np.int64) - 1
    sets = take_rows(labels, np.unique(positions, return_index=True)[1])
    return sets._replace(values=read_only(np.ones(len(sets.values), np.float32))), positions


@stored_as("SetStatistics")
@dataclass(frozen=True, eq=False)
class SetStatistics(Statistics):
    """A base model's statistics, with a class for each set of labels that was seen."""

    sets: Rows
    by_set: Statistics

    def __add__(self, other: Self) -> Self:
        sets, mine, theirs = self._beside(other)
        return type(self)(*self._totals_with(other), sets, mine + theirs)

    def __sub__(self, part: Self) -> Self:
        sets, mine, theirs = self._beside(part)
        rest = mine - theirs
        kept, positions = np.flatnonzero(rest.label_rows), closed_up(rest.label_rows > 0)
        return type(self)(*self._totals_without(part), take_rows(sets, kept), rest.relabelled(positions, len(kept)))

    def lacks(self, part: Self) -> Array:
        _, mine, theirs = self._beside(part)
        return super().lacks(part) | np.r_[np.zeros(self.shape[0], bool), mine.lacks(theirs).any()]

    def categories_seen(self) -> dict[int, Array]:
        return self.by_set.categories_seen()

    def relabelled(self, positions: Array, n_labels: int) -> Self:
        label_rows = spread(self.label_rows, positions, n_labels)
        return replace(self, label_rows=label_rows, sets=with_columns_at(self.sets, positions, n_labels))

    def recoded(self, moves: dict[int, Array]) -> Self:
        return replace(self, by_set=self.by_set.recoded(moves))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.label_rows), self.by_set.shape[1]

    @property
    def size(self) -> int:
        return self.by_set.size + len(self.sets.values)

    def check(self) -> None:
        require(isinstance(self.by_set, Statistics), "statistics of the sets")
        require(require_rows(self.sets, np.float32, (self.by_set.shape[0], self.shape[0]), "sets"), "order in sets")
        require(np.array_equal(distinct_sets(self.sets)[1], np.arange(self.sets.height)), "order of the sets")
        super().check()

    def _beside(self, other: Self) -> tuple[Rows, Statistics, Statistics]:
        """Return the sets of both, and each one's statistics over those."""
        sets, positions = distinct_sets(stack([self.sets, other.sets]))
        mine, theirs = np.split(positions, [self.sets.height])
        return sets, self.by_set.relabelled(mine, sets.height), other.by_set.relabelled(theirs, sets.height)
