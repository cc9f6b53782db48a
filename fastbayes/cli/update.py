"""The commands that change a model: `update`, `relabel`, `merge` and `strip`."""

import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial, wraps

from fastbayes._base import model as models
from fastbayes._base.model import Model, require_additive
from fastbayes._inputs.dataset import Dataset
from fastbayes._persistence.saving import n_training_rows, stored_state
from fastbayes._support.errors import list_first
from fastbayes.cli.inputs import TRAINING_BATCH, Inputs, load_model, refuse_overwriting
from fastbayes.cli.label_files import read_changes
from fastbayes.cli.training import column_labels, for_training, report, rewriting, write_trained


def _in_turn(command: Callable[[Namespace], None]) -> Callable[[Namespace], None]:
    """Let a command read its models only when no other command is about to replace its output."""

    @wraps(command)
    def run(arguments: Namespace) -> None:
        with rewriting(arguments):
            command(arguments)

    return run


@_in_turn
def update(arguments: Namespace) -> None:
    started = time.perf_counter()
    model = _trainable(arguments.model, arguments)
    is_from_now = arguments.new_labels == "from-now"
    if arguments.forget and (is_from_now or arguments.decay is not None):
        flag = "--new-labels" if is_from_now else "--decay"
        raise ValueError(f"{flag} is for rows that are added: give it to another update than --forget")
    if arguments.approximate and not arguments.forget:
        raise ValueError("--approximate would do nothing without --forget")
    if arguments.decay is not None:
        model.decay(arguments.decay)
    target = model.state_.target
    inputs = Inputs.for_model(arguments, model, n_labels=target.n_labels if target.kind == "indicator" else None)

    def train(model: Model, data: Dataset) -> None:
        data = for_training(data, target.kind, inputs)
        if target.is_named and column_labels(data) not in (None, target.labels()):
            raise ValueError(f"its labels are {list_first(data.label_names)}, not {list_first(target.labels())}")
        if arguments.forget:
            model.forget(data.X, data.Y, data.weights, approximate=arguments.approximate)
        else:
            model.add(data.X, data.Y, sample_weight=data.weights)

    refuse_overwriting(arguments.output, inputs.paths)
    with nullcontext(model) if arguments.forget else model.updating("from_now" if is_from_now else "auto") as learning:
        inputs.run(partial(train, learning), TRAINING_BATCH, may_be_empty=True)
    schema = replace(model.state_.schema, spellings=inputs.reader.schema.spellings)
    write_trained(arguments, model, replace(model.state_, schema=schema), trainable=True)
    report(arguments, model, f"{inputs.n_rows:,} rows {'forgotten' if arguments.forget else 'added'}", started)


@_in_turn
def relabel(arguments: Namespace) -> None:
    started = time.perf_counter()
    model = _trainable(arguments.model, arguments, "relabel")
    changes = read_changes(arguments.changes, arguments.encoding, model.state_.target)
    refuse_overwriting(arguments.output, [arguments.changes])
    write_trained(arguments, model, model.relabel(changes, approximate=arguments.approximate).state_, trainable=True)
    report(arguments, model, f"{len(changes):,} labels changed", started)


@_in_turn
def merge(arguments: Namespace) -> None:
    started = time.perf_counter()
    (first, *others) = arguments.models
    model = _trainable(first, arguments)
    for path in others:  # one at a time, so that memory does not follow their number
        other = _trainable(path, arguments)
        try:
            model = models.merge([model, other])
        except ValueError as error:
            raise ValueError(f"{first} and {path}: {error}") from None
    write_trained(arguments, model, model.state_, trainable=True)
    state = model.state_
    report(arguments, model, f"{state.n_rows or state.summary().statistics.total_weight:,.0f} rows", started)


@_in_turn
def strip(arguments: Namespace) -> None:
    started = time.perf_counter()
    refuse_overwriting(arguments.output, [arguments.model])
    model = load_model(arguments.model, arguments)
    if n_training_rows(model):
        raise ValueError(f"{arguments.model}: the model needs its training rows to score, so it has no plain form")
    if getattr(stored_state(arguments.output), "is_trainable", False):
        raise ValueError(
            f"{arguments.output} is trainable, and would lose its counts: name another output, or remove it"
        )
    write_trained(arguments, model, model.state_, trainable=False)
    report(arguments, model, "no training rows", started)


def _trainable(path: str, arguments: Namespace, wanted: str = "way to take more rows") -> Model:
    model = load_model(path, arguments)
    try:
        require_additive(model, wanted)
        model.state_.summary()
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return model
