"""What `fit` understood of its files, in a few lines, so that a misread is seen at once."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastbayes._base.model import Model
from fastbayes._inputs.dataset import Dataset
from fastbayes._inputs.schema import Schema
from fastbayes._kernels.support.types import Array
from fastbayes._support.errors import list_first
from fastbayes._targets.encoding import encode_labels
from fastbayes._targets.target import Target
from fastbayes.cli.inputs import Inputs
from fastbayes.io.options import names_in

_MOST_NAMED = 5
_FEWEST_JUDGED = 20  # rows
_KINDS = {"tags": "tags", "indicator": "labels of 0 or 1", "single": "classes", "multidimensional": "classes in all"}
_NEW_LABELS = {
    "absent_before": "absent from earlier rows",
    "from_now": "unknown in earlier rows",
    "unlabelled_before": "unlabelled in earlier rows",
}


def label_weights(model: Model, held: Dataset | None) -> tuple[Target, Array]:
    """Return the labels, and the rows of each. `held` is all the data, for a model that keeps no sums."""
    state = model.state_
    if held is None:
        return state.target, state.summary().statistics.label_weights
    target, rows = encode_labels(held.Y, state.target.kind, held.label_names if sp.issparse(held.Y) else None)
    return target, np.bincount(rows.indices, minlength=target.n_labels)


def described(inputs: Inputs, target: Target, rows: Array, n_rows: int, text: tuple[str, ...]) -> list[str]:
    """`text` has the columns of texts and fields that the model does not ignore."""
    schema = inputs.reader.schema
    facts = {}
    if text:
        facts["fields" if inputs.options.keeps_fields else "text"] = list_first(text)
    if schema.features:
        facts["features"] = _features(schema)
    columns = f"{list_first(schema.labels)}: " if schema.labels else ""
    facts["labels"] = f"{columns}{target.n_labels:,} {_KINDS[target.kind]}"
    if not target.is_exclusive:
        facts["labels"] += "" if inputs.options.weight else f", {rows.sum() / n_rows:.2f} a row"
    labels = target.labels()
    commonest = np.argsort(-rows, kind="stable")[:_MOST_NAMED]
    facts["commonest"] = ", ".join(f"{labels[label]!r:.40} ({rows[label]:,.0f})" for label in commonest)
    spelling = _spelling(schema)
    if spelling:
        facts["cells"] = spelling
    weights = names_in(inputs.options.weight)
    roles = {"ids": names_in(inputs.options.id), "times": names_in(inputs.options.time), "weights": weights}
    kept = [name for name in schema.keep if not any(name in names for names in roles.values())]
    left_out = [*(name for name in schema.text if name not in text), *inputs.reader.left_out]
    for name, others in (roles | {"kept": kept, "left out": left_out}).items():
        if others:
            facts[name] = list_first(others)
    return [f"{name:11}{fact}" for name, fact in facts.items()]


def check_labels(inputs: Inputs, target: Target, rows: Array) -> None:
    """Refuse classes that seem to be ids or joined tags. Those whose parts also stand alone are the reader's."""
    schema = inputs.reader.schema
    is_open = inputs.reader.reads_tables and schema.labels and schema.tag_separator is None and not schema.label_cells
    if is_open and target.kind == "single" and inputs.n_rows >= _FEWEST_JUDGED:
        lone = np.flatnonzero(rows == 1)
        if len(lone) > inputs.n_rows / 2:
            cause = f"most rows have a class that no other row has, such as {target.labels()[lone[0]]!r:.60}"
            advice = "is --labels the right column? Give the --tag-separator between tags, or '' if these are classes"
            raise ValueError(f"{inputs}: in the column {schema.labels[0]!r}, {cause}: {advice}")
    for classes in target.classes if target.kind != "indicator" else ():
        if len(classes) == 1:
            warnings.warn(f"the labels have only one value, {list_first(classes):.60}", stacklevel=1)


def described_update(update: Mapping[str, Any]) -> dict[str, str]:
    """Put a model's `last_update_` into words."""
    facts = {"update": ", ".join(f"{update[name]:,} {name}" for name in ("added", "replaced", "unchanged"))}
    measures = [f"{name} {update[name]:.3f}" for name in ("precision", "recall") if not np.isnan(update[name])]
    if measures:
        facts["tagged"] = f"the new rows with {' and '.join(measures)}, before learning them"
    new = update["new_labels"]
    by_mode = {words: [label for label in new if new[label] == mode] for mode, words in _NEW_LABELS.items()}
    if new:
        facts["new labels"] = "; ".join(f"{words}: {list_first(labels)}" for words, labels in by_mode.items() if labels)
    if update["conflicting"]:
        cause = f"{update['conflicting']:,} rows were held already under other labels, and now count under both"
        facts["conflicts"] = f"{cause}: fit with --id, so that a correction replaces its row"
    return facts


def _features(schema: Schema) -> str:
    if schema.has_vectors:
        return f"the vectors in {list_first(schema.features)}"
    nominal = [name for name in schema.features if schema.is_nominal.get(name)]
    others = [name for name in schema.features if not schema.is_nominal.get(name)]
    kinds = ("numeric", others), ("nominal", nominal)
    return "; ".join(f"{len(names):,} {kind}: {list_first(names)}" for kind, names in kinds if names)


def _spelling(schema: Schema) -> str:
    decimals = sorted(set("".join(schema.decimals.values())))
    marks = {"separated by": schema.separators, "decimal mark": decimals}
    return "; ".join(f"{what} {' or '.join(map(repr, found))}" for what, found in marks.items() if found)
