"""Score sparse rows against a table. For labels, accumulating and selecting are one kernel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_expit

from fastbayes._inputs.unchecked import NotClean, Unchecked
from fastbayes._kernels.calibration import calibrating
from fastbayes._kernels.scoring import linear
from fastbayes._kernels.scoring.accumulating import Scratch
from fastbayes._kernels.support.types import Array, Link, Rows, Table
from fastbayes._scoring.calibrated import check_link, own_log_odds
from fastbayes._scoring.packed_weights import check_table, without_lowering_rows
from fastbayes._scoring.ranked import best_and_above_by_top_k
from fastbayes._scoring.scorer import Scorer
from fastbayes._scoring.selection import Selection, Touching, selection_for
from fastbayes._support import threads
from fastbayes._support.csr import empty_rows, read_only, row_numbers, stack, trimmed
from fastbayes._support.stored_names import stored_as
from fastbayes._support.threads import Span, Workers, split, split_tapering


@stored_as("TableScorer")
@dataclass(frozen=True, eq=False)
class TableScorer(Scorer):
    """Scores that are linear in a row. With a `link` they are evidence, which it turns into each label's log-odds."""

    table: Table
    bounds: Array | None = None
    link: Link | None = None

    def __post_init__(self) -> None:
        if self.table.sparse.height > len(self.table.dense_row):
            object.__setattr__(self, "table", without_lowering_rows(self.table))
        super().__post_init__()

    @property
    def shape(self) -> tuple[int, int]:
        return self.table.sparse.width, len(self.table.dense_row)

    def top_k(self, rows: Rows, k: int, workers: Workers) -> tuple[Array, Array]:
        if self.bounds is not None:
            return super().top_k(rows, k, workers)
        selection, shape = self._selection(k), (rows.height, min(k, self.shape[0]))
        labels, probabilities = np.empty(shape, np.int64), np.empty(shape)

        def score(start: int, stop: int) -> None:
            out = labels[start:stop], probabilities[start:stop]
            with selection.memory(self._scratch(rows, start, stop)) as memory:
                selection.top_k(self.table, self.link, rows, start, *memory, *out)

        workers.map(score, self._selection_spans(rows, k, workers), "scoring")
        return labels, probabilities

    def best_classes(self, rows: Rows, workers: Workers) -> Array:
        if self.link is None or self.bounds is None or len(self.bounds) > 2:
            return super().best_classes(rows, workers)
        return TableScorer(self.table, link=self.link).top_k(rows, 1, workers)[0]  # normalising keeps the order

    def above(self, rows: Rows, thresholds: Array, workers: Workers) -> Rows:
        if self.bounds is not None:
            return super().above(rows, thresholds, workers)
        thresholds, n_labels, selection = read_only(thresholds), len(thresholds), self._selection(1)

        def score(start: int, stop: int) -> Rows:
            scratch, capacity = self._scratch(rows, start, stop), n_labels + 8 * (stop - start)
            parts: list[Rows] = []
            while not parts or start < stop:
                out = empty_rows(stop - start, capacity, n_labels)
                with selection.memory(scratch) as memory:
                    done = selection.above(self.table, self.link, rows, start, *memory, thresholds, out)
                parts.append(selection.in_order(trimmed(out._replace(indptr=out.indptr[: done + 1]))))
                start, capacity = start + done, 2 * capacity
            return stack(parts)

        return stack(workers.map(score, self._selection_spans(rows, 1, workers), "scoring"))

    def best_and_above(self, rows: Rows, k: int, thresholds: Array, workers: Workers) -> tuple[Array, Rows]:
        if self.bounds is not None:
            return super().best_and_above(rows, k, thresholds, workers)
        return best_and_above_by_top_k(self, rows, k, thresholds, workers)

    def shares(self, rows: Rows, columns: Array, workers: Workers) -> Array:
        if self.link is not None:
            return self.shares_given(rows, columns, self.scores_in(rows, columns, workers), workers)
        weights = np.empty(len(rows.values))

        def look_up(start: int, stop: int) -> None:
            linear.look_up_weights(self.table, rows._replace(indptr=rows.indptr[start:]), columns[start:stop], weights)

        workers.map(look_up, split(rows.indptr, 30))
        return weights * rows.values

    def shares_given(self, rows: Rows, columns: Array, scores: Array, workers: Workers) -> Array:
        shares = TableScorer(self.table).shares(rows, columns, workers)
        if self.link is None:
            return shares
        # Scale them to sum to what the evidence adds to the log-odds.
        evidence = self.table.bias[columns] + np.bincount(row_numbers(rows), shares, rows.height)
        rates = own_log_odds(scores, self.bounds)
        calibrating.rate_evidence(self.link, columns, evidence, rates)
        return shares * np.repeat(rates, np.diff(rows.indptr))

    def check(self) -> None:
        check_table(self.table)
        if self.link is not None:
            check_link(self.link, self.shape[0])
        super().check()

    def _fill(self, rows: Rows | Unchecked, start: int, out: Array) -> None:
        scratch = self._scratch(rows.rows if isinstance(rows, Unchecked) else rows, start, start + len(out))
        if isinstance(rows, Unchecked):
            if not linear.score_if_clean(self.table, rows.rows, start, rows.cutoff, scratch, out):
                raise NotClean
            return
        linear.score_all(self.table, self.link, rows, start, scratch, out)
        if self.link is not None and self.bounds is not None:
            log_expit(out, out=out)  # so that normalising divides each class's own probability by their sum

    def _spans(self, rows: Rows, per_label: float) -> list[Span]:
        n_labels = self.table.sparse.width
        setup = 5 * threads.SHORTEST_CHUNK  # handing a table to a kernel takes long, and holds the GIL
        return split(rows.indptr, 5 + n_labels / 30, 100 + n_labels * per_label, setup=setup)

    def _selection_spans(self, rows: Rows, k: int, workers: Workers) -> list[Span]:
        if isinstance(self._selection(k), Touching):
            return split_tapering(rows.indptr, 100, 1500 + 200 * k, workers.threads)
        return self._spans(rows, 0.2)

    @cached_property
    def _shortcut(self) -> Selection:
        return selection_for(self.table, self.link)

    def _selection(self, k: int) -> Selection:
        return self._shortcut if k <= self._shortcut.largest_k else Selection()

    def _scratch(self, rows: Rows, start: int, stop: int) -> Scratch:
        bias, rank = self.table.bias, self.table.factors.shape[1]
        room = min(rows.indptr.item(stop) - rows.indptr.item(start), rows.width) + rank + 1
        lists = np.empty(room, np.int64), np.empty(room, bias.dtype), np.empty(room, np.int64)
        return Scratch(np.empty_like(bias), *lists)
