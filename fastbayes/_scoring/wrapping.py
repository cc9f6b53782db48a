"""Scorers that change the scores of another."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from scipy.special import log_expit, logit

from fastbayes._inputs.encoders import Rows, select_any_rows, take_any_range
from fastbayes._kernels.chains.candidates import candidates_above
from fastbayes._kernels.scoring.probability import apply_sigmoid
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.scorer import Evidence, Result, Scorer
from fastbayes._support.csr import empty_csr, from_scipy, row_numbers, stack, to_scipy, trimmed, with_ordered_indices
from fastbayes._support.records import record, require
from fastbayes._support.threads import Span, Workers
from fastbayes._support.top_k import best_in_rows


class WrappingScorer(Scorer):
    """Adds to the scores of `base`, which alone weighs the features."""

    base: Scorer

    @property
    def shape(self) -> tuple[int, int]:
        return self.base.shape

    def contributions(self, rows: CSR, columns: Array, workers: Workers) -> Array:
        return self.base.contributions(rows, columns, workers)

    def other_evidence(self, rows: Rows, columns: Array, workers: Workers) -> list[Evidence]:
        return self.base.other_evidence(rows, columns, workers)

    def scores_per_block(self) -> int:
        return self.base.scores_per_block()


def layers_of(scorer: Scorer) -> list[Scorer]:
    """Return a scorer, its base, that one's base, and so on."""
    return [scorer, *layers_of(scorer.base)] if isinstance(scorer, WrappingScorer) else [scorer]


@record("ClassScorer")
class ClassScorer(WrappingScorer):
    """Takes the labels of `base` as classes: normalising divides each one's own probability by their sum."""

    base: Scorer
    class_offsets: Array

    def fill_scores(self, rows: Rows, start: int, out: Array) -> None:
        self.base.fill_scores(rows, start, out)
        log_expit(out, out=out)

    def split_rows(self, rows: Rows, per_label: float) -> list[Span]:
        return self.base.split_rows(rows, per_label + 20)

    def check(self) -> None:
        require(isinstance(self.base, Scorer) and self.base.class_offsets is None, "scorer of the classes")
        super().check()


class CandidateRescorer(WrappingScorer):
    """Scores each row's few best labels by `base`, its candidates, again. The others keep their scores."""

    n_candidates: ClassVar[int]

    @abstractmethod
    def rescore(self, rows: Rows, labels: Array, log_odds: Array) -> Any:
        """Replace the log-odds (rows, candidates), which come best first. Both arrays may be reordered."""

    def fill_scores(self, rows: Rows, start: int, out: Array) -> None:
        self._rescore_among_all(rows, start, out)

    def split_for_top_k(self, rows: Rows, k: int, workers: Workers) -> list[Span]:
        # A chunk has much Python work here, and no result depends on the cuts, so there are only a few for each thread.
        spans = self.base.split_for_top_k(rows, self.n_candidates + k, workers)
        step = min(max(len(spans) // (4 * workers.threads), 1), 8)
        return [(some[0][0], some[-1][1]) for some in (spans[i : i + step] for i in range(0, len(spans), step))]

    def _best(self, rows: Rows, k: int, workers: Workers) -> tuple[Array, Array]:
        def select(some: Rows, labels: Array, log_odds: Array) -> tuple[Array, Array]:
            first = np.s_[:, : self.n_candidates]
            candidates, rescored = labels[first].copy(), log_odds[first].copy()
            self.rescore(some, candidates, rescored)
            labels[first], log_odds[first] = candidates, rescored
            best = np.lexsort((labels, -log_odds))[:, :k]
            probabilities = np.take_along_axis(log_odds, best, axis=1)
            apply_sigmoid(probabilities)
            return np.take_along_axis(labels, best, axis=1), probabilities

        labels, probabilities = zip(*self._map_best(select, rows, k, workers), strict=True)
        return np.concatenate(labels), np.concatenate(probabilities)

    def _above(self, rows: Rows, thresholds: Array, workers: Workers) -> CSR:
        lowest = logit(thresholds.min(initial=1 - 1e-12)) - 1e-3
        n_labels = self.shape[0]

        def select(some: Rows, labels: Array, log_odds: Array) -> CSR:
            # If even the last candidate is above a threshold, labels outside the candidates may be above it too.
            crowded = np.flatnonzero(log_odds[:, -1] > lowest) if n_labels > self.n_candidates else np.arange(0)
            self.rescore(some, labels, log_odds)
            on = empty_csr(len(labels), labels.size, n_labels)
            candidates_above(labels, log_odds, lowest, thresholds, on)
            on = trimmed(on)
            if not len(crowded):
                return on
            more = self.base.select(select_any_rows(some, crowded), Workers(1), thresholds=thresholds).above
            row = crowded[row_numbers(more)]
            is_new = ~np.isin(row * n_labels + more.indices, crowded[:, None] * n_labels + labels[crowded])
            others = sp.csr_array((more.values[is_new], (row[is_new], more.indices[is_new])), (len(labels), n_labels))
            return from_scipy(to_scipy(with_ordered_indices(on)) + others)

        return with_ordered_indices(stack(self._map_best(select, rows, 0, workers)))

    def _map_best(
        self, task: Callable[[Rows, Array, Array], Result], rows: Rows, more: int, workers: Workers
    ) -> list[Result]:
        """Return `task(some rows, their best labels, those labels' log-odds)` for each chunk of rows."""

        def score(start: int, stop: int) -> Result:
            some = take_any_range(rows, start, stop)
            labels, probabilities, _ = self.base.select(some, Workers(1), k=self.n_candidates + more)
            return task(some, labels, np.log(probabilities / (1 - probabilities)))  # SciPy's logit is slower

        return workers.map(score, self.split_for_top_k(rows, more, workers), "scoring")

    def _rescore_among_all(self, rows: Rows, start: int, out: Array) -> Any:
        """Write the scores of all labels. Return what `rescore` does."""
        self.base.fill_scores(rows, start, out)
        labels = best_in_rows(out, self.n_candidates)
        log_odds = np.take_along_axis(out, labels, axis=1)
        result = self.rescore(take_any_range(rows, start, start + len(out)), labels, log_odds)
        np.put_along_axis(out, labels, log_odds, axis=1)
        return result
