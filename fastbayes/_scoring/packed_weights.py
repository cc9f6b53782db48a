"""Lay a linear model's weights out for the scoring kernels."""

import contextlib
import math
import mmap

import numpy as np
from numpy.typing import DTypeLike

from fastbayes._kernels.estimating import packing
from fastbayes._kernels.support.types import CACHE_LINE, CSR, Array, PackedWeights
from fastbayes._support.csr import offsets_of
from fastbayes._support.records import require, require_array, require_csr
from fastbayes._support.threads import Workers, split_evenly

# A feature's row is stored whole when more than this share of it is filled: adding it with vector instructions is
# then faster than scattering its weights.
_DENSE_FILL = 0.25  # a lower share would scatter fewer weights, but take far more memory when labels are many
_HUGE_PAGE = 2**21

Term = tuple[Array | float, Array | float]
"""A rank-one part of the weights: a factor of the feature, and a factor of the label."""


def pack_weights(bias: Array, weights: list[CSR], terms: list[Term], workers: Workers) -> PackedWeights:
    """Pack the weights of the scores `bias + x @ W`, in the precision of `weights`.

    W[f, l] is the sum of `part[l, f]` over `weights` and of `of_feature[f] * of_label[l]` over `terms`. Either factor
    of a term may be a number.
    """
    n_labels = weights[0].n_rows
    n_features = weights[0].n_columns
    rank = len(terms)
    dtype = weights[0].values.dtype
    factors = np.empty((n_features, rank), dtype)
    label_factors = np.empty((rank, n_labels))
    for k, (of_feature, of_label) in enumerate(terms):
        factors[:, k] = of_feature
        label_factors[k] = of_label

    lengths = np.sum([column_lengths(part, workers) for part in weights], axis=0)
    is_dense = lengths > _DENSE_FILL * n_labels
    dense_row = np.full(n_features, -1, np.int32)
    dense_row[is_dense] = rank + np.arange(is_dense.sum())
    dense = aligned_zeros((rank + int(is_dense.sum()), padded_width(n_labels, dtype)), dtype)
    dense[:rank, :n_labels] = label_factors
    padded_bias = np.full(dense.shape[1], -np.inf, dtype)
    padded_bias[:n_labels] = bias
    indptr = offsets_of(np.where(is_dense, 0, lengths))
    sparse = CSR(
        indptr, aligned_zeros((indptr[-1],), _label_type(n_labels)), aligned_zeros((indptr[-1],), dtype), n_labels
    )
    packed = PackedWeights(padded_bias, dense, dense_row, factors, sparse)
    cursor = indptr.copy()

    def fill(start: int, stop: int) -> None:
        packing.fill_packed_weights(tuple(weights), label_factors, start, stop, cursor, packed)

    # Each chunk searches every label for its first feature, so a chunk must be large enough to pay for that.
    workers.map(fill, workers.split(offsets_of(lengths), 5, 1, setup=200 * n_labels), "packing weights")
    return packed


def column_lengths(rows: CSR, workers: Workers) -> Array:
    """Return each column's number of values other than zero."""

    def count(start: int, stop: int) -> Array:
        lengths = np.zeros(rows.n_columns, np.int32)
        packing.count_by_feature(rows.indices[start:stop], rows.values[start:stop], lengths)
        return lengths

    share = len(rows.values) / workers.threads
    first, *others = workers.map(count, split_evenly(len(rows.values), 1, setup=max(share + 1, 2 * rows.n_columns)))
    return sum(others, first)


def check_packed_weights(packed: PackedWeights) -> None:
    """Refuse a table from a file that a kernel could not safely read."""
    require(isinstance(packed, PackedWeights) and packed.bias.dtype in (np.float32, np.float64), "type of table")
    dtype = packed.bias.dtype
    n_labels = packed.sparse.n_columns
    (n_features, rank) = packed.factors.shape
    require_array(packed.bias, dtype, (padded_width(n_labels, dtype),), "bias")
    require_array(packed.dense, dtype, (len(packed.dense), len(packed.bias)), "dense weights")
    require_array(packed.dense_row, np.int32, (n_features,), "dense rows")
    require(packed.dense_row.min(initial=-1) == -1, "dense rows")
    require_csr(packed.sparse, dtype, (n_features, n_labels), "weights", _label_type(n_labels))
    require_array(packed.factors, dtype, (n_features, rank), "factors")
    require(max(rank - 1, packed.dense_row.max(initial=-1)) < len(packed.dense), "number of dense rows")
    # Padding that scored above -inf would be selected as a label.
    require(np.all(packed.bias[n_labels:] == -np.inf) and not packed.dense[:, n_labels:].any(), "padding")


def _label_type(n_labels: int) -> type:
    return np.uint16 if n_labels <= 2**16 else np.uint32  # scoring waits for memory, so fewer bytes are faster


def padded_width(n_labels: int, dtype: np.dtype) -> int:
    line = CACHE_LINE // dtype.itemsize
    return -(-n_labels // line) * line


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size >= _HUGE_PAGE and hasattr(mmap, "MADV_HUGEPAGE"):
        # Scoring jumps all over the table, which is faster on huge pages. Memory that malloc reuses has small ones.
        fresh = mmap.mmap(-1, size + 2 * _HUGE_PAGE, flags=mmap.MAP_PRIVATE)
        with contextlib.suppress(OSError):
            fresh.madvise(mmap.MADV_HUGEPAGE)
        memory = np.frombuffer(fresh, np.uint8)
        alignment = _HUGE_PAGE
    else:
        memory = np.zeros(size + CACHE_LINE, np.uint8)
        alignment = CACHE_LINE
    return memory[-memory.ctypes.data % alignment :][:size].view(dtype).reshape(shape)
