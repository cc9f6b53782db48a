"""Score rows against a table, on several threads."""

from dataclasses import dataclass

import numpy as np

from .._kernels import probability, scoring
from .._kernels.layout import Array, Rows, Table
from .records import Record, require
from .rows import empty_rows, read_only, stack, trimmed
from .tables import check_table
from .threads import Span, Workers, split


@dataclass(frozen=True, eq=False)
class TableScorer(Record):
    """Scores that are linear in a row: log-odds of independent labels, or joint log-likelihoods of classes.

    For classes, `bounds` marks off the columns of each target, whose probabilities sum to one.
    """

    table: Table
    bounds: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.table.sparse.width, len(self.table.dense_row)

    def scores(self, rows: Rows, workers: Workers, *, as_probabilities: bool = False) -> Array:
        """Return every score, or every probability: (rows, labels)."""
        out = np.empty((rows.height, self.shape[0]))

        def score(start: int, stop: int) -> None:
            scoring.score_all(self.table, rows, start, self._scratch(rows, start, stop), out[start:stop])
            if as_probabilities and self.bounds is not None:
                probability.apply_softmax(out[start:stop], self.bounds)
            elif as_probabilities:
                probability.apply_sigmoid(out[start:stop])

        workers.map(score, self._spans(rows, per_label=5), "scoring")
        return out

    def best_classes(self, rows: Rows, workers: Workers) -> Array:
        """Return the position of each target's most probable class: (rows, targets)."""
        assert self.bounds is not None
        out, bounds = np.empty((rows.height, len(self.bounds) - 1), np.int64), self.bounds

        def score(start: int, stop: int) -> None:
            scoring.score_best_classes(
                self.table, rows, start, self._scratch(rows, start, stop), bounds, out[start:stop]
            )

        workers.map(score, self._spans(rows, per_label=1), "scoring")
        return out

    def top_k(self, rows: Rows, k: int, workers: Workers) -> tuple[Array, Array]:
        """Return the positions and probabilities of each row's best labels: (rows, min(k, labels)) each."""
        shape = rows.height, min(k, self.shape[0])
        labels, probabilities = np.empty(shape, np.int64), np.empty(shape)

        def score(start: int, stop: int) -> None:
            scratch, exclusive = self._scratch(rows, start, stop), self.bounds is not None
            scoring.score_top_k(
                self.table, rows, start, scratch, exclusive, labels[start:stop], probabilities[start:stop]
            )

        workers.map(score, self._spans(rows), "scoring")
        return labels, probabilities

    def above(self, rows: Rows, thresholds: Array, workers: Workers) -> Rows:
        """Return the probabilities above each label's threshold."""
        thresholds, lowest, n_labels = read_only(thresholds), float(thresholds.min(initial=1)), len(thresholds)

        def score(start: int, stop: int) -> Rows:
            scratch, exclusive = self._scratch(rows, start, stop), self.bounds is not None
            parts: list[Rows] = []
            capacity = n_labels + 8 * (stop - start)
            while not parts or start < stop:
                out = empty_rows(stop - start, capacity, n_labels)
                done = scoring.score_above(self.table, rows, start, scratch, exclusive, thresholds, lowest, out)
                parts.append(trimmed(out._replace(indptr=out.indptr[: done + 1])))
                start, capacity = start + done, 2 * capacity
            return stack(parts)

        return stack(workers.map(score, self._spans(rows), "scoring"))

    def check(self) -> None:
        check_table(self.table)
        if self.bounds is not None:
            require(self.bounds.dtype == np.int64 and self.bounds.ndim == 1, "type of class bounds")
            require((np.diff(self.bounds) > 0).all() and self.bounds[[0, -1]].tolist() == [0, self.shape[0]], "bounds")

    def _spans(self, rows: Rows, per_label: float = 0.2) -> list[Span]:
        return split(rows.indptr, 5 + self.shape[0] / 30, 100 + self.shape[0] * per_label)

    def _scratch(self, rows: Rows, start: int, stop: int) -> scoring.Scratch:
        bias, rank = self.table.bias, self.table.factors.shape[1]
        room = min(int(rows.indptr[stop] - rows.indptr[start]), rows.width) + rank + 1
        return scoring.Scratch(
            np.empty_like(bias), np.empty(room, np.int64), np.empty(room, bias.dtype), np.empty(room, np.uint32)
        )
