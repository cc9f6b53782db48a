"""What one label of a chain adds to another's log-odds."""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.support.csr import row_of
from fastbayes._kernels.support.elementary import log
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.simd import count_ones
from fastbayes._kernels.support.types import CSR, Array

_ONE = np.uint64(1)
_SIX = np.uint64(6)
_LOW_BITS = np.uint64(63)


class IndexedCouplings(NamedTuple):
    """Couplings (labels x labels), with a bitmap of the labels in each long row.

    A label's place in such a row is the number of bits that are set before its own.
    """

    weights: CSR
    bitmap_of: Array  # for each label, its row of `bitmaps`, or -1
    bitmaps: Array  # uint64 (long rows, words, 2): 64 labels' bits, and where their couplings start in `weights`


class Unpaired(NamedTuple):
    """The textbook coupling of labels i and j that never occur together: halves_i + halves_j + ln(neither + alpha).

    `neither` is the weight of the rows that have neither label. All of this depends only on the two labels' sizes, so
    labels of equal size form a group, which has one sum of these terms.
    """

    group_of: Array  # uint32: for each label
    sizes: Array  # for each group
    halves: Array
    total_weight: float
    alpha: float
    table: Array  # (groups, groups): the terms; empty if there are too many groups


@helper
def add_couplings(couplings: CSR, source: int, change: float, field: Array) -> None:
    targets, weights = row_of(couplings, source)
    for j in range(len(targets)):
        field[targets[j]] += change * weights[j]


@helper
def coupling_in(bitmap: Array, weights: CSR, target: int) -> float:
    """Return a label's coupling in the row that has this bitmap, or 0. No branch depends on which."""
    word = np.uint64(target) >> _SIX
    bits = bitmap[word, 0] << (_LOW_BITS - (np.uint64(target) & _LOW_BITS))  # its own bit is now the highest
    is_coupled = bits >> _LOW_BITS
    return weights.values[(bitmap[word, 1] + count_ones(bits) - _ONE) * is_coupled] * np.int64(is_coupled)


@helper
def _log_neither(unpaired: Unpaired, either: float) -> float:
    return log(max(unpaired.total_weight - either, 0.0) + unpaired.alpha)


@helper
def _unpaired_term(unpaired: Unpaired, one: int, other: int) -> float:
    neither = _log_neither(unpaired, unpaired.sizes[one] + unpaired.sizes[other])
    return unpaired.halves[one] + unpaired.halves[other] + neither


@kernel
def fill_table(unpaired: Unpaired) -> None:
    for one in range(len(unpaired.table)):
        for other in range(len(unpaired.table)):
            unpaired.table[one, other] = _unpaired_term(unpaired, one, other)


@helper
def add_unpaired(unpaired: Unpaired, source: int, change: float, shared: Array) -> float:
    """Add a label's terms to each group's sum. Return what that gives to the label itself, which must not have it."""
    own = unpaired.group_of[source]
    if len(unpaired.table):
        terms = unpaired.table[own]
        for group in range(len(shared)):
            shared[group] += change * terms[group]
        return change * terms[own]
    for group in range(len(shared)):
        shared[group] += change * _unpaired_term(unpaired, own, group)
    return change * _unpaired_term(unpaired, own, own)


@helper
def shared_term(unpaired: Unpaired | None, shared: Array, label: int) -> float:
    if unpaired is None:
        return 0.0
    return shared[unpaired.group_of[label]]


@kernel
def sum_log_neither(unpaired: Unpaired, groups: Array, start: int, seen: Array, out: Array) -> None:
    """Along an order of labels, from `start`: sum ln(neither + alpha) over the labels before each, and over all others.

    `groups` holds the labels' groups in that order. `seen` (3, groups) counts the labels of each group before `start`,
    and in all; its last row is scratch.
    """
    sizes = unpaired.sizes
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
