"""The default model's quality on the large real sets: beside the peers, and as the hash gets wider."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from peers.running import best_labels

import fastbayes as fb

from .linear_peers import run_peer
from .public_sets import Split, large_sets, read_large
from .results import record
from .unknown_words import share_of_random_rows_tagged

_RARE = 20  # training rows


def record_beside_peers(peers: list[str], folder: Path) -> None:
    columns = ["P@1 / P@5", *peers, "fastbayes, `refine=False`", "fastbayes (calibration error)"]
    record("large_sets", columns, _beside_peers(peers), folder)


def _beside_peers(peers: list[str]) -> Iterator[dict[str, Any]]:
    results = []
    for name, data in large_sets():
        ranked = [best_labels(run_peer(peer, data, beam=10, k=5).scores, 5) for peer in peers]
        for base in fb.InfoWeightedNB(refine=False), fb.InfoWeightedNB():
            best, probabilities = fb.BinaryRelevance(base).fit(data.X, data.Y).predict_top_k(data.X_test, 5)
            ranked.append(best)
        precisions = [[fb.metrics.precision_at_k(data.Y_test, each[:, :k]) for k in (1, 5)] for each in ranked]
        results.append((100 * np.array(precisions), _calibration_error(data, best, probabilities)))
        yield _row(name, *results[-1])
    yield _row("**mean**", *(np.mean(figures, axis=0) for figures in zip(*results, strict=True)))


def _calibration_error(data: Split, best: Any, probabilities: Any) -> float:
    rows = np.repeat(np.arange(len(best)), best.shape[1])
    stated = sp.csr_array((probabilities.ravel(), (rows, best.ravel())), data.Y_test.shape)
    return fb.metrics.calibration_error(data.Y_test, stated, min_probability=0)


def _row(name: str, precisions: Any, error: float) -> dict[str, Any]:
    cells = [f"{first:.1f} / {five:.1f}" for first, five in precisions]
    cells[-1] += f" ({error:.3f})"
    return {"cells": [name, *cells], "precisions": precisions.round(2).tolist(), "calibration_error": round(error, 4)}


def record_budgets(folder: Path) -> None:
    def rows() -> Iterator[dict[str, Any]]:
        for name, data in large_sets():
            bases = [fb.InfoWeightedNB(sample_budget=data.X.nnz // parts) for parts in (1, 2, 10)]
            models = (
                fb.BinaryRelevance(base).fit(data.X, data.Y) for base in [*bases, fb.InfoWeightedNB(refine=False)]
            )
            ranked = (model.predict_top_k(data.X_test, 1)[0] for model in models)
            yield {"cells": [name, *(f"{100 * fb.metrics.precision_at_k(data.Y_test, best):.1f}" for best in ranked)]}

    record(
        "budgets", ["P@1, by `sample_budget`", "All non-zeros", "A half", "A tenth", "`refine=False`"], rows(), folder
    )


def record_hash_widths(folder: Path) -> None:
    train, test = read_large("tibsid", "train"), read_large("tibsid", "test")
    frequencies, powers, results = Counter(tag for tags in train.Y for tag in tags), (20, 22, 24, 27), []
    for power in powers:
        model = fb.TextClassifier(n_features=2**power).fit(train.X, train.Y)
        first = model.classes_[model.predict_top_k(test.X, 1)[0][:, 0]]
        wrong = Counter(label for label, tags in zip(first, test.Y, strict=True) if label not in tags)
        most = max((count for label, count in wrong.items() if frequencies[label] <= _RARE), default=0)
        precision = f"{100 - 100 * wrong.total() / len(first):.1f}"
        results.append((precision, f"{100 * most / len(first):.2f} %", share_of_random_rows_tagged(model)))
    rare = f"Most rows on which one label of at most {_RARE} training rows is wrongly first"
    names = "P@1", rare, "Rows of five random words that get a tag"
    rows = [{"cells": [name, *cells]} for name, *cells in zip(names, *results, strict=True)]
    record("hash_widths", ["tibsid, by `n_features`", *(f"2^{power}" for power in powers)], rows, folder)
