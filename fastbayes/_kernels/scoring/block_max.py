"""Block-max pruning: select among many labels without adding every dense row to all of them. The result is exact.

After the sparse weights are added, each block of 16 labels gets an upper bound: its highest score, plus the highest
weight that each dense row has in that block. Only the blocks that may reach the cut are scored in full. Those scores
have the same terms in the same order as in `linear`, and so the same bits.
"""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.scoring.accumulating import Scratch, add_dense_rows, add_sparse_rows, start_from
from fastbayes._kernels.scoring.linear import lowest_cut, to_probabilities
from fastbayes._kernels.scoring.ranking import bring_within, just_under, reached_by_k, select_above, select_top_k
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.simd import add_rows, copy_line, largest_in_line, mask_above, trailing_zeros
from fastbayes._kernels.support.types import BLOCK, CSR, Array, Calibrator, PackedWeights


class BlockBounds(NamedTuple):
    """Upper bounds on the scores in each block of labels, and one thread's working memory. Both are padded."""

    highest: Array  # (dense rows, blocks)
    upper_bounds: Array  # (blocks,)
    chosen: Array  # int64 (blocks,): the blocks that may reach the cut
    finished: Array  # (labels,): their scores, end to end
    offsets: Array  # int64: where the rows of `highest` to add begin


@helper
def begin_row(packed: PackedWeights, rows: CSR, row: int, scratch: Scratch, blocks: BlockBounds) -> Scratch:
    """Add a row's sparse weights, and set its upper bounds. Return the scores with the dense rows still to add."""
    scores = scratch.scores
    upper_bounds = blocks.upper_bounds
    rank = packed.factors.shape[1]
    start_from(packed.bias, scores)
    n_dense = add_sparse_rows(packed, rows, row, scratch)
    # The factors' scales may be negative, so their highest weights bound nothing.
    add_dense_rows(packed.dense, scratch.offsets[:rank], scratch.scales[:rank], scores)
    for block in range(len(scores) // BLOCK):
        upper_bounds[block] = largest_in_line(scores, block * BLOCK)
    upper_bounds[len(scores) // BLOCK :] = -np.inf
    for i in range(rank, n_dense):
        blocks.offsets[i] = scratch.offsets[i] // len(scores) * len(upper_bounds)
    add_dense_rows(blocks.highest, blocks.offsets[rank:n_dense], scratch.scales[rank:n_dense], upper_bounds)
    return Scratch(scores, scratch.offsets[rank:n_dense], scratch.scales[rank:n_dense], scratch.others)


@helper
def _choose_blocks(floor: float, blocks: BlockBounds) -> int:
    """List, in order, the blocks whose upper bound is above `floor`. Return their number."""
    size = 0
    for start in range(0, len(blocks.upper_bounds), BLOCK):
        mask = mask_above(blocks.upper_bounds, start, floor)
        while mask:
            blocks.chosen[size] = start + np.int64(trailing_zeros(mask))
            size += 1
            mask = mask & (mask - np.uint64(1))
    return size


@helper
def _finish_blocks(packed: PackedWeights, pending: Scratch, blocks: BlockBounds, floor: float) -> int:
    """Write the scores of the blocks that may reach `floor` to `blocks.finished`, and return their number.

    `pending` lists the dense rows that are still to add. Return -1 if it is faster to finish all.
    """
    floor = just_under(floor) if floor < np.inf else -np.inf
    chosen = blocks.chosen[: _choose_blocks(floor, blocks)]
    if len(chosen) > 32 + len(blocks.upper_bounds) // (2 if len(pending.offsets) else 8):
        return -1
    for i in range(len(chosen)):
        copy_line(pending.scores, chosen[i] * BLOCK, blocks.finished, i * BLOCK)
        if len(pending.offsets):
            add_rows(
                blocks.finished[i * BLOCK :],
                packed.dense[0, chosen[i] * BLOCK :],
                pending.offsets,
                pending.scales,
                0,
                1,
            )
    return len(chosen)


@helper
def _select(packed: PackedWeights, pending: Scratch, blocks: BlockBounds, labels: Array, best: Array) -> bool:
    """As `select_top_k`. Return False if too many blocks may hold a winner."""
    k = len(labels)
    floor = reached_by_k(blocks.upper_bounds, 2 * k if len(pending.offsets) else k + 2)
    blocks.upper_bounds[: 1 + k // BLOCK] = np.inf  # so that there are k labels to select from, whatever the floor
    for _ in range(2):  # if the most promising blocks fall short, their best labels give a floor for the others
        n_chosen = _finish_blocks(packed, pending, blocks, floor)
        if n_chosen < 0:
            return False
        select_top_k(blocks.finished[: n_chosen * BLOCK], None, labels, best)
        if best[k - 1] >= floor:
            break
        floor = best[k - 1]
    for j in range(k):
        labels[j] = blocks.chosen[labels[j] // BLOCK] * BLOCK + labels[j] % BLOCK
    return True


@kernel
def block_max_top_k(
    packed: PackedWeights,
    calibrator: Calibrator,
    rows: CSR,
    start: int,
    scratch: Scratch,
    blocks: BlockBounds,
    labels: Array,
    best: Array,
) -> None:
    """As `score_top_k`. There are more blocks than k."""
    for i in range(len(labels)):
        pending = begin_row(packed, rows, start + i, scratch, blocks)
        if not _select(packed, pending, blocks, labels[i], best[i]):
            add_dense_rows(packed.dense, pending.offsets, pending.scales, pending.scores)
            select_top_k(pending.scores, None, labels[i], best[i])
    to_probabilities(best, calibrator)


@kernel
def block_max_above(
    packed: PackedWeights,
    calibrator: Calibrator,
    rows: CSR,
    start: int,
    scratch: Scratch,
    blocks: BlockBounds,
    thresholds: Array,
    bounds: tuple[int, int],
    out: CSR,
) -> int:
    """As `score_above`."""
    cut = lowest_cut(thresholds, calibrator)
    for i in range(len(out.indptr) - 1):
        first = size = out.indptr[i]
        if first + len(thresholds) + bounds[0] > len(out.indices):
            return i
        pending = begin_row(packed, rows, start + i, scratch, blocks)
        n_chosen = _finish_blocks(packed, pending, blocks, cut)
        if n_chosen < 0:
            add_dense_rows(packed.dense, pending.offsets, pending.scales, pending.scores)
            size = select_above(pending.scores, None, 0, calibrator, thresholds, cut, out, size)
        for j in range(n_chosen):
            block = blocks.finished[j * BLOCK : (j + 1) * BLOCK]
            size = select_above(block, None, blocks.chosen[j] * BLOCK, calibrator, thresholds, cut, out, size)
        if not bounds[0] <= size - first <= bounds[1]:
            if n_chosen >= 0:
                add_dense_rows(packed.dense, pending.offsets, pending.scales, pending.scores)
            size = bring_within(pending.scores, None, calibrator, thresholds, cut, bounds, out, first, size)
        out.indptr[i + 1] = size
    return len(out.indptr) - 1
