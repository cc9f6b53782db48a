"""Lists of tags in Arrow's form."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import offsets_of
from fastbayes._support.types import ArrowArray
from fastbayes._targets.list_cells import NUMBER

_FLAGS = (-1, 0, 1)
_TRUTHS = {"true": 1, "t": 1, "false": 0, "f": 0}
_FIRST_ITEMS = 16  # these patterns rule out most columns of tags quickly
_ITEMS_JUDGED = 3000


def flattened(lists: ArrowArray) -> tuple[Array, ArrowArray]:
    """Return the offset of each list, and the items of all lists. A missing list is empty."""
    return offsets_of(np.asarray(pc.list_value_length(lists).fill_null(0))), pc.list_flatten(lists)


def lists_of(offsets: Array, items: ArrowArray, is_kept: Array | None = None) -> ArrowArray:
    """Invert `flattened`, with only some of the items."""
    if is_kept is not None:
        offsets = offsets_of(is_kept)[offsets]
        items = items.filter(is_kept)
    return pa.LargeListArray.from_arrays(offsets, items)


def first_vector(offsets: Array, first_items: Callable[[int], list[object]], *, only_flags: bool) -> int | None:
    """Return a row which shows that the lists are rows of a matrix, such as [1, 0, 0], rather than tags.

    Lists of only 0 and 1 show it by a repeat or, if all are equally long, by [1, 0]. Unless `only_flags`, so do equally
    long lists of other numbers, by a repeat or a probability. Two short lists are too few to tell, and the
    first rows are enough.
    """
    offsets = offsets[: max(np.searchsorted(offsets, _ITEMS_JUDGED), 4)]
    lengths = np.diff(offsets)
    width = lengths.max(initial=0)
    n_filled = np.count_nonzero(lengths)
    is_regular = n_filled > 2 and offsets[-1] == width * n_filled
    if width < (2 if n_filled > 2 else 3) or np.isnan(first := _numbers(first_items(_FIRST_ITEMS))).any():
        return None
    if not (is_regular or np.isin(first, _FLAGS).all()):
        return None
    numbers = _numbers(first_items(offsets[-1]))
    rows = np.repeat(np.arange(len(lengths)), lengths)
    are_flags = np.isin(numbers, _FLAGS).all()
    if not are_flags and (only_flags or not is_regular or np.isnan(numbers).any()):
        return None
    shows_it = np.r_[False, (np.diff(numbers[np.lexsort((numbers, rows))]) == 0) & (np.diff(rows) == 0)]
    if are_flags and is_regular:
        shows_it[::width] |= numbers[::width] == 1
    elif ((numbers >= 0) & (numbers <= 1)).all():
        shows_it |= numbers % 1 > 0
    return int(rows[shows_it.argmax()]) if shows_it.any() else None


def _numbers(items: list[object]) -> Array:
    """Return what each item spells, or NaN."""
    words = (str(item).lower() for item in items)
    return np.array([float(word) if re.fullmatch(NUMBER, word) else _TRUTHS.get(word, np.nan) for word in words])
