"""Measure each tagger's answers, and show them as a table and a chart."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from comparisons.measure import duration
from peers.running import PeerResult, best_labels

import fastbayes as fb

COLUMNS = ["", "P@1", "P@5", "PSP@5", "micro-F1", "Calibration error", "Fit", "Rows/s", "Peak memory", "File"]
_WIDTHS = [22, 5, 5, 5, 8, 17, 8, 10, 11, 9]


class Figures(NamedTuple):
    precision_at_1: float
    precision_at_5: float
    psp_at_5: float
    micro_f1: float
    calibration_error: float
    fit_seconds: float
    rows_per_second: float
    peak_bytes: int | None
    file_bytes: int

    def cells(self) -> list[str]:
        quality = [*(f"{100 * share:.1f}" for share in self[:4]), f"{self.calibration_error:.3f}"]
        speed = [duration(self.fit_seconds), f"{float(f'{self.rows_per_second:.3g}'):,.0f}"]
        memory = "" if self.peak_bytes is None else f"{self.peak_bytes / 1e9:.2f} GB"
        return [*quality, *speed, memory, f"{float(f'{self.file_bytes / 1e6:.3g}'):,g} MB"]


def figures_of(result: PeerResult, truth: Any, Y_train: Any) -> Figures:
    best = best_labels(result.scores, 5)
    if result.decisions is None:
        micro_f1 = best_micro_f1(truth, result.scores)
    else:
        micro_f1 = fb.metrics.report(truth, result.decisions).micro_f1
    probabilities = result.scores.copy()
    probabilities.data = probabilities.data.clip(0, 1)  # fastText adds a little to each
    return Figures(
        fb.metrics.precision_at_k(truth, best, 1),
        fb.metrics.precision_at_k(truth, best, 5),
        fb.metrics.propensity_scored_precision_at_k(truth, best, fb.metrics.label_propensities(Y_train)),
        micro_f1,
        fb.metrics.calibration_error(truth, probabilities),
        result.fit_seconds,
        truth.shape[0] / result.predict_seconds,
        result.peak_bytes,
        result.file_bytes,
    )


def best_micro_f1(truth: Any, scores: Any) -> float:
    """Return the micro-F1 at the one threshold that is best for these very rows."""
    pairs = scores.tocoo()
    if not pairs.nnz:
        return 0.0
    order = np.argsort(-pairs.data)
    n_right = np.cumsum(truth[pairs.row[order], pairs.col[order]])
    cuts = np.flatnonzero(np.diff(pairs.data[order], append=-np.inf))  # a threshold cannot part equal scores
    return float((2 * n_right[cuts] / (cuts + 1 + truth.nnz)).max())


def header() -> list[str]:
    return [line(COLUMNS), line(["-" * _WIDTHS[0], *("-" * (width - 1) + ":" for width in _WIDTHS[1:])])]


def line(cells: list[str]) -> str:
    """Return a Markdown row that is aligned in a terminal too. It may have a remark in place of figures."""
    padded = [cells[0].ljust(_WIDTHS[0]), *map(str.rjust, cells[1:], _WIDTHS[1:])]
    return f"| {' | '.join(padded)} |"


def draw_chart(results: dict[str, Figures], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 4.2), dpi=120, layout="constrained")
    ax = figure.subplots()
    for (name, figures), marker in zip(results.items(), "oDs^vP*X", strict=False):
        color = "#2b6cb0" if name.startswith("fastbayes") else "#555555"
        ax.scatter(figures.rows_per_second, 100 * figures.precision_at_1, 60, color, marker=marker, label=name)
    ax.set(xscale="log", xlabel="rows a second, for the top 5", ylabel="P@1, in percent")
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path)
