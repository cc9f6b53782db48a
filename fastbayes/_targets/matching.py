"""Make targets agree that differ only in the order of their columns, or in the Unicode spelling of their labels.

A label keeps the spelling that it came in. Where two spellings meet, both become the composed one.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastbayes._inputs.columns import order_by_name
from fastbayes._kernels.support.types import Array
from fastbayes._support.lookup import all_composed, find_in_sorted, find_named, with_twins_composed
from fastbayes._targets.target import Target, sorted_like

Move = tuple[Target, Array]
"""A new target, and the position in it of each column of the old one."""


def in_column_order(target: Target, known: Target) -> Move | None:
    """Give a target the known one's columns, if it has the same names in another order or spelling."""
    if target.kind != known.kind:
        return None
    names, wanted = target.column_names, known.column_names
    order = None if names is None or np.array_equal(names, wanted) else order_by_name(names, wanted)  # type: ignore[arg-type]
    if order is None:
        return None
    if target.kind == "indicator":
        return replace(target, classes=known.classes), np.argsort(order)
    moved = replace(target, classes=tuple(target.classes[old] for old in order), names=wanted)
    starts = moved.class_offsets[np.argsort(order)]
    return moved, np.concatenate(
        [start + np.arange(len(own)) for start, own in zip(starts, target.classes, strict=True)]
    )


def in_one_spelling(targets: Sequence[Target]) -> list[Move | None]:
    """Compose each label that the targets spell in several ways. None stands for a target that stays as it is."""
    shapes = {(target.kind, len(target.classes)) for target in targets}
    if len(shapes) > 1 or targets[0].kind == "indicator" or not any(any(target.decomposed) for target in targets):
        return [None] * len(targets)
    changes = [_twins_in(targets, dimension) for dimension in range(len(targets[0].classes))]
    return [_respelled(target, changes) for target in targets]


def in_known_spelling(target: Target, known: Target) -> Move | None:
    """Spell a target's labels as the known one does."""
    if target.kind == "indicator" or (target.kind, len(target.classes)) != (known.kind, len(known.classes)):
        return None
    if not any(target.decomposed + known.decomposed):
        return None
    changes = []
    for own, among in zip(target.classes, known.classes, strict=True):
        found = find_named(own, among)
        pairs = zip(own[found >= 0].tolist(), among[found[found >= 0]].tolist(), strict=True)
        changes.append({old: new for old, new in pairs if old != new})
    return _respelled(target, changes)


def by_position_if_unnamed(target: Target, known: Target) -> Target:
    """Give a batch's 0/1 matrix the known names if it has none. Its column numbers are then not taken for names."""
    is_unnamed = target.kind == known.kind == "indicator" and not target.is_named
    return replace(target, classes=known.classes) if is_unnamed and target.n_labels == known.n_labels else target


def refuse_twin_columns(target: Target) -> None:
    names = target.classes[0]
    for name in names[with_twins_composed(names) != names][:1].tolist():
        raise ValueError(f"Y has two columns {name!r}, which differ only in their Unicode spelling: join them")


def _twins_in(targets: Sequence[Target], dimension: int) -> dict[str, str]:
    """Return the composed spelling of each decomposed label that has a twin."""
    odd = np.fromiter({label for target in targets for label in target.decomposed[dimension]}, object)
    keys = all_composed(odd)
    is_twin = with_twins_composed(odd) != odd
    for target in targets:
        is_twin |= find_in_sorted(keys, target.classes[dimension]) >= 0
    return dict(zip(odd[is_twin].tolist(), keys[is_twin].tolist(), strict=True))


def _respelled(target: Target, changes: Sequence[dict[str, str]]) -> Move | None:
    classes = list(target.classes)
    places = [np.arange(len(own)) for own in classes]
    for dimension, (own, change) in enumerate(zip(target.classes, changes, strict=True)):
        if (find_in_sorted(np.fromiter(change, object), own) >= 0).any():
            names = np.fromiter((change.get(label, label) for label in own.tolist()), object)
            classes[dimension], places[dimension] = sorted_like(names, own)
    if all(new is old for new, old in zip(classes, target.classes, strict=True)):
        return None
    moved = replace(target, classes=tuple(classes))
    return moved, np.concatenate([start + own for start, own in zip(moved.class_offsets, places, strict=False)])
