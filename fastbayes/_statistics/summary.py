"""All that a model keeps of its training rows: the output of the count step."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self, TypeVar

import numpy as np

from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import select_rows
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.base import LabelTotals, SufficientStatistics
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.cohorts import Cohorts
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.sample import BottomKSample
from fastbayes._support.csr import one_label_each, read_only, row_numbers
from fastbayes._support.records import Record, record, require
from fastbayes._targets.target import Target

Statistics = TypeVar("Statistics", bound=SufficientStatistics)


@record("Tally", is_approximate="is_estimated")
class TrainingSummary(Record):
    """What some training rows add up to, under the labels and categories that they brought."""

    columns: Columns
    target: Target
    statistics: SufficientStatistics
    sample: BottomKSample | None = None
    label_pairs: Counts | None = None  # for chains
    pseudo_weight: float = 0.0  # of the pseudo-rows, which are counted but kept out of the sample
    cohorts: Cohorts | None = None  # if some labels are unknown in some rows
    is_approximate: bool = False  # whether labels were joined without knowing all rows that had several of them
    has_decayed: bool = False

    @classmethod
    def of(cls, batch: Batch, statistics: SufficientStatistics) -> Self:
        return cls(batch.columns, batch.target, statistics)

    @property
    def size(self) -> int:
        """The number of values held."""
        return self.statistics.size + (len(self.sample.rows.values) if self.sample else 0)

    def statistics_as(self, kind: type[Statistics]) -> Statistics:
        """Return the statistics, which the caller knows to be of this class."""
        assert isinstance(self.statistics, kind)
        return self.statistics

    def known_totals(self) -> LabelTotals:
        """Return each label's rows, and the rows that are known to lack it."""
        return self.cohorts.known_totals(self.statistics) if self.cohorts else self.statistics

    def merged(self, other: Self, sample_budget: int) -> Self:
        """Return the summary of this one's rows and the other's."""
        columns = self.columns.merged(other.columns)
        target = self.target.merged(other.target)
        mine = self.widened(columns, target)
        theirs = other.widened(columns, target)
        cohorts = None
        if mine.cohorts or theirs.cohorts:
            cohorts = mine._all_cohorts().followed_by(theirs._all_cohorts())
            positions = np.arange(cohorts.size)
            mine = replace(mine, sample=mine._sample_in(positions[: mine._n_cohorts], cohorts))
            theirs = replace(theirs, sample=theirs._sample_in(positions[mine._n_cohorts :], cohorts))
        return type(self)(
            columns,
            target,
            mine.statistics + theirs.statistics,
            mine.sample and theirs.sample and mine.sample.merged(theirs.sample, sample_budget),
            mine.label_pairs and theirs.label_pairs and mine.label_pairs + theirs.label_pairs,
            mine.pseudo_weight + theirs.pseudo_weight,
            cohorts,
            mine.is_approximate or theirs.is_approximate,
            mine.has_decayed or theirs.has_decayed,
        ).with_distinct_cohorts()

    def scaled(self, factor: float) -> Self:
        """Multiply the weight of every row."""

        def scale(statistics: Statistics) -> Statistics:
            return statistics.scaled(np.full(statistics.shape[0], factor), factor)

        return replace(
            self,
            statistics=scale(self.statistics),
            sample=self.sample and self.sample.scaled(factor),
            label_pairs=self.label_pairs and scale(self.label_pairs),
            pseudo_weight=self.pseudo_weight * factor,
            has_decayed=self.has_decayed or 0 < factor < 1,
            cohorts=self.cohorts and replace(self.cohorts, statistics=scale(self.cohorts.statistics)),
        )

    def with_unknown(self, is_unknown: Array) -> Self:
        """Say that these rows were never checked for some labels, which none of them has."""
        cohorts = self._all_cohorts()
        sample = self._sample_in(np.arange(cohorts.size), cohorts)
        cohorts = replace(cohorts, is_unknown=cohorts.is_unknown | is_unknown)
        return replace(self, sample=sample, cohorts=cohorts).with_distinct_cohorts()

    def with_distinct_cohorts(self) -> Self:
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

    def less_cohort_rows(self, batch: Batch, shares: CSR, count: Callable[[Batch], "TrainingSummary"]) -> Self:
        """Take rows off the totals of their cohorts. `shares` (rows x cohorts) divides each row's weight among them."""
        assert self.cohorts is not None
        rows = row_numbers(shares)
        by_cohort = batch._replace(
            X=select_rows(batch.X, rows),
            labels=one_label_each(shares.indices, shares.n_columns),
            weights=read_only(batch.weights[rows] * shares.values),
        )
        statistics = self.cohorts.statistics - count(by_cohort).statistics
        return replace(self, cohorts=replace(self.cohorts, statistics=statistics))

    def __sub__(self, part: Self) -> Self:
        """Take off the sums of rows under the same labels and categories. The sample and the cohorts stay."""
        label_pairs = self.label_pairs and part.label_pairs and self.label_pairs - part.label_pairs
        statistics = self.statistics - part.statistics
        pseudo_weight = self.pseudo_weight - part.pseudo_weight
        return replace(self, statistics=statistics, label_pairs=label_pairs, pseudo_weight=pseudo_weight)

    def widened(self, columns: Columns, target: Target) -> Self:
        """Renumber the categories and labels for merged columns and a merged target."""
        return self.moved(columns, self.columns.moves_to(columns), target, self.target.positions_in(target))

    def moved(self, columns: Columns, moves: dict[int, Array], target: Target, positions: Array) -> Self:
        """Give the categories and the labels new numbers. Those at -1 are dropped."""
        statistics = self.statistics
        sample = self.sample
        label_pairs = self.label_pairs
        cohorts = self.cohorts
        if target.n_labels != self.target.n_labels:
            places = positions, target.n_labels
            statistics = statistics.with_labels_at(*places)
            sample = sample and sample.with_labels_at(*places)
            label_pairs = label_pairs and label_pairs.with_labels_at(*places).with_features_at(*places)
            cohorts = cohorts and cohorts.with_labels_at(*places)
        if moves:
            statistics = statistics.with_categories_at(moves)
            sample = sample and sample.with_categories_at(moves)
            cohorts = cohorts and replace(cohorts, statistics=cohorts.statistics.with_categories_at(moves))
        return replace(
            self,
            columns=columns,
            target=target,
            statistics=statistics,
            sample=sample,
            label_pairs=label_pairs,
            cohorts=cohorts,
        )

    @property
    def _n_cohorts(self) -> int:
        return self.cohorts.size if self.cohorts else 1

    def _all_cohorts(self) -> Cohorts:
        return self.cohorts or Cohorts.of_all_rows(self.statistics)

    def _sample_in(self, positions: Array, cohorts: Cohorts) -> BottomKSample | None:
        return self.sample and self.sample.with_cohorts_at(positions, cohorts.size)

    def check(self) -> None:
        require(isinstance(self.columns, Columns) and isinstance(self.target, Target), "columns or target")
        require(isinstance(self.statistics, SufficientStatistics), "statistics")
        require(type(self.pseudo_weight) is float and self.pseudo_weight >= 0, "weight of the pseudo-rows")
        require(self.statistics.shape == (self.target.n_labels, self.columns.n_features), "shape of the statistics")
        require(self.label_pairs is None or self.label_pairs.shape == (self.target.n_labels,) * 2, "pairs of labels")
        if self.sample is not None:
            require(
                (self.sample.labels.n_columns, self.sample.rows.n_columns) == self.statistics.shape,
                "width of the sample",
            )
            n_in_sample = self.sample.cohorts and self.sample.cohorts.n_columns
            require(n_in_sample == (self.cohorts and self.cohorts.size), "cohorts of the sample")
        if self.cohorts is not None:
            require(
                isinstance(self.cohorts, Cohorts) and type(self.cohorts.statistics) is type(self.statistics), "cohorts"
            )
            shape = self.cohorts.is_unknown.shape[1], self.cohorts.statistics.shape[1]
            require(shape == self.statistics.shape, "shape of the cohorts")
