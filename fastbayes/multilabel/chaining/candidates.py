"""A calibrated chain over each row's few best labels. Its cost does not grow with the number of labels.

Finding a row's candidates costs more than thresholding, and looking up their couplings nearly as much as scoring.
"""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from fastbayes._inputs.encoders import Rows
from fastbayes._kernels.chains.candidates import Candidates, chain_candidates, prepare_candidates
from fastbayes._kernels.chains.couplings import IndexedCouplings
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.packed_weights import padded_width
from fastbayes._scoring.scorer import Scorer
from fastbayes._scoring.wrapping import CandidateRescorer
from fastbayes._support.csr import (
    to_scipy,
)
from fastbayes._support.records import record, require, require_csr
from fastbayes._support.threads import Span, Workers
from fastbayes._support.top_k import best_in_rows
from fastbayes.multilabel.chaining.couplings import indexed_couplings
from fastbayes.multilabel.chaining.scorers import ChainScorer, Schedule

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
class CandidateScorer(CandidateRescorer, ChainScorer):
    """Among a row's best labels by `base`, label j adds `couplings[j] * (y_j - p_j)`. The others keep their scores."""

    base: Scorer
    couplings: CSR
    class_offsets: None = None

    n_candidates = CANDIDATES

    def cycles(self, rows: Rows, workers: Workers) -> Array:
        return np.concatenate(self._map_best(self.rescore, rows, 0, workers))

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

    def rescore(self, rows: Rows, labels: Array, log_odds: Array) -> Array:
        """Chain the candidates, and return the cycles."""
        candidates = candidates_of(labels, log_odds, self.schedule.ranks)
        return run_candidates(candidates, self._indexed, 1.0, self.schedule, log_odds)

    def _run(self, rows: Rows, start: int, out: Array) -> Array:
        return self._rescore_among_all(rows, start, out)

    def split_rows(self, rows: Rows, per_label: float) -> list[Span]:
        return self.base.split_rows(rows, per_label + 2000 / max(self.shape[0], 1))
