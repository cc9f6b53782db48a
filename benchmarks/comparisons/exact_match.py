"""Exact match and micro-F1, in percent, of the multi-label models on the public sets, and beside Rivas et al."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import KFold

import fastbayes as fb

from . import public_sets
from .public_sets import THE_EIGHT
from .results import record

MODELS = {
    "Binary relevance, 0.5": fb.BinaryRelevance(threshold=0.5),
    "The same, tuned": fb.BinaryRelevance(threshold="exact_match"),
    "Chain": fb.ClassifierChain(),
    "Circular": fb.CircularChain(),
    "Bayesian": fb.BayesianChain(),
    "The same, exact": fb.BayesianChain(inference="exact"),
    "Powerset": fb.LabelPowerset(),
}
# Rivas, Orihuela-Espina and Sucar (2018), table 3: the order from 1, then binary relevance, chain and circular chain.
RIVAS = {"emotions": ([3, 6, 1, 4, 5, 2], [24.8, 25.7, 26.4]), "flags": ([2, 3, 6, 4, 7, 5, 1], [12.9, 14.8, 16.9])}


def record_models(folder: Path) -> None:
    record("exact_match", ["Exact match / micro-F1", *MODELS], _models(), folder)


def record_beside_rivas(folder: Path) -> None:
    record("rivas", ["Exact match (Rivas et al.)", "Binary relevance", "Chain", "Circular"], _beside_rivas(), folder)


def _models() -> Iterator[dict[str, Any]]:
    results = []
    for name in THE_EIGHT:
        X, Y, X_test, Y_test = public_sets.load(name)
        reports = [fb.metrics.report(Y_test, model.fit(X, Y).predict(X_test)) for model in MODELS.values()]
        results.append([(100 * report.exact_match, 100 * report.micro_f1) for report in reports])
        yield _row(name, results[-1])
    yield _row("**mean of the eight**", np.mean(results, axis=0))


def _beside_rivas() -> Iterator[dict[str, Any]]:
    for name, (order, theirs) in RIVAS.items():
        data, order = fb.read(public_sets.FOLDER / name / f"{name}.arff"), [label - 1 for label in order]
        base = fb.MixedNB(likelihoods="histogram", n_bins=round(data.Y.shape[0] ** 0.5))
        chains = fb.ClassifierChain(base, order=order), fb.CircularChain(base, order=order, max_cycles=8)
        ours = [_cross_validated(model, data.X, data.Y) for model in (fb.BinaryRelevance(base), *chains)]
        yield {"cells": [name, *map("{:.1f} ({})".format, ours, theirs)]}


def _cross_validated(model: Any, X: Any, Y: Any) -> float:
    rows, folds = getattr(X, "iloc", X), KFold(10, shuffle=True, random_state=0).split(X)
    return 100 * np.mean([model.fit(rows[train], Y[train]).score(rows[test], Y[test]) for train, test in folds])


def _row(name: str, results: Any) -> dict[str, Any]:
    return {"cells": [name, *(f"{exact:.1f} / {f1:.1f}" for exact, f1 in results)]}
