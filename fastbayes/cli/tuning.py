"""`fit --tune`: choose the tokens, the fields, own names and reranking on a sample of the rows."""

import sys
import time
from argparse import Namespace
from ast import literal_eval
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fastbayes import metrics
from fastbayes._base.model import require_additive
from fastbayes._base.settings import Settings
from fastbayes._inputs.dataset import Dataset
from fastbayes._inputs.fields import roles_of
from fastbayes._inputs.texts import in_chunks
from fastbayes._support.errors import printable
from fastbayes._support.threads import Workers
from fastbayes._targets.alignment import align_labels
from fastbayes.cli.evaluation import encoded_labels
from fastbayes.cli.holdout import content_hashes, is_held_out
from fastbayes.cli.inputs import TRAINING_BATCH, Inputs
from fastbayes.cli.keys import checked_keys, has_keys, one_row_an_id
from fastbayes.cli.label_files import for_labels_of
from fastbayes.cli.models import build_model, target_type_of
from fastbayes.cli.tag_lines import TagLines
from fastbayes.cli.training import column_labels, for_training, new_model
from fastbayes.io.datasets import has_texts, joined, one_text_a_row, rows_of
from fastbayes.io.folders import DataPath
from fastbayes.io.options import ReadOptions
from fastbayes.io.reader import Reader, retry_with_schema
from fastbayes.io.streams import is_regular_file

TRIALS: list[dict[str, object]] = [
    {"tokens": "universal", "subwords": None, "ngrams": 1},
    {"tokens": "words", "subwords": None, "ngrams": 1},
    {"tokens": "universal", "subwords": None, "ngrams": 2},
    {"tokens": "universal", "subwords": 5, "ngrams": 1},
    {"tokens": "universal", "subwords": 5, "ngrams": 2},
    {"tokens": "universal", "subwords": 4, "ngrams": 1},
]
"""The default, and then the others in the order of their usual cost."""

_MOST_ROWS = 50_000
_MOST_BYTES = 2**25
_N_FOLDS = 5
_ENOUGH_VALIDATION_ROWS = 8000  # the difference of two trials' P@1 then has a standard error of half a point
_TOLERANCE = 0.0025  # trials whose P@1 is this near the best count as tied
_LEAST_GAIN = 0.005  # for which a default is given up: a smaller one may be chance, and reranking has its costs

Assignments = list[tuple[str, str]]


class Fold(NamedTuple):
    """A split of the sample. Without times, equal texts are on one side."""

    training: Dataset
    validation: Dataset


class Trial(NamedTuple):
    """The result of one setting."""

    settings: Assignments
    precision: float
    terms_per_row: float  # stands for the cost: unlike a time, it is the same in every run
    rows_per_second: float

    def __str__(self) -> str:
        return f"{100 * self.precision:6.1f}{self.terms_per_row:13.1f}{self.rows_per_second:12,.0f}"


def tuned_settings(
    arguments: Namespace, files: list[DataPath], options: ReadOptions, names: dict[str, str] | None
) -> Assignments:
    """Take the cheapest tokens that are level with the best. Then try each other change, and keep it if it gains."""
    if not all(is_regular_file(file.path) for file in files):
        raise ValueError("--tune reads the data twice, which a pipe does not allow: give files")
    given = dict(arguments.set)
    open_trials = (tuple((name, str(value)) for name, value in trial.items() if name not in given) for trial in TRIALS)
    candidates = [list(settings) for settings in dict.fromkeys(open_trials)]
    inputs, sample = retry_with_schema(partial(_sample, arguments), files, options, Workers(arguments.n_jobs))
    changes = [(name, value) for name, value in _changes(arguments, sample) if name not in given]
    if len(candidates) == 1 and not changes:
        raise ValueError("--tune would do nothing: --set gives every setting that it could choose")
    folds = _folds(sample)
    n_validated = sum(len(fold.validation.X) for fold in folds)
    _say(
        arguments, f"tuning on {len(sample.X):,} rows, of which {n_validated:,} are judged, each by a model without it"
    )
    _say(arguments, f"{'':52}{'P@1':>6}{'terms a row':>13}{'rows/s':>12}")

    def tried(settings: Assignments, title: str) -> Trial:
        trial = _run_trial(arguments, settings, names, inputs, folds)
        _say(arguments, f"{printable(title):52}{trial}")
        return trial

    best = cheapest_of_the_best([tried(settings, _spelled(settings) or "as given") for settings in candidates])
    for name, value in changes:
        trial = tried(_changed(best.settings, name, value), f"and {name}={value}")
        best = trial if trial.precision > best.precision + _LEAST_GAIN else best
    _say(arguments, f"chosen: {printable(_spelled(best.settings)) or 'as given'}\n")
    return best.settings


def _changes(arguments: Namespace, sample: Dataset) -> Iterator[tuple[str, str]]:
    """Yield the other changes that these rows and this model allow, the dearest last."""
    roles = roles_of(sample.X, arguments.categories or [])
    others = [name for name, role in roles.items() if role != "text"]
    if len(roles) > 1 and not others:
        yield "join_fields", "True"
    for name in others[len(others) == len(roles) :]:  # one field must be left
        yield "ignore", repr([name])
    if Settings.of(new_model(arguments, [], sample).estimator).learner.is_default_model():
        yield "own_names", "False"
    if _may_rerank(arguments):
        yield "rerank", "True"


def _changed(settings: Assignments, name: str, value: str) -> Assignments:
    """Only `ignore` is changed more than once. Its lists add up."""
    earlier = dict(settings).get(name)
    value = repr(literal_eval(earlier) + literal_eval(value)) if earlier else value
    return list((dict(settings) | {name: value}).items())


def cheapest_of_the_best(trials: list[Trial]) -> Trial:
    bar = max(trial.precision for trial in trials) - _TOLERANCE
    return min((trial for trial in trials if trial.precision >= bar), key=lambda trial: trial.terms_per_row)


def _may_rerank(arguments: Namespace) -> bool:
    """A model that reranks holds its training rows, which `--no-trainable` forbids."""
    if arguments.trainable is False:
        return False
    try:
        build_model(arguments.model, [*arguments.set, ("rerank", "True")], one_target=False, of_texts=True)
    except ValueError:
        return False
    return True


def _sample(arguments: Namespace, reader: Reader) -> tuple[Inputs, Dataset]:
    """Draw the rows with the largest content hashes. Those that `--holdout` reports on are never among them."""
    inputs = Inputs(reader, quiet=arguments.quiet)
    sample: list[Dataset] = []
    lines = TagLines(inputs)
    kind = ""

    def add(data: Dataset) -> None:
        nonlocal kind
        if not has_texts(data):
            raise ValueError("--tune is for texts, whose column --text names")
        kind = kind or target_type_of(new_model(arguments, [], data))
        lines.add(data, kind)
        if has_keys(data):  # a later line can replace a row, or make it an old one
            sample.append(checked_keys(data))
        else:
            sample[:] = [drawn(joined([*sample, replace(data, kept=None)]))]

    def drawn(data: Dataset) -> Dataset:
        hashes = content_hashes(data)
        rows = np.flatnonzero(~is_held_out(hashes, arguments.holdout, data.times))
        rows = rows[np.argsort(~hashes[rows], kind="stable")[:_MOST_ROWS]]
        n_bytes = np.concatenate([np.diff(texts.offsets) for texts in in_chunks(one_text_a_row(data.X))])
        return rows_of(data, rows[np.cumsum(n_bytes[rows]) <= _MOST_BYTES])

    with lines.judging():
        inputs.run(add, TRAINING_BATCH)
    return inputs, drawn(one_row_an_id(joined(sample), kind)) if has_keys(sample[0]) else sample[0]


def _folds(sample: Dataset) -> list[Fold]:
    """Cross-validate a small sample. Of a large one, the first fold is enough; with times, that is the newest rows."""
    hashes = content_hashes(sample)
    has_times = sample.times is not None and len(hashes) > 0
    fold_of_row = ~is_held_out(hashes, 1 / _N_FOLDS, sample.times) if has_times else hashes % _N_FOLDS
    numbers, sizes = np.unique(fold_of_row, return_counts=True)
    if len(numbers) < 2:
        raise ValueError(f"--tune has too few different texts, in {len(sample.X):,} rows, to judge any by the others")
    used = numbers[: 1 if has_times else 1 + np.searchsorted(np.cumsum(sizes), _ENOUGH_VALIDATION_ROWS)]
    sides = ((np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)) for fold in used)
    return [Fold(rows_of(sample, training), rows_of(sample, validation)) for training, validation in sides]


def _run_trial(
    arguments: Namespace, settings: Assignments, names: dict[str, str] | None, inputs: Inputs, folds: list[Fold]
) -> Trial:
    n_right = n_terms = seconds = 0.0
    for training, validation in folds:
        model = new_model(arguments, settings, training)
        data = for_training(training, target_type_of(model), inputs)
        if names is not None:
            require_additive(model, "label_names")
        learn = model.fit if names is None else model.partial_fit  # which leaves the estimate until it has the names
        learn(data.X, data.Y, sample_weight=data.weights, classes=column_labels(data), times=data.times)
        if names is not None:
            model.partial_fit([], [], label_names=for_labels_of(model.state_.target, names, arguments.label_names))
        target = model.state_.target
        if target.kind == "multidimensional":
            raise ValueError("--tune judges by each row's best label, which a multi-dimensional target does not have")
        model.predict_top_k(validation.X[:1], 1)  # so that loading the kernels is not timed
        started = time.perf_counter()
        best = model.predict_top_k(validation.X, 1)[0]
        seconds += time.perf_counter() - started
        truth = align_labels(*encoded_labels(validation, target), target, {})
        n_right += len(best) * metrics.precision_at_k(truth, best)
        n_terms += len(model.state_.text_encoder(Workers(model.n_jobs)).features(validation.X).values)
    n_rows = sum(len(fold.validation.X) for fold in folds)
    return Trial(settings, n_right / n_rows, n_terms / n_rows, n_rows / seconds)


def _spelled(settings: Assignments) -> str:
    return " ".join(f"{name}={value}" for name, value in settings)


def _say(arguments: Namespace, line: str) -> None:
    if not arguments.quiet:
        print(line, file=sys.stderr, flush=True)
