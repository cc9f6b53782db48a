"""Match the columns and labels of files to a model's."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from fastbayes._base.model import Model
from fastbayes._inputs.dataset import Dataset, FileLabels
from fastbayes._inputs.schema import Schema
from fastbayes._support.arrow import is_arrow
from fastbayes._support.errors import RowError
from fastbayes._support.types import Label
from fastbayes._targets.tag_lists import flattened
from fastbayes.io.options import Vocabulary
from fastbayes.text.classifier import TextClassifier


def labels_as(kind: str, data: Dataset) -> FileLabels | list[set[Label]]:
    """Return Y for a target of this kind. Not every format tells a row's one class from its one label."""
    if kind == "tags" and getattr(data.Y, "ndim", None) == 1:
        return [{label} for label in data.Y.tolist()]
    if kind != "single" or not (sp.issparse(data.Y) or is_arrow(data.Y)):
        return data.Y
    offsets, labels = flattened(data.Y) if is_arrow(data.Y) else (data.Y.indptr, data.Y.indices)
    odd = np.flatnonzero(np.diff(offsets) != 1)
    if len(odd):
        raise RowError("Y", odd[0], "there must be exactly one, as the model's target_type is 'single'")
    if is_arrow(labels):
        return np.asarray(labels)
    return labels.astype(np.int64) if data.label_names is None else np.array(data.label_names)[labels]


def schema_of(model: Model) -> Schema:
    """Return how the training files were read, with the columns and labels that the model now has."""
    state = model.state_
    target = state.target
    texts = set(state.columns.with_texts())
    features = tuple(getattr(model, "feature_names_in_", ()))
    label_names = target.classes[0] if target.kind == "indicator" else target.names
    return replace(
        state.schema,
        features=state.schema.features if state.schema.has_vectors else features,
        is_nominal={name: position in texts for position, name in enumerate(features)},
        labels=state.schema.labels
        or tuple(name for name in (() if label_names is None else label_names) if isinstance(name, str)),
        label_kind=target.kind,
        is_numbered={i: not isinstance(classes[0], str) for i, classes in enumerate(target.classes) if len(classes)},
    )


def vocabulary_of(model: Model) -> Vocabulary:
    state = model.state_
    takes_text = isinstance(model, TextClassifier)
    columns = state.columns
    categories = {
        name: [value for value in columns.categories.get(position, ()) if isinstance(value, str)]
        for position, name in enumerate(getattr(model, "feature_names_in_", ()))
    }
    number_fields = tuple(name for name, role in state.roles.items() if role == "number")
    n_features = None if takes_text else columns.n_features
    return Vocabulary(takes_text, n_features, state.target.labels(), categories, number_fields)
