"""Find the largest entries in each row of a sparse matrix."""

import numpy as np

from fastbayes._kernels.scoring.ranking import best_of_rows
from fastbayes._kernels.support.types import CACHE_LINE, CSR, Array
from fastbayes._support.csr import make_csr, offsets_of
from fastbayes._support.threads import Workers, split


def best_entries(indptr: Array, values: Array, k: int, workers: Workers) -> tuple[Array, Array]:
    """Return `indptr` for the k largest values of each row, and their places in `values`, largest first."""
    lengths = np.diff(indptr)
    kept = offsets_of(np.minimum(lengths, min(k, len(values))))  # k itself may not fit in 64 bits
    entries = np.empty(kept[-1], np.int64)
    best = np.empty(kept[-1])

    def select(start: int, stop: int) -> None:
        padded = np.empty(lengths[start:stop].max(initial=0) + CACHE_LINE, values.dtype)
        best_of_rows(indptr[start : stop + 1], values, padded, kept[start : stop + 1], entries, best)

    workers.map(select, split(indptr, 5))
    return kept, entries


def best_in_rows(scores: Array, k: int) -> Array:
    """Return the columns of the k largest scores in each row of a dense matrix, largest first."""
    n_rows, width = scores.shape
    entries = best_entries(np.arange(n_rows + 1) * width, scores.ravel(), k, Workers(1))[1]
    return entries.reshape(n_rows, min(k, width)) % max(width, 1)


def padded_top_k(best: CSR, k: int) -> tuple[Array, Array]:
    """Lay rows of up to k labels out as `top_k` does. Places without a label hold -1, at probability 0."""
    is_filled = np.arange(min(k, best.n_columns)) < np.diff(best.indptr)[:, None]
    labels = np.full(is_filled.shape, -1)
    probabilities = np.zeros(is_filled.shape)
    labels[is_filled] = best.indices
    probabilities[is_filled] = best.values
    return labels, probabilities


def unpadded_top_k(labels: Array, probabilities: Array, n_labels: int) -> CSR:
    """Invert `padded_top_k`. Each row's labels stay in their order."""
    is_filled = labels >= 0
    return make_csr(offsets_of(is_filled.sum(axis=1)), labels[is_filled], probabilities[is_filled], n_labels)
