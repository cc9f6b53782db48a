"""Whole commands on tate's titles, against the imports that they cannot do without; and one title at a time."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import fastbayes as fb

from . import fasttext_peer
from .linear_peers import available, run_peer
from .measure import Row, duration, timed
from .public_sets import FOLDER, hashed

_TRAIN, _TEST = (FOLDER / "tate" / f"{part}.parquet" for part in ("train", "test"))
_IMPORTS = "import numba, sklearn.base"


def run() -> Iterator[Row]:
    if not _TRAIN.exists():
        print(f"starting is skipped: it needs {_TRAIN}")
        return
    with tempfile.TemporaryDirectory() as name:
        yield from _commands(Path(name))
        yield from _one_row(Path(name))


def _commands(folder: Path) -> Iterator[Row]:
    def python(*arguments: object, cache: str = "kernels") -> float:
        command = [sys.executable, *map(str, arguments)]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / cache)}
        return timed(lambda: subprocess.run(command, env=environment, check=True, capture_output=True))

    def row(work: str, turns: list[tuple[float, float]], most: float | None) -> Row:
        seconds, imports = map(statistics.median, zip(*turns, strict=True))
        aim = (f"at most {most} x", seconds <= most * imports) if most else ("", None)
        return Row(
            work, f"`{_IMPORTS}`", duration(seconds), duration(imports), f"{seconds / imports:.2f} x as long", *aim
        )

    def imports() -> float:
        return python("-c", _IMPORTS)

    model = folder / "tagger.fbm"
    fit = "-m", "fastbayes", "fit", _TRAIN, "--text", "title", "--labels", "tags", "-o", model
    predict = "-m", "fastbayes", "predict", model, _TEST, "--top-k", 5, "-o", folder / "tags.parquet"
    cold = [(python(*fit, cache=cache) + python(*predict, cache=cache), imports()) for cache in ("a", "b", "kernels")]
    yield row("First `fit` and first `predict`, empty cache", cold, 12)
    yield row("Warm `predict`", [(python(*predict), imports()) for _ in range(7)], 1.5)
    yield row(
        "`compile tagger.fbm`, empty cache",
        [(python("-m", "fastbayes", "compile", model, cache="shipped"), imports())],
        None,
    )
    entries = set((folder / "shipped").rglob("*"))
    yield row("`predict` after that", [(python(*predict, cache="shipped"), imports()) for _ in range(7)], 1.5)
    assert entries == set((folder / "shipped").rglob("*")), "predict compiled something"
    yield row("`--help`", [(python("-m", "fastbayes", "--help"), imports()) for _ in range(3)], 0.2)


def _one_row(folder: Path) -> Iterator[Row]:
    training, test = (fb.read(path, text="title", labels="tags") for path in (_TRAIN, _TEST))
    model = fb.load(folder / "tagger.fbm")

    def ours(title: str) -> object:
        positions, probabilities = model.predict_top_k([title], 5)
        return model.classes_[positions[0]], probabilities[0]

    def row(against: str, our_times: list[float], their_times: list[float], *, has_aim: bool) -> Row:
        figures = [np.percentile(times, [50, 99]) for times in (our_times, their_times)]
        ratio = figures[1][0] / figures[0][0]
        aim = ("1 x", ratio >= 1) if has_aim else ("", None)
        shown = ("; ".join(map(duration, pair)) for pair in figures)
        return Row("One title to five tags: median; 99th percentile", against, *shown, f"{ratio:.1f} x as fast", *aim)

    _latencies(ours, test.X)
    if fasttext_peer.IS_INSTALLED:
        titles = fasttext_peer.prepared(test.X)
        for loss, epochs in ("hs", 25), ("softmax", 1):  # the epochs do not change the time of a full softmax
            peer = fasttext_peer.FastText(training.X, training.Y, folder, lr=0.3, epoch=epochs, dim=50, loss=loss).model
            our_times, their_times = [], []
            for start in range(0, len(titles), 500):
                our_times += _latencies(ours, test.X[start : start + 500])
                their_times += _latencies(
                    lambda title, peer=peer: peer.predict([title], k=5), titles[start : start + 500]
                )
            yield row(f"fastText, `loss={loss}`", our_times, their_times, has_aim=True)
    else:
        print(fasttext_peer.NOT_INSTALLED)
    if available(["PECOS"]):
        their_times = run_peer("PECOS", hashed(training, test), beam=2, k=5).row_seconds
        yield row("PECOS, beam 2, from a ready row", _latencies(ours, test.X), their_times, has_aim=False)


def _latencies(answer: Callable[[str], object], titles: list[str]) -> list[float]:
    times = []
    for title in titles:
        started = time.perf_counter()
        answer(title)
        times.append(time.perf_counter() - started)
    return times
