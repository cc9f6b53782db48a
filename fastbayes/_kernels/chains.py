"""Chain iteration. The features are scored once; a label that switches then adds or subtracts its row of couplings.

Each kernel replaces a row's scores by every label's conditional at its last update. `cycles` gets the number of cycles
run, negated unless the last one changed nothing. With `expected` (probabilities), a label acts by how far it is from
that.
"""

from typing import NamedTuple

import numpy as np

from .counting import row_of
from .elementary import log
from .jit import helper, kernel
from .layout import Array, Rows


class Walk(NamedTuple):
    """How a chain runs."""

    order: Array
    cuts: Array  # the log-odds above which each label is on
    max_cycles: int
    couplings: Rows  # what each label adds to the others when it is on
    later_bias: Array  # what the labels after each add while they are off, from the second cycle


class Unpaired(NamedTuple):
    """The textbook coupling of labels i and j that never occur together: halves_i + halves_j + ln(neither + alpha)."""

    label_rows: Array
    halves: Array
    rows: float
    alpha: float


@helper
def _log_neither(unpaired: Unpaired, either: float) -> float:
    return log(max(unpaired.rows - either, 0.0) + unpaired.alpha)


@kernel
def sum_log_neither(unpaired: Unpaired, sizes: Array, groups: Array, start: int, seen: Array, out: Array) -> None:
    """Along an order of labels, from `start`: sum ln(neither + alpha) over the labels before each, and over all others.

    Labels of equal size share their term. `groups` holds each label's place in `sizes`. `seen` (3, sizes) counts the
    labels of each size before `start`, and in all; its last row is scratch.
    """
    before, everywhere, logs = seen[0], seen[1], seen[2]
    for i in range(len(out)):
        own = groups[start + i]
        for group in range(len(sizes)):
            logs[group] = _log_neither(unpaired, sizes[own] + sizes[group])
        earlier, others = 0.0, -logs[own]
        for group in range(len(sizes)):
            earlier += before[group] * logs[group]
            others += everywhere[group] * logs[group]
        out[i, 0], out[i, 1] = earlier, others
        before[own] += 1


@helper
def _add_couplings(couplings: Rows, source: int, change: float, field: Array) -> None:
    targets, weights = row_of(couplings, source)
    for j in range(len(targets)):
        field[targets[j]] += change * weights[j]


@helper
def _add_unpaired(unpaired: Unpaired, source: int, change: float, field: Array) -> None:
    own, rows, half = field[source], unpaired.label_rows[source], unpaired.halves[source]
    for label in range(len(field)):
        field[label] += change * (
            half + unpaired.halves[label] + _log_neither(unpaired, rows + unpaired.label_rows[label])
        )
    field[source] = own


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
    walk: Walk, unpaired: Unpaired | None, expected: Array | None, field: Array, on: Array, scores: Array, cycles: Array
) -> None:
    """`field` and `on` are scratch, with an entry for each label."""
    for row in range(len(scores)):
        conditionals = scores[row]
        for label in range(len(on)):
            on[label] = False
        for cycle in range(1, walk.max_cycles + 1):
            _start_cycle(cycle, conditionals, walk.later_bias, field)
            cycles[row] = cycle if cycle > 1 else -1
            for label in walk.order:
                conditionals[label] = field[label]
                if expected is not None and cycle == 1:
                    _add_couplings(walk.couplings, label, -expected[row, label], field)
                if (field[label] > walk.cuts[label]) != on[label]:
                    on[label], cycles[row] = not on[label], -cycle
                    _add_couplings(walk.couplings, label, 1.0 if on[label] else -1.0, field)
                    if unpaired is not None:
                        _add_unpaired(unpaired, label, 1.0 if on[label] else -1.0, field)
            if cycles[row] > 0:
                break


@kernel
def chain_classes(
    walk: Walk, bounds: Array, expected: Array | None, field: Array, chosen: Array, scores: Array, cycles: Array
) -> None:
    """The same for targets that each take their best class. `chosen` is scratch, with an entry for each target."""
    for row in range(len(scores)):
        conditionals = scores[row]
        for cycle in range(1, walk.max_cycles + 1):
            _start_cycle(cycle, conditionals, walk.later_bias, field)
            cycles[row] = cycle
            for target in walk.order:
                best = bounds[target]
                for column in range(bounds[target], bounds[target + 1]):
                    conditionals[column] = field[column]
                    best = column if field[column] > field[best] else best
                    if expected is not None and cycle == 1:
                        _add_couplings(walk.couplings, column, -expected[row, column], field)
                if cycle == 1 or best != chosen[target]:
                    if cycle > 1:
                        _add_couplings(walk.couplings, chosen[target], -1.0, field)
                    _add_couplings(walk.couplings, best, 1.0, field)
                    chosen[target], cycles[row] = best, -cycle
            if cycles[row] > 0:
                break


@helper
def _add_to_candidates(couplings: Rows, source: int, change: float, slots: Array, field: Array) -> None:
    targets, weights = row_of(couplings, source)
    for j in range(len(targets)):
        field[slots[targets[j]]] += change * weights[j]


@helper
def _sort_by_rank(labels: Array, ranks: Array, visits: Array) -> None:
    for slot in range(len(labels)):
        place = slot
        while place and ranks[labels[visits[place - 1]]] > ranks[labels[slot]]:
            visits[place] = visits[place - 1]
            place -= 1
        visits[place] = slot


@kernel
def chain_candidates(
    walk: Walk,
    strength: float,
    labels: Array,
    expected: Array,
    slots: Array,
    scratch: tuple[Array, Array, Array],
    scores: Array,
    cycles: Array,
) -> None:
    """As `chain_labels`, among each row's few `labels` alone. Here `walk.order` holds each label's rank.

    `slots` (uint8, one a label) is the number of candidates before and after, so other labels share a spare slot of the
    field. `scratch` is the field, what each candidate now adds, and the order of visits.
    """
    field, acting, visits = scratch
    for row in range(len(scores)):
        candidates, conditionals = labels[row], scores[row]
        _sort_by_rank(candidates, walk.order, visits)
        for slot in range(len(candidates)):
            slots[candidates[slot]], field[slot], acting[slot] = slot, conditionals[slot], 0.0
        for cycle in range(1, walk.max_cycles + 1):
            cycles[row] = cycle if cycle > 1 else -1
            for slot in visits:
                conditionals[slot] = field[slot]
                surprise = np.float64(field[slot] > walk.cuts[candidates[slot]]) - expected[row, slot]
                if surprise != acting[slot]:
                    _add_to_candidates(
                        walk.couplings, candidates[slot], strength * (surprise - acting[slot]), slots, field
                    )
                    acting[slot], cycles[row] = surprise, -cycle
            if cycles[row] > 0:
                break
        for label in candidates:
            slots[label] = len(candidates)
