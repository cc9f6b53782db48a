"""Lists of tags in Arrow's form."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from .._kernels.layout import Array
from .list_cells import NUMBER
from .rows import offsets_of

_ZERO, _ONE = r"(?i)0\.?0*|-1\.?0*|f|false", r"(?i)1\.?0*|t|true"


def flattened(lists: Any) -> tuple[Array, Any]:
    """Return where each list starts among all their items, and those. A missing list is empty."""
    import pyarrow.compute as pc

    return offsets_of(np.asarray(pc.list_value_length(lists).fill_null(0))), pc.list_flatten(lists)


def lists_of(offsets: Array, items: Any, is_kept: Array | None = None) -> Any:
    """Invert `flattened`, with only some of the items."""
    import pyarrow as pa

    if is_kept is not None:
        offsets, items = offsets_of(is_kept)[offsets], items.filter(is_kept)
    return pa.LargeListArray.from_arrays(offsets, items)


def first_vector(offsets: Array, encoded: Callable[[], tuple[list[Any], Array]], *, only_flags: bool) -> int | None:
    """Return a row which shows that the lists are rows of a matrix, such as [1, 0, 0], rather than tags.

    Such lists are equally long and hold numbers, or with `only_flags` just 0 and 1. One of them repeats a number or,
    among three or more, is [1, 0]. `encoded` gives the distinct items, and each item's position among them.
    """
    lengths = np.diff(offsets)
    width, filled = lengths.max(initial=0), np.flatnonzero(lengths)
    if width < 2 or offsets[-1] != width * len(filled):
        return None
    distinct, codes = encoded()
    spelled, codes = list(map(str, distinct)), codes.reshape(-1, width)
    are_flags = all(re.fullmatch(_ZERO, item) or re.fullmatch(_ONE, item) for item in spelled)
    if not are_flags and (only_flags or not all(re.fullmatch(NUMBER, item) for item in spelled)):
        return None
    shows_it = (np.diff(np.sort(codes), axis=1) == 0).any(axis=1)
    if are_flags and len(filled) > 2:
        shows_it |= np.array([bool(re.fullmatch(_ONE, item)) for item in spelled])[codes[:, 0]]
    return int(filled[shows_it.argmax()]) if shows_it.any() else None
