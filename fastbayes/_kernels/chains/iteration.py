"""Chain iteration. The features are scored once; a label that switches then adds or subtracts its row of couplings.

Each kernel replaces a row's scores by every label's conditional at its last update. `cycles` gets the number of cycles
run, negated unless the last one changed nothing.
"""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.support.csr import row_of
from fastbayes._kernels.support.elementary import log
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import CSR, Array


class Walk(NamedTuple):
    """How a chain runs."""

    order: Array
    cuts: Array  # the log-odds above which each label is on
    max_cycles: int
    couplings: CSR  # what each label adds to the others when it is on
    later_bias: Array  # what the labels after each add while they are off, from the second cycle


class Unpaired(NamedTuple):
    """The textbook coupling of labels i and j that never occur together: halves_i + halves_j + ln(neither + alpha)."""

    label_weights: Array
    halves: Array
    total_weight: float
    alpha: float
    dense: Array  # whole rows of couplings, paired or not, for the labels that are switched most often
    dense_row: Array  # each label's row there, or -1


@helper
def _log_neither(unpaired: Unpaired, either: float) -> float:
    return log(max(unpaired.total_weight - either, 0.0) + unpaired.alpha)


@kernel
def sum_log_neither(unpaired: Unpaired, sizes: Array, groups: Array, start: int, seen: Array, out: Array) -> None:
    """Along an order of labels, from `start`: sum ln(neither + alpha) over the labels before each, and over all others.

    Labels of equal size share their term. `groups` holds each label's place in `sizes`. `seen` (3, sizes) counts the
    labels of each size before `start`, and in all; its last row is scratch.
    """
    before = seen[0]
    everywhere = seen[1]
    logs = seen[2]
    for i in range(len(out)):
        own = groups[start + i]
        for group in range(len(sizes)):
            logs[group] = _log_neither(unpaired, sizes[own] + sizes[group])
        earlier = 0.0
        others = -logs[own]
        for group in range(len(sizes)):
            earlier += before[group] * logs[group]
            others += everywhere[group] * logs[group]
        out[i, 0] = earlier
        out[i, 1] = others
        before[own] += 1


@helper
def _add_couplings(couplings: CSR, source: int, change: float, field: Array) -> None:
    targets, weights = row_of(couplings, source)
    for j in range(len(targets)):
        field[targets[j]] += change * weights[j]


@helper
def _add_whole_row(couplings: CSR, unpaired: Unpaired, source: int, change: float, field: Array) -> None:
    own = field[source]
    rows = unpaired.label_weights[source]
    half = unpaired.halves[source]
    for label in range(len(field)):
        neither = _log_neither(unpaired, rows + unpaired.label_weights[label])
        field[label] += change * (half + unpaired.halves[label] + neither)
    field[source] = own
    _add_couplings(couplings, source, change, field)


@kernel
def fill_dense_rows(couplings: CSR, unpaired: Unpaired) -> None:
    for label, row in enumerate(unpaired.dense_row):
        if row >= 0:
            _add_whole_row(couplings, unpaired, label, 1.0, unpaired.dense[row])


@helper
def _switch(couplings: CSR, unpaired: Unpaired | None, source: int, change: float, field: Array) -> None:
    if unpaired is None:
        _add_couplings(couplings, source, change, field)
    elif unpaired.dense_row[source] < 0:
        _add_whole_row(couplings, unpaired, source, change, field)
    else:
        weights = unpaired.dense[unpaired.dense_row[source]]
        for label in range(len(field)):
            field[label] += change * weights[label]


@helper
def _start_cycle(cycle: int, scores: Array, later_bias: Array, field: Array) -> None:
    if cycle == 1:
        for label in range(len(field)):
            field[label] = scores[label]
    elif cycle == 2:
        for label in range(len(field)):
            field[label] += later_bias[label]


@kernel
def chain_labels(walk: Walk, unpaired: Unpaired | None, field: Array, on: Array, scores: Array, cycles: Array) -> None:
    """Decide each row's labels in turn. `field` and `on` are working memory, with an entry for each label."""
    for row in range(len(scores)):
        conditionals = scores[row]
        for label in range(len(on)):
            on[label] = False
        for cycle in range(1, walk.max_cycles + 1):
            _start_cycle(cycle, conditionals, walk.later_bias, field)
            cycles[row] = cycle if cycle > 1 else -1
            for place in range(len(on)):
                label = np.uint64(walk.order[place])
                conditionals[label] = field[label]
                if (field[label] > walk.cuts[label]) != on[label]:
                    on[label] = not on[label]
                    cycles[row] = -cycle
                    _switch(walk.couplings, unpaired, label, 1.0 if on[label] else -1.0, field)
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
                        _add_couplings(walk.couplings, column, -expected[row, column], field)
                if cycle == 1 or best != chosen[target]:
                    if cycle > 1:
                        _add_couplings(walk.couplings, chosen[target], -1.0, field)
                    _add_couplings(walk.couplings, best, 1.0, field)
                    chosen[target] = best
                    cycles[row] = -cycle
            if cycles[row] > 0:
                break
