"""Find each row's nearest training rows by an inverted index, and look up what they say of its candidate labels."""

import math
from typing import NamedTuple

import numpy as np

from fastbayes._kernels.scoring.ranking import select_top_k
from fastbayes._kernels.support.csr import first_at_least, row_of
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.prefetching import prefetch_features
from fastbayes._kernels.support.types import BLOCK, CSR, Array


class SearchMemory(NamedTuple):
    """One thread's working memory. The last two have room for all training rows and two lines more."""

    sums: Array  # float32 (training rows,): zero between rows
    touched: Array  # uint32
    scores: Array  # float32


@helper
def _add_postings(
    postings: CSR, rarities: Array, rows: CSR, row: int, own: Array, memory: SearchMemory
) -> tuple[int, float]:
    """Return how many training rows were touched, and the row's squared length in the features that others have."""
    sums = memory.sums
    size = np.uint64(0)
    squares = 0.0
    for j in range(rows.indptr[row], rows.indptr[row + 1]):
        prefetch_features(postings, rows.indices, j)
        others, values = row_of(postings, rows.indices[j])
        if len(others) and (others[0] < own[0] or others[len(others) - 1] >= own[1]):
            value = np.float32(rows.values[j] * rarities[rows.indices[j]])
            squares += value * value
            for i in range(len(others)):
                memory.touched[size] = others[i]
                size = min(size + np.uint64(sums[others[i]] == 0), np.uint64(len(sums)))
                sums[others[i]] += value * values[i]
    return np.int64(size), squares


@kernel
def find_nearest(
    postings: CSR, rarities: Array, rows: CSR, own: Array, memory: SearchMemory, nearest: Array, cosines: Array
) -> None:
    """Fill `nearest` and `cosines` (rows, at most a line), nearest first. An empty place has the cosine 0.

    `own` (rows, 2) has a range of training rows for each row, which are passed over.
    """
    sums, touched, scores = memory
    for row in range(len(nearest)):
        size, squares = _add_postings(postings, rarities, rows, row, own[row], memory)
        scale = np.float32(1 / math.sqrt(squares) if squares > 0 else 0)
        for i in range(size):
            is_other = (touched[i] < own[row, 0]) | (touched[i] >= own[row, 1])
            scores[i] = sums[touched[i]] * scale * is_other
            sums[touched[i]] = 0
        padded = (size // BLOCK + 2) * BLOCK
        for i in range(size, padded):
            touched[i], scores[i] = 0, 0
        select_top_k(scores[:padded], touched, nearest[row], cosines[row])


@helper
def _value_at(columns: Array, values: Array, column: int) -> float:
    place = first_at_least(columns, column)
    return values[place] if place < len(columns) and columns[place] == column else np.float32(0)


@kernel
def look_up_blocks(matrix: CSR, rows: Array, columns: Array, out: Array) -> None:
    """Set `out[i, j, k]` to `matrix[rows[i, j], columns[i, k]]`."""
    for i in range(len(out)):
        for j in range(rows.shape[1]):
            stored, values = row_of(matrix, rows[i, j])
            for k in range(columns.shape[1]):
                out[i, j, k] = _value_at(stored, values, columns[i, k])


@kernel
def sum_shared_values(names: CSR, rows: CSR, labels: Array, out: Array) -> None:
    """For each row and each of its `labels`, sum the values of the label's name at the features that the row has."""
    for row in range(len(labels)):
        features, values = row_of(rows, row)
        for slot in range(labels.shape[1]):
            words, weights = row_of(names, labels[row, slot])
            total = 0.0
            for i in range(len(words)):
                total += weights[i] * (_value_at(features, values, words[i]) > 0)
            out[row, slot] = total
