"""Make lists of a column's cells: of typed lists and mappings, of lists that are spelled out, or at a separator."""

import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import offsets_of
from fastbayes._support.errors import RowError
from fastbayes._support.types import ArrowArray
from fastbayes._targets.list_cells import parsed_lists
from fastbayes._targets.tag_lists import flattened, lists_of
from fastbayes.io.options import TAG_SEPARATOR, ReadOptions
from fastbayes.io.tables.cells import Column, flags, matching, stripped
from fastbayes.io.tables.joined_labels import JoinedLabels
from fastbayes.io.tables.spelled_lists import NULLS, ListFinder

NEEDS_FLAGS = "a mapping needs 0 or 1 for each tag"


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
        self._finder = ListFinder(is_told=label_cells is not None)
        # A separator that a model remembers may not be this file's.
        self._joined = JoinedLabels(known, has_separator=bool(separator)) if options.tag_separator is None else None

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
        if self._joined and self.separator != "" and plain.null_count < len(plain):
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
        if self._joined:
            self._joined.finish()

    def _split_at(self, column: Column, cells: ArrowArray, separator: str, is_new: Array) -> ArrowArray:
        if self.label_cells != "text" and (cells.null_count or self.has_float_tags):
            cells = self._without_point_zero(column, cells, is_new)
        is_null = is_new & flags(pc.is_in(cells, pa.array(NULLS)))
        if is_null.any():
            message = f"{cells[is_null.argmax()].as_py()!r} in the column {column.name!r} is read as a tag"
            warnings.warn(f"{message}; no tags is an empty cell", stacklevel=2)
        offsets, tags = flattened(pc.split_pattern(cells, separator))
        tags = pc.utf8_trim_whitespace(tags)
        return lists_of(offsets, tags, flags(pc.not_equal(tags, "")))

    def _without_point_zero(self, column: Column, cells: ArrowArray, is_new: Array) -> ArrowArray:
        """Turn tags such as 1.0 into 1. pandas writes whole numbers so if their column has an empty cell anywhere."""
        is_filled = flags(cells.is_valid())
        is_float = is_new & matching(cells, r"\d+\.0")
        is_float &= ~column.in_its_file(is_filled & ~is_float)
        self.has_float_tags |= bool((is_float & column.in_its_file(~is_filled)).any())
        return pc.if_else(is_float, pc.utf8_slice_codeunits(cells, 0, -2), cells) if self.has_float_tags else cells
