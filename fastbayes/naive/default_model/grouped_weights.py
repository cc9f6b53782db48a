"""The counted weights of labels that started at different times. Each group of labels is weighed by itself."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from fastbayes._calibration.held_out import Pairs
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.kept_rows import KeptRows
from fastbayes._statistics.sample import BottomKSample
from fastbayes._support.csr import stack, take_rows, with_columns_at
from fastbayes._support.threads import Workers
from fastbayes.naive.default_model.counted_weights import CountedWeights


class GroupedWeights:
    """Does for all groups together what `CountedWeights` does for one."""

    def __init__(self, counts: Counts, kept: KeptRows, weigh: Callable[[Counts, Array], CountedWeights]) -> None:
        self.counts = counts
        self._rows = kept
        self._weigh = weigh
        self._first: CountedWeights | None = None
        labels, weights, kept_pairs = zip(
            *((own, part.weights, part.kept) for own, part in self._groups()), strict=True
        )
        order = np.argsort(np.concatenate(labels))
        self.weights = take_rows(stack(list(weights)), order)
        self.kept = take_rows(stack(list(kept_pairs)), order)

    def left_out(self, sample: BottomKSample, pairs: Pairs, workers: Workers) -> Array:
        evidence = np.empty(len(pairs.labels))
        lines, is_unknown = replace(self._rows, sample=sample).unknown_labels()
        for labels, part in self._groups():
            positions = np.full(self.counts.shape[0], -1)
            positions[labels] = np.arange(len(labels))
            is_own = positions[pairs.labels] >= 0
            outcomes = with_columns_at(pairs.outcomes, positions, len(labels))
            own = Pairs(outcomes, pairs.weights[is_own], pairs.row_weights, pairs.copies[is_own])
            was_counted = ~is_unknown[lines, labels[0]]
            evidence[is_own] = part.left_out(replace(sample, weights=sample.weights * was_counted), own, workers)
        return evidence

    def _groups(self) -> Iterator[tuple[Array, CountedWeights]]:
        """Weigh each group. Each takes memory for all features, so only the first, which is the oldest, is kept."""
        for number, (labels, counts) in enumerate(self._rows.label_groups(self.counts)):
            assert isinstance(counts, Counts)
            self._first = self._first or self._weigh(counts, labels)
            yield labels, self._weigh(counts, labels) if number else self._first
