"""Read a command's data files in batches, and say where in them a fault lies."""

import os
import re
import stat
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from itertools import chain, combinations
from pathlib import Path
from typing import Self, TypeVar, cast

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from fastbayes._base.model import Model
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dataset import Dataset
from fastbayes._inputs.schema import Schema
from fastbayes._inputs.vectors import as_vectors
from fastbayes._persistence.model_file import load
from fastbayes._support.errors import RowError, list_first, naming_file
from fastbayes._support.threads import Workers
from fastbayes.cli.keys import with_keys
from fastbayes.cli.matching import schema_of, vocabulary_of
from fastbayes.cli.totals import TotalRows
from fastbayes.cli.weights import with_weights
from fastbayes.io.datasets import has_texts
from fastbayes.io.folders import data_files
from fastbayes.io.options import ReadOptions, names_in
from fastbayes.io.reader import Reader
from fastbayes.io.source import Places
from fastbayes.io.streams import STANDARD_STREAM, FilePath, is_regular_file
from fastbayes.io.tables.table import plain

Result = TypeVar("Result")

# A batch ends at so many rows or bytes of text. Counting gains from larger ones than scoring does.
TRAINING_BATCH = (250_000, 2**26)
SCORING_BATCH = (50_000, 2**23)
_PARTS = {
    "X": "the features",
    "Y": "the labels",
    "sample_weight": "the weights",
    "ids": "the ids",
    "times": "the times",
}


def load_model(path: str, arguments: Namespace) -> Model:
    with naming_file("standard input" if path == STANDARD_STREAM else path):
        return load(path).set_params(n_jobs=arguments.n_jobs, verbose=False)


def refuse_overwriting(output: str, inputs: Sequence[FilePath]) -> None:
    def file_at(path: FilePath, stream: int) -> tuple[int, int] | None:
        with suppress(OSError):
            found = os.fstat(stream) if path == STANDARD_STREAM else Path(path).stat()
            return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None
        return None

    written = file_at(output, 1)
    if written and any(file_at(path, 0) == written for path in inputs):
        raise ValueError(f"{output} is an input too, and would be overwritten")


def refuse_reading_twice(arguments: Namespace) -> None:
    inputs = [*getattr(arguments, "data", ()), *getattr(arguments, "models", ())]
    if [*inputs, getattr(arguments, "model", None)].count(STANDARD_STREAM) > 1:
        raise ValueError("standard input (-) can be read only once")


def read_options(arguments: Namespace) -> ReadOptions:
    flags = {field.name: getattr(arguments, field.name) for field in fields(ReadOptions) if field.name in arguments}
    flags.pop("model", None)  # that argument is a path or a class
    flags["labels"] = _labels(arguments.labels)
    if flags.get("weight"):
        flags["keep"] = list(dict.fromkeys([*(arguments.keep or ()), arguments.weight]))
    categories = getattr(arguments, "categories", None) or []
    named = {"text": arguments.text or [], "categories": categories, "embedding": names_in(flags.get("embedding"))}
    for one, other in combinations(named, 2):
        if both := set(named[one]) & set(named[other]):
            raise ValueError(f"the column {list_first(both)} cannot be under both --{one} and --{other}")
    flags["text"] = list(dict.fromkeys(chain(*named.values()))) or None
    keeps_fields = bool(categories or named["embedding"]) or len(flags["text"] or ()) > 1
    return ReadOptions(**flags, keeps_fields=keeps_fields)


def _for_fields(options: ReadOptions, model: Model) -> ReadOptions:
    """Read a model's fields by their names. If all are texts, `--text` may name as many others, or any to be joined."""
    roles, ignored = model.state_.roles, set(map(plain, names_in(getattr(model, "ignore", None))))
    given = [name for name in names_in(options.text) if plain(name) not in ignored]
    if options.text and not given:
        raise ValueError(f"the model ignores the column {list_first(names_in(options.text))}: leave out --text")
    if ignored and len(given) > len(read := model.state_.schema.text):  # one may be an ignored column, renamed
        raise ValueError(f"the model reads only {list_first(read, 10)}, and ignores the rest: --text names more")
    texts = {plain(name) for name, role in roles.items() if role == "text"}
    if roles and set(map(plain, given)) in (set(), texts, set(map(plain, roles))):
        return replace(options, text=None, keeps_fields=True)
    if len(texts) < len(roles):
        raise ValueError(f"the model finds its columns {list_first(roles, 10)} by name: leave out --text")
    return replace(options, text=given or None, keeps_fields=len(given) == len(roles) > 0)


class Inputs:
    """One pass over the DATA arguments. Every batch has its features in the same order."""

    def __init__(self, reader: Reader, *, quiet: bool, columns: Columns | None = None) -> None:
        self.reader = reader
        self.options = reader.options
        self.quiet = quiet
        self.columns = columns
        self.paths = [file.path for file in reader.files]
        self.n_rows = 0
        self.places: Places | None = None  # of the batch in hand
        self._takes_text = None if self.options.model is None else self.options.model.takes_text

    @classmethod
    def for_model(
        cls, arguments: Namespace, model: Model, *, needs_labels: bool = True, n_labels: int | None = None
    ) -> Self:
        """Read the files as the model's training files were."""
        vocabulary = vocabulary_of(model)._replace(n_labels=n_labels)
        options = replace(read_options(arguments), needs_labels=needs_labels, schema=schema_of(model), model=vocabulary)
        options = _for_fields(options, model)
        reader = Reader(data_files(arguments.data), options, Workers(arguments.n_jobs))
        return cls(reader, quiet=arguments.quiet, columns=model.state_.columns)

    @classmethod
    def of_ids(cls, arguments: Namespace, model: Model) -> Self:
        """Read only the column of ids. A table needs a text or a feature, so that column serves as the text too."""
        given = read_options(arguments)
        known = model.state_.schema
        options = ReadOptions(
            given.format,
            encoding=given.encoding,
            text=given.id,
            separator=given.separator,
            columns=given.columns,
            needs_labels=False,
            id=given.id,
            schema=Schema(columns=known.columns, separators=known.separators),
            model=vocabulary_of(model)._replace(takes_text=True, n_features=None),
        )
        return cls(Reader(data_files(arguments.data), options, Workers(arguments.n_jobs)), quiet=arguments.quiet)

    def __str__(self) -> str:
        return os.fspath(self.paths[0]) + f" and {len(self.paths) - 1:,} more" * (len(self.paths) > 1)

    def map(self, task: Callable[[Dataset], Result], batch: tuple[int, int]) -> Iterator[Result]:
        """Yield the task's result for each batch."""
        total = sum(Path(path).stat().st_size for path in self.paths if path != STANDARD_STREAM)
        hidden = self.quiet or not sys.stderr.isatty()
        totals = TotalRows()
        with tqdm(total=total, unit="B", unit_scale=True, leave=False, disable=hidden) as bar:
            batches = ((data, places, self.reader.bytes_read) for data, places, _ in self.reader.batches(*batch))
            for data, self.places, bytes_read in self.ahead(batches):  # noqa: B020
                with self.naming_lines(self.places):
                    if data.Y is None and self.options.needs_labels:
                        raise ValueError(
                            "these rows have no labels: they are all missing, or --labels must name their columns"
                        )
                    if self.options.weight:
                        data = with_weights(data, self.options.weight, self.options.decimal)
                if self.options.needs_labels and self.reader.reads_tables:
                    totals.add(data, self.places)
                with self.naming_lines(self.places):
                    result = task(self._aligned(with_keys(data, self.options)))
                self.n_rows += len(self.places.lines)
                bar.update(bytes_read - bar.n)
                yield result
        totals.finish()

    def ahead(self, batches: Iterator[Result]) -> Iterator[Result]:
        """Overlap a stage of the work with the next. A thread that waits for a pipe could not be interrupted."""
        return self.reader.workers.ahead(batches) if all(map(is_regular_file, self.paths)) else batches

    def run(
        self, task: Callable[[Dataset], Result], batch: tuple[int, int], *, may_be_empty: bool = False
    ) -> list[Result]:
        results = list(self.map(task, batch))
        if not self.n_rows and not may_be_empty:
            raise ValueError(f"{self}: there are no rows")
        return results

    @contextmanager
    def naming_lines(self, places: Places) -> Iterator[None]:
        """Say in which file, and on which line, a model's complaint about some rows lies."""
        try:
            yield
        except RowError as error:
            raise ValueError(f"{places.of(error.row)}: in {_PARTS[error.argument]}, {error.cause}") from None
        except ValueError as error:
            advice = "; or give --text for a column of free text, and --id or --keep for an id"
            is_for_table = "nominal or text" in str(error) and self.reader.reads_tables
            raise ValueError(f"{places.describe_files()}: {error}{advice * is_for_table}") from None

    @contextmanager
    def naming_files(self) -> Iterator[None]:
        """Name the files in a model's complaint about all their rows together."""
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{self}: {error}") from None

    def _aligned(self, data: Dataset) -> Dataset:
        self._takes_text = has_texts(data) if self._takes_text is None else self._takes_text
        if has_texts(data) != self._takes_text:
            found, needed = ("features", "texts (--text)") if self._takes_text else ("texts", "features")
            raise ValueError(f"it holds {found}, but the model takes {needed}")
        if self.options.model and self.options.keeps_fields and self.options.text:  # they stand for the model's fields
            return replace(data, X=data.X.rename_columns(self.options.schema.text))
        if name := self.options.embedding:
            vectors = as_vectors(data.X[name].combine_chunks(), name).cast(pa.large_list(pa.float64()))
            return replace(data, X=data.X.set_column(data.X.column_names.index(name), name, vectors))
        if self._takes_text:
            return data
        names = None if data.feature_names is None else np.array(data.feature_names, object)
        self.columns = self.columns or Columns(data.X.shape[1], names)
        order = self.columns.order_in(names)
        if order is None:
            return data
        return replace(
            data, X=getattr(data.X, "iloc", data.X)[:, order], feature_names=cast(list[str], self.columns.keys())
        )


def _labels(words: list[str] | None) -> int | str | list[str] | None:
    if words is None or len(words) > 1:
        return words
    if re.fullmatch("[-+]?[0-9]{1,18}", words[0]):
        return int(words[0])
    return words[0] if words[0].lower().endswith(".xml") else words[0].split(",")
