"""A fitted model's state: the sums over its training rows, and what is estimated from them."""

import os
import threading
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, NamedTuple, Self

import numpy as np

from .._kernels.layout import Array, Rows
from .assigned import AssignedThresholds
from .columns import Columns
from .counts import Counts
from .records import Record, require, require_array
from .rows import as_ones, rows_at, stack
from .sample import Sample
from .schema import Schema
from .scorer import JointScorer, Scorer
from .selection import best_in_rows
from .settings import first_difference
from .statistics import LabelTotals, Statistics, totals_of
from .stored_names import stored_as
from .target import Target
from .threads import Workers

_NOT_TRAINABLE = "this model was loaded from a file without its counts, which trainable=True (--trainable) keeps"


class Batch(NamedTuple):
    """Training rows, checked and encoded."""

    X: Any
    labels: Rows  # rows x the target's columns
    weights: Array
    columns: Columns
    target: Target

    def totals(self) -> LabelTotals:
        return LabelTotals(*totals_of(self.labels, self.weights))

    def label_pairs(self, workers: Workers) -> Counts:
        """Count the rows that each two labels share."""
        return Counts.of(self.labels, self.labels, self.weights, workers)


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


@stored_as("Estimate")
@dataclass(frozen=True, eq=False)
class Estimate(Record):
    """All that prediction needs."""

    scorer: Scorer
    thresholds: Array | None = None

    def decide(self, rows: Any, workers: Workers, *, with_probabilities: bool = False) -> Rows:
        """Return the columns that are predicted: the labels above their thresholds, or a class for each target."""
        scorer, thresholds = self.scorer, self.thresholds
        if scorer.bounds is None:
            assert thresholds is not None
            decided = scorer.above(rows, thresholds, workers)
        elif with_probabilities or not self._takes_most_probable:
            decided = stack(scorer.map_blocks(lambda _, block: self._classes_in(block), rows, workers))
        else:
            return rows_at(scorer.best_classes(rows, workers) + scorer.bounds[:-1], scorer.shape[0])
        return decided if with_probabilities else as_ones(decided)

    def rank_and_decide(self, rows: Any, k: int, workers: Workers) -> tuple[Array, Rows]:
        """Return the k best columns, and the predicted ones with their probabilities, from one scoring of the rows."""
        if self.scorer.bounds is None:
            assert self.thresholds is not None
            return self.scorer.best_and_above(rows, k, self.thresholds, workers)
        parts = self.scorer.map_blocks(
            lambda _, block: (best_in_rows(block, k), self._classes_in(block)), rows, workers
        )
        return np.concatenate([best for best, _ in parts]), stack([decided for _, decided in parts])

    def with_assigned(self, assigned: AssignedThresholds | None, target: Target) -> Self:
        if assigned is None or self.thresholds is None:
            return self
        thresholds = assigned.over(self.thresholds, target)
        return replace(self, scorer=self.scorer.with_thresholds(thresholds), thresholds=thresholds)

    @property
    def _takes_most_probable(self) -> bool:
        """Two classes may be parted at another probability than a half."""
        return self.thresholds is None or len(self.thresholds) != 2 or self.thresholds[1] == 0.5

    def _classes_in(self, scores: Array) -> Rows:
        """Return the class of each target with its probability, for a block of scores. Those are overwritten."""
        columns = self.scorer.best_columns_in(scores)
        self.scorer._to_probabilities(scores)
        if self.thresholds is not None and not self._takes_most_probable:
            columns = (scores[:, 1:] > self.thresholds[1]).astype(np.intp)
        return rows_at(columns, scores.shape[1], np.take_along_axis(scores, columns, axis=1))

    def check(self) -> None:
        if self.thresholds is not None:
            require_array(self.thresholds, np.float64, self.scorer.shape[:1], "thresholds")


@stored_as("JointEstimate")
@dataclass(frozen=True, eq=False)
class JointEstimate(Estimate):
    """Its scorer decides on all labels together, so no threshold has a part."""

    scorer: JointScorer

    def decide(self, rows: Any, workers: Workers, *, with_probabilities: bool = False) -> Rows:
        chosen = self.scorer.most_probable(rows, workers)
        if not with_probabilities:
            return chosen
        return chosen._replace(values=self.scorer.scores_at(rows, chosen, workers, as_probabilities=True))

    def rank_and_decide(self, rows: Any, k: int, workers: Workers) -> tuple[Array, Rows]:
        """The most probable set is another inference than the best labels."""
        return self.scorer.top_k(rows, k, workers)[0], self.decide(rows, workers)

    def check(self) -> None:
        require(isinstance(self.scorer, JointScorer), "scorer")
        super().check()


@stored_as("State")
@dataclass(frozen=True, eq=False)
class State(Record):
    """Everything that a fitted estimator knows. Training replaces it whole, so a call that fails changes nothing."""

    settings: Any  # an unfitted copy of the estimator, as it was when last trained
    columns: Columns
    target: Target
    tallies: tuple[Tally, ...]  # still to be added up; none if the model has no sums, or was saved without them
    estimate: Estimate | None = None
    reading: Schema = field(default_factory=Schema)  # how the command line read the training files
    assigned: AssignedThresholds | None = None

    def __post_init__(self) -> None:
        if isinstance(self.reading, dict):
            object.__setattr__(self, "reading", Schema.of_format_1(self.reading))
        super().__post_init__()

    def extended(self, other: Self) -> Self:
        """Return the state of this one's rows and the other's, with the other's settings."""
        if not self.tallies or not other.tallies:
            raise ValueError(_NOT_TRAINABLE)
        columns, target = self.columns.joined(other.columns), self.target.joined(other.target)
        tallies = [*self.tallies, *other.tallies]
        # Only tallies of like size are added now. Adding each small batch to the whole would take quadratic time.
        while len(tallies) > 1 and 2 * tallies[-1].size > tallies[-2].size:
            tallies[-2:] = [tallies[-2].joined(tallies[-1], other.settings._sample_budget())]
        reading, assigned = self.reading.completed_by(other.reading), self._assigned_with(other)
        if assigned is not None:
            assigned.check_not_outgrown(target)
        return type(self)(other.settings, columns, target, tuple(tallies), None, reading, assigned)

    def _assigned_with(self, other: Self) -> AssignedThresholds | None:
        """Assigned thresholds stay, unless the `threshold` argument has been changed since."""
        if self.assigned is None:
            return other.assigned
        earlier = self.settings.threshold, self.assigned.argument
        if all(first_difference({"threshold": value}, {"threshold": other.settings.threshold}) for value in earlier):
            return other.assigned
        return self.assigned if other.assigned is None else self.assigned.merged(other.assigned)

    def estimated(self, workers: Workers) -> Estimate:
        """Return the estimate, which the first caller makes."""
        if self.estimate is None:
            # One lock for each process: a forked child must not wait for a thread that it does not have.
            with self.__dict__.setdefault(f"_lock_{os.getpid()}", threading.Lock()):
                if self.estimate is None:
                    estimate = self.settings._estimate(self.tally(), workers)
                    object.__setattr__(self, "estimate", estimate.with_assigned(self.assigned, self.target))
        assert self.estimate is not None
        return self.estimate

    def tally(self) -> Tally:
        """Return the sum over all training rows."""
        if not self.tallies:
            raise ValueError(_NOT_TRAINABLE)
        if len(tallies := self.tallies) > 1:
            join = partial(Tally.joined, sample_budget=self.settings._sample_budget())
            object.__setattr__(self, "tallies", tallies := (reduce(join, reversed(tallies)),))
        return replace(tallies[0], columns=self.columns, target=self.target)

    def estimated_as_in_format_1(self, workers: Workers) -> Self:
        """Return the state with the estimate that format 1's model makes of its sums."""
        return replace(self, estimate=replace(self, settings=self.settings._as_in_format_1()).estimated(workers))

    def for_saving(self, workers: Workers, *, trainable: bool) -> Self:
        self.estimated(workers)
        return replace(self, tallies=(self.tally(),) if trainable else ())

    def check(self) -> None:
        require(isinstance(self.columns, Columns) and isinstance(self.target, Target), "columns or target")
        require(isinstance(self.reading, Schema) and all(isinstance(tally, Tally) for tally in self.tallies), "state")
        require(isinstance(self.estimate, Estimate), "estimate")
        require(self.assigned is None or isinstance(self.assigned, AssignedThresholds), "assigned thresholds")
        assert self.estimate is not None
        shapes = {self.estimate.scorer.shape, *(tally.statistics.shape for tally in self.tallies)}
        require(shapes == {(self.target.size, self.columns.count)}, "number of labels or features")
        for tally in self.tallies:
            require(self.target.joined(tally.target).size == self.target.size, "labels of the counts")
            columns = self.columns.joined(tally.columns)
            require(not (self.columns.moves_to(columns) or tally.columns.moves_to(columns)), "categories of the counts")
        bounds = self.target.bounds if self.target.exclusive else None
        require(np.array_equal(self.estimate.scorer.bounds, bounds), "class bounds")  # type: ignore[arg-type]
        self.settings._check_settings()
        require(all(bool(tally.sample) == self.settings._needs_sample() for tally in self.tallies), "sample")
