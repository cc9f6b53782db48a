"""Mutual information from counts. Results are in nats times the number of rows.

A feature's values other than zero are its levels. Only they are counted; its zeros are what is left over.
"""

from typing import NamedTuple

from fastbayes._kernels.support.csr import row_of
from fastbayes._kernels.support.elementary import log
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import CSR, Array


class Margins(NamedTuple):
    """Weighted numbers of rows."""

    feature_of: Array  # for each level
    with_level: Array
    with_feature: Array
    with_label: Array
    total: float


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
def information_by_pair(counts: CSR, margins: Margins, is_exclusive: bool, start: int, out: CSR) -> None:
    """For the labels from `start` on, fill `out` at each feature that occurs with the label.

    `counts` is labels x levels. The value is the mutual information; for `is_exclusive` classes it is the class's term
    of -H(feature | target).
    """
    size = 0
    for position in range(len(out.indptr) - 1):
        levels, both = row_of(counts, start + position)
        on = margins.with_label[start + position]
        j = 0
        off = margins.total - on
        constant = -_x_log_x(on) if is_exclusive else _x_log_x(margins.total) - _x_log_x(on) - _x_log_x(off)
        while j < len(levels):
            feature = margins.feature_of[levels[j]]
            together = 0.0
            value = constant
            while j < len(levels) and margins.feature_of[levels[j]] == feature:
                together += both[j]
                value += _x_log_x(both[j])
                if not is_exclusive:
                    value += _x_log_x(margins.with_level[levels[j]] - both[j]) - _x_log_x(margins.with_level[levels[j]])
                j += 1
            value += _x_log_x(on - together)
            if not is_exclusive:
                present = margins.with_feature[feature]
                value += _x_log_x(off - present + together) - _x_log_x(margins.total - present)
            out.indices[size] = feature
            out.values[size] = value
            size += 1
        out.indptr[position + 1] = size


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
