"""What unknown words in the test rows, and markup in the training rows, do to a default `TextClassifier`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import fastbayes as fb

from .results import record
from .text_quality import available_sets

_SETS = ["cooking", "tate", "gutenberg", "tibsid"]
_MARKUP = (
    '<div class="post-body entry-content" style="font-family: Arial, sans-serif; margin: 0px; padding: 10px">'
    '<p><span lang="en">{}</span></p><a href="https://www.example.org/share" rel="nofollow">Share this</a><br/></div>'
)


def _random_words(n_texts: int, n_words: int) -> list[str]:
    letters = np.random.default_rng(0).integers(ord("a"), ord("z") + 1, (n_texts, n_words, 9), np.uint8)
    letters[:, :, -1] = ord(" ")
    return [text.tobytes().decode() for text in letters]


def _micro_f1(model: fb.TextClassifier, texts: list[str], tags: list[list[Any]]) -> float:
    predicted = model.predict_labels(texts)
    hits = sum(len({*ours} & {*true}) for ours, true in zip(predicted, tags, strict=True))
    return 200 * hits / sum(map(len, [*predicted, *tags]))


def share_of_random_rows_tagged(model: fb.TextClassifier) -> str:
    return f"{100 * np.mean([bool(row) for row in model.predict_labels(_random_words(2000, 5))]):.1f} %"


def _rows() -> Iterator[dict[str, Any]]:
    for name, (texts, tags), (queries, truth) in available_sets(_SETS):
        model = fb.TextClassifier().fit(texts, tags)
        marked = fb.TextClassifier().fit([_MARKUP.format(text) for text in texts], tags)
        diluted = [f"{text} {more}" for text, more in zip(queries, _random_words(len(queries), 50), strict=True)]
        figures = _micro_f1(model, queries, truth), _micro_f1(model, diluted, truth), _micro_f1(marked, queries, truth)
        yield {"cells": [name, *(f"{figure:.1f}" for figure in figures), share_of_random_rows_tagged(model)]}


def record_unknown_words(folder: Path) -> None:
    columns = ["Micro-F1", "Clean", "50 unknown words in each test row", "Markup in each training row"]
    record("unknown_words", [*columns, "Rows of five random words that get a tag"], _rows(), folder)
