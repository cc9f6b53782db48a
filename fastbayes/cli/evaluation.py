"""Measure a model on batches of labelled rows, for `evaluate` and for `fit --holdout`."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastbayes import metrics
from fastbayes._base.model import Model
from fastbayes._inputs.dataset import Dataset
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.base import LabelTotals
from fastbayes._support.arrow import is_arrow
from fastbayes._support.errors import list_first
from fastbayes._support.types import Label, SparseMatrix, is_sparse
from fastbayes._targets.alignment import UnseenLabels, align_labels
from fastbayes._targets.encoding import encode_labels
from fastbayes._targets.target import Target
from fastbayes.cli.matching import labels_as
from fastbayes.decision.rules import DecisionParameters
from fastbayes.metrics.ranking import propensities_in

_RANKS = 1, 3, 5
_PER_LABEL = "label", "precision", "recall", "f1", "support"
_BANDS = {"under 10": 0, "10 to 99": 10, "100 to 999": 100, "1,000 or more": 1000}  # by their fewest training rows

Figures = dict[str, Any]
"""What `evaluate --json` prints: numbers, and lists of rows."""


class Evaluation:
    """Collects each batch's true, predicted and best labels. Labels that the model lacks get the last columns."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.target: Target = model.state_.target
        parameters = model.state_.parameters
        self.rule = parameters.rule if isinstance(parameters, DecisionParameters) else None
        self.unseen: UnseenLabels = {}
        self.truths: list[SparseMatrix] = []
        self.predictions: list[SparseMatrix] = []
        self.best: list[Array] = []
        self.costs: list[Array] = []

    def add(self, data: Dataset) -> tuple[SparseMatrix, Array]:
        """Score a batch. Return its true labels, and each row's best ones."""
        truth = align_labels(*encoded_labels(data, self.target), self.target, self.unseen)
        decided, best = self.model.predict_with_top_k(data.X, max(_RANKS))
        if self.rule is not None:
            known = truth.indices < self.target.n_labels
            self.costs.append(self.rule.costs(truth.indices[known], decided.indices[known]))
        self.truths.append(truth)
        self.predictions.append(decided[:, : self.target.n_labels])  # a rejected row has no class
        self.best.append(best)
        return truth, best

    def label_names(self) -> list[Label]:
        return [*self.target.labels(), *(label for _, label in self.unseen)]

    def refuse_unknown_labels(self, files: str) -> None:
        """Rows whose labels all say "unlabelled", or are spelled in another way, would score 0."""
        target = self.target
        is_true = np.zeros(target.n_labels + len(self.unseen), bool)
        for truth in self.truths:
            is_true[truth.indices] = True
        for place, (start, stop) in enumerate(pairwise(target.class_offsets)):
            if not is_true[start:stop].any():
                own = [label for its_place, label in self.unseen if its_place == place]
                found = (
                    f"the model knows none of its labels, {list_first(own, 3):.200}" if own else "no row has a label"
                )
                advice = "name the right column (--labels), or use predict for rows without labels"
                raise ValueError(
                    f"{files}: {found}; the model has {list_first(target.classes[place], 3):.200}: {advice}"
                )

    def figures(self) -> tuple[Figures, metrics.Report]:
        target = self.target
        truth = self._stacked(self.truths)
        predicted = self._stacked(self.predictions)
        report = metrics.report(truth, predicted, label_names=self.label_names())
        best = np.vstack(self.best)
        best = np.pad(best, ((0, 0), (0, max(_RANKS) - best.shape[1])), constant_values=-1)  # misses, if labels are few
        is_ranked = target.kind != "multidimensional"
        figures: Figures = {"accuracy": report.exact_match} if target.kind == "single" else {}
        if is_ranked:
            figures |= {f"precision_at_{k}": metrics.precision_at_k(truth, best, k) for k in _RANKS}
        figures |= {name: getattr(report, name) for name in ("micro_f1", "macro_f1", "exact_match")}
        # Where each target has one class, the loss is the share of the targets that are wrong.
        figures["hamming_loss"] = 1 - report.micro_recall if target.is_exclusive else report.hamming_loss
        if self.rule is not None:
            figures["rejected"] = 1 - predicted.nnz / truth.shape[0]
            figures["total_risk"] = float(np.concatenate(self.costs).sum() / max(sum(map(len, self.costs)), 1))
        totals = self.model.state_.rows_by_label()
        if is_ranked:
            figures |= _ranking_figures(truth, best, totals)
        figures["unseen_labels"] = np.count_nonzero(truth.indices >= target.n_labels) / max(truth.nnz, 1)
        if is_ranked and totals is not None:
            figures["by_frequency"] = list(_by_frequency(truth, predicted, totals.label_weights))
        return figures, report

    def _stacked(self, matrices: list[SparseMatrix]) -> SparseMatrix:
        for matrix in matrices:
            matrix.resize(matrix.shape[0], self.target.n_labels + len(self.unseen))
        return sp.vstack(matrices, "csr")


def encoded_labels(data: Dataset, target: Target) -> tuple[Target, CSR]:
    Y = labels_as(target.kind, data)
    if target.is_exclusive or is_arrow(Y):
        return encode_labels(Y, target.kind if target.is_exclusive else "tags")
    if not is_sparse(Y):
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


def _ranking_figures(truth: SparseMatrix, best: Array, totals: LabelTotals | None) -> Figures:
    figures = {f"recall_at_{k}": metrics.recall_at_k(truth, best, k) for k in _RANKS}
    figures |= {f"ndcg_at_{k}": metrics.ndcg_at_k(truth, best, k) for k in _RANKS}
    if totals is not None:
        propensities = propensities_in(totals, truth.shape[1])
        for k in _RANKS:
            figures[f"psp_at_{k}"] = metrics.propensity_scored_precision_at_k(truth, best, propensities, k)
    return figures


def _by_frequency(truth: SparseMatrix, predicted: SparseMatrix, label_rows: Array) -> Iterator[Figures]:
    """Yield the micro-averaged quality of the model's labels in each band of training rows."""
    bands = np.digitize(label_rows + 1e-6, list(_BANDS.values())) - 1
    for band, name in enumerate(_BANDS):
        labels = np.flatnonzero(bands == band)
        if len(labels):
            report = metrics.report(truth[:, labels], predicted[:, labels])
            counts = {"training_rows": name, "labels": len(labels), "support": int(report.support.sum())}
            yield counts | {"precision": report.micro_precision, "recall": report.micro_recall, "f1": report.micro_f1}


def per_label(report: metrics.Report) -> list[Figures]:
    columns = report.label_names, *(getattr(report, name).tolist() for name in _PER_LABEL[1:])
    return [dict(zip(_PER_LABEL, row, strict=True)) for row in zip(*columns, strict=True)]


def figure_lines(figures: Figures, n_rows: int) -> Iterator[str]:
    yield f"{'rows':16}{n_rows:,}"
    yield from (f"{name:16}{value:.4f}" for name, value in figures.items() if not isinstance(value, list))
    if figures.get("by_frequency"):
        yield f"\n{'training rows':16}{'labels':>8}{'support':>10}{'precision':>11}{'recall':>8}{'f1':>8}"
        line = "{training_rows:16}{labels:8,}{support:10,}{precision:11.4f}{recall:8.4f}{f1:8.4f}"
        yield from (line.format(**band) for band in figures["by_frequency"])
