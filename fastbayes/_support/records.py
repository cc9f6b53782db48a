"""Records: the frozen dataclasses that make up a fitted model. Their leaves are arrays and plain values.

The model file stores any tree of records, and knows nothing else of a model.
"""

import dataclasses
from collections.abc import Callable
from typing import TypeVar, cast, dataclass_transform

import numpy as np
from numpy.typing import DTypeLike

from fastbayes._kernels.support.types import CSR, Array, Calibrator, PackedWeights
from fastbayes._support.csr import read_only
from fastbayes._support.csr_checks import check_structure
from fastbayes._support.stored_names import Class, stored_as
from fastbayes._support.threads import Workers

Value = TypeVar("Value")

# The named tuples that kernels take are parts of records too.
stored_as("Rows", n_columns="width")(CSR)
stored_as("Table")(PackedWeights)
stored_as("Link")(Calibrator)


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(dataclasses.field,))
def record(name: str, /, **renamed_fields: str) -> Callable[[Class], Class]:
    """Make a class a frozen dataclass, and register it as `stored_as` does."""

    def decorate(kind: Class) -> Class:
        dataclasses.dataclass(frozen=True, eq=False)(kind)
        return stored_as(name, **renamed_fields)(kind)

    return decorate


class Record:
    """Base of the frozen dataclasses that make up a model's state. Their arrays are read-only.

    Each concrete one is made by `@record`, and has a `check`.
    """

    def __post_init__(self) -> None:
        for name, value in self.fields().items():
            object.__setattr__(self, name, frozen(value))

    def fields(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}  # type: ignore[arg-type]

    def check(self) -> None:
        """Raise ValueError unless this record, read from a file, is safe to use. Its parts are checked already."""
        raise NotImplementedError


def frozen(value: Value) -> Value:
    """Return a value whose arrays, and those of its tuples, are read-only."""
    if isinstance(value, np.ndarray):
        return cast(Value, read_only(value))
    if not isinstance(value, tuple):
        return value
    parts = map(frozen, value)
    return cast(Value, type(value)(*parts) if hasattr(value, "_fields") else tuple(parts))


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"wrong {what}")


def require_array(array: object, dtype: DTypeLike, shape: tuple[int, ...], what: str) -> None:
    require(isinstance(array, np.ndarray) and array.dtype == dtype and array.shape == shape, f"type or shape of {what}")


def require_csr(
    rows: CSR, dtype: DTypeLike, shape: tuple[int, int], what: str, index_type: DTypeLike = np.uint32
) -> bool:
    """Refuse a matrix of the wrong type, shape or structure. Return whether each row's indices rise strictly."""
    require(isinstance(rows, CSR) and type(rows.n_columns) is int and rows.n_columns == shape[1], f"width of {what}")
    require_array(rows.indptr, np.int64, (shape[0] + 1,), what)
    require_array(rows.indices, index_type, (rows.indptr[-1],), what)
    require_array(rows.values, dtype, (rows.indptr[-1],), what)
    return check_structure(rows.indptr, rows.indices, len(rows.values), shape, Workers(), what)


def require_features(features: Array, size: int, n_features: int) -> None:
    require_array(features, np.int64, (size,), "features of a part")
    require((np.diff(np.r_[-1, features, n_features]) > 0).all(), "order in the features of a part")
