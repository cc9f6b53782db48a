"""Read several files as one, under one schema."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, reduce
from itertools import groupby
from pathlib import Path
from typing import TypeVar, cast

from fastbayes._inputs.dataset import Dataset
from fastbayes._inputs.schema import Schema
from fastbayes._support.errors import list_first
from fastbayes._support.threads import Workers
from fastbayes.io.datasets import joined, regathered
from fastbayes.io.folders import DataPath, partitions_above
from fastbayes.io.formats import open_data, open_file
from fastbayes.io.line_format import LineFormat
from fastbayes.io.options import ReadOptions, names_in
from fastbayes.io.source import FileBatch, FileNames, Places, SchemaChangedError, Source
from fastbayes.io.streams import TextFile, is_regular_file
from fastbayes.io.svmlight import Extent, Svmlight
from fastbayes.io.tables.batches import TableReader
from fastbayes.io.tables.json_lines import first_keys
from fastbayes.io.tables.table import Table

Result = TypeVar("Result")


class Reader:
    """One pass over some files."""

    def __init__(self, files: list[DataPath], options: ReadOptions, workers: Workers) -> None:
        self.files = files
        self.workers = workers
        self.options = replace(options, keys_of_files=cache(self._keys_of_files))
        self.left_out: dict[str, None] = {}  # the columns that have no role
        self.reads_tables = False
        self._headers = options.schema
        self._names: FileNames = []
        self._tables: TableReader | None = None
        self._source: Source | None = None
        self._bytes_before = 0

    @property
    def schema(self) -> Schema:
        """What the files so far have shown."""
        return self._tables.with_findings(self._headers) if self._tables else self._headers

    @property
    def bytes_read(self) -> int:
        return self._bytes_before + (self._source.bytes_read if self._source else 0)

    def whole(self) -> Dataset:
        if len(self.files) > 1 and (batches := list(self.batches(2**62))):
            return joined([batch.data for batch in batches])
        for source in self._sources(self.files[:1]):
            if isinstance(source, LineFormat):
                return source.whole(self.workers)
            table = cast(Table, source)
            tables = self._table_reader()
            batches = list(tables.batches(table.pieces(self._names), 2**62, math.inf, across_files=False))
            batches = batches or [tables.batch(table.no_rows(self._names))]
        self._finish()
        return batches[0].data

    def batches(self, size: int, max_bytes: float = math.inf, *, across_files: bool = True) -> Iterator[FileBatch]:
        """Yield `size` rows at a time; fewer when they took about `max_bytes`, or where they cannot be joined."""
        batches = self._batches(size, max_bytes, across_files=across_files)
        yield from regathered(batches, size, max_bytes) if across_files and len(self.files) > 1 else batches
        self._finish()

    def _batches(self, size: int, max_bytes: float, *, across_files: bool) -> Iterator[FileBatch]:
        extent = cache(self._extent)
        for is_table, sources in groupby(self._sources(self.files), lambda source: isinstance(source, Table)):
            if is_table:
                pieces = (cells for table in cast(Iterator[Table], sources) for cells in table.pieces(self._names))
                yield from self._table_reader().batches(pieces, size, max_bytes, across_files=across_files)
                continue
            for source in cast(Iterator[LineFormat], sources):
                if isinstance(source, Svmlight) and not source.knows_its_size:
                    source.extent = extent()
                for data, n_bytes in source.batches(size, self.workers, max_bytes):
                    assert data.lines is not None
                    yield FileBatch(data, Places.in_last(self._names, data.lines), n_bytes)

    def _table_reader(self) -> TableReader:
        self._tables = self._tables or TableReader(self.options)
        return self._tables

    def _sources(self, files: list[DataPath]) -> Iterator[Source]:
        """Open each file in turn. The features of the first table are those of all."""
        given = self.options
        known = self.options.schema
        labels = given.labels if isinstance(given.labels, str | list | tuple) else None
        named = {*names_in(given.text), *names_in(given.keep), *names_in(labels)}
        named |= {*known.text, *known.keep, *known.labels, *known.features}
        for path, partitions in files:
            schema = self._headers if self.options.model is None else self.options.schema
            schema = replace(schema, features=self._headers.features)
            above = {key: value for key, value in partitions_above(path).items() if key in named}
            with open_data(path, replace(self.options, schema=schema, partitions=above | partitions)) as source:
                self._source = source
                self._names.append((source.file.path, source.unit))
                self._take_in(source.schema())
                self.reads_tables |= "text" in source.takes
                yield source
                self.left_out |= dict.fromkeys(source.left_out)
                self._bytes_before = self.bytes_read
                self._source = None

    def _take_in(self, shown: Schema) -> None:
        separators = "".join(sorted({*self._headers.separators, *shown.separators}))
        self._headers = replace(self._headers.completed_by(shown), separators=separators)

    def _finish(self) -> None:
        if self._tables:
            self._tables.finish()
        if self.left_out and self._headers.features and self.options.model is None:
            cause = f"{list_first(self.left_out)} is no feature, as the first rows of {self._names[0][0]} lack it"
            warnings.warn(cause, stacklevel=2)

    def _extent(self) -> Extent:
        """Read all svmlight files once, to find their numbers of features and labels."""
        extent = Extent()
        for path, partitions in self.files:
            if not is_regular_file(path) and (path == "-" or Path(path).exists()):
                cause = "cannot be read twice to find its size: give n_features and labels (their number)"
                raise ValueError(f"{path} {cause}")
            with open_data(path, replace(self.options, partitions=partitions)) as source:
                if isinstance(source, Svmlight):
                    declared = Extent(source.n_features or 0, source.n_labels or 0)
                    extent = reduce(
                        Extent.covering, map(Extent.of, source.pieces(self.workers)), extent.covering(declared)
                    )
        return extent

    def _keys_of_files(self) -> list[tuple[str, ...]]:
        found: dict[tuple[str, ...], None] = {}
        for path, _ in self.files if len(self.files) > 1 else ():
            if is_regular_file(path):
                with open_file(path, self.options) as (name, file):
                    found[first_keys(cast(TextFile, file)) if name == "jsonl" else ()] = None
        return list(found)


def retry_with_schema(
    work: Callable[[Reader], Result], files: list[DataPath], options: ReadOptions, workers: Workers
) -> Result:
    """Do a job that reads the files, and start it anew if a late row shows a column to be of another kind."""
    options = replace(options, can_restart=all(is_regular_file(file.path) for file in files))
    while True:
        reader = Reader(files, options, workers)
        try:
            return work(reader)
        except SchemaChangedError:
            if not options.can_restart or reader.schema.fields() == options.schema.fields():
                raise
            options = replace(options, schema=reader.schema)
