"""Names for the types of other libraries that pass between our modules."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias, TypeGuard, Union

import scipy.sparse as sp

from fastbayes._kernels.support.types import Array

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

SparseMatrix: TypeAlias = sp.sparray | sp.spmatrix

Matrix: TypeAlias = Array | SparseMatrix
"""A two-dimensional NumPy array, or a SciPy sparse matrix."""

ArrowArray: TypeAlias = Union["pa.Array", "pa.ChunkedArray"]
"""A column in Arrow's memory."""

FeatureTable: TypeAlias = Union[Matrix, "pd.DataFrame"]
"""Features as a file gives them: a matrix or, if some columns are nominal, a pandas dataframe."""

Json: TypeAlias = str | int | float | Sequence["Json"] | Mapping[str, "Json"] | None

Label: TypeAlias = Hashable
"""A class or a tag, as the user gave it. That of a multi-dimensional target is (column, class)."""

ColumnKey: TypeAlias = Hashable
"""A feature's name if X had names, else its position."""


def is_sparse(matrix: object) -> TypeGuard[SparseMatrix]:
    """SciPy's `issparse`, in a form that a type checker can follow."""
    return sp.issparse(matrix)
