"""Notice cells such as "tea,milk", which may be one class or several tags."""

import re
import warnings
from collections import Counter
from collections.abc import Container, Iterable
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ..._core.list_cells import NUMBER
from ..._kernels.layout import Array
from .cells import Column, flags

_USUAL_MARKS = ",; "
_MARK = r"[^\pL\pN]"
_LONGEST_JUDGED = 1000


def joining_mark(cell: str, labels: Container[str], marks: Iterable[str]) -> str | None:
    """Return a mark that parts the cell into other labels, if there is one."""
    for mark in marks:
        if len(parts := _parts(cell, mark)) > 1 and all(part in labels for part in parts):
            return mark
    return None


def _parts(cell: str, mark: str) -> set[str]:
    return set(map(str.strip, cell.split(mark))) - {""}


class JoinedLabels:
    """Judges the labels of all files together, so that their order does not matter."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = set(known)
        self._labels = set(self._known)
        self._suspects: dict[str, tuple[str, bool]] = {}  # the place of each, and whether its file shows a separator
        self._name, self._shows_separator, self._n_judged = "", False, 0

    def add(self, column: Column, cells: Any, labels: Any, shows_separator: Array) -> None:
        """`cells` are those that were read as one label, and `labels` all that were read."""
        self._name, self._shows_separator = column.name, self._shows_separator or bool(shows_separator.any())
        self._labels.update(labels.unique().drop_null().to_pylist())
        distinct = cells.unique()
        marked = distinct.filter(flags(pc.match_substring_regex(distinct, "[,;]" if shows_separator.all() else _MARK)))
        for cell, row in zip(marked.to_pylist(), np.asarray(pc.index_in(marked, cells)).tolist(), strict=True):
            if cell not in self._known and cell not in self._suspects and len(cell) <= _LONGEST_JUDGED:
                self._suspects[cell] = column.places.of(row), bool(shows_separator[row])
        if len(self._suspects) > 2 * self._n_judged:  # early, but not so often that it takes quadratic time
            self._refuse()

    def finish(self, *, are_tags: bool) -> None:
        self._refuse()
        for cell in sorted(self._suspects):
            # Tags such as "food-safety" are often made of others.
            marks = ",;" if are_tags else dict.fromkeys(re.findall(r"[\W_]", cell) + re.findall(r"[\W_]+", cell))
            if not re.fullmatch(NUMBER, cell) and (mark := joining_mark(cell, self._labels, marks)):
                warnings.warn(self._described(cell, mark), stacklevel=2)
                return

    def _refuse(self) -> None:
        """Refuse the usual marks between parts that recur, or that stand alone, where no other separator shows."""
        self._n_judged = len(self._suspects)
        suspects = sorted(cell for cell, (_, shows_separator) in self._suspects.items() if not shows_separator)
        for mark in _USUAL_MARKS:
            split = {cell: _parts(cell, mark) for cell in suspects if mark in cell}
            uses = Counter(part for parts in split.values() for part in parts)
            for cell, parts in split.items():
                # Names of classes share words too, so a space counts only between what also stands alone.
                if mark == " " or self._shows_separator:
                    is_joined = all(part in self._labels for part in parts)
                else:
                    is_joined = any(uses[part] > 1 or part in self._labels for part in parts)
                if len(parts) > 1 and is_joined:
                    raise ValueError(self._described(cell, mark))

    def _described(self, cell: str, mark: str) -> str:
        advice = f"give --tag-separator {mark!r} if these are tags, or --tag-separator '' if it is one class"
        return f"{self._suspects[cell][0]}: the column {self._name!r} is {cell!r:.60}: {advice}"
