"""`fastbayes fit`."""

import time
from argparse import Namespace
from dataclasses import replace
from typing import Any

from .._core.dataset import Dataset
from ..io.atomic import replacing
from ..io.datasets import has_texts, joined
from ..io.options import ReadOptions
from ..io.reading import until_judged_rightly
from .inputs import TRAINING_BATCH, Inputs, refuse_overwriting
from .models import build_model
from .training import for_training, label_names, report, write_trained


def fit(arguments: Namespace) -> None:
    """Train a model on data files."""
    started, inputs = time.perf_counter(), Inputs(arguments)
    build_model(arguments.model, arguments.set, one_target=False, of_texts=True)  # a wrong setting fails at once

    def attempt(options: ReadOptions) -> Any:
        inputs.start_anew(options)
        return _trained(arguments, inputs)

    refuse_overwriting(arguments.output, inputs.paths)
    with replacing(arguments.output) as file:  # opened first, so that a wrong path fails before the work is done
        model = until_judged_rightly(attempt, inputs.paths, inputs.options)
        model._remember_reading(inputs.columns and inputs.columns.names, inputs.choices)
        write_trained(arguments, model, file, trainable=arguments.trainable)
    report(arguments, model, f"{inputs.n_rows:,} rows", started)


def _trained(arguments: Namespace, inputs: Inputs) -> Any:
    model: Any = None
    held: list[Dataset] = []  # for a model whose batches do not add up

    def train(data: Dataset) -> None:
        nonlocal model
        if model is None:
            one_target = getattr(data.Y, "ndim", None) == 1
            model = build_model(arguments.model, arguments.set, one_target=one_target, of_texts=has_texts(data))
            model.set_params(n_jobs=arguments.n_jobs or model.n_jobs)
            if arguments.trainable:
                model._require_additive("counts for --trainable to keep")
        data = for_training(data, model._target_type(), inputs.columns)
        if hasattr(model, "partial_fit"):
            model.partial_fit(data.X, data.Y, classes=label_names(data))
        if not hasattr(model, "partial_fit"):  # it may just have found columns to put in bins
            held.append(replace(data, kept=None))

    inputs.run(train, TRAINING_BATCH)
    if held:
        with inputs.naming_lines(held):
            data = joined(held)
            model._fit(data.X, data.Y, None, label_names(data))
    if not model._fitted().target.size:
        raise ValueError(f"{inputs}: no row has a label")
    return model
