"""Read a command's data files in batches, and say where in them a fault lies."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
from tqdm import tqdm

from .._core.columns import Columns
from .._core.dataset import Dataset
from .._core.errors import RowError
from .._core.threads import Workers
from ..io.model_file import load
from ..io.options import ReadOptions
from ..io.reading import read_files

Result = TypeVar("Result")

# A batch ends at so many rows or bytes of text. Counting gains from larger ones than scoring does.
TRAINING_BATCH, SCORING_BATCH = (1_000_000, 2**26), (50_000, 2**23)
_PARTS = {"X": "the features", "Y": "the labels"}


def load_model(arguments: Namespace) -> Any:
    return load(arguments.model).set_params(n_jobs=arguments.n_jobs, verbose=False)


def refuse_overwriting(output: str, inputs: list[str]) -> None:
    if Path(output).is_file() and any(Path(path).exists() and Path(path).samefile(output) for path in inputs):
        raise ValueError(f"{output} is an input too, and would be overwritten")


class Inputs:
    """The DATA arguments, read as `model`'s training files were. Every batch has its features in the same order."""

    def __init__(self, arguments: Namespace, model: Any = None, *, needs_labels: bool = True) -> None:
        self.paths, self.quiet, self.workers = arguments.data, arguments.quiet, Workers(arguments.n_jobs)
        self.columns: Columns | None = model._fitted().columns if model else None
        self.choices: dict[str, Any] = {}
        self.n_rows = 0
        self._files: list[Any] = []  # of each batch so far
        self.options = ReadOptions(
            arguments.format,
            _labels(arguments.labels),
            arguments.n_features,
            arguments.zero_based,
            arguments.encoding,
            needs_labels,
            _remembered(model) if model else {},
        )

    def map(self, task: Callable[[Dataset], Result], batch: tuple[int, int]) -> Iterator[Result]:
        """Yield the task's result for each batch."""
        sizes = [Path(path).stat().st_size for path in self.paths]
        hidden = self.quiet or not sys.stderr.isatty()
        with tqdm(total=sum(sizes), unit="B", unit_scale=True, leave=False, disable=hidden) as bar:
            file, counted = None, 0
            for source, data in read_files(self.paths, batch[0], self.options, self.workers, batch[1]):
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
                    raise ValueError(f"{source.file.path}: {error}") from None
                self._files.append(source.file)
                self.n_rows += len(data.lines)  # type: ignore[arg-type]
                bar.update(source.file.bytes_read - (counted if source.file is file else 0))
                file, counted = source.file, source.file.bytes_read
                yield result

    @contextmanager
    def naming_lines(self, batches: list[Dataset]) -> Iterator[None]:
        """Say where a fault lies that is found in all the batches joined."""
        try:
            yield
        except RowError as error:
            raise _at_line(error, self._files, batches) from None

    def require_rows(self) -> None:
        if not self.n_rows:
            raise ValueError(f"{', '.join(map(os.fspath, self.paths))}: there are no rows")

    def _aligned(self, data: Dataset) -> Dataset:
        if isinstance(data.X, list):
            raise ValueError("the feature is a text, but the model needs numbers")
        names = None if data.feature_names is None else np.array(data.feature_names, object)
        self.columns = self.columns or Columns(data.X.shape[1], names)
        if (order := self.columns.order_in(names)) is None:
            return data
        return replace(data, X=getattr(data.X, "iloc", data.X)[:, order])


def _at_line(error: RowError, files: list[Any], batches: list[Any]) -> Exception:
    row = error.row
    for file, data in zip(files, batches, strict=True):
        if row < len(data.lines):
            return file.error(f"in {_PARTS[error.argument]}, {error.cause}", data.lines[row])
        row -= len(data.lines)
    return error


def labels_as(kind: str, data: Dataset) -> Any:
    """Return Y for a target of this kind. svmlight does not tell a row's one class from its one label."""
    if kind != "single" or not sp.issparse(data.Y):
        return data.Y
    if len(odd := np.flatnonzero(np.diff(data.Y.indptr) != 1)):
        raise RowError("Y", odd[0], "there must be exactly one, as the model's target_type is 'single'")
    return data.Y.indices.astype(np.int64) if data.label_names is None else np.array(data.label_names)[data.Y.indices]


def _remembered(model: Any) -> dict[str, Any]:
    features = {"n_features": model.n_features_in_, "feature_names": getattr(model, "feature_names_in_", ())}
    return model._fitted().reading | features


def _labels(words: list[str] | None) -> Any:
    if words is None or len(words) > 1:
        return words
    if re.fullmatch("[-+]?[0-9]{1,18}", words[0]):
        return int(words[0])
    return words[0] if words[0].lower().endswith(".xml") else words[0].split(",")
