"""How often each two categories occur together in each class."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._core.columns import Columns
from .._core.grid import Grid, as_rows, take_range
from .._core.limits import MAX_PAIR_CELLS
from .._core.records import require, require_array
from .._core.rows import make_rows, offsets_of
from .._core.state import Batch
from .._core.statistics import Statistics, exceeds, less, spread
from .._core.threads import Workers, split_evenly
from .._kernels.layout import Array
from .._kernels.pairs import count_pairs, number_cells
from ..information.joint import x_log_x
from ..naive.category_counts import by_feature_number, largest_categories, moved_cells, recoded_cells, require_sizes
from .codebook import Codebook

_VALUES_IN_CACHE = 2**16


@dataclass(frozen=True, eq=False)
class PairCounts(Statistics):
    """Each feature has a run of cells. A cell with itself holds its own count. A missing value is in no cell."""

    sizes: Array
    counts: Array  # (classes, cells, cells)

    @classmethod
    def of(cls, batch: Batch, workers: Workers) -> Self:
        """Count the values other than 0, with missing as one more; the zeros are what those leave of the totals."""
        sizes = np.maximum(largest_categories(batch.X, workers) + 1, 1).astype(np.int64)
        check_pair_cells(sizes, batch.target.size, batch.columns)
        offsets, totals = offsets_of(sizes + 1), batch.totals()
        counts = _count_levels(batch, offsets, workers)
        singles, label_rows = np.einsum("kii->ki", counts).copy(), totals.label_rows
        _fill_zeros(counts, singles[:, None], offsets)
        _fill_zeros(singles, label_rows[:, None], offsets)
        _fill_zeros(counts.transpose(0, 2, 1), singles[:, None], offsets)
        kept = np.delete(np.arange(offsets[-1]), offsets[1:] - 1)
        return cls(label_rows, totals.rows, sizes, counts[:, kept[:, None], kept])

    def __add__(self, other: Self) -> Self:
        mine, theirs = self._widened(other.sizes), other._widened(self.sizes)
        return type(self)(*self._totals_with(other), mine.sizes, mine.counts + theirs.counts)

    def __sub__(self, part: Self) -> Self:
        mine, theirs = self._widened(part.sizes), part._widened(self.sizes)
        return type(self)(*self._totals_without(part), mine.sizes, less(mine.counts, theirs.counts))

    def lacks(self, part: Self) -> Array:
        mine, theirs = self._widened(part.sizes), part._widened(self.sizes)
        return super().lacks(part) | np.r_[exceeds(theirs.counts, mine.counts, self.rows).any(axis=(1, 2)), False]

    def categories_seen(self) -> dict[int, Array]:
        return by_feature_number(np.einsum("kii->i", self.counts) > 0, self.sizes)

    def relabelled(self, positions: Array, n_labels: int) -> Self:
        check_pair_cells(self.sizes, n_labels, Columns(len(self.sizes)))
        label_rows, counts = (spread(array, positions, n_labels) for array in (self.label_rows, self.counts))
        return replace(self, label_rows=label_rows, counts=counts)

    def recoded(self, moves: dict[int, Array]) -> Self:
        return self._moved(*recoded_cells(self.sizes, moves))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.label_rows), len(self.sizes)

    @property
    def size(self) -> int:
        return self.counts.size

    def of_seen(self) -> tuple[Codebook, Array]:
        """Return the categories that were seen, and their counts."""
        codebook = Codebook.of(self.sizes, np.einsum("kii->i", self.counts))
        seen = np.flatnonzero(codebook.is_seen)
        return codebook, self.counts[:, seen[:, None], seen]

    def check(self) -> None:
        require_sizes(self.sizes)
        require(self.sizes.all(), "numbers of categories")
        require_array(self.counts, np.float64, (len(self.label_rows), self.sizes.sum(), self.sizes.sum()), "pairs")
        super().check()

    def _widened(self, least_sizes: Array) -> Self:
        sizes = np.maximum(self.sizes, least_sizes)
        return self._moved(moved_cells(self.sizes, sizes), sizes)

    def _moved(self, cells: Array, sizes: Array) -> Self:
        if np.array_equal(cells, np.arange(sizes.sum())):
            return self
        check_pair_cells(sizes, self.shape[0], Columns(len(sizes)))
        counts = np.zeros((self.shape[0], sizes.sum(), sizes.sum()))
        kept = np.flatnonzero(cells >= 0)
        counts[:, cells[kept, None], cells[kept]] = self.counts[:, kept[:, None], kept]
        return replace(self, sizes=sizes, counts=counts)


def check_pair_cells(sizes: Array, n_classes: int, columns: Columns) -> None:
    if float(sizes.sum() + len(sizes)) ** 2 * n_classes > MAX_PAIR_CELLS:
        is_one_column = sizes.max() > sizes.sum() / 10
        cause = (
            f"{columns.describe(int(sizes.argmax()))} has {sizes.max():,} categories: drop it"
            if is_one_column
            else f"there are {len(sizes):,} features: InformationSelector can keep fewer"
        )
        raise ValueError(
            f"the counts of all pairs of values would pass their limit of {MAX_PAIR_CELLS:,} cells; {cause}"
        )


def pair_gains(counts: Array, cells: Array) -> Array:
    """Return, for each two features, the rows that have both times their mutual information given the class."""

    def summed(array: Array, *axes: int) -> Array:
        for axis in axes:
            array = np.add.reduceat(array, cells[:-1], axis)
        return array

    margins = summed(counts, 2)
    both, one, neither = (x_log_x(array).sum(axis=0) for array in (counts, margins, summed(margins, 1)))
    one_alone = summed(one, 0)
    return summed(both, 0, 1) - (one_alone + one_alone.T) + neither


def _count_levels(batch: Batch, offsets: Array, workers: Workers) -> Array:
    """Return the (classes, cells, cells) counts of the stored values, from a few rows at a time."""
    X, shape = batch.X, (offsets[-1], batch.target.size, offsets[-1])
    X, per_row = (Grid(X.values), X.width) if isinstance(X, Grid) else (X, len(X.values) / X.height)  # it is checked
    step = max(int(_VALUES_IN_CACHE / (per_row + 1)), 1)

    def count(start: int, stop: int) -> Array:
        table = np.zeros(shape)
        for first in range(start, stop, step):
            some = slice(first, min(first + step, stop))
            rows = as_rows(take_range(X, some.start, some.stop))
            number_cells(rows, offsets, cells := np.empty(len(rows.values), np.uint32))
            levels = make_rows(rows.indptr, cells, rows.values, offsets[-1])
            count_pairs(levels, batch.labels.indices[some], batch.weights[some], 0, table)
        return table

    # Each chunk has a table of its own, which its work should outweigh.
    first, *others = workers.map(count, split_evenly(X.height, 10 + per_row**2, setup=200 * np.prod(shape)), "counting")
    table = sum(others, first)
    counts = table.transpose(1, 0, 2) + table.transpose(1, 2, 0)
    np.einsum("kii->ki", counts)[:] /= 2
    return counts


def _fill_zeros(counts: Array, totals: Array, offsets: Array) -> None:
    """Along axis 1, set the first cell of each run to what the others leave of `totals`."""
    counts[:, offsets[:-1]] = less(totals, np.add.reduceat(counts, offsets[:-1], axis=1))
