"""Sum weighted rows, under each label and in all."""

import numpy as np

from fastbayes._kernels.counting import label_sums as kernels
from fastbayes._kernels.counting.label_sums import Accumulator, Members
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import entries_where, make_csr, offsets_of
from fastbayes._support.threads import Spares, Workers, split, split_tapering

_LARGE_SHARE = 0.5  # a label with more entries than this share of the features is summed in a dense row


def members_of(labels: CSR, weights: Array) -> tuple[Members, Array]:
    """Return each label's rows, and its total weight."""
    members = Members(np.zeros(labels.n_columns + 1, np.int64), np.empty(len(labels.indices), np.uint32))
    totals = np.zeros(labels.n_columns)
    kernels.list_members(labels, weights, members, totals)
    return members, totals


def sum_by_label(rows: CSR, weights: Array, members: Members, workers: Workers) -> CSR:
    """Return the weighted sum of each label's rows: labels x features."""
    # Each thread has memory for every feature, so a wide matrix gets only as many threads as its entries pay for.
    n_entries = len(members.rows) * len(rows.indices) // max(rows.n_rows, 1)
    workers = workers.at_most(1 + n_entries // max(rows.n_columns, 1))
    work, sizes = _measure_labels(rows, members, workers)
    is_large = work > _LARGE_SHARE * rows.n_columns
    indptr = offsets_of(sizes)
    out = CSR(indptr, np.empty(indptr[-1], np.uint32), np.empty(indptr[-1]), rows.n_columns)
    accumulators = Spares(lambda: _new_accumulator(rows))

    def add_up(start: int, stop: int) -> bool:
        with accumulators.borrowed() as accumulator:
            return kernels.sum_by_label(rows, weights, members, is_large, start, stop, accumulator, out)

    spans = split_tapering(offsets_of(work + 3 * sizes), 1, 50, workers.threads)
    are_all_set = all(workers.map(add_up, spans, "counting"))
    return make_csr(*out) if are_all_set else entries_where(out, out.values != 0)  # rows of no weight leave zeros


def sum_columns(rows: CSR, weights: Array, workers: Workers) -> Array:
    def add_up(start: int, stop: int) -> Array:
        sums = np.zeros(rows.n_columns)
        kernels.sum_columns(rows, weights, start, stop, sums)
        return sums

    first, *others = workers.map(add_up, split(rows.indptr, setup=16 * rows.n_columns))
    return sum(others, first)


def _measure_labels(rows: CSR, members: Members, workers: Workers) -> Array:
    """Return the number of entries in each label's rows, and the number of distinct features."""
    measures = np.empty((2, len(members.indptr) - 1), np.int64)
    memories = Spares(lambda: (np.empty(_room(rows), np.uint32), np.zeros(rows.n_columns, np.uint32)))

    def measure(start: int, stop: int) -> None:
        with memories.borrowed() as memory:
            kernels.measure_labels(rows, members, start, stop, *memory, *measures)

    steps_a_row = 10 + len(rows.indices) / max(rows.n_rows, 1)
    workers.map(measure, split_tapering(members.indptr, steps_a_row, 10, workers.threads))
    return measures


def _room(rows: CSR) -> int:
    """Return the length of a list that holds a batch and one more row, and so also any label that is not large.

    No row is longer than there are features, as none repeats an index.
    """
    return min(kernels.BATCH + rows.n_columns, len(rows.indices)) + kernels.STEP


def _new_accumulator(rows: CSR) -> Accumulator:
    n_words = rows.n_columns // 64 + 1
    return Accumulator(
        features=np.empty(_room(rows), np.uint32),
        values=np.empty(_room(rows)),
        sums=np.zeros(rows.n_columns),
        touched=np.zeros(n_words, np.uint64),
        touched_words=np.zeros(n_words // 64 + 1, np.uint64),
        words=np.empty(n_words, np.uint32),
        ranks=np.empty(n_words, np.uint32),
    )
