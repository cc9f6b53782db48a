"""What a fitted model does with rows: all scores, the best few, or those above a threshold."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, Generic, NamedTuple, Self, TypeVar, cast

import numpy as np
from scipy.special import logit

from fastbayes._inputs.encoders import Rows, select_any_rows
from fastbayes._kernels.scoring import probability
from fastbayes._kernels.scoring.ranking import gather_above
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.bounds import Bounds
from fastbayes._support.csr import (
    csr_with_columns,
    empty_csr,
    make_csr,
    offsets_of,
    read_only,
    row_numbers,
    row_range,
    stack,
    take_rows,
    trimmed,
    where_true,
    with_ordered_indices,
    with_rows_replaced,
)
from fastbayes._support.records import Record, require
from fastbayes._support.threads import Span, Workers
from fastbayes._support.top_k import best_entries, best_in_rows, padded_top_k, unpadded_top_k
from fastbayes._targets.allowed import Allowed, only_allowed

Result = TypeVar("Result")
RowsT = TypeVar("RowsT", bound=Rows)  # a scorer takes the rows of its model's encoder

_SCORES_IN_CACHE = 2**16
_MORE_THAN_MOST_ROWS_HAVE = 12  # of labels above their thresholds


class Selection(NamedTuple):
    """What `Scorer.select` found. The parts that were not asked for are empty."""

    positions: Array = np.empty((0, 0), np.int64)  # of each row's best labels: (rows, min(k, labels))
    probabilities: Array = np.empty((0, 0))  # of those
    above: CSR = empty_csr(0, 0, 0)  # the probabilities above their thresholds


class Evidence(NamedTuple):
    """Parts of some rows' log-odds that are due to no feature."""

    rows: Array
    contributions: Array
    nearest: Array | None = None  # the hash of the training row that gave each; None if the rows' vectors did


class Scorer(Record, ABC, Generic[RowsT]):
    """Gives log-odds of independent labels or, if it has `class_offsets`, joint log-likelihoods of classes.

    `class_offsets` marks off the columns of each target, whose probabilities sum to one. A model supplies the scores
    of a few rows at a time, and the selections here never hold more than those.
    """

    class_offsets: Array | None
    reads_every_feature: ClassVar[bool] = False  # even those that have no weight

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The numbers of labels and of features."""

    @abstractmethod
    def fill_scores(self, rows: RowsT, start: int, out: Array) -> None:
        """Write the scores of the rows from `start` on."""

    @abstractmethod
    def split_rows(self, rows: RowsT, per_label: float) -> list[Span]:
        """Cut the rows into chunks, given the further work on each score."""

    def split_for_top_k(self, rows: RowsT, k: int, workers: Workers) -> list[Span]:
        """Cut the rows into chunks, for finding the k best labels of each."""
        return self.split_rows(rows, 0.2)

    def scores_per_block(self) -> int:
        """Return how many scores to form at once."""
        return _SCORES_IN_CACHE

    def contributions(self, rows: CSR, columns: Array, workers: Workers) -> Array:
        """Return what each value in `rows` adds to the score of its row's entry of `columns`."""
        raise NotImplementedError

    def contributions_given(self, rows: CSR, columns: Array, scores: Array, workers: Workers) -> Array:
        """As `contributions`, for a caller that has the scores in those columns: a calibrator need not score again."""
        return self.contributions(rows, columns, workers)

    def other_evidence(self, rows: RowsT, columns: Array, workers: Workers) -> list[Evidence]:
        """Return what else adds to each row's entry of `columns`, and can be named."""
        return []

    def scores(self, rows: RowsT, workers: Workers, *, as_probabilities: bool = False) -> Array:
        """Return every score, or every probability: (rows, labels)."""
        out = np.empty((rows.n_rows, self.shape[0]))

        def score(start: int, stop: int) -> None:
            self.fill_scores(rows, start, out[start:stop])
            if as_probabilities:
                self.to_probabilities(out[start:stop])

        workers.map(score, self.split_rows(rows, 5), "scoring")
        return out

    def scores_at(self, rows: RowsT, asked: CSR, workers: Workers, *, as_probabilities: bool = False) -> Array:
        """Return the score of each stored (row, label) pair of `asked`."""
        row = row_numbers(asked)

        def gather(start: int, block: Array) -> Array:
            if as_probabilities:
                self.to_probabilities(block)
            pairs = slice(asked.indptr[start], asked.indptr[start + len(block)])
            return block[row[pairs] - start, asked.indices[pairs]]

        return np.concatenate(self.map_blocks(gather, rows, workers))

    def scores_in(self, rows: RowsT, columns: Array, workers: Workers) -> Array:
        """Return each row's score in its entry of `columns`."""
        return self.scores_at(rows, CSR(np.arange(rows.n_rows + 1), columns, columns, self.shape[0]), workers)

    def best_classes(self, rows: RowsT, workers: Workers) -> Array:
        """Return the position of each target's most probable class: (rows, targets)."""
        assert self.class_offsets is not None
        best = self.map_blocks(lambda _, block: self.best_columns_in(block), rows, workers)
        return np.concatenate(best) - self.class_offsets[:-1]

    def best_columns_in(self, scores: Array) -> Array:
        """Return the column of each target's most probable class, for a block of scores."""
        assert self.class_offsets is not None
        by_target = np.split(scores, self.class_offsets[1:-1], axis=1)
        return np.column_stack([classes.argmax(axis=1) for classes in by_target]) + self.class_offsets[:-1]

    def select(
        self,
        rows: RowsT,
        workers: Workers,
        *,
        k: int | None = None,
        thresholds: Array | None = None,
        allowed: Allowed | None = None,
    ) -> Selection:
        """Find each row's k best labels, or those above their thresholds, or both, among the allowed ones.

        A row with fewer than k allowed labels is padded with -1, at probability 0.
        """
        if k is not None and thresholds is not None:
            return self._best_and_above(rows, k, thresholds, allowed, workers)
        found = Selection()
        if k is not None:
            best = self._best(rows, k, workers) if allowed is None else self._best_among(rows, k, allowed, workers)
            found = Selection(*best)
        if thresholds is not None:
            above = self._above(rows, read_only(thresholds), workers)
            found = found._replace(above=above if allowed is None else only_allowed(above, allowed))
        return found

    def above_within(
        self, rows: RowsT, thresholds: Array, bounds: Bounds, allowed: Allowed | None, workers: Workers
    ) -> CSR:
        """Return the allowed labels above their thresholds, topped up with a row's next best or cut to its best."""
        positions, probabilities, above = self._best_and_above(rows, bounds.depth, thresholds, allowed, workers)
        return bounds.applied(above, unpadded_top_k(positions, probabilities, self.shape[0]))

    def with_thresholds(self, thresholds: Array) -> Self:
        """Return the scorer for other thresholds. A chain's scores depend on them."""
        return self

    def check(self) -> None:
        if self.class_offsets is not None:
            require(self.class_offsets.dtype == np.int64 and self.class_offsets.ndim == 1, "type of class offsets")
            require(
                (np.diff(self.class_offsets) > 0).all() and self.class_offsets[[0, -1]].tolist() == [0, self.shape[0]],
                "bounds",
            )

    def to_probabilities(self, scores: Array) -> None:
        if self.class_offsets is None:
            probability.apply_sigmoid(scores)
        else:
            probability.apply_softmax(scores.reshape(-1), self.class_offsets)

    def map_blocks(self, task: Callable[[int, Array], Result], rows: RowsT, workers: Workers) -> list[Result]:
        """Return `task(first row, scores)` for each block of rows."""

        def fill(first: int, block: Array) -> Result:
            self.fill_scores(rows, first, block)
            return task(first, block)

        return self.map_ranges(fill, rows, workers)

    def map_ranges(self, task: Callable[[int, Array], Result], rows: RowsT, workers: Workers) -> list[Result]:
        """Return `task(first row, room for the scores)` for each block of rows. Zero rows are one block."""
        n_labels = self.shape[0]
        step = 1 + self.scores_per_block() // (n_labels + 1)

        def score(start: int, stop: int) -> list[Result]:
            firsts = range(start, max(stop, start + 1), step)
            return [task(first, np.empty((min(step, stop - first), n_labels))) for first in firsts]

        return [result for results in workers.map(score, self.split_rows(rows, 5), "scoring") for result in results]

    def _best(self, rows: RowsT, k: int, workers: Workers) -> tuple[Array, Array]:
        """Return the positions and probabilities of each row's best labels: (rows, min(k, labels)) each."""

        def select(_: int, block: Array) -> tuple[Array, Array]:
            labels = best_in_rows(block, k)
            if self.class_offsets is not None:
                self.to_probabilities(block)
            best = np.take_along_axis(block, labels, axis=1)
            if self.class_offsets is None:
                self.to_probabilities(best)
            return labels, best

        labels, probabilities = zip(*self.map_blocks(select, rows, workers), strict=True)
        return np.concatenate(labels), np.concatenate(probabilities)

    def _best_among(self, rows: RowsT, k: int, allowed: Allowed, workers: Workers) -> tuple[Array, Array]:
        """As `_best`, of the allowed labels."""

        def select(start: int, block: Array) -> CSR:
            if isinstance(allowed, CSR):
                asked = row_range(allowed, start, start + len(block))
            else:
                asked = csr_with_columns(np.tile(np.flatnonzero(allowed), (len(block), 1)), len(allowed))
            row = row_numbers(asked)
            indptr, best = best_entries(asked.indptr, block[row, asked.indices], k, Workers(1))
            self.to_probabilities(block)
            return CSR(indptr, asked.indices[best], block[row[best], asked.indices[best]], asked.n_columns)

        return padded_top_k(stack(self.map_blocks(select, rows, workers)), k)

    def _above(self, rows: RowsT, thresholds: Array, workers: Workers) -> CSR:
        """Return the probabilities above each label's threshold."""
        floors = logit(np.minimum(thresholds, 1 - 1e-12)) - 1e-3  # log-odds below these need no probability

        def select(_: int, block: Array) -> CSR:
            if self.class_offsets is None:
                out = empty_csr(len(block), block.size, len(floors))
                gather_above(block, floors, thresholds, out)
                return trimmed(out)
            self.to_probabilities(block)
            is_on = block > thresholds
            return where_true(is_on)._replace(values=block[is_on])

        return stack(self.map_blocks(select, rows, workers))

    def _best_and_above(
        self, rows: RowsT, k: int, thresholds: Array, allowed: Allowed | None, workers: Workers
    ) -> Selection:
        """Pick from each row's few best labels. Only a row that may have more above a threshold is scored again."""
        labels, probabilities, _ = self.select(rows, workers, k=max(k, _MORE_THAN_MOST_ROWS_HAVE), allowed=allowed)
        is_on = probabilities > thresholds[labels]
        n_labels = len(thresholds)
        on = make_csr(offsets_of(is_on.sum(axis=1)), labels[is_on], probabilities[is_on], n_labels)
        if labels.shape[1] < n_labels and len(crowded := np.flatnonzero(probabilities[:, -1] > thresholds.min())):
            among = take_rows(allowed, crowded) if isinstance(allowed, CSR) else allowed
            some = cast(RowsT, select_any_rows(rows, crowded))
            again = self.select(some, workers, thresholds=thresholds, allowed=among)
            on = with_rows_replaced(on, crowded, again.above)
        return Selection(labels[:, :k], probabilities[:, :k], with_ordered_indices(on))


class JointScorer(Scorer[RowsT]):
    """Also knows each row's most probable set of labels, which need not be that of its most probable labels."""

    @abstractmethod
    def most_probable(self, rows: RowsT, workers: Workers) -> CSR:
        """Return the sets as 0/1 rows."""
