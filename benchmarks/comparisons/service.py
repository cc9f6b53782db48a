"""What a tagger in service does again and again: top-5 among allowed tags, and an update."""

from collections.abc import Iterator
from copy import copy

import numpy as np
import scipy.sparse as sp

import fastbayes as fb

from .linear_peers import available, run_peer
from .measure import Row, duration, median_time, ratio_row
from .public_sets import GENERATED, Split, large_sets

_MOST_FOR_A_LIST = 1.2  # times as long as without
_N_NEW_ROWS = 1000
_N_ALLOWED_A_ROW = 100


def run() -> Iterator[Row]:
    for name, data in large_sets():
        model = fb.BinaryRelevance().fit(data.X, data.Y)
        yield from _allowed(name, model, data.X_test)
        if name in ("tibsid", GENERATED):
            yield from _update(name, data)


def _allowed(name: str, model: fb.BinaryRelevance, queries: sp.csr_array) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    shape = queries.shape[0], len(model.classes_)
    cases = {
        f"{share:.0%} of the tags": model.classes_[rng.random(shape[1]) < share].tolist() for share in (0.01, 0.5, 0.99)
    }
    cases[f"a mask of {_N_ALLOWED_A_ROW} tags a row"] = sp.random_array(
        shape, density=_N_ALLOWED_A_ROW / shape[1], format="csr", rng=rng
    )
    for case, allowed in cases.items():

        def seconds(allowed: object) -> float:
            return median_time(lambda: model.predict_top_k(queries, 5, allowed=allowed), 0.15)

        seconds(allowed)
        among, free = np.median([(seconds(allowed), seconds(None)) for _ in range(7)], axis=0)
        aim = (f"{_MOST_FOR_A_LIST} x", among / free <= _MOST_FOR_A_LIST) if isinstance(allowed, list) else ("", None)
        yield Row(
            f"{name}: top-5 among {case}",
            "among all",
            duration(among),
            duration(free),
            f"{among / free:.2f} x as long",
            *aim,
        )


def _update(name: str, data: Split) -> Iterator[Row]:
    earlier = fb.BinaryRelevance().partial_fit(data.X[:-_N_NEW_ROWS], data.Y[:-_N_NEW_ROWS])
    X, Y = data.X[-_N_NEW_ROWS:], data.Y[-_N_NEW_ROWS:]

    def update() -> None:
        copy(earlier).partial_fit(X, Y).predict_top_k(X[:1])

    update()
    seconds = median_time(update, 5)
    work = f"{name}: add {_N_NEW_ROWS:,} rows, and estimate anew"
    if available(["PECOS"]):
        yield ratio_row(work, "PECOS, training again", seconds, run_peer("PECOS", data, beam=2, k=5).fit_seconds, None)
    else:
        yield Row(work, "", duration(seconds), "", "", "")
