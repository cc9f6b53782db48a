"""How often each two categories occur together in each class."""

from typing import Self

import numpy as np

from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import DenseMatrix, Features, as_csr, take_range
from fastbayes._kernels.counting.pairs import count_pairs, number_cells
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import exceeds, subtract
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.category_counts import largest_categories
from fastbayes._statistics.cell_counts import CellCounts
from fastbayes._support.csr import make_csr, offsets_of
from fastbayes._support.limits import MAX_PAIR_CELLS
from fastbayes._support.records import record, require, require_array
from fastbayes._support.threads import Workers, split_evenly
from fastbayes.augmented.scorers.codebook import Codebook
from fastbayes.information.joint import x_log_x

_VALUES_IN_CACHE = 2**16


@record("PairCounts", label_weights="label_rows", total_weight="rows")
class PairCounts(CellCounts):
    """`counts` is (classes, cells, cells). A cell with itself holds its own count."""

    @classmethod
    def of(cls, batch: Batch[Features], workers: Workers) -> Self:
        """Count the pairs of non-zero values, with missing as one more value.

        The zeros' counts follow by subtraction.
        """
        sizes = np.maximum(largest_categories(batch.X, workers) + 1, 1).astype(np.int64)
        _check_pair_cells(sizes, batch.target.n_labels, batch.columns)
        offsets = offsets_of(sizes + 1)
        totals = batch.totals()
        counts = _count_levels(batch, offsets, workers)
        singles = np.einsum("kii->ki", counts).copy()
        label_weights = totals.label_weights
        _fill_zeros(counts, singles[:, None], offsets)
        _fill_zeros(singles, label_weights[:, None], offsets)
        _fill_zeros(counts.transpose(0, 2, 1), singles[:, None], offsets)
        kept = np.delete(np.arange(offsets[-1]), offsets[1:] - 1)
        return cls(label_weights, totals.total_weight, sizes, counts[:, kept[:, None], kept])

    def cannot_subtract(self, part: Self) -> Array:
        mine = self.widened(part.sizes)
        theirs = part.widened(self.sizes)
        return (
            super().cannot_subtract(part)
            | np.r_[exceeds(theirs.counts, mine.counts, self.total_weight).any(axis=(1, 2)), False]
        )

    def with_labels_at(self, positions: Array, n_labels: int) -> Self:
        _check_pair_cells(self.sizes, n_labels, Columns(len(self.sizes)))
        return super().with_labels_at(positions, n_labels)

    @property
    def are_seen(self) -> Array:
        return np.einsum("kii->i", self.counts) > 0

    def of_seen(self) -> tuple[Codebook, Array]:
        """Return the categories that were seen, and their counts."""
        codebook = Codebook.of(self.sizes, self.are_seen)
        seen = np.flatnonzero(codebook.is_seen)
        return codebook, self.counts[:, seen[:, None], seen]

    def check(self) -> None:
        super().check()
        require(self.sizes.all(), "numbers of categories")
        require_array(self.counts, np.float64, (len(self.label_weights), self.sizes.sum(), self.sizes.sum()), "pairs")

    def _check_room(self, sizes: Array) -> None:
        _check_pair_cells(sizes, self.shape[0], Columns(len(sizes)))

    def _counts_at(self, cells: Array, n_cells: int) -> Array:
        counts = np.zeros((self.shape[0], n_cells, n_cells))
        kept = np.flatnonzero(cells >= 0)
        counts[:, cells[kept, None], cells[kept]] = self.counts[:, kept[:, None], kept]
        return counts


def _check_pair_cells(sizes: Array, n_classes: int, columns: Columns) -> None:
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
    """Return each pair of features' mutual information given the class, multiplied by the rows that have both."""

    def summed(array: Array, *axes: int) -> Array:
        for axis in axes:
            array = np.add.reduceat(array, cells[:-1], axis)
        return array

    margins = summed(counts, 2)
    both, one, neither = (x_log_x(array).sum(axis=0) for array in (counts, margins, summed(margins, 1)))
    one_alone = summed(one, 0)
    return summed(both, 0, 1) - (one_alone + one_alone.T) + neither


def _count_levels(batch: Batch[Features], offsets: Array, workers: Workers) -> Array:
    """Return the (classes, cells, cells) counts of the stored values, from a few rows at a time."""
    X = batch.X
    shape = (offsets[-1], batch.target.n_labels, offsets[-1])
    X, per_row = (
        (DenseMatrix(X.values), X.n_columns) if isinstance(X, DenseMatrix) else (X, len(X.values) / X.n_rows)
    )  # it is checked
    step = max(int(_VALUES_IN_CACHE / (per_row + 1)), 1)

    def count(start: int, stop: int) -> Array:
        table = np.zeros(shape)
        for first in range(start, stop, step):
            some = slice(first, min(first + step, stop))
            rows = as_csr(take_range(X, some.start, some.stop))
            cells = np.empty(len(rows.values), np.uint32)
            number_cells(rows, offsets, cells)
            levels = make_csr(rows.indptr, cells, rows.values, offsets[-1])
            count_pairs(levels, batch.labels.indices[some], batch.weights[some], 0, table)
        return table

    # Each chunk allocates a table, so a chunk must be large enough to pay for that.
    first, *others = workers.map(count, split_evenly(X.n_rows, 10 + per_row**2, setup=200 * np.prod(shape)), "counting")
    table = sum(others, first)
    counts = table.transpose(1, 0, 2) + table.transpose(1, 2, 0)
    np.einsum("kii->ki", counts)[:] /= 2
    return counts


def _fill_zeros(counts: Array, totals: Array, offsets: Array) -> None:
    """Along axis 1, set the first cell of each run to what the others leave of `totals`."""
    counts[:, offsets[:-1]] = subtract(totals, np.add.reduceat(counts, offsets[:-1], axis=1))
