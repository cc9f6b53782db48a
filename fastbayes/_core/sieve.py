"""What lets the scoring kernels skip most of many labels."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from .._kernels.ceilings import LINE, Sieve
from .._kernels.layout import Array, Link, Rows, Table
from .rows import from_csr, read_only
from .tables import aligned_zeros, padded_width

# With fewer lines, finishing all labels is faster. Dense rows cost the most, so skipping them pays sooner.
_LEAST_LINES, _LINES_A_WINNER, _LINES_A_WINNER_OF_DENSE_ROWS = 128, 48, 8
_SLACK = 1e-5  # of each term of a link: more than float32 rounds away


def is_many(n_labels: int) -> bool:
    return n_labels >= LINE * _LEAST_LINES


def can_skip(table: Table, link: Link | None, k: int) -> bool:
    """Return whether it pays to skip labels in search of the k best."""
    skips_dense_rows = link is None and table.sparse.height == len(table.dense_row)
    least = LINE * k * (_LINES_A_WINNER_OF_DENSE_ROWS if skips_dense_rows else _LINES_A_WINNER)
    return table.bias.dtype == np.float32 and is_many(table.sparse.width) and table.sparse.width >= least


class Peaks(NamedTuple):
    """The part of a `Sieve` that belongs to the model."""

    highest: Array
    centre: Array
    coefficients: Array
    lowering: Rows
    n_unbiased: int

    @classmethod
    def of(cls, table: Table, link: Link | None) -> Self:
        n_labels, width = table.sparse.width, len(table.bias)
        coefficients, centre = np.zeros((4, width * (link is not None)), np.float32), np.zeros(2, np.float32)
        if link is None:
            highest = _highest(table.dense[:, :n_labels])
        else:
            coefficients[1], coefficients[:, :n_labels] = 1, link.coefficients  # the padding stays at -inf
            centre[:] = _centre(link.coefficients)
            highest = _highest_of_link(link.coefficients, *centre)
        n_unbiased = int(np.append(table.bias, 1).nonzero()[0][0])
        return cls(
            read_only(highest), read_only(centre), read_only(coefficients), _lowering_by_label(table), n_unbiased
        )

    def sieve(self, width: int, n_dense: int) -> Sieve:
        """Add working memory for a table of this padded width, and a row with so many dense rows."""
        n_lines = self.highest.shape[1]
        return Sieve(
            *self,
            ceilings=np.empty(n_lines, np.float32),
            lines=np.empty(n_lines, np.int64),
            finished=np.empty((5, width + LINE), np.float32),
            offsets=np.empty(n_dense, np.int64),
            scales=np.empty(self.lowering.width, np.float32),
        )


def _highest(terms: Array) -> Array:
    starts = np.arange(0, terms.shape[1], LINE)
    highest = aligned_zeros((len(terms), padded_width(len(starts), np.dtype(np.float32))), np.float32)
    highest[:, : len(starts)] = np.maximum.reduceat(terms, starts, axis=1)
    return highest


def _centre(coefficients: Array) -> Array:
    """Return the m and g at which b + q m + h g differs least among the labels: ceilings taken there are lowest."""
    b, _, q, h = coefficients[:, (np.abs(coefficients) < 1e20).all(axis=0)].astype(np.float64)
    return np.linalg.lstsq(np.column_stack([q, h, np.ones_like(b)]), -b)[0][:2].clip(0, 4)


def _highest_of_link(coefficients: Array, m: float, g: float) -> Array:
    def most(term: Array, size: Array) -> Array:
        return _highest((term + _SLACK * size)[None])[0]

    b, p, q, h = coefficients.astype(np.float64)
    at_centre, slope = most(b + q * m + h * g, abs(b) + abs(q * m) + abs(h * g)), most(p, abs(p))
    # Below the centre, it is the lowest q or h that gives the most.
    qs, hs = ((most(term, abs(term)), -most(-term, abs(term))) for term in (q, h))
    return np.vstack([[at_centre, slope, of_m, of_g] for of_m in qs for of_g in hs])


def _lowering_by_label(table: Table) -> Rows:
    ends = table.sparse.indptr[len(table.dense_row) :]
    weights, labels = table.sparse.values[ends[0] :], table.sparse.indices[ends[0] :].astype(np.int32)
    by_row = sp.csr_array((weights, labels, np.append(0, ends - ends[0])), (len(ends), table.sparse.width))
    return from_csr(by_row.T.tocsr())
