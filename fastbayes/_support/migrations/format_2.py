"""From format 2 to format 3."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

_WEIGHTS = {"alpha": 1.0, "power": 1 / 3, "min_information": 3.84}
_REFINEMENT = {"labels_per_feature": "auto", "refine": "auto", "sample_budget": 2**26}
_RELEVANCE = {"calibrate": "auto", "threshold": "auto", "min_precision": None, "max_features": None}
_NEW_RULES = {"fold_accents": False, "own_names": True}
_MULTI_LABEL = "BayesianChain", "BinaryRelevance", "CircularChain", "ClassifierChain", "LabelPowerset"

NEW_ARGUMENTS: dict[str, dict[str, Any]] = {
    **{name: {"trainable": False} for name in ("InfoWeightedNB", *_MULTI_LABEL)},
    "BinaryRelevance": {"rerank": False, "trainable": False},
    "TextClassifier": _NEW_RULES | {"categories": (), "ignore": (), "join_fields": False, "trainable": False},
    "TextHasher": {"fold_accents": False},
}

DEFAULT_ESTIMATORS: dict[str, tuple[str, dict[str, Any]]] = {
    **dict.fromkeys(_MULTI_LABEL, ("InfoWeightedNB", _WEIGHTS | _REFINEMENT)),
    "LocalNB": ("GaussianNB", {"priors": None, "var_smoothing": 1e-9}),
    "TextClassifier": ("BinaryRelevance", {"estimator": None, "target_type": "auto", **_RELEVANCE}),
}


def next_fields(name: str, fields: dict[str, Any], build: Callable[..., object]) -> object:
    match name:
        case "Columns":  # times were categories, and stay so
            return fields | {"times": {}}
        case "Counts":
            return fields | {"features": None}
        case "Estimate" | "JointEstimate" | "PromisedParameters" | "Decision":  # stored weights take every column
            return fields | {"known": None}
        case "Link":
            return fields | {"shortest": 0, "long_row": 0, "discount": 0.0}
        case "Moments" if fields["noise"] is not None:  # only the totals had a bound on their rounding
            is_total = np.arange(len(fields["sums"])) >= len(fields["label_rows"])
            return fields | {"noise": np.outer(is_total, fields["noise"])}
        case "Schema":
            return fields | {"id": None, "time": None}
        case "Sample":
            return fields | {"times": None, "vectors": None}
        case "State":
            new: dict[str, Any] = {
                "hashing": None,
                "roles": {},  # the columns of texts stay joined
                "label_names": {},
                "is_checkpoint": False,
                "time_kind": None,
                "last_update": None,
                "was_stored_whole": bool(fields["tallies"]),
            }
            tallies = _with_weights_marked(fields["tallies"], fields["n_rows"])
            return fields | new | {"settings": _settings_of(fields["settings"], build), "tallies": tallies}
        case "Tally":
            kept = {part: fields.pop(part) for part in ("sample", "cohorts")}
            return fields | {"kept": build("KeptRows", kept | {"is_undercounted": None})}
        case "TextState":
            return _with_hashing(**fields, build=build)
    return fields


def _with_weights_marked(summaries: tuple[Any, ...], n_rows: int | None) -> tuple[object, ...]:
    """A summary said only whether it had decayed. Its sample or its totals show whether rows came with weights."""
    total = sum(summary.statistics.total_weight - summary.pseudo_weight for summary in summaries)
    samples = [summary.sample for summary in summaries if summary.sample]
    is_weighted = n_rows is not None and not math.isclose(total, n_rows)
    is_weighted |= any((sample.weights != sample.copies).any() for sample in samples)
    return tuple(replace(summary, is_weighted=summary.is_weighted or is_weighted) for summary in summaries)


def next_attributes(attributes: dict[str, Any], build: Callable[..., object]) -> dict[str, Any]:
    """A `TextClassifier` kept its hashing and its labels' names beside its state. In format 1 it had only the first."""
    ngrams = attributes.pop("_trained_ngrams", None)
    subwords = attributes.pop("_trained_subwords", None)
    tokens = attributes.pop("_trained_tokens", "words")
    names = attributes.pop("_label_names", {})
    if ngrams is not None and attributes.get("_state") is not None:
        attributes["_state"] = _with_hashing(attributes["_state"], ngrams, subwords, tokens, names, build)
    return attributes


def _settings_of(estimator: Any, build: Callable[..., object]) -> object:
    """A state held an unfitted copy of its estimator."""
    arguments = estimator.get_params(deep=False)
    if hasattr(type(arguments.get("estimator")), "_learner"):
        arguments["estimator"] = _settings_of(arguments["estimator"], build)
    return build("Settings", {"kind": type(estimator), "arguments": arguments})


def _with_hashing(
    state: Any, ngrams: int, subwords: int | None, tokens: str, label_names: Any, build: Callable[..., object]
) -> object:
    rules = {"n_features": state.columns.n_features, "ngrams": ngrams, "subwords": subwords, "tokens": tokens}
    return replace(state, hashing=build("Hashing", rules | _NEW_RULES), label_names=dict(label_names))
