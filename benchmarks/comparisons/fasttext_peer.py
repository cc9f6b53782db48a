"""fastText on lists of texts and tags, with a search for its settings."""

import importlib.util
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

IS_INSTALLED = importlib.util.find_spec("fasttext") is not None
NOT_INSTALLED = "fastText is skipped, as it is not installed: run benchmarks/install_peers.py"

_PREFIX = "__label__"
# Each thread initialises a tenth of its table, rounded down. With fewer, the rest is left as it was, and may give NaN.
_THREADS = 11
_MOST_SOFTMAX_LABELS = 2000  # with more, one trial would take longer than the whole search may
_START = {"lr": 1.0, "epoch": 25, "dim": 50}
_CHANGES = [
    {"minn": 5, "maxn": 5},
    {"wordNgrams": 2},
    {"lr": 0.3},
    {"epoch": 60},
    {"epoch": 5},
    {"minn": 3, "maxn": 6},
    {"dim": 100},
]


class FastText:
    """A model that is trained on all cores. It scores on one thread, having no setting for more."""

    def __init__(self, texts: list[str], tags: list[list[Any]], folder: Path, **settings: Any) -> None:
        import fasttext

        self.tags = list(dict.fromkeys(tag for row in tags for tag in row))
        names = {tag: f"{_PREFIX}{number}" for number, tag in enumerate(self.tags)}  # a tag may hold spaces
        lines = [" ".join([*map(names.get, row), text]) for row, text in zip(tags, prepared(texts), strict=True)]
        # It reads the file in order, so rows that are sorted by topic would hurt it.
        shuffled = [lines[row] for row in np.random.default_rng(0).permutation(len(lines))]
        path = folder / "train.txt"
        path.write_text("\n".join(shuffled) + "\n", "utf-8")
        started = time.perf_counter()
        self.model = fasttext.train_supervised(str(path), thread=_THREADS, verbose=0, **settings)
        self.training_time = time.perf_counter() - started
        self.tag_named = {name: tag for tag, name in names.items()}

    def top_k(self, texts: list[str], k: int) -> tuple[list[list[Any]], Any]:
        names, probabilities = self.model.predict(prepared(texts), k=k)
        return [[self.tag_named[name] for name in row] for row in names], probabilities

    def precision_at_1(self, texts: list[str], tags: list[list[Any]]) -> float:
        best, _ = self.top_k(texts, 1)
        return 100 * np.mean([bool(row) and row[0] in true for row, true in zip(best, tags, strict=True)])


def first_settings(n_labels: int) -> dict[str, Any]:
    return _START | {"loss": "softmax" if n_labels <= _MOST_SOFTMAX_LABELS else "hs"}


def prepared(texts: list[str]) -> list[str]:
    """Prepare texts as its tutorial does: in lower case, on one line, and with the punctuation apart."""
    lower = pc.utf8_lower(pa.array(texts, pa.string()))
    spaced = pc.replace_substring_regex(lower, r"([.!?,'/():;\"])", r" \1 ")
    return pc.replace_substring(spaced, "\n", " ").to_pylist()


def tune(texts: list[str], tags: list[list[Any]], folder: Path, seconds: float) -> tuple[dict[str, Any], int]:
    """Return the best settings on a tenth of the rows, and the number of trials.

    Each change in turn is kept if it helps. Subwords are always tried. No later trial starts after `seconds`.
    """
    started = time.perf_counter()
    is_judged = np.random.default_rng(0).random(len(texts)) < 0.1
    training, judged = (
        [[column[row] for row in np.flatnonzero(rows)] for column in (texts, tags)] for rows in (~is_judged, is_judged)
    )

    def precision(settings: dict[str, Any]) -> float:
        try:
            return FastText(*training, folder, **settings).precision_at_1(*judged)
        except RuntimeError:  # it diverged
            return 0.0

    best = first_settings(len({tag for row in tags for tag in row}))
    precisions = [precision(best)]
    for change in _CHANGES:
        precisions.append(precision(best | change))
        if precisions[-1] > max(precisions[:-1]):
            best |= change
        if time.perf_counter() - started > seconds:
            break
    return best, len(precisions)
