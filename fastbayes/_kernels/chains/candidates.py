"""Chain iteration among each row's few best labels, which act by how far they are from what was expected."""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.chains.couplings import IndexedCouplings, coupling_in
from fastbayes._kernels.scoring.probability import sigmoid
from fastbayes._kernels.support.csr import row_of
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.simd import count_ones, mask_above
from fastbayes._kernels.support.types import BLOCK, CSR, Array

NEGLIGIBLE = 0.02
"""A probability below this is taken as 0, so that a label which is off as expected costs nothing."""


class Candidates(NamedTuple):
    """Rows of candidates, in the order of their visits, and what is looked up of their couplings when first needed.

    If `couplings` and `are_known` have room for one row only, all rows take turns with it.
    """

    labels: Array
    expected: Array
    couplings: Array  # (rows, candidates, candidates + 1); other labels share the last slot
    are_known: Array  # (rows, candidates)


@kernel
def prepare_candidates(ranks: Array, candidates: Candidates, scores: Array, keys: Array, held: Array) -> None:
    """Sort each row's candidates by rank, and their `scores` with them, and note what is expected of each.

    A label's place is the number of those before it: counting them takes no branch that could be mispredicted.
    `keys` (float32, padded with -inf to whole lines) and `held` (2, candidates) are working memory.
    """
    labels = candidates.labels
    for row in range(len(labels)):
        for slot in range(labels.shape[1]):
            keys[slot] = -ranks[labels[row, slot]]  # exact, as there are at most 2^24 labels
            held[0, slot] = labels[row, slot]
            held[1, slot] = scores[row, slot]
        for slot in range(labels.shape[1]):
            place = np.uint64(0)
            for start in range(0, len(keys), BLOCK):
                place += count_ones(mask_above(keys, start, keys[slot]))
            labels[row, place] = held[0, slot]
            scores[row, place] = held[1, slot]
    for i in range(scores.size):
        probability = sigmoid(scores.flat[i])
        candidates.expected.flat[i] = probability if probability >= NEGLIGIBLE else 0.0


@kernel
def candidates_above(labels: Array, log_odds: Array, floor: float, thresholds: Array, out: CSR) -> None:
    """Fill `out` with the probabilities above `thresholds`, in any order. No log-odds up to `floor` can pass."""
    size = 0
    for row in range(len(labels)):
        for slot in range(labels.shape[1]):
            if log_odds[row, slot] > floor:
                out.indices[size] = labels[row, slot]
                out.values[size] = sigmoid(log_odds[row, slot])
                size += out.values[size] > thresholds[labels[row, slot]]
        out.indptr[row + 1] = size


@helper
def _look_up(couplings: IndexedCouplings, source: int, labels: Array, slots: Array, out: Array) -> None:
    """Write what a label adds to each candidate."""
    if couplings.bitmap_of[source] >= 0:
        bitmap = couplings.bitmaps[couplings.bitmap_of[source]]
        for slot in range(len(labels)):
            out[slot] = coupling_in(bitmap, couplings.weights, labels[slot])
        return
    for slot in range(len(out)):
        out[slot] = 0.0
    targets, values = row_of(couplings.weights, source)
    for j in range(len(targets)):
        out[slots[targets[j]]] = values[j]


@kernel
def chain_candidates(
    candidates: Candidates,
    indexed: IndexedCouplings,
    strength: float,
    cuts: Array,
    max_cycles: int,
    slots: Array,
    scratch: Array,
    scores: Array,
    cycles: Array,
) -> None:
    """Replace `scores` by the conditionals, and fill `cycles`, as `chain_labels` does.

    `slots` (uint8, one a label) holds the number of candidates before and after. `scratch` is (2, candidates).
    """
    field = scratch[0]
    acting = scratch[1]
    n_slots = scores.shape[1]
    for row in range(len(scores)):
        own = min(row, len(candidates.couplings) - 1)
        labels = candidates.labels[row]
        couplings = candidates.couplings[own]
        is_known = candidates.are_known[own]
        for slot in range(n_slots):
            slots[labels[slot]], field[slot], acting[slot] = slot, scores[row, slot], 0.0
            is_known[slot] &= own == row
        for cycle in range(1, max_cycles + 1):
            cycles[row] = cycle if cycle > 1 else -1
            for slot in range(n_slots):
                scores[row, slot] = field[slot]
                surprise = np.float64(field[slot] > cuts[labels[slot]]) - candidates.expected[row, slot]
                if surprise != acting[slot]:
                    if not is_known[slot]:
                        _look_up(indexed, labels[slot], labels, slots, couplings[slot])
                    change = strength * (surprise - acting[slot])
                    pulls = couplings[slot]
                    for other in range(n_slots):
                        field[other] += change * pulls[other]
                    is_known[slot] = True
                    acting[slot] = surprise
                    cycles[row] = -cycle
            if cycles[row] > 0:
                break
        for label in labels:
            slots[label] = n_slots
