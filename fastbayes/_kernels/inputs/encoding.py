"""Turn a row's values into what a model counts and scores."""

import math

import numpy as np

from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import CSR, Array

_SMALL_LOGS = np.log1p(np.arange(64.0))


@helper
def _log1p(value: float) -> float:
    whole = np.uint64(min(value, len(_SMALL_LOGS) - 1))
    return _SMALL_LOGS[whole] if whole == value else math.log1p(np.float64(value))


@kernel
def mark_presence(values: Array, cutoff: float, out: Array) -> None:
    for j in range(len(values)):
        out[j] = values[j] > cutoff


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
        scale = 1 / math.sqrt(squares) if squares > 0 else 0.0
        for j in range(len(logs)):
            logs[j] *= scale
