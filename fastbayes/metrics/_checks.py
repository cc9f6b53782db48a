"""Check what the metrics are given."""

from typing import Any

from fastbayes._support.csr import to_scipy
from fastbayes._support.types import Matrix, SparseMatrix
from fastbayes._targets.encoding import encode_labels


def indicator(Y: Any, name: str = "Y") -> SparseMatrix:
    """Return a 0/1 matrix as checked CSR."""
    try:
        matrix = to_scipy(encode_labels(Y, "indicator")[1])
    except ValueError as error:
        raise ValueError(f"{name} must be a 0/1 matrix of rows x labels. {error}") from None
    if not matrix.shape[0]:
        raise ValueError(f"{name} has no rows")
    return matrix


def check_same_shape(truth: Matrix, other: Matrix, name: str) -> None:
    if truth.shape != other.shape:
        raise ValueError(f"Y has shape {truth.shape}, but {name} has shape {other.shape}")
