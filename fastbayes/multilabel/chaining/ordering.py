"""The `order` argument of a chain."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from fastbayes._calibration.held_out import HeldOut
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import LabelTotals
from fastbayes._support.errors import list_first
from fastbayes._support.graph import positions_among
from fastbayes._support.params import check_choice
from fastbayes._support.types import Label
from fastbayes._targets.target import Target


def check_order(order: Any) -> None:
    if isinstance(order, str | None):
        check_choice("order", order, (None, "frequency", "confidence", "random"))
    elif isinstance(order, set | frozenset | dict) or not np.iterable(order) or not all(map(np.isscalar, order)):
        raise ValueError(
            f"order must be None, 'frequency', 'confidence', 'random' or a list of labels, not {order!r:.60}"
        )
    elif twice := [label for label, count in Counter(np.asarray(order, object).tolist()).items() if count > 1]:
        raise ValueError(f"order must hold each label once, but repeats {list_first(twice)}")


def check_order_fits_target(order: str | Sequence[Label] | None, target: Target) -> None:
    """Refuse an order that lacks a label. One that names more may fit once more tags have come."""
    if not isinstance(order, str | None) and (target.kind != "tags" or len(order) <= target.n_labels):
        listed_order(order, target)


def listed_order(order: Sequence[Label], target: Target) -> Array:
    nodes = target.nodes()
    positions = positions_among(list(order), nodes, "order", "columns of Y" if target.is_exclusive else "labels")
    lacking = np.delete(np.arange(len(nodes)), positions)
    if len(lacking) or len(positions) > len(nodes):
        missing = f", but lacks {list_first(nodes[node] for node in lacking)}" if len(lacking) else ""
        raise ValueError(f"order must hold each label once{missing}")
    return positions


def by_frequency(totals: LabelTotals, target: Target) -> Array:
    """Put the commonest labels first. Targets are ordered by the frequency of their commonest class."""
    shares = totals.label_weights / totals.total_weight
    return _falling(np.maximum.reduceat(shares, target.class_offsets[:-1]) if target.is_exclusive else shares, 12)


def by_confidence(held_out: HeldOut, totals: LabelTotals, target: Target) -> Array:
    """Put first the labels whose held-out Brier score is best, relative to that of predicting their frequency."""
    pairs = held_out.pairs
    shares = totals.label_weights / totals.total_weight
    squares = pairs.weights * (pairs.outcomes.values - expit(held_out.scores)) ** 2
    errors = np.bincount(pairs.labels, squares, target.n_labels)
    of_frequency = pairs.row_weights.sum() * shares * (1 - shares)
    if target.is_exclusive:
        errors, of_frequency = np.add.reduceat([errors, of_frequency], target.class_offsets[:-1], axis=1)
    return _falling((of_frequency - errors) / (of_frequency + 1), 4)  # a rare label cannot be known to be sure


def _falling(values: Array, digits: int) -> Array:
    """Return the order of falling values. They are rounded first, so that rounding errors do not break a tie."""
    return np.argsort(-np.round(values, digits), kind="stable")
