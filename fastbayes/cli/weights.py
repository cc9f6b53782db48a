"""`--weight COLUMN`: the column is read as a kept one, and then turned into the rows' weights."""

import math
import re
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from fastbayes._inputs.dataset import Dataset
from fastbayes._kernels.inputs.checking import MAX_VALUE
from fastbayes._support.arrow import JsonType, decoded, is_arrow
from fastbayes._support.errors import RowError
from fastbayes.io.datasets import has_texts, in_python, rows_of
from fastbayes.io.source import Places
from fastbayes.io.tables.cells import is_string, matching, stripped
from fastbayes.io.tables.decimals import parsed_numbers

_TOTAL = r"(?i)\W*(grand |sub-? ?)?(totals?|sum)\W*"
_MANY_ROWS = 8  # among fewer, a weight may well be the sum of the others by chance
_ROUNDING = 1e-3  # a spreadsheet adds up more digits than it shows


def with_weights(data: Dataset, column: str, decimal: str | None) -> Dataset:
    cells = decoded(data.kept[column]).combine_chunks()
    if cells.type == JsonType():  # numbers among strings
        cells = pa.array([None if value is None else str(value) for value in cells.to_pylist()])
    if is_string(cells):
        texts = stripped(cells.cast(pa.large_string()))
        other_mark = "." if decimal == "," else ","  # it could group thousands, or be the decimal mark
        numbers = parsed_numbers(texts, np.full(len(texts), decimal == ","))
        numbers = pc.if_else(pc.match_substring(texts, other_mark), None, numbers)
    else:
        is_number = (
            pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type)
        )
        numbers = cells.cast(pa.float64(), safe=False) if is_number else pa.nulls(len(cells), pa.float64())
    weights = numbers.to_numpy(zero_copy_only=False)
    wrong = np.flatnonzero(~((weights >= 0) & (weights <= MAX_VALUE)))
    if len(wrong):
        value = cells[wrong[0]].as_py()
        found = "is missing" if value in (None, "") else f"is {value!r:.60}"
        advice = "; for a decimal comma, give --decimal ," if "," in str(value) and decimal != "," else ""
        raise RowError(
            "sample_weight", wrong[0], f"{column!r} {found}, but must be a number from 0 to {MAX_VALUE:g}{advice}"
        )
    return replace(data, weights=weights)


class _Row(NamedTuple):
    place: str
    weight: float
    looks_like_a_total: bool  # it has no label, or says so

    @classmethod
    def of(cls, data: Dataset, places: Places, row: int) -> "_Row":
        one = in_python(replace(rows_of(data, np.array([row])), kept=None))
        labels = one.Y.indices.tolist() if sp.issparse(one.Y) else np.ravel(one.Y[0]).tolist()
        cells = [*labels, *(one.X[0].split("\n") if has_texts(one) else ())]
        says_total = any(re.fullmatch(_TOTAL, str(cell)) for cell in cells)
        assert data.weights is not None
        return cls(places.of(row), float(data.weights[row]), says_total or not labels)


class TotalRows:
    """Refuses a spreadsheet's row of totals, which would take half of all weight. Each file may have one."""

    def __init__(self) -> None:
        self._file = -1
        self._ends: list[_Row] = []  # the file's first row, and its last so far
        self._n_rows = 0
        self._sum = 0.0

    def add(self, data: Dataset, places: Places) -> None:
        assert data.weights is not None
        if is_arrow(data.X):  # a subtotal may stand anywhere
            for row in np.flatnonzero(matching(data.X, _TOTAL) & (data.weights > 0)).tolist():
                if is_arrow(data.Y) and not data.Y[row].as_py() and data.weights[row] > np.median(data.weights):
                    raise ValueError(f"{places.of(row)}: {data.X[row].as_py()!r} is a row of totals: remove it")
        for start, stop in pairwise([*np.flatnonzero(np.diff(places.files, prepend=-1)), len(places.files)]):
            if places.files[start] != self._file:
                self.finish()
                self._file = int(places.files[start])
                self._ends = [_Row.of(data, places, start)]
                self._n_rows = 0
                self._sum = 0.0
            self._ends[1:] = [_Row.of(data, places, stop - 1)]
            self._n_rows += np.count_nonzero(data.weights[start:stop])
            self._sum += data.weights[start:stop].sum()

    def finish(self) -> None:
        """Judge the file that has just ended."""
        for row in self._ends:
            is_doubtful = self._n_rows > (2 if row.looks_like_a_total else _MANY_ROWS)
            if is_doubtful and math.isclose(row.weight, self._sum - row.weight, rel_tol=_ROUNDING):
                cause = f"its --weight of {row.weight:g} is the sum of the other rows', as in a row of totals"
                raise ValueError(f"{row.place}: {cause}: remove it or, if it is to be learned, move it between them")
