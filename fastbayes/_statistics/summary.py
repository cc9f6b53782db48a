"""All that a model keeps of its training rows: the output of the count step."""

from dataclasses import dataclass, replace
from typing import Any, Self

from fastbayes._inputs.columns import Columns
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import Statistics
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.sample import Sample
from fastbayes._support.records import Record, require
from fastbayes._support.stored_names import stored_as
from fastbayes._targets.target import Target


@stored_as("Tally")
@dataclass(frozen=True, eq=False)
class Tally(Record):
    """What some training rows add up to, under the labels and categories that they brought."""

    columns: Columns
    target: Target
    statistics: Statistics
    sample: Sample | None = None
    label_pairs: Counts | None = None  # for chains

    @property
    def size(self) -> int:
        """The number of values held."""
        return self.statistics.size + (len(self.sample.rows.values) if self.sample else 0)

    def joined(self, other: Self, sample_budget: int) -> Self:
        """Return the tally of this one's rows and the other's."""
        columns, target = self.columns.joined(other.columns), self.target.joined(other.target)
        mine, theirs = self.widened(columns, target), other.widened(columns, target)
        sample = mine.sample and theirs.sample and mine.sample.joined(theirs.sample, sample_budget)
        label_pairs = mine.label_pairs and theirs.label_pairs and mine.label_pairs + theirs.label_pairs
        return type(self)(columns, target, mine.statistics + theirs.statistics, sample, label_pairs)

    def __sub__(self, part: Self) -> Self:
        """Take off the sums of rows under the same labels and categories. The sample stays as it is."""
        label_pairs = self.label_pairs and part.label_pairs and self.label_pairs - part.label_pairs
        return replace(self, statistics=self.statistics - part.statistics, label_pairs=label_pairs)

    def widened(self, columns: Columns, target: Target) -> Self:
        """Renumber for columns and a target that these were joined into."""
        return self.moved(columns, self.columns.moves_to(columns), target, self.target.positions_in(target))

    def moved(self, columns: Columns, moves: dict[int, Array], target: Target, positions: Array) -> Self:
        """Give the categories and the labels new numbers. Those at -1 are dropped."""
        statistics, sample, label_pairs = self._sums()
        if target.size != self.target.size:
            places = positions, target.size
            statistics, sample = statistics.relabelled(*places), sample and sample.relabelled(*places)
            label_pairs = label_pairs and label_pairs.relabelled(*places).with_features_at(*places)
        if moves:
            statistics, sample = statistics.recoded(moves), sample and sample.recoded(moves)
        return type(self)(columns, target, statistics, sample, label_pairs)

    def _sums(self) -> tuple[Any, Any, Any]:
        return self.statistics, self.sample, self.label_pairs

    def check(self) -> None:
        require(isinstance(self.columns, Columns) and isinstance(self.target, Target), "columns or target")
        require(isinstance(self.statistics, Statistics), "statistics")
        require(self.statistics.shape == (self.target.size, self.columns.count), "shape of the statistics")
        require(self.label_pairs is None or self.label_pairs.shape == (self.target.size,) * 2, "pairs of labels")
        if self.sample is not None:
            require((self.sample.labels.width, self.sample.rows.width) == self.statistics.shape, "width of the sample")
