"""Quality on the sets of texts: with plain words, after `fit --tune`, with label names, and beside fastText."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

import fastbayes as fb
from fastbayes.cli import main
from fastbayes.cli.label_files import read_label_names
from fastbayes.cli.tuning import TRIALS

from . import fasttext_peer
from .measure import duration, median_time, timed
from .public_sets import COOKING, FOLDER, N_COOKING_TRAIN, THE_THREE, read_large
from .results import record

SETS = ["makupalat", "stackoverflow", "cooking", "goemotions", *THE_THREE]
_DEFAULTS = TRIALS[0] | {"own_names": True, "rerank": False}
_N_STACKOVERFLOW_TRAIN = 24_000
_FASTTEXT_TUNING_SECONDS = 120

Texts = tuple[list[str], list[list[Any]]]


def load_texts(name: str) -> tuple[Texts, Texts]:
    """Return the training and the test rows."""
    folder = FOLDER / name
    if name in THE_THREE:
        parts = [read_large(name, part) for part in ("train", "test")]
    elif name == "makupalat":
        parts = [fb.read(folder / f"{part}.parquet", text="text", labels="tags") for part in ("train", "test")]
    elif name == "goemotions":
        names = {"columns": ["text", "ids", "id"], "text": "text", "labels": "ids", "tag_separator": ","}
        parts = [fb.read(folder / f"{part}.tsv", **names) for part in ("train", "test")]
    else:
        is_cooking = name == "cooking"
        data = fb.read(COOKING) if is_cooking else fb.read(folder / "titles.tsv", text="title", labels="tags")
        n_train = N_COOKING_TRAIN if is_cooking else _N_STACKOVERFLOW_TRAIN
        return (data.X[:n_train], data.Y[:n_train]), (data.X[n_train:], data.Y[n_train:])
    return (parts[0].X, parts[0].Y), (parts[1].X, parts[1].Y)


def _precision(model: fb.TextClassifier, test: Texts) -> float:
    texts, tags = test
    return 100 * fb.metrics.precision_at_k(tags, model.predict_top_k(texts, 1)[0], labels=model.classes_)


def _tuned(training: Texts) -> fb.TextClassifier:
    with tempfile.TemporaryDirectory() as folder:
        data, model = f"{folder}/rows.parquet", f"{folder}/model.fbm"
        pq.write_table(pa.table({"text": training[0], "tags": training[1]}), data)
        flags = ["--text", "text", "--labels", "tags", "--label-cells", "tags", "--tune", "-q"]
        assert main(["fit", data, *flags, "-o", model]) == 0
        return fb.load(model)


def available_sets(names: list[str] = SETS) -> Iterator[tuple[str, Texts, Texts]]:
    for name in names:
        if (FOLDER / name).is_dir():
            yield name, *load_texts(name)
        else:
            print(f"{name} is skipped, as it is not in {FOLDER}")


def _rows() -> Iterator[dict[str, Any]]:
    for name, training, test in available_sets():
        tuned = _tuned(training)
        chosen = {name: getattr(tuned.estimator if name == "rerank" else tuned, name) for name in _DEFAULTS}
        trials = [_precision(fb.TextClassifier(**trial).fit(*training), test) for trial in TRIALS]
        with_names = ""
        if (FOLDER / name / "labels.tsv").exists():
            names = read_label_names(str(FOLDER / name / "labels.tsv"), "utf-8")
            with_names = f"{_precision(fb.TextClassifier().fit(*training, label_names=names), test):.1f}"
        spelled = ", ".join(f"`{key}={value}`" for key, value in chosen.items() if value != _DEFAULTS[key])
        figures = (f"{figure:.1f}" for figure in (trials[0], _precision(tuned, test), max(trials)))
        yield {
            "cells": [name, spelled or "the defaults", *figures, with_names],
            "trials": [round(p, 2) for p in trials],
        }


def record_settings(folder: Path) -> None:
    columns = ["P@1", "`--tune` chose", "Defaults", "Tuned", "Best tokens on the test rows", "Defaults and label names"]
    record("text_settings", columns, _rows(), folder, n_left=2)


def _our_figures(training: Texts, test: Texts) -> list[str]:
    texts, tags = training
    _tuned((texts[:5000], tags[:5000])).predict_top_k(test[0], 5)  # compiles the kernels
    started = time.perf_counter()
    model = _tuned(training)
    both = time.perf_counter() - started
    training_time = timed(lambda: model.fit(texts, tags))
    model.set_params(n_jobs=1)
    speed = len(test[0]) / median_time(lambda: model.predict_top_k(test[0], 5))
    return _cells(_precision(model, test), both - training_time, training_time, speed)


def _fasttext_figures(training: Texts, test: Texts) -> tuple[list[str], str]:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        settings, n_trials = fasttext_peer.tune(*training, Path(folder), _FASTTEXT_TUNING_SECONDS)
        tuning_time = time.perf_counter() - started
        model = fasttext_peer.FastText(*training, Path(folder), **settings)
    speed = len(test[0]) / median_time(lambda: model.top_k(test[0], 5))
    chosen = " ".join(f"{key}={value}" for key, value in settings.items())
    return _cells(model.precision_at_1(*test), tuning_time, model.training_time, speed), f"`{chosen}`, of {n_trials}"


def _cells(precision: float, tuning_time: float, training_time: float, speed: float) -> list[str]:
    return [f"{precision:.1f}", duration(tuning_time), duration(training_time), f"{float(f'{speed:.2g}'):,.0f}"]


def _rows_beside_fasttext() -> Iterator[dict[str, Any]]:
    for name, training, test in available_sets():
        ours = _our_figures(training, test)
        theirs, chosen = _fasttext_figures(training, test)
        yield {"cells": [name, chosen, *(" / ".join(pair) for pair in zip(ours, theirs, strict=True))]}


def record_beside_fasttext(folder: Path) -> None:
    if not fasttext_peer.IS_INSTALLED:
        print(fasttext_peer.NOT_INSTALLED)
        return
    columns = ["fastbayes / fastText", "fastText's best trial", "P@1", "Tuning", "Training", "Top-5, rows a second"]
    record("beside_fasttext", columns, _rows_beside_fasttext(), folder, n_left=2)
