"""Mutual information from counts. Unless a kernel says otherwise, results are in nats times the number of rows.

A feature's values other than zero are its levels. Only they are counted; its zeros are what is left over.
"""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.support.elementary import log
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.simd import prefetch
from fastbayes._kernels.support.types import CSR, Array

ROUNDING = 1e-12
"""In nats: less than this is what subtracting entropies leaves, as of a constant column."""

_ONE = np.uint64(1)
_LABELS_AHEAD = 6


class Margins(NamedTuple):
    """Weighted numbers of rows."""

    feature_of: Array  # uint32: for each level
    with_level: Array
    with_feature: Array
    with_label: Array
    total: float
    x_log_x: Array  # of each whole number up to the total; empty unless the counts are whole, and many


class Stripe(NamedTuple):
    """The counts (labels x levels) of a range of features, so few that what is looked up for them stays in cache."""

    levels: Array
    counts: Array
    starts: Array  # each label's first entry of the stripe
    stops: Array


class ClassMargins(NamedTuple):
    """Weighted numbers of rows in each class."""

    offsets: Array  # each feature's range of levels
    with_level: Array  # (classes, levels)
    with_feature: Array  # (classes, features)
    total: Array


@helper
def _x_log_x(count: float) -> float:
    return max(count, 0.0) * log(max(count, 1e-300))


@kernel
def tabulate_x_log_x(table: Array) -> None:
    for count in range(len(table)):
        table[count] = _x_log_x(np.float64(count))


@helper
def _term(margins: Margins, count: float) -> float:
    return margins.x_log_x[np.uint64(np.int64(count))] if len(margins.x_log_x) else _x_log_x(count)


@kernel
def cut_stripes(counts: CSR, bounds: Array, start: int, stop: int, cuts: Array) -> None:
    """For a range of labels, fill `cuts` (bounds, labels) with the first entry whose level reaches each bound."""
    for label in range(start, stop):
        entry = np.uint64(counts.indptr[label])
        end = np.uint64(counts.indptr[label + 1])
        for i in range(len(bounds)):
            while entry < end and counts.indices[entry] < bounds[i]:
                entry += _ONE
            cuts[i, label] = entry


@helper
def _entries_of(stripe: Stripe, label: int) -> tuple[int, int]:
    """Return where a label's entries start and stop, and start to load those of a later label."""
    coming = stripe.starts[min(label + _LABELS_AHEAD, len(stripe.starts) - 1)]
    for step in (0, 8, 16):
        prefetch(stripe.levels, coming + step)
        prefetch(stripe.counts, coming + step)
    return np.uint64(stripe.starts[label]), np.uint64(stripe.stops[label])


@helper
def _add_levels(
    stripe: Stripe, margins: Margins, entry: int, stop: int, is_exclusive: bool, value: float
) -> tuple[int, float, float]:
    """Add to `value` the terms of one feature's levels under one label, which start at `entry`.

    Return the entry of the next feature, the rows that have both the feature and the label, and the value.
    """
    feature = margins.feature_of[stripe.levels[entry]]
    together = 0.0
    while entry < stop and margins.feature_of[stripe.levels[entry]] == feature:
        both = stripe.counts[entry]
        together += both
        value += _term(margins, both)
        if not is_exclusive:
            with_level = margins.with_level[stripe.levels[entry]]
            value += _term(margins, with_level - both) - _term(margins, with_level)
        entry += _ONE
    return entry, together, value


@kernel
def add_class_terms(stripe: Stripe, margins: Margins, target_of: Array, sums: Array) -> None:
    """Add each class's term of -H(feature | target) to `sums` (targets, features)."""
    for label in range(len(target_of)):
        entry, stop = _entries_of(stripe, label)
        on = margins.with_label[label]
        while entry < stop:
            feature = margins.feature_of[stripe.levels[entry]]
            entry, together, value = _add_levels(stripe, margins, entry, stop, True, -_term(margins, on))
            sums[target_of[label], feature] += value + _term(margins, on - together)


@kernel
def add_gains(stripe: Stripe, margins: Margins, sums: Array) -> None:
    """Add to each feature's sum how much more it tells of each label than if they never occurred together."""
    for label in range(len(stripe.starts)):
        entry, stop = _entries_of(stripe, label)
        on = margins.with_label[label]
        while entry < stop:
            feature = margins.feature_of[stripe.levels[entry]]
            entry, together, value = _add_levels(stripe, margins, entry, stop, False, -_term(margins, on))
            apart = margins.total - on - margins.with_feature[feature]
            value += _term(margins, on - together)
            sums[feature] += value + (_term(margins, apart + together) - _term(margins, max(apart, 0.0)))


@kernel
def count_labels_met(stripe: Stripe, feature_of: Array, n_labels: Array) -> None:
    """Add to each feature's entry of `n_labels` the labels that it occurs with."""
    for label in range(len(stripe.starts)):
        entry, stop = _entries_of(stripe, label)
        before = -1
        for level in stripe.levels[entry:stop]:
            feature = feature_of[level]
            n_labels[feature] += feature != before
            before = feature


@kernel
def information_by_pair(stripe: Stripe, margins: Margins, cursor: Array, out: CSR) -> None:
    """Write the information, in nats, of each pair that occurs to `out` (features x labels).

    `cursor` holds each feature's next place in `out`.
    """
    total = margins.total
    for label in range(len(stripe.starts)):
        entry, stop = _entries_of(stripe, label)
        on = margins.with_label[label]
        off = total - on
        entropy = _term(margins, total) - _term(margins, on) - _term(margins, off)
        while entry < stop:
            feature = margins.feature_of[stripe.levels[entry]]
            entry, together, value = _add_levels(stripe, margins, entry, stop, False, entropy)
            present = margins.with_feature[feature]
            value += _term(margins, on - together)
            value += _term(margins, off - present + together) - _term(margins, total - present)
            value /= total
            place = np.uint64(cursor[feature])
            cursor[feature] += 1
            out.indices[place] = label
            out.values[place] = 0.0 if value < ROUNDING else value


@helper
def _of_pair(table: Array, k: int, margins: ClassMargins, one: int, other: int) -> float:
    """Return class k's term of the information between two features."""
    first = margins.offsets[one]
    n_levels = margins.offsets[one + 1] - margins.offsets[one]
    others = range(margins.offsets[other], margins.offsets[other + 1])
    alone = margins.with_level[k]
    value = 0.0
    together = 0.0
    for a in range(n_levels):
        with_other = 0.0
        for b in others:
            with_other += table[a, k, b]
        if with_other > 0:
            value += _x_log_x(alone[first + a] - with_other) - _x_log_x(alone[first + a])
            together += with_other
    if together > 0:
        for b in others:
            with_one = 0.0
            for a in range(n_levels):
                value += _x_log_x(table[a, k, b])
                with_one += table[a, k, b]
            value += _x_log_x(alone[b] - with_one) - _x_log_x(alone[b])
    lacking_one = margins.total[k] - margins.with_feature[k, one]
    with_other = margins.with_feature[k, other]
    return value + _x_log_x(lacking_one - with_other + together)


@kernel
def conditional_information(table: Array, margins: ClassMargins, start: int, stop: int, out: Array) -> None:
    """For each feature i of a range and each later j, write I(i; j | class), but for the terms of one alone.

    `table` holds the pair counts of their levels.
    """
    for one in range(start, stop):
        own = table[margins.offsets[one] - margins.offsets[start] :]
        for k in range(len(margins.total)):
            for other in range(one + 1, len(out)):
                out[one, other] += _of_pair(own, k, margins, one, other)
        for other in range(one + 1, len(out)):
            out[other, one] = out[one, other]
