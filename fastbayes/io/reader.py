"""Read several files as one, under one schema. Each is opened in whichever format it has."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, reduce
from itertools import groupby, islice
from pathlib import Path
from pkgutil import resolve_name
from typing import TypeVar, cast

from fastbayes._inputs.dataset import Dataset
from fastbayes._inputs.schema import Schema
from fastbayes._support.errors import list_first, naming_file
from fastbayes._support.threads import Workers
from fastbayes.io.datasets import joined, regathered
from fastbayes.io.folders import DataPath, by_extension, partitions_of
from fastbayes.io.line_format import LineFormat
from fastbayes.io.options import ReadOptions, names_in
from fastbayes.io.registry import FORMATS
from fastbayes.io.source import FileBatch, FileNames, Places, SchemaChangedError, Source
from fastbayes.io.streams import ByteFile, FilePath, TextFile, is_regular_file, uncompressed_name
from fastbayes.io.svmlight import XC_HEADER, Extent, Svmlight
from fastbayes.io.tables.batches import TableReader
from fastbayes.io.tables.json_lines import keys_in
from fastbayes.io.tables.table import Table, plain

Result = TypeVar("Result")
_NOT_READ = (".xlsx", ".xls", ".ods", ".zip", ".tar", ".tgz", ".7z", ".orc", ".avro")
_STARTS_NOT_READ = (b"PK\3\4", b"\xd0\xcf\x11\xe0", b"Obj\1")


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
        # A column that only some files have can be kept out of the features, so the others may lack it.
        has_features = len(files) > 1 and not (options.text or options.model)
        self._optional = names_in(options.keep) if has_features else []
        self._in_no_file = set(self._optional)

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
        named |= set(filter(None, [given.id, given.time, known.id]))
        for path, partitions in files:
            schema = self._headers if self.options.model is None else self.options.schema
            schema = replace(schema, features=self._headers.features)
            above = {key: value for key, value in partitions_of([Path(path).absolute()])[0].items() if key in named}
            columns = above | partitions
            columns |= {name: None for name in self._optional if plain(name) not in map(plain, columns)}
            with open_data(path, replace(self.options, schema=schema, partitions=columns)) as source:
                self._in_no_file.intersection_update(source.absent)
                self._source = source
                self._names.append((source.file.path, source.file.unit))
                shown = source.schema()
                separators = "".join(sorted({*self._headers.separators, *shown.separators}))
                self._headers = replace(self._headers.completed_by(shown), separators=separators)
                self.reads_tables |= "text" in source.takes
                yield source
                self.left_out |= dict.fromkeys(source.left_out)
                if source.left_out and self._headers.features and self.options.model is None:
                    cause = f"has {list_first(source.left_out)}, which the first rows of {self._names[0][0]} lack"
                    raise ValueError(f"{source.file.path} {cause}: add it there, or leave it out with --keep")
                self._bytes_before = self.bytes_read
                self._source = None

    def _finish(self) -> None:
        if self._tables:
            self._tables.finish()
        if self._in_no_file:
            raise ValueError(f"{self._names[0][0]}: no file has the column {list_first(self._in_no_file)} (--keep)")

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
                    extent = reduce(Extent.covering, [declared, *map(Extent.of, source.pieces(self.workers))], extent)
        return extent

    def _keys_of_files(self, reads_all: bool) -> list[tuple[str, ...]]:
        found: dict[tuple[str, ...], None] = {}
        for path, _ in self.files if reads_all or len(self.files) > 1 else ():
            if is_regular_file(path):
                with _open_file(path, self.options) as (name, file):
                    if name == "jsonl":
                        found[keys_in(cast(TextFile, file), self.options, reads_all=reads_all)] = None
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


@contextmanager
def open_data(path: FilePath, options: ReadOptions) -> Iterator[Source]:
    """Open a file and read its header."""
    with _open_file(path, options) as (name, file):
        reader = resolve_name(f"fastbayes.io.{FORMATS[name].reader}")
        options.refuse_all_but(reader.takes, f"{file.path} is read as {name}")
        yield reader(file, options)


@contextmanager
def _open_file(path: FilePath, options: ReadOptions) -> Iterator[tuple[str, ByteFile | TextFile]]:
    """Yield the name of a file's format, and the file: as bytes or as text, whichever that format takes."""
    with naming_file("standard input" if path == "-" else path), ExitStack() as opened:
        file = ByteFile(path, opened)
        if uncompressed_name(path).suffix.lower() in _NOT_READ or file.start.startswith(_STARTS_NOT_READ):
            cause = "workbooks, archives, ORC and Avro are not read: save the table as CSV or Parquet"
            raise ValueError(f"{file.path}: {cause}")
        by_start = (name for name, format in FORMATS.items() if format.start and file.start.startswith(format.start))
        name = options.format or next(by_start, None) or by_extension(path)
        if name and FORMATS[name].start:
            yield name, file
        else:
            text = TextFile(file, options.encoding)
            yield name or _by_first_lines(text, options), text


def _by_first_lines(file: TextFile, options: ReadOptions) -> str:
    lines = list(islice(file.lines(), 1000))
    file.unread(lines)
    first = next((line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#")), "")
    if re.match(r'\{\s*"', first) or re.match(r'\s*\[\s*\{\s*"', "".join(lines[:9])):
        return "jsonl"
    names_columns = options.text or options.columns or options.separator or options.id or options.time
    if not names_columns and any(re.search(r"(?<!\S)__label__", line) for line in lines if "__label__" in line):
        return "fasttext"
    if names_columns or options.schema.text:
        return "csv"
    if first.startswith(("@", "%")):
        return "arff"
    if options.model and options.model.takes_text:
        return "fasttext"
    if options.schema.columns:
        return "csv"
    is_table = options.keep or isinstance(options.labels, str | list) or re.match(r"[^\W\d].*[,;\t|]", first)
    return "xc" if XC_HEADER.fullmatch(first) else "csv" if is_table and not re.search(r"\d:", first) else "svmlight"
