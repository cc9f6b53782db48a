"""Score rows of category numbers against a table with a row for each category."""

from functools import cached_property
from typing import Self

import numpy as np

from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import Features, dense_blocks
from fastbayes._kernels.scoring.categories import score_categories
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.packed_weights import aligned_zeros, padded_width
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.category_counts import CategoryCounts, cell_offsets, check_sizes
from fastbayes._statistics.cell_counts import require_sizes
from fastbayes._support.csr import read_only, row_numbers
from fastbayes._support.limits import MAX_CELLS
from fastbayes._support.records import record, require, require_array
from fastbayes._support.threads import Span, Workers, split_evenly


@record("CategoryScorer", class_offsets="bounds")
class CategoryScorer(Scorer):
    """`bias` + the sum of a row of `table` for each feature. A missing or unknown category adds nothing."""

    table: Array  # (cells + 1, labels padded); the last row is zero
    sizes: Array
    bias: Array
    class_offsets: Array | None = None

    @classmethod
    def of(
        cls, counts: CategoryCounts, alpha: float, possible: Array | bool, bias: Array, class_offsets: Array | None
    ) -> Self:
        """Score ln P(x | class) or, without `class_offsets`, ln P(x | label) - ln P(x | not label)."""
        check_sizes(counts.sizes, len(bias), Columns(len(counts.sizes)))
        weights = counts.log_probabilities(alpha, possible)
        if class_offsets is None:
            weights -= counts.complement().log_probabilities(alpha, possible)
        table = aligned_zeros((weights.shape[1] + 1, padded_width(len(bias), weights.dtype)), np.float64)
        table[:-1, : len(bias)] = weights.T
        return cls(table, counts.sizes, bias, class_offsets)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.bias), len(self.sizes)

    def contributions(self, rows: CSR, columns: Array, workers: Workers) -> Array:
        has_cell = rows.values < self.sizes[rows.indices]
        cells = np.where(has_cell, self._offsets[rows.indices] + np.floor(rows.values, dtype=np.float64), -1)
        return self.table[cells.astype(np.intp), columns[row_numbers(rows)]]

    def check(self) -> None:
        require_sizes(self.sizes)
        require_array(self.bias, np.float64, (len(self.bias),), "bias")
        shape = self.sizes.sum() + 1, padded_width(len(self.bias), self.bias.dtype)
        require_array(self.table, np.float64, shape, "table of categories")
        require(self.table.size < 4 * MAX_CELLS, "size of the table")  # a kernel holds a place in it in 32 bits
        super().check()

    @cached_property
    def _offsets(self) -> Array:
        return cell_offsets(self.sizes)

    def fill_scores(self, rows: Features, start: int, out: Array) -> None:
        scratch = np.empty(rows.n_columns, np.uint32), read_only(np.ones(rows.n_columns)), np.empty(self.table.shape[1])
        for first, block in dense_blocks(rows, start, start + len(out)):
            score_categories(self.table, self.bias, self._offsets, block, *scratch, out[first - start :][: len(block)])

    def split_rows(self, rows: Features, per_label: float) -> list[Span]:
        return split_evenly(rows.n_rows, rows.n_columns * (1 + len(self.bias) / 8) + len(self.bias) * per_label)
