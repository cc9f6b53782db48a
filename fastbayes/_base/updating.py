"""Add the rows of a later call to a state."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from fastbayes._base.matching import matched_states
from fastbayes._base.new_labels import Starts, starts_in, with_backfills, with_starts
from fastbayes._base.reading import Given
from fastbayes._base.replacing import Changes, changes_by, ledger_of, news_in, with_one_row_an_id, without_replaced
from fastbayes._base.state import State
from fastbayes._base.trial import Trial
from fastbayes._statistics.batch import Batch
from fastbayes._support.errors import list_first
from fastbayes._support.params import first_difference
from fastbayes._support.threads import Workers

Count = Callable[[Given, State | None], tuple[State, Batch] | None]


class Update:
    """The batches of one call. Rows that share an id are settled among them all, wherever the batches were cut."""

    def __init__(self, known: State | None, count: Count, workers: Workers, *, is_measured: bool) -> None:
        self._known = known
        self._later: State | None = None
        self._count = count
        self._workers = workers
        self._trial = Trial(known, workers) if known and is_measured else None
        self._is_measured = is_measured
        self.is_open = True

    def add(
        self, X: Any, y: Any, sample_weight: Any = None, *, classes: Any = None, ids: Any = None, times: Any = None
    ) -> Self:
        """Take a batch. The arguments are those of `fit`."""
        if not self.is_open:
            raise ValueError("this update has ended: add its batches inside the `with` block")
        counted = self._count(Given(X, y, sample_weight, classes, ids, times), self._later or self._known)
        if counted is None:
            return self
        state, batch = counted
        if self._known:
            self._known.check_same_keys(state)
        if self._later:
            state = State.extended(*matched_states([self._later, state], self._workers))
        if self._trial and not state.has_ids:
            self._trial.add_unless_held(batch)
        self._later = state
        return self

    def result(self, new_labels: str | None) -> State | None:
        """Return the state of the known rows and these. None acts as "absent_before", but warns of a burst."""
        known, workers = self._known, self._workers
        if self._later is None:
            return known and self._with_report(known, _all_added(0), None)
        later = with_one_row_an_id(self._later, workers)
        if new_labels == "from_now":
            later.check_late_labels(later.target)
        changes = _all_added(later.n_rows or 0)
        if known is None:
            later.learner.check_data(later.columns, later.target)
            return self._with_report(replace(later, is_checkpoint=True), changes, None)
        known, later = matched_states([known, later], workers)
        if later.has_ids:
            changes = changes_by(later, known)
            if self._trial:
                self._trial.add(ledger_of(later).as_batch(later.columns, later.target), changes.is_added)
        starts = self._starts(later, known, changes, new_labels)
        state = (with_starts(known, starts, workers) if starts else known).extended(later)
        if changes.replaces_rows:
            if starts and new_labels == "auto":
                state, starts = with_backfills(state, starts, changes)
            are_checked = starts and new_labels == "from_now" and starts.is_unknown.any()
            state = without_replaced(state, changes.with_repeats_replaced() if are_checked else changes, workers)
        state.learner.check_data(state.columns, state.target)
        if not changes.is_news.any() and _has_same_estimate(state, known):
            state = replace(state, parameters=known.parameters)
        return self._with_report(replace(state, is_checkpoint=True), changes, starts)

    def warn(self) -> None:
        """Say what the rows showed to be wrong."""
        if self._trial is None:
            return
        promise = self._trial.broken_promise()
        if promise is not None:
            seen = f"the model's precision on these rows was {self._trial.measures()['precision']:.3f}"
            advice = "" if self._trial.known.has_times else "; if rows change with time, fit it with times= (--time)"
            warnings.warn(f"min_precision={promise:g} was not kept: {seen}{advice}", stacklevel=5)

    def _starts(self, later: State, known: State, changes: Changes, new_labels: str | None) -> Starts | None:
        """Rows that are sent again as they were say nothing of a new label: an export may hold all old rows."""
        may_warn = new_labels is None and known.parameters is not None
        is_marked = self._is_measured or new_labels not in (None, "absent_before")
        if not (may_warn or is_marked) or (later.has_ids and not changes.is_news.any()):
            return None
        news = news_in(later, changes, self._workers)
        if may_warn:
            _warn_of_bursts(starts_in(news, known, "auto"))
        return starts_in(news, known, new_labels or "absent_before") if is_marked else None

    def _with_report(self, state: State, changes: Changes, starts: Starts | None) -> State:
        if not self._is_measured:
            return state
        trial = self._trial or Trial(state, self._workers)
        report = {
            "added": int(changes.is_added.sum()),
            "replaced": int(changes.is_changed.sum()),
            "unchanged": int((~changes.is_news).sum()),
            "conflicting": trial.n_conflicting,
            "new_labels": starts.by_label() if starts else {},
        }
        return replace(state, last_update=report | trial.measures())


def _has_same_estimate(state: State, known: State) -> bool:
    """Rows that were all held already can still bring other weights, labels or settings."""
    return (
        known.has_ids
        and state.target.n_labels == known.target.n_labels
        and not first_difference(state.settings.params(), known.settings.params())
        and np.array_equal(ledger_of(state).weights, ledger_of(known).weights)
    )


def _all_added(n_rows: int) -> Changes:
    return Changes(np.ones(n_rows, bool), *np.zeros((2, n_rows), bool))


def _warn_of_bursts(starts: Starts) -> None:
    if starts.is_late.any():
        labels = list_first(starts.target.classes[0][starts.is_late])
        cause = f"the new labels {labels} have many rows here, and partial_fit takes all earlier rows to lack them"
        warnings.warn(f"{cause}: use update, or say new_labels='absent_before'", stacklevel=6)
