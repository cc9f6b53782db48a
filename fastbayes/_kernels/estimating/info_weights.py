"""The weights of `InfoWeightedNB`, from all rows and with a few left out.

Pairs wait in a queue, so that their logarithms run in vector loops.
"""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.support.csr import first_at_least, row_of
from fastbayes._kernels.support.elementary import exp, log
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.prefetching import prefetch_row
from fastbayes._kernels.support.sums import sum_of, sum_of_squares
from fastbayes._kernels.support.types import CSR, Array

_QUEUED = 256
QUEUE_SHAPE = 11, _QUEUED + 8  # rows a power of two apart would compete for the same places in the cache
_INSIDE, _FEATURE, _LABEL, _OVERALL, _COUNTED, _FACTOR, _PLACE, _LEAST, _INFORMATION, _LOG_ODDS, _POWER = range(11)
_ROUNDING = 1e-9
_TINY = 1e-300


class Totals(NamedTuple):
    """The margins of the counts and the model's constants. These counts are multiplied by `scales` already."""

    features: Array
    scales: Array  # what each feature's counted pairs are multiplied by: `scale`, and less for a damped one
    labels: Array
    overall: float
    pseudo_base: float  # a feature's pseudo-count is this + `pseudo_share` * its total
    pseudo_share: float
    pseudo_total: float
    least_information: Array  # for each label, the G below which a pair has no weight
    power: float
    scale: float


@helper
def _information(inside: float, feature: float, expected: float) -> float:
    """Return G, the pair's share of the mutual information between the features and the label, in counts x nats."""
    outside = feature - inside
    share_outside = outside * log(max(outside, _TINY) / max(feature - expected, _ROUNDING * feature))
    return inside * log(inside / expected) + (share_outside if outside > _ROUNDING * feature else 0.0)


@helper
def _may_inform(inside: float, feature: float, share: float, least: float) -> bool:
    """Return False if G cannot reach its minimum. This is a cheap test, because G is at most chi-square."""
    return (inside - feature * share) ** 2 >= least * feature * share * (1 - share)


@helper
def _enqueue(
    queue: Array,
    size: int,
    sums: tuple[float, float, float, float],
    counted: float,
    least: float,
    factor: float,
    place: int,
) -> None:
    """Queue a pair. `sums` holds its count and three margins; `counted` is the feature's total over all rows."""
    queue[_INSIDE, size], queue[_FEATURE, size], queue[_LABEL, size], queue[_OVERALL, size] = sums
    queue[_COUNTED, size] = counted
    queue[_LEAST, size] = least
    queue[_FACTOR, size] = factor
    queue[_PLACE, size] = place


@helper
def _empty(queue: Array, size: int, totals: Totals, out: Array) -> None:
    """Add factor * weight to `out` at each queued pair's place."""
    insides = queue[_INSIDE]
    features = queue[_FEATURE]
    labels = queue[_LABEL]
    overalls = queue[_OVERALL]
    counted = queue[_COUNTED]
    leasts = queue[_LEAST]
    factors = queue[_FACTOR]
    # The work is split into short loops, because a processor overlaps only a few rounds of a long one.
    informations = queue[_INFORMATION]
    log_odds = queue[_LOG_ODDS]
    powers = queue[_POWER]
    for i in range(size):
        informations[i] = _information(insides[i], features[i], features[i] * labels[i] / overalls[i])
    for i in range(size):
        pseudo = totals.pseudo_base + totals.pseudo_share * counted[i]
        odds = (insides[i] + pseudo) * (max(overalls[i] - labels[i], 0.0) + totals.pseudo_total)
        log_odds[i] = log(odds / ((max(features[i] - insides[i], 0.0) + pseudo) * (labels[i] + totals.pseudo_total)))
    for i in range(size):
        is_kept = (informations[i] >= leasts[i]) & (informations[i] > _ROUNDING * features[i])
        powers[i] = totals.power * log(max(informations[i] / (labels[i] + 1), _TINY))
        log_odds[i] = log_odds[i] if is_kept else 0.0
    for i in range(size):
        factors[i] *= log_odds[i] * exp(powers[i])
    for i in range(size):
        out[np.uint64(np.int64(queue[_PLACE, i]))] += factors[i]


@kernel
def sum_labels(pairs: CSR, factors: Array, names: CSR, start: int, stop: int, sums: Array, squares: Array) -> None:
    """Write each label's counts times their features' factors, summed; and its counts less its name's, squared."""
    for label in range(start, stop):
        features, counts = row_of(pairs, label)
        total = 0.0
        for j in range(len(features)):
            total += counts[j] * factors[features[j]]
        sums[label] = total
        words, values = row_of(names, label)
        total = 0.0
        first = 0
        for i in range(len(words)):
            place = first_at_least(features, words[i])
            if first <= place < len(features) and features[place] == words[i]:
                total += sum_of_squares(counts[first:place]) + (counts[place] - values[i]) ** 2
                first = place + 1
        squares[label] = total + sum_of_squares(counts[first:])


@kernel
def measure_pairs(pairs: CSR, totals: Totals, start: int, stop: int, queue: Array, out: Array) -> None:
    """Write G for each counted pair of labels `start` to `stop`, or 0 if it is too low for a weight."""
    insides, features, shares, leasts = queue[_INSIDE], queue[_FEATURE], queue[_LABEL], queue[_LEAST]
    label = start
    for first in range(pairs.indptr[start], pairs.indptr[stop], _QUEUED):
        size = min(_QUEUED, pairs.indptr[stop] - first)
        for i in range(size):
            while pairs.indptr[label + 1] <= first + i:
                label += 1
            feature = pairs.indices[np.uint64(first + i)]
            insides[i] = pairs.values[np.uint64(first + i)] * totals.scales[feature]
            features[i] = totals.features[feature]
            shares[i] = totals.labels[label]
            leasts[i] = totals.least_information[label]
        measured = out[first : first + size]
        for i in range(size):
            information = _information(insides[i], features[i], features[i] * shares[i] / totals.overall)
            is_enough = (information >= leasts[i]) & (information > _ROUNDING * features[i]) & (insides[i] > 0)
            measured[i] = information if is_enough else 0.0


@kernel
def weigh_pairs(pairs: CSR, totals: Totals, start: int, stop: int, queue: Array, weights: Array) -> None:
    """Add the weight, times `scale`, of each pair of labels `start` to `stop`. All have enough information."""
    size = 0
    for label in range(start, stop):
        for j in range(pairs.indptr[label], pairs.indptr[label + 1]):
            feature = totals.features[pairs.indices[j]]
            sums = pairs.values[j] * totals.scales[pairs.indices[j]], feature, totals.labels[label], totals.overall
            _enqueue(queue, np.uint64(size), sums, feature, 0.0, totals.scale, j)
            size += 1
            if size == _QUEUED:
                _empty(queue, size, totals, weights)
                size = 0
    _empty(queue, size, totals, weights)


class LeftOut(NamedTuple):
    """Rows that are left out in blocks, each a run of rows."""

    rows: CSR
    weights: Array  # times `scale`
    blocks: Array  # of each row
    block_totals: Array  # for each row, the weighted sum of its block
    feature_sums: Array  # for each stored value, the weighted sum of its feature in its block


@kernel
def sum_blocks(left_out: LeftOut, offsets: Array, sums: Array) -> None:
    """Fill the last two fields of `left_out`. `sums`, one a feature, is zero before and after."""
    rows = left_out.rows
    for block in range(len(offsets) - 1):
        total = 0.0
        for row in range(offsets[block], offsets[block + 1]):
            total += _add_row(rows, row, left_out.weights[row], sums)
        left_out.block_totals[offsets[block] : offsets[block + 1]] = total
        first = rows.indptr[offsets[block]]
        last = rows.indptr[offsets[block + 1]]
        for j in range(first, last):
            left_out.feature_sums[j] = sums[rows.indices[j]]
        for j in range(first, last):
            sums[rows.indices[j]] = 0.0


@helper
def _add_row(rows: CSR, row: int, weight: float, sums: Array) -> float:
    """Add a row times its weight to the sums of the features, and return its total."""
    features, values = row_of(rows, row)
    for j in range(len(features)):
        sums[features[j]] += weight * values[j]
    return weight * sum_of(values)


@helper
def _add_true_rows(left_out: LeftOut, asked: CSR, first: int, last: int, sign: float, counts: Array) -> float:
    """Add or subtract those of some asked rows that have the label, and return their total."""
    total = 0.0
    for pair in range(first, last):
        row = np.int64(asked.indices[pair])
        if asked.values[pair] != 0:
            total += _add_row(left_out.rows, row, sign * left_out.weights[row], counts)
    return total


@kernel
def leave_blocks_out(
    pairs: CSR,
    is_withheld: Array,
    totals: Totals,
    bars: Array,
    left_out: LeftOut,
    asked: CSR,
    span: tuple[int, int],
    counts: Array,
    passed: Array,
    queue: Array,
    out: Array,
) -> None:
    """Add to `out` the evidence that each row would have for a label, had its block not been counted.

    `asked` (labels x rows) is 1 where the row has the label, else 0, and lists all rows that have it. `counts`, one a
    feature, is zero before and after. `passed` has room for the longest row. A pair has no weight where its G is below
    its feature's entry of `bars`, or where it `is_withheld`.
    """
    rows = left_out.rows
    for label in range(*span):
        first = asked.indptr[label]
        last = asked.indptr[label + 1]
        least = totals.least_information[label]
        size = 0
        if first == last:
            continue
        counted, label_counts = row_of(pairs, label)
        for j in range(len(counted)):
            counts[counted[j]] = (
                label_counts[j] * totals.scales[counted[j]] * (not is_withheld[pairs.indptr[label] + j])
            )
        block_start = block_stop = first
        total = 0.0
        for pair in range(first, last):
            prefetch_row(rows, np.int64(asked.indices[min(pair + 2, len(asked.indices) - 1)]))
            row = np.int64(asked.indices[pair])
            if pair == block_stop:
                _add_true_rows(left_out, asked, block_start, block_stop, 1.0, counts)
                block_start = pair
                while block_stop < last and left_out.blocks[asked.indices[block_stop]] == left_out.blocks[row]:
                    block_stop += 1
                total = totals.labels[label] + _add_true_rows(left_out, asked, block_start, block_stop, -1.0, counts)
            features, values = row_of(rows, row)
            own = left_out.feature_sums[rows.indptr[row] : rows.indptr[row + 1]]
            overall = totals.overall - left_out.block_totals[row]
            share = total / overall
            n_passed = 0
            for j in range(len(features)):
                inside = counts[features[j]]
                counted_feature = totals.features[features[j]]
                passed[np.uint64(n_passed)] = j
                may_inform = _may_inform(inside, counted_feature - own[j], share, least)
                n_passed += (inside > _ROUNDING * counted_feature) & may_inform
            for j in passed[:n_passed]:
                counted_feature = totals.features[features[j]]
                sums = counts[features[j]], counted_feature - own[j], total, overall
                bar = max(least, bars[features[j]])
                _enqueue(queue, np.uint64(size), sums, counted_feature, bar, values[j] * totals.scale, pair)
                size += _may_inform(sums[0], sums[1], share, bar)
                if size == _QUEUED:
                    _empty(queue, size, totals, out)
                    size = 0
        _empty(queue, size, totals, out)
        _add_true_rows(left_out, asked, block_start, block_stop, 1.0, counts)
        for feature_index in counted:
            counts[feature_index] = 0.0
