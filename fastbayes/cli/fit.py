"""`fastbayes fit`."""

import sys
import time
from argparse import Namespace
from typing import Any

import scipy.sparse as sp

from .._core.dataset import Dataset
from .._core.errors import printable
from ..io.atomic import replacing
from ..io.model_file import write_model
from .inputs import TRAINING_BATCH, Inputs, labels_as, refuse_overwriting
from .models import build_model


def fit(arguments: Namespace) -> None:
    """Train a model on data files."""
    started, inputs = time.perf_counter(), Inputs(arguments)
    build_model(arguments.model, arguments.set, one_target=False)  # a wrong setting fails before any file is read
    model: Any = None

    def train(data: Dataset) -> None:
        nonlocal model
        if model is None:
            model = build_model(arguments.model, arguments.set, one_target=data.Y.ndim == 1)
            model.set_params(n_jobs=arguments.n_jobs or model.n_jobs)
        Y = labels_as(model._target_type(), data)
        model.partial_fit(data.X, Y, classes=data.label_names if sp.issparse(Y) else None)

    refuse_overwriting(arguments.output, arguments.data)
    with replacing(arguments.output) as file:  # opened first, so that a wrong path fails before the work is done
        for _ in inputs.map(train, TRAINING_BATCH):
            pass
        inputs.require_rows()
        model._remember_reading(inputs.columns.names, inputs.choices)
        write_model(model, file, trainable=arguments.trainable)
    if not arguments.quiet:
        sizes = f"{inputs.n_rows:,} rows, {model.n_features_in_:,} features, {model._fitted().target.size:,} labels"
        print(f"{printable(arguments.output)}: {sizes}, in {time.perf_counter() - started:.1f} s", file=sys.stderr)
