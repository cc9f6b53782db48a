"""Find the largest entries in each row of a sparse matrix."""

import numpy as np

from fastbayes._kernels.scoring.ranking import best_of_rows
from fastbayes._kernels.support.types import CACHE_LINE, Array
from fastbayes._support.csr import offsets_of
from fastbayes._support.threads import Workers, split


def best_entries(indptr: Array, values: Array, k: int, workers: Workers) -> tuple[Array, Array]:
    """Return `indptr` for the k largest values of each row, and their places in `values`, largest first."""
    lengths = np.diff(indptr)
    kept = offsets_of(np.minimum(lengths, k))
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
