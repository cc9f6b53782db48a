"""Charts of probabilities, risks and explanations."""

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from fastbayes._inputs.matrices import check_matrix
from fastbayes._support.params import check_number
from fastbayes._targets.losses import check_loss
from fastbayes.metrics import curves
from fastbayes.metrics.decisions import truth_beside
from fastbayes.metrics.reliability import binned_probabilities
from fastbayes.plot.axes import BLUE, GREY, RED, as_text, axes_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def reliability(
    y: Any,
    probabilities: Any,
    *,
    n_bins: int = 10,
    min_probability: float = 0.0,
    labels: Any = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw how often stated probabilities came true. Well calibrated ones lie on the diagonal.

    Parameters
    ----------
    y : classes, lists of tags or a 0/1 matrix
    probabilities : array or sparse matrix of shape (n_rows, n_labels)
    n_bins : int, default 10
        The number of bins of equal width from 0 to 1.
    min_probability : float, default 0.0
        Probabilities up to this are left out, so those of `predict_proba_above` can be given.
    labels : array of shape (n_labels,), optional
        The class or tag of each column of `probabilities`, as in `classes_`.
    ax : matplotlib Axes, optional
        The default is a new figure.

    Returns
    -------
    ax : matplotlib Axes
    """
    truth = truth_beside(y, check_matrix(probabilities), labels)[1]
    counts, stated, came_true = binned_probabilities(truth, probabilities, min_probability, n_bins)
    counts, stated, came_true = (array[counts > 0] for array in (counts, stated, came_true))
    ax = axes_for(ax, 4.5, 4.5)
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    ax.plot(stated / counts, came_true / counts, "o-", color=BLUE)
    for count, *place in zip(counts, stated / counts, came_true / counts, strict=True):
        ax.annotate(f"{count:,}", place, (0, 7), textcoords="offset points", ha="center", size=7, color=GREY)
    ax.set(
        xlabel="stated probability (with the number in each bin)",
        ylabel="share that came true",
        xlim=(-0.05, 1.05),
        ylim=(-0.03, 1.06),
    )
    return ax


def threshold_curve(
    Y: Any, probabilities: Any, thresholds: Any = None, *, labels: Any = None, ax: "Axes | None" = None
) -> "Axes":
    """Draw the precision, the recall and the share of rows that get a label, by threshold.

    Parameters
    ----------
    Y, probabilities, thresholds, labels
        As in `metrics.threshold_curve`.
    ax : matplotlib Axes, optional
        The default is a new figure.

    Returns
    -------
    ax : matplotlib Axes
    """
    curve = curves.threshold_curve(Y, probabilities, thresholds, labels=labels)
    order = np.argsort(curve.thresholds)
    ax = axes_for(ax)
    lines = ("precision", curve.precision, BLUE), ("recall", curve.recall, RED), ("rows tagged", curve.tagged, GREY)
    for name, shares, colour in lines:
        ax.plot(curve.thresholds[order], shares[order], ".-", color=colour, label=name)
    ax.set(xlabel="threshold", ylabel="share", xlim=(0, 1), ylim=(0, 1.03))
    ax.legend()
    return ax


def risk_reject(
    y: Any, probabilities: Any, loss: Any = None, *, labels: Any = None, ax: "Axes | None" = None
) -> "Axes":
    """Draw the mean loss of the decided rows against the share rejected, as the riskiest rows are rejected first.

    Parameters
    ----------
    y : array of shape (n_rows,)
        The class of each row.
    probabilities : array of shape (n_rows, n_classes)
    loss : array of shape (n_classes, n_classes), optional
        As in `BayesDecision`. Each row gets the class of least risk.
    labels : array of shape (n_classes,), optional
        The class of each column of `probabilities`. The default is the sorted classes of y.
    ax : matplotlib Axes, optional
        The default is a new figure.

    Returns
    -------
    ax : matplotlib Axes
    """
    stated = check_matrix(probabilities)
    classes, truth = truth_beside(y, stated, labels)
    if (truth.sum(axis=1) != 1).any():
        raise ValueError("risk_reject needs exactly one class in each row of y")
    matrix = 1 - np.eye(len(classes)) if loss is None else check_loss(loss, classes)
    risks = stated @ matrix
    least = risks.min(axis=1)
    order = np.argsort(least, kind="stable")
    n_decided = np.flatnonzero(np.diff(least[order], append=np.inf)) + 1  # rows of equal risk go together
    ax = axes_for(ax)
    for costs, style in (
        (matrix[truth.indices, risks.argmin(axis=1)], {"color": BLUE, "label": "measured"}),
        (least, {"color": GREY, "linestyle": "--", "label": "as the probabilities state"}),
    ):
        ax.plot(1 - n_decided / len(order), np.cumsum(costs[order])[n_decided - 1] / n_decided, **style)
    ax.set(xlabel="share of rows rejected", ylabel="mean loss of the decided rows", xlim=(0, 1), ylim=(0, None))
    ax.legend(frameon=False)
    return ax


def explanation(
    model: Any, x: Any, label: Any, *, top: int = 10, feature_names: Any = None, ax: "Axes | None" = None
) -> "Axes":
    """Draw the largest contributions to one row's log-odds, as `model.explain` gives them.

    Parameters
    ----------
    model : a fitted estimator with `explain`
    x : matrix or dataframe of one row, or list of one text
    label : a value of `model.classes_`
    top : int, default 10
        The number of features to show. One more bar holds all the rest.
    feature_names : list of length n_features, optional
    ax : matplotlib Axes, optional
        The default is a new figure.

    Returns
    -------
    ax : matplotlib Axes
    """
    check_number("top", top, 1, whole=True)
    if not hasattr(model, "explain"):
        raise ValueError(f"{type(model).__name__} has no explain: its log-odds are no sum over the features")
    contributions, remainder = model.explain(x, label)
    if len(remainder) != 1:
        raise ValueError(f"x must be one row, not {len(remainder):,}")
    if isinstance(contributions, list):  # of words
        contributions, feature_names = np.array([list(contributions[0].values())]), contributions[0]
    names = (
        getattr(model, "feature_names_in_", range(contributions.shape[1]))
        if feature_names is None
        else list(feature_names)
    )
    if len(names) != contributions.shape[1]:
        raise ValueError(f"feature_names has {len(names):,} names, but there are {contributions.shape[1]:,} features")
    row = sp.csr_array(contributions)
    largest = np.argsort(-np.abs(row.data), kind="stable")[:top]
    log_odds = row.sum() + remainder[0]
    values = np.r_[row.data[largest], log_odds - row.data[largest].sum()]
    ax = axes_for(ax, 6, 1.2 + 0.3 * len(values))
    ax.barh(range(len(values)), values, color=[*np.where(values[:-1] > 0, BLUE, RED), GREY])
    ax.set_yticks(range(len(values)), [*(as_text(names[f]) for f in row.indices[largest]), "(prior and the rest)"])
    ax.axvline(0, color="black", linewidth=0.8)
    ax.invert_yaxis()
    ax.set(xlabel="share of the log-odds", title=f"{as_text(label)}: log-odds {log_odds:.3g}")
    return ax
