"""`fit --holdout`: measure the model on rows that are chosen by a hash of their features."""

from copy import copy
from dataclasses import replace

import numpy as np
from sklearn.base import clone

from fastbayes._base.model import Model
from fastbayes._inputs.dataset import Dataset
from fastbayes._inputs.matrices import check_csr
from fastbayes._inputs.texts import in_chunks
from fastbayes._kernels.support import hashing
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.sample import hash_rows
from fastbayes._support.string_hashes import scramble_all
from fastbayes._support.threads import Workers
from fastbayes.cli.evaluation import Evaluation, figure_lines
from fastbayes.cli.inputs import Inputs
from fastbayes.cli.training import column_labels, for_training
from fastbayes.io.datasets import has_texts, rows_of


def content_hashes(data: Dataset) -> Array:
    """Return a uint64 for each row. Rows with equal features get the same, whatever their labels."""
    if has_texts(data):
        parts = []
        for texts in in_chunks(data.X):
            parts.append(np.empty(len(texts.offsets) - 1, np.uint64))
            hashing.hash_texts(*texts, parts[-1])
        return scramble_all(np.concatenate(parts))
    if hasattr(data.X, "iloc"):
        from pandas.util import hash_pandas_object

        return hash_pandas_object(data.X, index=False).to_numpy()
    return hash_rows(check_csr(data.X, Workers(), allow_nan=True, largest=np.inf), Workers())


def is_held_out(hashes: Array, share: float | None) -> Array:
    return hashes / 2.0**64 < (share or 0)


class Holdout:
    """Keeps the held-out rows, while the model learns all rows. A copy that forgets them is then measured on them."""

    def __init__(self, share: float, inputs: Inputs) -> None:
        self.share = share
        self.inputs = inputs
        self.batches: list[Dataset] = []
        self.n_rows = 0

    def add(self, data: Dataset) -> None:
        rows = np.flatnonzero(is_held_out(content_hashes(data), self.share))
        if len(rows):
            self.batches.append(rows_of(replace(data, kept=None), rows))
            self.n_rows += len(rows)

    def report(self, model: Model, all_rows: Dataset | None) -> list[str]:
        """`all_rows` is given for a model that cannot forget."""
        if self.n_rows in (0, self.inputs.n_rows):
            side = "to train on" if self.n_rows else "to measure on"
            raise ValueError(f"--holdout {self.share:g} leaves none of the {self.inputs.n_rows:,} rows {side}")
        evaluation = Evaluation(self._without_held_out(model, all_rows))
        for data in self.batches:
            evaluation.add(data)
        return ["", "held-out rows", *figure_lines(evaluation.figures()[0], self.n_rows), ""]

    def _without_held_out(self, model: Model, all_rows: Dataset | None) -> Model:
        if all_rows is not None:
            data = rows_of(all_rows, np.flatnonzero(~is_held_out(content_hashes(all_rows), self.share)))
            return clone(model).fit(data.X, data.Y, data.weights, classes=column_labels(data))
        model = copy(model)
        for batch in self.batches:
            data = for_training(batch, model.state_.target.kind, self.inputs)
            model.forget(data.X, data.Y, data.weights)
        return model
