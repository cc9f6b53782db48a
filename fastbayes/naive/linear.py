"""The naive models of counts and presence, whose statistics are sparse and whose scores are linear."""

from abc import abstractmethod
from typing import Any

from fastbayes._kernels.support.types import Array, PackedWeights
from fastbayes._scoring.linear import LinearScorer
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counts import Counts
from fastbayes._support.threads import Workers
from fastbayes.naive.base import NaiveBayes


class LinearNB(NaiveBayes):
    """A model supplies its two tables."""

    @abstractmethod
    def _class_table(self, counts: Counts, bias: Array, workers: Workers) -> PackedWeights:
        """Return the scorer of `bias` + ln P(x | class) for every class."""

    @abstractmethod
    def _label_table(self, counts: Counts, bias: Array, max_features: int | None, workers: Workers) -> PackedWeights:
        """Return the scorer of `bias` + ln P(x | label) - ln P(x | not label) for every label."""

    def _is_fused(self, max_features: int | None) -> bool:
        return True

    def _count(self, batch: Batch, workers: Workers) -> Counts:
        return Counts.of(batch.X, batch.labels, batch.weights, workers)

    def _class_scorer(self, statistics: Counts, bias: Array, class_offsets: Array, workers: Workers) -> LinearScorer:
        return LinearScorer(self._class_table(statistics, bias, workers), class_offsets)

    def _label_scorer(
        self, statistics: Counts, bias: Array, max_features: int | None, workers: Workers
    ) -> LinearScorer:
        return LinearScorer(self._label_table(statistics, bias, max_features, workers))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.poor_score = True  # the checks' blobs are not counts
        return tags
