"""A fitted model's state: the sums over its training rows, and what is estimated from them."""

import os
import threading
from dataclasses import field, replace
from functools import partial, reduce
from itertools import product
from typing import Any, Self

import numpy as np

from fastbayes._base.known_features import Estimate, estimated_on_known
from fastbayes._base.learner import Learner
from fastbayes._base.name_counts import NameCounts
from fastbayes._base.preparing import in_units_of_a_row, with_arranged_sample, with_imputed_labels
from fastbayes._base.settings import Settings
from fastbayes._calibration.assigned_thresholds import AssignedThresholds
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.fields import UNDECIDED, Roles, embedding_widths, is_role, merged_roles
from fastbayes._inputs.hashing import Hashing
from fastbayes._inputs.hashing_encoder import HashingEncoder
from fastbayes._inputs.raw import RawInput
from fastbayes._inputs.schema import Schema
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._statistics.base import LabelTotals, SufficientStatistics
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.kept_rows import KeptRows
from fastbayes._statistics.ledger import Ledger
from fastbayes._statistics.sample import BottomKSample
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import from_scipy, to_scipy
from fastbayes._support.errors import RowError, list_first
from fastbayes._support.params import first_difference
from fastbayes._support.records import Record, record, require, require_array
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label
from fastbayes._targets.target import Target

_NOT_TRAINABLE = (
    "this model was saved, pickled or sent from another process without its counts, "
    "which trainable=True (--trainable) keeps"
)


@record("State", summaries="tallies", parameters="estimate", schema="reading")
class State(Record):
    """Everything that a fitted estimator knows. Training replaces it whole, so a call that fails changes nothing."""

    settings: Settings
    # A blank state, which has seen no rows, has neither columns nor labels.
    columns: Columns = field(default_factory=lambda: Columns(0))
    target: Target = field(default_factory=lambda: Target("tags", ()))
    # Still to be added up. Empty if the model has no sums, or was saved without them.
    summaries: tuple[TrainingSummary, ...] = ()
    parameters: FittedParameters | None = None
    # The columns of text, and how the command line read the training files.
    schema: Schema = field(default_factory=Schema)
    assigned: AssignedThresholds | None = None
    # In the place of the summaries, when saved without them: the training rows of each label, and then of all.
    label_rows: Array | None = None
    n_rows: int | None = None  # that were learned with some weight, if that is known
    hashing: Hashing | None = None  # that made the features of texts
    roles: Roles = field(default_factory=dict)  # of the fields of records
    label_names: dict[Label, str] = field(default_factory=dict)  # each of which was counted as one more text
    was_stored_whole: bool = False  # whether it comes from a file or pickle that had its sums and rows
    is_checkpoint: bool = False  # whether rows were added since `fit`
    time_kind: str | None = None  # "numbers" or "timestamps", if the rows have times
    last_update: dict[str, Any] | None = None  # what the last `update` found

    @property
    def learner(self) -> Learner:
        return self.settings.learner

    @property
    def is_trainable(self) -> bool:
        """Whether it has ids, or was loaded with more than a plain file holds. It is then stored with all that."""
        return self.has_ids or (self.was_stored_whole and bool(self.summaries) and not self.learner.shows_sums())

    @property
    def ledgers(self) -> list[Ledger]:
        """The rows of each summary, if they have ids."""
        return [summary.sample for summary in self.summaries if isinstance(summary.sample, Ledger)]

    @property
    def has_ids(self) -> bool:
        return bool(self.ledgers)

    @property
    def has_times(self) -> bool:
        return self.time_kind is not None

    def check_same_keys(self, other: Self) -> None:
        """Refuse rows that cannot join these: either all have ids, and times of one kind, or none has."""
        if not self.summaries or not other.summaries:
            raise ValueError(_NOT_TRAINABLE)
        for name, mine, theirs in ("ids", self.has_ids, other.has_ids), ("times", self.has_times, other.has_times):
            if mine != theirs:
                cause = f"the model's rows have {name}, and these have none"
                raise RowError(name, 0, cause if mine else f"the model's rows have no {name}: fit it anew with them")
        if self.time_kind != other.time_kind:
            raise RowError("times", 0, f"these times are {other.time_kind}, but the model's are {self.time_kind}")
        for held, added in product(self.ledgers, other.ledgers):
            held.ids.check_same_type(added.ids)

    def counting_params(self) -> dict[str, object]:
        """Return the arguments that must not change between batches."""
        return (self.hashing.fields() if self.hashing else {}) | self.learner.counting_params()

    def text_encoder(self, workers: Workers) -> HashingEncoder:
        """Return the encoder of a model that is trained on texts."""
        assert self.hashing is not None
        return HashingEncoder(self.hashing, self.schema.text, self.roles, self.learner.counting.encoder, workers)

    def of_batch(self, batch: Batch, statistics: SufficientStatistics | None, workers: Workers) -> Self:
        """Fill a blank state with a batch and its statistics. It is estimated on first use."""
        # The model inside a tagger may be fitted to counts of another width, and no kernel checks a hashed column.
        hashing = self.hashing and replace(self.hashing, n_features=batch.columns.n_features)
        n_rows = int(np.count_nonzero(batch.weights))
        state = replace(self, columns=batch.columns, target=batch.target, n_rows=n_rows, hashing=hashing)
        state = replace(state, time_kind=batch.time_kind)
        if statistics is None:
            return state
        budget = self.learner.sample_budget()
        if batch.ids is not None:
            kept = KeptRows(Ledger.of(batch, workers))
        else:
            kept = KeptRows(None if budget is None else BottomKSample.of(batch, workers, budget))
        summary = self.learner.summarize(batch, statistics, workers)
        return replace(state, summaries=(replace(summary, kept=kept, is_weighted=bool((batch.weights != 1).any())),))

    def fitted_to(self, batch: Batch, workers: Workers) -> Self:
        """Estimate now, while the batch that holds all rows is at hand."""
        fit = partial(self.learner.fit, batch)
        return replace(self, parameters=self._estimated(fit, workers) if self.summaries else fit(None, workers))

    def with_schema(self, names: Array | None, schema: Schema) -> Self:
        """Keep how the training files were read, so that later files are read in the same way."""
        return replace(self, columns=replace(self.columns, names=names), schema=schema)

    def check_has_words(self, batch: Batch | None = None) -> None:
        """Refuse a finished fit of texts that are all empty. A model that fits clones gives its batch."""
        if self.hashing is None or embedding_widths(self.roles):
            return
        if self.summaries:
            statistics = self.summary().statistics
            n_stored = getattr(getattr(statistics, "by_set", statistics), "n_stored", None)
        else:
            n_stored = batch.X.X.nnz if batch and isinstance(batch.X, RawInput) else None
        if n_stored == 0:
            raise ValueError("no text has a word in it, so there is nothing to learn from: is it the right column?")

    def check_explainable(self) -> None:
        reason = self.learner.why_no_explain()
        if reason:
            raise ValueError(f"this {self.settings.kind.__name__} has no explain: {reason}")

    def check_late_labels(self, target: Target) -> None:
        reason = self.learner.why_no_late_labels(target)
        if reason:
            raise ValueError(
                f"new_labels='from_now' has no meaning for this {self.settings.kind.__name__}, as {reason}"
            )

    def _check_same_fields(self, other: Self) -> None:
        """Names are matched as the readers match them. Plain texts have none to compare."""
        mine, theirs = (
            {name.casefold(): state.roles.get(name, "joined text") for name in state.schema.text}
            for state in (self, other)
        )
        if mine and theirs and mine.keys() != theirs.keys():
            names = list_first(self.schema.text), list_first(other.schema.text)
            cause = "one model reads the texts in {}, and another those in {}".format(*names)
            raise ValueError(f"{cause}: fit both on columns of the same names")
        for name in mine.keys() & theirs.keys():
            roles = {mine[name], theirs[name]}
            if len(roles) > 1 and (UNDECIDED not in roles or "joined text" in roles):
                cause = f"the column {name!r} has the role {mine[name]!r} in one model, and {theirs[name]!r} in another"
                advice = "give it one type, or name it in categories"
                raise ValueError(f"{cause}: {'fit both with join_fields=True' if 'joined text' in roles else advice}")

    def extended(self, other: Self) -> Self:
        """Return the state of this one's rows and the other's, with the other's settings."""
        self.check_same_keys(other)
        self._check_same_fields(other)
        columns = self.columns.merged(other.columns)
        target = self.target.merged(other.target)
        summaries = [*self.summaries, *other.summaries]
        # Only summaries of like size are added now. Adding each small batch to the whole would take quadratic time.
        while len(summaries) > 1 and 2 * summaries[-1].size > summaries[-2].size:
            summaries[-2:] = [summaries[-2].merged(summaries[-1], other.learner.sample_budget() or 0)]
        schema = self.schema.completed_by(other.schema)
        assigned = self._assigned_with(other)
        if assigned is not None:
            assigned.check_fits_target(target)
        n_rows = None if self.n_rows is None or other.n_rows is None else self.n_rows + other.n_rows
        return replace(
            self,
            settings=other.settings,
            columns=columns,
            target=target,
            summaries=tuple(summaries),
            parameters=None,
            schema=schema,
            assigned=assigned,
            n_rows=n_rows,
            hashing=self.hashing or other.hashing,
            roles=merged_roles(self.roles, other.roles),
            was_stored_whole=self.was_stored_whole or other.was_stored_whole,
        )

    def scaled(self, factor: float) -> Self:
        """Multiply the weight of every row."""
        return replace(self, summaries=(self.summary().scaled(factor),), parameters=None)

    def _assigned_with(self, other: Self) -> AssignedThresholds | None:
        """Return the assigned thresholds of both states.

        This one's are dropped if the `threshold` argument has changed since.
        """
        if self.assigned is None:
            return other.assigned
        earlier = self.learner.threshold_rule().threshold, self.assigned.argument
        now = other.learner.threshold_rule().threshold
        if all(first_difference({"threshold": value}, {"threshold": now}) for value in earlier):
            return other.assigned
        return self.assigned if other.assigned is None else self.assigned.merged(other.assigned)

    def get_parameters(self, workers: Workers) -> FittedParameters:
        """Return the fitted parameters, which are estimated on first use."""
        if self.parameters is None:
            # One lock for each process: a forked child must not wait for a thread that it does not have.
            with self.__dict__.setdefault(f"_lock_{os.getpid()}", threading.Lock()):
                if self.parameters is None:
                    parameters = self._estimated(self.learner.estimate, workers)
                    if self.assigned is not None:
                        parameters = self.assigned.applied_to(parameters, self.target)
                    object.__setattr__(self, "parameters", parameters)
        assert self.parameters is not None
        return self.parameters

    def _estimated(self, estimate: Estimate, workers: Workers) -> FittedParameters:
        learner = self.learner
        summary = with_arranged_sample(self.summary(), learner, self.n_rows or 0, workers)
        names = NameCounts(self.hashing, learner, summary, workers)
        named = names.given(self.label_names)
        if not learner.is_default_model():
            return estimate(replace(summary, names=named), workers)
        own = names.own(self.label_names)
        summary = with_imputed_labels(summary, learner, workers)
        summary = in_units_of_a_row(summary, learner, partial(names.given_batch, self.label_names), workers)
        if own is not None:
            is_own_name = np.diff(own.indptr) > 0
            summary = summary.merged(summary.pseudo_rows(learner.summary_of(names.batch(own, is_own_name), workers)), 0)
            summary = replace(summary, is_own_name=is_own_name)
            named = own if named is None else from_scipy(to_scipy(named) + to_scipy(own))
        return estimated_on_known(estimate, replace(summary, names=named), workers)

    def summary(self) -> TrainingSummary:
        """Return the sum over all training rows."""
        if not self.summaries:
            raise ValueError(_NOT_TRAINABLE)
        summaries = self.summaries
        if len(summaries) > 1:
            budget = self.learner.sample_budget() or 0
            # The small ones, which are the later ones, are added first.
            summaries = (reduce(lambda later, earlier: earlier.merged(later, budget), reversed(summaries)),)
            object.__setattr__(self, "summaries", summaries)
        return replace(summaries[0], columns=self.columns, target=self.target)

    def for_saving(self, workers: Workers, *, trainable: bool) -> Self:
        """Run a pending estimate, and leave out the sums unless they are needed."""
        self.get_parameters(workers)
        if trainable or self.learner.shows_sums():
            summary = self.summary()
            if not trainable:  # the sums are shown, but a ledger is not
                summary = replace(summary, kept=replace(summary.kept, sample=None))
            return replace(self, summaries=(summary,), was_stored_whole=True, is_checkpoint=False)
        totals = self.label_totals()
        label_rows = None if totals is None else np.append(totals.label_weights, totals.total_weight)
        return replace(self, summaries=(), label_rows=label_rows, was_stored_whole=False, is_checkpoint=False)

    def label_totals(self) -> LabelTotals | None:
        """Return the training rows of each label. Clones lack them, and so do some files."""
        if self.summaries:
            return self.summary().statistics
        return None if self.label_rows is None else LabelTotals(self.label_rows[:-1], float(self.label_rows[-1]))

    def rows_by_label(self) -> LabelTotals | None:
        """As `label_totals`, without the labels' names, and with the weights scaled to a mean of 1."""
        totals = self.label_totals()
        if totals is None or not self.n_rows:
            return totals
        is_named = np.array([label in self.label_names for label in self.target.labels()], bool)
        scale = self.n_rows / max(totals.total_weight - len(self.label_names), 1e-12 * totals.total_weight)
        return LabelTotals(np.maximum(totals.label_weights - is_named, 0) * scale, float(self.n_rows))

    def check(self) -> None:
        require(isinstance(self.settings, Settings), "settings")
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
        require(self.parameters.known is None or self.learner.is_default_model(), "known features")
        shapes = {self.parameters.shape, *(summary.statistics.shape for summary in self.summaries)}
        require(shapes == {(self.target.n_labels, self.columns.n_features)}, "number of labels or features")
        for summary in self.summaries:
            require(self.target.merged(summary.target).n_labels == self.target.n_labels, "labels of the counts")
            columns = self.columns.merged(summary.columns)
            require(
                not (self.columns.moves_to(columns) or summary.columns.moves_to(columns)), "categories of the counts"
            )
        class_offsets = self.target.class_offsets if self.target.is_exclusive else None
        require(np.array_equal(self.parameters.scorer.class_offsets, class_offsets), "class offsets")  # type: ignore[arg-type]
        needs_sample = self.learner.sample_budget() is not None or self.has_ids
        require(len(self.ledgers) in (0, len(self.summaries)), "ids")
        require(
            self.time_kind in (None, "numbers", "timestamps") and isinstance(self.last_update, dict | None), "state"
        )
        require(all((s.sample.times is not None) == self.has_times for s in self.summaries if s.sample), "times")
        require(all(bool(summary.sample) == needs_sample for summary in self.summaries), "sample")
        if self.hashing is not None or self.label_names:
            require(isinstance(self.hashing, Hashing) and self.hashing.n_features == self.columns.n_features, "hashing")
        require(isinstance(self.roles, dict) and all(map(is_role, self.roles.values())), "roles of the fields")
        widths = {s.sample.vectors.shape[1] for s in self.summaries if s.sample and s.sample.vectors is not None}
        widths |= self.parameters.vector_widths
        require(len(widths | set(embedding_widths(self.roles).values())) < 2, "length of the vectors")
        require(all(isinstance(name, str) for name in self.roles), "names of the fields")
        require(isinstance(self.label_names, dict), "names of the labels")
        require(all(isinstance(name, str) for name in self.label_names.values()), "names of the labels")
