"""What `TAN` and `BAN` show of their network."""

from typing import Any

import numpy as np

from fastbayes._base.classifier import Classifier
from fastbayes._support.lookup import find
from fastbayes._support.types import ColumnKey
from fastbayes._targets.encoding import encode_labels
from fastbayes.augmented.scorers.network import NetworkScorer


def network_parents(model: Classifier) -> dict[ColumnKey, list[ColumnKey]]:
    state = model._fitted_state()
    scorer = state.get_parameters(model._workers()).scorer
    assert isinstance(scorer, NetworkScorer)
    return scorer.graph.by_name(state.columns.keys())


def network_log_likelihood(model: Classifier, X: Any, y: Any) -> float:
    state, parameters, rows, workers = model._prepared(X)
    target, labels = encode_labels(y, "single")
    if labels.n_rows != rows.n_rows:
        raise ValueError(f"X has {rows.n_rows} rows, but y has {labels.n_rows}")
    positions = find(target.classes[0], state.target.classes[0])
    if -1 in positions:
        return -np.inf
    return float(parameters.scorer.scores_in(rows, positions[labels.indices], workers).sum())
