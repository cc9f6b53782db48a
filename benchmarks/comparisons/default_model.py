"""The default model against PECOS XR-Linear. The models differ, so precision stands beside the times."""

from collections.abc import Iterator

import fastbayes as fb

from .linear_peers import NO_PECOS, PECOS_PYTHON, run_pecos
from .measure import Row, median_time, ratio_row

_QUERIES = 5000


def run() -> Iterator[Row]:
    if not PECOS_PYTHON:
        print(NO_PECOS)
        return
    yield from _against_pecos(50_000, 50_000, 4000, fit_aim=20, top_5_aim=8)
    yield from _against_pecos(300_000, 200_000, 100_000, fit_aim=1, top_5_aim=1)


def _against_pecos(rows: int, features: int, labels: int, *, fit_aim: float, top_5_aim: float) -> Iterator[Row]:
    X, Y = fb.datasets.make_corpus(rows + _QUERIES, features, labels)
    X, Y, queries, truth = X[:rows], Y[:rows], X[rows:], Y[rows:]
    model = fb.BinaryRelevance()
    best, _ = model.fit(X, Y).predict_top_k(queries, 5)

    # Each of ours is timed next to the peer's same step, so that both meet the same noise.
    fit = median_time(lambda: model.fit(X, Y), 5)
    pecos = run_pecos(X, Y, queries, beam=2, k=5)
    top_5 = median_time(lambda: model.predict_top_k(queries, 5), 2)
    size = f"{rows:,} x {features:,} x {labels:,}"
    yield ratio_row(f"Default model fit, {size}", "PECOS", fit, pecos.fit_seconds, fit_aim)
    yield ratio_row(
        f"Its top-5, {labels:,} labels, {_QUERIES:,} new rows", "PECOS, beam 2", top_5, pecos.predict_seconds, top_5_aim
    )
    firsts = best[:, :1], pecos.scores.argmax(axis=1)[:, None]
    ours, theirs = (100 * fb.metrics.precision_at_k(truth, first) for first in firsts)
    shown = f"{ours:.1f}", f"{theirs:.1f}", f"{ours - theirs:+.1f}"
    yield Row("P@1 on those rows", "PECOS, beam 2", *shown, "-0.5", bool(ours - theirs >= -0.5))
