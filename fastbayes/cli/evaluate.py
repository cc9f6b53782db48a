"""`fastbayes evaluate`."""

import json
from argparse import Namespace
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastbayes import metrics
from fastbayes._inputs.dataset import Dataset
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.arrow import is_arrow
from fastbayes._support.csr import to_scipy
from fastbayes._support.errors import list_first
from fastbayes._support.types import SparseMatrix
from fastbayes._targets.alignment import align_labels
from fastbayes._targets.encoding import encode_labels
from fastbayes._targets.target import Target
from fastbayes.cli.inputs import SCORING_BATCH, Inputs, load_model
from fastbayes.cli.matching import labels_as
from fastbayes.decision import BayesDecision
from fastbayes.text.classifier import TextClassifier

_RANKS = 1, 3, 5
_PER_LABEL = "label", "precision", "recall", "f1", "support"


def evaluate(arguments: Namespace) -> None:
    """Measure a model on labelled data."""
    model = load_model(arguments.model, arguments)
    inputs = Inputs.for_model(arguments, model)
    target = model._fitted_state().target
    decider = model.estimator_ if isinstance(model, TextClassifier) else model
    unseen: dict[Any, int] = {}
    costs: list[Any] = []

    def compare(data: Dataset) -> tuple[SparseMatrix, SparseMatrix, Array]:
        truth = align_labels(*_true_labels(data, target), target, unseen)
        best, decided = model._ranked_and_decided(data.X, max(_RANKS))
        if isinstance(decider, BayesDecision):
            known = truth.indices < target.n_labels
            costs.append(decider._decision().rule.costs(truth.indices[known], decided.indices[known]))
        return truth, to_scipy(decided)[:, : target.n_labels], best  # a rejected row has no class

    truths, predictions, best = zip(*inputs.run(compare, SCORING_BATCH), strict=True)
    for matrix in (*truths, *predictions):
        matrix.resize(matrix.shape[0], target.n_labels + len(unseen))
    truth = sp.vstack(truths)
    predicted = sp.vstack(predictions)
    names = [*target.labels(), *(label for _, label in unseen)]
    report = metrics.report(truth, predicted, label_names=names)

    figures: dict[str, Any] = {"accuracy": report.exact_match} if target.kind == "single" else {}
    if target.kind != "multidimensional":
        figures |= {f"precision_at_{k}": _precision(truth, np.vstack(best), k) for k in _RANKS}
    figures |= {name: getattr(report, name) for name in ("micro_f1", "macro_f1", "exact_match")}
    # Where each target has one class, the loss is the share of the targets that are wrong.
    figures["hamming_loss"] = 1 - report.micro_recall if target.is_exclusive else report.hamming_loss
    if isinstance(decider, BayesDecision):
        figures["rejected"] = 1 - predicted.nnz / inputs.n_rows
        figures["total_risk"] = float(np.concatenate(costs).sum() / max(sum(map(len, costs)), 1))
    _print(figures, report, arguments, inputs.n_rows)


def _true_labels(data: Dataset, target: Target) -> tuple[Target, CSR]:
    Y = labels_as(target.kind, data)
    if target.is_exclusive or is_arrow(Y):
        return encode_labels(Y, target.kind if target.is_exclusive else "tags")
    if not sp.issparse(Y):
        raise ValueError(
            f"the model is multi-label, but the file has the classes of {list_first(data.label_names or [])}"
        )
    # Labels are matched by name or, in a file without names, by number, where the model has the like.
    names = data.label_names if isinstance(target.classes[0][0], str) else np.arange(Y.shape[1])
    if names is None and target.kind == "tags":
        raise ValueError(f"the file's labels are numbers, but the model's are {list_first(target.classes[0])}")
    if names is None:
        names = [*target.classes[0], *map(str, range(target.n_labels, Y.shape[1]))][: Y.shape[1]]
    return encode_labels(Y, "indicator", names)


def _precision(truth: SparseMatrix, best: Array, k: int) -> float:
    """With fewer than k labels in the model, the places left over count as wrong."""
    filled = min(k, best.shape[1])
    return metrics.precision_at_k(truth, best, filled) * filled / k


def _print(figures: dict[str, Any], report: metrics.Report, arguments: Namespace, n_rows: int) -> None:
    if arguments.json:
        if arguments.per_label:
            columns = report.label_names, *(getattr(report, name).tolist() for name in _PER_LABEL[1:])
            figures["labels"] = [dict(zip(_PER_LABEL, row, strict=True)) for row in zip(*columns, strict=True)]
        print(json.dumps(figures))
        return
    if arguments.per_label:
        print(report, end="\n\n")
    print(f"{'rows':16}{n_rows:,}")
    for name, value in figures.items():
        print(f"{name:16}{value:.4f}")
