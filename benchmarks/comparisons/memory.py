"""Time and memory at 100,000 labels, each model in a process of its own."""

from collections.abc import Iterator
from typing import Any

import fastbayes as fb

from .measure import PeakMemory, Row, duration, in_new_process, timed

_MODELS = [
    ("Default model", fb.BinaryRelevance(), 3),
    ("MultinomialNB", fb.BinaryRelevance(fb.MultinomialNB()), 2),
    ("BernoulliNB", fb.BinaryRelevance(fb.BernoulliNB()), 2),
    ("CircularChain, default,", fb.CircularChain(), 4),
    ("CircularChain, MultinomialNB,", fb.CircularChain(fb.MultinomialNB()), 4),
]
_SCORED = 10_000


def run() -> Iterator[Row]:
    if not PeakMemory.is_available:
        print("memory: skipped, as it is measured through Linux's /proc")
        return
    X, Y = fb.datasets.make_corpus(300_000, 200_000, 100_000)
    for name, model, limit in _MODELS:
        fit, top_5, growth = in_new_process(_measure, model, X, Y)
        speed = f"{duration(fit)}; {_SCORED / top_5:,.0f} rows/s"
        work = f"{name} fit; top-5, 300,000 x 200,000 x 100,000"
        yield Row(work, "growth of peak memory", speed, "", f"{growth:.2f} GB", f"{limit} GB", growth < limit)


def _measure(model: Any, X: Any, Y: Any) -> tuple[float, float, float]:
    model.fit(X[:100], Y[:100]).predict_top_k(X[:100])  # with all labels, as so many have kernels of their own
    memory = PeakMemory()
    return timed(lambda: model.fit(X, Y)), timed(lambda: model.predict_top_k(X[:_SCORED], 5)), memory.gigabytes()
