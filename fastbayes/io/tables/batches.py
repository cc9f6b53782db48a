"""Gather the cells of tables into batches, and make datasets of them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._inputs.dataset import Dataset
from fastbayes._inputs.fields import as_texts
from fastbayes._inputs.schema import Schema
from fastbayes._support.arrow import concatenated, joined_texts
from fastbayes._support.types import ArrowArray
from fastbayes.io.options import ReadOptions
from fastbayes.io.source import FileBatch, Places, gathered
from fastbayes.io.tables.cells import Column
from fastbayes.io.tables.features import FeatureReader
from fastbayes.io.tables.labels import LabelReader
from fastbayes.io.tables.table import Cells


class TableReader:
    """Holds the tables that are read together to one schema. Its texts, tags and kept columns are Arrow's."""

    def __init__(self, options: ReadOptions) -> None:
        self._features = FeatureReader(options)
        self._labels = LabelReader(options)
        self._keeps_fields = options.keeps_fields
        self._number_fields = options.model.number_fields if options.model else ()

    def with_findings(self, schema: Schema) -> Schema:
        """Add what the cells so far have shown."""
        return replace(schema, **self._features.findings(), **self._labels.findings())

    def batches(
        self, pieces: Iterable[Cells], size: int, max_bytes: float, *, across_files: bool
    ) -> Iterator[FileBatch]:
        """Yield `size` rows at a time; fewer when they took about `max_bytes`, or where the columns change."""
        for _, run in groupby(_in_runs(pieces, across_files=across_files), itemgetter(0)):
            sized = ((cells, cells.table.nbytes) for _, cells in run)
            for number, (joined, spans) in enumerate(gathered(sized, _joined, size, max_bytes)):
                if number == 0 and len(joined.lines) > size:
                    self.batch(joined)  # the more rows, the better the columns are judged
                yield from (self.batch(joined.cut(*span)) for span in spans)

    def batch(self, cells: Cells) -> FileBatch:
        text, labels, keep, features = cells.columns()
        if text and self._keeps_fields:
            X = self._fields(text, cells.separator)
        elif text:
            X = joined_texts([column.strings() for column in text])
        else:
            X = self._features.read(features, cells.separator)
        Y, label_names = self._labels.read(labels, beside_text=bool(text)) if labels else (None, None)
        kept = pa.table({column.name: column.cells for column in keep}) if keep else None
        names = None if self._features.vector_width else [column.name for column in text or features]
        data = Dataset(X, Y, names, label_names, cells.lines, kept)
        return FileBatch(data, cells.places, cells.table.nbytes)

    def _fields(self, columns: list[Column], separator: str | None) -> pa.Table:
        fields = {column.name: _as_field(column) for column in columns}
        numbers = [column for column in columns if column.name in self._number_fields]
        if numbers and separator is not None:
            fields |= self._features.with_decimal_points(numbers, separator)
        return pa.table(fields)

    def finish(self) -> None:
        """Give the errors that need all rows to have been read."""
        self._labels.finish()


def _as_field(column: Column) -> ArrowArray:
    if pa.types.is_floating(column.cells.type):  # spelled as from Python, where NaN is missing
        return as_texts(pc.if_else(pc.is_nan(column.cells), None, column.cells))
    return column.cells if column.holds_lists else column.strings()


def _in_runs(pieces: Iterable[Cells], *, across_files: bool) -> Iterator[tuple[int, Cells]]:
    """Number the runs of files whose cells can be joined as they are."""
    number = 0
    last = None
    types: dict[str, pa.DataType] = {}  # of the run's columns; one of nulls goes with any
    for cells in (cells for cells in pieces if len(cells.lines)):
        own = {field.name: field.type for field in cells.table.schema if field.type != pa.null()}
        if last is not None and cells.places.files[0] != last.places.files[0]:
            are_alike = cells.names == last.names and cells.separator == last.separator and own | types == types | own
            if not (across_files and are_alike):
                number += 1
                types = {}
        types |= own
        last = cells
        yield number, cells


def _joined(pieces: list[Cells]) -> Cells:
    places = Places.joined([piece.places for piece in pieces])
    try:
        table = concatenated([piece.table for piece in pieces])
    except pa.ArrowException as error:
        raise ValueError(f"{pieces[-1].places.of(0)}: a column changes its type: {error}") from None
    return pieces[0]._replace(table=table, places=places)
