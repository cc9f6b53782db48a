"""`fastbayes fit`."""

import sys
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from fastbayes._base.model import Model, is_trainable, require_additive
from fastbayes._inputs.dataset import Dataset
from fastbayes._persistence.saving import refuse_losing_counts, stored_state
from fastbayes._support.errors import printable
from fastbayes._support.threads import Workers
from fastbayes.cli.holdout import Holdout
from fastbayes.cli.inputs import TRAINING_BATCH, Inputs, read_options, refuse_overwriting
from fastbayes.cli.keys import n_ids
from fastbayes.cli.label_files import for_labels_of, read_label_names
from fastbayes.cli.models import build_model, target_type_of
from fastbayes.cli.summary import check_labels, described, label_weights
from fastbayes.cli.tag_lines import TagLines, TagsOnLinesError
from fastbayes.cli.training import column_labels, for_training, new_model, one_update, report, rewriting, write_trained
from fastbayes.cli.tuning import Assignments, tuned_settings
from fastbayes.io.datasets import has_texts, joined
from fastbayes.io.folders import data_files
from fastbayes.io.reader import Reader, retry_with_schema
from fastbayes.io.source import Places
from fastbayes.io.streams import is_regular_file


def fit(arguments: Namespace) -> None:
    started = time.perf_counter()
    files = data_files(arguments.data)
    options = read_options(arguments)
    blank = build_model(arguments.model, arguments.set, one_target=False, of_texts=True)  # wrong settings fail at once

    names = read_label_names(arguments.label_names, arguments.encoding) if arguments.label_names else None

    def attempt(settings: Assignments, reader: Reader) -> tuple[Inputs, Holdout | None, Model, Dataset | None]:
        inputs = Inputs(reader, quiet=arguments.quiet)
        holdout = Holdout(arguments.holdout, inputs) if arguments.holdout else None
        return inputs, holdout, *_trained(arguments, settings, inputs, holdout)

    def tune_and_train() -> tuple[Inputs, Holdout | None, Model, Dataset | None]:
        settings = tuned_settings(arguments, files, options, names) if arguments.tune else []
        return retry_with_schema(partial(attempt, settings), files, options, Workers(arguments.n_jobs))

    refuse_overwriting(arguments.output, [file.path for file in files] + [arguments.label_names] * (names is not None))
    with rewriting(arguments):
        if arguments.trainable is None and not (is_trainable(blank) or arguments.id):
            refuse_losing_counts(arguments.output, stored_state(arguments.output))
        try:
            inputs, holdout, model, held = tune_and_train()
        except TagsOnLinesError:
            if not all(is_regular_file(file.path) for file in files):
                raise
            arguments.set = [*arguments.set, ("target_type", "tags")]
            inputs, holdout, model, held = tune_and_train()
        target, rows = label_weights(model, held)
        check_labels(inputs, target, rows)
        model.state_.check_has_words()
        if names is not None:
            model.partial_fit([], [], label_names=for_labels_of(target, names, arguments.label_names))
        measures = holdout.report(model, held) if holdout else []
        schema = inputs.reader.schema
        # Rows to be scored have no weights or times, and need no ids.
        unasked = {arguments.weight, arguments.id, arguments.time} - set(arguments.keep or ())
        keep = tuple(name for name in schema.keep if name not in unasked)
        text = tuple(name for name in schema.text if name in (model.state_.schema.text or schema.text))
        schema = replace(schema, text=text, keep=keep, id=arguments.id, time=arguments.time)
        n_rows = n_ids(model) if arguments.id else inputs.n_rows
        state = model.state_.with_schema(inputs.columns.names if inputs.columns else None, schema)
        n_saved_rows = write_trained(arguments, model, replace(state, last_update=None), trainable=arguments.trainable)
    if not arguments.quiet:
        print(*map(printable, described(inputs, target, rows, n_rows, text)), sep="\n", file=sys.stderr)
    for line in measures:
        print(line, file=sys.stderr)
    if n_saved_rows and not arguments.quiet:
        print(f"the file holds {n_saved_rows:,} training rows: guard it as you guard the data", file=sys.stderr)
    of_ids = f" with {n_rows:,} ids" * (n_rows != inputs.n_rows)
    report(arguments, model, f"{inputs.n_rows:,} rows{of_ids}", started)


def _trained(
    arguments: Namespace, settings: Assignments, inputs: Inputs, holdout: Holdout | None
) -> tuple[Model, Dataset | None]:
    """Return the model and, if its batches do not add up, all the rows."""
    model: Model | None = None
    held: list[Dataset] = []
    places: list[Places] = []
    lines = TagLines(inputs)
    call = ExitStack()
    add: Callable[[Dataset], None] | None = None  # with ids, a later batch must not replace an earlier one's rows

    def train(data: Dataset) -> None:
        nonlocal model, add
        if model is None:
            model = new_model(arguments, settings, data)
            if arguments.label_names and not has_texts(data):
                raise ValueError("--label-names is for texts, whose column --text names")
            if arguments.label_names:
                require_additive(model, "label_names")
            if arguments.trainable:
                require_additive(model, "counts for --trainable to keep")
            if arguments.id:
                require_additive(model, "way to replace rows by --id")
                add = call.enter_context(one_update(model, inputs))
        if holdout:
            holdout.add(data)
        lines.add(data, target_type_of(model))
        data = for_training(data, target_type_of(model), inputs)
        if add:
            add(data)
        elif hasattr(model, "partial_fit"):
            model.partial_fit(data.X, data.Y, classes=column_labels(data), sample_weight=data.weights, times=data.times)
        if not hasattr(model, "partial_fit"):  # it may just have found columns to put in bins
            held.append(replace(data, kept=None))
            assert inputs.places is not None
            places.append(inputs.places)

    with call, lines.judging():
        inputs.run(train, TRAINING_BATCH)
    assert model is not None
    data = None
    if held:
        with inputs.naming_lines(Places.joined(places)):
            data = joined(held)
            model.fit(data.X, data.Y, data.weights, classes=column_labels(data), times=data.times)
    if not model.state_.target.n_labels:
        raise ValueError(f"{inputs}: no row has a label")
    return model, data
