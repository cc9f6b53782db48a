"""The usual input, ordered CSR, taken without a look at its entries: the scoring kernel checks each row on its way.

That saves two passes over a large matrix, and most of the time of a single row.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from .._kernels.checking import find_broken_row
from .._kernels.layout import Array, Rows
from .rows import make_rows

_FORMATS, _VALUE_TYPES = (sp.csr_array, sp.csr_matrix), tuple(map(np.dtype, ("f8", "f4", "i8")))


class NotClean(Exception):
    """X must go through the full checks, which tidy it or name its fault."""


class Unchecked(NamedTuple):
    """Rows of which only `indptr` is known to be sound."""

    rows: Rows
    cutoff: float
    indptr: Array
    height: int

    @classmethod
    def of(cls, X: Any, width: int, cutoff: float | None) -> Self:
        if type(X) not in _FORMATS:
            raise NotClean
        indptr, indices, values, height = X.indptr, X.indices, X.data, X.shape[0]
        is_usual = indptr.dtype == indices.dtype == np.int32 and values.dtype in _VALUE_TYPES
        if not (
            is_usual and X.shape[1:] == (width,) and indptr.shape == (height + 1,) and indices.ndim == values.ndim == 1
        ):
            raise NotClean
        rows = make_rows(indptr, indices, values, width)
        if find_broken_row(rows.indptr, min(len(indices), len(values))) >= 0:
            raise NotClean
        cutoff = -1.0 if cutoff is None else float(np.float32(cutoff) if values.dtype == np.float32 else cutoff)
        return cls(rows, cutoff, rows.indptr, height)
