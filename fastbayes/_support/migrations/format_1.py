"""From format 1 to format 2."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastbayes._kernels.support.types import CSR, PackedWeights
from fastbayes._support.csr import row_numbers

_HASHING = {"subwords": None, "tokens": "words"}

NEW_ARGUMENTS: dict[str, dict[str, Any]] = {
    "BinaryRelevance": {"min_precision": None},
    # An updated model is refined, as a new one is. Its stored weights are not touched.
    "InfoWeightedNB": {"labels_per_feature": "auto", "refine": "auto", "sample_budget": 2**26},
    "TextClassifier": _HASHING,
    "TextHasher": _HASHING,
}

DEFAULT_ESTIMATORS: dict[str, tuple[str, dict[str, object]]] = {}  # those of format 2

_NEW_FIELDS: dict[str, dict[str, Any]] = {
    "Sample": {"cohorts": None, "has_kept_places": False},
    "State": {"assigned": None, "label_rows": None, "n_rows": None},
    "Tally": {"pseudo_weight": 0.0, "cohorts": None, "is_estimated": False, "has_decayed": False},
    "TextState": {**_HASHING, "label_names": {}},
}


def next_fields(name: str, fields: dict[str, Any], build: Callable[..., object]) -> dict[str, Any]:
    fields = _NEW_FIELDS.get(name, {}) | fields
    if name == "State":
        fields["reading"] = build("Schema", _schema_fields(fields["reading"]))
    if name == "TableScorer":
        fields["table"] = _with_negative_rows_joined(fields["table"])
    return fields


def next_attributes(attributes: dict[str, Any], build: Callable[..., object]) -> dict[str, Any]:
    return attributes


def _schema_fields(reading: dict[str, Any]) -> dict[str, object]:
    """Format 1 kept a dictionary, which did not say how the cells were separated."""
    decimal = reading.get("decimal", "")
    return {
        "text": tuple(reading.get("text", ())),
        "labels": tuple(reading.get("label_names", ())),
        "keep": tuple(reading.get("keep", ())),
        "tag_separator": reading.get("tag_separator"),
        "decimals": dict.fromkeys(["", ";", "\t", "|"], decimal) | {",": decimal.replace(",", "")},
        "zero_based": reading.get("zero_based"),
    }


def _with_negative_rows_joined(packed: PackedWeights) -> PackedWeights:
    """In format 1, a `dense_row` of -2 - i put a feature's negative weights in the i-th extra sparse row."""
    n_features = len(packed.dense_row)
    sparse = packed.sparse
    if sparse.n_rows <= n_features:
        return packed
    lowered = np.flatnonzero(packed.dense_row < -1)
    is_numbered = np.array_equal(packed.dense_row[lowered], -2 - np.arange(sparse.n_rows - n_features))
    if not is_numbered or sparse.indptr[0] != 0 or sparse.indptr[-1] != len(sparse.values):
        raise ValueError("wrong rows of negative weights")
    features = np.append(np.arange(n_features), lowered)[row_numbers(sparse)]
    joined = sp.csr_array((sparse.values, (features, sparse.indices)), (n_features, sparse.n_columns))
    labels = joined.indices.astype(sparse.indices.dtype)
    return packed._replace(
        dense_row=np.maximum(packed.dense_row, -1),
        sparse=CSR(joined.indptr.astype(np.int64), labels, joined.data, sparse.n_columns),
    )
