"""Chain iteration among each row's contenders: the few labels that could pass their cut. The result is exact.

The labels that are on add at most the sum of their reaches to any other. So a label that lacks more than that stays
off, and acts on nobody. The sum is not known before the chain has run; if it proves larger than was assumed, more
labels are listed and the chain runs again. A contender's score has the same terms in the same order as in
`iteration`, and so the same bits.

A row with many contenders, or in which many labels switch, is only marked: `iteration` is the faster for it.
"""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.chains.couplings import IndexedCouplings, Unpaired, add_unpaired, coupling_in, shared_term
from fastbayes._kernels.chains.iteration import Walk
from fastbayes._kernels.scoring.accumulating import Scratch
from fastbayes._kernels.scoring.block_max import BlockBounds, begin_row
from fastbayes._kernels.scoring.linear import lowest_cut
from fastbayes._kernels.scoring.probability import sigmoid
from fastbayes._kernels.support.csr import first_at_least, row_of
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.simd import add_rows, two_largest
from fastbayes._kernels.support.types import BLOCK, CSR, Array, Calibrator, PackedWeights

_MOST_SWITCHES = 64


class ChainParameters(NamedTuple):
    """A chain's parameters."""

    walk: Walk
    couplings: IndexedCouplings
    first_bias: Array
    floors: Array  # rising: with a base score at or below its floor, a label needs the help of others
    by_floor: Array  # uint32: the label of each floor
    reaches: Array  # the most that each label adds to another when it is on, or 0


class Contenders(NamedTuple):
    """One thread's working memory. All but the last two have room for every label."""

    labels: Array  # uint32
    ranks: Array
    field: Array
    conditionals: Array
    is_on: Array
    shared: Array  # for each group of labels
    is_finished: Array  # for each block of labels


@helper
def _list_contenders(
    packed: PackedWeights,
    chain: ChainParameters,
    pending: Scratch,
    upper_bounds: Array,
    slack: float,
    contenders: Contenders,
) -> int:
    """List the labels within `slack` of their floor. Only blocks whose upper bound allows that get their scores."""
    size = 0
    highest = two_largest(upper_bounds)[0]
    for i in range(first_at_least(chain.floors, highest + slack)):
        label = chain.by_floor[i]
        block = np.int64(label // BLOCK)
        if upper_bounds[block] + slack > chain.floors[i]:
            if not contenders.is_finished[block]:
                add_rows(pending.scores, packed.dense, pending.offsets, pending.scales, block * BLOCK, 1)
                contenders.is_finished[block] = True
            contenders.labels[size] = label
            size += pending.scores[label] + slack > chain.floors[i]
    return size


@helper
def _add_couplings(couplings: IndexedCouplings, source: int, change: float, labels: Array, field: Array) -> None:
    if couplings.bitmap_of[source] >= 0:
        bitmap = couplings.bitmaps[couplings.bitmap_of[source]]
        for i in range(len(labels)):
            field[i] += change * coupling_in(bitmap, couplings.weights, labels[i])
        return
    targets, weights = row_of(couplings.weights, source)
    for i in range(len(labels)):
        j = first_at_least(targets, labels[i])
        if j < len(targets) and targets[j] == labels[i]:
            field[i] += change * weights[j]


@helper
def _next_to_switch(cuts: Array, unpaired: Unpaired | None, contenders: Contenders, size: int, after: int) -> int:
    """Return the place of the first contender past a rank that is on the wrong side of its cut, or -1.

    All those past the rank get their conditionals. For the later ones, the next call does that again.
    """
    place = -1
    first_rank = len(cuts)
    for i in range(size):
        label = contenders.labels[i]
        rank = contenders.ranks[i]
        if rank > after:
            conditional = contenders.field[i] + shared_term(unpaired, contenders.shared, label)
            contenders.conditionals[i] = conditional
            if (conditional > cuts[label]) != contenders.is_on[i] and rank < first_rank:
                place = i
                first_rank = rank
    return place


@helper
def _run(chain: ChainParameters, unpaired: Unpaired | None, scores: Array, size: int, contenders: Contenders) -> float:
    """Return the largest sum of the reaches of labels that were on together, or inf if too many switch."""
    walk = chain.walk
    labels = contenders.labels[:size]
    for i, label in enumerate(labels):
        contenders.ranks[i] = walk.ranks[label]
        contenders.field[i] = np.float64(scores[label]) + chain.first_bias[label]
        contenders.is_on[i] = False
    for group in range(len(contenders.shared)):
        contenders.shared[group] = 0.0
    n_switches = 0
    reach = 0.0
    most = 0.0
    for cycle in range(1, walk.max_cycles + 1):
        if cycle == 2:
            for i, label in enumerate(labels):
                contenders.field[i] += walk.later_bias[label]
        place = _next_to_switch(walk.cuts, unpaired, contenders, size, -1)
        if place < 0 and cycle > 1:
            break
        while place >= 0:
            n_switches += 1
            if n_switches > _MOST_SWITCHES:
                return np.inf
            contenders.is_on[place] = not contenders.is_on[place]
            change = 1.0 if contenders.is_on[place] else -1.0
            _add_couplings(chain.couplings, labels[place], change, labels, contenders.field)
            if unpaired is not None:
                contenders.field[place] -= add_unpaired(unpaired, labels[place], change, contenders.shared)
            reach += change * chain.reaches[labels[place]]
            most = max(most, reach)
            place = _next_to_switch(walk.cuts, unpaired, contenders, size, contenders.ranks[place])
    return most


@helper
def _settle(
    packed: PackedWeights,
    chain: ChainParameters,
    unpaired: Unpaired | None,
    pending: Scratch,
    upper_bounds: Array,
    contenders: Contenders,
) -> int:
    """Run the chain until it had all the contenders that it needs. Return their number, or -1 to skip the row."""
    for block in range(len(contenders.is_finished)):
        contenders.is_finished[block] = False
    slack = 0.0
    while slack < np.inf:
        size = _list_contenders(packed, chain, pending, upper_bounds, slack, contenders)
        if size > len(pending.scores) // 8 + BLOCK:
            break
        reach = _run(chain, unpaired, pending.scores, size, contenders)
        if reach <= slack:
            return size
        slack = 1.25 * reach  # so that one more label seldom needs one more run
    return -1


@kernel
def chain_above(
    packed: PackedWeights,
    no_calibrator: Calibrator,
    chain: ChainParameters,
    unpaired: Unpaired | None,
    rows: CSR,
    start: int,
    scratch: Scratch,
    blocks: BlockBounds,
    contenders: Contenders,
    is_skipped: Array,
    thresholds: Array,
    out: CSR,
) -> int:
    """As `score_above`, but a row's labels come in any order. A skipped row gets none, and a flag in `is_skipped`."""
    cut = lowest_cut(thresholds, no_calibrator)
    for row in range(len(out.indptr) - 1):
        end = out.indptr[row]
        if end + len(thresholds) > len(out.indices):
            return row
        pending = begin_row(packed, rows, start + row, scratch, blocks)
        size = _settle(packed, chain, unpaired, pending, blocks.upper_bounds, contenders)
        is_skipped[row] = size < 0
        for i in range(size):
            if contenders.conditionals[i] > cut:
                out.indices[end] = contenders.labels[i]
                out.values[end] = sigmoid(contenders.conditionals[i])
                end += out.values[end] > thresholds[contenders.labels[i]]
        out.indptr[row + 1] = end
    return len(out.indptr) - 1
