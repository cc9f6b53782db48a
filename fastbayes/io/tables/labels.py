"""Make tags, classes or a 0/1 matrix of a table's columns."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from fastbayes._inputs.dataset import FileLabels
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import offsets_of, one_label_each, to_scipy
from fastbayes._support.types import ArrowArray, Label, SparseMatrix
from fastbayes._targets.tag_lists import first_vector, flattened, lists_of
from fastbayes.io.options import TAG_SEPARATOR, ReadOptions
from fastbayes.io.tables.cells import NO_NUMBER, Column, as_truths, flags, is_string, matching, stripped, unpadded
from fastbayes.io.tables.tags import TagSplitter, typed_lists

_WHOLE_NUMBER = r"(0|-?[1-9]\d{0,17})(\.0+|,00?)?"  # "007" is a name, and "1,000" may be a thousand


class LabelReader:
    """Labels are classes until a cell shows tags, and numbers until one shows text. A model's stay as they are."""

    def __init__(self, options: ReadOptions) -> None:
        schema = options.schema
        known = options.model.labels if options.model else []
        self.kind = schema.label_kind
        self.is_numbered = dict(schema.is_numbered)
        self.can_restart = options.can_restart
        self.separator = schema.tag_separator if options.tag_separator is None else options.tag_separator
        self.label_cells = options.label_cells or schema.label_cells
        self._n_labels = len(known) if self.kind == "indicator" and known else None
        self._splitter = TagSplitter(options, self.separator, self.label_cells)
        self._known_texts = [label for label in known if isinstance(label, str)]
        # The first cell that became each whole number: by its column, its file or else None, and that number.
        self._spellings: dict[tuple[int, int | None, Label], str] = {
            (0, None, int(found[1])): cell.replace(",", ".")
            for cell in schema.spellings
            if (found := re.fullmatch(_WHOLE_NUMBER, cell)) and found[2]
        }

    def findings(self) -> dict[str, Any]:
        return {
            "label_kind": self.kind,
            "is_numbered": dict(self.is_numbered),
            "tag_separator": self.separator,
            "label_cells": self.label_cells,
            "has_float_tags": self._splitter.has_float_tags,
            "spellings": tuple(sorted(cell for key, cell in self._spellings.items() if key[:2] == (0, None))),
        }

    def read(self, columns: list[Column], *, beside_text: bool) -> tuple[FileLabels, list[str] | None]:
        """Return Y, and the names of its columns."""
        (first, *others) = columns
        names = [column.name for column in columns]
        if not others and (lists := self._lists(first, beside_text=beside_text)) is not None:
            if self.label_cells == "indicator":
                return self._rows_of_matrix(first, lists), None
            return self._tags(first, lists), names
        if others and self.separator and self.kind is None:
            raise ValueError(f"tag_separator is for one column of tags, but labels names {len(columns)}")
        if self.kind == "indicator" or (others and self.kind is None):
            on = [self._rows_on(column) for column in columns]
            if all(rows is not None for rows in on):
                self.kind = "indicator"
                return _indicator(on, len(first.cells)), names
        self.kind = "multidimensional" if others else "single"
        classes = [self._classes(place, column) for place, column in enumerate(columns)]
        return (np.column_stack(classes) if others else classes[0]), names

    def finish(self) -> None:
        if self._splitter.joined:
            self._splitter.joined.refuse()

    def _lists(self, column: Column, *, beside_text: bool) -> ArrowArray:
        """Return the cells as lists, or None for a column of classes or of one 0/1 label."""
        kind = column.cells.type
        are_lists = self.kind == "tags" or self.label_cells in ("tags", "indicator")
        if pa.types.is_nested(kind) and (self.kind != "indicator" or are_lists):
            return typed_lists(column)
        if pa.types.is_null(kind) and self.kind is None:
            return lists_of(np.zeros(len(column.cells) + 1, np.int64), pa.array([], pa.large_string()))
        if are_lists or (
            self.kind != "indicator" and (self.separator or (self.separator is None and is_string(column.cells)))
        ):
            may_be_empty = beside_text and (self.kind is None or self.can_restart)
            return self._splitter.split(column, are_tags=are_lists, may_be_empty=may_be_empty)
        return None

    def _tags(self, column: Column, lists: ArrowArray) -> ArrowArray:
        offsets, tags = flattened(lists)
        if self.label_cells != "tags":
            self._refuse_vectors(column, offsets, tags)
        if self.kind == "single" and ((is_odd := np.diff(offsets) != 1).any() or self.can_restart):
            self.kind = "tags"
            separator = self.separator or TAG_SEPARATOR
            cause = f"the rows before it have one class each; for tags, fit with --tag-separator {separator!r}"
            raise column.schema_error(is_odd, cause)
        self.kind = self.kind or "tags"
        if len(tags) and self.is_numbered.setdefault(0, not is_string(tags)) == is_string(tags):
            tags = self._as_numbers(0, column, tags, [True]) if is_string(tags) else tags.cast(pa.large_string())
        return lists_of(offsets, tags)

    def _refuse_vectors(self, column: Column, offsets: Array, tags: ArrowArray) -> None:
        row = first_vector(offsets, lambda n: tags[:n].to_pylist(), only_flags=self.kind == "tags")
        if row is not None:
            cause = "give --label-cells indicator if that is a 0 or 1 for each label, or --label-cells tags if not"
            raise column.error(np.arange(len(offsets) - 1) == row, cause)

    def _rows_of_matrix(self, column: Column, lists: ArrowArray) -> SparseMatrix:
        offsets, items = flattened(lists)
        lengths = np.diff(offsets)
        self.kind = "indicator"
        self._n_labels = self._n_labels or int(lengths.max(initial=0))
        items = items.cast(pa.large_string())
        is_on, is_off = _flags_in(items)
        is_off |= matching(items, r"-1(\.0*)?")
        is_wrong = (lengths != self._n_labels) | (np.diff(offsets_of(~(is_on | is_off))[offsets]) > 0)
        if is_wrong.any():
            raise column.error(is_wrong, f"a 0 or 1 is needed for each of {self._n_labels} labels")
        return sp.csr_array(is_on.reshape(len(lengths), self._n_labels)).astype(np.int64)

    def _rows_on(self, column: Column) -> Array | None:
        """Return the rows that hold 1, or None if the column holds more than 0 and 1."""
        cells = column.strings()
        is_on, is_off = _flags_in(cells)
        if (is_on | is_off).all():
            return np.flatnonzero(is_on)
        is_empty = flags(stripped(cells, NO_NUMBER).is_null())
        is_other = ~(is_on | is_off | is_empty)
        if not is_other.any():
            raise column.error(is_empty, "a label is 0 or 1")
        if self.kind is None:
            return None
        self.kind = "multidimensional"
        raise column.schema_error(is_other, "the labels are 0 or 1")

    def _classes(self, place: int, column: Column) -> ArrowArray:
        cells = column.cells
        which = None
        is_exact = self.label_cells == "text"
        if cells.null_count == len(cells) or is_string(cells) or is_exact or self.is_numbered.get(place) is False:
            # Each distinct cell is read once.
            encoded = column.strings().dictionary_encode()
            spelled = classes = encoded.dictionary
            if not is_exact:
                classes = unpadded(spelled, () if column.has_types else ("",), self._known_texts)
                self._splitter.refuse_nulls(column, classes.take(encoded.indices))
                classes = self._numbered(place, column, classes, encoded.indices)
                if pa.types.is_integer(classes.type):
                    self._refuse_merges(place, column, np.asarray(encoded.indices.fill_null(0)), spelled, classes)
            cells = classes
            which = encoded.indices
        is_missing = flags(cells.is_null()) if which is None else ~flags(cells.is_valid().take(which))
        if is_missing.any():
            cause = f"every row needs a class; if these are tags, give --tag-separator {TAG_SEPARATOR!r}"
            raise column.error(is_missing, cause)
        self.is_numbered[place] = not is_string(cells)
        values = cells.to_numpy(zero_copy_only=False)
        return values if which is None else values[np.asarray(which)]

    def _numbered(self, place: int, column: Column, classes: ArrowArray, which: ArrowArray) -> ArrowArray:
        """Return the classes as numbers if those before them were, or if none were and they spell numbers."""
        if self.is_numbered.get(place):
            is_text = flags(pa.array(~matching(classes, _WHOLE_NUMBER)).take(which))
            return self._as_numbers(place, column, classes, is_text, is_declared=column.has_types)
        numbers = None if place in self.is_numbered or column.has_types else _whole_numbers(classes)
        return classes if numbers is None else numbers

    def _as_numbers(
        self, place: int, column: Column, texts: ArrowArray, is_text: ArrowArray, *, is_declared: bool = True
    ) -> ArrowArray:
        """Parse classes as numbers. If one is a text, all files are read again, so that their order does not matter."""
        if not (is_declared and self.can_restart) and (numbers := _whole_numbers(texts)) is not None:
            return numbers
        self.is_numbered[place] = False
        raise column.schema_error(is_text, "the labels before it are numbers")

    def _refuse_merges(self, place: int, column: Column, which: Array, cells: ArrowArray, classes: ArrowArray) -> None:
        """250.0 and 250.00 may be two codes. Writers differ in 1 and 1.0, so between files those are one class."""
        files = column.places.files
        for row in np.sort(np.unique(files * len(cells) + which, return_index=True)[1]) if len(cells) else ():
            cell = cells[which[row]].as_py().strip().replace(",", ".")
            for file in (files[row], None) if "." in cell else (files[row],):
                first = self._spellings.setdefault((place, file, classes[which[row]].as_py()), cell)
                if first != cell:
                    cause = f"spell it {first!r} if that is the same class; if not, fit with --label-cells text"
                    raise column.error(np.arange(len(files)) == row, cause)


def _whole_numbers(texts: ArrowArray) -> ArrowArray:
    """Return strings as integers or booleans if they all spell such; else None."""
    if matching(texts, _WHOLE_NUMBER).sum() < len(texts) - texts.null_count:
        return as_truths(texts)
    return pc.replace_substring_regex(texts, r"[.,]0+$", "").cast(pa.int64())


def _flags_in(cells: ArrowArray) -> tuple[Array, Array]:
    """Return which strings spell 1, and which 0."""
    distinct = cells.dictionary_encode(null_encoding="encode")
    values = pc.utf8_trim_whitespace(distinct.dictionary)
    which = np.asarray(distinct.indices)
    return matching(values, r"(?i)1([.,]0*)?|t|true")[which], matching(values, r"(?i)0([.,]0*)?|f|false")[which]


def _indicator(rows_by_label: list[Any], n_rows: int) -> SparseMatrix:
    members = one_label_each(np.concatenate(rows_by_label), n_rows)
    members = members._replace(indptr=np.cumsum([0, *map(len, rows_by_label)]))
    return to_scipy(members).T.tocsr().astype(np.int64)
