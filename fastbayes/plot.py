"""Pictures of models and of their decisions. All but `to_dot` need matplotlib, and return their axes."""

from collections import defaultdict
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from fastbayes._base.model import Model
from fastbayes._inputs.columns import read_numeric
from fastbayes._support.errors import printable
from fastbayes._support.lookup import find
from fastbayes._support.params import check_number
from fastbayes._support.types import is_sparse
from fastbayes._targets.losses import check_loss
from fastbayes.metrics import curves
from fastbayes.metrics.curves import binned_probabilities
from fastbayes.metrics.decisions import truth_beside

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["explanation", "regions", "reliability", "risk_reject", "structure", "threshold_curve", "to_dot"]

BLUE, RED, GREY = "#3b6ea5", "#c8553d", "#888888"
_LONGEST_NAME = 40
_MOST_CLASSES = 20  # as many as the colours
_MOST_DRAWN = 200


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
    _, truth, probabilities = truth_beside(y, probabilities, labels)
    counts, stated, came_true = binned_probabilities(truth, probabilities, min_probability, n_bins)
    counts, stated, came_true = (array[counts > 0] for array in (counts, stated, came_true))
    ax = _axes_for(ax, 4.5, 4.5)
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
    ax = _axes_for(ax)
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
    classes, truth, stated = truth_beside(y, probabilities, labels)
    if (truth.sum(axis=1) != 1).any():
        raise ValueError("risk_reject needs exactly one class in each row of y")
    matrix = 1 - np.eye(len(classes)) if loss is None else check_loss(loss, classes)
    risks = stated @ matrix
    least = risks.min(axis=1)
    order = np.argsort(least, kind="stable")
    n_decided = np.flatnonzero(np.diff(least[order], append=np.inf)) + 1  # rows of equal risk go together
    ax = _axes_for(ax)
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
    ax = _axes_for(ax, 6, 1.2 + 0.3 * len(values))
    ax.barh(range(len(values)), values, color=[*np.where(values[:-1] > 0, BLUE, RED), GREY])
    ax.set_yticks(range(len(values)), [*(_as_text(names[f]) for f in row.indices[largest]), "(prior and the rest)"])
    ax.axvline(0, color="black", linewidth=0.8)
    ax.invert_yaxis()
    ax.set(xlabel="share of the log-odds", title=f"{_as_text(label)}: log-odds {log_odds:.3g}")
    return ax


def regions(model: Any, X: Any, y: Any, *, resolution: int = 300, ax: "Axes | None" = None) -> "Axes":
    """Colour the plane of two features by the class that a model predicts, and draw some rows on it.

    Parameters
    ----------
    model : a fitted classifier of one target and two numeric features
    X : array or dataframe of shape (n_rows, 2)
        The rows to draw. The picture covers their range.
    y : array of shape (n_rows,)
        The class of each row.
    resolution : int, default 300
        The number of points along each axis at which the model is asked.
    ax : matplotlib Axes, optional
        The default is a new figure.

    Returns
    -------
    ax : matplotlib Axes
    """
    check_number("resolution", resolution, 2, 2000, whole=True)
    matrix, columns = read_numeric(X, None, "regions")
    points = np.asarray(matrix.toarray() if is_sparse(matrix) and matrix.shape[1] == 2 else matrix)
    if matrix.shape[1] != 2 or not np.isfinite(points).any(axis=0).all():
        raise ValueError(f"regions needs some rows of two numeric features, but X has the shape {matrix.shape}")
    y = np.asarray(y)
    if y.shape != (len(points),):
        raise ValueError(f"y must have a class for each of the {len(points):,} rows, but has the shape {y.shape}")
    lowest, highest = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    margins = np.where(highest > lowest, 0.08 * (highest - lowest), 1)
    across, up = np.linspace(lowest - margins, highest + margins, resolution).T
    grid = np.column_stack([np.tile(across, resolution), np.repeat(up, resolution)])
    predicted = model.predict(grid if columns.names is None else pd.DataFrame(grid, columns=columns.names))
    if np.ndim(predicted) != 1:
        raise ValueError("regions needs a model of one target, which gives each row one class")
    names = list(dict.fromkeys([*np.unique(y).tolist(), *predicted.tolist()]))  # such as a label for rejection
    if len(names) > _MOST_CLASSES:
        raise ValueError(f"regions can tell at most {_MOST_CLASSES} classes apart, but there are {len(names):,}")

    ax = _axes_for(ax, 6, 4.5)
    from matplotlib import colormaps

    colours = np.array(colormaps["tab10" if len(names) <= 10 else "tab20"].colors)
    image = colours[find(predicted, np.fromiter(names, object))].reshape(resolution, resolution, 3)
    ax.imshow(image, extent=(*across[[0, -1]], *up[[0, -1]]), origin="lower", aspect="auto", alpha=0.25)
    dots = [ax.scatter(*points[y == name].T, s=16, color=colour) for name, colour in zip(names, colours, strict=False)]
    ax.legend(dots, [f" {_as_text(name)}" for name in names])  # matplotlib 3.8 drops a name that starts with "_"
    keys = columns.keys()
    x_name, y_name = (_as_text(key) if isinstance(key, str) else f"feature {key}" for key in keys)
    ax.set(xlabel=x_name, ylabel=y_name)
    return ax


def to_dot(model: Model) -> str:
    """Return a model's graph in Graphviz's DOT language.

    In `TAN` and `BAN` the class is a parent of every feature, and is left out of the graph.

    Parameters
    ----------
    model : a fitted `TAN`, `BAN`, `SemiNaiveBayes` or `BayesianChain`

    Returns
    -------
    dot : str
    """
    names, parents = _graph_of(model)
    # Graphviz reads backslashes and HTML entities even inside quotes.
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    nodes = [f'  {node} [label="{printable(name).translate(escapes)}"];' for node, name in enumerate(names)]
    edges = [f"  {parent} -> {child};" for child, some in enumerate(parents) for parent in some]
    return "\n".join(["digraph {", "  rankdir=LR;", *nodes, *edges, "}", ""])


def structure(model: Model, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the graph that `to_dot` describes, with parents on the left.

    Parameters
    ----------
    model : a fitted `TAN`, `BAN`, `SemiNaiveBayes` or `BayesianChain`
    ax : matplotlib Axes, optional
        The default is a new figure.

    Returns
    -------
    ax : matplotlib Axes
    """
    names, parents = _graph_of(model)
    if len(names) > _MOST_DRAWN:
        raise ValueError(f"{len(names):,} nodes are too many to draw: give to_dot's result to Graphviz")
    places = _layout(parents)
    width, height = (1 + max(place[axis] for place in places.values()) for axis in (0, 1))
    longest = max(len(_as_text(name)) for name in names)
    ax = _axes_for(ax, max(4, width * (0.6 + 0.075 * longest)), max(2, 0.8 + 0.5 * height))
    box = {"boxstyle": "round", "facecolor": "white", "edgecolor": BLUE}
    texts = [
        ax.text(*places[node], _as_text(name), ha="center", va="center", size=9, bbox=box)
        for node, name in enumerate(names)
    ]
    for child, some in enumerate(parents):
        for parent in some:
            span = places[child][0] - places[parent][0]
            bend = 0.4 / span if span > 1 else 0  # around the nodes between them
            arrow = {
                "arrowstyle": "-|>",
                "color": GREY,
                "connectionstyle": f"arc3,rad={bend}",
                "shrinkA": 4,
                "shrinkB": 4,
            }
            ax.annotate(
                "", (0, 0.5), (1, 0.5), xycoords=texts[child], textcoords=texts[parent], arrowprops=arrow, zorder=1
            )
    ax.set(xlim=(-0.5, width - 0.5), ylim=(height, -0.5))
    ax.set_axis_off()
    return ax


def _graph_of(model: Model) -> tuple[list[str], list[list[int]]]:
    """Return each node's name and its parents' positions."""
    if hasattr(type(model), "groups_"):
        return ["class", *(" + ".join(map(str, group)) for group in model.groups_)], [[], *([0] for _ in model.groups_)]
    if not hasattr(type(model), "parents_"):
        raise ValueError(f"{type(model).__name__} has no structure: TAN, BAN, SemiNaiveBayes and BayesianChain do")
    graph = model.parents_
    positions = dict(zip(graph, range(len(graph)), strict=True))
    return list(map(str, graph)), [[positions[parent] for parent in parents] for parents in graph.values()]


def _layout(parents: list[list[int]]) -> dict[int, tuple[int, float]]:
    """Put each node one step past its deepest parent, under which it hangs as in a tree."""
    depths = [0] * len(parents)
    below = defaultdict(list)
    for node in TopologicalSorter(dict(enumerate(parents))).static_order():
        deepest = max(parents[node], key=depths.__getitem__, default=None)
        depths[node] = 0 if deepest is None else depths[deepest] + 1
        below[deepest].append(node)
    places: dict[int, tuple[int, float]] = {}
    leaves = iter(range(len(parents)))

    def place(node: int) -> float:
        rows = list(map(place, sorted(below[node]))) or [next(leaves)]
        places[node] = depths[node], (rows[0] + rows[-1]) / 2
        return places[node][1]

    for root in sorted(below[None]):
        place(root)
    return places


def _axes_for(ax: "Axes | None", width: float = 6, height: float = 4) -> "Axes":
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError:
        raise ImportError("fastbayes.plot needs matplotlib: pip install matplotlib") from None
    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def _as_text(name: object) -> str:
    """Keep a user's name short, and from being read as a formula."""
    text = printable(str(name))
    return (text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 3] + "...").replace("$", r"\$")
