"""Print P@1 and micro-F1, in percent, on the public sets: the default model beside its peers.

The linear peers get the one threshold that is best on the test set, which flatters them. Ours is tuned on training
rows, and scikit-learn's naive Bayes cuts at 0.5. Further tables measure the chains, the powerset, and TAN and its kin.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from comparisons import exact_match, public_sets
from comparisons.dependent_features import print_beside_weka
from comparisons.linear_peers import NO_PECOS, PECOS_PYTHON, run_pecos, tf_idf
from comparisons.public_sets import THE_EIGHT, Split
from sklearn.metrics import precision_recall_curve
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

import fastbayes as fb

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
    return _at_best_threshold(data, run_pecos(data.X, data.Y, data.X_test, beam=10, k=100).scores.toarray())


def _first(data: Split, scores: Any) -> float:
    return fb.metrics.precision_at_k(data.Y_test, scores.argmax(axis=1)[:, None])


def _at_best_threshold(data: Split, scores: Any) -> Figures:
    precision, recall, _ = precision_recall_curve(data.Y_test.toarray().ravel(), scores.ravel())
    return _first(data, scores), np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12))


def thinned(data: Split, n_rows: int = 500) -> Split:
    """Keep a few training rows, so that most labels become rare."""
    kept = np.random.default_rng(0).permutation(data.X.shape[0])[:n_rows]
    return data._replace(X=data.X[kept], Y=data.Y[kept])


def _print_row(name: str, results: list[Figures]) -> None:
    cells = (
        f"{100 * p:.1f} / {100 * f1:.1f}" + "".join(f" ({error:.3f})" for error in rest) for p, f1, *rest in results
    )
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true", help="run only fastbayes, which takes a minute")
    arguments = parser.parse_args()
    if not public_sets.FOLDER.is_dir():
        sys.exit(f"There are no data sets in {public_sets.FOLDER}: set FASTBAYES_DATA (see docs/default-model.md)")
    warnings.filterwarnings("ignore", "Label .* is present in all training examples")

    models: dict[str, Callable[[Split], Figures]] = {}
    if not arguments.no_peers:
        models |= {"scikit-learn NB": naive_bayes, "LinearSVC": linear_svc}
        if PECOS_PYTHON:
            models["PECOS"] = pecos
        else:
            print(NO_PECOS)
    models["fastbayes (calibration error)"] = lambda data: ours(data, fb.BinaryRelevance())
    print(f"| P@1 / micro-F1 | {' | '.join(models)} |\n|---|{'--:|' * len(models)}")

    def run(data: Split) -> list[Figures]:
        return [model(data) for model in models.values()]

    def mean(results: list[list[Figures]]) -> list[Figures]:
        return [tuple(np.mean(column, axis=0)) for column in zip(*results, strict=True)]

    sets, results = {name: public_sets.load(name) for name in [*THE_EIGHT, "cooking"]}, []
    for name in THE_EIGHT:
        results.append(run(sets[name]))
        _print_row(name, results[-1])
    _print_row("**mean of the eight**", mean(results))
    _print_row("cooking", run(sets["cooking"]))
    _print_row("mean of the nine, 500 training rows", mean([run(thinned(data)) for data in sets.values()]))
    for print_table in exact_match.print_models, exact_match.print_beside_rivas, print_beside_weka:
        print()
        print_table()


if __name__ == "__main__":
    main()
