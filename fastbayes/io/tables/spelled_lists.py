"""Tell which strings of a label column are lists."""

import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._kernels.support.types import Array
from fastbayes._support.types import ArrowArray
from fastbayes._targets.list_cells import HALF_OPEN_INTERVAL, MAYBE_A_LIST, PAIR_OF_NUMBERS, PLAINLY_A_LIST
from fastbayes.io.tables.cells import Column, flags, matching

NULLS = ("NA", "N/A", "<NA>", "NULL", "null", "nan", "NaN")  # as R, databases and pandas write them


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
        is_null = is_new & (is_none | flags(pc.is_in(cells, pa.array(NULLS))))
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
