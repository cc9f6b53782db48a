"""`fit --holdout`: measure the model on the newest rows, or on rows that a hash of their features chooses."""

import math
from copy import copy
from dataclasses import replace

import numpy as np
from sklearn.base import clone

from fastbayes._base.model import Model
from fastbayes._inputs.dataset import Dataset
from fastbayes._inputs.matrices import check_csr
from fastbayes._inputs.texts import hashes_of
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.sample import hash_rows
from fastbayes._support.string_hashes import scramble_all
from fastbayes._support.threads import Workers
from fastbayes.cli.evaluation import Evaluation, figure_lines
from fastbayes.cli.inputs import Inputs
from fastbayes.cli.keys import checked_keys, has_keys, one_row_an_id
from fastbayes.cli.training import column_labels, for_training
from fastbayes.io.datasets import has_texts, joined, one_text_a_row, rows_of


def content_hashes(data: Dataset) -> Array:
    """Return a uint64 for each row. Rows with equal features get the same, whatever their labels."""
    if has_texts(data):
        return scramble_all(hashes_of(one_text_a_row(data.X)))
    if hasattr(data.X, "iloc"):
        from pandas.util import hash_pandas_object

        return hash_pandas_object(data.X, index=False).to_numpy()
    return hash_rows(check_csr(data.X, Workers(), allow_nan=True, largest=np.inf), Workers())


def is_held_out(hashes: Array, share: float | None, times: Array | None = None) -> Array:
    """With times, choose at least this share. Rows of one time stay together, unless they are over half of all."""
    if times is None or not share:
        return hashes / 2.0**64 < (share or 0)
    n_wanted = math.ceil(share * len(times) - 1e-9)
    cut = np.sort(times)[-n_wanted]
    is_newer, is_tied = times > cut, times == cut
    if 2 * is_tied.sum() > len(times):
        is_tied &= hashes <= np.sort(hashes[is_tied])[n_wanted - is_newer.sum() - 1]
    return is_newer | is_tied


class Holdout:
    """Keeps the held-out rows, while the model learns all rows. A copy that forgets them is then measured on them.

    With ids or times, a later line can move a row to the other side. So all rows are kept, and the copy is fitted anew.
    """

    def __init__(self, share: float, inputs: Inputs) -> None:
        self.share = share
        self.inputs = inputs
        self.batches: list[Dataset] = []

    def add(self, data: Dataset) -> None:
        if has_keys(data):
            self.batches.append(checked_keys(data))
            return
        rows = np.flatnonzero(is_held_out(content_hashes(data), self.share))
        if len(rows):
            self.batches.append(rows_of(replace(data, kept=None), rows))

    def report(self, model: Model, all_rows: Dataset | None) -> list[str]:
        """`all_rows` is given for a model that cannot forget."""
        n_all = self.inputs.n_rows
        others = None
        if self.batches and has_keys(self.batches[0]):
            all_rows = one_row_an_id(joined(self.batches), model.state_.target.kind)
        if all_rows is not None:
            is_held = is_held_out(content_hashes(all_rows), self.share, all_rows.times)
            n_all = len(is_held)
            self.batches = [rows_of(all_rows, np.flatnonzero(is_held))]
            others = rows_of(all_rows, np.flatnonzero(~is_held))
        n_rows = sum(len(data.lines) for data in self.batches if data.lines is not None)
        if n_rows in (0, n_all):
            side = "to train on" if n_rows else "to measure on"
            raise ValueError(f"--holdout {self.share:g} leaves none of the {n_all:,} rows {side}")
        evaluation = Evaluation(self._without_held_out(model) if others is None else self._fitted_to(others, model))
        for data in self.batches:
            evaluation.add(data)
        title = "held-out rows" + ", the newest" * bool(self.inputs.options.time)
        return ["", title, *figure_lines(evaluation.figures()[0], n_rows), ""]

    def _fitted_to(self, data: Dataset, model: Model) -> Model:
        data = for_training(data, model.state_.target.kind, self.inputs)
        names = {"label_names": model.label_names_} if model.state_.label_names else {}
        keys = {"ids": data.ids, "times": data.times}
        return clone(model).fit(data.X, data.Y, data.weights, classes=column_labels(data), **keys, **names)

    def _without_held_out(self, model: Model) -> Model:
        model = copy(model)
        for batch in self.batches:
            data = for_training(batch, model.state_.target.kind, self.inputs)
            model.forget(data.X, data.Y, data.weights)
        return model
