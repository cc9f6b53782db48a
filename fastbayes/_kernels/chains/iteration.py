"""Chain iteration. The features are scored once; a label that switches then adds or subtracts its row of couplings.

Each kernel replaces a row's scores by every label's conditional at its last update. `cycles` gets the number of cycles
run, negated unless the last one changed nothing.
"""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.chains.couplings import Unpaired, add_couplings, add_unpaired, shared_term
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import CSR, Array


class Walk(NamedTuple):
    """How a chain runs."""

    order: Array
    ranks: Array  # each label's place in the order
    cuts: Array  # the log-odds above which each label is on
    max_cycles: int
    couplings: CSR  # what each label adds to the others when it is on
    later_bias: Array  # what the labels after each add while they are off, from the second cycle


@helper
def _start_cycle(cycle: int, scores: Array, later_bias: Array, field: Array) -> None:
    if cycle == 1:
        for label in range(len(field)):
            field[label] = scores[label]
    elif cycle == 2:
        for label in range(len(field)):
            field[label] += later_bias[label]


@kernel
def chain_labels(
    walk: Walk, unpaired: Unpaired | None, field: Array, shared: Array, on: Array, scores: Array, cycles: Array
) -> None:
    """Decide each row's labels in turn. `field` and `on` are working memory for the labels, `shared` for the groups."""
    for row in range(len(scores)):
        conditionals = scores[row]
        for label in range(len(on)):
            on[label] = False
        for group in range(len(shared)):
            shared[group] = 0.0
        for cycle in range(1, walk.max_cycles + 1):
            _start_cycle(cycle, conditionals, walk.later_bias, field)
            cycles[row] = cycle if cycle > 1 else -1
            for place in range(len(on)):
                label = np.uint64(walk.order[place])
                conditionals[label] = field[label] + shared_term(unpaired, shared, label)
                if (conditionals[label] > walk.cuts[label]) != on[label]:
                    on[label] = not on[label]
                    cycles[row] = -cycle
                    change = 1.0 if on[label] else -1.0
                    add_couplings(walk.couplings, label, change, field)
                    if unpaired is not None:
                        field[label] -= add_unpaired(unpaired, label, change, shared)
            if cycles[row] > 0:
                break


@kernel
def chain_classes(
    walk: Walk, class_offsets: Array, expected: Array | None, field: Array, chosen: Array, scores: Array, cycles: Array
) -> None:
    """As `chain_labels`, for targets that each take their best class. `chosen` is working memory, one for each.

    With `expected` (probabilities), a class acts by how far it is from that.
    """
    for row in range(len(scores)):
        conditionals = scores[row]
        for cycle in range(1, walk.max_cycles + 1):
            _start_cycle(cycle, conditionals, walk.later_bias, field)
            cycles[row] = cycle
            for target in walk.order:
                best = class_offsets[target]
                for column in range(class_offsets[target], class_offsets[target + 1]):
                    conditionals[column] = field[column]
                    best = column if field[column] > field[best] else best
                    if expected is not None and cycle == 1:
                        add_couplings(walk.couplings, column, -expected[row, column], field)
                if cycle == 1 or best != chosen[target]:
                    if cycle > 1:
                        add_couplings(walk.couplings, chosen[target], -1.0, field)
                    add_couplings(walk.couplings, best, 1.0, field)
                    chosen[target] = best
                    cycles[row] = -cycle
            if cycles[row] > 0:
                break
