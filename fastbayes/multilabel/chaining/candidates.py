"""A calibrated chain over each row's few best labels. Its cost does not grow with the number of labels.

Finding a row's candidates costs more than thresholding, and looking up their couplings nearly as much as scoring.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.special import logit

from fastbayes._inputs.dense import take_range
from fastbayes._inputs.encoders import Rows, select_any_rows
from fastbayes._inputs.raw import RawInput
from fastbayes._kernels.chains.candidates import Candidates, candidates_above, chain_candidates, prepare_candidates
from fastbayes._kernels.chains.couplings import IndexedCouplings
from fastbayes._kernels.scoring.probability import apply_sigmoid
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.packed_weights import padded_width
from fastbayes._scoring.scorer import Result, Scorer
from fastbayes._support.csr import (
    empty_csr,
    from_scipy,
    row_numbers,
    stack,
    to_scipy,
    trimmed,
    with_ordered_indices,
)
from fastbayes._support.records import record, require, require_csr
from fastbayes._support.threads import Span, Workers
from fastbayes._support.top_k import best_in_rows
from fastbayes.multilabel.chaining.couplings import indexed_couplings
from fastbayes.multilabel.chaining.scorers import ChainScorer, Schedule, WrappingScorer

CANDIDATES = 20


def candidates_of(labels: Array, log_odds: Array, ranks: Array, *, reused: bool = False) -> Candidates:
    """Sort the labels and their log-odds, in place, for chaining. If `reused`, each row keeps its couplings."""
    n_slots = labels.shape[1]
    shape = len(labels) if reused else 1, n_slots
    candidates = Candidates(labels, np.empty(labels.shape), np.empty((*shape, n_slots + 1)), np.zeros(shape, bool))
    keys = np.full(padded_width(n_slots, np.dtype(np.float32)), -np.inf, np.float32)
    prepare_candidates(ranks, candidates, log_odds, keys, np.empty((2, n_slots)))
    return candidates


def run_candidates(
    candidates: Candidates, couplings: IndexedCouplings, strength: float, schedule: Schedule, log_odds: Array
) -> Array:
    """Replace `log_odds` (rows, candidates) by the conditionals, and return the cycles."""
    (n_rows, n_slots) = log_odds.shape
    limits = (schedule.cuts, schedule.max_cycles)
    slots = np.full(len(schedule.cuts), n_slots, np.uint8)
    cycles = np.empty(n_rows, np.int64)
    chain_candidates(candidates, couplings, strength, *limits, slots, np.empty((2, n_slots)), log_odds, cycles)
    return cycles


@record("CandidateScorer", class_offsets="bounds")
class CandidateScorer(WrappingScorer, ChainScorer):
    """Among a row's best labels by `base`, label j adds `couplings[j] * (y_j - p_j)`. The others keep their scores."""

    base: Scorer
    couplings: CSR
    class_offsets: None = None

    def cycles(self, rows: Rows, workers: Workers) -> Array:
        return np.concatenate(self._map_best(lambda _, *best: self._chain(*best), rows, 0, workers))

    def _best(self, rows: Rows, k: int, workers: Workers) -> tuple[Array, Array]:
        def select(_: Rows, labels: Array, log_odds: Array) -> tuple[Array, Array]:
            self._chain(labels, log_odds)
            best = np.lexsort((labels, -log_odds))[:, :k]
            probabilities = np.take_along_axis(log_odds, best, axis=1)
            apply_sigmoid(probabilities)
            return np.take_along_axis(labels, best, axis=1), probabilities

        labels, probabilities = zip(*self._map_best(select, rows, k, workers), strict=True)
        return np.concatenate(labels), np.concatenate(probabilities)

    def _above(self, rows: Rows, thresholds: Array, workers: Workers) -> CSR:
        lowest = logit(thresholds.min(initial=1 - 1e-12)) - 1e-3
        n_labels = self.shape[0]

        def select(some: Rows, labels: Array, chained: Array) -> CSR:
            # If even the last candidate is above a threshold, labels outside the candidates may be above it too.
            crowded = np.flatnonzero(chained[:, -1] > lowest) if n_labels > CANDIDATES else np.arange(0)
            self._chain(labels, chained)
            on = empty_csr(len(labels), labels.size, n_labels)
            candidates_above(labels, chained, lowest, thresholds, on)
            on = trimmed(on)
            if not len(crowded):
                return on
            more = self.base.select(select_any_rows(some, crowded), Workers(1), thresholds=thresholds).above
            row = crowded[row_numbers(more)]
            is_new = ~np.isin(row * n_labels + more.indices, crowded[:, None] * n_labels + labels[crowded])
            others = sp.csr_array((more.values[is_new], (row[is_new], more.indices[is_new])), (len(labels), n_labels))
            return from_scipy(to_scipy(with_ordered_indices(on)) + others)

        return with_ordered_indices(stack(self._map_best(select, rows, 0, workers)))

    def context(self, rows: Rows, start: int, stop: int) -> tuple[Array, Candidates]:
        scores = np.empty((stop - start, self.shape[0]))
        self.base.fill_scores(rows, start, scores)
        labels = best_in_rows(scores, CANDIDATES)
        return scores, candidates_of(labels, np.take_along_axis(scores, labels, axis=1), self.schedule.ranks)

    def given(self, context: tuple[Array, Candidates], values: Array) -> Array:
        scores = context[0].copy()
        (labels, expected, *_) = context[1]
        rows = np.arange(len(labels))[:, None]
        places = np.broadcast_to(rows, labels.shape).ravel(), labels.ravel()
        pulls = sp.csr_array(((values[rows, labels] - expected).ravel(), places), scores.shape) @ to_scipy(
            self.couplings
        )
        scores[rows, labels] += pulls.toarray()[rows, labels]
        return scores

    def check(self) -> None:
        require(isinstance(self.base, Scorer) and self.class_offsets is None, "base of a chain")
        require(require_csr(self.couplings, np.float64, (self.shape[0],) * 2, "couplings"), "order in couplings")
        super().check()

    @cached_property
    def _indexed(self) -> IndexedCouplings:
        return indexed_couplings(self.couplings)

    def _map_best(
        self, task: Callable[[Rows, Array, Array], Result], rows: Rows, more: int, workers: Workers
    ) -> list[Result]:
        """Return `task(some rows, their best labels, those labels' log-odds)` for each chunk of rows."""

        def score(start: int, stop: int) -> Result:
            some = rows if isinstance(rows, RawInput) else take_range(rows, start, stop)
            labels, probabilities, _ = self.base.select(some, Workers(1), k=CANDIDATES + more)
            return task(some, labels, logit(probabilities))

        # A chunk has much Python work here, and no result depends on the cuts, so there are only a few for each thread.
        spans = self.base.split_for_top_k(rows, CANDIDATES + more, workers)
        step = min(max(len(spans) // (4 * workers.threads), 1), 8)
        merged = [(some[0][0], some[-1][1]) for some in (spans[i : i + step] for i in range(0, len(spans), step))]
        return workers.map(score, merged, "scoring")

    def _chain(self, labels: Array, log_odds: Array) -> Array:
        """Chain the first few of each row's labels, which are reordered in place. Return the cycles."""
        if labels.shape[1] <= CANDIDATES:
            candidates = candidates_of(labels, log_odds, self.schedule.ranks)
            return run_candidates(candidates, self._indexed, 1.0, self.schedule, log_odds)
        best = labels[:, :CANDIDATES].copy()
        chained = log_odds[:, :CANDIDATES].copy()
        cycles = self._chain(best, chained)
        labels[:, :CANDIDATES] = best
        log_odds[:, :CANDIDATES] = chained
        return cycles

    def _run(self, rows: Rows, start: int, out: Array) -> Array:
        self.base.fill_scores(rows, start, out)
        labels = best_in_rows(out, CANDIDATES)
        log_odds = np.take_along_axis(out, labels, axis=1)
        cycles = self._chain(labels, log_odds)
        np.put_along_axis(out, labels, log_odds, axis=1)
        return cycles

    def split_rows(self, rows: Rows, per_label: float) -> list[Span]:
        return self.base.split_rows(rows, per_label + 2000 / max(self.shape[0], 1))
