"""Find rows that are near copies of each other, by MinHash (Broder 1997) in which a rare feature counts for more."""

import numpy as np

from fastbayes._kernels.support.csr import row_of
from fastbayes._kernels.support.hashing import scramble
from fastbayes._kernels.support.jit import kernel
from fastbayes._kernels.support.types import CSR, Array

MULTIPLIERS = np.array(
    [0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35, 0x27D4EB2F, 0x165667B1, 0xD3A2646D, 0xFD7046C5, 0xB55A4F09], np.uint32
)
SLOTS = 2**20  # features share so many weights, however wide the matrix is
_SLOT = np.uint32(SLOTS - 1)


@kernel
def count_rows_by_slot(rows: CSR, counts: Array) -> None:
    for feature in rows.indices:
        counts[feature & _SLOT] += 1


@kernel
def min_hashes(rows: CSR, weights: Array, start: int, out: Array) -> None:
    """Lower each row's entries of `out` (rows from `start`, multipliers) to its least hash / weight.

    Two rows agree on an entry about as often as their `similarities` say. Features without weight are left out.
    """
    for i in range(len(out)):
        least = out[i]
        for feature in row_of(rows, start + i)[0]:
            weight = weights[feature & _SLOT]
            if weight > 0:
                word = np.uint32(scramble(np.uint64(feature)) >> np.uint64(32))
                inverse = np.float32(1) / weight
                for lane in range(len(MULTIPLIERS)):
                    hashed = np.int32((np.uint64(word) * MULTIPLIERS[lane] & np.uint64(0xFFFFFFFF)) >> np.uint64(1))
                    least[lane] = min(least[lane], np.float32(hashed) * inverse)


@kernel
def similarities(rows: CSR, weights: Array, first: Array, second: Array, out: Array) -> None:
    """Write, for pairs of rows, the weight of the features that both have over that of the features of either."""
    for pair in range(len(out)):
        one = row_of(rows, first[pair])[0]
        other = row_of(rows, second[pair])[0]
        both = either = 0.0
        for feature in other:
            either += weights[feature & _SLOT]
        j = 0
        for feature in one:
            while j < len(other) and other[j] < feature:
                j += 1
            if j < len(other) and other[j] == feature:
                both += weights[feature & _SLOT]
            else:
                either += weights[feature & _SLOT]
        out[pair] = both / either if either > 0 else 0.0
