"""The learned structure of features or labels."""

from collections import defaultdict
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING

from fastbayes._base.model import Model
from fastbayes._support.errors import printable
from fastbayes.plot.axes import BLUE, GREY, as_text, axes_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DRAWN = 200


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
    longest = max(len(as_text(name)) for name in names)
    ax = axes_for(ax, max(4, width * (0.6 + 0.075 * longest)), max(2, 0.8 + 0.5 * height))
    box = {"boxstyle": "round", "facecolor": "white", "edgecolor": BLUE}
    texts = [
        ax.text(*places[node], as_text(name), ha="center", va="center", size=9, bbox=box)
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
