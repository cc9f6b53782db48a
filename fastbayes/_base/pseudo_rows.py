"""Pseudo-rows, such as the names of labels, are counted like rows but are kept out of the sample.

They do not look like the rows that will be scored, so refining and calibrating on them would mislead the model.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastbayes._base.classifier import Classifier
from fastbayes._base.forgetting import forget_batch
from fastbayes._base.state import State
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.sample import BottomKSample
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.types import Matrix, SparseMatrix


def add_pseudo_rows(model: Classifier, X: Matrix, y: SparseMatrix | Sequence[object], weight: float = 1.0) -> None:
    state = model._fitted_state()
    batch, summary = _counted(model, X, y, weight)
    if model._needs_sample():
        no_rows = batch._replace(weights=np.zeros_like(batch.weights))
        summary = replace(summary, sample=BottomKSample.of(*no_rows, model._workers()))
    state = state.extended(State(state.estimator, batch.columns, batch.target, (summary,), n_rows=0))
    model._check_params_match_data(state.columns, state.target)
    model._state = state


def forget_pseudo_rows(model: Classifier, X: Matrix, y: SparseMatrix | Sequence[object]) -> None:
    model._state = forget_batch(model._fitted_state(), *_counted(model, X, y, 1.0), model._workers())


def _counted(
    model: Classifier, X: Matrix, y: SparseMatrix | Sequence[object], weight: float
) -> tuple[Batch, TrainingSummary]:
    batch = model._batch(X, y, weight, None, model._fitted_state())
    assert batch is not None
    return batch, replace(model._count(batch, model._workers()), pseudo_weight=float(batch.weights.sum()))
