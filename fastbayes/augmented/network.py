"""What `TAN` and `BAN` show of their network."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastbayes._base.classifier import Classifier
from fastbayes._inputs.value_names import position_of, value_names
from fastbayes._support.lookup import find
from fastbayes._support.types import ColumnKey
from fastbayes._targets.encoding import encode_labels
from fastbayes.augmented.scorers.network import NetworkScorer

if TYPE_CHECKING:
    import pandas as pd


def network_parents(model: Classifier) -> dict[ColumnKey, list[ColumnKey]]:
    state = model.state_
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


def network_table(model: Classifier, feature: ColumnKey) -> "pd.DataFrame":
    import pandas as pd

    state = model.state_
    scorer = state.get_parameters(model._workers()).scorer
    assert isinstance(scorer, NetworkScorer)
    keys = state.columns.keys()
    child = position_of(feature, state.columns)
    parents = scorer.graph.parents_of(child).tolist()
    *conditions, values = (value_names(state.columns, f, scorer.codebook.numbers_seen(f)) for f in [*parents, child])
    index = pd.MultiIndex.from_product(
        [state.target.labels(), *conditions], names=["class", *(keys[f] for f in parents)]
    )
    probabilities = np.exp(scorer.log_table(child)).transpose(2, 0, 1).reshape(-1, len(values))
    return pd.DataFrame(
        probabilities, index if parents else index.get_level_values(0), pd.Index(values, name=keys[child])
    )
