"""Find the positions of values in an array of labels, categories or column names."""

import numpy as np

from fastbayes._kernels.support.types import Array


def find(values: Array, among: Array) -> Array:
    """Return the position of each value in `among`, or -1."""
    positions = dict(zip(among.tolist(), range(len(among)), strict=True))
    return np.fromiter(map(positions.get, values.tolist(), [-1] * len(values)), np.int64, len(values))


def find_in_sorted(values: Array, among: Array) -> Array:
    """As `find`, but a few values cost no pass over the others."""
    is_few = 0 < 16 * len(values) < len(among)
    if not is_few or isinstance(values[0], str) != isinstance(among[0], str):
        return find(values, among)
    positions = np.minimum(np.searchsorted(among, values), len(among) - 1)
    return np.where(among[positions] == values, positions, -1)
