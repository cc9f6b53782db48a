"""The training of a model whose structure is searched for on the rows themselves."""

from collections.abc import Callable

import numpy as np
from sklearn.base import clone

from fastbayes._base.classifier import Classifier
from fastbayes._base.state import State
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.category_counts import CategoryCounts
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.limits import check_memory
from fastbayes._support.threads import Workers
from fastbayes.augmented.scorers.codebook import Codebook
from fastbayes.augmented.structure.hill_climbing import CodedRows

NOT_ADDITIVE = "its structure is learned from all rows together"

Search = Callable[[CodedRows, TrainingSummary, Workers], Scorer]
"""Finds the structure, and estimates its probability tables."""


def searched_state(model: Classifier, search: Search, batch: Batch, workers: Workers) -> State:
    """Count the categories, and run the search on the codes of the rows that have weight."""
    check_memory(12 * batch.X.n_rows * batch.X.n_columns, "the codes of all rows, for the search,")
    counts = CategoryCounts.of(batch.X, batch.labels, batch.weights, batch.columns, workers).widened(1)
    counts.require_weight()
    summary = TrainingSummary.of(batch, counts)
    codebook = Codebook.of(counts.sizes, counts.are_seen)
    codes = np.concatenate([block for _, block in codebook.blocks(batch.X, 0, batch.X.n_rows)])
    kept = np.flatnonzero(batch.weights)
    classes = batch.labels.indices[kept].astype(np.int64)
    rows = CodedRows(codebook, np.ascontiguousarray(codes[kept].T), classes, batch.weights[kept], batch.target.n_labels)
    parameters = FittedParameters(search(rows, summary, workers))
    return State(clone(model), batch.columns, batch.target, (summary,), parameters)
