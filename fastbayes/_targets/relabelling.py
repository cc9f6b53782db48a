"""The target that is left when labels are renamed, joined or dropped."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastbayes._kernels.support.types import Array
from fastbayes._support.errors import list_first
from fastbayes._support.lookup import find, find_named, with_twins_composed
from fastbayes._support.types import Label
from fastbayes._targets.encoding import encode_labels
from fastbayes._targets.target import Target


def relabelled_target(target: Target, changes: Any) -> tuple[Target, Array]:
    """Return the new target, and each old label's position in it, or -1."""
    names = np.fromiter(target.labels(), object)
    for position, new in _checked(changes, target).items():
        names[position] = new
    names = with_twins_composed(names)
    kept = [name for name in dict.fromkeys(names.tolist()) if name is not None]
    if not kept:
        raise ValueError("relabel would drop every label")
    texts = [name for name in kept if isinstance(name, str)]
    if 0 < len(texts) < len(kept):
        numbers = [name for name in kept if not isinstance(name, str)]
        raise ValueError(f"relabel would mix text and numbers: {list_first(texts, 2)} and {list_first(numbers, 2)}")
    if target.kind == "indicator":  # its columns keep their order
        classes = np.array(kept, object if texts else None)
    else:
        (classes,) = encode_labels([set(kept)], "tags")[0].classes
    return replace(target, classes=(classes,)), find(names, classes)


def _checked(changes: Any, target: Target) -> dict[int, Label]:
    """Return the new name for each position that has one."""
    if target.kind == "multidimensional":
        raise ValueError("relabel has no meaning for a multi-dimensional target, whose columns may share class names")
    if not isinstance(changes, Mapping):
        raise ValueError(f"relabel takes {{old label: new label or None}}, not {type(changes).__name__}")
    olds = np.fromiter(changes, object)
    positions = find_named(olds, target.classes[0])
    if (positions < 0).any():
        raise ValueError(f"relabel names labels that the model does not have: {list_first(olds[positions < 0])}")
    news = [new.item() if isinstance(new, np.generic) else new for new in changes.values()]
    for old, new in zip(changes, news, strict=True):
        if new is None and target.is_exclusive:
            raise ValueError(f"the class {old!r} cannot be dropped, as its rows would have none: forget those rows")
        if not isinstance(new, str | int | None) or (isinstance(new, str) and not new.strip()):
            raise ValueError(f"the new label of {old!r} must be a text, a whole number or None, not {new!r:.60}")
    return dict(zip(positions.tolist(), news, strict=True))
