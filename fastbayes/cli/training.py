"""What the commands that write a model share."""

import sys
import time
from argparse import Namespace
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import scipy.sparse as sp

from fastbayes._base.model import Model
from fastbayes._base.state import State
from fastbayes._inputs.dataset import Dataset
from fastbayes._persistence.model_file import write_model
from fastbayes._support.arrow import is_arrow
from fastbayes._support.errors import printable
from fastbayes._support.threads import Workers
from fastbayes.cli.inputs import Inputs
from fastbayes.cli.matching import labels_as
from fastbayes.cli.models import build_model
from fastbayes.io.datasets import has_texts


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
    return model.set_params(n_jobs=arguments.n_jobs or model.n_jobs)


def refuse_terminal(file: BinaryIO) -> None:
    if file.isatty():
        raise ValueError("a model is not written to a terminal: name a file (-o), or redirect the output")


def column_labels(data: Dataset) -> list[str] | None:
    return data.label_names if sp.issparse(data.Y) else None


def write_trained(arguments: Namespace, model: Model, file: BinaryIO, state: State, *, trainable: bool) -> None:
    """Estimate a state of the model, which shows its progress on a terminal, and write it."""
    if not arguments.quiet and sys.stderr.isatty():
        state.get_parameters(Workers(model.n_jobs, verbose=True, keeps_bars=False))
    write_model(model, file, trainable=trainable, state=state)


def report(arguments: Namespace, model: Model, what: str, started: float) -> None:
    if not arguments.quiet:
        state = model.state_
        sizes = f"{what}, {state.columns.n_features:,} features, {state.target.n_labels:,} labels"
        print(f"{printable(arguments.output)}: {sizes}, in {time.perf_counter() - started:.1f} s", file=sys.stderr)
