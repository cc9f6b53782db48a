"""Search for the groups of a semi-naive classifier, by moves that add, eliminate and join features."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache
from hashlib import blake2b
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fastbayes._kernels.counting.searching import add_left_out, weigh_right_rows
from fastbayes._kernels.support.types import Array
from fastbayes._support.threads import Workers
from fastbayes.augmented.structure.hill_climbing import CodedRows, joint_keys, weigh_all
from fastbayes.information.joint import x_log_x

Group = tuple[int, ...]

_SIMPLER = 1e-10  # an elimination that loses nothing is a gain


class Move(NamedTuple):
    removed: tuple[Group, ...]
    added: tuple[Group, ...]


def n_joint_values(sizes: Array) -> float:
    """Return the number of joint values of some features. Smoothing needs only that, so they are never listed."""
    return float(np.exp(min(np.log(sizes).sum(), 600)).round())


class GroupSearch(ABC):
    """A search for groups of features. It starts with each feature in a group of its own, or with no feature."""

    def __init__(self, rows: CodedRows, alpha: float, workers: Workers, *, is_forward: bool) -> None:
        self.rows = rows
        self.alpha = alpha
        self.workers = workers
        self.is_forward = is_forward
        self.features = _without_copies(rows)
        self.groups: list[Group] = [] if is_forward else [(feature,) for feature in self.features]
        self.moves: list[Move] = []

    @abstractmethod
    def weigh(self, move: Move) -> float:
        """Return what a move would gain, for a row."""

    def gains(self) -> Array:
        self.moves = list(self._moves())
        return weigh_all(self.weigh, self.moves, 5 * len(self.rows.weights) * self.rows.n_classes, self.workers)

    def make(self, move: int) -> None:
        removed, added = self.moves[move]
        self.groups = sorted([*(group for group in self.groups if group not in removed), *added])

    def _moves(self) -> Iterator[Move]:
        for group in self.groups:
            for feature in group:
                rest = tuple(other for other in group if other != feature)
                yield Move((group,), (rest,) if rest else ())
        unused = sorted(set(self.features).difference(*self.groups)) if self.is_forward else []
        yield from (Move((), ((feature,),)) for feature in unused)
        yield from (Move(pair, (tuple(sorted(pair[0] + pair[1])),)) for pair in combinations(self.groups, 2))
        for group in self.groups:
            yield from (Move((group,), (tuple(sorted((*group, feature))),)) for feature in unused)


class AccuracySearch(GroupSearch):
    """The global measure: leave-one-out accuracy. A row is left out by subtracting it from the counts."""

    def __init__(
        self, rows: CodedRows, alpha: float, priors: Array | None, workers: Workers, *, is_forward: bool
    ) -> None:
        super().__init__(rows, alpha, workers, is_forward=is_forward)
        self.own = np.minimum(rows.weights, 1)  # a row of weight 3 is three rows, of which one is left out
        class_rows = np.bincount(rows.classes, rows.weights, rows.n_classes)
        self.scores = np.log(np.tile(class_rows + alpha if priors is None else priors + 1e-300, (len(self.own), 1)))
        if priors is None:
            left = np.maximum(class_rows[rows.classes] - self.own, 0)
            self.scores[np.arange(len(left)), rows.classes] = np.log(left + alpha)
        self.tables: dict[Group, tuple[Array, Array, Array]] = {}
        self._apply(Move((), tuple(self.groups)))

    def weigh(self, move: Move) -> float:
        is_simpler = sum(map(len, move.added)) < sum(map(len, move.removed))
        return self._accuracy(self._moved(self.scores.copy(), move)) - self.accuracy + _SIMPLER * is_simpler

    def make(self, move: int) -> None:
        super().make(move)
        self._apply(self.moves[move])

    def _apply(self, move: Move) -> None:
        self.accuracy = self._accuracy(self._moved(self.scores, move))
        self.tables = {group: self._table(group) for group in self.groups}

    def _accuracy(self, scores: Array) -> float:
        return weigh_right_rows(scores, self.rows.classes, self.rows.weights) / self.rows.weights.sum()

    def _moved(self, scores: Array, move: Move) -> Array:
        for sign, groups in (-1.0, move.removed), (1.0, move.added):
            for keys, counts, totals in map(self._table, groups):
                add_left_out(keys, self.rows.classes, self.own, counts, totals, self.alpha, sign, scores)
        return scores

    def _table(self, group: Group) -> tuple[Array, Array, Array]:
        if group in self.tables:
            return self.tables[group]
        rows = self.rows
        sizes = self.rows.codebook.sizes[list(group)]
        keys, n_keys = joint_keys(rows.codes[list(group)], sizes, compact=True)
        counts = rows.by_class(keys, n_keys)
        return keys, counts, counts.sum(axis=0) + self.alpha * n_joint_values(sizes)


class InformationSearch(GroupSearch):
    """The local measure: mutual information, less BIC's charge for parameters.

    To eliminate a feature loses I(feature; class), and to join two gains I(one; other | class).
    """

    def __init__(self, rows: CodedRows, alpha: float, workers: Workers, *, is_forward: bool) -> None:
        super().__init__(rows, alpha, workers, is_forward=is_forward)
        self.score = cache(self._score)

    def weigh(self, move: Move) -> float:
        def worth(groups: tuple[Group, ...]) -> float:
            alone = (self.score((feature,), False) for group in groups for feature in group)
            return sum(self.score(group, True) for group in groups) - sum(alone)

        return (worth(move.added) - worth(move.removed)) / self.rows.weights.sum()

    def _score(self, group: Group, given_class: bool) -> float:
        """Return the BIC of a group's values, in which missing is one more."""
        rows = self.rows
        members = list(group)
        keys = joint_keys(rows.codes[members] + 1, rows.codebook.sizes[members] + 1, compact=True)
        counts = rows.by_class(*keys)
        counts = counts if given_class else counts.sum(axis=1, keepdims=True)
        parameters = (np.count_nonzero(counts.any(axis=1)) - 1) * np.count_nonzero(counts.any(axis=0))
        fit = x_log_x(counts).sum() - x_log_x(counts.sum(axis=0)).sum()
        return fit - parameters * np.log(max(rows.weights.sum(), 2)) / 2


def _without_copies(rows: CodedRows) -> list[int]:
    """Drop each feature that splits the rows as an earlier one does. Counted twice, it could win by chance."""
    first_with: dict[bytes, int] = {}
    for feature, codes in enumerate(rows.codes):
        _, first_rows, which = np.unique(codes, return_index=True, return_inverse=True)
        first_with.setdefault(blake2b(first_rows[which].tobytes()).digest(), feature)
    return list(first_with.values())
