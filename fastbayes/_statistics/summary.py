"""All that a model keeps of its training rows: the output of the count step."""

from dataclasses import field, replace
from typing import NamedTuple, Self, TypeVar

import numpy as np

from fastbayes._inputs.columns import Columns
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.base import LabelTotals, SufficientStatistics
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.kept_rows import KeptRows
from fastbayes._statistics.sample import BottomKSample
from fastbayes._support.csr import take_rows, to_scipy
from fastbayes._support.records import Record, record, require
from fastbayes._targets.target import Target

Statistics = TypeVar("Statistics", bound=SufficientStatistics)


class OddRows(NamedTuple):
    """What was counted under each label, and yet is no text with words."""

    names: CSR | None  # labels x features: the counts of each label's name
    wordless_weights: Array
    factors: Array | None = None  # that the sample's features were multiplied by
    is_own_name: Array | None = None  # whether each label is its own name, which then goes with its last row

    def of_labels(self, labels: Array) -> "OddRows":
        is_own_name = None if self.is_own_name is None else self.is_own_name[labels]
        return OddRows(
            self.names and take_rows(self.names, labels), self.wordless_weights[labels], self.factors, is_own_name
        )


@record("Tally", is_approximate="is_estimated", is_weighted="has_decayed")
class TrainingSummary(Record):
    """What some training rows add up to, under the labels and categories that they brought."""

    columns: Columns
    target: Target
    statistics: SufficientStatistics
    kept: KeptRows = field(default_factory=KeptRows)
    label_pairs: Counts | None = None  # for chains
    pseudo_weight: float = 0.0  # of the pseudo-rows, which are counted but kept out of the sample
    is_approximate: bool = False  # whether labels were joined without knowing all rows that had several of them
    is_weighted: bool = False  # whether some row has another weight than 1, from the start or by decay
    # The features of each label's name: labels x features. The state adds them for an estimate.
    names: CSR | None = field(default=None, metadata={"stored": False})
    is_own_name: Array | None = field(default=None, metadata={"stored": False})

    @property
    def size(self) -> int:
        """The number of values held."""
        return self.statistics.size + (len(self.sample.rows.values) if self.sample else 0)

    def statistics_as(self, kind: type[Statistics]) -> Statistics:
        """Return the statistics, which the caller knows to be of this class."""
        assert isinstance(self.statistics, kind)
        return self.statistics

    @property
    def sample(self) -> BottomKSample | None:
        return self.kept.sample

    def odd_rows(self) -> OddRows:
        """Of the rows without features, only those in the sample are known."""
        sample = self.sample
        if sample is None:
            return OddRows(self.names, np.zeros(self.target.n_labels))
        wordless_weights = (sample.weights * sample.is_wordless) @ to_scipy(sample.labels)
        return OddRows(
            self.names, wordless_weights, sample.scaling.factors if sample.scaling else None, self.is_own_name
        )

    def totals(self) -> LabelTotals:
        return self.statistics

    def known_totals(self) -> LabelTotals:
        return self.kept.known_totals(self.statistics)

    def merged(self, other: Self, sample_budget: int) -> Self:
        """Return the summary of this one's rows and the other's."""
        columns = self.columns.merged(other.columns)
        target = self.target.merged(other.target)
        mine = self.widened(columns, target)
        theirs = other.widened(columns, target)
        return type(self)(
            columns,
            target,
            mine.statistics + theirs.statistics,
            mine.kept.merged(theirs.kept, (mine.statistics, theirs.statistics), sample_budget),
            mine.label_pairs and theirs.label_pairs and mine.label_pairs + theirs.label_pairs,
            mine.pseudo_weight + theirs.pseudo_weight,
            mine.is_approximate or theirs.is_approximate,
            mine.is_weighted or theirs.is_weighted,
        )

    def pseudo_rows(self, sums: Self) -> Self:
        """Make of other rows' sums a summary that can be merged with this one, and adds nothing to its sample."""
        sample = self.sample and self.sample.taken(np.arange(0))
        sample = sample and replace(sample, labels=sample.labels._replace(n_columns=sums.target.n_labels), cohorts=None)
        return replace(sums, kept=KeptRows(sample), pseudo_weight=sums.statistics.total_weight)

    def scaled(self, factor: float) -> Self:
        """Multiply the weight of every row."""

        def scale(statistics: Statistics) -> Statistics:
            return statistics.scaled(np.full(statistics.shape[0], factor), factor)

        return replace(
            self,
            statistics=scale(self.statistics),
            kept=self.kept.scaled(factor),
            label_pairs=self.label_pairs and scale(self.label_pairs),
            pseudo_weight=self.pseudo_weight * factor,
            is_weighted=self.is_weighted or 0 < factor < 1,
        )

    def __sub__(self, part: Self) -> Self:
        """Take off the sums of rows under the same labels and categories. The kept rows stay."""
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
        kept = self.kept
        label_pairs = self.label_pairs
        if target.n_labels != self.target.n_labels:
            places = positions, target.n_labels
            statistics = statistics.with_labels_at(*places)
            kept = kept.with_labels_at(*places)
            label_pairs = label_pairs and label_pairs.with_labels_at(*places).with_features_at(*places)
        if moves:
            statistics = statistics.with_categories_at(moves)
            kept = kept.with_categories_at(moves)
        return replace(self, columns=columns, target=target, statistics=statistics, kept=kept, label_pairs=label_pairs)

    def check(self) -> None:
        require(isinstance(self.columns, Columns) and isinstance(self.target, Target), "columns or target")
        require(isinstance(self.statistics, SufficientStatistics), "statistics")
        require(type(self.pseudo_weight) is float and self.pseudo_weight >= 0, "weight of the pseudo-rows")
        require(self.statistics.shape == (self.target.n_labels, self.columns.n_features), "shape of the statistics")
        require(self.label_pairs is None or self.label_pairs.shape == (self.target.n_labels,) * 2, "pairs of labels")
        require(isinstance(self.kept, KeptRows), "kept rows")
        self.kept.check_fits(self.statistics)


Training = TrainingSummary | Batch
"""What an estimate is made from: the sums of a fused model, or the rows that clones are fitted to."""
