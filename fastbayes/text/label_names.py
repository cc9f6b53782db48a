"""The names of labels, each of which is counted as one more text with that label."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fastbayes._base.classifier import Classifier
from fastbayes._base.pseudo_rows import add_pseudo_rows, forget_pseudo_rows
from fastbayes._support.csr import entries_where, one_label_each, to_scipy
from fastbayes._support.errors import RowError, list_first
from fastbayes._support.lookup import find
from fastbayes._support.types import Label, SparseMatrix
from fastbayes._targets.target import Target
from fastbayes.text.hasher import TextHasher

LabelNames = Mapping[Label, str]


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


def name_rows(
    names: LabelNames, hasher: TextHasher, target: Target
) -> tuple[SparseMatrix, SparseMatrix | Sequence[object]]:
    """Return X and y of a row for each name. y has the form of the model's target."""
    labels = list(names)
    try:
        counts = hasher.transform(list(names.values()))
    except RowError as error:
        raise ValueError(f"label_names: the name of {labels[error.row]!r:.60}: {error.cause}") from None
    known = target.classes[0]
    odd = [label for label in labels if len(known) and isinstance(label, str) != isinstance(known[0], str)]
    if target.kind == "multidimensional":
        raise ValueError("label_names has no meaning for a multi-dimensional target")
    if odd:
        raise ValueError(f"label_names has {list_first(odd)}, but the labels are such as {list_first(known, 3)}")
    return counts, _as_target(labels, target)


def learn_names(model: Classifier, hasher: TextHasher, known: LabelNames, given: LabelNames) -> dict[Label, str]:
    """Teach the model the names that are new, in the place of any that they replace. Return all that it then knows."""
    new = {label: name for label, name in given.items() if known.get(label) != name}
    if new:
        if model._state is None:
            raise ValueError("label_names needs some rows first, which show the kind of target")
        model._require_additive("label_names")
        add_pseudo_rows(model, *name_rows(new, hasher, model._fitted_state().target))
    forget_names(model, hasher, {label: known[label] for label in new if label in known})
    return {**known, **new}


def forget_names(model: Classifier, hasher: TextHasher, names: LabelNames) -> None:
    if names:
        forget_pseudo_rows(model, *name_rows(names, hasher, model._fitted_state().target))


def merge_names(model: Classifier, hasher: TextHasher, of_parts: Iterable[LabelNames]) -> dict[Label, str]:
    """Return the names of a merged model, which is made to forget those that more than one of its parts had."""
    names: dict[Label, str] = {}
    for part in of_parts:
        repeated = {label: name for label, name in part.items() if label in names}
        for label, name in repeated.items():
            if name != names[label]:
                raise ValueError(f"the label {label!r} is named {names[label]!r} in one model and {name!r} in another")
        forget_names(model, hasher, repeated)
        names |= part
    return names


def restore_names(model: Classifier, hasher: TextHasher, names: LabelNames, lost_weight: float) -> None:
    """Give the names back the weight that a decay took from them."""
    if names and lost_weight:
        add_pseudo_rows(model, *name_rows(names, hasher, model._fitted_state().target), lost_weight)


def relabel_names(
    model: Classifier, hasher: TextHasher, names: LabelNames, changes: Mapping[Label, Label]
) -> dict[Label, str]:
    """Return the names of a relabelled model, which is made to forget those that no label has now.

    Of labels that are joined, the one that is not renamed keeps its name; or else the first in `changes`.
    """
    kept = {label: name for label, name in names.items() if changes.get(label, label) == label}
    spare: list[tuple[Label, str]] = []
    for old, new in changes.items():
        if old in names and new != old:
            if new is None or new in kept:
                spare.append((new, names[old]))
            else:
                kept[new] = names[old]
    if spare:
        target = model._fitted_state().target
        labels, texts = zip(*spare, strict=True)
        forget_pseudo_rows(model, hasher.transform(list(texts)), _as_target(list(labels), target))
    return checked_names(kept)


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
