"""Notice cells such as "tea,milk", which may be one class or several tags."""

import re
import warnings
from collections import Counter
from collections.abc import Container, Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._kernels.support.types import Array
from fastbayes._support.types import ArrowArray
from fastbayes._targets.list_cells import NUMBER
from fastbayes.io.tables.cells import Column, flags

_USUAL_MARKS = ",;| "
_MARK = r"[^\pL\pN]"
_LONGEST_JUDGED = 1000
_MOST_UNLISTED = 4


def joining_mark(cell: str, labels: Container[str], marks: Iterable[str]) -> str | None:
    """Return a mark that parts the cell into other labels, if there is one."""
    for mark in marks:
        parts = _parts(cell, mark)
        if len(parts) > 1 and all(part in labels for part in parts):
            return mark
    return None


def _parts(cell: str, mark: str) -> set[str]:
    return set(map(str.strip, cell.split(mark))) - {""}


class JoinedLabels:
    """Judges the cells of the files that show no separator, against the labels of all files, in whatever order."""

    def __init__(self, known: Iterable[str], *, has_separator: bool) -> None:
        self._known = set(known)
        self._labels = set(self._known)
        self._unlisted: list[Any] = []  # more labels, which are listed once there is a cell to judge
        self._suspects: dict[str, str] = {}  # each with its place and its column
        self._shows_separator = has_separator
        self._n_judged = 0

    def add(self, column: Column, cells: ArrowArray, labels: ArrowArray, shows_separator: Array) -> None:
        """`labels` are those that were read of the `cells`. `shows_separator` is said of each row's file."""
        self._shows_separator |= bool(shows_separator.any())
        self._unlisted.append(labels)
        if not shows_separator.all():
            cells = pc.if_else(shows_separator, None, cells) if shows_separator.any() else cells
            distinct = cells.unique()
            marked = distinct.filter(flags(pc.match_substring_regex(distinct, _MARK))).to_pylist()
            new = [cell for cell in marked if cell not in self._known and cell not in self._suspects]
            rows = pc.index_in(pa.array(new, cells.type), cells).to_pylist() if new else []
            for cell, row in zip(new, rows, strict=True):
                self._suspects[cell] = f"{column.places.of(row)}: the column {column.name!r}"
        if self._suspects or len(self._unlisted) > _MOST_UNLISTED:
            while self._unlisted:
                self._labels.update(self._unlisted.pop().unique().drop_null().to_pylist())
        if len(self._suspects) > 2 * self._n_judged:  # early, but not so often that it takes quadratic time
            self._refuse()

    def finish(self) -> None:
        """Warn of any other mark between labels that also stand alone."""
        self._refuse()
        for cell in sorted(cell for cell in self._suspects if len(cell) <= _LONGEST_JUDGED):
            marks = dict.fromkeys(re.findall(r"[\W_]+", cell) + re.findall(r"[\W_]", cell) + [" and "])
            mark = joining_mark(cell, self._labels, marks)
            if mark and not re.fullmatch(NUMBER, cell):
                warnings.warn(self._described(cell, mark), stacklevel=2)
                return
            parts = re.split(f"(?<=.)(?={re.escape(cell[0])})", cell)  # as in "<tea><milk>" and "#tea#milk"
            if not cell[0].isalnum() and len(set(parts)) > 1 and self._labels.issuperset(parts):
                advice = "put '|' between them if these are tags, or give --tag-separator '' if it is one class"
                warnings.warn(f"{self._suspects[cell]} is {cell!r:.60}: {advice}", stacklevel=2)
                return

    def _refuse(self) -> None:
        """Refuse the usual marks between parts that stand alone or, where no other separator shows, that recur."""
        self._n_judged = len(self._suspects)
        for mark in _USUAL_MARKS:
            split = {cell: _parts(cell, mark) for cell in sorted(self._suspects) if mark in cell}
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
        return f"{self._suspects[cell]} is {cell!r:.60}: {advice}"
