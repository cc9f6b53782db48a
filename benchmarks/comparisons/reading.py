"""Reading files."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import fastbayes as fb

from .measure import Row, race


def run() -> Iterator[Row]:
    def same_data(ours: Any, theirs: Any) -> None:
        assert (theirs[0] != ours.X).nnz == 0
        assert ours.Y.indices.tolist() == [label for labels in theirs[1] for label in labels]

    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "corpus.svm"))
        dump_svmlight_file(*fb.datasets.make_corpus(30_000, 20_000, 100), path, multilabel=True)
        yield race(
            "read svmlight, 30,000 x 20,000 x 100",
            "load_svmlight_file",
            lambda: fb.read(path),
            lambda: load_svmlight_file(path, multilabel=True, zero_based=True),
            same_data,
            20,
        )
