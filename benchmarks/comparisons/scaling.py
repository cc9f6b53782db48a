"""The default model on more threads, ten times the rows, and ten times the labels."""

from collections.abc import Iterator
from copy import copy

import numpy as np

import fastbayes as fb
from fastbayes._support.threads import available_cores

from .measure import PeakMemory, Row, agree, duration, in_new_process, median_time, race

_SIZE, _SCORED = (50_000, 50_000, 4000), 20_000


def run() -> Iterator[Row]:
    yield from _threads()
    if PeakMemory.is_available:
        yield from _sizes()


def _threads() -> Iterator[Row]:
    X, Y = fb.datasets.make_corpus(*_SIZE)
    one = fb.BinaryRelevance(n_jobs=1).fit(X, Y)
    for threads in (n for n in (2, 4, 8, 16, 32) if n <= available_cores()):
        many = copy(one).set_params(n_jobs=threads)
        for work, call, aim in [
            ("top-5", lambda model: model.predict_top_k(X, 5)[1], 1.8 if threads == 2 else None),
            ("fit", lambda model: model.fit(X, Y).threshold_, None),
        ]:
            calls = (lambda model=model, call=call: call(model) for model in (many, one))
            name = f"Default model {work}, 50,000 x 50,000 x 4,000, {threads} threads"
            yield race(name, "1 thread", *calls, lambda *results: agree(*results, 0), aim)


def _sizes() -> Iterator[Row]:
    base = in_new_process(_measure, *fb.datasets.make_corpus(*_SIZE))
    for what, factors in ("rows", (10, 1, 1)), ("labels", (1, 1, 10)):
        larger = in_new_process(_measure, *fb.datasets.make_corpus(*np.multiply(_SIZE, factors).tolist()))
        shown = (f"{duration(fit)}; {duration(top_5)}; {memory:.2f} GB" for fit, top_5, memory in (larger, base))
        growth = "; ".join(f"{ratio:.1f} x" for ratio in np.divide(larger, base))
        yield Row(
            f"Ten times the {what}: fit; top-5 of {_SCORED:,}; memory", "50,000 x 50,000 x 4,000", *shown, growth, ""
        )


def _measure(X: object, Y: object) -> tuple[float, float, float]:
    model = fb.BinaryRelevance()
    model.fit(X[:100], Y[:100]).predict_top_k(X[:100])
    queries, memory = X[:_SCORED], PeakMemory()
    model.fit(X, Y).predict_top_k(queries, 5)
    gigabytes = memory.gigabytes()
    return median_time(lambda: model.fit(X, Y), 5), median_time(lambda: model.predict_top_k(queries, 5), 2), gigabytes
