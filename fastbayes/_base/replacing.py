"""Replace and remove rows by their ids.

The rows that remain are counted anew. That is a small part of the estimate that follows, and it leaves no trace of
the others, as the rounding of a subtraction would.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fastbayes._base.forgetting import without_emptied
from fastbayes._base.label_names import with_names
from fastbayes._base.state import State
from fastbayes._inputs.row_keys import Ids
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import SufficientStatistics
from fastbayes._statistics.ledger import Ledger
from fastbayes._statistics.sample import hash_labelled_rows
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import read_only
from fastbayes._support.threads import Workers


class Changes(NamedTuple):
    """What each row of a later call does to a model."""

    is_added: Array  # its id is new
    is_changed: Array  # it differs from the row that the model holds, and is not older
    is_repeated: Array  # it equals the row that the model holds, but perhaps in its weight

    @property
    def is_news(self) -> Array:
        return self.is_added | self.is_changed

    @property
    def replaces_rows(self) -> bool:
        return not self.is_added.all()

    def with_repeats_replaced(self) -> "Changes":
        return Changes(self.is_added, self.is_changed | self.is_repeated, np.zeros_like(self.is_repeated))

    def held_places(self, ledger: Ledger, is_wanted: Array) -> Array:
        """Return where some rows' ids first stand in a ledger whose last rows are those of the later call."""
        return ledger.ids.taken(len(ledger.ids) - len(is_wanted) + np.flatnonzero(is_wanted)).places_in(ledger.ids)

    def remaining(self, ledger: Ledger) -> Array:
        """Flag the rows of such a ledger that stay."""
        is_kept = np.r_[np.ones(len(ledger.ids) - len(self.is_added), bool), self.is_news]
        is_kept[self.held_places(ledger, self.is_changed)] = False
        return is_kept


def ledger_of(state: State) -> Ledger:
    ledger = state.summary().sample
    assert isinstance(ledger, Ledger)
    return ledger


def with_one_row_an_id(state: State, workers: Workers) -> State:
    """Settle the rows of one call or merge that share an id."""
    if not state.has_ids:
        return state
    ledger = ledger_of(state)
    settled = ledger.with_one_row_an_id(state.target.is_exclusive, workers)
    if settled is ledger:
        return state
    hashes = hash_labelled_rows(settled.as_batch(state.columns, state.target), workers)
    return _recounted(state, settled.with_hashes(hashes), workers)


def changes_by(later: State, known: State) -> Changes:
    """Compare the rows of a later call, which has one for each id, with those that are held."""
    rows = ledger_of(later)
    is_added = np.ones(len(rows.ids), bool)
    is_changed, is_repeated = np.zeros((2, len(rows.ids)), bool)
    for held in known.ledgers:
        places = held.ids.places_in(rows.ids)
        old = np.flatnonzero(places >= 0)
        new = places[old]
        is_older = rows.times[new] < held.times[old] if rows.times is not None and held.times is not None else False
        is_revived = (held.weights[old] == 0) & (rows.weights[new] > 0)  # it may be the first row of a label
        is_same = (rows.hashes[new] == held.hashes[old]) & ~is_revived
        is_added[new] = False
        is_changed[new] = ~(is_same | is_older)
        is_repeated[new] = is_same
    return Changes(is_added, is_changed, is_repeated)


def news_in(later: State, changes: Changes, workers: Workers) -> State:
    """Return the state of a later call without the rows that only repeat held ones, or are older."""
    if changes.is_news.all():
        return later
    return _recounted(later, ledger_of(later).taken(np.flatnonzero(changes.is_news)), workers)


def without_replaced(state: State, changes: Changes, workers: Workers) -> State:
    """Settle the ids of a state whose last rows are those of a later call.

    A repeated row brings only its weight. It does not count as checked for the labels that started since it came.
    """
    ledger = ledger_of(state)
    weights = ledger.weights.copy()
    weights[changes.held_places(ledger, changes.is_repeated)] = weights[-len(changes.is_added) :][changes.is_repeated]
    return _with_only(state, replace(ledger, weights=weights).taken(np.flatnonzero(changes.remaining(ledger))), workers)


def without_ids(state: State, ids: Ids, workers: Workers) -> tuple[State, Array]:
    """Remove rows. Return also where the ids stand that were not held."""
    ledger = ledger_of(state)
    ledger.ids.check_same_type(ids)
    places = ledger.ids.places_in(ids)
    is_held = np.isin(ids.places_in(ids), places)
    if is_held.any():
        if not ledger.weights[places < 0].any():
            raise ValueError("forget would leave the model without rows: fit a new one")
        # The last update's report may name a tag that only these rows had.
        state = replace(_with_only(state, ledger.taken(np.flatnonzero(places < 0)), workers), last_update=None)
    return state, np.flatnonzero(~is_held)


def _with_only(state: State, ledger: Ledger, workers: Workers) -> State:
    rest = _recounted(state, ledger, workers)
    if rest.target.n_labels < state.target.n_labels and rest.learner.params_by_label(rest.target):
        rest.get_parameters(workers)  # priors or thresholds for a label that is gone are refused now
    return rest


def _recounted(state: State, ledger: Ledger, workers: Workers) -> State:
    """Return the state of the ledger's rows, which are numbered as the state's are."""
    whole = state.summary()
    batch = ledger.as_batch(whole.columns, whole.target)
    rest = state.learner.summary_of(batch, workers)
    if whole.statistics.categories_seen():  # numbered categories keep their places, until the empty ones are dropped
        rest = replace(rest, statistics=rest.statistics + whole.scaled(0).statistics)
    kept = whole.kept.recounted(ledger, batch, partial(state.learner.counting.count, workers=workers))
    rest = replace(rest, kept=kept, is_weighted=bool((ledger.weights != 1).any()))
    n_rows = int(np.count_nonzero(ledger.weights))
    unnamed = replace(state, summaries=(rest,), parameters=None, label_names={}, n_rows=n_rows)
    state = with_names(unnamed, state.label_names, workers)
    rest = state.summary()
    before, after = _with_weightless(whole, state, workers), _with_weightless(rest, state, workers)
    rest = without_emptied(rest, before, after)
    return replace(state, columns=rest.columns, target=rest.target, summaries=(rest,))


def _with_weightless(summary: TrainingSummary, state: State, workers: Workers) -> SufficientStatistics:
    """Count the rows of weight 0 too. As in a fit, their labels and categories are the model's while they are held."""
    assert summary.sample is not None
    weightless = np.flatnonzero(summary.sample.weights == 0)
    if not len(weightless):
        return summary.statistics
    batch = summary.sample.taken(weightless).as_batch(summary.columns, summary.target)
    batch = batch._replace(weights=read_only(np.ones(len(weightless))))
    return summary.statistics + state.learner.counting.count(batch, workers)
