"""The probability of a whole set of labels along a graph, and the most probable set along a forest."""

from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import log_expit, log_softmax

from fastbayes._inputs.encoders import Rows
from fastbayes._kernels.chains.label_sets import max_product
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.scorer import JointScorer
from fastbayes._support.csr import csr_with_columns, read_only, row_range, stack, where_true
from fastbayes._support.records import record, require
from fastbayes._support.threads import Span, Workers
from fastbayes._targets.alignment import node_values
from fastbayes._targets.target import Target
from fastbayes.multilabel.chaining.scorers import ChainScorer, WrappingScorer


def log_probabilities(scorer: ChainScorer, rows: Rows, truth: CSR, target: Target, workers: Workers) -> Array:
    """Return the sum over the nodes of ln P(value | parents, x), for each row of `truth`."""

    def score(start: int, block: Array) -> Array:
        values = node_values(row_range(truth, start, start + len(block)), target)
        scores = scorer.given(scorer.context(rows, start, start + len(block)), values)
        if scorer.class_offsets is None:
            return log_expit(np.where(values, scores, -scores)).sum(axis=1)
        return np.take_along_axis(
            _normalized(scores, scorer.class_offsets), values + scorer.class_offsets[:-1], axis=1
        ).sum(axis=1)

    return np.concatenate(scorer.map_ranges(score, rows, workers))


@record("ExactScorer", class_offsets="bounds")
class ExactScorer(WrappingScorer, JointScorer):
    """Max-product along a forest. A label's score is its conditional given its parent's value in the best set."""

    base: ChainScorer
    class_offsets: Array | None = None

    def most_probable(self, rows: Rows, workers: Workers) -> CSR:
        def decide(start: int, block: Array) -> CSR:
            values = self._best_values(self.base.context(rows, start, start + len(block)), len(block))
            if self.class_offsets is None:
                return where_true(values)
            return csr_with_columns(values + self.class_offsets[:-1], self.shape[0])

        return stack(self.map_ranges(decide, rows, workers))

    def check(self) -> None:
        require(isinstance(self.base, ChainScorer) and self.base.schedule.graph is not None, "base of a tree")
        require(np.array_equal(self.class_offsets, self.base.class_offsets), "class offsets")  # type: ignore[arg-type]
        super().check()

    @cached_property
    def _parents(self) -> Array:
        assert self.base.schedule.graph is not None
        return read_only(self.base.schedule.graph.only_parents())

    def fill_scores(self, rows: Rows, start: int, out: Array) -> None:
        step = 1 + self.scores_per_block() // (self.shape[0] + 1)
        for first in range(0, len(out), step):
            block = out[first : first + step]
            context = self.base.context(rows, start + first, start + first + len(block))
            block[:] = self.base.given(context, self._best_values(context, len(block)))

    def _best_values(self, context: object, n_rows: int) -> Array:
        """Return the value of each node in each row's most probable set."""
        order = self.base.schedule.order
        parents = self._parents
        sizes = np.full(len(order), 2) if self.class_offsets is None else np.diff(self.class_offsets)
        # The scores for each value of the parents, which all take it at once.
        values = (np.minimum(value, sizes - 1) for value in range(sizes.max(initial=2)))
        scores = [self.base.given(context, np.broadcast_to(every, (n_rows, len(order)))) for every in values]
        if self.class_offsets is not None:
            logs = np.array([_normalized(some, self.class_offsets) for some in scores])
            return _best_classes(logs, self.class_offsets, order, parents)
        (if_off, if_on) = map(np.ascontiguousarray, scores)
        is_on = np.empty((n_rows, len(order)), bool)
        max_product(order, parents, if_off, if_on, np.empty((2, len(order))), is_on)
        return is_on

    def split_rows(self, rows: Rows, per_label: float) -> list[Span]:
        return self.base.split_rows(rows, per_label + 30)


def _normalized(scores: Array, class_offsets: Array) -> Array:
    return np.hstack([log_softmax(scores[:, start:stop], axis=1) for start, stop in pairwise(class_offsets)])


def _best_classes(logs: Array, class_offsets: Array, order: Array, parents: Array) -> Array:
    """Max-product over targets. `logs` is (the parent's class, rows, columns), and gains each subtree's best."""
    columns = [slice(start, stop) for start, stop in pairwise(class_offsets)]
    for node in order[::-1]:
        parent = parents[node]
        if parent >= 0:
            logs[:, :, columns[parent]] += (
                logs[: class_offsets[parent + 1] - class_offsets[parent], :, columns[node]].max(axis=2).T
            )
    values = np.zeros((logs.shape[1], len(order) + 1), np.intp)  # the last column is the parent of the roots
    for node in order:
        values[:, node] = logs[values[:, parents[node]], np.arange(len(values)), columns[node]].argmax(axis=1)
    return values[:, :-1]
