"""Give states and batches the same order of Y's columns, and one Unicode spelling of each label and category."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastbayes._base.label_names import with_relabelled_names
from fastbayes._base.relabelling import with_labels_moved
from fastbayes._base.state import State
from fastbayes._inputs.columns import sorted_categories
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.batch import Batch
from fastbayes._support.csr import as_ones, make_csr, with_columns_joined
from fastbayes._support.lookup import find, find_named
from fastbayes._support.threads import Workers
from fastbayes._targets.matching import Move, in_column_order, in_known_spelling, in_one_spelling


def matched_states(states: Sequence[State], workers: Workers) -> list[State]:
    """Prepare states to be added up. The first one's order holds."""
    first = states[0]
    states = [_moved(state, in_column_order(state.target, first.target), workers) for state in states]
    moves = in_one_spelling([state.target for state in states])
    return [_moved(state, move, workers) for state, move in zip(states, moves, strict=True)]


def with_matched_categories(states: Sequence[State], workers: Workers) -> list[State]:
    """Spell each state's categories as those before it do. Only a state of an old format has decomposed ones."""
    matched = [states[0]]
    known = dict(states[0].columns.categories)
    for state in states[1:]:
        own = state.columns.categories
        spelled = {f: _spelled_as(values, known.get(f, values)) for f, values in own.items()}
        changed = {f: sorted_categories(values) for f, values in spelled.items() if (values != own[f]).any()}
        if changed:
            columns = replace(state.columns, categories=own | changed)
            moves = {f: find(spelled[f], values) for f, values in changed.items()}
            positions = np.arange(state.target.n_labels)
            summary = state.summary().moved(columns, moves, state.target, positions)
            state = replace(state, columns=columns, summaries=(summary,))
            state = _moved(state, (state.target, positions), workers)  # which hashes the sample anew
        known |= {f: sorted_categories([*known.get(f, ()), *values]) for f, values in spelled.items()}
        matched.append(state)
    return matched


def matched_for_forgetting(state: State, batch: Batch, workers: Workers) -> tuple[State, Batch]:
    """Give a batch the state's order and spellings. A state of an old format may have twins, which are joined."""
    (state,) = matched_states([state], workers)
    for match in in_column_order, in_known_spelling:
        if move := match(batch.target, state.target):
            target, positions = move
            labels = make_csr(*as_ones(with_columns_joined(batch.labels, positions, target.n_labels)))
            batch = batch._replace(labels=labels, target=target)
    return state, batch


def _moved(state: State, move: Move | None, workers: Workers) -> State:
    if move is None:
        return state
    target, positions = move
    # Only twins are joined here. Hardly any row has a label in both spellings, so the sums of their counts are right.
    moved = with_labels_moved(state, target, positions, workers, approximate=True)
    return with_relabelled_names(moved, {}, workers) if state.label_names else moved


def _spelled_as(values: Array, known: Array) -> Array:
    """Return the values in their known spellings. Twins among the values stay apart."""
    found = find_named(values, known)
    spelled = values.copy()
    is_alone = (found >= 0) & (np.bincount(found + 1)[found + 1] == 1)
    spelled[is_alone] = known[found[is_alone]]
    return spelled
