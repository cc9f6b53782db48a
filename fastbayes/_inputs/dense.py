"""Dense features, in which NaN is a missing value, and what models do alike with them and with sparse rows."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from fastbayes._inputs.matrices import check_csr, compress_dense, refuse_values
from fastbayes._kernels.inputs import checking
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import csr_with_columns, make_csr, offsets_of, read_only, row_range, take_rows, to_scipy
from fastbayes._support.threads import Span, Workers, split, split_evenly
from fastbayes._support.types import Matrix, is_sparse

_CELLS_IN_CACHE = 2**17
_KERNEL_TYPES = np.float64, np.float32, np.int64


class DenseMatrix(NamedTuple):
    """A 2-D array, of any type and memory order. Kernels get it a block at a time, and no value can harm them.

    With `on_faults`, the values are still to be checked, which is cheapest while a block is in the cache anyway. It is
    then called with the flags of any block that raises some.
    """

    values: Array
    on_faults: Callable[[int], None] | None = None

    @property
    def n_rows(self) -> int:
        return self.values.shape[0]

    @property
    def n_columns(self) -> int:
        return self.values.shape[1]


Features = CSR | DenseMatrix


def check_measurements(X: Matrix, workers: Workers, on_faults: Callable[[int], None] | None = None) -> Features:
    """Refuse values whose squares could overflow; NaN passes. `on_faults` hears of NEGATIVE and FRACTION flags.

    A dense X is checked only as it is read, or by `finish_checks`.
    """

    def respond(faults: int) -> None:
        if faults & checking.TOO_LARGE:
            check_csr(X, Workers(1), allow_nan=True, largest=checking.MAX_MEASUREMENT)  # which names the place
        if on_faults is not None:
            on_faults(faults)

    if not sp.issparse(X):
        return DenseMatrix(X, respond)
    rows = check_csr(X, workers, allow_nan=True, largest=checking.MAX_MEASUREMENT)
    if on_faults is not None:
        on_faults(checking.find_measurement_faults(rows.values))
    return rows


def finish_checks(X: Features, workers: Workers) -> Features:
    """Do now the checking that was put off."""
    if not isinstance(X, DenseMatrix) or X.on_faults is None:
        return X
    in_memory_order = X._replace(values=X.values.T) if X.values.flags.f_contiguous else X
    workers.map(lambda *span: sum(1 for _ in dense_blocks(in_memory_order, *span)), split_rows(in_memory_order, 0.5))
    return DenseMatrix(X.values)


def refuse_negative(X: Matrix, columns: Array, cause: str) -> None:
    """Name the first negative value in some columns of a matrix."""
    rows = take_columns(check_csr(X, Workers(1), allow_nan=True, largest=np.inf), columns)
    assert isinstance(rows, CSR)
    refuse_values(rows._replace(indices=columns[rows.indices]), rows.values < 0, cause)


def dense_blocks(X: Features, start: int, stop: int) -> Iterator[tuple[int, Array]]:
    """Yield a range of rows as (first row, contiguous block). Only what a kernel cannot read in place is copied."""
    step = max(1, _CELLS_IN_CACHE // max(X.n_columns, 1))
    for first in range(start, stop, step):
        last = min(first + step, stop)
        block = X.values[first:last] if isinstance(X, DenseMatrix) else to_scipy(row_range(X, first, last)).toarray()
        block = read_only(block if block.dtype in _KERNEL_TYPES else block.astype(np.float64, order="C"))
        yield first, block
        # The check comes after the kernel, which has then brought the block into the cache.
        if isinstance(X, DenseMatrix) and X.on_faults and (faults := checking.find_measurement_faults(block.ravel())):
            X.on_faults(faults)


def split_rows(X: Features, per_value: float, per_row: float = 0, *, setup: float = 0) -> list[Span]:
    """Cut rows into ranges of about equal work, given the work on each stored value."""
    if isinstance(X, DenseMatrix):
        return split_evenly(X.n_rows, X.n_columns * per_value + per_row, setup=setup)
    return split(X.indptr, per_value, per_row, setup=setup)


def take_range(X: Features, start: int, stop: int) -> Features:
    return X._replace(values=X.values[start:stop]) if isinstance(X, DenseMatrix) else row_range(X, start, stop)


def select_rows(X: Features, rows: Array) -> Features:
    return X._replace(values=X.values[rows]) if isinstance(X, DenseMatrix) else take_rows(X, rows)


def take_columns(X: Features, columns: Array) -> Features:
    """Return some columns, whose positions must be in increasing order."""
    if len(columns) == X.n_columns:
        return X
    if isinstance(X, DenseMatrix):
        return X._replace(values=X.values[:, columns])
    kept = np.isin(X.indices, columns)
    return make_csr(offsets_of(kept)[X.indptr], np.searchsorted(columns, X.indices[kept]), X.values[kept], len(columns))


def take_dense(X: Features, rows: Array) -> Array:
    """Return a float64 copy of some rows."""
    some = as_matrix(X)[rows]
    return (some.toarray() if is_sparse(some) else some).astype(np.float64, copy=False)


def as_matrix(X: Features) -> Matrix:
    return finish_checks(X, Workers(1)).values if isinstance(X, DenseMatrix) else to_scipy(X)


def as_csr(X: Features) -> CSR:
    """Return the values that are not zero."""
    return compress_dense(as_matrix(X), Workers(1)) if isinstance(X, DenseMatrix) else X


def stored_values(X: Features) -> CSR:
    """Return the values of sparse rows as they are, and every value of a dense matrix."""
    if not isinstance(X, DenseMatrix):
        return X
    columns = np.tile(np.arange(X.n_columns, dtype=np.uint32), (X.n_rows, 1))
    return csr_with_columns(columns, X.n_columns, as_matrix(X).astype(np.float64))


def as_counts(X: Features) -> CSR:
    """Return sparse rows in which a missing count is 0. That is the same as summing it out."""
    rows = as_csr(X)
    return rows._replace(values=read_only(np.nan_to_num(rows.values)))
