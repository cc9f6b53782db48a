"""Scores that are a sum of other scorers'."""

from typing import Self, cast

import numpy as np

from fastbayes._inputs.dense import Features, as_counts, split_rows, take_columns, take_range
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.linear import LinearScorer
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.base import CERTAIN
from fastbayes._support.records import record, require, require_array, require_features
from fastbayes._support.threads import SHORTEST_CHUNK, Span, Workers


@record("SumScorer", class_offsets="bounds")
class SumScorer(Scorer):
    """`bias` plus or minus the scores of each part, which sees only its own features."""

    bias: Array
    parts: tuple[Scorer, ...]
    features: tuple[Array, ...]
    signs: tuple[float, ...]
    n_features: int
    class_offsets: Array | None = None

    @classmethod
    def of_odds(cls, bias: Array, on: Scorer, off: Scorer) -> Self:
        """Score `bias` + ln P(x | label) - ln P(x | not label)."""
        every = np.arange(on.shape[1])
        return cls(bias, (on, off), (every, every), (1.0, -1.0), len(every))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.bias), self.n_features

    def contributions(self, rows: CSR, columns: Array, workers: Workers) -> Array:
        contributions = np.zeros(len(rows.values))
        for part, features, sign in zip(self.parts, self.features, self.signs, strict=True):
            own = cast(CSR, _own(rows, features, part))
            contributions[np.isin(rows.indices, features)] += sign * part.contributions(own, columns, workers)
        return contributions

    def check(self) -> None:
        require_array(self.bias, np.float64, (len(self.bias),), "bias")
        for part, features, sign in zip(self.parts, self.features, self.signs, strict=True):
            require(isinstance(part, Scorer) and part.shape[0] == len(self.bias) and sign in (1, -1), "part of a sum")
            require_features(features, part.shape[1], self.n_features)
        super().check()

    def fill_scores(self, rows: Features, start: int, out: Array) -> None:
        rows = take_range(rows, start, start + len(out))
        scores = np.empty_like(out)
        out[:] = 0
        for part, features, sign in zip(self.parts, self.features, self.signs, strict=True):
            part.fill_scores(_own(rows, features, part), 0, scores)
            (np.add if sign > 0 else np.subtract)(out, scores, out=out)
        if self.class_offsets is None:
            np.clip(out, -CERTAIN / 10, CERTAIN / 10, out=out)  # no evidence moves a constant label
        out += self.bias

    def split_rows(self, rows: Features, per_label: float) -> list[Span]:
        n_labels = len(self.bias)
        return split_rows(rows, 5 + n_labels / 2, n_labels * per_label, setup=len(self.parts) * SHORTEST_CHUNK)


def _own(rows: Features, features: Array, part: Scorer) -> Features:
    own = take_columns(rows, features)
    return as_counts(own) if isinstance(part, LinearScorer) else own
