"""The usual input, ordered CSR, taken without a look at its entries: the scoring kernel checks each row on its way.

That saves two passes over a large matrix, and most of the time of a single row.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from fastbayes._kernels.inputs.checking import find_broken_row
from fastbayes._kernels.support.types import CSR, Array

_FORMATS = (sp.csr_array, sp.csr_matrix)
_VALUE_TYPES = tuple(map(np.dtype, ("f8", "f4", "i8")))
_INT32 = np.dtype(np.int32)
_UINT32 = np.dtype(np.uint32)


class NeedsFullCheck(Exception):
    """X must go through the full checks, which tidy it or name its fault."""


class UncheckedCSR(NamedTuple):
    """Rows of which only `indptr` is known to be sound."""

    rows: CSR
    cutoff: float
    indptr: Array
    n_rows: int

    @classmethod
    def of(cls, X: Any, width: int, cutoff: float | None) -> Self:
        if type(X) not in _FORMATS or (shape := X.shape)[1:] != (width,):
            raise NeedsFullCheck
        indptr = X.indptr
        indices = X.indices
        values = X.data
        is_usual = indptr.dtype == indices.dtype == _INT32 and values.dtype in _VALUE_TYPES
        is_shaped = indptr.shape == (shape[0] + 1,) and indices.shape == values.shape == (len(values),)
        if not (is_usual and is_shaped) or find_broken_row(indptr, len(values)) >= 0:
            raise NeedsFullCheck
        cutoff = -1.0 if cutoff is None else float(np.float32(cutoff) if values.dtype == np.float32 else cutoff)
        return cls(CSR(indptr, indices.view(_UINT32), values, width), cutoff, indptr, shape[0])
