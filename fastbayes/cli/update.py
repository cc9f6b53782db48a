"""`fastbayes update`, `fastbayes relabel` and `fastbayes merge`."""

import time
from argparse import Namespace
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from fastbayes._base import model as models
from fastbayes._base.model import Model, require_additive
from fastbayes._inputs.dataset import Dataset
from fastbayes._support.errors import list_first
from fastbayes.cli.inputs import TRAINING_BATCH, Inputs, load_model, refuse_overwriting
from fastbayes.cli.label_files import read_changes
from fastbayes.cli.training import column_labels, for_training, refuse_terminal, report, write_trained
from fastbayes.io.atomic import replacing


def update(arguments: Namespace) -> None:
    started = time.perf_counter()
    model = _trainable(arguments.model, arguments)
    is_from_now = arguments.new_labels == "from-now"
    if arguments.forget and (is_from_now or arguments.decay is not None):
        flag = "--new-labels" if is_from_now else "--decay"
        raise ValueError(f"{flag} is for rows that are added: give it to another update than --forget")
    if arguments.decay is not None:
        model.decay(arguments.decay)
    target = model.state_.target
    inputs = Inputs.for_model(arguments, model, n_labels=target.n_labels if target.kind == "indicator" else None)

    def train(model: Model, data: Dataset) -> None:
        data = for_training(data, target.kind, inputs)
        if target.is_named and column_labels(data) not in (None, target.labels()):
            raise ValueError(f"its labels are {list_first(data.label_names)}, not {list_first(target.labels())}")
        if arguments.forget:
            model.forget(data.X, data.Y, data.weights)
        else:
            model.partial_fit(data.X, data.Y, sample_weight=data.weights)

    refuse_overwriting(arguments.output, inputs.paths)
    with replacing(arguments.output) as file:
        refuse_terminal(file)
        with model.labels_from_now() if is_from_now else nullcontext(model) as learning:
            inputs.run(partial(train, learning), TRAINING_BATCH, may_be_empty=True)
        schema = replace(model.state_.schema, spellings=inputs.reader.schema.spellings)
        write_trained(arguments, model, file, replace(model.state_, schema=schema), trainable=True)
    report(arguments, model, f"{inputs.n_rows:,} rows {'forgotten' if arguments.forget else 'added'}", started)


def relabel(arguments: Namespace) -> None:
    started = time.perf_counter()
    model = _trainable(arguments.model, arguments, "relabel")
    changes = read_changes(arguments.changes, arguments.encoding, model.state_.target)
    refuse_overwriting(arguments.output, [arguments.changes])
    with replacing(arguments.output) as file:
        refuse_terminal(file)
        write_trained(arguments, model, file, model.relabel(changes).state_, trainable=True)
    report(arguments, model, f"{len(changes):,} labels changed", started)


def merge(arguments: Namespace) -> None:
    started = time.perf_counter()
    (first, *others) = arguments.models
    with replacing(arguments.output) as file:
        refuse_terminal(file)
        model = _trainable(first, arguments)
        for path in others:  # one at a time, so that memory does not follow their number
            other = _trainable(path, arguments)
            try:
                model = models.merge([model, other])
            except ValueError as error:
                raise ValueError(f"{first} and {path}: {error}") from None
        write_trained(arguments, model, file, model.state_, trainable=True)
    state = model.state_
    report(arguments, model, f"{state.n_rows or state.summary().statistics.total_weight:,.0f} rows", started)


def _trainable(path: str, arguments: Namespace, wanted: str = "way to take more rows") -> Model:
    model = load_model(path, arguments)
    try:
        require_additive(model, wanted)
        model.state_.summary()
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return model
