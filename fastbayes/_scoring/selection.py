"""The three ways to select from a table's scores. They give the same bits; a table gets the fastest that fits it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastbayes._kernels.scoring import block_max, linear, touched_labels
from fastbayes._kernels.scoring.accumulating import Scratch
from fastbayes._kernels.scoring.touched_labels import INTERCEPT, Shortlist
from fastbayes._kernels.support.types import LINE, Array, Link, Rows, Table
from fastbayes._scoring.packed_weights import aligned_zeros, padded_width
from fastbayes._support.csr import from_csr, read_only, to_csr

MANY_LABELS = 2048
"""With fewer, finishing all labels is the fastest."""

_LINES_A_WINNER = 8  # with fewer, a sieve skips too little
_INTERCEPT_STEP = 2.0**-12


def is_many(n_labels: int) -> bool:
    return n_labels >= MANY_LABELS


def rounded_intercepts(intercepts: Array) -> Array:
    """Round a link's b, so that two which differ still do when the other terms are added in float32."""
    return np.round(intercepts / _INTERCEPT_STEP) * _INTERCEPT_STEP


class Selection:
    """Finish every label, and then select."""

    largest_k: float = np.inf
    top_k: Any = staticmethod(linear.score_top_k)
    above: Any = staticmethod(linear.score_above)

    @contextmanager
    def memory(self, scratch: Scratch) -> Iterator[tuple[Any, ...]]:
        """Lend one thread the working memory that the kernels take."""
        yield (scratch,)

    def in_order(self, found: Rows) -> Rows:
        """Return what `above` found, with each row's labels rising."""
        return found


class Skipping(Selection):
    """For the textbook models, whose common features have a weight for every label."""

    top_k = staticmethod(block_max.sieve_top_k)
    above = staticmethod(block_max.sieve_above)

    def __init__(self, table: Table) -> None:
        n_labels, starts = table.sparse.width, np.arange(0, table.sparse.width, LINE)
        highest = aligned_zeros((len(table.dense), padded_width(len(starts), table.bias.dtype)), np.float32)
        highest[:, : len(starts)] = np.maximum.reduceat(table.dense[:, :n_labels], starts, axis=1)
        self.highest, self.largest_k = read_only(highest), n_labels // (LINE * _LINES_A_WINNER)

    @contextmanager
    def memory(self, scratch: Scratch) -> Iterator[tuple[Any, ...]]:
        n_lines = self.highest.shape[1]
        sieve = block_max.Sieve(
            self.highest,
            ceilings=np.empty(n_lines, np.float32),
            lines=np.empty(n_lines, np.int64),
            finished=np.empty(len(scratch.scores) + LINE, np.float32),
            offsets=np.empty_like(scratch.offsets),
        )
        yield scratch, sieve


class Touching(Selection):
    """For the default model, whose features have weights for a few labels each."""

    top_k = staticmethod(touched_labels.touched_top_k)
    above = staticmethod(touched_labels.touched_above)

    def __init__(self, table: Table, link: Link | None) -> None:
        n_labels = table.sparse.width
        self.resting_cells = np.zeros((n_labels, 2), np.float32)
        if link is None:
            self.resting_cells[:] = table.bias[:n_labels, None]
        else:
            self.resting_cells[:, INTERCEPT] = link.coefficients[0]
        self.likeliest = read_only(np.argsort(-self.resting_cells[:, INTERCEPT], kind="stable").astype(np.uint32))
        self.largest_k = n_labels // 4
        self.spare: list[Shortlist] = []  # kept between calls, as a new one costs time for every label

    @contextmanager
    def memory(self, scratch: Scratch) -> Iterator[tuple[Any, ...]]:
        try:
            shortlist = self.spare.pop()
        except IndexError:
            shortlist = self._new_shortlist()
        yield scratch, shortlist
        self.spare.append(shortlist)

    def in_order(self, found: Rows) -> Rows:
        matrix = to_csr(found, hand_over=True)
        matrix.has_sorted_indices = False
        matrix.sort_indices()
        return from_csr(matrix)

    def _new_shortlist(self) -> Shortlist:
        room = len(self.likeliest) // 2 + max(int(self.largest_k), touched_labels.UNTOUCHED_FOR_THRESHOLDS)
        cells, listed = self.resting_cells.flatten(), np.empty(2 * (room + LINE), np.float32)
        return Shortlist(
            self.likeliest,
            cells=cells,
            whole_cells=cells.view(np.uint64),
            labels=np.empty(room, np.uint32),
            listed=listed,
            whole_listed=listed.view(np.uint64),
            scores=np.empty(room + LINE, np.float32),
            intercepts=np.empty(room + LINE, np.float32),
        )


def selection_for(table: Table, link: Link | None) -> Selection:
    if table.bias.dtype != np.float32 or not is_many(table.sparse.width):
        return Selection()
    if len(table.dense):
        return Skipping(table) if link is None else Selection()
    return Touching(table, link) if _keeps_untouched_in_order(table, link) else Selection()


def _keeps_untouched_in_order(table: Table, link: Link | None) -> bool:
    """Return whether the labels without evidence stand in the order of their bias or b, in every row."""
    if link is None:
        return not np.isnan(table.bias).any()  # a kernel would never find such a sum at rest
    intercepts, *shared = link.coefficients.astype(np.float64)
    return (
        not table.bias[: len(intercepts)].any()
        and all((term == term[0]).all() for term in shared)
        and np.array_equal(intercepts, rounded_intercepts(intercepts))
    )
