"""Make numbers and categories of a table's columns, or the whole of X of one column of vectors, such as embeddings."""

import re
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._kernels.support.types import Array
from fastbayes._support.errors import list_first
from fastbayes._support.types import ArrowArray, FeatureTable
from fastbayes.io.options import ReadOptions
from fastbayes.io.tables.cells import (
    NO_CATEGORY,
    NO_NUMBER,
    Column,
    as_truths,
    flags,
    is_string,
    matching,
    stripped,
    unpadded,
)
from fastbayes.io.tables.decimals import DecimalMarks, parsed_numbers

_MOST_CATEGORIES_AMONG_NUMBERS = 32
_FEWEST_AMOUNTS = 8
_CELLS_SAMPLED = 1000
# A sign or a currency, a number, and a unit: $3.17, (3.17), EUR 3, 12 %, 3 kg.
_AMOUNT = (
    r"([^\pL\d]{0,3}|\pL{1,3}\.?\pZ|[A-Z]{1,2}\$|USD|EUR|GBP|np\.float\d+\()"
    r"(\d{1,3}([,.'\pZ]\d{3})+|\d+)([.,]\d+)?"
    r"([^.,\d]{0,8}|\pZ?\pL+\d)"
)


@dataclass
class _Census:
    """What a column has held so far. The sets stop growing once they are large enough to tell."""

    n_numbers: int = 0
    n_words: int = 0
    numbers: set[str] = field(default_factory=set)
    amounts: set[str] = field(default_factory=set)
    first_word: str = ""  # with its place


class FeatureReader:
    """A column is numeric until a cell shows it to be nominal. One that a model knows stays as the model knows it."""

    def __init__(self, options: ReadOptions) -> None:
        self.is_nominal = dict(options.schema.is_nominal)
        self.can_restart = options.can_restart
        self._categories = options.model.categories if options.model else {}
        self._decimals = DecimalMarks(options)
        self._censuses: dict[str, _Census] = defaultdict(_Census)
        self._warnings: dict[str, str] = {}  # by column
        self.vector_width = options.model.n_features if options.model and options.schema.has_vectors else None

    def findings(self) -> dict[str, Any]:
        return {
            "is_nominal": dict(self.is_nominal),
            "decimals": dict(self._decimals.seen),
            "has_vectors": self.vector_width is not None,
        }

    def finish(self) -> None:
        """Give the warnings that were held back, in case the pass would have to start again."""
        for message in self._warnings.values() if self.can_restart else ():
            warnings.warn(message, stacklevel=2)

    def read(self, columns: list[Column], separator: str | None) -> FeatureTable:
        """Return an array if all columns are numbers, else a pandas dataframe."""
        vectors = [column for column in columns if self.vector_width or _holds_vectors(column)]
        if vectors:
            return self._vectors(vectors[0], columns)
        n_rows = len(columns[0].cells) if columns else 0
        has_comma = np.full(n_rows, False)
        if separator is not None:
            not_nominal = [column for column in columns if not self.is_nominal.get(column.name)]
            has_comma = self._decimals.rows_with_comma(not_nominal, separator, n_rows)
        converted = {column.name: self._converted(column, has_comma) for column in columns}
        if any(cells.type != pa.float64() for cells in converted.values()):
            return pa.table(converted).to_pandas()
        X = np.empty((n_rows, len(columns)), order="F")
        for position, cells in enumerate(converted.values()):
            X[:, position] = cells.to_numpy(zero_copy_only=False)
        return X

    def _vectors(self, column: Column, features: list[Column]) -> Array:
        others = [other.name for other in features if other is not column]
        if others:
            cause = f"the vectors in {column.name!r} must be the only features, but there is also {list_first(others)}"
            raise ValueError(f"{cause}: name those under --keep or --labels")
        if len(column.cells) and not _holds_vectors(column):
            raise column.error(np.ones(1, bool), "a vector is needed")
        X = _read_vectors(column, self.vector_width)
        self.vector_width = X.shape[1] or self.vector_width
        return X

    def _converted(self, column: Column, has_comma: Array) -> ArrowArray:
        name = column.name
        kind = column.cells.type
        is_nominal = self.is_nominal.get(column.name)
        if pa.types.is_temporal(kind) or (pa.types.is_null(kind) and not is_nominal):
            return column.cells if pa.types.is_temporal(kind) else column.cells.cast(pa.float64())
        if not is_nominal and (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)):
            self.is_nominal[name] = False
            return column.cells if pa.types.is_boolean(kind) else column.cells.cast(pa.float64(), safe=False)
        cells = column.strings()
        is_declared = column.has_types and is_string(column.cells)
        if is_declared and is_nominal is False and self.can_restart:
            self.is_nominal[name] = True
            raise column.schema_error(flags(cells.is_valid()), "it holds numbers in another file")
        if not is_nominal and not (is_declared and is_nominal is None):
            values = self._numbers(column, stripped(cells, NO_NUMBER), has_comma)
            if values is not None:
                return values
        elif name not in self._categories and not is_declared:
            self._count_categories(column, stripped(cells, NO_NUMBER))
        self.is_nominal[name] = True
        cells = unpadded(cells, () if column.has_types else NO_CATEGORY, self._categories.get(name, ()))
        if name not in self._categories:
            self._warn_of_amounts(column, cells)
        return cells

    def _numbers(self, column: Column, cells: ArrowArray, has_comma: Array) -> ArrowArray:
        """Return numbers or booleans, or None for a column that is found to be nominal."""
        was_numeric = column.name in self.is_nominal
        values = as_truths(cells)
        if values is None:
            values = parsed_numbers(cells, has_comma)
            self._count(column, cells, flags(values.is_valid()))
        if values.null_count == cells.null_count:
            self.is_nominal[column.name] = False
            return values
        if was_numeric:
            self.is_nominal[column.name] = True
            raise column.schema_error(flags(cells.is_valid()) & flags(values.is_null()), "it was taken to hold numbers")
        self._warn_of_numbers(column)
        return None

    def _count_categories(self, column: Column, cells: ArrowArray) -> None:
        distinct = cells.dictionary_encode()
        is_number = matching(distinct.dictionary, r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
        self._count(column, cells, flags(pa.array(is_number).take(distinct.indices)))
        self._warn_of_numbers(column)

    def _count(self, column: Column, cells: ArrowArray, is_number: Array) -> None:
        """Tell "2, 3, 5more" from measurements with a stray cell, which are refused."""
        census = self._censuses[column.name]
        n_numbers = int(is_number.sum())
        n_words = len(cells) - cells.null_count - n_numbers
        census.n_numbers, census.n_words = census.n_numbers + n_numbers, census.n_words + n_words
        if len(census.numbers) <= _MOST_CATEGORIES_AMONG_NUMBERS:
            sampled = slice(None if n_words else _CELLS_SAMPLED)
            census.numbers.update(cells[sampled].filter(is_number[sampled]).unique()[:_CELLS_SAMPLED].to_pylist())
        if n_words and not census.first_word:
            census.first_word = column.describe(flags(cells.is_valid()) & ~is_number)
        if 0 < census.n_words <= census.n_numbers and _are_measured(census.numbers):
            cause = "its other cells are numbers; a missing one is empty, and --decimal names the decimal mark"
            raise ValueError(f"{census.first_word}: {cause}")

    def _warn_of_numbers(self, column: Column) -> None:
        census = self._censuses[column.name]
        if census.n_numbers and census.n_words:
            word = census.first_word.rpartition(f"{column.name!r} is ")[2]
            self._warn(column, f"the column {column.name!r} is read as categories, as it has {word}")

    def _warn_of_amounts(self, column: Column, cells: ArrowArray) -> None:
        distinct = cells[:_CELLS_SAMPLED].unique().drop_null()
        is_code = matching(distinct, r"\d+")  # such as an id or a postcode
        with_digits = distinct.filter(matching(distinct, r".*\d.*") & ~is_code)
        if column.name in self._warnings or 2 * len(with_digits) <= len(distinct):
            return
        amounts = self._censuses[column.name].amounts
        found = with_digits.filter(matching(with_digits, _AMOUNT))
        if 2 * len(found) > len(distinct):
            amounts.update(found.to_pylist())
        if len(amounts) >= _FEWEST_AMOUNTS and _are_measured(amounts):
            cause = f"the column {column.name!r} is read as categories, but has amounts such as {min(amounts)!r:.40}"
            self._warn(column, f"{cause}: save them as plain numbers, or leave the column out (--keep)")

    def _warn(self, column: Column, message: str) -> None:
        if column.name not in self._warnings:
            self._warnings[column.name] = f"{column.places.describe_files()}: {message}"
            if not self.can_restart:
                warnings.warn(self._warnings[column.name], stacklevel=2)


def _are_measured(numbers: set[str]) -> bool:
    return len(numbers) > _MOST_CATEGORIES_AMONG_NUMBERS or any(re.search("[.,]", number) for number in numbers)


def _holds_vectors(column: Column) -> bool:
    kind = column.cells.type
    if not (pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)):
        return False
    return (
        pa.types.is_floating(kind.value_type)
        or pa.types.is_integer(kind.value_type)
        or pa.types.is_null(kind.value_type)
    )


def _read_vectors(column: Column, width: int | None) -> Array:
    """Return a row for each cell. Each must have `width` numbers or, if that is not known yet, as many as the first."""
    cells = column.cells.combine_chunks()
    if not len(cells):
        return np.empty((0, width or 0))
    if cells.null_count:
        raise column.error(flags(cells.is_null()), "a vector is needed")
    lengths = pc.list_value_length(cells).to_numpy()
    width = width or int(lengths[0])
    is_odd = (lengths != width) | (lengths == 0)
    if is_odd.any():
        needed = f"the other vectors have {width:,}" if width else "a vector needs some"
        raise column.error(is_odd, f"it has {lengths[is_odd.argmax()]:,} numbers, but {needed}")
    values = cells.flatten()
    values = values if pa.types.is_floating(values.type) else values.cast(pa.float64(), safe=False)
    X = values.to_numpy(zero_copy_only=False).reshape(-1, width)
    is_missing = np.isnan(X).any(axis=1)
    if is_missing.any():
        raise column.error(is_missing, f"its value {np.isnan(X[is_missing.argmax()]).argmax():,} is missing")
    return X.astype(np.float32) if X.dtype == np.float16 else X
