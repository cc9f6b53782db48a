"""What a model keeps of its rows beside their sums. Whatever must be known of each row belongs here."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from fastbayes._inputs.dense import select_rows
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.base import LabelTotals, SufficientStatistics
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.cohorts import Cohorts, LabelGroup
from fastbayes._statistics.sample import BottomKSample
from fastbayes._support.csr import (
    csr_with_columns,
    one_label_each,
    read_only,
    row_numbers,
    row_range,
    stack,
    take_rows,
    to_scipy,
)
from fastbayes._support.errors import RowError
from fastbayes._support.records import Record, record, require, require_array

Count = Callable[[Batch], SufficientStatistics]


@record("KeptRows")
class KeptRows(Record):
    """A sample of the rows, if the model needs one; and their cohorts, if some labels are unknown in some rows.

    If the rows have ids, the sample is a `Ledger` of them all.
    """

    sample: BottomKSample | None = None
    cohorts: Cohorts | None = None
    # A flag for each label, if some were started by examples: other rows may deserve those labels without having them.
    is_undercounted: Array | None = None

    @property
    def has_late_labels(self) -> bool:
        return self.cohorts is not None

    def late_labels(self) -> Array:
        """Return the positions of the labels that are unknown in some rows."""
        return np.flatnonzero(self.cohorts.is_unknown.any(axis=0) if self.cohorts else [])

    def known_totals(self, totals: LabelTotals) -> LabelTotals:
        """Return each label's rows, and the rows that are known to lack it."""
        return self.cohorts.known_totals(totals) if self.cohorts else totals

    def label_groups(self, statistics: SufficientStatistics) -> Iterator[LabelGroup]:
        """Yield the labels that started at the same time, with the sums of the rows that were checked for them."""
        assert self.cohorts is not None
        return self.cohorts.label_groups(statistics)

    def unknown_labels(self) -> tuple[Array, Array]:
        """Return a table of flags for the unknown labels, after each sampled row's line in it. Both may be empty."""
        if self.cohorts is None or self.sample is None:
            return read_only(np.empty(0, np.uint32)), read_only(np.empty((0, 0), bool))
        return read_only(self.sample.main_cohorts()), self.cohorts.is_unknown

    def for_calibration(self, *, half: bool = False) -> Self:
        """Keep the sample's first rows, which are those that are held out."""
        return replace(self, sample=self.sample and self.sample.for_calibration(half=half))

    def merged(self, other: Self, sums: tuple[SufficientStatistics, SufficientStatistics], budget: int) -> Self:
        """Join this one's rows and the other's. `sums` are the statistics of both, under the same labels."""
        mine = self.sample
        theirs = other.sample
        cohorts = None
        if self.cohorts or other.cohorts:
            first = self.cohorts or Cohorts.of_all_rows(sums[0])
            cohorts = first.followed_by(other.cohorts or Cohorts.of_all_rows(sums[1]))
            mine = self._sample_in(np.arange(first.size), cohorts)
            theirs = other._sample_in(np.arange(first.size, cohorts.size), cohorts)
        merged = replace(self, sample=mine and theirs and mine.merged(theirs, budget), cohorts=cohorts).tidied()
        return merged if other.is_undercounted is None else merged.with_undercounted(other.is_undercounted)

    def with_undercounted(self, flags: Array) -> Self:
        return replace(self, is_undercounted=flags if self.is_undercounted is None else flags | self.is_undercounted)

    def scaled(self, factor: float) -> Self:
        """Multiply the weight of every row."""
        cohorts = self.cohorts
        if cohorts is not None:
            cohorts = replace(cohorts, statistics=cohorts.statistics.scaled(np.full(cohorts.size, factor), factor))
        return replace(self, sample=self.sample and self.sample.scaled(factor), cohorts=cohorts)

    def with_unknown(self, is_unknown: Array, statistics: SufficientStatistics) -> Self:
        """Say that these rows, whose sums are given, were never checked for some labels."""
        cohorts = self.cohorts or Cohorts.of_all_rows(statistics)
        sample = self._sample_in(np.arange(cohorts.size), cohorts)
        return replace(
            self, sample=sample, cohorts=replace(cohorts, is_unknown=cohorts.is_unknown | is_unknown)
        ).tidied()

    def with_labels_at(self, positions: Array, n_labels: int) -> Self:
        return self.relabelled(self.sample and self.sample.with_labels_at(positions, n_labels), positions, n_labels)

    def relabelled(self, sample: BottomKSample | None, positions: Array, n_labels: int) -> Self:
        """Move or join the labels. `sample` is this one's, with its labels moved already."""
        flags = self.is_undercounted
        if flags is not None:  # a joined label is undercounted only if all its parts are
            flags = np.isin(np.arange(n_labels), np.setdiff1d(positions[flags], positions[~flags]))
        return type(self)(sample, self.cohorts and self.cohorts.with_labels_at(positions, n_labels), flags)

    def recounted(self, ledger: BottomKSample, batch: Batch, count: Count) -> Self:
        """Return what is kept of a ledger's rows alone. `batch` has the same rows."""
        cohorts = self.cohorts
        if cohorts is not None and ledger.cohorts is not None:
            cohorts = replace(cohorts, statistics=count(_by_cohort(batch, ledger.cohorts)))
        return replace(self, sample=ledger, cohorts=cohorts).tidied()

    def with_categories_at(self, moves: dict[int, Array]) -> Self:
        cohorts = self.cohorts and replace(self.cohorts, statistics=self.cohorts.statistics.with_categories_at(moves))
        return replace(self, sample=self.sample and self.sample.with_categories_at(moves), cohorts=cohorts)

    def tidied(self) -> Self:
        """Join the cohorts that no longer differ, and drop the empty ones. If every label is known, drop all."""
        if self.cohorts is None:
            return self
        has_rows = self.cohorts.weights > 0
        if self.sample and self.sample.cohorts:
            has_rows[self.sample.cohorts.indices] = True
        if not self.cohorts.is_unknown[has_rows].any():
            return replace(self, sample=self.sample and replace(self.sample, cohorts=None), cohorts=None)
        cohorts, positions = self.cohorts.distinct(has_rows)
        return replace(self, sample=self._sample_in(positions, cohorts), cohorts=cohorts)

    def less_fold(self, fold: Batch, start: int, count: Count) -> Self:
        """Take the sample's rows from `start` on off the totals of their cohorts. They stay in the sample."""
        if self.sample is None or self.sample.cohorts is None:
            return self
        return self._less(fold, row_range(self.sample.cohorts, start, start + len(fold.weights)), count)

    def without_pseudo_rows(self, batch: Batch, count: Count) -> Self:
        """Pseudo-rows are not in the sample. They are in the first cohort, in which every label is known."""
        if self.cohorts is None:
            return self
        first = np.zeros((len(batch.weights), 1), np.uint32)
        return self._less(batch, csr_with_columns(first, self.cohorts.size), count)

    def without(self, batch: Batch, hashes: Array, count: Count, *, approximate: bool) -> Self:
        """Remove rows, whose labels are numbered as the kept ones are. `hashes` are theirs in the sample, if any."""
        rest = self
        if self.cohorts is not None:
            rest = self._less(batch, self._shares_of(batch.labels, hashes, approximate), count)
        return replace(rest, sample=self.sample and self.sample.without(hashes, batch.weights))

    def check_fits(self, statistics: SufficientStatistics) -> None:
        """As `check`, against the sums of the same rows."""
        if self.sample is not None:
            require(
                (self.sample.labels.n_columns, self.sample.rows.n_columns) == statistics.shape, "width of the sample"
            )
        if self.is_undercounted is not None:
            require_array(self.is_undercounted, bool, statistics.shape[:1], "flags of the labels")
        if self.cohorts is not None:
            require(type(self.cohorts.statistics) is type(statistics), "cohorts")
            shape = self.cohorts.is_unknown.shape[1], self.cohorts.statistics.shape[1]
            require(shape == statistics.shape, "shape of the cohorts")

    def check(self) -> None:
        require(isinstance(self.sample, BottomKSample | None) and isinstance(self.cohorts, Cohorts | None), "kept rows")
        if self.sample is not None:
            n_in_sample = self.sample.cohorts and self.sample.cohorts.n_columns
            require(n_in_sample == (self.cohorts and self.cohorts.size), "cohorts of the sample")

    def _sample_in(self, positions: Array, cohorts: Cohorts) -> BottomKSample | None:
        return self.sample and self.sample.with_cohorts_at(positions, cohorts.size)

    def _less(self, batch: Batch, shares: CSR, count: Count) -> Self:
        """Take rows off the totals of their cohorts. `shares` (rows x cohorts) divides each row's weight among them."""
        assert self.cohorts is not None
        statistics = self.cohorts.statistics - count(_by_cohort(batch, shares))
        return replace(self, cohorts=replace(self.cohorts, statistics=statistics))

    def _shares_of(self, labels: CSR, hashes: Array, approximate: bool) -> CSR:
        """Return the share of each row in each cohort. The sample knows that of its own rows.

        If `approximate`, a doubtful row is taken to be of the heaviest cohort in which all its labels are known.
        """
        assert self.cohorts is not None
        held = [self.sample.cohorts] if self.sample and self.sample.cohorts else []
        n_held = sum(shares.n_rows for shares in held)
        sources = self.sample.places_of(hashes) if self.sample else np.zeros(labels.n_rows, np.intp)
        others = np.flatnonzero(sources >= n_held)
        is_possible = to_scipy(take_rows(labels, others)) @ self.cohorts.is_unknown.T == 0
        doubtful = others[is_possible.sum(axis=1) > 1]
        if len(doubtful) and not approximate:
            cause = "the model does not hold this row, and cannot tell whether it came before the late labels or after"
            way_out = "fit it anew without the row, or accept an estimate by approximate=True (--approximate)"
            raise RowError("X", doubtful[0], f"{cause}: {way_out}")
        likeliest = (is_possible * self.cohorts.weights).argmax(axis=1)
        sources[others] = n_held + np.arange(len(others))
        return take_rows(stack([*held, csr_with_columns(likeliest[:, None], self.cohorts.size)]), sources)


def _by_cohort(batch: Batch, shares: CSR) -> Batch:
    """Return the rows with their cohorts in the place of their labels."""
    rows = row_numbers(shares)
    return batch._replace(
        X=select_rows(batch.X, rows),
        labels=one_label_each(shares.indices, shares.n_columns),
        weights=read_only(batch.weights[rows] * shares.values),
    )
