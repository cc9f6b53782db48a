"""`fastbayes inspect`."""

from argparse import Namespace
from itertools import pairwise
from pathlib import Path
from typing import Any

from fastbayes._base.state import State
from fastbayes._persistence.model_file import load
from fastbayes._scoring.explaining import strongest_features
from fastbayes._scoring.linear import LinearScorer
from fastbayes._support.errors import list_first, printable
from fastbayes.io.streams import is_regular_file
from fastbayes.text.classifier import TextClassifier


def inspect(arguments: Namespace) -> None:
    """Describe a model file, and list the strongest features of each label."""
    model = load(arguments.model)
    state = model._fitted_state()
    target = state.target
    columns = state.columns
    thresholds = state.parameters.thresholds
    size = f" ({Path(arguments.model).stat().st_size:,} bytes)" if is_regular_file(arguments.model) else ""
    facts = {
        "file": f"{arguments.model}{size}",
        "model": (settings := model._trained_params())["the class"],
    }
    facts["settings"] = ", ".join(f"{name}={value}" for name, value in settings.items() if name != "the class")
    facts["target"] = target.kind
    facts["features"] = f"{columns.n_features:,}" + ("" if columns.names is None else f": {list_first(columns.names)}")
    facts["labels"] = f"{target.n_labels:,}: " + "; ".join(map(list_first, target.classes))
    if not target.is_exclusive and target.n_labels and thresholds is not None:
        low = thresholds.min()
        high = thresholds.max()
        facts["threshold"] = f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}"
        facts["threshold"] += ", assigned" if state.assigned else ""
    is_trainable = state.summaries and hasattr(model, "partial_fit")
    facts["trainable"] = f"yes, from {state.summary().statistics.total_weight:,.0f} rows" if is_trainable else "no"
    schema = state.schema
    if schema.zero_based is not None:
        facts["svmlight"] = f"features count from {0 if schema.zero_based else 1}"
    for name, names in (
        ("text in", schema.text),
        ("labels in", schema.labels),
        ("keeps", schema.keep),
        ("columns", schema.columns),
    ):
        if names:
            facts[name] = list_first(names)
    for name, fact in facts.items():
        print(f"{name:11}{printable(fact)}")
    if arguments.top and isinstance(model, TextClassifier):
        print("\nthe model holds hashes and no words; TextClassifier.explain weighs the words of a text")
    elif arguments.top:
        _print_strongest(state, arguments.top)


def _print_strongest(state: State, k: int) -> None:
    scorer: Any = state.parameters and state.parameters.scorer
    while hasattr(scorer, "base"):  # of a chain
        scorer = scorer.base
    if not isinstance(scorer, LinearScorer):
        print("\nstrongest features are listed only for models with a weight for each label and feature")
        return
    strongest = strongest_features(scorer.packed, k, centred=state.target.is_exclusive and scorer.calibrator is None)
    names = strongest.indices if state.columns.names is None else state.columns.names[strongest.indices]
    entries = [f"{name} ({weight:.3g})" for name, weight in zip(names.tolist(), strongest.values.tolist(), strict=True)]
    print("\nstrongest features (weight)")
    for label, (start, stop) in zip(state.target.labels(), pairwise(strongest.indptr.tolist()), strict=True):
        print(printable(f"{label}: {', '.join(entries[start:stop]) or 'none'}"))
