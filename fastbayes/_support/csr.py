"""Move sparse matrices between SciPy's form and the kernels'."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.types import SparseMatrix

_INT32_ENTRIES = 2**31


def read_only(array: Array) -> Array:
    """View an array as kernels read it. Writable, read-only and mapped input then share one compiled signature."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def make_csr(indptr: Array, indices: Array, values: Array, n_columns: int) -> CSR:
    """Wrap arrays that are known to be a sound, ordered CSR matrix."""
    indices = indices.view(np.uint32) if indices.itemsize == 4 else indices.astype(np.uint32)
    return CSR(read_only(indptr.astype(np.int64, copy=False)), read_only(indices), read_only(values), int(n_columns))


def empty_csr(n_rows: int, capacity: int, n_columns: int, dtype: DTypeLike = np.float64) -> CSR:
    """Allocate rows for a kernel to fill."""
    return CSR(np.zeros(n_rows + 1, np.int64), np.empty(capacity, np.uint32), np.empty(capacity, dtype), n_columns)


def blank_rows(n_rows: int, n_columns: int, dtype: DTypeLike = np.float64) -> CSR:
    """Return rows without entries."""
    return make_csr(*empty_csr(n_rows, 0, n_columns, dtype))


def one_label_each(labels: Array, n_labels: int) -> CSR:
    """Return the 0/1 rows that have the given label each."""
    return make_csr(np.arange(len(labels) + 1), labels, np.ones(len(labels), np.float32), n_labels)


def csr_with_columns(columns: Array, n_columns: int, values: Array | None = None) -> CSR:
    """Return rows of equal length from (rows, entries) arrays of their rising columns, and of values other than 1."""
    values = np.ones(columns.size, np.float32) if values is None else values.ravel()
    return make_csr(np.arange(len(columns) + 1) * columns.shape[1], columns.ravel(), values, n_columns)


def as_ones(rows: CSR) -> CSR:
    return rows._replace(values=np.ones(len(rows.values), np.float32))


def where_true(is_on: Array) -> CSR:
    """Return a dense matrix of flags as 0/1 rows."""
    rows, columns = np.divmod(np.flatnonzero(is_on), max(is_on.shape[1], 1))
    indptr = np.searchsorted(rows, np.arange(len(is_on) + 1))
    return make_csr(indptr, columns, np.ones(len(columns), np.float32), is_on.shape[1])


def filled_part(rows: CSR) -> CSR:
    """View the part of `empty_csr` that a kernel filled."""
    size = rows.indptr[-1]
    return make_csr(rows.indptr, rows.indices[:size], rows.values[:size], rows.n_columns)


def trimmed(rows: CSR) -> CSR:
    """Copy the filled part of `empty_csr`, so that the rest can be freed."""
    size = rows.indptr[-1]
    return CSR(rows.indptr, rows.indices[:size].copy(), rows.values[:size].copy(), rows.n_columns)


def from_scipy(matrix: SparseMatrix) -> CSR:
    """Wrap a CSR matrix that is known to be sound and ordered."""
    return make_csr(matrix.indptr, matrix.indices, matrix.data, matrix.shape[1])


def to_scipy(rows: CSR, *, hand_over: bool = False) -> SparseMatrix:
    """View rows as a `csr_array`. With `hand_over` it is writable: for rows that were just made and are not kept."""
    small = len(rows.indices) < _INT32_ENTRIES
    indptr = rows.indptr.astype(np.int32 if small else np.int64)
    indices = rows.indices.view(np.int32) if small else rows.indices.astype(np.int64)
    values = rows.values.view()
    if hand_over:
        indices.flags.writeable = values.flags.writeable = True
    matrix = sp.csr_array((values, indices, indptr), shape=(rows.n_rows, rows.n_columns))
    matrix.has_canonical_format = True
    return matrix


def with_ordered_indices(rows: CSR) -> CSR:
    """Sort the entries of each row, in place: for rows that were just made."""
    matrix = to_scipy(rows, hand_over=True)
    matrix.has_sorted_indices = False
    matrix.sort_indices()
    return from_scipy(matrix)


def row_range(rows: CSR, start: int, stop: int) -> CSR:
    first = rows.indptr[start]
    last = rows.indptr[stop]
    return make_csr(
        rows.indptr[start : stop + 1] - first, rows.indices[first:last], rows.values[first:last], rows.n_columns
    )


def places_in_rows(rows: CSR, which: Array) -> tuple[Array, Array]:
    """Return the offsets that some rows would have by themselves, and where their entries are among all."""
    starts = rows.indptr[:-1][which]
    lengths = rows.indptr[1:][which] - starts
    indptr = offsets_of(lengths)
    return indptr, np.repeat(starts - indptr[:-1], lengths) + np.arange(indptr[-1])


def take_rows(rows: CSR, which: Array) -> CSR:
    if len(rows.indices) < _INT32_ENTRIES:
        return from_scipy(to_scipy(rows)[which])
    indptr, places = places_in_rows(rows, which)  # SciPy would first widen all the indices
    return make_csr(indptr, rows.indices[places], rows.values[places], rows.n_columns)


def with_rows_replaced(rows: CSR, which: Array, others: CSR) -> CSR:
    """Put the rows of `others` in the places `which`."""
    sources = np.arange(rows.n_rows)
    sources[which] = rows.n_rows + np.arange(len(which))
    return take_rows(stack([rows, others]), sources)


def with_columns_at(rows: CSR, positions: Array, n_columns: int) -> CSR:
    """Move the columns to `positions`, which rise. One at -1 is dropped."""
    columns = positions[rows.indices]
    return entries_where(CSR(rows.indptr, columns, rows.values, n_columns), columns >= 0)


def with_columns_joined(rows: CSR, positions: Array, n_columns: int) -> CSR:
    """Move the columns to any `positions`. Values that come to one place are added, and those at -1 are dropped."""
    moved = with_columns_at(rows, positions, n_columns)
    matrix = sp.csr_array(
        (moved.values, moved.indices.astype(np.int64), moved.indptr), (rows.n_rows, n_columns), copy=True
    )
    matrix.sum_duplicates()
    return from_scipy(matrix)


def entries_where(rows: CSR, is_kept: Array) -> CSR:
    """Return the rows with only some of their stored entries."""
    if is_kept.all():
        return make_csr(*rows)
    return make_csr(offsets_of(is_kept)[rows.indptr], rows.indices[is_kept], rows.values[is_kept], rows.n_columns)


def compacted_positions(is_kept: Array) -> Array:
    """Return each item's position among those kept, or -1."""
    return np.where(is_kept, np.cumsum(is_kept) - 1, -1)


def row_numbers(rows: CSR | SparseMatrix) -> Array:
    """Return the row of each stored entry."""
    return np.repeat(np.arange(len(rows.indptr) - 1), np.diff(rows.indptr))


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def stack(parts: list[CSR]) -> CSR:
    """Join rows top to bottom. `parts` is emptied on the way, so that memory does not double."""
    if len(parts) == 1:
        return make_csr(*parts.pop())
    indptr = offsets_of(np.concatenate([np.diff(part.indptr) for part in parts]))
    end = indptr[-1]
    n_columns = max(part.n_columns for part in parts)
    indices = np.empty(end, np.uint32)
    values = np.empty(end, np.result_type(*{part.values.dtype for part in parts}))
    while parts:
        part = parts.pop()
        start = end - len(part.indices)
        indices[start:end] = part.indices
        values[start:end] = part.values
        end = start
    return make_csr(indptr, indices, values, n_columns)
