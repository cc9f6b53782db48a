"""A fitted model's state: the sums over its training rows, and what is estimated from them."""

import os
import threading
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, Self

import numpy as np

from fastbayes._calibration.assigned_thresholds import AssignedThresholds
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.schema import Schema
from fastbayes._scoring.fitted_parameters import Estimate
from fastbayes._statistics.summary import Tally
from fastbayes._support.params import first_difference
from fastbayes._support.records import Record, require
from fastbayes._support.stored_names import stored_as
from fastbayes._support.threads import Workers
from fastbayes._targets.target import Target

_NOT_TRAINABLE = "this model was loaded from a file without its counts, which trainable=True (--trainable) keeps"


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
                    if self.assigned is not None:
                        estimate = self.assigned.applied_to(estimate, self.target)
                    object.__setattr__(self, "estimate", estimate)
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
