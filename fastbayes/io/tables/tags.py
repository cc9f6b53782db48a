"""Make lists of a column's cells: of typed lists and mappings, of lists that are spelled out, or at a separator."""

import warnings
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._core.errors import RowError
from ..._core.list_cells import HALF_OPEN_INTERVAL, MAYBE_A_LIST, PLAINLY_A_LIST, parsed_lists
from ..._core.rows import offsets_of
from ..._core.tag_lists import flattened, lists_of
from ..._kernels.layout import Array
from ..options import TAG_SEPARATOR
from .cells import Column, flags, matching, stripped
from .joined_labels import JoinedLabels

NEEDS_FLAGS = "a mapping needs 0 or 1 for each tag"
_NULLS = "NA|NULL|null|nan|NaN"  # as R, databases and pandas write them


def typed_lists(column: Column) -> Any:
    """Return a column of lists as it is, and of a mapping the tags that are on."""
    cells = column.cells.combine_chunks()
    if pa.types.is_struct(cells.type) and cells.type.num_fields:
        on = [np.flatnonzero(_is_on(column, values, np.arange(len(cells)))) for values in cells.flatten()]
        rows, fields = np.concatenate(on), np.repeat(np.arange(len(on)), list(map(len, on)))
        tags = pa.array([field.name for field in cells.type]).take(fields[np.argsort(rows, kind="stable")])
        return lists_of(offsets_of(np.bincount(rows, minlength=len(cells))), tags)
    if pa.types.is_map(cells.type):
        offsets, pairs = flattened(cells.cast(pa.list_(pa.struct([cells.type.key_field, cells.type.item_field]))))
        tags, values = pairs.flatten()
        return lists_of(offsets, tags, _is_on(column, values, np.repeat(np.arange(len(cells)), np.diff(offsets))))
    if not hasattr(cells.type, "value_type") or pa.types.is_nested(cells.type.value_type):
        raise column.error(flags(cells.is_valid()), "a list of texts or whole numbers is needed")
    return cells


def _is_on(column: Column, values: Any, rows: Array) -> Array:
    is_numeric = any(
        is_kind(values.type) for is_kind in (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
    )
    numbers = (
        np.asarray(values.cast(pa.float64(), safe=False).fill_null(0)) if is_numeric else 2 * flags(values.is_valid())
    )
    if (is_other := (numbers != 0) & (numbers != 1)).any():
        raise column.error(np.arange(len(column.cells)) == rows[is_other.argmax()], NEEDS_FLAGS)
    return numbers == 1


class TagSplitter:
    """Finds the tags in strings. Whether bare words in brackets are a list is judged for each file."""

    def __init__(self, separator: str | None, label_cells: str | None, known: list[Any]) -> None:
        self.separator, self.label_cells = separator, label_cells
        self._known = pa.array(map(str, known), pa.large_string())
        self._joined = JoinedLabels(map(str, known))
        self._file_with_plain_cells = -1

    def split(self, column: Column, *, are_tags: bool, may_be_empty: bool) -> Any:
        """Return lists of strings, or None for a column of classes. If it `may_be_empty`, an empty cell shows tags."""
        cells, separator = stripped(column.strings(), ("", "\\N")), self.separator or TAG_SEPARATOR
        is_new = flags(cells.is_valid())
        if len(self._known):  # a known tag is what it spells
            is_new = is_new & ~flags(pc.is_in(cells, self._known))
        is_list, is_null = self._lists_among(column, cells, is_new)
        is_several = is_list | (flags(pc.match_substring(cells, separator)) & ~is_null)
        are_tags = are_tags or bool(self.separator or is_several.any()) or (may_be_empty and cells.null_count > 0)
        plain = pc.if_else(is_list | is_null, None, cells) if is_list.any() else cells
        lists = self._split_at(column, plain, separator, is_new) if are_tags else None
        if self.separator is None and plain.null_count < len(plain):
            labels = cells if lists is None else pc.list_flatten(lists)
            self._joined.add(column, plain, labels, column.in_its_file(is_several))
        if not is_list.any():
            return lists
        try:
            parsed = parsed_lists(pc.if_else(is_list, cells, ""), takes_any_word=self.label_cells == "tags")
        except RowError as error:
            raise column.error(np.arange(len(cells)) == error.row, error.cause) from None
        return pc.if_else(is_list, parsed, lists)

    def finish(self) -> None:
        self._joined.finish()

    def _lists_among(self, column: Column, cells: Any, is_new: Array) -> tuple[Array, Array]:
        """Return which cells are lists, and which are the nulls among those."""
        nothing, files = np.zeros(len(cells), bool), column.places.files
        could_be = is_new & flags(pc.match_substring_regex(cells, r"^[\w.]*[\[{(]"))
        if self.label_cells == "text" or not could_be.any():
            self._file_with_plain_cells = files[-1] if is_new.any() else self._file_with_plain_cells
            return nothing, nothing
        is_list, is_null = could_be & matching(cells, PLAINLY_A_LIST), is_new & matching(cells, _NULLS)
        is_bare = could_be & ~is_list & matching(cells, MAYBE_A_LIST)
        has_plain = column.in_its_file(flags(cells.is_valid()) & ~(is_list | is_bare | is_null))
        has_plain |= files == self._file_with_plain_cells
        self._file_with_plain_cells = files[-1] if has_plain[-1] else self._file_with_plain_cells
        is_list |= is_bare & (~has_plain | (self.label_cells is not None))
        is_doubtful = is_bare & ~is_list & flags(pc.match_substring_regex(cells, "[,:]"))
        if is_doubtful.any() and not matching(cells, HALF_OPEN_INTERVAL).any():
            cause = "not all cells are lists: give --label-cells tags if this one is, or --label-cells text if not"
            raise column.error(is_doubtful, cause)
        return is_list, is_null & column.in_its_file(is_list)

    def _split_at(self, column: Column, cells: Any, separator: str, is_new: Array) -> Any:
        is_filled = flags(cells.is_valid())
        if cells.null_count and is_filled.any() and self.label_cells != "text":
            # pandas writes whole numbers among empty cells as 1.0.
            is_float = is_new & matching(cells, r"\d+\.0")
            is_float &= column.in_its_file(~is_filled) & ~column.in_its_file(is_filled & ~is_float)
            cells = pc.if_else(is_float, pc.utf8_slice_codeunits(cells, 0, -2), cells) if is_float.any() else cells
        if (is_null := is_new & flags(pc.is_in(cells, pa.array(_NULLS.split("|"))))).any():
            message = f"{cells[is_null.argmax()].as_py()!r} in the column {column.name!r} is read as a tag"
            warnings.warn(f"{message}; no tags is an empty cell", stacklevel=2)
        offsets, tags = flattened(pc.split_pattern(cells, separator))
        tags = pc.utf8_trim_whitespace(tags)
        return lists_of(offsets, tags, flags(pc.not_equal(tags, "")))
