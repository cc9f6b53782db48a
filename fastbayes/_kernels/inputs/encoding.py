"""Turn a row's values into what a model counts and scores."""

import math

import numpy as np

from fastbayes._kernels.support.csr import row_of
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.sums import sum_of_squares
from fastbayes._kernels.support.types import CSR, Array

_SMALL_LOGS = np.log1p(np.arange(64.0))
_ONE = np.uint64(1)
# Is added to a field's squared length, so that fields of a few words hardly differ. Stored models depend on it.
_SHORT_FIELD = 4.0


@helper
def _log1p(value: float) -> float:
    whole = np.uint64(min(value, len(_SMALL_LOGS) - 1))
    return _SMALL_LOGS[whole] if whole == value else math.log1p(np.float64(value))


@helper
def _log1p_of_whole(count: float) -> float:
    return _SMALL_LOGS[np.uint32(count)] if count < len(_SMALL_LOGS) else math.log1p(np.float64(count))


@kernel
def mark_presence(values: Array, cutoff: float, out: Array) -> None:
    for j in range(len(values)):
        out[j] = values[j] > cutoff


@helper
def _scale_to_length_1(values: Array, squares: float) -> None:
    scale = 1 / math.sqrt(squares) if squares > 0 else 0.0
    for j in range(len(values)):
        values[j] *= scale


@kernel
def log_normalize(rows: CSR, start: int, stop: int, out: Array) -> None:
    """Write ln(1 + x), scaled to length 1 in each row."""
    for row in range(start, stop):
        first = rows.indptr[row]
        last = rows.indptr[row + 1]
        values = rows.values[first:last]
        logs = out[first:last]
        squares = 0.0
        for j in range(len(values)):
            logs[j] = _log1p(values[j])
            squares += np.float64(logs[j]) ** 2
        _scale_to_length_1(logs, squares)


@helper
def _field_factor(counts: Array) -> float:
    """Return a field's length to the power -3/4, so that a long body does not drown a short title."""
    squares = _SHORT_FIELD
    for count in counts:
        squares += _log1p_of_whole(count) ** 2
    length = math.sqrt(squares)
    return 1 / math.sqrt(length * math.sqrt(length))


@kernel
def add_field(total: CSR, field: CSR, is_last: bool, out: CSR) -> None:
    """Fill `out` with `total` plus the field's ln(1 + x) times its factor. After the last, scale each row to length 1.

    `out` has room for the entries of both.
    """
    size = np.uint64(0)
    for row in range(len(out.indptr) - 1):
        columns, sums = row_of(total, row)
        features, counts = row_of(field, row)
        factor = _field_factor(counts)
        first = size
        i = 0
        for j in range(len(features)):
            while i < len(columns) and columns[i] < features[j]:
                out.indices[size], out.values[size] = columns[i], sums[i]
                size += _ONE
                i += 1
            out.indices[size], out.values[size] = features[j], _log1p_of_whole(counts[j]) * factor
            if i < len(columns) and columns[i] == features[j]:
                out.values[size] += sums[i]
                i += 1
            size += _ONE
        for rest in range(i, len(columns)):
            out.indices[size], out.values[size] = columns[rest], sums[rest]
            size += _ONE
        if is_last:
            _scale_to_length_1(out.values[first:size], sum_of_squares(out.values[first:size]))
        out.indptr[row + 1] = size
