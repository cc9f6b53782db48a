"""`fastbayes demo`."""

import time
from argparse import Namespace
from collections.abc import Callable
from typing import TypeVar

from fastbayes import metrics
from fastbayes._support.limits import MAX_FEATURES, MAX_LABELS
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes.datasets import make_corpus
from fastbayes.multilabel.binary_relevance import BinaryRelevance

Result = TypeVar("Result")


def demo(arguments: Namespace) -> None:
    for name, low, high in ("rows", 10, 10**7), ("features", 1, MAX_FEATURES), ("labels", 1, MAX_LABELS):
        check_number(f"--{name}", getattr(arguments, name), low, high)
    X, Y = make_corpus(arguments.rows, arguments.features, arguments.labels)
    n_train = arguments.rows * 4 // 5
    X_train = X[:n_train]
    Y_train = Y[:n_train]
    X_test = X[n_train:]
    Y_test = Y[n_train:]
    print(f"corpus   {arguments.rows:,} generated rows, {arguments.features:,} features, {arguments.labels:,} labels")
    print(f"threads  {Workers(arguments.n_jobs).threads}", flush=True)

    model = BinaryRelevance(n_jobs=arguments.n_jobs)
    model.fit(X[:200], Y[:200]).predict_top_k(X[:200])  # loads or compiles the kernels, which is not timed
    _timed("fit", n_train, lambda: model.fit(X_train, Y_train))
    best, _ = _timed("top-5", X_test.shape[0], lambda: model.predict_top_k(X_test, 5))
    report = metrics.report(Y_test, model.predict(X_test))
    precisions = ", ".join(f"P@{k} {metrics.precision_at_k(Y_test, best, k):.3f}" for k in (1, 3, 5))
    print(f"quality  {precisions}, micro-F1 {report.micro_f1:.3f}, on the rows held out")


def _timed(name: str, n_rows: int, work: Callable[[], Result]) -> Result:
    started = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - started
    print(f"{name:9}{n_rows:,} rows in {seconds:.3f} s: {n_rows / seconds:,.0f} rows/s", flush=True)
    return result
