"""Read a command's data files in batches, and say where in them a fault lies."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from .._core.columns import Columns
from .._core.dataset import Dataset
from .._core.errors import RowError
from .._core.threads import Workers
from ..io.datasets import has_texts
from ..io.formats import data_files
from ..io.model_file import load
from ..io.options import ReadOptions
from ..io.reading import read_files
from ..io.text_file import FilePath
from .matching import remembered_by

Result = TypeVar("Result")

# A batch ends at so many rows or bytes of text. Counting gains from larger ones than scoring does.
TRAINING_BATCH, SCORING_BATCH = (250_000, 2**26), (50_000, 2**23)
_PARTS = {"X": "the features", "Y": "the labels"}


def load_model(path: str, arguments: Namespace) -> Any:
    return load(path).set_params(n_jobs=arguments.n_jobs, verbose=False)


def refuse_overwriting(output: str, inputs: Sequence[FilePath]) -> None:
    if Path(output).is_file() and any(Path(path).exists() and Path(path).samefile(output) for path in inputs):
        raise ValueError(f"{output} is an input too, and would be overwritten")


class Inputs:
    """The DATA arguments, read as `model`'s training files were. Every batch has its features in the same order."""

    def __init__(self, arguments: Namespace, model: Any = None, *, needs_labels: bool = True, **known: Any) -> None:
        self.paths, self.quiet, self.workers = data_files(arguments.data), arguments.quiet, Workers(arguments.n_jobs)
        self._model = model
        flags = {field.name: getattr(arguments, field.name) for field in fields(ReadOptions) if field.name in arguments}
        flags["labels"] = _labels(arguments.labels)
        self.start_anew(ReadOptions(**flags, needs_labels=needs_labels, remembered=remembered_by(model) | known))

    def __str__(self) -> str:
        return os.fspath(self.paths[0]) + f" and {len(self.paths) - 1:,} more" * (len(self.paths) > 1)

    def start_anew(self, options: ReadOptions) -> None:
        self.options, self.n_rows = options, 0
        self.columns: Columns | None = self._model._fitted().columns if self._model else None
        self.choices: dict[str, Any] = {}
        self._takes_text: bool | None = options.remembered.get("takes_text")
        self._files: list[Any] = []  # of each batch so far

    def map(self, task: Callable[[Dataset], Result], batch: tuple[int, int]) -> Iterator[Result]:
        """Yield the task's result for each batch."""
        sizes = [Path(path).stat().st_size for path in self.paths]
        hidden = self.quiet or not sys.stderr.isatty()
        with tqdm(total=sum(sizes), unit="B", unit_scale=True, leave=False, disable=hidden) as bar:
            file, counted = None, 0
            batches = read_files(self.paths, batch[0], self.options, self.workers, batch[1])
            for source, data, bytes_read in self.ahead(
                (source, data, source.file.bytes_read) for source, data in batches
            ):
                self.choices = source.choices() | self.choices
                try:
                    if data.Y is None and self.options.needs_labels:
                        raise ValueError(
                            "these rows have no labels: they are all missing, or --labels must name their columns"
                        )
                    result = task(self._aligned(data))
                except RowError as error:
                    raise _at_line(error, [source.file], [data]) from None
                except ValueError as error:
                    advice = "; or give --text for a column of free text, and --keep for an id"
                    is_for_table = "nominal or text" in str(error) and "text" in source.takes
                    raise ValueError(f"{source.file.path}: {error}{advice * is_for_table}") from None
                self._files.append(source.file)
                self.n_rows += len(data.lines)  # type: ignore[arg-type]
                bar.update(bytes_read - (counted if source.file is file else 0))
                file, counted = source.file, bytes_read
                yield result

    def ahead(self, batches: Iterator[Result]) -> Iterator[Result]:
        """Overlap a stage of the work with the next. A thread that waits for a pipe could not be interrupted."""
        return self.workers.ahead(batches) if all(Path(path).is_file() for path in self.paths) else batches

    def run(
        self, task: Callable[[Dataset], Result], batch: tuple[int, int], *, may_be_empty: bool = False
    ) -> list[Result]:
        results = list(self.map(task, batch))
        if not self.n_rows and not may_be_empty:
            raise ValueError(f"{self}: there are no rows")
        return results

    @contextmanager
    def naming_lines(self, batches: list[Dataset]) -> Iterator[None]:
        """Say where a fault lies that is found in all the batches joined."""
        try:
            yield
        except RowError as error:
            raise _at_line(error, self._files, batches) from None

    def _aligned(self, data: Dataset) -> Dataset:
        self._takes_text = has_texts(data) if self._takes_text is None else self._takes_text
        if has_texts(data) != self._takes_text:
            found, needed = ("features", "texts (--text)") if self._takes_text else ("texts", "features")
            raise ValueError(f"it holds {found}, but the model takes {needed}")
        if self._takes_text:
            return data
        names = None if data.feature_names is None else np.array(data.feature_names, object)
        self.columns = self.columns or Columns(data.X.shape[1], names)
        if (order := self.columns.order_in(names)) is None:
            return data
        return replace(data, X=getattr(data.X, "iloc", data.X)[:, order], feature_names=self.columns.keys())


def _at_line(error: RowError, files: list[Any], batches: list[Any]) -> Exception:
    row = error.row
    for file, data in zip(files, batches, strict=True):
        if row < len(data.lines):
            return file.error(f"in {_PARTS[error.argument]}, {error.cause}", data.lines[row])
        row -= len(data.lines)
    return error


def _labels(words: list[str] | None) -> Any:
    if words is None or len(words) > 1:
        return words
    if re.fullmatch("[-+]?[0-9]{1,18}", words[0]):
        return int(words[0])
    return words[0] if words[0].lower().endswith(".xml") else words[0].split(",")
