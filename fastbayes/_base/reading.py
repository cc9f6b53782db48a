"""Check and encode training rows."""

from typing import Any, NamedTuple

import numpy as np

from fastbayes._base.state import State
from fastbayes._inputs.categories import encode_categories
from fastbayes._inputs.columns import in_order_of
from fastbayes._inputs.encoders import Encoder
from fastbayes._inputs.matrices import check_weights
from fastbayes._inputs.row_keys import read_ids, read_times
from fastbayes._statistics.batch import Batch
from fastbayes._support.dask_collections import refuse_shuffled
from fastbayes._support.threads import Workers
from fastbayes._targets.encoding import encode_labels
from fastbayes._targets.matching import by_position_if_unnamed, refuse_twin_columns


class Given(NamedTuple):
    """The training rows of one call, as the caller gave them."""

    X: Any
    y: Any
    sample_weight: Any = None
    classes: Any = None
    ids: Any = None
    times: Any = None


def read_batch(given: Given, encoder: Encoder, state: State, workers: Workers) -> Batch | None:
    """Return None if there are no rows. `state` is that of the rows so far, or a blank one."""
    X, y, sample_weight, classes, ids, times = given
    model = state.settings.kind.__name__
    if y is None:
        raise ValueError(f"{model} requires y to be passed, but the target y is None")
    refuse_shuffled(X=X, y=y, sample_weight=sample_weight, ids=ids, times=times)
    is_first = not state.target.classes
    X, found = encoder.read(X, None if is_first else state.columns, model)
    if X.shape[0] == 0 and np.shape(y)[:1] == (0,):
        return None
    weights = check_weights(sample_weight, X.shape[0])
    planned = encoder.plan_columns(X, found, weights, workers) if is_first else state.columns
    X, columns = encode_categories(X, found, planned, grow=True)
    rows = encoder.encode(X, columns, workers)
    y = y if is_first or classes is not None else in_order_of(y, state.target.column_names)
    target, labels = encode_labels(y, state.learner.target_type, classes, known=None if is_first else state.target.kind)
    if labels.n_rows != rows.n_rows:
        raise ValueError(f"X has {rows.n_rows} rows, but y has {labels.n_rows}")
    if is_first and target.kind == "indicator":
        refuse_twin_columns(target)
    ids = None if ids is None else read_ids(ids, rows.n_rows)
    times, time_kind = (None, None) if times is None else read_times(times, rows.n_rows)
    target = by_position_if_unnamed(target, state.target)
    return Batch(rows, labels, weights, columns, target, ids, times, time_kind, encoder.vectors(given.X))
