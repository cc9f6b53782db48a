"""Mahalanobis distances, a tile of rows at a time, with the rows across the vector lanes."""

from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.prefetching import prefetch_range
from fastbayes._kernels.support.simd import TILE_LINES, add_rows, multiply_add
from fastbayes._kernels.support.types import CACHE_LINE, Array

TILE = TILE_LINES * CACHE_LINE // 8


@helper
def _whiten(triangle: Array, centre: Array, tile: Array, offsets: Array, centred: Array, white: Array) -> None:
    for feature in range(len(centre)):
        prefetch_range(tile, tile.size + feature * TILE, TILE)
        for row in range(len(tile)):
            centred[feature, row] = tile[row, feature] - centre[feature]
        for row in range(TILE):
            white[feature, row] = 0.0
        add_rows(white[feature], centred, offsets[: feature + 1], triangle[feature], 0, TILE_LINES)


@kernel
def measure_distances(
    whitening: Array, centres: Array, block: Array, offsets: Array, scratch: Array, out: Array
) -> None:
    """Fill `out` (rows, classes) with |W (x - mean)|^2, for each class's lower triangle W or one that all share.

    `centres` (classes + 1, features) holds the means, each less the last row and times W where that is shared.
    `scratch` is (2 * features + 1, TILE), and `offsets` are those of its rows.
    """
    n_features = block.shape[1]
    is_shared = len(whitening) < out.shape[1]
    centred = scratch[:n_features]
    white = scratch[n_features:-1]
    squares = scratch[-1]
    for first in range(0, len(block), TILE):
        tile = block[first : first + TILE]
        for k in range(out.shape[1]):
            if k == 0 or not is_shared:
                _whiten(whitening[k], centres[-1 if is_shared else k], tile, offsets, centred, white)
            for row in range(TILE):
                squares[row] = 0.0
            for feature in range(n_features):
                centre = centres[k, feature] if is_shared else 0.0
                values = white[feature]
                for row in range(TILE):
                    squares[row] = multiply_add(values[row] - centre, values[row] - centre, squares[row])
            for row in range(len(tile)):
                out[first + row, k] = squares[row]
