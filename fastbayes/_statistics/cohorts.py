"""Labels that start late are unknown, and not absent, in the rows that came before them.

A cohort is all the rows in which the same labels are unknown. A label's rows and sums are counted as usual. But it is
compared only with the cohorts that were checked for it, so each cohort keeps its own totals.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import LabelTotals, SufficientStatistics
from fastbayes._support.csr import compacted_positions
from fastbayes._support.limits import MAX_COHORTS, check_size
from fastbayes._support.records import Record, record, require, require_array


class LabelGroup(NamedTuple):
    """Labels that are unknown in the same cohorts, with statistics whose totals leave those cohorts out."""

    labels: Array
    statistics: SufficientStatistics


@dataclass(frozen=True, eq=False)
class KnownTotals(LabelTotals):
    """The totals of labels that are unknown in some rows."""

    known: Array

    def known_weights(self) -> Array:
        return self.known


@record("Cohorts")
class Cohorts(Record):
    """The labels that are unknown in each cohort, and the sums of each cohort's rows."""

    is_unknown: Array  # (cohorts, labels)
    statistics: SufficientStatistics  # with the cohorts in the place of labels

    @classmethod
    def of_all_rows(cls, statistics: SufficientStatistics) -> Self:
        """Return one cohort, in which every label is known."""
        return cls(np.zeros((1, statistics.shape[0]), bool), statistics.as_one_label())

    @property
    def size(self) -> int:
        return len(self.is_unknown)

    @property
    def weights(self) -> Array:
        return self.statistics.label_weights

    def followed_by(self, other: Self) -> Self:
        """Return this one's cohorts, and after them the other's."""
        size = self.size + other.size
        mine = self.statistics.with_labels_at(np.arange(self.size), size)
        theirs = other.statistics.with_labels_at(np.arange(self.size, size), size)
        return type(self)(np.vstack([self.is_unknown, other.is_unknown]), mine + theirs)

    def distinct(self, is_kept: Array) -> tuple[Self, Array]:
        """Sort some cohorts, and join those with the same unknown labels. Return them, and where each cohort went."""
        first, places = _distinct_rows(self.is_unknown[is_kept])
        check_size(len(first), MAX_COHORTS, "updates with labels that start late")
        positions = np.full(self.size, -1)
        positions[is_kept] = places
        statistics = self.statistics.with_labels_joined(positions, len(first))
        return type(self)(self.is_unknown[is_kept][first], statistics), positions

    def with_labels_at(self, positions: Array, n_labels: int) -> Self:
        """Move the labels. A new one is known everywhere, and a joined one wherever one of its parts is."""
        kept = positions >= 0
        is_unknown = np.zeros((self.size, n_labels), bool)
        is_unknown[:, positions[kept]] = True
        cohorts, labels = np.nonzero(~self.is_unknown & kept)
        is_unknown[cohorts, positions[labels]] = False
        return replace(self, is_unknown=is_unknown)

    def known_totals(self, totals: LabelTotals) -> KnownTotals:
        known = totals.total_weight - np.einsum("c,cl->l", self.weights, self.is_unknown)
        least = np.maximum(totals.label_weights, 1e-12 * totals.total_weight)
        return KnownTotals(totals.label_weights, totals.total_weight, np.maximum(known, least))

    def label_groups(self, statistics: SufficientStatistics) -> Iterator[LabelGroup]:
        """Yield the groups one by one, since each has totals for all features."""
        first, group_of_label = _distinct_rows(self.is_unknown.T)
        for group, is_unknown in enumerate(self.is_unknown.T[first]):
            is_member = group_of_label == group
            own = statistics.with_labels_at(compacted_positions(is_member), int(is_member.sum()))
            if is_unknown.any() and self.weights[~is_unknown].any():
                own = own.with_totals_of(self.statistics, ~is_unknown).bounded()
            yield LabelGroup(np.flatnonzero(is_member), own)

    def check(self) -> None:
        require(isinstance(self.statistics, SufficientStatistics), "statistics of the cohorts")
        require_array(self.is_unknown, bool, (self.statistics.shape[0], self.is_unknown.shape[-1]), "cohorts")


def _distinct_rows(flags: Array) -> tuple[Array, Array]:
    """Sort the distinct rows of flags. Return where each first stands, and each row's position among them."""
    packed = np.packbits(np.column_stack([flags, np.zeros(len(flags), bool)]), axis=1)  # never of width 0
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
    _, first, positions = np.unique(keys, return_index=True, return_inverse=True)
    return first, positions
