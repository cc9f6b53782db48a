"""Bounds on the number of labels in a row. The kernels of linear scores apply them; `applied` serves the rest."""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import entries_where, offsets_of, row_numbers, with_ordered_indices

_MOST_RANKED = 32  # for at_most. Log-odds rank so many labels of a row, and probabilities, which can tie at 1, the rest


class Bounds(NamedTuple):
    """Neither is above the number of labels."""

    at_least: int
    at_most: int | None

    @property
    def depth(self) -> int:
        """How many of a row's best labels `applied` needs."""
        return max(self.at_least, min(self.at_most or 0, _MOST_RANKED))

    def applied(self, chosen: CSR, best: CSR) -> CSR:
        """Top each row of `chosen` up with its first other labels in `best`, or cut it to its best labels."""
        ranked = _followed_by(best, best_first(without(chosen, best)))
        is_on = np.isin(_pairs(ranked), _pairs(chosen), assume_unique=True)
        row = row_numbers(ranked)
        first = ranked.indptr[row]
        counts = offsets_of(is_on)
        n_on_before = counts[:-1] - counts[first]
        n_off_before = np.arange(len(row)) - first - n_on_before
        n_on = np.diff(chosen.indptr)[row]
        is_kept = np.where(is_on, n_on_before < (self.at_most or best.n_columns), n_on + n_off_before < self.at_least)
        return with_ordered_indices(entries_where(ranked, is_kept))


def best_first(labels: CSR) -> CSR:
    order = np.lexsort((-labels.values, row_numbers(labels)))
    return labels._replace(indices=labels.indices[order], values=labels.values[order])


def without(labels: CSR, others: CSR) -> CSR:
    """Drop from each row the labels that the same row of `others` has."""
    return entries_where(labels, ~np.isin(_pairs(labels), _pairs(others), assume_unique=True))


def _pairs(labels: CSR) -> Array:
    return row_numbers(labels) * labels.n_columns + labels.indices


def _followed_by(first: CSR, second: CSR) -> CSR:
    ends = first.indptr[1:][row_numbers(second)]
    indices, values = np.insert(first.indices, ends, second.indices), np.insert(first.values, ends, second.values)
    return CSR(first.indptr + second.indptr, indices, values, first.n_columns)
