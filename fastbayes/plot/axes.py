"""What the pictures share."""

from typing import TYPE_CHECKING

from fastbayes._support.errors import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, RED, GREY = "#3b6ea5", "#c8553d", "#888888"
_LONGEST_NAME = 40


def axes_for(ax: "Axes | None", width: float = 6, height: float = 4) -> "Axes":
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError:
        raise ImportError("fastbayes.plot needs matplotlib: pip install matplotlib") from None
    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def as_text(name: object) -> str:
    """Keep a user's name short, and from being read as a formula."""
    text = printable(str(name))
    return (text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 3] + "...").replace("$", r"\$")
