"""Quality on rows as their owners have them: with times, copies, weights and tags that start late."""

import warnings
from collections import Counter
from collections.abc import Iterator
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import fastbayes as fb

from .public_sets import FOLDER
from .results import record
from .text_quality import Texts, available_sets

# The columns of text and of time, and how many of the last periods are tagged and then learned.
_DATED = {
    "tate-records": (["title", "artist", "series", "medium", "kind"], "acquired", 12),
    "cve": (["text"], "year", 3),
}
_PROMISES = 0.8, 0.9
_SIGNATURE = " sent from my phone"
_N_TAGS = 10
_N_EXAMPLES = 30
_N_LONE_TAGS = 500


def _promising(promise: float) -> fb.TextClassifier:
    return fb.TextClassifier(fb.BinaryRelevance(min_precision=promise))


def _tally(model: fb.TextClassifier, X: Any, tags: Any) -> Any:
    """Count the tags that are right and that are given, the rows that get one, and all rows."""
    given = model.predict_labels(X)
    right = sum(len(set(one) & set(other)) for one, other in zip(given, tags, strict=True))
    return np.array([right, sum(map(len, given)), sum(map(bool, given)), len(given)])


def _precision_cell(tally: Any) -> str:
    right, given, tagged, n_rows = tally
    return f"{100 * right / given:.1f} ({100 * tagged / n_rows:.0f})" if given else "no tags"


def period_by_period(name: str, promise: float, *, with_times: bool) -> str:
    columns, time, n_periods = _DATED[name]
    table = pd.concat([pd.read_parquet(FOLDER / name / f"{part}.parquet") for part in ("train", "test")])
    table = table.dropna(subset=time)
    periods = np.unique(table[time])[-n_periods:]

    def learn(method: Any, rows: pd.DataFrame) -> Any:
        return method(rows[columns], rows.tags, **({"ids": rows.id, "times": rows[time]} if with_times else {}))

    model = learn(_promising(promise).fit, table[table[time] < periods[0]])
    tallies = []
    for period in periods:
        rows = table[table[time] == period]
        tallies.append(_tally(model, rows[columns], rows.tags))
        learn(model.update, rows)
    return _precision_cell(sum(tallies))


def period_rows() -> Iterator[dict[str, Any]]:
    for name in _DATED:
        for promise in _PROMISES if (FOLDER / name).is_dir() else ():
            cells = (period_by_period(name, promise, with_times=with_times) for with_times in (False, True))
            yield {"cells": [f"{name}, `min_precision={promise}`", *cells]}


def first_precision(model: fb.TextClassifier, test: Texts, left_out: set[Any] = frozenset()) -> float:
    """Return P@1. Tags that are left out are neither given nor true."""
    allowed = [tag for tag in model.classes_.tolist() if tag not in left_out] if left_out else None
    best = model.classes_[model.predict_top_k(test[0], 1, allowed=allowed)[0][:, 0]]
    return 100 * np.mean([tag in row for tag, row in zip(best, test[1], strict=True)])


def _near_copy(text: str, rng: np.random.Generator) -> str:
    words = text.split()
    if len(words) > 3:
        del words[rng.integers(len(words))]
    return " ".join(words) + _SIGNATURE * int(rng.integers(2))


def copy_rows() -> Iterator[dict[str, Any]]:
    for name, (texts, tags), test in available_sets(["cooking", "tate"]):
        rng = np.random.default_rng(0)
        near = [_near_copy(text, rng) for text in texts * 2]
        for variant, X in {
            "as it is": texts,
            "each row three times": texts * 3,
            "two near copies": texts + near,
        }.items():
            model = _promising(_PROMISES[0]).fit(X, tags * (len(X) // len(texts)))
            probabilities = model.predict_proba_above(test[0], 0.1)
            error = fb.metrics.calibration_error(test[1], probabilities, labels=model.classes_)
            figures = f"{first_precision(model, test):.1f}", f"{error:.3f}", _precision_cell(_tally(model, *test))
            yield {"cells": [f"{name}, {variant}", *figures]}


def _mean_f1(model: fb.TextClassifier, test: Texts, tags: set[Any]) -> float:
    true, given = ([set(row) & tags for row in rows] for rows in (test[1], model.predict_labels(test[0])))
    return 100 * fb.metrics.report(true, given).macro_f1


def _starts(training: Texts, seed: int) -> Iterator[tuple[str, set[Any], Texts, Texts]]:
    """Yield each way in which tags start: its name, the tags, the earlier rows and the batch."""
    order = np.random.default_rng(seed).permutation(len(training[0]))
    texts, tags = ([column[row] for row in order] for column in training)
    ranked = [tag for tag, _ in Counter(tag for row in tags for tag in row).most_common()]

    def rows(places: Any, without: set[Any] = frozenset()) -> Texts:
        return [texts[i] for i in places], [set(tags[i]) - without for i in places]

    def examples(new: list[Any], n_each: int) -> tuple[set[Any], Texts, Texts]:
        picked = {i for tag in new for i in [i for i, row in enumerate(tags) if tag in row][:n_each]}
        return set(new), rows(sorted(set(range(len(texts))) - picked), set(new)), rows(sorted(picked))

    common = set(ranked[:_N_TAGS])
    start = len(texts) * 9 // 10
    recent = rows(range(start, len(texts)))
    yield "late tags", common, rows(range(start), common), recent
    topics = set(ranked[2 * _N_TAGS : 3 * _N_TAGS])
    yield "new topics", topics, rows([i for i in range(start) if topics.isdisjoint(tags[i])]), recent
    yield f"{_N_EXAMPLES} examples each", *examples(ranked[:_N_TAGS], _N_EXAMPLES)
    yield f"one example each of {_N_LONE_TAGS}", *examples(ranked[100 : 100 + _N_LONE_TAGS], 1)


def start_rows(
    modes: tuple[str, ...] = ("absent_before", "from_now", "auto"), seed: int = 0
) -> Iterator[dict[str, Any]]:
    for name, training, test in available_sets(["cooking", "tate"]):
        for way, new, earlier, batch in _starts(training, seed):
            before = fb.TextClassifier().fit(*earlier)
            cells = [f"{name}, {way}", f"{first_precision(before, test):.1f}"]
            for mode in modes:
                model = copy(before).update(*batch, new_labels=mode)
                figures = _mean_f1(model, test, new), first_precision(model, test, new), first_precision(model, test)
                cells.append(" / ".join(f"{figure:.1f}" for figure in figures))
            yield {"cells": cells}


def record_owners_rows(folder: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        record("periods", ["Pooled precision (rows tagged)", "Without times", "With times"], period_rows(), folder)
        columns = ["Training rows", "P@1", "Calibration error", "Precision at a promise of 0.8 (rows tagged)"]
        record("copies", columns, copy_rows(), folder)
        columns = [
            "New tags' F1 / other tags' P@1 / P@1",
            "P@1 before",
            '`"absent_before"`',
            '`"from_now"`',
            '`"auto"`',
        ]
        record("new_tags", columns, start_rows(), folder)
