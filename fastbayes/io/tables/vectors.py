"""A column whose cells are lists of numbers, such as embeddings, as the whole of X."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._kernels.support.types import Array
from fastbayes.io.tables.cells import Column, flags


def holds_vectors(column: Column) -> bool:
    kind = column.cells.type
    if not (pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)):
        return False
    return (
        pa.types.is_floating(kind.value_type)
        or pa.types.is_integer(kind.value_type)
        or pa.types.is_null(kind.value_type)
    )


def read_vectors(column: Column, width: int | None) -> Array:
    """Return a row for each cell. Each must have `width` numbers or, if that is not known yet, as many as the first."""
    cells = column.cells.combine_chunks()
    if not len(cells):
        return np.empty((0, width or 0))
    if cells.null_count:
        raise column.error(flags(cells.is_null()), "a vector is needed")
    lengths = pc.list_value_length(cells).to_numpy()
    width = width or int(lengths[0])
    is_odd = (lengths != width) | (lengths == 0)
    if is_odd.any():
        needed = f"the other vectors have {width:,}" if width else "a vector needs some"
        raise column.error(is_odd, f"it has {lengths[is_odd.argmax()]:,} numbers, but {needed}")
    values = cells.flatten()
    values = values if pa.types.is_floating(values.type) else values.cast(pa.float64(), safe=False)
    X = values.to_numpy(zero_copy_only=False).reshape(-1, width)
    is_missing = np.isnan(X).any(axis=1)
    if is_missing.any():
        raise column.error(is_missing, f"its value {np.isnan(X[is_missing.argmax()]).argmax():,} is missing")
    return X.astype(np.float32) if X.dtype == np.float16 else X
