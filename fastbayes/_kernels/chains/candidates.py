"""Chain iteration among each row's few best labels, which act by how far they are from what was expected."""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.support.csr import row_of
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import CSR, Array


class Candidates(NamedTuple):
    """Rows of candidates, in the order of their visits, and what is looked up of their couplings when first needed.

    If `couplings` and `are_known` have room for one row only, all rows take turns with it.
    """

    labels: Array
    expected: Array
    couplings: Array  # (rows, candidates, candidates + 1); other labels share the last slot
    are_known: Array  # (rows, candidates)


@kernel
def sort_by_rank(ranks: Array, labels: Array, scores: Array) -> None:
    """Sort each row of `labels`, and of `scores` with it."""
    for row in range(len(labels)):
        for slot in range(1, labels.shape[1]):
            label = labels[row, slot]
            score = scores[row, slot]
            place = slot
            while place and ranks[labels[row, place - 1]] > ranks[label]:
                labels[row, place], scores[row, place] = labels[row, place - 1], scores[row, place - 1]
                place -= 1
            labels[row, place] = label
            scores[row, place] = score


@helper
def _look_up(weights: CSR, source: int, slots: Array, out: Array) -> None:
    for slot in range(len(out)):
        out[slot] = 0.0
    targets, values = row_of(weights, source)
    for j in range(len(targets)):
        out[slots[targets[j]]] = values[j]


@kernel
def chain_candidates(
    candidates: Candidates,
    weights: CSR,
    strength: float,
    cuts: Array,
    max_cycles: int,
    slots: Array,
    scratch: Array,
    scores: Array,
    cycles: Array,
) -> None:
    """Replace `scores` by the conditionals, and fill `cycles`, as `chains.chain_labels` does.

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
                        _look_up(weights, labels[slot], slots, couplings[slot])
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
