"""The fitted parameters: a scorer, and the rule that turns its scores into predictions."""

from dataclasses import field
from typing import ClassVar, cast

import numpy as np

from fastbayes._inputs.encoders import Rows, select_any_rows
from fastbayes._inputs.known_features import KnownFeatures
from fastbayes._inputs.vectors import EmbeddedRows
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.bounds import Bounds
from fastbayes._scoring.explaining import explain
from fastbayes._scoring.scorer import JointScorer, Scorer
from fastbayes._scoring.wrapping import layers_of
from fastbayes._support.csr import as_ones, csr_with_columns, stack, take_rows, with_rows_replaced
from fastbayes._support.records import Record, record, require, require_array
from fastbayes._support.threads import Workers
from fastbayes._support.top_k import best_in_rows, unpadded_top_k
from fastbayes._targets.allowed import Allowed, are_allowed, only_allowed


@record("Estimate")
class FittedParameters(Record):
    """All that prediction needs."""

    scorer: Scorer
    thresholds: Array | None = None
    known: KnownFeatures | None = field(default=None, kw_only=True)  # None if the scorer takes all columns as they are

    why_no_threshold: ClassVar[str | None] = None  # set if a threshold on the probabilities would not decide

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of labels and of columns of X."""
        return self.scorer.shape if self.known is None else (self.scorer.shape[0], self.known.n_columns)

    def for_scoring(self, rows: Rows, workers: Workers, vectors: Array | None = None) -> Rows:
        """Return encoded rows as the scorer and the other methods take them."""
        if self.known is None:
            return rows
        words = self.known.scaled(cast(CSR, rows), workers)
        return EmbeddedRows(words, vectors) if vectors is not None and self.vector_widths else words

    @property
    def vector_widths(self) -> set[int]:
        """The lengths of the vectors that the scorer weighs. It is empty for a model without an embedding."""
        return {layer.n_dimensions for layer in layers_of(self.scorer) if hasattr(layer, "n_dimensions")}

    def explain(self, rows: CSR, own: Array, workers: Workers, vectors: Array | None = None) -> tuple[Array, Array]:
        """As the function `explain`, for rows before `for_scoring`. What that drops contributes 0."""
        if self.known is None:
            return explain(self.scorer, rows, own, workers)
        contributions = np.zeros(len(rows.values))
        of_known, remainder = explain(self.scorer, self.for_scoring(rows, workers, vectors), own, workers)
        contributions[self.known.keeps(rows, workers)] = of_known
        return contributions, remainder

    def columns_of(self, features: Array) -> Array:
        """Return the columns of X that some of the scorer's features stand for."""
        return features if self.known is None else self.known.columns[features]

    def decide(self, rows: Rows, workers: Workers, *, with_probabilities: bool = False) -> CSR:
        """Return the columns that are predicted: the labels above their thresholds, or a class for each target."""
        scorer = self.scorer
        thresholds = self.thresholds
        if scorer.class_offsets is None:
            assert thresholds is not None
            decided = scorer.select(rows, workers, thresholds=thresholds).above
        elif with_probabilities and self._takes_most_probable and len(scorer.class_offsets) == 2:
            decided = unpadded_top_k(*scorer.select(rows, workers, k=1)[:2], scorer.shape[0])
        elif with_probabilities or not self._takes_most_probable:
            decided = stack(scorer.map_blocks(lambda _, block: self._classes_in(block), rows, workers))
        else:
            return csr_with_columns(scorer.best_classes(rows, workers) + scorer.class_offsets[:-1], scorer.shape[0])
        return decided if with_probabilities else as_ones(decided)

    def decide_with_probabilities(self, rows: Rows, allowed: Allowed | None, workers: Workers) -> CSR:
        if allowed is None:
            return self.decide(rows, workers, with_probabilities=True)
        return self.decide_among(rows, allowed, workers)

    def decide_among(self, rows: Rows, allowed: Allowed, workers: Workers) -> CSR:
        """As `decide`, with probabilities. A row whose class is not allowed gets the best class that is."""
        decided = self.decide(rows, workers, with_probabilities=True)
        if self.scorer.class_offsets is None:
            return only_allowed(decided, allowed)
        others = np.flatnonzero(~are_allowed(decided, allowed))
        among = take_rows(allowed, others) if isinstance(allowed, CSR) else allowed
        best = self.scorer.select(select_any_rows(rows, others), workers, k=1, allowed=among)
        return with_rows_replaced(decided, others, unpadded_top_k(*best[:2], decided.n_columns))

    def decide_within(
        self, rows: Rows, bounds: Bounds, allowed: Allowed | None, workers: Workers, thresholds: Array | None = None
    ) -> CSR:
        """As `decide_among`, or by other thresholds. A row is then topped up with its next best labels, or cut."""
        if thresholds is not None:
            return self.scorer.with_thresholds(thresholds).above_within(rows, thresholds, bounds, allowed, workers)
        if self.thresholds is not None and self.scorer.class_offsets is None and not self.why_no_threshold:
            return self.scorer.above_within(rows, self.thresholds, bounds, allowed, workers)
        decided = self.decide_with_probabilities(rows, allowed, workers)  # a class, or the most probable set of labels
        best = self.scorer.select(rows, workers, k=bounds.depth, allowed=allowed)
        return bounds.applied(decided, unpadded_top_k(*best[:2], decided.n_columns))

    def rank_and_decide(self, rows: Rows, k: int, workers: Workers) -> tuple[Array, CSR]:
        """Return the k best columns, and the predicted ones with their probabilities, from one scoring of the rows."""
        if self.scorer.class_offsets is None:
            found = self.scorer.select(rows, workers, k=k, thresholds=self.thresholds)
            return found.positions, found.above
        parts = self.scorer.map_blocks(
            lambda _, block: (best_in_rows(block, k), self._classes_in(block)), rows, workers
        )
        return np.concatenate([best for best, _ in parts]), stack([decided for _, decided in parts])

    @property
    def _takes_most_probable(self) -> bool:
        """False if there are two classes, and their threshold is not 0.5."""
        return self.thresholds is None or len(self.thresholds) != 2 or self.thresholds[1] == 0.5

    def _classes_in(self, scores: Array) -> CSR:
        """Return the class of each target with its probability, for a block of scores. Those are overwritten."""
        columns = self.scorer.best_columns_in(scores)
        self.scorer.to_probabilities(scores)
        if self.thresholds is not None and not self._takes_most_probable:
            columns = (scores[:, 1:] > self.thresholds[1]).astype(np.intp)
        return csr_with_columns(columns, scores.shape[1], np.take_along_axis(scores, columns, axis=1))

    def check(self) -> None:
        if self.known is not None:
            require(isinstance(self.known, KnownFeatures), "known features")
            require(len(self.known.columns) == self.scorer.shape[1], "number of known features")
        if self.thresholds is not None or (self.scorer.class_offsets is None and not self.why_no_threshold):
            require_array(self.thresholds, np.float64, self.scorer.shape[:1], "thresholds")


@record("JointEstimate")
class JointParameters(FittedParameters):
    """Parameters whose scorer decides on all labels together, without thresholds."""

    scorer: JointScorer

    why_no_threshold = "this model predicts the most probable set of labels"

    def decide(self, rows: Rows, workers: Workers, *, with_probabilities: bool = False) -> CSR:
        chosen = self.scorer.most_probable(rows, workers)
        if not with_probabilities:
            return chosen
        return chosen._replace(values=self.scorer.scores_at(rows, chosen, workers, as_probabilities=True))

    def rank_and_decide(self, rows: Rows, k: int, workers: Workers) -> tuple[Array, CSR]:
        """Score twice, because the most probable set and the best labels need different inferences."""
        return self.scorer.select(rows, workers, k=k).positions, self.decide(rows, workers)

    def check(self) -> None:
        require(isinstance(self.scorer, JointScorer), "scorer")
        super().check()
