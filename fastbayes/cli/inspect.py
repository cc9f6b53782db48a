"""`fastbayes inspect`."""

from argparse import Namespace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from fastbayes._base.model import Model, trained_params
from fastbayes._base.state import State
from fastbayes._calibration.promise import PromisedParameters
from fastbayes._persistence.model_file import load
from fastbayes._persistence.saving import n_training_rows
from fastbayes._scoring.explaining import own_weights, strongest
from fastbayes._scoring.linear import LinearScorer
from fastbayes._support.errors import list_first, printable
from fastbayes._support.threads import Workers
from fastbayes.cli.inputs import SCORING_BATCH, Inputs
from fastbayes.cli.summary import described_update
from fastbayes.io.datasets import one_text_a_row
from fastbayes.io.options import names_in
from fastbayes.io.streams import is_regular_file
from fastbayes.text.classifier import TextClassifier
from fastbayes.text.vocabulary import WordCounts, strongest_overall


def inspect(arguments: Namespace) -> None:
    model = load(arguments.model)
    if arguments.data and not isinstance(model, TextClassifier):
        raise ValueError("--words-from is for a model of texts")
    state = model.state_
    target = state.target
    columns = state.columns
    thresholds = state.parameters.thresholds
    size = f" ({Path(arguments.model).stat().st_size:,} bytes)" if is_regular_file(arguments.model) else ""
    settings = trained_params(model)
    facts = {
        "file": f"{arguments.model}{size}",
        "model": settings["the class"],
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
    facts |= _promise_facts(state)
    facts |= _training_facts(state, is_trainable=bool(state.summaries) and hasattr(model, "partial_fit"))
    n_held = n_training_rows(state)
    facts["holds"] = f"{n_held:,} training rows" if n_held else "no training rows"
    keys = [name for name, is_held in (("ids", state.has_ids), ("times", state.has_times)) if is_held]
    if keys and n_held:
        facts["holds"] += f", with their {' and '.join(keys)}"
    if isinstance(model, TextClassifier) and model.label_names_:
        facts["names"] = f"of {len(model.label_names_):,} labels"
    schema = state.schema
    if schema.zero_based is not None:
        facts["svmlight"] = f"features count from {0 if schema.zero_based else 1}"
    for name, names in (
        (
            "joined text" if len(schema.text) > 1 and not state.roles else "text in",
            [name for name in schema.text if state.roles.get(name, "text") == "text"],
        ),
        *(
            (f"{role} in", [name for name in state.roles if state.roles[name] == role])
            for role in dict.fromkeys(state.roles.values())
            if role != "text"
        ),
        ("ignores", names_in(getattr(model, "ignore", None))),
        ("labels in", schema.labels),
        ("ids in", names_in(schema.id)),
        ("times in", names_in(schema.time)),
        ("keeps", schema.keep),
        ("columns", schema.columns),
    ):
        if names:
            facts[name] = list_first(names)
    if update := getattr(model, "last_update_", None):
        facts |= described_update(update)
    for name, fact in facts.items():
        print(f"{name:10} {printable(fact)}")
    if arguments.top and isinstance(model, TextClassifier) and not arguments.data:
        print(
            "\nthe model holds hashes and no words; --words-from FILE finds each label's strongest in a file of texts"
        )
    elif arguments.top:
        _print_strongest(model, arguments)


def _promise_facts(state: State) -> dict[str, str]:
    parameters = state.parameters
    if not isinstance(parameters, PromisedParameters):
        return {}
    if state.assigned:
        outcome = "set aside by an assigned threshold"
    elif parameters.is_kept:
        outcome = f"held-out rows have precision {parameters.precision:.3f} and recall {parameters.recall:.3f}"
    else:
        outcome = f"not kept, so no label is applied; the best held-out precision is {parameters.precision:.3f}"
    return {"promise": f"precision {state.settings.arguments['min_precision']:g}: {outcome}"}


def _training_facts(state: State, *, is_trainable: bool) -> dict[str, str]:
    facts = {}
    totals = state.label_totals()
    if state.n_rows is not None:
        facts["rows"] = f"{state.n_rows:,}"
    if totals is not None:
        facts["weight"] = f"{totals.total_weight:,.10g}"
    facts["trainable"] = "no"
    if is_trainable:
        summary = state.summary()
        facts["trainable"] = f"yes, from {state.n_rows or summary.statistics.total_weight:,.0f} rows"
        if summary.kept.has_late_labels:
            late = state.target.classes[0][summary.kept.late_labels()]
            facts["late"] = f"unknown in earlier rows: {list_first(late)}"
        if summary.is_approximate:
            facts["joined"] = "the counts of some joined labels are estimates"
    return facts


def _print_strongest(model: Model, arguments: Namespace) -> None:
    state = model.state_
    parameters = state.get_parameters(Workers(model.n_jobs))
    scorer = parameters.scorer
    while hasattr(scorer, "base"):  # of a chain
        scorer = scorer.base
    if not isinstance(scorer, LinearScorer):
        print("\nstrongest features are listed only for models with a weight for each label and feature")
        return
    weights = own_weights(scorer.packed, centred=state.target.is_exclusive and scorer.calibrator is None)
    if arguments.data:
        words = _words_in_files(model, arguments)
        best = strongest_overall(model, weights, words, arguments.top)
        names = np.array(words, object)[best.indices]
    else:
        best = strongest(weights, arguments.top)
        columns = parameters.columns_of(best.indices)
        names = columns if state.columns.names is None else state.columns.names[columns]
    entries = [f"{name} ({weight:.3g})" for name, weight in zip(names.tolist(), best.values.tolist(), strict=True)]
    print(f"\nstrongest {'words' if arguments.data else 'features'} (weight)")
    for label, (start, stop) in zip(state.target.labels(), pairwise(best.indptr.tolist()), strict=True):
        print(printable(f"{label}: {', '.join(entries[start:stop]) or 'none'}"))


def _words_in_files(model: TextClassifier, arguments: Namespace) -> list[str]:
    assert model.state_.hashing is not None
    words = WordCounts(model.state_.hashing)
    roles = model.state_.roles

    def texts_in(X: Any) -> Any:
        return (
            one_text_a_row(X.select([name for name in roles if roles[name] == "text"])) if hasattr(X, "select") else X
        )

    Inputs.for_model(arguments, model, needs_labels=False).run(lambda data: words.add(texts_in(data.X)), SCORING_BATCH)
    return words.commonest_by_column()
