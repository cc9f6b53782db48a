"""What lets the scoring kernels skip most of many labels."""

from typing import NamedTuple, Self

import numpy as np

from .._kernels.layout import Array, Link, Table
from .._kernels.skipping import LINE, Sieve
from .rows import read_only
from .tables import aligned_zeros, padded_width

# With fewer lines, finishing all labels is faster. A link costs less than dense rows do, so skipping it pays later.
_LEAST_LINES, _LEAST_LINES_WITH_LINK, _LINES_FOR_EACH_WINNER = 128, 2048, 8


def can_skip(table: Table, link: Link | None, k: int) -> bool:
    least = max(_LEAST_LINES if link is None else _LEAST_LINES_WITH_LINK, _LINES_FOR_EACH_WINNER * k)
    return table.bias.dtype == np.float32 and len(table.bias) // LINE >= least


class Peaks(NamedTuple):
    """The part of a `Sieve` that belongs to the model."""

    highest: Array
    coefficients: Array

    @classmethod
    def of(cls, table: Table, link: Link | None) -> Self:
        n_labels, width = table.sparse.width, len(table.bias)
        coefficients = np.zeros((4, width * (link is not None)), np.float32)
        if link is None:
            return cls(_highest(table.dense[:, :n_labels]), read_only(coefficients))
        coefficients[1], coefficients[:, :n_labels] = 1, link.coefficients  # the padding stays at -inf
        signs = np.array([1, 1, 1, 1, 1, 1, -1, 1], np.float32)[:, None]
        return cls(read_only(_highest(np.tile(link.coefficients, (2, 1)) * signs) * signs), read_only(coefficients))

    def sieve(self, width: int, n_dense: int) -> Sieve:
        """Add working memory for a table of this padded width, and a row with so many dense rows."""
        n_lines = self.highest.shape[1]
        lines, offsets = np.empty(n_lines, np.int64), np.empty(n_dense, np.int64)
        return Sieve(*self, np.empty(n_lines, np.float32), lines, np.empty((5, width + LINE), np.float32), offsets)


def _highest(terms: Array) -> Array:
    starts = np.arange(0, terms.shape[1], LINE)
    highest = aligned_zeros((len(terms), padded_width(len(starts), terms.dtype)), terms.dtype)
    np.maximum.reduceat(terms, starts, axis=1, out=highest[:, : len(starts)])
    return read_only(highest)
