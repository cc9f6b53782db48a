"""Refuse a spreadsheet's row of totals, which would take half of all weight or lie far from every other row."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from fastbayes._inputs.dataset import Dataset
from fastbayes._kernels.support.types import Array
from fastbayes._support.arrow import is_arrow
from fastbayes.io.datasets import rows_of
from fastbayes.io.source import Places
from fastbayes.io.tables.cells import matching

_TOTAL = r"(?i)[^\pL\pN]*(grand |sub-? ?)?(totals?|sum)[^\pL\pN]*"
_MANY_ROWS = 8  # among fewer, a number may well be the sum of the others by chance
_ROUNDING = 1e-3  # a spreadsheet adds up more digits than it shows


class _Row(NamedTuple):
    """A row of a batch."""

    data: Dataset
    places: Places
    position: int
    numbers: Array

    def says_total(self) -> bool:
        one = rows_of(self.data, np.array([self.position]))
        cells = [*_cells(one.X), *_cells(one.Y), *_cells(one.kept)]
        lines = [line for cell in cells for line in str(cell).split("\n")]  # several texts are joined so
        return bool(matching(pa.array(lines, pa.string()), _TOTAL).any())

    def has_labels(self) -> bool:
        return bool(_cells(rows_of(self.data, np.array([self.position])).Y))


def _cells(part: Any) -> list[Any]:
    """Return the values in one row of X, Y or the kept columns."""
    if part is None or sp.issparse(part):
        return [] if part is None else part.data.tolist()
    if not is_arrow(part):
        return np.ravel(part).tolist()
    (row,) = part.to_pylist()
    return list(row.values()) if isinstance(row, dict) else row if isinstance(row, list) else [row]


def _numbers(data: Dataset) -> Array | None:
    """Return the columns that a spreadsheet would have added up: the weights, or else a table's numeric features."""
    if data.weights is not None:
        return data.weights[:, None]
    if hasattr(data.X, "iloc"):
        return data.X.select_dtypes(np.float64).to_numpy()
    return data.X if isinstance(data.X, np.ndarray) and data.feature_names else None


class TotalRows:
    """Each file's first and last row are held against the sums of its other rows."""

    def __init__(self) -> None:
        self._file = -1
        self._ends: list[_Row] = []
        self._sums = self._counts = np.zeros(0)  # of each column's numbers that are not 0

    def add(self, data: Dataset, places: Places) -> None:
        numbers = _numbers(data)
        if numbers is None:
            return
        if data.weights is not None and is_arrow(data.X) and is_arrow(data.Y):  # a subtotal may stand anywhere
            for row in np.flatnonzero(matching(data.X, _TOTAL) & (data.weights > np.median(data.weights))).tolist():
                if not data.Y[row].as_py():
                    raise ValueError(f"{places.of(row)}: {data.X[row].as_py()!r} is a row of totals: remove it")
        for start, stop in pairwise([*np.flatnonzero(np.diff(places.files, prepend=-1)), len(places.files)]):
            if places.files[start] != self._file or numbers.shape[1] != len(self._sums):
                self.finish()
                self._file = int(places.files[start])
                self._ends = [_Row(data, places, start, numbers[start])]
                self._sums = self._counts = np.zeros(numbers.shape[1])
            self._ends[1:] = [_Row(data, places, stop - 1, numbers[stop - 1])]
            is_counted = np.isfinite(numbers[start:stop]) & (numbers[start:stop] != 0)
            self._sums = self._sums + numbers[start:stop].sum(axis=0, where=is_counted)
            self._counts = self._counts + is_counted.sum(axis=0)

    def finish(self) -> None:
        """Judge the file that has just ended."""
        for row in self._ends:
            is_filled = np.isfinite(row.numbers) & (row.numbers != 0)
            is_sum = is_filled & (self._counts > 2) & np.isclose(self._sums - row.numbers, row.numbers, _ROUNDING, 0)
            if 2 * is_sum.sum() <= is_filled.sum():
                continue
            has_weight = row.data.weights is not None
            is_plain = self._counts[is_sum].max() > _MANY_ROWS or (has_weight and not row.has_labels())
            if is_plain or row.says_total():
                what = "its --weight is the sum" if has_weight else "its numbers are the sums"
                advice = "remove it or, if it is a row like them, move it between them"
                cause = f"{what} of the other rows', as in a row of totals"
                raise ValueError(f"{row.places.of(row.position)}: {cause}: {advice}")
