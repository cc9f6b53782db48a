"""The commands that change a model: `update`, `relabel`, `merge` and `strip`."""

import sys
import time
import warnings
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps

import pyarrow as pa

from fastbayes._base import model as models
from fastbayes._base.model import Model, require_additive
from fastbayes._base.state import State
from fastbayes._inputs.dataset import Dataset
from fastbayes._inputs.row_keys import read_ids
from fastbayes._persistence.saving import n_training_rows, stored_state
from fastbayes._support.errors import list_first, printable
from fastbayes._support.types import ArrowArray
from fastbayes._targets.target import Target
from fastbayes.cli.inputs import TRAINING_BATCH, Inputs, load_model, refuse_overwriting
from fastbayes.cli.keys import n_ids, refuse_floats
from fastbayes.cli.label_files import read_changes
from fastbayes.cli.summary import described_update
from fastbayes.cli.tag_lines import TagLines
from fastbayes.cli.training import column_labels, for_training, one_update, report, rewriting, write_trained
from fastbayes.io.options import names_in
from fastbayes.io.tables.table import plain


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
    if arguments.forget and (arguments.new_labels == "from-now" or arguments.decay is not None):
        flag = "--new-labels" if arguments.decay is None else "--decay"
        raise ValueError(f"{flag} is for rows that are added: give it to another update than --forget")
    if arguments.approximate and not arguments.forget:
        raise ValueError("--approximate would do nothing without --forget")
    state = model.state_
    by_ids = arguments.forget and state.has_ids
    arguments.id = _key_column(arguments, "id", state.schema.id, is_held=state.has_ids)
    if not by_ids:
        arguments.time = _key_column(arguments, "time", state.schema.time, is_held=state.has_times)
    n_labels = state.target.n_labels if state.target.kind == "indicator" else None
    inputs = Inputs.of_ids(arguments, model) if by_ids else Inputs.for_model(arguments, model, n_labels=n_labels)
    if state.has_ids and not by_ids:
        _refuse_fewer_columns(names_in(inputs.options.text), state)
    refuse_overwriting(arguments.output, inputs.paths)
    change = _forget_ids if by_ids else _forget_rows if arguments.forget else _learn
    done = change(arguments, model, inputs)
    schema = model.state_.schema
    schema = replace(schema, id=schema.id or arguments.id, time=schema.time or inputs.options.time)
    schema = schema if by_ids else replace(schema, spellings=inputs.reader.schema.spellings)
    write_trained(arguments, model, replace(model.state_, schema=schema), trainable=True)
    if change is _learn:
        facts = described_update(model.last_update_)
        if "conflicts" in facts:
            warnings.warn(facts.pop("conflicts"), stacklevel=1)
        for name, fact in () if arguments.quiet else facts.items():
            print(f"{name:11}{printable(fact)}", file=sys.stderr)
    report(arguments, model, done, started)


def _refuse_fewer_columns(given: Sequence[str], state: State) -> None:
    """A row that is sent again would lose the others. Texts that the model joins may come joined, under a new name."""
    held = state.schema.text
    if 0 < len(given) < len(held) and (state.roles or set(map(plain, given)) <= set(map(plain, held))):
        cause = f"the model holds the columns {list_first(held, 10)} of each id, and --text names fewer"
        raise ValueError(f"{cause}: leave out --text, or name a column for each")


def _key_column(arguments: Namespace, flag: str, remembered: str | None, *, is_held: bool) -> str | None:
    """Return the column of ids or of times. Either all rows of a model have them, or none."""
    given = getattr(arguments, flag)
    if given and not is_held:
        raise ValueError(f"{arguments.model}: its rows have no {flag}s: leave out --{flag}, or fit it anew with it")
    if is_held and not (given or remembered):
        raise ValueError(f"{arguments.model}: its rows have {flag}s: name their column with --{flag}")
    return (given or remembered) if is_held else None


def _learn(arguments: Namespace, model: Model, inputs: Inputs) -> str:
    if arguments.decay is not None:
        model.decay(arguments.decay)
    target = model.state_.target
    lines = TagLines(inputs)

    def learn(data: Dataset) -> None:
        if target.kind == "tags" and data.ids is None:
            lines.add(data)
        add(_matched(data, target, inputs))

    with one_update(model, inputs, arguments.new_labels.replace("-", "_")) as add:
        inputs.run(learn, TRAINING_BATCH, may_be_empty=True)
        lines.refuse_without_ids("fit the model with --id, or join each text's tags in one cell")
    return f"{inputs.n_rows:,} rows read"


def _forget_rows(arguments: Namespace, model: Model, inputs: Inputs) -> str:
    target = model.state_.target

    def forget(data: Dataset) -> None:
        data = _matched(data, target, inputs)
        model.forget(data.X, data.Y, data.weights, times=data.times, approximate=arguments.approximate)

    inputs.run(forget, TRAINING_BATCH, may_be_empty=True)
    return f"{inputs.n_rows:,} rows forgotten"


def _forget_ids(arguments: Namespace, model: Model, inputs: Inputs) -> str:
    def checked(data: Dataset) -> ArrowArray:
        refuse_floats(data.ids, model)
        ids = read_ids(data.ids, None)
        model.state_.ledgers[0].ids.check_same_type(ids)  # here, where the line is known
        return ids.texts

    ids = pa.chunked_array(inputs.run(checked, TRAINING_BATCH, may_be_empty=True), pa.large_string()).unique()
    n_before = n_ids(model)
    with inputs.naming_files():
        model.forget(ids=ids)
    return f"{n_before - n_ids(model):,} rows forgotten"


def _matched(data: Dataset, target: Target, inputs: Inputs) -> Dataset:
    data = for_training(data, target.kind, inputs)
    if target.is_named and column_labels(data) not in (None, target.labels()):
        raise ValueError(f"its labels are {list_first(data.label_names)}, not {list_first(target.labels())}")
    return data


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
