"""Read the rows of a CSR matrix inside a kernel."""

from fastbayes._kernels.support.jit import helper
from fastbayes._kernels.support.types import CSR, Array


@helper
def row_of(rows: CSR, row: int) -> tuple[Array, Array]:
    start = rows.indptr[row]
    stop = rows.indptr[row + 1]
    return rows.indices[start:stop], rows.values[start:stop]


@helper
def first_at_least(ascending: Array, bound: float) -> int:
    low = 0
    high = len(ascending)
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] < bound:
            low = middle + 1
        else:
            high = middle
    return low
