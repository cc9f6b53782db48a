"""What the earlier rows say of the labels that a later call brings."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastbayes._base.label_names import with_names, without_names
from fastbayes._base.replacing import Changes, ledger_of
from fastbayes._base.state import State
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.imputing import imputed_labels
from fastbayes._support.csr import to_scipy
from fastbayes._support.lookup import find
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label
from fastbayes._targets.target import Target

NEW_LABELS = ("auto", "absent_before", "from_now")
_FEWEST_ROWS_OF_A_BURST = 5
_FALSE_ALARMS = 1e-3  # the chance that any label of a random batch is taken for a burst is below this
_FEWEST_ORDINARY_ROWS = 100
_MOST_COHORTS = 16  # each costs time in every estimate, so "auto" starts no more


class Starts(NamedTuple):
    """How the labels start that have their first rows in a later call. Each flag is one of the merged target's."""

    target: Target
    is_new: Array
    is_unknown: Array  # the earlier rows were never checked for it
    is_undercounted: Array  # the earlier rows are unlabelled: some deserve it

    @property
    def is_late(self) -> Array:
        return self.is_unknown | self.is_undercounted

    def by_label(self) -> dict[Label, str]:
        ways = np.select([self.is_unknown, self.is_undercounted], ["from_now", "unlabelled_before"], "absent_before")
        labels = np.fromiter(self.target.labels(), object)
        return dict(zip(labels[self.is_new].tolist(), ways[self.is_new].tolist(), strict=True))


def starts_in(later: State, known: State, new_labels: str) -> Starts:
    """Decide how each new label starts. A label that had only a name is new."""
    target = known.target.merged(later.target)
    before, after = _label_weights(known, target), _label_weights(later, target)
    is_new = (before == 0) & (after > 0)
    nowhere = np.zeros_like(is_new)
    if new_labels == "from_now":
        is_listed = np.isin(np.arange(target.n_labels), known.target.positions_in(target))
        return Starts(target, is_new, is_new | ~is_listed, nowhere)
    if new_labels == "absent_before" or later.learner.why_no_late_labels(target):
        return Starts(target, is_new, nowhere, nowhere)
    is_burst = is_new & _are_many(after, later, known)
    if not is_burst.any():
        return Starts(target, is_new, nowhere, nowhere)
    is_ordinary = _is_ordinary(later, is_burst[later.target.positions_in(target)])
    # In time, topics come and go, and the calibrator sees that. Only a tag that old rows deserve is then late.
    if not is_ordinary or (known.has_times and later.learner.is_default_model()):
        is_burst &= _are_deserved(is_burst, later, known)
    if not is_ordinary:
        return Starts(target, is_new, nowhere, is_burst)
    cohorts = known.summary().kept.cohorts
    return Starts(target, is_new, is_burst & (cohorts is None or cohorts.size < _MOST_COHORTS), nowhere)


def with_starts(known: State, starts: Starts, workers: Workers) -> State:
    """Mark the earlier rows for the labels that start late."""
    if not starts.is_late.any():
        return known
    unnamed = without_names(known, workers)  # names are no earlier rows
    summary = unnamed.summary().widened(unnamed.columns, starts.target)
    kept = summary.kept
    if starts.is_unknown.any():
        kept = kept.with_unknown(starts.is_unknown, summary.statistics)
    if starts.is_undercounted.any():
        kept = kept.with_undercounted(starts.is_undercounted)
    marked = replace(unnamed, target=starts.target, summaries=(replace(summary, kept=kept),))
    return with_names(marked, known.label_names, workers)


def with_backfills(state: State, starts: Starts, changes: Changes) -> tuple[State, Starts]:
    """Take the unchecked rows as unlabelled for the late labels that corrections give to many of them.

    Only the rows that get such a label are corrected. If they alone counted as checked, it would seem far too common.
    The state's last rows are those of the later call, and their ids are not settled yet.
    """
    summary, ledger = state.summary(), ledger_of(state)
    cohorts = summary.kept.cohorts
    if cohorts is None or not changes.is_changed.any() or not state.learner.is_default_model():
        return state, starts
    late = summary.kept.late_labels()
    is_unknown, labels, of_rows = cohorts.is_unknown[:, late], to_scipy(ledger.labels)[:, late], ledger.main_cohorts()
    were_unknown = is_unknown[of_rows[changes.held_places(ledger, changes.is_changed)]]
    corrected = labels[-len(changes.is_changed) :][changes.is_changed]
    n_corrected, n_given = were_unknown.sum(axis=0), corrected.multiply(were_unknown).sum(axis=0)
    remaining = changes.remaining(ledger)
    n_checked = np.bincount(of_rows[remaining], minlength=cohorts.size) @ ~is_unknown - n_corrected
    n_others = remaining @ labels - n_given
    n_expected = n_corrected * (n_others + 1) / (n_checked + 1)
    is_backfilled = np.zeros(state.target.n_labels, bool)
    is_backfilled[late] = n_given >= np.maximum(np.maximum(2 * n_expected, n_others / 2), _FEWEST_ROWS_OF_A_BURST)
    if not is_backfilled.any():
        return state, starts
    kept = replace(summary.kept, cohorts=replace(cohorts, is_unknown=cohorts.is_unknown & ~is_backfilled))
    summary = replace(summary, kept=kept.with_undercounted(is_backfilled).tidied())
    moved = is_backfilled[starts.target.positions_in(state.target)]
    starts = starts._replace(is_unknown=starts.is_unknown & ~moved, is_undercounted=starts.is_undercounted | moved)
    return replace(state, summaries=(summary,)), starts


def _label_weights(state: State, wider: Target) -> Array:
    """Return the weight of each label's rows, without its name."""
    weights = np.zeros(wider.n_labels)
    for summary in state.summaries:
        weights[summary.target.positions_in(wider)] += summary.statistics.label_weights
    if state.label_names:
        named = find(np.fromiter(state.label_names, object), wider.classes[0])
        weights[named] = np.where(weights[named] > 1 + 1e-12, weights[named] - 1, 0)
    return weights


def _total_weight(state: State) -> float:
    return sum(summary.statistics.total_weight - summary.pseudo_weight for summary in state.summaries)


def _are_many(label_weights: Array, later: State, known: State) -> Array:
    """Flag the labels with so many rows that chance would hardly have put them all in the later call."""
    weight = _total_weight(later) or 1
    n_rows = label_weights * (later.n_rows or 0) / weight
    surprise = n_rows * np.log1p(_total_weight(known) / weight)
    return (n_rows > _FEWEST_ROWS_OF_A_BURST - 0.5) & (surprise > np.log(len(label_weights) / _FALSE_ALARMS))


def _is_ordinary(later: State, is_burst: Array) -> bool:
    """Return whether the rows are a batch of all sorts, rather than examples that were picked for some labels."""
    summary = later.summary()
    sample = summary.sample
    if sample is None:
        share = summary.statistics.label_weights[is_burst].sum() / _total_weight(later)
    else:
        share = np.average(to_scipy(sample.labels) @ is_burst > 0, weights=sample.weights)
    return bool(share < 0.75 and (1 - share) * (later.n_rows or 0) >= _FEWEST_ORDINARY_ROWS)


def _are_deserved(is_burst: Array, later: State, known: State) -> Array:
    """Flag the labels that more rows seem to deserve than have them. Only the default model can tell."""
    if not later.learner.is_default_model():
        return np.zeros_like(is_burst)
    budget = later.learner.sample_budget() or 0
    summary = known.summary().merged(later.summary(), budget)
    sample = summary.sample
    assert sample is not None
    imputed = imputed_labels(sample, is_burst, summary.target)
    n_imputed, n_examples = (np.bincount(rows.indices, minlength=len(is_burst)) for rows in (imputed, sample.labels))
    return n_imputed > n_examples / 2
