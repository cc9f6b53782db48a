"""Match the columns and labels of files to a model's."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.arrow import is_arrow
from .._core.dataset import Dataset
from .._core.errors import RowError
from .._core.tag_lists import flattened
from ..text.classifier import TextClassifier


def labels_as(kind: str, data: Dataset) -> Any:
    """Return Y for a target of this kind. Not every format tells a row's one class from its one label."""
    if kind == "tags" and getattr(data.Y, "ndim", None) == 1:
        return [{label} for label in data.Y.tolist()]
    if kind != "single" or not (sp.issparse(data.Y) or is_arrow(data.Y)):
        return data.Y
    offsets, labels = flattened(data.Y) if is_arrow(data.Y) else (data.Y.indptr, data.Y.indices)
    if len(odd := np.flatnonzero(np.diff(offsets) != 1)):
        raise RowError("Y", odd[0], "there must be exactly one, as the model's target_type is 'single'")
    if is_arrow(labels):
        return np.asarray(labels)
    return labels.astype(np.int64) if data.label_names is None else np.array(data.label_names)[labels]


def remembered_by(model: Any) -> dict[str, Any]:
    """Return what a model knows of the columns that it takes and predicts."""
    if model is None:
        return {}
    state, names = model._fitted(), getattr(model, "feature_names_in_", ())
    columns, target, texts = state.columns, state.target, set(state.columns.with_texts())
    label_names = target.classes[0] if target.kind == "indicator" else target.names
    known = {
        "takes_text": isinstance(model, TextClassifier),
        "feature_names": names,
        "is_nominal": {name: position in texts for position, name in enumerate(names)},
        "label_kind": target.kind,
        "tags": target.labels() if target.kind == "tags" else (),
        "is_numbered": {i: not isinstance(classes[0], str) for i, classes in enumerate(target.classes) if len(classes)},
        "label_names": [name for name in ([] if label_names is None else label_names) if isinstance(name, str)],
    }
    return known | ({} if known["takes_text"] else {"n_features": columns.count}) | state.reading
