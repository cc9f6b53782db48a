"""Check the index arrays of a CSR matrix, whether it comes from a caller or from a model file."""

from functools import reduce
from operator import or_

import numpy as np

from fastbayes._kernels.inputs import checking
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import read_only
from fastbayes._support.errors import RowError
from fastbayes._support.threads import Workers, split


def check_indptr(indptr: Array, indices: Array, n_values: int, n_rows: int, name: str) -> Array:
    """Return `indptr` as int64, if it marks off `n_rows` ranges of the indices and values."""
    if any(array.ndim != 1 or array.dtype.kind not in "iu" or not array.dtype.isnative for array in (indptr, indices)):
        raise ValueError(f"{name}: indptr and indices must be 1-D arrays of integers")
    if len(indptr) != n_rows + 1:
        raise ValueError(f"{name}: indptr has {len(indptr)} entries, but {n_rows} rows need {n_rows + 1}")
    offsets = read_only(indptr.astype(np.int64, copy=False))
    size = min(len(indices), n_values)
    row = checking.find_broken_row(offsets, size)
    if row >= 0:
        found = offsets[row : row + 2].tolist()
        raise RowError(name, row, f"indptr is broken: it holds {found}, and must rise from 0 to at most {size}")
    return offsets


def check_structure(
    indptr: Array, indices: Array, n_values: int, shape: tuple[int, int], workers: Workers, name: str
) -> bool:
    """Refuse CSR index arrays that point outside the matrix. Return whether each row's indices rise strictly."""
    offsets = check_indptr(indptr, indices, n_values, shape[0], name)
    is_narrow = indices.dtype.kind == "i" and indices.itemsize < 4  # as unsigned, -1 could then be in range
    unsigned: Array = read_only(indices.astype(np.int32) if is_narrow else indices)
    unsigned = unsigned.view(f"u{unsigned.itemsize}")

    def find(start: int, stop: int) -> int:
        return checking.find_index_faults(offsets[start : stop + 1], unsigned, shape[1])

    faults = reduce(or_, workers.map(find, split(offsets, 0.25, 2)))
    if faults & checking.OUT_OF_RANGE:
        entry = int((unsigned >= shape[1]).argmax())
        row = int(np.searchsorted(offsets, entry, side="right")) - 1
        raise RowError(name, row, f"index {indices[entry]} is out of range for {shape[1]} columns")
    return not faults & checking.UNORDERED
