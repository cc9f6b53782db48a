"""Three ways to select labels by their linear scores. All give the same bits; a model gets the fastest that fits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from fastbayes._kernels.scoring import block_max, linear, touched_labels
from fastbayes._kernels.scoring.accumulating import Scratch
from fastbayes._kernels.scoring.touched_labels import INTERCEPT, Shortlist
from fastbayes._kernels.support.types import BLOCK, CSR, Array, Calibrator, PackedWeights
from fastbayes._scoring.packed_weights import aligned_zeros, padded_width
from fastbayes._support.csr import from_scipy, read_only, to_scipy

MANY_LABELS = 2048
"""With fewer, finishing all labels is the fastest."""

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
    top_k: Callable[..., None] = staticmethod(linear.score_top_k)
    above: Callable[..., int] = staticmethod(linear.score_above)

    @contextmanager
    def memory(self, scratch: Scratch) -> Iterator[tuple[object, ...]]:
        """Lend one thread the working memory that the kernels take."""
        yield (scratch,)

    def in_order(self, found: CSR) -> CSR:
        """Return what `above` found, with each row's labels rising."""
        return found


class BlockMaxPruning(FullScan):
    """For the textbook models, whose common features have a weight for every label."""

    top_k = staticmethod(block_max.block_max_top_k)
    above = staticmethod(block_max.block_max_above)

    def __init__(self, packed: PackedWeights) -> None:
        n_labels = packed.sparse.n_columns
        starts = np.arange(0, packed.sparse.n_columns, BLOCK)
        highest = aligned_zeros((len(packed.dense), padded_width(len(starts), packed.bias.dtype)), np.float32)
        highest[:, : len(starts)] = np.maximum.reduceat(packed.dense[:, :n_labels], starts, axis=1)
        self.highest = read_only(highest)
        self.largest_k = n_labels // (BLOCK * _BLOCKS_PER_WINNER)

    @contextmanager
    def memory(self, scratch: Scratch) -> Iterator[tuple[object, ...]]:
        n_blocks = self.highest.shape[1]
        blocks = block_max.BlockBounds(
            self.highest,
            upper_bounds=np.empty(n_blocks, np.float32),
            chosen=np.empty(n_blocks, np.int64),
            finished=np.empty(len(scratch.scores) + BLOCK, np.float32),
            offsets=np.empty_like(scratch.offsets),
        )
        yield scratch, blocks


class TouchedLabels(FullScan):
    """For the default model, whose features have weights for a few labels each."""

    top_k = staticmethod(touched_labels.touched_top_k)
    above = staticmethod(touched_labels.touched_above)

    def __init__(self, packed: PackedWeights, calibrator: Calibrator | None) -> None:
        n_labels = packed.sparse.n_columns
        self.resting_cells = np.zeros((n_labels, 2), np.float32)
        if calibrator is None:
            self.resting_cells[:] = packed.bias[:n_labels, None]
        else:
            self.resting_cells[:, INTERCEPT] = calibrator.coefficients[0]
        self.likeliest = read_only(np.argsort(-self.resting_cells[:, INTERCEPT], kind="stable").astype(np.uint32))
        self.largest_k = n_labels // 4
        self.spare: list[Shortlist] = []  # kept between calls, as a new one costs time for every label

    @contextmanager
    def memory(self, scratch: Scratch) -> Iterator[tuple[object, ...]]:
        try:
            shortlist = self.spare.pop()
        except IndexError:
            shortlist = self._new_shortlist()
        yield scratch, shortlist
        self.spare.append(shortlist)

    def in_order(self, found: CSR) -> CSR:
        matrix = to_scipy(found, hand_over=True)
        matrix.has_sorted_indices = False
        matrix.sort_indices()
        return from_scipy(matrix)

    def _new_shortlist(self) -> Shortlist:
        room = len(self.likeliest) // 2 + max(int(self.largest_k), touched_labels.UNTOUCHED_FOR_THRESHOLDS)
        cells = self.resting_cells.flatten()
        listed = np.empty(2 * (room + BLOCK), np.float32)
        return Shortlist(
            self.likeliest,
            cells=cells,
            whole_cells=cells.view(np.uint64),
            labels=np.empty(room, np.uint32),
            listed=listed,
            whole_listed=listed.view(np.uint64),
            scores=np.empty(room + BLOCK, np.float32),
            intercepts=np.empty(room + BLOCK, np.float32),
        )


def selection_for(packed: PackedWeights, calibrator: Calibrator | None) -> FullScan:
    if packed.bias.dtype != np.float32 or not has_many_labels(packed.sparse.n_columns):
        return FullScan()
    if len(packed.dense):
        return BlockMaxPruning(packed) if calibrator is None else FullScan()
    return TouchedLabels(packed, calibrator) if _keeps_untouched_in_order(packed, calibrator) else FullScan()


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
