"""What the commands that write a model share."""

import errno
import os
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from fastbayes._base.model import Model
from fastbayes._base.state import State
from fastbayes._inputs.dataset import Dataset
from fastbayes._persistence.locking import locked
from fastbayes._persistence.saving import save_state
from fastbayes._support.arrow import is_arrow
from fastbayes._support.errors import printable
from fastbayes._support.threads import Workers
from fastbayes.cli.inputs import Inputs
from fastbayes.cli.keys import refuse_floats
from fastbayes.cli.matching import labels_as
from fastbayes.cli.models import build_model
from fastbayes.io.atomic import check_writable, is_replaceable
from fastbayes.io.datasets import has_texts
from fastbayes.io.source import Places
from fastbayes.io.streams import STANDARD_STREAM


def for_training(data: Dataset, kind: str, inputs: Inputs) -> Dataset:
    """Give Y the form of the target. Name the columns of a dense X, so that settings and errors can."""
    X = data.X
    Y = labels_as(kind, data)
    columns = inputs.columns
    if isinstance(X, np.ndarray) and columns is not None and columns.names is not None:
        import pandas as pd

        X = pd.DataFrame(X, columns=columns.names, copy=False)
    if is_arrow(Y) and (inputs.options.label_cells or inputs.options.schema.label_cells) == "tags":
        Y = list(map(set, Y.to_pylist()))  # a set is never taken for a row of a matrix
    return replace(data, X=X, Y=Y)


def new_model(arguments: Namespace, settings: list[tuple[str, str]], data: Dataset) -> Model:
    """Build the model for rows like these, with more settings than `--set` gives."""
    one_target = getattr(data.Y, "ndim", None) == 1
    model = build_model(arguments.model, arguments.set + settings, one_target=one_target, of_texts=has_texts(data))
    if arguments.categories:
        model.set_params(categories=tuple(arguments.categories))
    return model.set_params(n_jobs=arguments.n_jobs or model.n_jobs)


@contextmanager
def rewriting(arguments: Namespace) -> Iterator[None]:
    """Keep other commands off the output until this one has read, changed and replaced it.

    A wrong path fails here, before the work is done.
    """
    output = arguments.output
    if output == STANDARD_STREAM and sys.stdout.isatty():
        raise ValueError("a model is not written to a terminal: name a file (-o), or redirect the output")
    if Path(output).is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), output)
    if not is_replaceable(output):
        yield
        return
    check_writable(output)
    waiting = f"fastbayes: waiting for another command to finish with {printable(output)}"
    with locked(output, partial(print, waiting, file=sys.stderr, flush=True)):
        yield


def column_labels(data: Dataset) -> list[str] | None:
    return data.label_names if sp.issparse(data.Y) else None


@contextmanager
def one_update(model: Model, inputs: Inputs, new_labels: str = "auto") -> Iterator[Callable[[Dataset], None]]:
    """Yield a function that takes each batch. The model learns them all at the end, in one call."""
    places: list[Places] = []  # only ids can make one row clash with another

    def add(data: Dataset) -> None:
        refuse_floats(data.ids, model)
        batches.add(data.X, data.Y, data.weights, classes=column_labels(data), ids=data.ids, times=data.times)
        if inputs.places and data.ids is not None:
            places.append(inputs.places)

    with ExitStack() as call:
        batches = call.enter_context(model.updating(new_labels))
        yield add
        with inputs.naming_lines(Places.joined(places)) if places else inputs.naming_files():
            call.close()


def write_trained(arguments: Namespace, model: Model, state: State, *, trainable: bool | None) -> int:
    """Estimate a state of the model, which shows its progress on a terminal, and save it. Return the rows saved."""
    if not arguments.quiet and sys.stderr.isatty():
        state.get_parameters(Workers(model.n_jobs, verbose=True, keeps_bars=False))
    return save_state(model, state, arguments.output, trainable)


def report(arguments: Namespace, model: Model, what: str, started: float) -> None:
    if not arguments.quiet:
        state = model.state_
        features = "" if state.hashing else f" {state.columns.n_features:,} features,"  # a hash's width says nothing
        sizes = f"{what},{features} {state.target.n_labels:,} labels"
        print(f"{printable(arguments.output)}: {sizes}, in {time.perf_counter() - started:.1f} s", file=sys.stderr)
