"""How often each category of each feature occurs under each label."""

from dataclasses import replace
from typing import Self

import numpy as np

from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import DenseMatrix, Features, dense_blocks
from fastbayes._kernels.counting import categories as kernels
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.base import exceeds, has_one_label_a_row, subtract, totals_of
from fastbayes._statistics.cell_counts import CellCounts
from fastbayes._support.csr import offsets_of, one_label_each, read_only
from fastbayes._support.limits import MAX_CELLS
from fastbayes._support.records import record, require_array
from fastbayes._support.threads import Workers, split_evenly


@record("CategoryCounts", label_weights="label_rows", total_weight="rows")
class CategoryCounts(CellCounts):
    """`counts` is (labels + 1, cells): the labels, and all rows."""

    @classmethod
    def of(cls, X: Features, labels: CSR, weights: Array, columns: Columns, workers: Workers) -> Self:
        """Count category numbers, which are not negative. `columns` only name them in an error."""
        sizes = check_sizes(largest_categories(X, workers) + 1, labels.n_columns, columns)
        offsets = cell_offsets(sizes)
        X = DenseMatrix(X.values) if isinstance(X, DenseMatrix) else X  # finding the maxima checked it

        def count(labels: CSR) -> Array:
            def add_up(start: int, stop: int) -> Array:
                counts = np.zeros((labels.n_columns, offsets[-1] + 1))
                cells = np.empty(X.n_columns, np.uint32)
                for first, block in dense_blocks(X, start, stop):
                    kernels.count_categories(block, first, labels, weights, offsets, cells, counts)
                return counts[:, :-1]

            # The chunks' counts must be added up, so a chunk must be large enough to pay for that.
            per_row = X.n_columns * (1 + len(labels.indices) / max(labels.n_rows, 1)) / 2
            spans = split_evenly(X.n_rows, per_row, setup=50 * labels.n_columns * int(offsets[-1]))
            first, *others = workers.map(add_up, spans, "counting")
            return sum(others, first)

        by_label = count(labels)
        is_parted = has_one_label_a_row(labels)
        overall = by_label.sum(axis=0) if is_parted else count(one_label_each(np.zeros(X.n_rows, np.uint32), 1))
        return cls(*totals_of(labels, weights), sizes, np.vstack([by_label, overall]))

    def cannot_subtract(self, part: Self) -> Array:
        mine = self.widened(part.sizes)
        theirs = part.widened(self.sizes)
        is_odd = exceeds(theirs.counts, mine.counts)
        is_odd |= exceeds(theirs.complement().counts, mine.complement().counts, mine.counts[-1])
        return super().cannot_subtract(part) | is_odd.any(axis=1)

    def as_one_label(self) -> Self:
        return replace(self, label_weights=np.array([self.total_weight]), counts=self.counts[[-1, -1]])

    def with_totals_of(self, other: Self, is_chosen: Array) -> Self:
        mine = self.widened(other.sizes)
        totals = other.widened(self.sizes).counts[:-1][is_chosen].sum(axis=0)
        total_weight = float(other.label_weights[is_chosen].sum())
        return replace(mine, total_weight=total_weight, counts=np.vstack([mine.counts[:-1], totals]))

    def bounded(self) -> Self:
        mine = super().bounded()
        return replace(mine, counts=np.minimum(mine.counts, mine.counts[-1]))

    def complement(self) -> Self:
        """Return the counts of the rows that lack each label."""
        counts = np.vstack([subtract(self.counts[-1], self.counts[:-1]), self.counts[-1]])
        return replace(self, label_weights=self.weights_without_label(), counts=counts)

    @property
    def are_seen(self) -> Array:
        return self.counts[-1] > 0

    def log_probabilities(self, alpha: float, possible: Array | bool = True) -> Array:
        """Return ln P(category | label), of shape (labels, cells); 0 for the cells that are not `possible`."""
        smoothed = (self.counts[:-1] + alpha) * possible
        totals = np.empty((self.shape[0], 0))
        sizes = self.sizes[self.sizes > 0]
        if len(sizes):
            totals = np.repeat(np.add.reduceat(smoothed, offsets_of(sizes)[:-1], axis=1), sizes, axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(possible, np.log(smoothed) - np.log(totals), 0)

    def check(self) -> None:
        super().check()
        require_array(self.counts, np.float64, (len(self.label_weights) + 1, self.sizes.sum()), "category counts")

    def _check_room(self, sizes: Array) -> None:
        check_sizes(sizes, self.shape[0], Columns(len(sizes)))

    def _counts_at(self, cells: Array, n_cells: int) -> Array:
        counts = np.zeros((len(self.counts), n_cells))
        counts[:, cells[cells >= 0]] = self.counts[:, cells >= 0]
        return counts


def cell_offsets(sizes: Array) -> Array:
    return read_only(offsets_of(sizes).astype(np.int32))


def check_sizes(sizes: Array, n_labels: int, columns: Columns) -> Array:
    """Refuse more categories than a table should hold; return their numbers as integers."""
    if sizes.sum(dtype=np.float64) * max(n_labels, 8) > MAX_CELLS:
        largest = f"{columns.describe(int(sizes.argmax()))} has {sizes.max():,.0f} categories"
        raise ValueError(f"{largest}: with {n_labels:,} labels, the table would pass its limit of {MAX_CELLS:,} cells")
    return sizes.astype(np.int64)


def largest_categories(X: Features, workers: Workers) -> Array:
    """Return the largest category of each feature, or -1."""

    def find(start: int, stop: int) -> Array:
        maxima = None
        for _, block in dense_blocks(X, start, stop):
            maxima = np.full(X.n_columns, -1, block.dtype) if maxima is None else maxima
            kernels.raise_maxima(block, maxima)
        return np.full(X.n_columns, -1.0) if maxima is None else np.floor(maxima, dtype=np.float64)

    return np.max(workers.map(find, split_evenly(X.n_rows, X.n_columns / 2)), axis=0)
