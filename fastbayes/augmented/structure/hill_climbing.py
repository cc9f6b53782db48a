"""Greedy search, and the counting that its moves are weighed by."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from fastbayes._kernels.counting.searching import count_keys
from fastbayes._kernels.support.types import Array
from fastbayes._support.limits import MAX_SEARCHED_FEATURES
from fastbayes._support.threads import Workers, split_evenly
from fastbayes.augmented.scorers.codebook import Codebook

_DIGITS = 11  # so that rounding neither breaks a tie nor passes for a gain

Candidate = TypeVar("Candidate")


class CodedRows(NamedTuple):
    """All training rows."""

    codebook: Codebook
    codes: Array  # (features, rows)
    classes: Array
    weights: Array
    n_classes: int

    def by_class(self, keys: Array, n_keys: int) -> Array:
        """Return the weight of the rows with each of `joint_keys`: (keys, classes)."""
        return counted(keys, n_keys, self.classes, self.n_classes, self.weights)


class Search(Protocol):
    """A structure, and the moves that lead on from it."""

    def gains(self) -> Array:
        """Return what each move would gain, for a row."""

    def make(self, move: int) -> None: ...


def check_searchable(n_features: int) -> None:
    if n_features > MAX_SEARCHED_FEATURES:
        limit = f"a search takes at most {MAX_SEARCHED_FEATURES} features, but there are {n_features:,}"
        raise ValueError(f"{limit}: InformationSelector can keep fewer")


def climb(search: Search, workers: Workers) -> None:
    """Make the best move until none gains. A tie goes to the first."""
    for _ in workers.counted(count(), "searching", "move"):
        gains = np.round(search.gains(), _DIGITS)
        if gains.max(initial=0) <= 0:
            return
        search.make(int(gains.argmax()))


def weigh_all(weigh: Callable[[Candidate], float], moves: Sequence[Candidate], work: float, workers: Workers) -> Array:
    parts = workers.map(lambda start, stop: list(map(weigh, moves[start:stop])), split_evenly(len(moves), work))
    return np.concatenate(parts)


def joint_keys(codes: Array, sizes: Array, *, compact: bool) -> tuple[Array, int]:
    """Number each row's joint value of some features (features, rows); -1 if one is missing. Return how many there are.

    If `compact`, values that do not occur get no number once there would be more numbers than rows.
    """
    keys = np.zeros(codes.shape[1], np.int64)
    n_keys = 1
    for column, size in zip(codes, sizes.tolist(), strict=True):
        keys = keys * size + column
        n_keys = n_keys * size
        keys[column < 0] = -1
        if compact and n_keys > len(keys):
            distinct, which = np.unique(keys, return_inverse=True)
            keys = np.where(keys < 0, -1, which)
            n_keys = len(distinct)
    return np.maximum(keys, -1), n_keys


def counted(first: Array, n_first: int, second: Array, n_second: int, weights: Array) -> Array:
    table = np.zeros((n_first, n_second))
    count_keys(first, second, weights, table)
    return table
