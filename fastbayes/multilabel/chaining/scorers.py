"""Score labels one after another, each given those decided so far."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Generic, Self, TypeVar

import numpy as np
from scipy.special import logit

from fastbayes._inputs.encoders import Rows
from fastbayes._kernels.chains import iteration as kernels
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.linear import LinearScorer
from fastbayes._scoring.scorer import RowsT, Scorer
from fastbayes._scoring.selection import BlockMaxPruning
from fastbayes._scoring.wrapping import WrappingScorer
from fastbayes._support.csr import read_only, stack, take_rows, to_scipy, with_rows_replaced
from fastbayes._support.graph import Graph, require_permutation
from fastbayes._support.records import Record, record, require, require_array
from fastbayes._support.threads import Span, Workers, split_evenly
from fastbayes._support.types import SparseMatrix
from fastbayes.multilabel.chaining.contenders import above_among_contenders
from fastbayes.multilabel.chaining.couplings import Couplings

Context = TypeVar("Context")

MOST_CYCLES = 10_000


@record("Schedule")
class Schedule(Record):
    """The order in which labels, or targets, are decided, how often, and at what probabilities."""

    order: Array
    max_cycles: int
    thresholds: Array
    graph: Graph | None = None  # if a label sees only its parents

    @cached_property
    def cuts(self) -> Array:
        return read_only(logit(self.thresholds))

    @cached_property
    def ranks(self) -> Array:
        return read_only(np.argsort(self.order))

    def walk(self, couplings: Couplings) -> kernels.Walk:
        return kernels.Walk(self.order, self.ranks, self.cuts, self.max_cycles, couplings.weights, couplings.later_bias)

    def check(self) -> None:
        require_permutation(self.order, len(self.order))
        require_array(self.thresholds, np.float64, (len(self.thresholds),), "thresholds")
        require(type(self.max_cycles) is int and 0 < self.max_cycles <= MOST_CYCLES, "number of cycles")
        require(self.graph is None or np.array_equal(self.graph.order, self.order), "graph")


@dataclass(frozen=True, eq=False)
class ChainScorer(Scorer[RowsT], Generic[RowsT, Context]):
    """The scorer of a chain. A label's score is its conditional log-odds at its last update."""

    schedule: Schedule

    @abstractmethod
    def _run(self, rows: RowsT, start: int, out: Array) -> Array:
        """Write the scores. Return each row's cycles, negated unless the last one changed nothing."""

    @abstractmethod
    def context(self, rows: RowsT, start: int, stop: int) -> Context:
        """Return what `given` needs of some rows."""

    @abstractmethod
    def given(self, context: Context, values: Array) -> Array:
        """Along a graph, score each node given its parents' `values` (rows, nodes): 0 or 1, or a class's position."""

    def cycles(self, rows: RowsT, workers: Workers) -> Array:
        return np.concatenate(self.map_ranges(lambda start, out: self._run(rows, start, out), rows, workers))

    def with_thresholds(self, thresholds: Array) -> Self:
        return replace(self, schedule=replace(self.schedule, thresholds=thresholds))

    def check(self) -> None:
        require(isinstance(self.schedule, Schedule) and len(self.schedule.thresholds) == self.shape[0], "thresholds")
        require(
            len(self.schedule.order) == (self.shape[0] if self.class_offsets is None else len(self.class_offsets) - 1),
            "order",
        )
        super().check()

    def fill_scores(self, rows: RowsT, start: int, out: Array) -> None:
        self._run(rows, start, out)


@record("FusedChainScorer", class_offsets="bounds")
class FusedChainScorer(WrappingScorer, ChainScorer[Rows, tuple[Array, Array | None]]):
    """The scores of `base`, which are worked out once, plus the couplings of the labels that are on."""

    base: Scorer
    couplings: Couplings
    class_offsets: Array | None = None

    def _above(self, rows: Rows, thresholds: Array, workers: Workers) -> CSR:
        if self._pruning is None or not isinstance(rows, CSR):
            return super()._above(rows, thresholds, workers)
        walk = self.schedule.walk(self.couplings)
        found, skipped = above_among_contenders(self._pruning, self.couplings, walk, rows, thresholds, workers)
        if not len(skipped):
            return found
        visit_all = partial(super()._above, thresholds=thresholds, workers=Workers(1))
        spans = split_evenly(len(skipped), 100 * self.shape[0])  # most of such a row's labels may switch
        rest = workers.map(lambda start, stop: visit_all(take_rows(rows, skipped[start:stop])), spans)
        return with_rows_replaced(found, skipped, stack(rest))

    def context(self, rows: Rows, start: int, stop: int) -> tuple[Array, Array | None]:
        scores = np.empty((stop - start, self.shape[0]))
        return scores, self._start(rows, start, scores)

    def given(self, context: tuple[Array, Array | None], values: Array) -> Array:
        (scores, expected) = context
        acting = values.astype(np.float64)
        if self.class_offsets is not None:
            acting = np.zeros(scores.shape)
            np.put_along_axis(acting, values + self.class_offsets[:-1], 1, axis=1)
        return scores + (acting if expected is None else acting - expected) @ self._weights

    def check(self) -> None:
        require(isinstance(self.base, Scorer) and isinstance(self.couplings, Couplings), "parts of a chain")
        require(len(self.couplings.first_bias) == self.shape[0], "number of couplings")
        require(self.class_offsets is not None or not self.couplings.is_residual, "kind of couplings")
        super().check()

    @cached_property
    def _weights(self) -> SparseMatrix:
        return to_scipy(self.couplings.weights)

    @property
    def _pruning(self) -> BlockMaxPruning | None:
        """Bounds on the scores of `base`, if it is a textbook model of many labels."""
        if not isinstance(self.base, LinearScorer) or self.class_offsets is not None:
            return None
        selection = self.base.selection(1)
        return selection if isinstance(selection, BlockMaxPruning) else None

    def _start(self, rows: Rows, start: int, out: Array) -> Array | None:
        """Write the scores before any label is decided. Return the probabilities that residual couplings start from."""
        self.base.fill_scores(rows, start, out)
        if not self.couplings.is_residual:
            out += self.couplings.first_bias
            return None
        expected = out.copy()
        self.to_probabilities(expected)
        return expected

    def _run(self, rows: Rows, start: int, out: Array) -> Array:
        return run_chain(self.schedule, self.couplings, self.class_offsets, self._start(rows, start, out), out)

    def split_rows(self, rows: Rows, per_label: float) -> list[Span]:
        return self.base.split_rows(rows, per_label + 10)


def run_chain(
    schedule: Schedule, couplings: Couplings, class_offsets: Array | None, expected: Array | None, scores: Array
) -> Array:
    """Replace the scores by the conditionals, and return the cycles."""
    walk = schedule.walk(couplings)
    field = np.empty(scores.shape[1])
    cycles = np.empty(len(scores), np.int64)
    if class_offsets is None:
        shared = np.empty(couplings.n_groups)
        kernels.chain_labels(walk, couplings.unpaired, field, shared, np.empty(len(field), bool), scores, cycles)
    else:
        kernels.chain_classes(
            walk, class_offsets, expected, field, np.empty(len(class_offsets), np.int64), scores, cycles
        )
    return cycles
