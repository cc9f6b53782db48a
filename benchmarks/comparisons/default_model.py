"""The default model against PECOS XR-Linear. The models differ, so precision stands beside the times."""

from collections.abc import Iterator

import fastbayes as fb

from .linear_peers import NO_PECOS, PECOS_PYTHON, run_pecos
from .measure import Row, median_time, ratio_row


def run() -> Iterator[Row]:
    if not PECOS_PYTHON:
        print(NO_PECOS)
        return
    X, Y = fb.datasets.make_corpus(55_000, 50_000, 4000)
    X, Y, queries, truth = X[:50_000], Y[:50_000], X[50_000:], Y[50_000:]
    model = fb.BinaryRelevance()
    best, _ = model.fit(X, Y).predict_top_k(queries, 5)

    # Each of ours is timed next to the peer's same step, so that both meet the same noise.
    fit = median_time(lambda: model.fit(X, Y), 5)
    pecos = run_pecos(X, Y, queries, beam=2, k=5)
    top_5 = median_time(lambda: model.predict_top_k(queries, 5), 1)
    size = "50,000 x 50,000 x 4,000"
    yield ratio_row(f"Default model fit, {size}", "PECOS", fit, pecos.fit_seconds, 8)
    yield ratio_row("Default model top-5, 5,000 new rows", "PECOS, beam 2", top_5, pecos.predict_seconds, 3)
    ours, theirs = (
        100 * fb.metrics.precision_at_k(truth, first) for first in (best[:, :1], pecos.scores.argmax(axis=1)[:, None])
    )
    yield Row(
        "P@1 on those rows",
        "PECOS, beam 2",
        f"{ours:.1f}",
        f"{theirs:.1f}",
        f"{ours - theirs:+.1f}",
        "-0.5",
        bool(ours - theirs >= -0.5),
    )
