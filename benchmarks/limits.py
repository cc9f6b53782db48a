"""Try each documented limit from just inside, under a cap on memory, and time the answer to Ctrl-C. Linux only.

`tests/test_limits.py` tries them from just outside.
"""

import argparse
import ctypes
import mmap
import os
import resource
import signal
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from comparisons.measure import PeakMemory, duration, in_new_process, timed

import fastbayes as fb
from fastbayes._support import limits

_MAP_FIXED = 0x10


def features() -> None:
    X = sp.csr_array(([1.0, 1.0], [0, limits.MAX_FEATURES - 1], [0, 1, 2]), (2, limits.MAX_FEATURES))
    assert fb.BinaryRelevance().fit(X, [["a"], ["b"]]).predict_top_k(X, 1)[0].tolist() == [[0], [1]]


def labels() -> None:
    Y = sp.csr_array(([1.0, 1.0], [0, limits.MAX_LABELS - 1], [0, 1, 2]), (2, limits.MAX_LABELS))
    assert fb.BinaryRelevance().fit(np.eye(2), Y).predict_top_k(np.eye(2), 1)[0].ravel().tolist() == Y.indices.tolist()


def line() -> None:
    words = (limits.MAX_LINE - 20) // 4
    with tempfile.TemporaryDirectory() as folder:
        for name, start, word in (
            ("a.txt", "__label__a", " rye"),
            ("a.csv", "body\n", "rye "),
            ("a.svm", "1 0:1", "    "),
        ):
            (path := Path(folder) / name).write_text(start + word * words)
            assert len(fb.read(path, text="body" if name == "a.csv" else None).lines) == 1


def text() -> None:
    assert fb.TextHasher().transform(["rye bun " * (limits.MAX_TEXT // 8)]).nnz == 2


def _tiled(tile: np.ndarray, times: int) -> np.ndarray:
    """As `np.tile`, for a tile of whole pages, but with its one copy mapped again and again."""
    whole, file = np.frombuffer(mmap.mmap(-1, tile.nbytes * times), tile.dtype), os.memfd_create("tile")
    os.write(file, tile.tobytes())
    for start in range(whole.ctypes.data, whole.ctypes.data + whole.nbytes, tile.nbytes):
        place = ctypes.c_void_p(start), ctypes.c_size_t(tile.nbytes)
        ctypes.CDLL(None).mmap(*place, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED, file, 0)
    return whole


def non_zeros() -> None:
    """More than 2^31 of them. The last row alone has the second class, and lies past that."""
    width, height = 2**11, 2**20 + 2**10
    indices, values = (_tiled(np.tile(row, 2**10), height // 2**10) for row in (np.arange(width), np.ones(width, "f")))
    X = sp.csr_array((values, indices, np.arange(height + 1) * width), (height, width))
    X.data[-1], y = 1e4, np.arange(height) == height - 1
    model = fb.MultinomialNB().fit(X, y)
    assert model.feature_count_[:, -1].tolist() == [height - 1, 1e4]
    assert (model.predict(X) == y).all()
    tagger = fb.BinaryRelevance().fit(X, np.c_[y, ~y])
    for ours, expected in zip(tagger.predict_top_k(X, 2), tagger.predict_top_k(X[-2:], 2), strict=True):
        assert (ours[-2:] == expected).all()
    assert expected[0, 0] != expected[1, 0]


def capped(work: Callable[[], None], gigabytes: float) -> str:
    resource.setrlimit(resource.RLIMIT_AS, (int(gigabytes * 1e9),) * 2)
    memory = PeakMemory()
    return f"{duration(timed(work))}, {memory.gigabytes():.1f} GB under a cap of {gigabytes:g} GB of addresses"


def longest_wait() -> str:
    """Python answers any signal where it would answer Ctrl-C, so a timer's show the longest wait."""
    (X, Y), model, answered = fb.datasets.make_corpus(1_000_000, 200_000, 100_000), fb.BinaryRelevance(), []
    model.fit(X[:100], Y[:100])
    signal.signal(signal.SIGALRM, lambda *_: answered.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    seconds = timed(lambda: model.fit(X, Y))
    signal.setitimer(signal.ITIMER_REAL, 0)
    return f"at most {duration(np.diff(answered).max())} in a fit of {duration(seconds)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--non-zeros", action="store_true", help="try only those, which takes 18 GB of memory")
    only_non_zeros = parser.parse_args().non_zeros
    for work, cap in [(non_zeros, 50)] if only_non_zeros else [(features, 16), (labels, 16), (line, 6), (text, 10)]:
        print(f"{work.__name__}: {in_new_process(capped, work, cap)}", flush=True)
    if not only_non_zeros:
        print(f"Ctrl-C: {in_new_process(longest_wait)}")
