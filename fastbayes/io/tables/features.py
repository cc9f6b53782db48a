"""Make numbers and categories of a table's columns, or the whole of X of one column of vectors, such as embeddings."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._kernels.support.types import Array
from fastbayes._support.errors import list_first
from fastbayes._support.times import ANY_TIME, ISO_TIME, as_known_times, as_timestamps, spelled_times
from fastbayes._support.types import ArrowArray, FeatureTable
from fastbayes.io.options import ReadOptions, names_in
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
from fastbayes.io.tables.table import plain

_MOST_NUMBERS = 12  # in a column of categories, such as "2, 3, 5more"
_MOST_AMOUNTS = 32  # whole ones, such as "3rd" or "No. 7"
_CELLS_SAMPLED = 1000
# A sign or a currency, a number, and a unit: $3.17, (3.17), EUR 3, 12 %, 3 kg.
_AMOUNT = (
    r"([^\pL\d]{0,3}|\pL{1,3}\.?\pZ|[A-Z]{1,2}\$|USD|EUR|GBP|np\.float\d+\()"
    r"(\d{1,3}([,.'\pZ]\d{3})+|\d+)([.,]\d+)?"
    r"([^.,\d]{0,8}|\pZ?\pL+\d)"
)
_WAYS_OUT = "give --nominal if the column holds categories, or --keep to leave it out"


@dataclass
class _Census:
    """What a column has held so far. The sets stop growing once they are large enough to tell."""

    n_numbers: int = 0
    n_words: int = 0
    numbers: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    first_word: str = ""  # with its place


class FeatureReader:
    """A column is numeric until a cell shows it to be nominal. One that a model knows stays as the model knows it."""

    def __init__(self, options: ReadOptions) -> None:
        self.is_nominal = dict(options.schema.is_nominal)
        self.can_restart = options.can_restart
        self._categories = options.model.categories if options.model else {}
        self._decimals = DecimalMarks(options)
        self._censuses: dict[str, _Census] = defaultdict(_Census)
        self._amounts: dict[tuple[str, str], set[str]] = defaultdict(set)  # by column and pattern
        self._named_nominal = set(map(plain, names_in(options.nominal)))
        self.vector_width = options.model.n_features if options.model and options.schema.has_vectors else None

    def findings(self) -> dict[str, Any]:
        return {
            "is_nominal": dict(self.is_nominal),
            "decimals": dict(self._decimals.seen),
            "has_vectors": self.vector_width is not None,
        }

    def read(self, columns: list[Column], separator: str | None) -> FeatureTable:
        """Return an array if all columns are numbers, else a pandas dataframe."""
        vectors = [column for column in columns if self.vector_width or _holds_vectors(column)]
        if vectors:
            return self._vectors(vectors[0], columns)
        self.is_nominal |= {column.name: True for column in columns if plain(column.name) in self._named_nominal}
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

    def with_decimal_points(self, columns: list[Column], separator: str) -> dict[str, ArrowArray]:
        """Respell the numbers in some fields of a record. Any other cell stays, for the model to refuse."""
        has_comma = self._decimals.rows_with_comma(columns, separator, len(columns[0].cells))
        numbers = (parsed_numbers(stripped(column.strings()), has_comma).cast(pa.large_string()) for column in columns)
        return {column.name: pc.coalesce(own, column.strings()) for column, own in zip(columns, numbers, strict=True)}

    def _vectors(self, column: Column, features: list[Column]) -> Array:
        """Return a row for each cell. Each must have as many numbers as the first, or as the model takes."""
        others = [other.name for other in features if other is not column]
        if others:
            cause = f"the vectors in {column.name!r} must be the only features, but there is also {list_first(others)}"
            raise ValueError(f"{cause}: name those under --keep or --labels")
        cells = column.cells.combine_chunks()
        if not len(cells):
            return np.empty((0, self.vector_width or 0))
        if cells.null_count or not _holds_vectors(column):
            raise column.error(flags(cells.is_null()) | (not _holds_vectors(column)), "a vector is needed")
        lengths = pc.list_value_length(cells).to_numpy()
        width = self.vector_width = self.vector_width or int(lengths[0])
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

    def _converted(self, column: Column, has_comma: Array) -> ArrowArray:
        name = column.name
        kind = column.cells.type
        is_nominal = self.is_nominal.get(column.name)
        if pa.types.is_temporal(kind):
            return (spelled_times if is_nominal else as_timestamps)(column.cells)
        if pa.types.is_null(kind) and not is_nominal:
            return column.cells.cast(pa.float64())
        if not is_nominal and (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)):
            self.is_nominal[name] = False
            return column.cells if pa.types.is_boolean(kind) else column.cells.cast(pa.float64(), safe=False)
        cells = column.strings()
        is_declared = column.has_types and is_string(column.cells)
        is_declared = is_declared and not matching(cells.drop_null()[:_CELLS_SAMPLED], ISO_TIME).any()  # as in JSON
        is_settled = is_nominal and (name in self._categories or plain(name) in self._named_nominal)
        if is_declared and is_nominal is False and self.can_restart:
            self.is_nominal[name] = True
            raise column.schema_error(flags(cells.is_valid()), "it holds numbers in another file")
        if not is_nominal and not (is_declared and is_nominal is None):
            values = self._numbers(column, stripped(cells, NO_NUMBER), has_comma)
            if values is not None:
                return values
        elif not is_settled and not is_declared:
            distinct = stripped(cells, NO_NUMBER).dictionary_encode()
            is_number = matching(distinct.dictionary, rf"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?|{ISO_TIME}")
            self._count(column, distinct.dictionary_decode(), flags(pa.array(is_number).take(distinct.indices)))
        self.is_nominal[name] = True
        cells = unpadded(cells, () if column.has_types else NO_CATEGORY, self._categories.get(name, ()))
        if not is_settled and matching(cells[:_CELLS_SAMPLED], r".*\d.*").any():
            self._refuse_many(column, cells, ANY_TIME, 1, "write a time as 2026-01-31 or 2026-01-31 17:45")
            self._refuse_many(column, cells, _AMOUNT, _MOST_AMOUNTS, "write an amount as a plain number")
        return as_known_times(cells, self._categories.get(name, []))

    def _numbers(self, column: Column, cells: ArrowArray, has_comma: Array) -> ArrowArray:
        """Return numbers, times or booleans, or None for a column that is found to be nominal."""
        was_numeric = column.name in self.is_nominal
        values = as_truths(cells)
        if values is None:
            values = parsed_numbers(cells, has_comma)
            if values.null_count > cells.null_count and matching(cells.drop_null()[:_CELLS_SAMPLED], ISO_TIME).any():
                values = min(values, as_timestamps(cells), key=lambda parsed: parsed.null_count)
            self._count(column, cells, flags(values.is_valid()))
        if values.null_count == cells.null_count:
            self.is_nominal[column.name] = False
            return values
        if was_numeric:
            self.is_nominal[column.name] = True
            raise column.schema_error(flags(cells.is_valid()) & flags(values.is_null()), "it was taken to hold numbers")
        return None

    def _count(self, column: Column, cells: ArrowArray, is_number: Array) -> None:
        """Tell "2, 3, 5more" from measurements with a stray cell, which are refused."""
        census = self._censuses[column.name]
        n_numbers = int(is_number.sum())
        n_words = len(cells) - cells.null_count - n_numbers
        census.n_numbers, census.n_words = census.n_numbers + n_numbers, census.n_words + n_words
        if len(census.numbers) <= _MOST_AMOUNTS:
            sampled = slice(None if n_words else _CELLS_SAMPLED)
            census.numbers.update(cells[sampled].filter(is_number[sampled]).unique()[:_CELLS_SAMPLED].to_pylist())
        if n_words and len(census.words) <= _MOST_NUMBERS:
            census.words.update(cells.filter(~is_number).drop_null().unique()[:_CELLS_SAMPLED].to_pylist())
            census.first_word = census.first_word or column.describe(flags(cells.is_valid()) & ~is_number)
        are_stray = census.n_words <= census.n_numbers or len(census.words) < min(len(census.numbers), _MOST_NUMBERS)
        if census.n_words and are_stray and _are_measured(census.numbers, _MOST_NUMBERS):
            cause = "its other cells are numbers or times; a missing one is empty, and --decimal names the decimal mark"
            raise ValueError(f"{census.first_word}: {cause}; {_WAYS_OUT}")

    def _refuse_many(self, column: Column, cells: ArrowArray, pattern: str, most: int, advice: str) -> None:
        """Refuse a column of measurements that are not spelled as numbers, each of which would be a category."""
        distinct = cells[:_CELLS_SAMPLED].unique().drop_null()
        found = distinct.filter(matching(distinct, pattern) & ~matching(distinct, r"\d+"))  # such as a postcode
        seen = self._amounts[column.name, pattern]
        if 2 * len(found) > len(distinct):
            seen.update(found.to_pylist())
            if len(seen) > 1 and _are_measured(seen, most):
                raise column.error(flags(pc.is_in(cells, found)), f"{advice}; {_WAYS_OUT}")


def _are_measured(numbers: set[str], most: int) -> bool:
    return len(numbers) > most or bool(matching(pa.array(numbers, pa.string()), r".*([.,]\d|\p{Sc}|%).*").any())


def _holds_vectors(column: Column) -> bool:
    items = column.cells.type.value_type if hasattr(column.cells.type, "value_field") else pa.string()
    return pa.types.is_floating(items) or pa.types.is_integer(items) or pa.types.is_null(items)
