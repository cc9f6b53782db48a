"""Hash rows by their content. The hashes choose the calibration sample, so they are part of the model format."""

import numpy as np

from fastbayes._kernels.support.csr import row_of
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import CSR, Array

FNV_START = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


@helper
def add_byte(state: int, byte: int) -> int:
    """A step of FNV-1a."""
    return (state ^ np.uint64(byte)) * _FNV_PRIME


@helper
def scramble(word: int) -> int:
    """A step of SplitMix64, after which every bit depends on every bit of `word`."""
    word = np.uint64(word) + _GOLDEN
    word = (word ^ (word >> np.uint64(30))) * _FIRST
    word = (word ^ (word >> np.uint64(27))) * _SECOND
    return word ^ (word >> np.uint64(31))


@kernel
def hash_texts(text: Array, offsets: Array, hashes: Array) -> None:
    """Hash each range of bytes."""
    for i in range(len(hashes)):
        state = FNV_START
        for byte in text[offsets[i] : offsets[i + 1]]:
            state = add_byte(state, byte)
        hashes[i] = state


@kernel
def hash_rows(rows: CSR, start: int, hashes: Array) -> None:
    """Hash the rows from `start` on. Values count as float64, so the matrix's own precision does not matter."""
    for i in range(len(hashes)):
        features, values = row_of(rows, start + i)
        total = np.uint64(0)
        for j in range(len(features)):
            total += scramble(np.float64(values[j]).view(np.uint64) ^ (features[j] * _GOLDEN))
        hashes[i] = scramble(total)


@kernel
def mix_in_labels(labels: CSR, label_hashes: Array, hashes: Array) -> None:
    for row in range(len(hashes)):
        total = hashes[row]
        for label in row_of(labels, row)[0]:
            total += scramble(label_hashes[label])
        hashes[row] = scramble(total)
