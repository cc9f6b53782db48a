"""`fastbayes fit`."""

import sys
import time
from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.columns import Columns
from .._core.dataset import Dataset
from .._core.errors import printable, sample_of
from ..io.atomic import replacing
from ..io.model_file import write_model
from .inputs import TRAINING_BATCH, Inputs, labels_as, refuse_overwriting
from .models import build_model


def fit(arguments: Namespace) -> None:
    """Train a model on data files."""
    started, inputs = time.perf_counter(), Inputs(arguments)
    build_model(arguments.model, arguments.set, one_target=False)  # a wrong setting fails before any file is read
    model: Any = None
    held: list[Dataset] = []  # for a model whose batches do not add up

    def train(data: Dataset) -> None:
        nonlocal model
        if model is None:
            model = build_model(arguments.model, arguments.set, one_target=data.Y.ndim == 1)
            model.set_params(n_jobs=arguments.n_jobs or model.n_jobs)
            if arguments.trainable:
                model._require_additive("counts for --trainable to keep")
        data = replace(data, X=_with_names(data.X, inputs.columns), Y=labels_as(model._target_type(), data))
        if hasattr(model, "partial_fit"):
            model.partial_fit(data.X, data.Y, classes=_label_names(data))
            if not hasattr(model, "partial_fit"):  # it has found columns to put in bins
                held.append(data)
        elif held and data.label_names != held[0].label_names:
            raise ValueError(f"its labels are {sample_of(data.label_names or [])}, unlike those of the first file")
        else:
            held.append(data)

    refuse_overwriting(arguments.output, arguments.data)
    with replacing(arguments.output) as file:  # opened first, so that a wrong path fails before the work is done
        for _ in inputs.map(train, TRAINING_BATCH):
            pass
        inputs.require_rows()
        if held:
            with inputs.naming_lines(held):
                X, Y = _stacked([data.X for data in held]), _stacked([data.Y for data in held])
                model._fit(X, Y, None, _label_names(held[0]))
        model._remember_reading(inputs.columns and inputs.columns.names, inputs.choices)
        write_model(model, file, trainable=arguments.trainable)
    if not arguments.quiet:
        sizes = f"{inputs.n_rows:,} rows, {model.n_features_in_:,} features, {model._fitted().target.size:,} labels"
        print(f"{printable(arguments.output)}: {sizes}, in {time.perf_counter() - started:.1f} s", file=sys.stderr)


def _label_names(data: Dataset) -> list[str] | None:
    return data.label_names if sp.issparse(data.Y) else None


def _with_names(X: Any, columns: Columns | None) -> Any:
    """Let settings and errors name the columns of a dense file."""
    if not isinstance(X, np.ndarray) or columns is None or columns.names is None:
        return X
    import pandas as pd

    return pd.DataFrame(X, columns=columns.names, copy=False)


def _stacked(parts: list[Any]) -> Any:
    if all(map(sp.issparse, parts)):
        return sp.vstack(parts, "csr")
    parts = [part.toarray() if sp.issparse(part) else part for part in parts]
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    import pandas as pd

    names = next(part.columns for part in parts if isinstance(part, pd.DataFrame))
    return pd.concat([pd.DataFrame(part, columns=names) for part in parts])
