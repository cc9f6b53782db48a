"""How well predicted sets of labels match the true ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastbayes._inputs.columns import names_in
from fastbayes._kernels.support.types import Array
from fastbayes._support.errors import printable
from fastbayes.metrics._checks import check_same_shape, holds_tags, in_one_order, indicator, tag_matrices


@dataclass(frozen=True, eq=False)
class Report:
    """The quality of predicted labels, which `print` shows as a table. A ratio of 0 to 0 is 0.

    Parameters
    ----------
    micro_precision, micro_recall, micro_f1 : float
        Over all pairs of row and label.
    macro_f1 : float
        The mean of the labels' F1.
    exact_match : float
        The share of rows whose labels are all right.
    hamming_loss : float
        The share of the pairs of row and label that are wrong.
    jaccard : float
        The mean over the rows of `|true and predicted|` / `|true or predicted|`. Two empty sets score 1.
    label_names : list of length n_labels
    precision, recall, f1, support : arrays of shape (n_labels,)
    """

    micro_precision: float
    micro_recall: float
    micro_f1: float
    macro_f1: float
    exact_match: float
    hamming_loss: float
    jaccard: float
    label_names: list[Any]
    precision: Array
    recall: Array
    f1: Array
    support: Array

    def __str__(self) -> str:
        names = [printable(str(name)) for name in self.label_names]
        width = max(map(len, ["hamming loss", *names]))
        rows = zip(names, self.precision, self.recall, self.f1, self.support, strict=True)
        micro = "micro", self.micro_precision, self.micro_recall, self.micro_f1, self.support.sum()
        macro = "macro", self.precision.mean(), self.recall.mean(), self.macro_f1, self.support.sum()
        table = [f"{name:{width}} {p:9.4f} {r:9.4f} {f1:9.4f} {n:9}" for name, p, r, f1, n in (*rows, micro, macro)]
        totals = {"exact match": self.exact_match, "hamming loss": self.hamming_loss, "jaccard": self.jaccard}
        heading = f"{'':{width}} precision    recall        f1   support"
        return "\n".join([heading, *table[:-2], "", *table[-2:], *(f"{k:{width}} {v:9.4f}" for k, v in totals.items())])


def report(Y: Any, predicted: Any, *, label_names: Any = None) -> Report:
    """Compare predicted labels with the true ones.

    Parameters
    ----------
    Y : 0/1 matrix of shape (n_rows, n_labels), or lists of tags
        The true labels. Tags that are numbers must be given as sets, which tells them from the rows of a matrix.
    predicted : the same
        The columns of two dataframes are matched by name.
    label_names : list of length n_labels, optional
        The labels of the columns. With lists of tags, any others follow these. The default is a dataframe's names.

    Returns
    -------
    report : `Report`
    """
    if holds_tags(Y) or holds_tags(predicted):
        if any(len(getattr(given, "shape", ())) == 2 for given in (Y, predicted)):
            raise ValueError("Y and predicted must both be matrices, or both lists of tags, as predict_labels gives")
        (Y, predicted), label_names = tag_matrices([Y, predicted], label_names)
    Y, predicted = in_one_order(Y, predicted, "predicted", label_names)
    if label_names is None:
        label_names = next((names for names in map(names_in, (Y, predicted)) if names is not None), None)
    truth = indicator(Y, "Y", "to be sets, if the tags are numbers")
    predicted = indicator(predicted, "predicted")
    check_same_shape(truth, predicted, "predicted")
    n_rows, n_labels = truth.shape
    names = list(range(n_labels)) if label_names is None else list(label_names)
    if len(names) != n_labels:
        raise ValueError(f"label_names has {len(names)} entries, but there are {n_labels} labels")

    # One product gives every figure. scikit-learn's functions would each form it again, and refuse a single label.
    matrices = truth.multiply(predicted).tocsr(), truth, predicted
    hits, support, claims = (np.bincount(matrix.indices, minlength=n_labels) for matrix in matrices)
    row_hits, row_support, row_claims = (np.diff(matrix.indptr) for matrix in matrices)
    either = row_support + row_claims - row_hits
    f1 = _ratio(2 * hits, support + claims)
    return Report(
        micro_precision=float(_ratio(hits.sum(), claims.sum())),
        micro_recall=float(_ratio(hits.sum(), support.sum())),
        micro_f1=float(_ratio(2 * hits.sum(), support.sum() + claims.sum())),
        macro_f1=float(_ratio(f1.sum(), n_labels)),
        exact_match=float(np.mean(row_hits == either)),
        hamming_loss=float(_ratio((either - row_hits).sum(), n_rows * n_labels)),
        jaccard=float(np.mean(np.where(either, _ratio(row_hits, either), 1))),
        label_names=names,
        precision=_ratio(hits, claims),
        recall=_ratio(hits, support),
        f1=f1,
        support=support,
    )


def _ratio(part: Array | float, whole: Array | float) -> Array:
    return part / np.maximum(whole, 1)
