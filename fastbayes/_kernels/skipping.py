"""Select among many labels by finishing only the cache lines of scores that can hold a winner.

After the sparse weights are added, what is left to do is the link, or else the dense rows. Done to a line's highest
score, with the highest terms of its labels, it gives a ceiling. Rounding keeps the order, so nothing is missed.
"""

from typing import NamedTuple

import numpy as np

from .accumulating import Scratch, add_dense_rows, add_sparse_rows
from .jit import helper, kernel
from .layout import LINE_BYTES, Array, Link, Rows, Table
from .link import length_term, log_odds_of, strength, to_log_odds
from .probability import curved, sigmoid
from .ranking import reached_by_k, select_above, select_top_k
from .scoring import lowest_cut
from .simd import add_rows, copy_line, largest_in_line, mask_above, trailing_zeros

LINE = LINE_BYTES // 4
"""The labels in a line of float32 scores."""


class Sieve(NamedTuple):
    """A model's highest terms in each line, and one thread's working memory. All are padded to whole lines."""

    highest: Array  # (dense rows, lines); with a link, (8, lines): b, p, q, h, and again with the lowest q
    coefficients: Array  # (4, labels): the link's
    ceilings: Array  # (lines,)
    lines: Array  # int64 (lines,): those that are chosen
    finished: Array  # (5, labels): their scores, end to end, and their coefficients
    offsets: Array  # int64: where the dense rows' highest terms begin


class _Row(NamedTuple):
    """What finishing one row's lines takes."""

    n_dense: int
    leader: int  # the label with the most evidence
    leaders_score: float
    first: float  # the leader's t
    g: float


@helper
def _begin(table: Table, link: Link | None, rows: Rows, row: int, scratch: Scratch, sieve: Sieve) -> _Row:
    """Add a row's sparse weights, and set the ceilings."""
    scores, ceilings, zero = scratch.scores, sieve.ceilings, np.float32(0)
    n_dense = add_sparse_rows(table, rows, row, None, scratch)
    # The factors' scales may be negative, and the link needs all evidence.
    n_whole, n_lines = table.factors.shape[1] if link is None else n_dense, len(scores) // LINE
    add_dense_rows(table.dense, scratch.offsets[:n_whole], scratch.scales[:n_whole], scores)
    for line in range(len(ceilings)):
        ceilings[line] = largest_in_line(scores, line * LINE) if line < n_lines else -np.inf
    if link is None:
        for i in range(n_whole, n_dense):
            sieve.offsets[i] = scratch.offsets[i] // len(scores) * len(ceilings)
        add_dense_rows(sieve.highest, sieve.offsets[n_whole:n_dense], scratch.scales[n_whole:n_dense], ceilings)
        return _Row(n_dense, 0, zero, zero, zero)

    select_top_k(ceilings, scratch.leaders, scratch.leading)
    start, second = scratch.leaders[0] * LINE, np.float32(scratch.leading[1])
    leader, most = start, scores[start]
    for label in range(start + 1, start + LINE):
        second, leader = max(second, min(most, scores[label])), label if scores[label] > most else leader
        most = max(most, scores[label])
    inverse_scale, g = np.float32(link.inverse_scale), length_term(rows.indptr[row + 1] - rows.indptr[row])
    first = strength(most, inverse_scale)
    leaders_score = log_odds_of(sieve.coefficients, leader, first, strength(second, inverse_scale), g)
    for line in range(n_lines):
        ceilings[line] = max(ceilings[line], zero)  # below it, the highest p would not give the most
    to_log_odds(sieve.highest[4 * (first < 0) :], inverse_scale, first, g, ceilings[:n_lines])
    ceilings[leader // LINE] = max(ceilings[leader // LINE], leaders_score)
    return _Row(n_dense, leader, leaders_score, first, g)


@helper
def _finish(table: Table, link: Link | None, row: _Row, lines: Array, scratch: Scratch, sieve: Sieve) -> None:
    """Write the scores of these lines to `sieve.finished[0]`, end to end."""
    finished, rank = sieve.finished[0, : len(lines) * LINE], table.factors.shape[1]
    offsets, scales = scratch.offsets[rank : row.n_dense], scratch.scales[rank : row.n_dense]
    for i in range(len(lines)):
        copy_line(scratch.scores, lines[i] * LINE, finished, i * LINE)
        if link is not None:
            for term in range(4):
                copy_line(sieve.coefficients[term], lines[i] * LINE, sieve.finished[1 + term], i * LINE)
        elif len(offsets):
            add_rows(finished[i * LINE :], table.dense[0, lines[i] * LINE :], offsets, scales, 0, 1)
    if link is not None:
        to_log_odds(sieve.finished[1:], np.float32(link.inverse_scale), row.first, row.g, finished)
        for i in range(len(lines)):
            if lines[i] == row.leader // LINE:
                finished[i * LINE + row.leader % LINE] = row.leaders_score


@helper
def _choose_lines(floor: float, sieve: Sieve) -> int:
    """List, in order, the lines whose ceiling reaches `floor`. Return their number."""
    size, floor = 0, floor - 1e-6 * abs(floor) - 1e-30
    for start in range(0, len(sieve.ceilings), LINE):
        chosen = mask_above(sieve.ceilings, start, floor if floor < np.inf else -np.inf)
        while chosen:
            sieve.lines[size] = start + np.int64(trailing_zeros(chosen))
            size, chosen = size + 1, chosen & (chosen - np.uint64(1))
    return size


@kernel
def sieve_top_k(
    table: Table, link: Link | None, rows: Rows, start: int, scratch: Scratch, sieve: Sieve, labels: Array, best: Array
) -> None:
    """As `score_top_k`. There are more lines than k, and at least two."""
    k = labels.shape[1]
    for i in range(len(labels)):
        row, lines = _begin(table, link, rows, start + i, scratch, sieve), sieve.lines[:0]
        best[i, k - 1] = reached_by_k(sieve.ceilings, 2 * k)
        for line in range(1 + k // LINE):  # so that there are k labels to select from, even if scores are NaN
            sieve.ceilings[line] = np.inf
        for _ in range(2):  # the most promising lines give a floor for the others
            lines = sieve.lines[: _choose_lines(best[i, k - 1], sieve)]
            _finish(table, link, row, lines, scratch, sieve)
            select_top_k(sieve.finished[0, : len(lines) * LINE], labels[i], best[i])
        for j in range(k):
            labels[i, j] = lines[labels[i, j] // LINE] * LINE + labels[i, j] % LINE
            best[i, j] = sigmoid(curved(best[i, j], link))


@kernel
def sieve_above(
    table: Table,
    link: Link | None,
    rows: Rows,
    start: int,
    scratch: Scratch,
    sieve: Sieve,
    thresholds: Array,
    out: Rows,
) -> int:
    """As `score_above`."""
    cut = lowest_cut(thresholds, link)
    for i in range(len(out.indptr) - 1):
        size = out.indptr[i]
        if size + len(thresholds) > len(out.indices):
            return i
        row = _begin(table, link, rows, start + i, scratch, sieve)
        lines = sieve.lines[: _choose_lines(cut, sieve)]
        _finish(table, link, row, lines, scratch, sieve)
        for j in range(len(lines)):
            line = sieve.finished[0, j * LINE : (j + 1) * LINE]
            size = select_above(line, lines[j] * LINE, link, thresholds, cut, out, size)
        out.indptr[i + 1] = size
    return len(out.indptr) - 1
