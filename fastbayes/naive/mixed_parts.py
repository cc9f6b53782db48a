"""The statistics of a table whose columns have different likelihoods."""

from collections.abc import Iterable
from dataclasses import replace
from operator import add, sub
from typing import Any, Self

import numpy as np

from fastbayes._kernels.support.types import Array
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.base import SufficientStatistics, move_labels
from fastbayes._statistics.category_counts import CategoryCounts
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.moments import Moments
from fastbayes._support.records import Record, record, require, require_features

_PARTS: dict[str, type] = {"gaussian": Moments, "multinomial": Counts, "mixture": Scorer}
_PARTS |= dict.fromkeys(("categorical", "bernoulli"), CategoryCounts)


@record("MixedStatistics", label_weights="label_rows", total_weight="rows")
class MixedStatistics(SufficientStatistics):
    """A part for each likelihood in use, over the features that have it."""

    likelihoods: tuple[str, ...]
    features: tuple[Array, ...]
    parts: tuple[Any, ...]  # statistics; for mixtures, which have none that add up, their scorer

    def __add__(self, other: Self) -> Self:
        return self._with(self._totals_with(other), map(add, self.parts, other.parts))

    def __sub__(self, part: Self) -> Self:
        return self._with(self._totals_without(part), map(sub, self.parts, part.parts))

    def cannot_subtract(self, part: Self) -> Array:
        return np.any(
            [mine.cannot_subtract(theirs) for mine, theirs in zip(self.parts, part.parts, strict=True)], axis=0
        )

    def damaged_without(self, part: Self) -> Array:
        is_damaged = np.zeros(self.shape[1], bool)
        for features, mine, theirs in zip(self.features, self.parts, part.parts, strict=True):
            is_damaged[features] = mine.damaged_without(theirs)
        return is_damaged

    def categories_seen(self) -> dict[int, Array]:
        both = zip(self.parts, self.features, strict=True)
        return {int(features[f]): seen for part, features in both for f, seen in part.categories_seen().items()}

    def with_labels_at(self, positions: Array, n_labels: int) -> Self:
        totals = move_labels(self.label_weights, positions, n_labels), self.total_weight
        return self._with(totals, (part.with_labels_at(positions, n_labels) for part in self.parts))

    def scaled(self, label_factors: Array, total_factor: float) -> Self:
        totals = self._totals_scaled(label_factors, total_factor)
        return self._with(totals, (part.scaled(label_factors, total_factor) for part in self.parts))

    def as_one_label(self) -> Self:
        totals = np.array([self.total_weight]), self.total_weight
        return self._with(totals, (part.as_one_label() for part in self.parts))

    def with_totals_of(self, other: Self, is_chosen: Array) -> Self:
        totals = self.label_weights, float(other.label_weights[is_chosen].sum())
        both = zip(self.parts, other.parts, strict=True)
        return self._with(totals, (mine.with_totals_of(theirs, is_chosen) for mine, theirs in both))

    def bounded(self) -> Self:
        totals = np.minimum(self.label_weights, self.total_weight), self.total_weight
        return self._with(totals, (part.bounded() for part in self.parts))

    def with_categories_at(self, moves: dict[int, Array]) -> Self:
        parts = (
            part.with_categories_at({place: moves[f] for place, f in enumerate(features.tolist()) if f in moves})
            for part, features in zip(self.parts, self.features, strict=True)
        )
        return replace(self, parts=tuple(parts))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.label_weights), sum(map(len, self.features))

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    def check(self) -> None:
        for name, features, part in zip(self.likelihoods, self.features, self.parts, strict=True):
            require(isinstance(part, _PARTS[name]), "kind of a part")
            require(part.shape[0] == self.shape[0], "labels in a part")
            require_features(features, part.shape[1], self.shape[1])
        require(len(np.unique(np.concatenate(self.features))) == self.shape[1], "features of the parts")
        super().check()

    def _with(self, totals: tuple[Array, float], parts: Iterable[Record]) -> Self:
        return type(self)(*totals, self.likelihoods, self.features, tuple(parts))
