"""`fastbayes fit`."""

import sys
import time
from argparse import Namespace
from dataclasses import replace
from typing import Any

from fastbayes._inputs.dataset import Dataset
from fastbayes._support.errors import printable
from fastbayes._support.threads import Workers
from fastbayes.cli.inputs import TRAINING_BATCH, Inputs, read_options, refuse_overwriting
from fastbayes.cli.models import build_model
from fastbayes.cli.summary import described, label_weights, warn_of_misread
from fastbayes.cli.training import for_training, label_names, refuse_terminal, report, write_trained
from fastbayes.io.atomic import replacing
from fastbayes.io.datasets import has_texts, joined
from fastbayes.io.folders import data_files
from fastbayes.io.reader import Reader, retry_with_schema
from fastbayes.io.source import Places


def fit(arguments: Namespace) -> None:
    """Train a model on data files."""
    started = time.perf_counter()
    files = data_files(arguments.data)
    options = read_options(arguments)
    build_model(arguments.model, arguments.set, one_target=False, of_texts=True)  # a wrong setting fails at once

    def attempt(reader: Reader) -> tuple[Inputs, Any, Dataset | None]:
        inputs = Inputs(reader, quiet=arguments.quiet)
        return inputs, *_trained(arguments, inputs)

    refuse_overwriting(arguments.output, [file.path for file in files])
    with replacing(arguments.output) as file:  # opened first, so that a wrong path fails before the work is done
        refuse_terminal(file)
        inputs, model, held = retry_with_schema(attempt, files, options, Workers(arguments.n_jobs))
        model._remember_schema(inputs.columns and inputs.columns.names, inputs.reader.schema)
        write_trained(arguments, model, file, trainable=arguments.trainable)
    target, rows = label_weights(model, held)
    if not arguments.quiet:
        print(*map(printable, described(inputs, target, rows)), sep="\n", file=sys.stderr)
    warn_of_misread(inputs, target, rows)
    report(arguments, model, f"{inputs.n_rows:,} rows", started)


def _trained(arguments: Namespace, inputs: Inputs) -> tuple[Any, Dataset | None]:
    """Return the model and, if its batches do not add up, all the rows."""
    model: Any = None
    held: list[Dataset] = []
    places: list[Any] = []

    def train(data: Dataset) -> None:
        nonlocal model
        if model is None:
            one_target = getattr(data.Y, "ndim", None) == 1
            model = build_model(arguments.model, arguments.set, one_target=one_target, of_texts=has_texts(data))
            model.set_params(n_jobs=arguments.n_jobs or model.n_jobs)
            if arguments.trainable:
                model._require_additive("counts for --trainable to keep")
        data = for_training(data, model._target_type(), inputs)
        if hasattr(model, "partial_fit"):
            model.partial_fit(data.X, data.Y, classes=label_names(data))
        if not hasattr(model, "partial_fit"):  # it may just have found columns to put in bins
            held.append(replace(data, kept=None))
            places.append(inputs.places)

    inputs.run(train, TRAINING_BATCH)
    data = None
    if held:
        with inputs.naming_lines(Places.joined(places)):
            data = joined(held)
            model._fit(data.X, data.Y, None, label_names(data))
    if not model._fitted_state().target.n_labels:
        raise ValueError(f"{inputs}: no row has a label")
    return model, data
