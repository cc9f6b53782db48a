"""An index of the training rows, in which a row's nearest ones are found by the cosine of their tf-idf."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fastbayes._kernels.scoring.neighbours import SearchMemory, find_nearest, look_up_blocks
from fastbayes._kernels.support.types import BLOCK, CSR, Array
from fastbayes._statistics.kept_rows import KeptRows
from fastbayes._support.csr import entries_where, from_scipy, read_only, row_numbers, to_scipy
from fastbayes._support.records import Record, record, require, require_array, require_csr
from fastbayes._support.threads import Spares, Workers
from fastbayes._support.top_k import best_entries

_N_NEAREST = 16
_LONGEST_POSTING = 256  # a feature leads only to the rows in which it weighs most
_SHARPNESS = 12.0  # a row's vote grows as exp(this * cosine)


class Votes(NamedTuple):
    """What each row's nearest training rows say of its candidate labels."""

    nearest: Array  # (rows, nearest)
    in_favour: Array  # (rows, nearest, candidates)
    total: Array  # (rows, candidates): of the rows that were checked for the label


def look_up(matrix: CSR, rows: Array, columns: Array) -> Array:
    """Return `matrix[rows[i, j], columns[i, k]]` for each i, j and k."""
    out = np.empty((*rows.shape, columns.shape[1]), np.float32)
    look_up_blocks(matrix, read_only(rows), read_only(columns), out)
    return out


@record("RowIndex")
class RowIndex(Record):
    """The sample's rows by feature, and their labels."""

    postings: CSR  # float32, features x rows
    rarities: Array  # float32: each feature's idf
    labels: CSR  # float32
    weights: Array
    hashes: Array  # by which a ledger knows the rows' ids
    cohorts: Array  # each row's line in the next table. Both are empty unless some labels started late.
    is_unknown: Array

    @classmethod
    def of(cls, kept: KeptRows, workers: Workers) -> Self:
        sample = kept.sample
        assert sample is not None
        rows = sample.rows
        n_rows_with = np.bincount(rows.indices, minlength=rows.n_columns)
        rarities = (1 + np.log((rows.n_rows + 1) / (n_rows_with + 1))).astype(np.float32)
        values = rows.values * rarities[rows.indices]
        numbers = row_numbers(rows)
        values = (values / np.sqrt(np.bincount(numbers, values**2) + 1e-30)[numbers]).astype(np.float32)
        postings = from_scipy(to_scipy(rows._replace(values=values)).T.tocsr())
        is_kept = np.zeros(len(values), bool)
        is_kept[best_entries(postings.indptr, postings.values, _LONGEST_POSTING, workers)[1]] = True
        labels = sample.labels._replace(values=sample.labels.values.astype(np.float32))
        postings = entries_where(postings, is_kept)
        return cls(postings, rarities, labels, sample.copy_weights, sample.hashes, *kept.unknown_labels())

    @property
    def n_training_rows(self) -> int:
        return self.labels.n_rows

    def nearest(self, rows: CSR, own: Array | None = None) -> tuple[Array, Array]:
        """Return each row's nearest training rows and their cosines. `own` (rows, 2) has ranges to pass over."""
        nearest = np.empty((rows.n_rows, _N_NEAREST), np.int64)
        cosines = np.empty(nearest.shape)
        own = read_only(np.zeros((rows.n_rows, 2), np.int64) if own is None else own)
        with self._memories.borrowed() as memory:
            find_nearest(self.postings, self.rarities, rows, own, memory, nearest, cosines)
        return nearest, cosines

    def votes(self, rows: CSR, labels: Array, own: Array | None = None) -> Votes:
        nearest, cosines = self.nearest(rows, own)
        strengths = np.expm1(_SHARPNESS * cosines.clip(0, 1)) * self.weights[nearest]
        in_favour = look_up(self.labels, nearest, labels) * strengths[..., None]
        if not len(self.cohorts):
            return Votes(nearest, in_favour, strengths.sum(axis=1, keepdims=True))
        is_checked = ~self.is_unknown[self.cohorts[nearest][..., None], labels[:, None]]
        return Votes(nearest, in_favour, np.maximum(strengths[..., None] * is_checked, in_favour).sum(axis=1))

    @cached_property
    def _memories(self) -> Spares[SearchMemory]:
        size = self.n_training_rows
        room = size + 2 * BLOCK
        return Spares(
            lambda: SearchMemory(np.zeros(size, np.float32), np.empty(room, np.uint32), np.empty(room, np.float32))
        )

    def check(self) -> None:
        size, n_labels = len(self.hashes), self.labels.n_columns
        require_array(self.hashes, np.uint64, (max(size, 1),), "rows of the index")
        require_array(self.weights, np.float64, (size,), "weights in the index")
        require_array(self.rarities, np.float32, (len(self.rarities),), "rarities")
        require(require_csr(self.postings, np.float32, (len(self.rarities), size), "postings"), "order in postings")
        require(require_csr(self.labels, np.float32, (size, n_labels), "labels"), "order in the labels of the index")
        n_cohorts = len(self.is_unknown)
        require_array(self.is_unknown, bool, (n_cohorts, n_labels * (n_cohorts > 0)), "unknown labels")
        require_array(self.cohorts, np.uint32, (size * (n_cohorts > 0),), "cohorts of the index")
        require((self.cohorts < n_cohorts).all(), "cohorts of the index")
