"""Find a row's columns in a table of the known ones, and scale the row by those alone.

The table has a power of two of slots, of which some are empty, and is probed linearly. A slot holds a column, its
position among the known ones, whether it counts in a row's length, and its factor: one load tells all.
"""

import math

import numpy as np

from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.simd import prefetch
from fastbayes._kernels.support.types import CSR, Array

FULL = 255  # the level that stands for a factor of 1
COUNTS = 256  # is added to the level of a feature that counts in a row's length
_LEVEL = np.uint64(FULL)
_COUNTS_AT, _POSITION_AT, _KEY_AT = np.uint64(8), np.uint64(9), np.uint64(36)  # columns are below 2 ** 27
_POSITION = np.uint64(2**27 - 1)
_ONE = np.uint64(1)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_AHEAD = 24


@helper
def _first_slot(slots: Array, column: int) -> int:
    return (np.uint64(column) * _GOLDEN >> np.uint64(32)) & np.uint64(len(slots) - 1)


@helper
def _entry_of(slots: Array, columns: Array, j: int) -> int:
    """Return the slot's content for `columns[j]`, or 0."""
    prefetch(slots, _first_slot(slots, columns[np.uint64(min(j + _AHEAD, len(columns) - 1))]))
    column = columns[np.uint64(j)]
    slot = _first_slot(slots, column)
    while (slots[slot] >> _KEY_AT != np.uint64(column) + _ONE) & (slots[slot] != 0):
        slot = (slot + _ONE) & np.uint64(len(slots) - 1)
    return slots[slot]


@kernel
def fill_slots(columns: Array, levels: Array, order: Array, slots: Array) -> None:
    """Enter distinct columns into more slots, which are zero. Those that come first in `order` are found fastest."""
    for position in order:
        slot = _first_slot(slots, columns[position])
        while slots[slot] != 0:
            slot = (slot + _ONE) & np.uint64(len(slots) - 1)
        key = np.uint64(columns[position]) + _ONE
        slots[slot] = key << _KEY_AT | np.uint64(position) << _POSITION_AT | np.uint64(levels[position])


@kernel
def find_positions(slots: Array, columns: Array, out: Array) -> None:
    """Write each column's position, or -1."""
    for j in range(len(columns)):
        entry = _entry_of(slots, columns, j)
        out[j] = np.int64(entry >> _POSITION_AT & _POSITION) if entry else -1


@kernel
def scale_by_known(rows: CSR, start: int, slots: Array, short_row: float, out: CSR, measures: Array) -> None:
    """Fill `out` with the known features of the rows from `start` on, times their factors, and scaled to length 1.

    The other features count only as far as they fill the row up to `short_row`. Otherwise one known word in a
    foreign text would count as much as a whole text.
    `measures` (rows, 2) gets what each row was divided by, and how many of its features count.
    `out` has room for all entries of the rows.
    """
    size = np.uint64(0)
    for row in range(len(measures)):
        first = size
        squares = known = other_squares = 0.0
        n_counted = n_others = 0
        for j in range(rows.indptr[start + row], rows.indptr[start + row + 1]):
            entry = _entry_of(slots, rows.indices, j)
            factor = np.float64(np.int64(entry & _LEVEL)) * (1 / FULL)
            counts = np.int64(entry >> _COUNTS_AT & _ONE)
            value = rows.values[np.uint64(j)] * factor
            out.indices[size] = entry >> _POSITION_AT & _POSITION
            out.values[size] = value
            size += np.uint64(factor > 0)
            squares += value * value * counts
            other_squares += value * value
            known += factor * factor * counts
            n_counted += counts & (factor > 0)
            n_others += 1 - counts
        if squares > 0:
            length = math.sqrt(squares * max(1.0, min(known + n_others, short_row) / known))
        else:
            length = math.sqrt(other_squares) if other_squares > 0 else 1.0
        scale = 1 / length
        for place in range(first, size):
            out.values[place] *= scale
        out.indptr[row + 1] = size
        measures[row, 0] = length
        measures[row, 1] = n_counted
