"""A calibrated chain over each row's few best labels. Its cost does not grow with the number of labels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import logit

from .._core.clones import Unencoded
from .._core.grid import take_range, take_some
from .._core.records import require, require_rows
from .._core.rows import from_csr, offsets_of, read_only, row_numbers, stack
from .._core.scorer import Result, Scorer
from .._core.selection import best_in_rows
from .._core.threads import Span, Workers
from .._kernels.chains import Walk, chain_candidates
from .._kernels.layout import Array, Rows
from .._kernels.probability import apply_sigmoid
from .chain_scorer import ChainScorer

CANDIDATES = 20
NEGLIGIBLE = 0.02
"""A probability below this is taken as 0, so that a label which is off as expected costs nothing."""


def expected_of(log_odds: Array) -> Array:
    apply_sigmoid(probabilities := log_odds.copy())
    return probabilities * (probabilities >= NEGLIGIBLE)


def run_candidates(walk: Walk, strength: float, labels: Array, expected: Array, log_odds: Array) -> Array:
    """Replace `log_odds` (rows, candidates) by the conditionals, and return the cycles."""
    n_slots, cycles = labels.shape[1], np.empty(len(labels), np.int64)
    scratch = np.zeros(n_slots + 1), np.empty(n_slots), np.empty(n_slots, np.int64)
    slots = np.full(len(walk.cuts), n_slots, np.uint8)
    chain_candidates(walk, strength, read_only(labels), read_only(expected), slots, scratch, log_odds, cycles)
    return cycles


@dataclass(frozen=True, eq=False)
class CandidateScorer(ChainScorer):
    """Among a row's best labels by `base`, label j adds `couplings[j] * (y_j - p_j)`. The others keep their scores."""

    base: Scorer
    couplings: Rows
    bounds: None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.base.shape

    def shares(self, rows: Rows, columns: Array, workers: Workers) -> Array:
        return self.base.shares(rows, columns, workers)

    def cycles(self, rows: Any, workers: Workers) -> Array:
        return np.concatenate(self._map_best(lambda _, *best: self._chain(*best)[1], rows, 0, workers))

    def top_k(self, rows: Any, k: int, workers: Workers) -> tuple[Array, Array]:
        def select(_: Any, labels: Array, probabilities: Array) -> tuple[Array, Array]:
            log_odds = self._chain(labels, probabilities)[0]
            best = np.argsort(-log_odds, axis=1, kind="stable")[:, :k]
            apply_sigmoid(probabilities := np.take_along_axis(log_odds, best, axis=1))
            return np.take_along_axis(labels, best, axis=1), probabilities

        labels, probabilities = zip(*self._map_best(select, rows, k, workers), strict=True)
        return np.concatenate(labels), np.concatenate(probabilities)

    def above(self, rows: Any, thresholds: Array, workers: Workers) -> Rows:
        lowest, n_labels = thresholds.min(initial=1), self.shape[0]

        def select(some: Any, labels: Array, probabilities: Array) -> Rows:
            apply_sigmoid(chained := self._chain(labels, probabilities)[0])
            is_on = chained > thresholds[labels]
            on = sp.csr_array((chained[is_on], labels[is_on], offsets_of(is_on.sum(axis=1))), (len(labels), n_labels))
            on.sort_indices()
            if n_labels > CANDIDATES and len(crowded := np.flatnonzero(probabilities[:, -1] > lowest)):
                more = self.base.above(_taken(some, crowded), thresholds, Workers(1))
                row = crowded[row_numbers(more)]
                is_new = ~np.isin(row * n_labels + more.indices, crowded[:, None] * n_labels + labels[crowded])
                on += sp.csr_array((more.values[is_new], (row[is_new], more.indices[is_new])), on.shape)
            return from_csr(on)

        return stack(self._map_best(select, rows, 0, workers))

    def check(self) -> None:
        require(isinstance(self.base, Scorer) and self.bounds is None, "base of a chain")
        require_rows(self.couplings, np.float64, (self.shape[0],) * 2, "couplings")
        super().check()

    @cached_property
    def _walk(self) -> Walk:
        schedule = self.schedule
        return Walk(
            read_only(np.argsort(schedule.order)), schedule.cuts, schedule.max_cycles, self.couplings, schedule.cuts
        )

    def _map_best(
        self, task: Callable[[Any, Array, Array], Result], rows: Any, more: int, workers: Workers
    ) -> list[Result]:
        """Return `task(some rows, their best labels, those labels' probabilities)` for each chunk of rows."""

        def score(start: int, stop: int) -> Result:
            some = rows if isinstance(rows, Unencoded) else take_range(rows, start, stop)
            return task(some, *self.base.top_k(some, CANDIDATES + more, Workers(1)))

        return workers.map(score, self._spans(rows, 0.2), "scoring")

    def _chain(self, labels: Array, probabilities: Array) -> tuple[Array, Array]:
        """Return the log-odds, of which the first few are chained, and the cycles."""
        log_odds = logit(probabilities)
        first = log_odds[:, :CANDIDATES].copy()
        cycles = run_candidates(self._walk, 1.0, labels[:, :CANDIDATES], expected_of(first), first)
        log_odds[:, :CANDIDATES] = first
        return log_odds, cycles

    def _run(self, rows: Any, start: int, out: Array) -> Array:
        self.base._fill(rows, start, out)
        labels = best_in_rows(out, CANDIDATES)
        log_odds = np.take_along_axis(out, labels, axis=1)
        cycles = run_candidates(self._walk, 1.0, labels, expected_of(log_odds), log_odds)
        np.put_along_axis(out, labels, log_odds, axis=1)
        return cycles

    def _block_scores(self) -> int:
        return self.base._block_scores()

    def _spans(self, rows: Any, per_label: float) -> list[Span]:
        return self.base._spans(rows, per_label + 2000 / max(self.shape[0], 1))


def _taken(rows: Any, which: Array) -> Any:
    return rows.taken(which) if isinstance(rows, Unencoded) else take_some(rows, which)
