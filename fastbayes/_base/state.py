"""A fitted model's state: the sums over its training rows, and what is estimated from them."""

import os
import threading
from dataclasses import field, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Self

import numpy as np

from fastbayes._calibration.assigned_thresholds import AssignedThresholds
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.schema import Schema
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._statistics.base import LabelTotals
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.params import first_difference
from fastbayes._support.records import Record, record, require, require_array
from fastbayes._support.threads import Workers
from fastbayes._targets.target import Target

if TYPE_CHECKING:
    from fastbayes._base.classifier import Classifier

_NOT_TRAINABLE = "this model was loaded from a file without its counts, which trainable=True (--trainable) keeps"


@record("State", estimator="settings", summaries="tallies", parameters="estimate", schema="reading")
class State(Record):
    """Everything that a fitted estimator knows. Training replaces it whole, so a call that fails changes nothing."""

    estimator: "Classifier"  # an unfitted copy of the estimator, as it was when last trained
    columns: Columns
    target: Target
    # Still to be added up. Empty if the model has no sums, or was saved without them.
    summaries: tuple[TrainingSummary, ...]
    parameters: FittedParameters | None = None
    schema: Schema = field(default_factory=Schema)  # how the command line read the training files
    assigned: AssignedThresholds | None = None
    # In the place of the summaries, when saved without them: the training rows of each label, and then of all.
    label_rows: Array | None = None
    n_rows: int | None = None  # that were learned with some weight. A model of format 1 does not know.

    def __post_init__(self) -> None:
        if isinstance(self.schema, dict):
            object.__setattr__(self, "schema", Schema.of_format_1(self.schema))
        super().__post_init__()

    def extended(self, other: Self) -> Self:
        """Return the state of this one's rows and the other's, with the other's settings."""
        if not self.summaries or not other.summaries:
            raise ValueError(_NOT_TRAINABLE)
        columns = self.columns.merged(other.columns)
        target = self.target.merged(other.target)
        summaries = [*self.summaries, *other.summaries]
        # Only summaries of like size are added now. Adding each small batch to the whole would take quadratic time.
        while len(summaries) > 1 and 2 * summaries[-1].size > summaries[-2].size:
            summaries[-2:] = [summaries[-2].merged(summaries[-1], other.estimator._sample_budget())]
        schema = self.schema.completed_by(other.schema)
        assigned = self._assigned_with(other)
        if assigned is not None:
            assigned.check_fits_target(target)
        n_rows = None if self.n_rows is None or other.n_rows is None else self.n_rows + other.n_rows
        return type(self)(other.estimator, columns, target, tuple(summaries), None, schema, assigned, None, n_rows)

    def extended_from_now(self, other: Self) -> Self:
        """As `extended`, but this one's rows were never checked for the labels whose first rows the other brings."""
        if not self.summaries or not other.summaries:
            raise ValueError(_NOT_TRAINABLE)
        target = self.target.merged(other.target)
        is_new = np.ones(target.n_labels, bool)
        is_new[self.target.positions_in(target)] = False
        is_new |= ~self._has_rows(target) & other._has_rows(target)
        if not is_new.any():
            return self.extended(other)
        summary = self.summary().widened(self.columns, target).with_unknown(is_new)
        return replace(self, target=target, summaries=(summary,)).extended(other)

    def scaled(self, factor: float) -> Self:
        """Multiply the weight of every row. A factor of 0 leaves the columns and labels, and no rows."""
        summaries = (self.summary().scaled(factor),)
        return replace(self, summaries=summaries, parameters=None, n_rows=self.n_rows if factor else 0)

    def _has_rows(self, wider: Target) -> Array:
        has_rows = np.zeros(wider.n_labels, bool)
        for summary in self.summaries:
            has_rows[summary.target.positions_in(wider)] |= summary.statistics.label_weights > 0
        return has_rows

    def _assigned_with(self, other: Self) -> AssignedThresholds | None:
        """Return the assigned thresholds of both states.

        This one's are dropped if the `threshold` argument has changed since.
        """
        if self.assigned is None:
            return other.assigned
        earlier = self.estimator.threshold, self.assigned.argument
        if all(first_difference({"threshold": value}, {"threshold": other.estimator.threshold}) for value in earlier):
            return other.assigned
        return self.assigned if other.assigned is None else self.assigned.merged(other.assigned)

    def get_parameters(self, workers: Workers) -> FittedParameters:
        """Return the fitted parameters, which are estimated on first use."""
        if self.parameters is None:
            # One lock for each process: a forked child must not wait for a thread that it does not have.
            with self.__dict__.setdefault(f"_lock_{os.getpid()}", threading.Lock()):
                if self.parameters is None:
                    parameters = self.estimator._estimate(self.summary(), workers)
                    if self.assigned is not None:
                        parameters = self.assigned.applied_to(parameters, self.target)
                    object.__setattr__(self, "parameters", parameters)
        assert self.parameters is not None
        return self.parameters

    def summary(self) -> TrainingSummary:
        """Return the sum over all training rows."""
        if not self.summaries:
            raise ValueError(_NOT_TRAINABLE)
        summaries = self.summaries
        if len(summaries) > 1:
            join = partial(TrainingSummary.merged, sample_budget=self.estimator._sample_budget())
            summaries = (reduce(join, reversed(summaries)),)
            object.__setattr__(self, "summaries", summaries)
        return replace(summaries[0], columns=self.columns, target=self.target)

    def estimated_as_in_format_1(self, workers: Workers) -> Self:
        """Return the state with the estimate that format 1's model makes of its sums."""
        return replace(
            self, parameters=replace(self, estimator=self.estimator._as_in_format_1()).get_parameters(workers)
        )

    def for_saving(self, workers: Workers, *, trainable: bool) -> Self:
        self.get_parameters(workers)
        if trainable:
            return replace(self, summaries=(self.summary(),))
        totals = self.label_totals()
        label_rows = None if totals is None else np.append(totals.label_weights, totals.total_weight)
        return replace(self, summaries=(), label_rows=label_rows)

    def label_totals(self) -> LabelTotals | None:
        """Return the training rows of each label. Clones, and a file of format 1 without its counts, lack them."""
        if self.summaries:
            return self.summary().statistics
        return None if self.label_rows is None else LabelTotals(self.label_rows[:-1], float(self.label_rows[-1]))

    def check(self) -> None:
        require(isinstance(self.columns, Columns) and isinstance(self.target, Target), "columns or target")
        require(
            isinstance(self.schema, Schema) and all(isinstance(summary, TrainingSummary) for summary in self.summaries),
            "state",
        )
        require(isinstance(self.parameters, FittedParameters), "estimate")
        require(isinstance(self.n_rows, int | None), "number of rows")
        require(self.assigned is None or isinstance(self.assigned, AssignedThresholds), "assigned thresholds")
        if self.label_rows is not None:
            require_array(self.label_rows, np.float64, (self.target.n_labels + 1,), "rows of the labels")
            require((self.label_rows >= 0).all() and self.label_rows[-1] > 0, "rows of the labels")
        assert self.parameters is not None
        shapes = {self.parameters.scorer.shape, *(summary.statistics.shape for summary in self.summaries)}
        require(shapes == {(self.target.n_labels, self.columns.n_features)}, "number of labels or features")
        for summary in self.summaries:
            require(self.target.merged(summary.target).n_labels == self.target.n_labels, "labels of the counts")
            columns = self.columns.merged(summary.columns)
            require(
                not (self.columns.moves_to(columns) or summary.columns.moves_to(columns)), "categories of the counts"
            )
        class_offsets = self.target.class_offsets if self.target.is_exclusive else None
        require(np.array_equal(self.parameters.scorer.class_offsets, class_offsets), "class offsets")  # type: ignore[arg-type]
        self.estimator._check_params()
        require(all(bool(summary.sample) == self.estimator._needs_sample() for summary in self.summaries), "sample")
