"""The names of labels, each of which is counted as one more text with that label.

They are pseudo-rows: counted like rows, but kept out of the sample. They do not look like the rows that will be scored,
so refining and calibrating on them would mislead the model.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastbayes._base.forgetting import forget_batch
from fastbayes._base.reading import Given, read_batch
from fastbayes._base.state import State
from fastbayes._inputs.texts import in_chunks
from fastbayes._statistics.batch import Batch
from fastbayes._support.csr import entries_where, one_label_each, to_scipy
from fastbayes._support.errors import RowError, list_first
from fastbayes._support.lookup import composed, find, find_named, with_twins_composed
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label, SparseMatrix
from fastbayes._targets.target import Target

LabelNames = Mapping[Label, str]
NameRows = Sequence[tuple[Label, str]]


def checked_names(label_names: Any) -> dict[Label, str]:
    if not isinstance(label_names, Mapping):
        raise ValueError(f"label_names must be {{label: name}}, not {type(label_names).__name__}")
    names: dict[Label, str] = {}
    for label, name in label_names.items():
        plain = label.item() if isinstance(label, np.generic) else label
        if not isinstance(plain, str | int):
            raise ValueError(f"label_names: the label {label!r:.60} is neither a text nor a whole number")
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"label_names: the name of {label!r:.60} must be a text, not {name!r:.60}")
        names[plain] = str(name)
    return names


def with_names(state: State, given: LabelNames, workers: Workers) -> State:
    """Learn the names that are new, in the place of any that they replace."""
    known = state.label_names
    new = {label: name for label, name in _spelled_as(list(given.items()), state.target) if known.get(label) != name}
    if not new:
        return state
    _check_labels(list(new), state.target)
    state = _learned(state, list(new.items()), 1.0, workers)
    state = _forgotten(state, [(label, known[label]) for label in new if label in known], workers)
    return replace(state, label_names=known | new)


def without_names(state: State, workers: Workers) -> State:
    return replace(_forgotten(state, list(state.label_names.items()), workers), label_names={})


def with_merged_names(state: State, of_parts: Iterable[LabelNames], workers: Workers) -> State:
    """Make a merged state forget the names that more than one of its parts had."""
    names: dict[Label, str] = {}
    for part in of_parts:
        repeated = [(label, name) for label, name in part.items() if label in names]
        for label, name in repeated:
            if name != names[label]:
                raise ValueError(f"the label {label!r} is named {names[label]!r} in one model and {name!r} in another")
        state = _forgotten(state, repeated, workers)
        names |= part
    return replace(state, label_names=names)


def with_restored_names(state: State, lost_weight: float, workers: Workers) -> State:
    """Give the names back the weight that a decay took from them."""
    if not (state.label_names and lost_weight):
        return state
    return _learned(state, list(state.label_names.items()), lost_weight, workers)


def with_relabelled_names(state: State, changes: Mapping[Label, Label], workers: Workers) -> State:
    """Move the names of a relabelled state, and make it forget those that no label has now.

    Of labels that are joined, the one that is not renamed keeps its name; or else the first in `changes`.
    """
    names = {composed(label): name for label, name in state.label_names.items()}
    changes = {composed(old): composed(new) for old, new in changes.items()}
    kept = {label: name for label, name in names.items() if changes.get(label, label) == label}
    spare: list[tuple[Label, str]] = []
    for old, new in changes.items():
        if old in names and new != old:
            if new is None or new in kept:
                spare.append((new, names[old]))
            else:
                kept[new] = names[old]
    kept = dict(_spelled_as(list(kept.items()), state.target))
    return replace(_forgotten(state, _spelled_as(spare, state.target), workers), label_names=checked_names(kept))


def _spelled_as(names: NameRows, target: Target) -> NameRows:
    """Give each label the Unicode spelling that it has in the target."""
    labels = with_twins_composed(np.fromiter((label for label, _ in names), object))
    found = find_named(labels, target.classes[0])
    known = target.classes[0][found[found >= 0]].tolist()
    for place, label in zip(np.flatnonzero(found >= 0), known, strict=True):
        labels[place] = label if isinstance(label, str) else labels[place]
    return list(zip(labels.tolist(), (name for _, name in names), strict=True))


def _learned(state: State, names: NameRows, weight: float, workers: Workers) -> State:
    batch = _batch_of(names, weight, state, workers)
    summaries = (state.pseudo_rows(batch, workers),)
    added = State(state.settings, batch.columns, batch.target, summaries, n_rows=0, time_kind=state.time_kind)
    state = state.extended(added)
    state.learner.check_data(state.columns, state.target)
    return state


def _forgotten(state: State, names: NameRows, workers: Workers) -> State:
    return forget_batch(state, _batch_of(names, 1.0, state, workers), workers, are_pseudo_rows=True) if names else state


def _batch_of(names: NameRows, weight: float, state: State, workers: Workers) -> Batch:
    labels, texts = map(list, zip(*names, strict=True))
    assert state.hashing is not None
    try:
        counts = state.hashing.counts(in_chunks(texts), workers)
    except RowError as error:
        raise ValueError(f"label_names: the name of {labels[error.row]!r:.60}: {error.cause}") from None
    y = _as_target(labels, state.target)
    batch = read_batch(Given(counts, y, weight), state.learner.counting.encoder, state, workers)
    assert batch is not None
    return batch


def _check_labels(labels: list[Label], target: Target) -> None:
    if target.kind == "multidimensional":
        raise ValueError("label_names has no meaning for a multi-dimensional target")
    known = target.classes[0]
    odd = [label for label in labels if len(known) and isinstance(label, str) != isinstance(known[0], str)]
    if odd:
        raise ValueError(f"label_names has {list_first(odd)}, but the labels are such as {list_first(known, 3)}")


def _as_target(labels: list[Label], target: Target) -> SparseMatrix | Sequence[object]:
    """Return y, in the form of the model's target, for a row with each label. A row with None has no label."""
    if target.kind == "tags":
        return [{label} - {None} for label in labels]
    if target.kind == "single":
        return labels
    positions = find(np.fromiter(labels, object), target.classes[0])
    unknown = [label for label, position in zip(labels, positions, strict=True) if position < 0 and label is not None]
    if unknown:
        raise ValueError(f"label_names has {list_first(unknown)}, for which the 0/1 matrix has no column")
    return to_scipy(entries_where(one_label_each(positions, target.n_labels), positions >= 0))
