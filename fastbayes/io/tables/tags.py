"""Make lists of a column's cells: of typed lists and mappings, of lists that are spelled out, or at a separator.

Also notice cells such as "tea,milk", which may be one class or several tags.
"""

import re
from collections import Counter
from collections.abc import Container, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import offsets_of
from fastbayes._support.errors import RowError
from fastbayes._support.types import ArrowArray
from fastbayes._targets.list_cells import (
    HALF_OPEN_INTERVAL,
    MAYBE_A_LIST,
    NUMBER,
    PAIR_OF_NUMBERS,
    PLAINLY_A_LIST,
    parsed_lists,
)
from fastbayes._targets.tag_lists import flattened, lists_of
from fastbayes.io.options import TAG_SEPARATOR, ReadOptions
from fastbayes.io.tables.cells import Column, flags, matching, stripped

NEEDS_FLAGS = "a mapping needs 0 or 1 for each tag"
_NULLS = ("NA", "N/A", "<NA>", "NULL", "null", "nan", "NaN")  # as R, databases and pandas write them
_USUAL_MARKS = ",;|"  # not the space, since names of classes share words too
_MARK = r"[^\pL\pN]"
_LONGEST_JUDGED = 1000
_MOST_UNLISTED = 4


def typed_lists(column: Column) -> ArrowArray:
    """Return a column of lists as it is, and of a mapping the tags that are on."""
    cells = column.cells.combine_chunks()
    if pa.types.is_struct(cells.type) and cells.type.num_fields:
        on = [np.flatnonzero(_is_on(column, values, np.arange(len(cells)))) for values in cells.flatten()]
        rows = np.concatenate(on)
        fields = np.repeat(np.arange(len(on)), list(map(len, on)))
        tags = pa.array([field.name for field in cells.type]).take(fields[np.argsort(rows, kind="stable")])
        return lists_of(offsets_of(np.bincount(rows, minlength=len(cells))), tags)
    if pa.types.is_map(cells.type):
        offsets, pairs = flattened(cells.cast(pa.list_(pa.struct([cells.type.key_field, cells.type.item_field]))))
        tags, values = pairs.flatten()
        return lists_of(offsets, tags, _is_on(column, values, np.repeat(np.arange(len(cells)), np.diff(offsets))))
    if not hasattr(cells.type, "value_type") or pa.types.is_nested(cells.type.value_type):
        raise column.error(flags(cells.is_valid()), "a list of texts or whole numbers is needed")
    return cells


def _is_on(column: Column, values: ArrowArray, rows: Array) -> Array:
    kind = values.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        numbers = np.asarray(values.cast(pa.float64(), safe=False).fill_null(0))
    else:
        numbers = np.where(flags(values.is_valid()), np.nan, 0)
    is_other = (numbers != 0) & (numbers != 1)
    if is_other.any():
        raise column.error(np.arange(len(column.cells)) == rows[is_other.argmax()], NEEDS_FLAGS)
    return numbers == 1


class TagSplitter:
    """Finds the tags in strings."""

    def __init__(self, options: ReadOptions, separator: str | None, label_cells: str | None) -> None:
        self.separator = separator
        self.label_cells = label_cells
        self.has_float_tags = options.schema.has_float_tags
        known = list(map(str, options.model.labels if options.model else ()))
        self._known = pa.array(known, pa.large_string())
        self._nulls = pa.array({*_NULLS, "n/a", "#N/A", "?", "\\N"}.difference(known), pa.large_string())
        self._finder = ListFinder(is_told=label_cells is not None)
        # A separator that a model remembers may not be this file's.
        self.joined = JoinedLabels(known, has_separator=bool(separator)) if options.tag_separator is None else None

    def split(self, column: Column, *, are_tags: bool, may_be_empty: bool) -> ArrowArray:
        """Return lists of strings, or None for a column of classes. If it `may_be_empty`, an empty cell shows tags."""
        cells = stripped(column.strings(), ("", "\\N"))
        separator = self.separator or TAG_SEPARATOR
        is_new = flags(cells.is_valid())
        if len(self._known):  # a known tag is what it spells
            is_new = is_new & ~flags(pc.is_in(cells, self._known))
        is_list, is_null = self._finder.lists_and_nulls(column, cells, is_new & (self.label_cells != "text"))
        is_several = is_list | (flags(pc.match_substring(cells, separator)) & ~is_null)
        are_tags = are_tags or bool(self.separator or is_several.any()) or (may_be_empty and cells.null_count > 0)
        plain = pc.if_else(is_list | is_null, None, cells) if (is_list | is_null).any() else cells
        lists = self._split_at(column, plain, separator, is_new) if are_tags else None
        if self.joined and self.separator != "" and plain.null_count < len(plain):
            labels = cells if lists is None else pc.list_flatten(lists)
            self.joined.add(column, plain, labels, column.in_its_file(is_several))
        if not is_list.any():
            return lists
        try:
            parsed = parsed_lists(pc.if_else(is_list, cells, ""), takes_any_word=self.label_cells == "tags")
        except RowError as error:
            raise column.error(np.arange(len(cells)) == error.row, error.cause) from None
        return pc.if_else(is_list, parsed, lists)

    def _split_at(self, column: Column, cells: ArrowArray, separator: str, is_new: Array) -> ArrowArray:
        if self.label_cells != "text" and (cells.null_count or self.has_float_tags):
            cells = self._without_point_zero(column, cells, is_new)
        offsets, tags = flattened(pc.split_pattern(cells, separator))
        tags = pc.utf8_trim_whitespace(tags)
        self.refuse_nulls(column, tags, offsets)
        return lists_of(offsets, tags, flags(pc.not_equal(tags, "")))

    def refuse_nulls(self, column: Column, labels: ArrowArray, offsets: Array | None = None) -> None:
        """In CSV, NA may be Namibia or a missing value. `offsets` say where each row's labels start."""
        if not column.has_types and self.label_cells is None:
            at = pc.index(pc.is_in(labels, self._nulls), True).as_py()
            if at >= 0:
                row = at if offsets is None else np.searchsorted(offsets, at, "right") - 1
                cause = f"{labels[at].as_py()!r} may mean that a label is missing: if so, remove it"
                raise column.error(np.arange(len(column.cells)) == row, f"{cause}; if not, give --label-cells text")

    def _without_point_zero(self, column: Column, cells: ArrowArray, is_new: Array) -> ArrowArray:
        """Turn tags such as 1.0 into 1. pandas writes whole numbers so if their column has an empty cell anywhere."""
        is_filled = flags(cells.is_valid())
        is_float = is_new & matching(cells, r"\d+\.0")
        is_float &= ~column.in_its_file(is_filled & ~is_float)
        self.has_float_tags |= bool((is_float & column.in_its_file(~is_filled)).any())
        return pc.if_else(is_float, pc.utf8_slice_codeunits(cells, 0, -2), cells) if self.has_float_tags else cells


class ListFinder:
    """Bare words in brackets are a list in a file whose cells are all lists, unless another file has them as a tag."""

    def __init__(self, *, is_told: bool) -> None:
        self._is_told = is_told  # that the column holds lists
        self._has_seen_lists = False
        self._last_plain_file = -1  # its later rows may come in another batch
        self._tags_in_brackets: set[str] = set()

    def lists_and_nulls(self, column: Column, cells: ArrowArray, is_new: Array) -> tuple[Array, Array]:
        """Flag the lists, and the words that stand for no list. A cell that the model knows is neither."""
        could_be = is_new & flags(pc.match_substring_regex(cells, r"^[\w.]*[\[{(]"))
        if not (could_be.any() or self._has_seen_lists):
            self._last_plain_file = column.places.files[-1] if is_new.any() else self._last_plain_file
            return could_be, could_be
        is_list = _matching_among(could_be, cells, PLAINLY_A_LIST)
        is_bare = _matching_among(could_be & ~is_list, cells, MAYBE_A_LIST)
        others = could_be & ~is_list & ~is_bare
        if self._is_told or is_list.any():  # else two numbers in parentheses are an interval
            is_bare |= _matching_among(others, cells, PAIR_OF_NUMBERS)
        if not self._is_told and _matching_among(others, cells, HALF_OPEN_INTERVAL).any():
            is_bare[:] = False
        # R writes a lone tag bare, so None may be one; but not beside square brackets.
        is_none = flags(pc.equal(cells, "None")) & column.in_its_file(flags(pc.starts_with(cells, "[")))
        is_null = is_new & (is_none | flags(pc.is_in(cells, pa.array(_NULLS))))
        is_plain = flags(cells.is_valid()) & ~(is_list | is_bare | is_null)
        has_plain = column.in_its_file(is_plain) | (column.places.files == self._last_plain_file)
        if len(cells) and has_plain[-1]:
            self._last_plain_file = column.places.files[-1]
        is_list |= is_bare if self._is_told else self._bare_lists(column, cells, is_bare, has_plain)
        self._has_seen_lists |= bool(is_list.any())
        return is_list, is_null & (column.in_its_file(is_list) | (self._has_seen_lists & ~has_plain))

    def _bare_lists(self, column: Column, cells: ArrowArray, is_bare: Array, has_plain: Array) -> Array:
        is_doubtful = _matching_among(is_bare & has_plain, cells, "(?s).*[,:].*")
        if is_doubtful.any():
            cause = "not all cells are lists: give --label-cells tags if this one is, or --label-cells text if not"
            raise column.error(is_doubtful, cause)
        self._tags_in_brackets.update(cells.filter(is_bare & has_plain).unique().to_pylist())
        is_tag = flags(pc.is_in(cells, pa.array(self._tags_in_brackets, cells.type)))
        return is_bare & ~has_plain & ~is_tag


def _matching_among(rows: Array, cells: ArrowArray, pattern: str) -> Array:
    return rows & matching(cells, pattern) if rows.any() else rows.copy()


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
            self.refuse()

    def refuse(self) -> None:
        """Refuse any mark between parts that stand alone. Where no separator shows, a recurring part is enough."""
        self._n_judged = len(self._suspects)
        usual = "" if self._shows_separator else _USUAL_MARKS
        cells = sorted(self._suspects)
        uses = Counter((mark, part) for mark in usual for cell in cells if mark in cell for part in _parts(cell, mark))
        recurring = {(mark, part) for (mark, part), n in uses.items() if n > 1 or part in self._labels}
        for cell in cells:
            marks = [*re.findall(r"[\W_]+", cell), *re.findall(r"[\W_]", cell), " and "]
            is_judged = len(cell) <= _LONGEST_JUDGED and not re.fullmatch(NUMBER, cell)
            mark = joining_mark(cell, self._labels, dict.fromkeys(marks) if is_judged else ",;| ")
            for other in usual:
                parts = _parts(cell, other)
                mark = other if len(parts) > 1 and any((other, part) in recurring for part in parts) else mark
            parts = set(re.split(f"(?<=.)(?={re.escape(cell[0])})", cell))  # as in "<tea><milk>" and "#tea#milk"
            if mark or (not cell[0].isalnum() and len(parts) > 1 and self._labels.issuperset(parts)):
                advice = f"give --tag-separator {mark!r}" if mark else "put '|' between them"
                cause = f"{advice} if these are tags, or --tag-separator '' if it is one class"
                raise ValueError(f"{self._suspects[cell]} is {cell!r:.60}: {cause}")
