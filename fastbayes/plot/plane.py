"""The decision regions of a model of two features."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastbayes._inputs.columns import read_numeric
from fastbayes._support.lookup import find
from fastbayes._support.params import check_number
from fastbayes._support.types import is_sparse
from fastbayes.plot.axes import as_text, axes_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CLASSES = 20  # as many as the colours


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

    ax = axes_for(ax, 6, 4.5)
    from matplotlib import colormaps

    colours = np.array(colormaps["tab10" if len(names) <= 10 else "tab20"].colors)
    image = colours[find(predicted, np.fromiter(names, object))].reshape(resolution, resolution, 3)
    ax.imshow(image, extent=(*across[[0, -1]], *up[[0, -1]]), origin="lower", aspect="auto", alpha=0.25)
    dots = [ax.scatter(*points[y == name].T, s=16, color=colour) for name, colour in zip(names, colours, strict=False)]
    ax.legend(dots, [f" {as_text(name)}" for name in names])  # matplotlib 3.8 drops a name that starts with "_"
    keys = columns.keys()
    x_name, y_name = (as_text(key) if isinstance(key, str) else f"feature {key}" for key in keys)
    ax.set(xlabel=x_name, ylabel=y_name)
    return ax
