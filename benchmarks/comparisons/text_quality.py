"""Precision at 1 on the sets of texts: with plain words, after `fit --tune`, and with the labels' names."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

import fastbayes as fb
from fastbayes.cli import main
from fastbayes.cli.names_file import read_label_names
from fastbayes.cli.tuning import TRIALS

from .public_sets import COOKING, FOLDER, N_COOKING_TRAIN, THE_THREE, read_large
from .results import record

SETS = ["makupalat", "stackoverflow", "cooking", "goemotions", *THE_THREE]
_N_STACKOVERFLOW_TRAIN = 24_000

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


def _rows() -> Iterator[dict[str, Any]]:
    for name in SETS:
        if not (FOLDER / name).is_dir():
            print(f"{name} is skipped, as it is not in {FOLDER}")
            continue
        training, test = load_texts(name)
        tuned = _tuned(training)
        chosen = {setting: getattr(tuned, setting) for setting in TRIALS[0]}
        trials = [
            _precision(tuned if trial == chosen else fb.TextClassifier(**trial).fit(*training), test)
            for trial in TRIALS
        ]
        with_names = ""
        if (FOLDER / name / "labels.tsv").exists():
            names = read_label_names(str(FOLDER / name / "labels.tsv"), "utf-8")
            with_names = f"{_precision(fb.TextClassifier().fit(*training, label_names=names), test):.1f}"
        spelled = ", ".join(f"`{key}={value}`" for key, value in chosen.items() if value != TRIALS[0][key])
        figures = (f"{figure:.1f}" for figure in (trials[0], _precision(tuned, test), max(trials)))
        yield {
            "cells": [name, spelled or "the defaults", *figures, with_names],
            "trials": [round(p, 2) for p in trials],
        }


def record_settings(folder: Path) -> None:
    columns = ["P@1", "`--tune` chose", "Defaults", "Tuned", "Best trial on the test rows", "Defaults and label names"]
    record("text_settings", columns, _rows(), folder, n_left=2)
