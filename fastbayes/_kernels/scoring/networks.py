"""Score rows of codes by tables of conditional log-probabilities. A code is a category's number, or -1 for none.

A table has a row of classes for each entry, padded to whole cache lines.
"""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.scoring.categories import sum_rows
from fastbayes._kernels.support.elementary import exp, log
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import Array


class Network(NamedTuple):
    """The table starts with a row of zeros and the rows of each code alone; then come those of each family."""

    table: Array
    cells: Array  # where each feature's own rows start, and where the last ends
    families: Array  # where its rows start for each value of its parents, the last parent counting fastest
    parent_offsets: Array
    parents: Array
    order: Array  # with parents first


@kernel
def find_irregular(block: Array, largest: int, is_irregular: Array) -> None:
    """Mark the columns with a value that is neither missing nor a whole number from 0 to `largest`."""
    for row in range(len(block)):
        for feature in range(block.shape[1]):
            value = block[row, feature]
            is_irregular[feature] |= (value < 0) | (value > largest)
            if not isinstance(value, np.int64):
                is_irregular[feature] |= value > np.floor(value)


@kernel
def encode(block: Array, offsets: Array, numbers: Array, codes: Array) -> None:
    """Look each value up in its feature's run of `numbers`."""
    for row in range(len(block)):
        for feature in range(block.shape[1]):
            value = block[row, feature]
            is_known = 0 <= value < offsets[feature + 1] - offsets[feature] and value == np.int64(value)
            codes[row, feature] = numbers[np.uint64(offsets[feature] + np.int64(value))] if is_known else -1


@helper
def _entry(network: Network, codes: Array, feature: int) -> int:
    """Return a feature's row of the table. With a parent missing, it is that of the feature alone."""
    place = 0
    for parent in network.parents[network.parent_offsets[feature] : network.parent_offsets[feature + 1]]:
        if codes[parent] < 0:
            return network.cells[feature] + codes[feature]
        place = place * (network.cells[parent + 1] - network.cells[parent]) + codes[parent]
    return network.families[feature] + place * (network.cells[feature + 1] - network.cells[feature]) + codes[feature]


@helper
def _sum_product(network: Network, codes: Array, below: Array, scores: Array) -> None:
    """Sum a forest's missing features out, from the leaves up.

    `below` (cells, classes) gathers, for each value of a missing feature, the log-probability of what is known below.
    It is zero before and after.
    """
    table = network.table
    cells = network.cells
    for k in range(len(scores)):
        scores[k] = 0.0
    for feature in network.order[::-1]:
        has_parent = network.parent_offsets[feature] < network.parent_offsets[feature + 1]
        parent = network.parents[network.parent_offsets[feature]] if has_parent else feature
        is_open = has_parent and codes[parent] < 0
        first = codes[parent] if has_parent and not is_open else 0
        own = below[cells[feature] : cells[feature + 1]]
        for value in range(first, cells[parent + 1] - cells[parent] if is_open else first + 1):
            logs = table[network.families[feature] + value * len(own) :]
            sums = below[cells[parent] + value] if is_open else scores
            for k in range(below.shape[1]):
                sums[k] += logs[codes[feature], k] if codes[feature] >= 0 else _log_sum(logs, own, k)
        for code in range(len(own) if codes[feature] < 0 else 0):
            for k in range(below.shape[1]):
                own[code, k] = 0.0


@helper
def _log_sum(logs: Array, below: Array, k: int) -> float:
    largest = -np.inf
    total = 0.0
    for code in range(len(below)):
        largest = max(largest, logs[code, k] + below[code, k])
    for code in range(len(below)):
        total += exp(logs[code, k] + below[code, k] - largest)
    return largest + log(total)


@kernel
def score_network(
    network: Network, is_forest: bool, codes: Array, scratch: tuple[Array, Array, Array, Array], out: Array
) -> None:
    """Score rows. `scratch` holds an offset and a 1 for each feature, a table row, and `_sum_product`'s `below`."""
    offsets, ones, scores, below = scratch
    for row in range(len(out)):
        own = codes[row]
        is_whole = True
        for feature in range(len(own)):
            is_whole &= own[feature] >= 0
            offsets[feature] = _entry(network, own, feature) * len(scores) if own[feature] >= 0 else 0
        if is_forest and not is_whole:
            _sum_product(network, own, below, scores)
        else:
            sum_rows(network.table, offsets, ones, scores)
        for k in range(out.shape[1]):
            out[row, k] = scores[k]


@kernel
def score_averaged(
    table: Array, cells: Array, codes: Array, offsets: Array, ones: Array, logs: Array, out: Array
) -> None:
    """Average over each known feature as the parent of all. `table[a, b]` is ln P(b | a), and ln P(a) where b is a.

    `logs` has a row of the table for each feature.
    """
    for row in range(len(out)):
        n_known = 0
        scores = out[row]
        for feature in range(codes.shape[1]):
            if codes[row, feature] >= 0:
                offsets[n_known] = (cells[feature] + codes[row, feature]) * logs.shape[1]
                n_known += 1
        for i in range(n_known):
            sum_rows(table[offsets[i] // logs.shape[1]], offsets[:n_known], ones, logs[i])
        for k in range(len(scores)):
            largest = -np.inf
            total = 0.0
            for i in range(n_known):
                largest = max(largest, logs[i, k])
            for i in range(n_known):
                total += exp(logs[i, k] - largest)
            scores[k] = largest + log(total / n_known) if n_known else 0.0
