"""The training rows that a model keeps: those whose content hash over their weight is smallest, so that samples merge.

That is priority sampling (Duffield, Lund and Thorup 2007). A budget says how many non-zeros they may have. Whatever it
is, the rows that calibration needs are kept: the first few by hash and, if rows have times, the newest.
"""

import math
from dataclasses import field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from fastbayes._inputs.categories import looked_up
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import DenseMatrix, Features, as_csr
from fastbayes._inputs.vectors import has_vector, stacked_vectors
from fastbayes._kernels.support import hashing
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.base import LabelTotals, exceeds, subtract
from fastbayes._statistics.batch import Batch
from fastbayes._support.csr import (
    compacted_positions,
    csr_with_columns,
    from_scipy,
    offsets_of,
    stack,
    take_rows,
    to_scipy,
    with_columns_at,
    with_columns_joined,
)
from fastbayes._support.records import Record, record, require, require_array, require_csr
from fastbayes._support.string_hashes import hash_texts, scramble_all
from fastbayes._support.threads import Workers, split
from fastbayes._support.top_k import best_entries
from fastbayes._targets.target import Target

SAMPLE_ROWS = 10_000
NO_BUDGET = 2**62
LARGEST_FAMILY = 100


class Scaling(NamedTuple):
    """How the rows were scaled for an estimate."""

    factors: Array  # of each feature
    divisors: Array  # of each row
    lengths: Array  # the number of each row's features that another row has too
    is_wordless: Array  # whether each row had no feature even before some were dropped

    def of_rows(self, which: Array) -> "Scaling":
        return Scaling(self.factors, self.divisors[which], self.lengths[which], self.is_wordless[which])


@record("Sample")
class BottomKSample(Record):
    """Distinct rows, in order of hash. Equal rows are held once, so that a much repeated one cannot fill the sample."""

    hashes: Array
    rows: CSR
    labels: CSR
    weights: Array  # summed over the copies
    copies: Array
    cohorts: CSR | None = None  # rows x cohorts, if labels started late: the share of each row's weight in each
    has_kept_places: bool = False  # whether some rows were relabelled, but kept the place that their old hash gave
    times: Array | None = None  # they are part of the hash, so equal rows of different times are held apart
    vectors: Array | None = field(default=None, kw_only=True)  # of records with an embedding; part of the hash too
    # Set only for an estimate, which puts the rows in the order in which they are held out.
    families: Array | None = field(default=None, metadata={"stored": False})  # a rising number for each row
    n_newest: int = field(default=0, metadata={"stored": False})  # so many first rows are held out all at once
    has_learned_kin: Array | None = field(default=None, metadata={"stored": False})  # near copies, not held out with it
    scaling: Scaling | None = field(default=None, kw_only=True, metadata={"stored": False})

    has_ids: ClassVar[bool] = False

    @classmethod
    def of(cls, batch: Batch[Features], workers: Workers, budget: int = 0) -> Self:
        return cls(**row_fields(batch, workers))._smallest(budget)

    def merged(self, other: Self, budget: int) -> Self:
        if not (len(self.hashes) and len(other.hashes)):
            return self if len(self.hashes) else other
        return self.followed_by(other)._smallest(budget)

    def followed_by(self, other: Self) -> Self:
        """Return this one's rows and then the other's, with none dropped or joined."""
        return replace(
            self,
            hashes=np.concatenate([self.hashes, other.hashes]),
            rows=stack([self.rows, other.rows]),
            labels=stack([self.labels, other.labels]),
            weights=np.concatenate([self.weights, other.weights]),
            copies=np.concatenate([self.copies, other.copies]),
            cohorts=self.cohorts and other.cohorts and stack([self.cohorts, other.cohorts]),
            has_kept_places=self.has_kept_places or other.has_kept_places,
            times=None if self.times is None or other.times is None else np.concatenate([self.times, other.times]),
            vectors=stacked_vectors([self.vectors, other.vectors], [len(self.hashes), len(other.hashes)]),
        )

    def taken(self, places: Array) -> Self:
        return replace(
            self,
            hashes=self.hashes[places],
            rows=take_rows(self.rows, places),
            labels=take_rows(self.labels, places),
            weights=self.weights[places],
            copies=self.copies[places],
            cohorts=self.cohorts and take_rows(self.cohorts, places),
            times=None if self.times is None else self.times[places],
            vectors=None if self.vectors is None else self.vectors[places],
            families=None if self.families is None else self.families[places],
            scaling=self.scaling and self.scaling.of_rows(places),
        )

    def as_batch(self, columns: Columns, target: Target) -> Batch:
        return Batch(self.rows, self.labels, self.weights, columns, target, times=self.times, vectors=self.vectors)

    def feature_hashes(self, workers: Workers) -> Array:
        """Hash the rows without their labels and times."""
        return _with_vectors(hash_rows(self.rows, workers), self.vectors, workers)

    def for_calibration(self, *, half: bool = False) -> Self:
        """Return the rows that are held out. With `half`, a sample of more rows than needed gives half that many."""
        offsets = self.block_offsets
        return self.taken(
            np.arange(self.n_newest or offsets[np.searchsorted(offsets, self.n_for_calibration(half=half))])
        )

    def n_for_calibration(self, *, half: bool = False) -> int:
        return len(self.hashes) if len(self.hashes) < SAMPLE_ROWS else SAMPLE_ROWS // (1 + half)

    @property
    def family_numbers(self) -> Array:
        return np.arange(len(self.hashes)) if self.families is None else self.families

    @property
    def block_offsets(self) -> Array:
        """Where each run of rows starts that is held out together: a family, or all newest rows."""
        starts = np.flatnonzero(np.diff(self.family_numbers, prepend=-1, append=-1))
        return starts[(starts == 0) | (starts >= self.n_newest)] if len(starts) else np.zeros(1, np.int64)

    @property
    def held_out_copies(self) -> Array:
        """How many copies of each row are held out. A very common row will come again, so only one of it is."""
        if self.families is None:
            return np.ones(len(self.hashes))
        return np.where((self.copies <= LARGEST_FAMILY) | (self.n_newest > 0), self.copies, 1.0)

    @property
    def held_out_weights(self) -> Array:
        return self.copy_weights * self.held_out_copies

    def with_labels_at(self, positions: Array, n_labels: int) -> Self:
        return replace(self, labels=with_columns_at(self.labels, positions, n_labels))

    def with_categories_at(self, moves: dict[int, Array]) -> Self:
        return replace(self, rows=renumbered(self.rows, {f: np.where(to < 0, np.nan, to) for f, to in moves.items()}))

    def with_cohorts_at(self, positions: Array, n_cohorts: int) -> Self:
        """Renumber the cohorts. A sample that has none is all in one."""
        size = len(self.hashes)
        cohorts = self.cohorts or csr_with_columns(np.zeros((size, 1), np.uint32), 1, np.ones(size))
        return replace(self, cohorts=with_columns_joined(cohorts, positions, n_cohorts))

    def main_cohorts(self) -> Array:
        """Return each row's cohort. A row with copies in several counts for the one that has most of its weight."""
        assert self.cohorts is not None
        return self.cohorts.indices[best_entries(self.cohorts.indptr, self.cohorts.values, 1, Workers(1))[1]]

    def scaled(self, factor: float) -> Self:
        scaled = replace(self, weights=self.weights * factor)
        return scaled if scaled.weights.all() else scaled._smallest(math.inf)

    def with_hashes(self, hashes: Array) -> Self:
        """Order the rows by other hashes. Rows with equal ones become copies of one row."""
        return replace(self, hashes=hashes)._smallest(math.inf)

    def holds_all_rows(self, totals: LabelTotals, but_for: float = 0.0) -> bool:
        return not exceeds(totals.total_weight, self.weights.sum() + but_for)

    def cannot_subtract(self, hashes: Array, weights: Array) -> Array:
        """Return the positions of the given rows that the sample lacks, or holds with less weight."""
        places = self.places_of(hashes)
        return np.flatnonzero(exceeds(np.bincount(places, weights)[places], np.r_[self.weights, 0][places]))

    def would_leave_part(self, hashes: Array, weights: Array) -> Array:
        """Return the positions of the given rows of which no copy would be left, and yet some weight."""
        places = self.places_of(hashes)
        given, n_given = (np.bincount(places, each)[places] for each in (weights, weights > 0))
        is_last = n_given >= np.r_[self.copies, np.inf][places]
        return np.flatnonzero(is_last & (subtract(np.r_[self.weights, 0][places], given) > 0))

    @property
    def n_training_rows(self) -> int:
        return int(self.copies.sum())

    def without(self, hashes: Array, weights: Array) -> Self:
        """Remove one copy of each given row that the sample holds."""
        places = self.places_of(hashes)
        size = len(self.hashes)
        weight, copies = (np.bincount(places, each, size + 1)[:size] for each in (weights, weights > 0))
        rest = replace(self, weights=subtract(self.weights, weight), copies=np.maximum(self.copies - copies, 1))
        return rest._smallest(math.inf)

    def places_of(self, hashes: Array) -> Array:
        """Return where each hash is, or the size of the sample."""
        places = np.searchsorted(self.hashes, hashes)
        return np.where(np.r_[self.hashes, np.uint64(0)][places] == hashes, places, len(self.hashes))

    @property
    def copy_weights(self) -> Array:
        """The mean weight of one copy of each row."""
        return self.weights / self.copies

    @property
    def lengths(self) -> Array:
        """The number of features that each row would be scored by, had it not been learned."""
        return self.scaling.lengths if self.scaling else np.diff(self.rows.indptr)

    @property
    def is_wordless(self) -> Array:
        return self.scaling.is_wordless if self.scaling else np.diff(self.rows.indptr) == 0

    @property
    def divisors(self) -> Array | float:
        """A row is in the counts at so many times its weight, once they have the features' factors."""
        return self.scaling.divisors if self.scaling else 1.0

    @property
    def bounded_copies(self) -> Array:
        return np.minimum(self.copies, LARGEST_FAMILY)

    def counted_copies(self, totals: LabelTotals) -> Array:
        """Return how many copies of each row a fit counts.

        If the sample lacks some rows, the number is capped, so that one much repeated row cannot dominate.
        """
        return self.copies if self.holds_all_rows(totals) else self.bounded_copies

    def chances(self) -> Array:
        """Return the chance that each row had to be drawn, if some were not. The newest rows count as drawn too."""
        is_drawn = np.ones(len(self.hashes), bool)
        is_drawn[_always_kept(self.hashes, self.times)] = False
        highest = _priorities(self.hashes, self.copy_weights)[is_drawn].max(initial=0)
        by_hash_alone = (np.sort(self.hashes)[:SAMPLE_ROWS].max(initial=0) + 1.0) / 2.0**64
        return np.clip(highest * self.copy_weights, by_hash_alone, 1)

    def _smallest(self, budget: float) -> Self:
        counted = np.flatnonzero(self.weights)
        hashes, first, which = np.unique(self.hashes[counted], return_index=True, return_inverse=True)
        weights, copies = (np.bincount(which, each[counted]).astype(np.float64) for each in (self.weights, self.copies))
        sizes = np.diff(self.rows.indptr)
        if self.vectors is not None:  # a value takes half the bytes of a non-zero
            sizes += has_vector(self.vectors) * (self.vectors.shape[1] // 2)
        sizes = sizes[counted[first]]
        is_kept = np.ones(len(hashes), bool)
        if sizes.sum() >= budget:
            # The row that crosses the budget is kept. Otherwise a later, shorter row could slip into the room left.
            order = np.argsort(_priorities(hashes, weights / copies), kind="stable")
            is_kept[order] = offsets_of(sizes[order])[:-1] < budget
            is_kept[_always_kept(hashes, None if self.times is None else self.times[counted[first]])] = True
        weights, copies = weights[is_kept], copies[is_kept]
        groups = compacted_positions(is_kept)[which]
        cohorts = self.cohorts and _mean_rows(self.cohorts, counted, groups, self.weights[counted], weights)
        return replace(self.taken(counted[first[is_kept]]), weights=weights, copies=copies, cohorts=cohorts)

    def check(self) -> None:
        size = len(self.hashes)
        require_array(self.hashes, np.uint64, (size,), "sample")
        for rows in self.rows, self.labels:
            require(rows.values.dtype in (np.float32, np.float64), "type of sample")
            require(require_csr(rows, rows.values.dtype, (size, rows.n_columns), "sample"), "order in sample")
        for array in self.weights, self.copies:
            require_array(array, np.float64, (size,), "sample weights")
            require(((array >= 0) & (array < np.inf)).all(), "sample weights")
        require(self.copies.all() and (self.has_ids or self.weights.all()), "sample weights")
        if self.times is not None:
            require_array(self.times, np.float64, (size,), "times")
            require(np.isfinite(self.times).all(), "times")
        if self.vectors is not None:
            require_array(self.vectors, np.float32, (size, max(self.vectors.shape[-1], 1)), "vectors")
        if self.cohorts is not None:
            require_csr(self.cohorts, np.float64, (size, self.cohorts.n_columns), "cohorts of the sample")
            require(np.diff(self.cohorts.indptr).all() and (self.cohorts.values >= 0).all(), "cohorts of the sample")


def _priorities(hashes: Array, weights: Array) -> Array:
    return hashes / 2.0**64 / weights


def _always_kept(hashes: Array, times: Array | None) -> Array:
    first = np.argsort(hashes, kind="stable")[:SAMPLE_ROWS]
    return first if times is None else np.r_[first, np.lexsort((hashes, -times))[:SAMPLE_ROWS]]


def _mean_rows(rows: CSR, members: Array, groups: Array, weights: Array, group_weights: Array) -> CSR:
    """Return the weighted mean of the member rows of each group. A row of group -1 is left out."""
    is_wanted = groups >= 0
    groups = groups[is_wanted]
    shares = weights[is_wanted] / group_weights[groups]
    averaging = sp.csr_array((shares, (groups, members[is_wanted])), (len(group_weights), rows.n_rows))
    return from_scipy((averaging @ to_scipy(rows)).sorted_indices())


def row_fields(batch: Batch[Features], workers: Workers) -> dict[str, Any]:
    """Return the fields of a sample that has the batch's rows as they came."""
    rows = as_csr(batch.X)
    hashes = hash_labelled_rows(batch if batch.columns.categories else batch._replace(X=rows), workers)
    arrays = {"hashes": hashes, "weights": batch.weights, "copies": np.ones(rows.n_rows), "times": batch.times}
    return {"rows": rows, "labels": batch.labels, "vectors": batch.vectors, **arrays}


def hash_labelled_rows(batch: Batch[Features], workers: Workers) -> Array:
    """Hash each row with its labels and any time, alike in every batch and shard."""
    hashes = hash_features(batch, workers)
    hashing.mix_in_labels(batch.labels, label_hashes(batch.target), hashes)
    return hashes if batch.times is None else scramble_all(hashes + scramble_all(batch.times.view(np.uint64)))


def hash_features(batch: Batch[Features], workers: Workers) -> Array:
    X, columns = batch.X, batch.columns
    rows = renumbered(X, _category_hashes(columns)) if columns.categories else as_csr(X)
    return _with_vectors(hash_rows(rows, workers), batch.vectors, workers)


def _with_vectors(hashes: Array, vectors: Array | None, workers: Workers) -> Array:
    """A missing vector changes no hash, since a batch may have none at all."""
    if vectors is not None:
        is_given = has_vector(vectors)
        hashes[is_given] += scramble_all(hash_rows(as_csr(DenseMatrix(vectors[is_given])), workers))
    return hashes


def hash_rows(rows: CSR, workers: Workers) -> Array:
    hashes = np.empty(rows.n_rows, np.uint64)
    workers.map(lambda start, stop: hashing.hash_rows(rows, start, hashes[start:stop]), split(rows.indptr, 2, 10))
    return hashes


def renumbered(X: Features, numbers: dict[int, Array]) -> CSR:
    """Replace each category by its entry of `numbers`."""
    table = X.values.copy() if isinstance(X, DenseMatrix) else to_scipy(X).toarray()
    for position, of_categories in numbers.items():
        table[:, position] = looked_up(table[:, position], of_categories)
    return as_csr(DenseMatrix(table))


def _category_hashes(columns: Columns) -> dict[int, Array]:
    """Categories are hashed by name, as labels are."""
    return {
        position: hash_texts(value if isinstance(value, str) else repr(float(value)) for value in values).astype(float)
        for position, values in columns.categories.items()
    }


def label_hashes(target: Target) -> Array:
    """Tags and classes are hashed by name, since their positions differ from shard to shard."""
    if target.kind == "indicator":
        return np.arange(target.n_labels, dtype=np.uint64)
    return hash_texts(
        [
            f"{dimension}:{label if isinstance(label, str) else int(label)}"
            for dimension, classes in enumerate(target.classes)
            for label in classes.tolist()
        ]
    )
