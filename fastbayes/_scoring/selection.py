"""Three ways to select labels by their linear scores. All give the same bits; a model gets the fastest that fits."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from fastbayes._kernels.scoring import block_max, classes, linear, touched_labels
from fastbayes._kernels.scoring.accumulating import Scratch
from fastbayes._kernels.scoring.ranking import MOST_COUNTED
from fastbayes._kernels.scoring.touched_labels import INTERCEPT, Shortlist
from fastbayes._kernels.support.jit import specialized
from fastbayes._kernels.support.types import BLOCK, CSR, Array, Calibrator, PackedWeights
from fastbayes._scoring.packed_weights import aligned_zeros, padded_width
from fastbayes._support.csr import (
    empty_csr,
    read_only,
    row_range,
    stack,
    take_rows,
    trimmed,
    with_ordered_indices,
    with_rows_replaced,
)
from fastbayes._support.records import frozen
from fastbayes._support.threads import Spares

MANY_LABELS = 2048
"""With fewer, finishing all labels is the fastest."""

NO_CALIBRATOR = frozen(Calibrator(np.empty((4, 0), np.float32), 0.0, np.empty((2, 0))))
"""What the kernels take in the place of None."""

_BLOCKS_PER_WINNER = 8  # with fewer, block-max pruning skips too little
_INTERCEPT_STEP = 2.0**-12


def has_many_labels(n_labels: int) -> bool:
    return n_labels >= MANY_LABELS


def rounded_intercepts(intercepts: Array) -> Array:
    """Round a calibrator's intercepts, so that two which differ still do when the other terms are added in float32."""
    return np.round(intercepts / _INTERCEPT_STEP) * _INTERCEPT_STEP


class FullScan:
    """Finish every label, and then select."""

    largest_k: float = np.inf

    def __init__(self, packed: PackedWeights, calibrator: Calibrator | None) -> None:
        self.model = packed, calibrator or NO_CALIBRATOR

    def top_k(self, rows: CSR, start: int, labels: Array, probabilities: Array) -> None:
        """Fill `labels` and `probabilities` with the best of each row from `start` on."""
        scratch = scratch_for(self.model[0], rows, start, start + len(labels))
        linear.score_top_k(*self.model, rows, start, scratch, labels, probabilities)

    def top_k_of(self, row: CSR) -> Callable[[Array, Array], None]:
        """Return `top_k` for one thread, and for one row whose arrays are refilled between the calls."""
        return partial(self.top_k, row, 0)

    def above(self, rows: CSR, start: int, stop: int, thresholds: Array, bounds: tuple[int, int]) -> CSR:
        """Return the probabilities above the thresholds, for a range of rows. `bounds` limit a row's number of them."""
        scratch = scratch_for(self.model[0], rows, start, stop)
        return collected(
            lambda first, out: linear.score_above(*self.model, rows, first, scratch, thresholds, bounds, out),
            start,
            stop,
            thresholds,
        )

    def class_totals(self, rows: CSR) -> Array:
        """Return the sum of each row's calibrated probabilities."""
        totals = np.empty(rows.n_rows)
        scratch = scratch_for(self.model[0], rows, 0, rows.n_rows)
        ones = np.ones(self.model[0].sparse.n_columns, np.float32)
        classes.sum_all_classes(*self.model, rows, scratch, ones, np.empty(classes.WORK_SIZE), totals)
        return totals


class BlockMaxPruning(FullScan):
    """For the textbook models, whose common features have a weight for every label."""

    def __init__(self, packed: PackedWeights) -> None:
        super().__init__(packed, None)
        n_labels = packed.sparse.n_columns
        starts = np.arange(0, packed.sparse.n_columns, BLOCK)
        highest = aligned_zeros((len(packed.dense), padded_width(len(starts), packed.bias.dtype)), np.float32)
        highest[:, : len(starts)] = np.maximum.reduceat(packed.dense[:, :n_labels], starts, axis=1)
        self.highest = read_only(highest)
        self.largest_k = n_labels // (BLOCK * _BLOCKS_PER_WINNER)

    def top_k(self, rows: CSR, start: int, labels: Array, probabilities: Array) -> None:
        memory = self.memory_for(rows, start, start + len(labels))
        block_max.block_max_top_k(*self.model, rows, start, *memory, labels, probabilities)

    def above(self, rows: CSR, start: int, stop: int, thresholds: Array, bounds: tuple[int, int]) -> CSR:
        memory = self.memory_for(rows, start, stop)
        return collected(
            lambda first, out: block_max.block_max_above(*self.model, rows, first, *memory, thresholds, bounds, out),
            start,
            stop,
            thresholds,
        )

    def memory_for(self, rows: CSR, start: int, stop: int) -> tuple[Scratch, block_max.BlockBounds]:
        scratch = scratch_for(self.model[0], rows, start, stop)
        n_blocks = self.highest.shape[1]
        blocks = block_max.BlockBounds(
            self.highest,
            upper_bounds=np.empty(n_blocks, np.float32),
            chosen=np.empty(n_blocks, np.int64),
            finished=np.empty(len(scratch.scores) + BLOCK, np.float32),
            offsets=np.empty_like(scratch.offsets),
        )
        return scratch, blocks


class TouchedLabels(FullScan):
    """For the default model, whose features have weights for a few labels each."""

    def __init__(self, packed: PackedWeights, calibrator: Calibrator | None) -> None:
        super().__init__(packed, calibrator)
        n_labels = packed.sparse.n_columns
        resting_cells = np.zeros((n_labels, 2), np.float32)
        if calibrator is None:
            resting_cells[:] = packed.bias[:n_labels, None]
        else:
            resting_cells[:, INTERCEPT] = calibrator.coefficients[0]
        likeliest = read_only(np.argsort(-resting_cells[:, INTERCEPT], kind="stable").astype(np.uint32))
        self.largest_k = n_labels // 4
        # They are kept between calls, as a new one costs time for every label.
        self.shortlists = Spares(partial(_new_shortlist, likeliest, resting_cells, self.largest_k))

    def top_k(self, rows: CSR, start: int, labels: Array, probabilities: Array) -> None:
        with self.shortlists.borrowed() as shortlist:
            n_skipped = touched_labels.touched_top_k(*self.model, rows, start, shortlist, labels, probabilities)
        if n_skipped:
            skipped = np.flatnonzero(labels[:, 0] < 0)
            best = labels[skipped], probabilities[skipped]
            super().top_k(take_rows(row_range(rows, start, start + len(labels)), skipped), 0, *best)
            labels[skipped], probabilities[skipped] = best

    def top_k_of(self, row: CSR) -> Callable[[Array, Array], None]:
        arguments = *self.model, row, 0, self.shortlists.make()
        kernel = specialized(touched_labels.touched_top_k, *arguments, np.empty((1, 1), np.int64), np.empty((1, 1)))

        def top_k(labels: Array, probabilities: Array) -> None:
            if kernel(*arguments, labels, probabilities):
                FullScan.top_k(self, row, 0, labels, probabilities)

        return top_k

    def above(self, rows: CSR, start: int, stop: int, thresholds: Array, bounds: tuple[int, int]) -> CSR:
        is_skipped = np.zeros(stop - start, bool)

        def fill(first: int, out: CSR) -> int:
            flags = is_skipped[first - start :]
            return touched_labels.touched_above(*self.model, rows, first, shortlist, flags, thresholds, bounds, out)

        with self.shortlists.borrowed() as shortlist:
            found = collected(fill, start, stop, thresholds)
        skipped = np.flatnonzero(is_skipped)
        if len(skipped):
            some = take_rows(row_range(rows, start, stop), skipped)
            found = with_rows_replaced(found, skipped, super().above(some, 0, len(skipped), thresholds, bounds))
        return with_ordered_indices(found)

    def class_totals(self, rows: CSR) -> Array:
        totals = np.empty(rows.n_rows)
        with self.shortlists.borrowed() as shortlist:
            terms = np.empty((2, len(self._groups[0]) + 2 * len(shortlist.scores)), np.float32)
            work = np.empty(classes.WORK_SIZE)
            classes.sum_touched_classes(*self.model, rows, shortlist, self._groups, terms, work, totals)
        if len(skipped := np.flatnonzero(totals < 0)):
            totals[skipped] = super().class_totals(take_rows(rows, skipped))
        return totals

    @cached_property
    def _groups(self) -> tuple[Array, Array]:
        """The distinct intercepts, and how many labels have each."""
        intercepts, sizes = np.unique(self.model[1].coefficients[0], return_counts=True)
        return intercepts, sizes.astype(np.float32)


def _new_shortlist(likeliest: Array, resting_cells: Array, largest_k: int) -> Shortlist:
    room = len(likeliest) // 2 + max(largest_k, touched_labels.UNTOUCHED_FOR_THRESHOLDS)
    cells = resting_cells.flatten()
    listed = np.empty(2 * (room + BLOCK), np.float32)
    return Shortlist(
        likeliest,
        cells=cells,
        whole_cells=cells.view(np.uint64),
        labels=np.empty(room, np.uint32),
        listed=listed,
        whole_listed=listed.view(np.uint64),
        scores=np.empty(room + BLOCK, np.float32),
        intercepts=np.empty(room + BLOCK, np.float32),
        keys=np.empty(MOST_COUNTED + BLOCK),
        places=np.zeros((3, MOST_COUNTED + BLOCK), np.uint32),
    )


def scratch_for(packed: PackedWeights, rows: CSR, start: int, stop: int) -> Scratch:
    """Return one thread's working memory for a range of rows."""
    bias = packed.bias
    room = min(rows.indptr.item(stop) - rows.indptr.item(start), rows.n_columns) + packed.factors.shape[1] + 1
    lists = np.empty(room, np.int64), np.empty(room, bias.dtype), np.empty(room, np.int64)
    return Scratch(np.empty_like(bias), *lists)


def collected(fill: Callable[[int, CSR], int], start: int, stop: int, thresholds: Array) -> CSR:
    """Call `fill(first row, out)`, which returns how many rows fitted, with more and more room until all are done."""
    capacity = len(thresholds) + 8 * (stop - start)
    parts: list[CSR] = []
    while not parts or start < stop:
        out = empty_csr(stop - start, capacity, len(thresholds))
        n_done = fill(start, out)
        parts.append(trimmed(out._replace(indptr=out.indptr[: n_done + 1])))
        start += n_done
        capacity *= 2
    return stack(parts)


def selection_for(packed: PackedWeights, calibrator: Calibrator | None) -> FullScan:
    if packed.bias.dtype != np.float32 or not has_many_labels(packed.sparse.n_columns):
        return FullScan(packed, calibrator)
    if len(packed.dense):
        return BlockMaxPruning(packed) if calibrator is None else FullScan(packed, calibrator)
    return (
        TouchedLabels(packed, calibrator)
        if _keeps_untouched_in_order(packed, calibrator)
        else FullScan(packed, calibrator)
    )


def _keeps_untouched_in_order(packed: PackedWeights, calibrator: Calibrator | None) -> bool:
    """Return whether the labels without evidence stand in the order of their bias or b, in every row."""
    if calibrator is None:
        return not np.isnan(packed.bias).any()  # a kernel would never find such a sum at rest
    intercepts, *shared = calibrator.coefficients.astype(np.float64)
    return (
        not packed.bias[: len(intercepts)].any()
        and all((term == term[0]).all() for term in shared)
        and np.array_equal(intercepts, rounded_intercepts(intercepts))
    )
