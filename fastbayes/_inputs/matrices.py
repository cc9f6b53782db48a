"""Check a caller's matrix and weights. Whatever passes is safe for a kernel; the caller's arrays are never changed."""

from functools import reduce
from operator import or_
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array

from fastbayes._inputs.masks import masked_as_missing, refuse_masked
from fastbayes._kernels.inputs import checking
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import empty_csr, from_scipy, make_csr, offsets_of, read_only, row_range, stack
from fastbayes._support.csr_checks import check_structure
from fastbayes._support.errors import RowError
from fastbayes._support.limits import MAX_FEATURES, MAX_ROWS, check_size
from fastbayes._support.threads import Workers, split, split_evenly
from fastbayes._support.types import Matrix, SparseMatrix, is_sparse


def check_matrix(X: Any) -> Matrix:
    """Return X as a 2-D sparse matrix or array of real numbers, without looking at the values."""
    if not sp.issparse(X) and not (type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf" and X.size):
        if hasattr(X, "collect_schema") and not hasattr(X, "shape"):
            raise ValueError("X is a lazy dataframe: collect() it first")
        X = masked_as_missing(X)
        X = check_array(X, accept_sparse=True, ensure_all_finite=False, ensure_min_samples=0, input_name="X")
    if X.ndim != 2:
        raise ValueError(
            f"X must have rows and columns, but its shape is {X.shape}. Reshape your data: X[[i]] is a row"
        )
    if X.dtype.kind == "O":
        X = X.astype(np.float64)
    if X.dtype.kind not in "biuf":
        raise ValueError(f"X must hold real numbers, not {X.dtype}")
    check_size(X.shape[0], MAX_ROWS, "rows")
    check_size(X.shape[1], MAX_FEATURES, "features")
    return X


def check_csr(
    matrix: Matrix,
    workers: Workers,
    *,
    name: str = "X",
    if_negative: str | None = None,
    allow_nan: bool = False,
    largest: float = checking.MAX_VALUE,
) -> CSR:
    """Return a sparse or dense matrix as ordered rows of finite values, with no duplicates and no stored zeros.

    With `if_negative`, a negative value is refused with that advice.
    """
    if is_sparse(matrix):
        matrix = matrix if matrix.format == "csr" else _to_csr(matrix, workers, name)
        ordered = check_structure(matrix.indptr, matrix.indices, len(matrix.data), matrix.shape, workers, name)
        size = matrix.indptr[-1]
        rows = make_csr(matrix.indptr, matrix.indices[:size], matrix.data[:size], matrix.shape[1])
        rows = rows._replace(values=read_only(_as_floats(rows.values))) if ordered else _tidied(rows, workers)
    else:
        rows = compress_dense(matrix, workers)

    spans = split_evenly(len(rows.values), 0.25)
    faults = reduce(or_, workers.map(lambda start, stop: checking.find_value_faults(rows.values[start:stop]), spans))
    if faults & checking.TOO_LARGE:
        cause = f"values must be finite (no {'' if allow_nan else 'NaN, masked cell or '}inf) and within {largest:g}"
        too_large = np.abs(rows.values) > np.float64(largest)
        refuse_values(rows, too_large | (np.isnan(rows.values) & (not allow_nan)), cause, name)
    if faults & checking.NEGATIVE and if_negative:
        refuse_values(rows, rows.values < 0, if_negative, name)
    return _tidied(rows, workers) if faults & checking.STORED_ZERO else rows


def refuse_values(rows: CSR, wrong: Array, cause: str, name: str = "X") -> None:
    """Raise an error that names the first value marked `wrong`, if there is one."""
    if wrong.any():
        entry = int(wrong.argmax())
        row = np.searchsorted(rows.indptr, entry, side="right") - 1
        raise RowError(name, row, f"column {rows.indices[entry]} is {rows.values[entry]:g}: {cause}")


def check_weights(sample_weight: Any, n_rows: int) -> Array:
    """Return one finite, non-negative float64 a row."""
    if sample_weight is None:
        return read_only(np.ones(n_rows))
    refuse_masked(sample_weight, "sample_weight", "filled(0) gives such rows no weight")
    try:
        weights = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"sample_weight must be a number for each row, not {sample_weight!r:.40}") from None
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows")
    wrong = ~((weights >= 0) & (weights <= checking.MAX_VALUE))
    if wrong.any():
        row = int(wrong.argmax())
        raise RowError("sample_weight", row, f"{weights[row]:g} is not between 0 and {checking.MAX_VALUE:g}")
    return read_only(weights)


def _to_csr(matrix: SparseMatrix, workers: Workers, name: str) -> SparseMatrix:
    """Convert another sparse format. SciPy's conversions trust their indices too, so those are checked first."""
    if matrix.format == "csc":
        check_structure(matrix.indptr, matrix.indices, len(matrix.data), matrix.shape[::-1], workers, f"{name}.T")
    elif matrix.format == "bsr":
        matrix.copy().check_format(full_check=True)
    elif matrix.format == "coo":
        matrix = sp.coo_array((matrix.data, matrix.coords), shape=matrix.shape)  # the constructor checks
    return matrix.tocsr()


def _as_floats(values: Array) -> Array:
    fits_float32 = values.dtype == np.float32 or values.itemsize <= 2
    return values.astype(np.float32 if fits_float32 else np.float64, copy=False)


def _tidied(rows: CSR, workers: Workers) -> CSR:
    def tidy(start: int, stop: int) -> CSR:
        part = row_range(rows, start, stop)
        arrays = part.values.copy(), part.indices.astype(np.int32), part.indptr.astype(np.int32)
        matrix = sp.csr_array(arrays, shape=(part.n_rows, part.n_columns))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        matrix.data = _as_floats(matrix.data)
        return from_scipy(matrix)

    return stack(workers.map(tidy, split(rows.indptr, 20)))


def compress_dense(matrix: Array, workers: Workers) -> CSR:
    """Return the values that are not zero, unchecked."""

    def compress(start: int, stop: int) -> CSR:
        block = read_only(_as_floats(matrix[start:stop]))
        lengths = np.empty(len(block), np.int64)
        checking.count_nonzeros(block, lengths)
        indptr = offsets_of(lengths)
        out = empty_csr(0, indptr[-1], matrix.shape[1], block.dtype)._replace(indptr=indptr)
        checking.gather_nonzeros(block, indptr, out.indices, out.values)
        return out

    return stack(workers.map(compress, split_evenly(len(matrix), 2 * matrix.shape[1])))
