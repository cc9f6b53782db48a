"""The operations of `simd.py` in plain Python, for NUMBA_DISABLE_JIT=1. The last bit of a sum may differ."""

import math
from fractions import Fraction

import numpy as np
from numpy.lib.stride_tricks import as_strided

from fastbayes._kernels.support.types import BLOCK, CACHE_LINE, LANE_LINES, Array


def _line(array: Array, start: int) -> Array:
    return array[start : int(start) + CACHE_LINE // array.itemsize]


def trailing_zeros(word: int) -> int:
    lowest_bit = int(word) & -int(word)
    return np.uint64(lowest_bit.bit_length() - 1 if word else 64)


def count_ones(word: int) -> int:
    return np.uint64(int(word).bit_count())


def fused_multiply_add(a: float, b: float, c: float) -> float:
    if not math.isfinite(a * b + c):
        return np.float64(a * b + c)
    return np.float64(Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c)))


def multiply_add(a: float, b: float, c: float) -> float:
    if type(a) is type(b) is type(c) is np.float32:  # converting would take most of the tests' time
        return a * b + c
    precision = np.float32 if isinstance(c, np.float32) else np.float64
    return precision(a) * precision(b) + c


def prefetch(array: Array, position: int) -> None:
    """Has no effect on any result."""


def mask_above(scores: Array, start: int, bound: float) -> int:
    positions = np.flatnonzero(_line(scores, start) > scores.dtype.type(bound))
    return np.uint64(sum(1 << position for position in positions.tolist()))


def count_higher(keys: Array, size: int, start: int, out: Array) -> None:
    line = keys[start : start + 2 * CACHE_LINE // keys.itemsize]
    out[start : start + len(line)] = (keys[:size, None] > line).sum(axis=0)


def weigh_bytes(text: Array, at: int, bits: int, factors: Array, start: int) -> int:
    return np.sum((text[at : at + BLOCK] | bits) * factors[start : start + BLOCK], dtype=np.uint64)


def largest_in_line(scores: Array, start: int) -> float:
    return _line(scores, start).max()


def two_largest(scores: Array) -> tuple[float, float]:
    second, first = np.sort(scores)[-2:].astype(np.float32)
    return first, second


def copy_line(source: Array, start: int, out: Array, place: int) -> None:
    _line(out, place)[:] = _line(source, start)


def copy_scaled(source: Array, start: int, factor: float, out: Array, place: int) -> None:
    out[place : place + BLOCK] = np.float64(factor) * source[start : start + BLOCK]


def reached_by(scores: Array, k: int) -> float:
    n_lanes = LANE_LINES * CACHE_LINE // scores.itemsize
    padded = np.pad(scores, (0, -len(scores) % n_lanes), constant_values=-np.inf)
    return np.sort(padded.reshape(-1, n_lanes).max(axis=0, initial=-np.inf))[-k]


def add_rows(out: Array, matrix: Array, offsets: Array, scales: Array, start: int, lines: int) -> None:
    stop = start + lines * CACHE_LINE // out.itemsize
    for offset, scale in zip(offsets, scales, strict=False):  # `scales` may be a longer buffer
        # As the machine code does, count from the first element of `matrix`, which may be a view of a larger array.
        memory = as_strided(matrix, (int(offset) + stop,), (matrix.itemsize,))
        out[start:stop] += scale * memory[offset:][start:stop]
