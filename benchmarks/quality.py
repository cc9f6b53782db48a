"""Measure the default model's quality beside its peers, in percent, and write each table as JSON.

The large real sets come first. On the small ones, the linear peers get the one threshold that is best on the test set,
which flatters them. Ours is tuned on training rows, and scikit-learn's naive Bayes cuts at 0.5. Further tables measure
the text settings, unknown words, promises and late tags, the chains, the powerset, and TAN and its kin.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from comparisons import (
    exact_match,
    fields,
    large_quality,
    owners_rows,
    public_sets,
    service_quality,
    text_quality,
    unknown_words,
)
from comparisons.dependent_features import record_beside_weka
from comparisons.linear_peers import available, run_peer, tf_idf
from comparisons.public_sets import THE_EIGHT, Split
from comparisons.results import RUNS, record
from sklearn.metrics import precision_recall_curve
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

import fastbayes as fb

GROUPS = ["records", "fields", "large_sets", "settings", "service", "fasttext", "small_sets", "dependent"]

Figures = tuple[float, ...]


def ours(data: Split, model: Any) -> Figures:
    model.fit(data.X, data.Y)
    return (
        fb.metrics.precision_at_k(data.Y_test, model.predict_top_k(data.X_test, 1)[0]),
        fb.metrics.report(data.Y_test, model.predict(data.X_test)).micro_f1,
        fb.metrics.calibration_error(data.Y_test, model.predict_proba_above(data.X_test, 0.1)),
    )


def naive_bayes(data: Split) -> Figures:
    model = OneVsRestClassifier(MultinomialNB()).fit(data.X, data.Y)
    log_odds = np.full(data.Y_test.shape, -np.inf)  # its probabilities tie at 1, which would cost it P@1
    for label in np.flatnonzero(data.Y.sum(axis=0)):
        log_odds[:, label] = np.diff(model.estimators_[label].predict_joint_log_proba(data.X_test))[:, 0]
    return _first(data, log_odds), fb.metrics.report(data.Y_test, log_odds > 0).micro_f1


def linear_svc(data: Split) -> Figures:
    X, queries = tf_idf(data.X, data.X_test)
    model = OneVsRestClassifier(LinearSVC(random_state=0)).fit(X, data.Y)
    return _at_best_threshold(data, np.where(data.Y.sum(axis=0) > 0, model.decision_function(queries), -1e9))


def pecos(data: Split) -> Figures:
    return _at_best_threshold(data, run_peer("PECOS", data, beam=10, k=100).scores.toarray())


def _first(data: Split, scores: Any) -> float:
    return fb.metrics.precision_at_k(data.Y_test, scores.argmax(axis=1)[:, None])


def _at_best_threshold(data: Split, scores: Any) -> Figures:
    precision, recall, _ = precision_recall_curve(data.Y_test.toarray().ravel(), scores.ravel())
    return _first(data, scores), np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12))


def thinned(data: Split, n_rows: int = 500) -> Split:
    """Keep a few training rows, so that most labels become rare."""
    kept = np.random.default_rng(0).permutation(data.X.shape[0])[:n_rows]
    return data._replace(X=data.X[kept], Y=data.Y[kept])


def _row(name: str, results: list[Figures]) -> dict[str, Any]:
    cells = (
        f"{100 * p:.1f} / {100 * f1:.1f}" + "".join(f" ({error:.3f})" for error in rest) for p, f1, *rest in results
    )
    return {"cells": [name, *cells], "fastbayes": np.round(results[-1], 4).tolist()}


def small_sets(models: list[Callable[[Split], Figures]]) -> Iterator[dict[str, Any]]:
    def run(data: Split) -> list[Figures]:
        return [model(data) for model in models]

    def mean(results: list[list[Figures]]) -> list[Figures]:
        return [tuple(np.mean(column, axis=0)) for column in zip(*results, strict=True)]

    sets, results = {name: public_sets.load(name) for name in [*THE_EIGHT, "cooking"]}, []
    for name in THE_EIGHT:
        results.append(run(sets[name]))
        yield _row(name, results[-1])
    yield _row("**mean of the eight**", mean(results))
    yield _row("cooking", run(sets["cooking"]))
    yield _row("mean of the nine, 500 training rows", mean([run(thinned(data)) for data in sets.values()]))


def record_small_sets(peers: list[str], folder: Path) -> None:
    if not all((public_sets.FOLDER / name).is_dir() for name in THE_EIGHT):
        print(f"The small sets are skipped, as they are not in {public_sets.FOLDER}")
        return
    models = {"scikit-learn NB": naive_bayes, "LinearSVC": linear_svc, "PECOS": pecos}
    models = {name: model for name, model in models.items() if name in peers}
    models["fastbayes (calibration error)"] = lambda data: ours(data, fb.BinaryRelevance())
    record("small_sets", ["P@1 / micro-F1", *models], small_sets(list(models.values())), folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--no-peers", action="store_true", help="run only fastbayes, which takes a few minutes")
    parser.add_argument("--results", type=Path, default=RUNS, help="the folder for the JSON (default: %(default)s)")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    warnings.filterwarnings("ignore", "Label .* is present in all training examples")
    peers, folder = [] if arguments.no_peers else available(["PECOS", "Omikuji"]), arguments.results
    is_run = set(arguments.groups or GROUPS).__contains__

    if not public_sets.has_large_sets():
        print(public_sets.NO_LARGE_SETS)
    if is_run("records"):
        fields.record_beside_peers(peers, folder)
    if is_run("fields"):
        fields.record_fields(folder)
    if is_run("large_sets"):
        large_quality.record_beside_peers(peers, folder)
    if is_run("settings"):
        large_quality.record_budgets(folder)
        if public_sets.has_large_sets():
            large_quality.record_hash_widths(folder)
        text_quality.record_settings(folder)
        unknown_words.record_unknown_words(folder)
    if is_run("service"):
        service_quality.record_service(folder)
        owners_rows.record_owners_rows(folder)
    if is_run("fasttext") and not arguments.no_peers:
        text_quality.record_beside_fasttext(folder)
    if is_run("small_sets"):
        record_small_sets([] if arguments.no_peers else ["scikit-learn NB", "LinearSVC", *peers], folder)
    if is_run("dependent") and all((public_sets.FOLDER / name).is_dir() for name in THE_EIGHT):
        for record_table in exact_match.record_models, exact_match.record_beside_rivas, record_beside_weka:
            record_table(folder)


if __name__ == "__main__":
    main()
