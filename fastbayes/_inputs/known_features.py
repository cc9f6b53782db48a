"""The columns that a model knows. Rows lose all others, and are scaled by what is left."""

from functools import cached_property

import numpy as np

from fastbayes._kernels.inputs import known_features as kernels
from fastbayes._kernels.inputs.known_features import COUNTS, FULL
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import empty_csr, entries_where, filled_part, make_csr, read_only, stack
from fastbayes._support.limits import MAX_FEATURES
from fastbayes._support.records import Record, record, require, require_array
from fastbayes._support.threads import Workers, split, split_evenly


class ColumnTable:
    """Finds columns among some, in memory that does not depend on the width of the matrix."""

    def __init__(self, columns: Array, levels: Array | None = None) -> None:
        """`columns` rise. Each has a level from 0 to `FULL`, plus `COUNTS` if it counts in a row's length."""
        levels = np.zeros(len(columns), np.uint16) if levels is None else levels.astype(np.uint16)
        slots = np.zeros(1 << (2 * len(columns)).bit_length(), np.uint64)
        commonest_first = np.argsort(levels & FULL, kind="stable")
        kernels.fill_slots(read_only(columns), read_only(levels), read_only(commonest_first), slots)
        self.slots = read_only(slots)
        self.size = len(columns)

    def positions(self, columns: Array, workers: Workers) -> Array:
        """Return each column's position, or -1."""
        out = np.empty(len(columns), np.int32)
        workers.map(
            lambda start, stop: kernels.find_positions(self.slots, read_only(columns[start:stop]), out[start:stop]),
            split_evenly(len(columns), 4),
        )
        return out

    def renumbered(self, rows: CSR, workers: Workers) -> CSR:
        """Replace columns by their positions, and drop those that have none."""
        if rows.n_columns == self.size:
            return rows
        positions = self.positions(rows.indices, workers)
        renumbered = make_csr(rows.indptr, positions, rows.values, self.size)
        return renumbered if positions.min(initial=0) >= 0 else entries_where(renumbered, positions >= 0)

    def scaled(self, rows: CSR, short_row: float, workers: Workers) -> tuple[CSR, Array]:
        """Renumber and scale encoded rows. Return also what each was divided by, and how many features it counts."""
        measures = np.empty((rows.n_rows, 2))

        def scale(start: int, stop: int) -> CSR:
            out = empty_csr(stop - start, rows.indptr[stop] - rows.indptr[start], self.size, np.float32)
            kernels.scale_by_known(rows, start, self.slots, short_row, out, measures[start:stop])
            return filled_part(out)

        return stack(workers.map(scale, split(rows.indptr, 6))), measures


def distinct(columns: Array, workers: Workers | None = None) -> Array:
    """As `np.unique`, which is many times slower."""
    if workers is not None:
        spans = split_evenly(len(columns), 8, setup=2**23)
        columns = np.concatenate(workers.map(lambda start, stop: distinct(columns[start:stop]), spans))
    columns = np.sort(columns)
    return columns[np.r_[True, columns[1:] != columns[:-1]][: len(columns)]]


@record("KnownFeatures")
class KnownFeatures(Record):
    """The columns of X that a scorer's features stand for."""

    columns: Array  # uint32, rising
    levels: Array  # uint8: each one's factor, times `FULL`
    n_columns: int  # of X
    short_row: float  # the sum of squared factors in a training row with few features

    @cached_property
    def table(self) -> ColumnTable:
        return ColumnTable(self.columns, self.levels + np.uint16(COUNTS))

    def scaled(self, rows: CSR, workers: Workers) -> CSR:
        """Return encoded rows as the scorer takes them."""
        return self.table.scaled(rows, self.short_row, workers)[0]

    def keeps(self, rows: CSR, workers: Workers) -> Array:
        """Return which entries of the rows are in their scaled form."""
        return np.append(self.levels, 0)[self.table.positions(rows.indices, workers)] > 0

    def check(self) -> None:
        require(type(self.n_columns) is int and self.n_columns <= MAX_FEATURES, "width of the known features")
        require_columns(self.columns, self.n_columns, "known features")
        require_array(self.levels, np.uint8, self.columns.shape, "factors of the known features")
        require(type(self.short_row) is float and 0 <= self.short_row <= MAX_FEATURES, "length of a short row")


def require_columns(columns: Array, n_columns: int, what: str) -> None:
    require_array(columns, np.uint32, (np.size(columns),), what)
    require((columns[1:] > columns[:-1]).all() and (columns[-1:] < n_columns).all(), f"order in the {what}")
