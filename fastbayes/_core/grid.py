"""Dense features, in which NaN is a missing value, and what models do alike with them and with sparse rows."""

from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._kernels import checking
from .._kernels.layout import Array, Rows
from .checks import check_rows, compress_dense, refuse_values
from .rows import make_rows, offsets_of, read_only, row_range, to_csr
from .threads import Span, Workers, split, split_evenly

_CELLS_IN_CACHE = 2**17
_KERNEL_TYPES = np.float64, np.float32, np.int64


class Grid(NamedTuple):
    """A checked 2-D array, of any type and memory order. Kernels get it a block at a time."""

    values: Array

    @property
    def height(self) -> int:
        return self.values.shape[0]

    @property
    def width(self) -> int:
        return self.values.shape[1]


Features = Rows | Grid


def check_measurements(X: Any, workers: Workers) -> Features:
    """Refuse values whose squares could overflow. NaN passes."""
    return check_with_faults(X, workers)[0]


def check_with_faults(X: Any, workers: Workers) -> tuple[Features, int]:
    """As `check_measurements`, and return the NEGATIVE and FRACTION flags too."""
    if sp.issparse(X):
        rows = check_rows(X, workers, allow_nan=True, largest=checking.MAX_MEASUREMENT)
        return rows, checking.find_measurement_faults(rows.values)
    in_memory_order = Grid(X.T if X.flags.f_contiguous else X)

    def find(start: int, stop: int) -> int:
        blocks = dense_blocks(in_memory_order, start, stop)
        return reduce(or_, (checking.find_measurement_faults(block.ravel()) for _, block in blocks), 0)

    faults = reduce(or_, workers.map(find, split_rows(in_memory_order, 0.5)))
    if faults & checking.TOO_LARGE:
        check_rows(X, workers, allow_nan=True, largest=checking.MAX_MEASUREMENT)  # which names the place
    return Grid(X), faults


def refuse_negative(X: Features, columns: Array, cause: str) -> None:
    rows = as_rows(take_columns(X, columns))
    refuse_values(rows._replace(indices=columns[rows.indices]), rows.values < 0, cause)


def dense_blocks(X: Features, start: int, stop: int) -> Iterator[tuple[int, Array]]:
    """Yield a range of rows as (first row, contiguous block). Only what a kernel cannot read in place is copied."""
    step = max(1, _CELLS_IN_CACHE // max(X.width, 1))
    for first in range(start, stop, step):
        part = take_range(X, first, min(first + step, stop))
        block = part.values if isinstance(part, Grid) else to_csr(part).toarray()
        yield first, read_only(block if block.dtype in _KERNEL_TYPES else block.astype(np.float64, order="C"))


def split_rows(X: Features, per_value: float, per_row: float = 0, *, setup: float = 0) -> list[Span]:
    """Cut rows into ranges of about equal work, given that on each stored value."""
    if isinstance(X, Grid):
        return split_evenly(X.height, X.width * per_value + per_row, setup=setup)
    return split(X.indptr, per_value, per_row, setup=setup)


def take_range(X: Features, start: int, stop: int) -> Features:
    return Grid(X.values[start:stop]) if isinstance(X, Grid) else row_range(X, start, stop)


def take_columns(X: Features, columns: Array) -> Features:
    """Return some columns, which rise."""
    if len(columns) == X.width:
        return X
    if isinstance(X, Grid):
        return Grid(X.values[:, columns])
    kept = np.isin(X.indices, columns)
    return make_rows(
        offsets_of(kept)[X.indptr], np.searchsorted(columns, X.indices[kept]), X.values[kept], len(columns)
    )


def take_dense(X: Features, rows: Array) -> Array:
    """Return a float64 copy of some rows."""
    some = as_matrix(X)[rows]
    return (some if isinstance(X, Grid) else some.toarray()).astype(np.float64, copy=False)


def as_matrix(X: Features) -> Any:
    return X.values if isinstance(X, Grid) else to_csr(X)


def as_rows(X: Features) -> Rows:
    """Return the values that are not zero."""
    return compress_dense(X.values, Workers(1)) if isinstance(X, Grid) else X


def stored_values(X: Features) -> Rows:
    """Return the values of sparse rows as they are, and every value of a grid."""
    if not isinstance(X, Grid):
        return X
    indices = np.tile(np.arange(X.width, dtype=np.uint32), X.height)
    return make_rows(np.arange(X.height + 1) * X.width, indices, X.values.astype(np.float64).ravel(), X.width)


def as_counts(X: Features) -> Rows:
    """Return sparse rows in which a missing count is 0, which is what summing it out comes to."""
    rows = as_rows(X)
    return rows._replace(values=read_only(np.nan_to_num(rows.values)))
