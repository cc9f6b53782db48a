"""Select among many labels without adding every dense row to all of them. Nothing is missed.

After the sparse weights are added, each cache line of labels gets a ceiling: its highest score, plus the highest weight
that each dense row has in that line. Only the lines that may reach a floor are finished. A finished score has the same
terms in the same order as in `scoring`, and so the same bits.
"""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.scoring.accumulating import Scratch, add_dense_rows, add_sparse_rows, start_from
from fastbayes._kernels.scoring.linear import lowest_cut, to_probabilities
from fastbayes._kernels.scoring.ranking import just_under, reached_by_k, select_above, select_top_k
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.simd import add_rows, copy_line, largest_in_line, mask_above, trailing_zeros
from fastbayes._kernels.support.types import LINE, Array, Rows, Table


class Sieve(NamedTuple):
    """What a model's ceilings need, and then one thread's working memory. Labels and lines are padded."""

    highest: Array  # (dense rows, lines)
    ceilings: Array  # (lines,)
    lines: Array  # int64 (lines,): those that are chosen
    finished: Array  # (labels,): their scores, end to end
    offsets: Array  # int64: where the rows of `highest` to add begin


@helper
def _begin_row(table: Table, rows: Rows, row: int, scratch: Scratch, sieve: Sieve) -> int:
    """Add a row's sparse weights, and set its ceilings. List its dense rows, and return their number."""
    scores, ceilings, rank = scratch.scores, sieve.ceilings, table.factors.shape[1]
    start_from(table.bias, scores)
    n_dense = add_sparse_rows(table, rows, row, None, scratch)
    # The factors' scales may be negative, so their highest weights bound nothing.
    add_dense_rows(table.dense, scratch.offsets[:rank], scratch.scales[:rank], scores)
    for line in range(len(scores) // LINE):
        ceilings[line] = largest_in_line(scores, line * LINE)
    ceilings[len(scores) // LINE :] = -np.inf
    for i in range(rank, n_dense):
        sieve.offsets[i] = scratch.offsets[i] // len(scores) * len(ceilings)
    add_dense_rows(sieve.highest, sieve.offsets[rank:n_dense], scratch.scales[rank:n_dense], ceilings)
    return n_dense


@helper
def _choose_lines(floor: float, sieve: Sieve) -> int:
    """List, in order, the lines whose ceiling is above `floor`. Return their number."""
    size = 0
    for start in range(0, len(sieve.ceilings), LINE):
        chosen = mask_above(sieve.ceilings, start, floor)
        while chosen:
            sieve.lines[size] = start + np.int64(trailing_zeros(chosen))
            size, chosen = size + 1, chosen & (chosen - np.uint64(1))
    return size


@helper
def _finish_lines(table: Table, owed: Scratch, sieve: Sieve, floor: float) -> int:
    """Write the scores of the lines that may reach `floor` to `sieve.finished`, and return their number.

    `owed` lists the dense rows that are still to add. Return -1 if it is faster to finish all.
    """
    floor = just_under(floor) if floor < np.inf else -np.inf
    lines = sieve.lines[: _choose_lines(floor, sieve)]
    if len(lines) > 32 + len(sieve.ceilings) // (2 if len(owed.offsets) else 8):
        return -1
    for i in range(len(lines)):
        copy_line(owed.scores, lines[i] * LINE, sieve.finished, i * LINE)
        if len(owed.offsets):
            add_rows(sieve.finished[i * LINE :], table.dense[0, lines[i] * LINE :], owed.offsets, owed.scales, 0, 1)
    return len(lines)


@helper
def _select(table: Table, owed: Scratch, sieve: Sieve, labels: Array, best: Array) -> bool:
    """As `select_top_k`. Return False if too many lines may hold a winner."""
    k = len(labels)
    floor = reached_by_k(sieve.ceilings, 2 * k if len(owed.offsets) else k + 2)
    sieve.ceilings[: 1 + k // LINE] = np.inf  # so that there are k labels to select from, whatever the floor
    for _ in range(2):  # if the most promising lines fall short, their best labels give a floor for the others
        n_lines = _finish_lines(table, owed, sieve, floor)
        if n_lines < 0:
            return False
        select_top_k(sieve.finished[: n_lines * LINE], None, labels, best)
        if best[k - 1] >= floor:
            break
        floor = best[k - 1]
    for j in range(k):
        labels[j] = sieve.lines[labels[j] // LINE] * LINE + labels[j] % LINE
    return True


@kernel
def sieve_top_k(
    table: Table, link: None, rows: Rows, start: int, scratch: Scratch, sieve: Sieve, labels: Array, best: Array
) -> None:
    """As `score_top_k`. There are more lines than k."""
    for i in range(len(labels)):
        dense = slice(table.factors.shape[1], _begin_row(table, rows, start + i, scratch, sieve))
        owed = Scratch(scratch.scores, scratch.offsets[dense], scratch.scales[dense], scratch.others)
        if not _select(table, owed, sieve, labels[i], best[i]):
            add_dense_rows(table.dense, owed.offsets, owed.scales, owed.scores)
            select_top_k(owed.scores, None, labels[i], best[i])
    to_probabilities(best, link)


@kernel
def sieve_above(
    table: Table, link: None, rows: Rows, start: int, scratch: Scratch, sieve: Sieve, thresholds: Array, out: Rows
) -> int:
    """As `score_above`."""
    cut = lowest_cut(thresholds, link)
    for i in range(len(out.indptr) - 1):
        size = out.indptr[i]
        if size + len(thresholds) > len(out.indices):
            return i
        dense = slice(table.factors.shape[1], _begin_row(table, rows, start + i, scratch, sieve))
        owed = Scratch(scratch.scores, scratch.offsets[dense], scratch.scales[dense], scratch.others)
        n_lines = _finish_lines(table, owed, sieve, cut)
        if n_lines < 0:
            add_dense_rows(table.dense, owed.offsets, owed.scales, owed.scores)
            size = select_above(owed.scores, None, 0, link, thresholds, cut, out, size)
        for j in range(n_lines):
            line = sieve.finished[j * LINE : (j + 1) * LINE]
            size = select_above(line, None, sieve.lines[j] * LINE, link, thresholds, cut, out, size)
        out.indptr[i + 1] = size
    return len(out.indptr) - 1
