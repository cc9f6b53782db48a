"""Bound the scores in each cache line of labels, and finish only the lines that may reach a floor.

After the sparse weights are added, three steps may be left: the dense rows, the lowering rows and the link. Done to a
line's highest score, with the highest terms of its labels, they give its ceiling. A finished score has the same terms
in the same order as in `scoring`, and so the same bits.
"""

from typing import NamedTuple

import numpy as np

from .accumulating import Scratch, add_dense_rows, add_sparse_rows, has_lowering_rows, start_from
from .jit import helper
from .layout import LINE_BYTES, Array, Link, Rows, Table
from .link import length_term, log_odds_of, strength, to_log_odds
from .simd import add_rows, copy_line, largest_in_line, mask_above, multiply_add, trailing_zeros

LINE = LINE_BYTES // 4
"""The labels in a line of float32 scores."""


class Sieve(NamedTuple):
    """What a model's ceilings need, and then one thread's working memory. Labels and lines are padded."""

    highest: Array  # (dense rows, lines); with a link, (16, lines): b, p, q, h for m and g above or below the centre
    centre: Array  # (2,): the m and g at which `highest` takes b
    coefficients: Array  # (4, labels): the link's
    lowering: Rows  # labels x (1 + lowering rows)
    n_unbiased: int  # the first label whose bias is not zero
    ceilings: Array  # (lines,)
    lines: Array  # int64 (lines,): those that are chosen
    finished: Array  # (5, labels): their scores, end to end, and their coefficients
    offsets: Array  # int64: where the dense rows' highest terms begin
    scales: Array  # (1 + lowering rows,): the row's value of each one's feature


class Job(NamedTuple):
    table: Table
    rows: Rows
    scratch: Scratch
    sieve: Sieve


class Row(NamedTuple):
    """What finishing one row's lines takes."""

    number: int
    first_owed: int  # the dense rows from here to `n_dense` are not yet added
    n_dense: int
    leader: int  # the label with the most evidence
    first: float  # its t
    second: float  # the next largest t
    g: float


@helper
def _note_lowering_rows(job: Job, number: int) -> None:
    table, rows, _, sieve = job
    if has_lowering_rows(table):
        sieve.scales[:] = 0
        for entry in range(np.uint64(rows.indptr[number]), np.uint64(rows.indptr[number + 1])):
            place = max(~table.dense_row[rows.indices[entry]], 0)  # no weight reads place 0
            sieve.scales[np.uint64(place)] = rows.values[entry]


@helper
def begin_row(job: Job, link: Link | None, number: int) -> Row:
    """Add a row's sparse weights, and set the ceilings of its scores before any link."""
    table, rows, scratch, sieve = job
    scores, ceilings, zero = scratch.scores, sieve.ceilings, np.float32(0)
    scores[: sieve.n_unbiased] = 0  # which spares the cache a bias of zeros
    start_from(table.bias[sieve.n_unbiased :], scores[sieve.n_unbiased :])
    n_dense = add_sparse_rows(table, rows, number, None, scratch)
    _note_lowering_rows(job, number)
    # The factors' scales may be negative; and the lowering rows and the link come after all dense rows.
    first_owed = table.factors.shape[1] if link is None and not has_lowering_rows(table) else n_dense
    add_dense_rows(table.dense, scratch.offsets[:first_owed], scratch.scales[:first_owed], scores)
    for line in range(len(scores) // LINE):
        ceilings[line] = largest_in_line(scores, line * LINE)
    ceilings[len(scores) // LINE :] = -np.inf
    for i in range(first_owed, n_dense):
        sieve.offsets[i] = scratch.offsets[i] // len(scores) * len(ceilings)
    add_dense_rows(sieve.highest, sieve.offsets[first_owed:n_dense], scratch.scales[first_owed:n_dense], ceilings)
    return Row(number, first_owed, n_dense, -1, zero, zero, zero)


@helper
def link_ceilings(job: Job, link: Link, row: Row, leaders: Array, leading: Array) -> Row:
    """Turn ceilings of evidence into those of log-odds, given the two or more labels with the most evidence."""
    _, rows, scratch, sieve = job
    inverse_scale, ceilings = np.float32(link.inverse_scale), sieve.ceilings[: len(scratch.scores) // LINE]
    first, second = strength(np.float32(leading[0]), inverse_scale), strength(np.float32(leading[1]), inverse_scale)
    g = length_term(rows.indptr[row.number + 1] - rows.indptr[row.number])
    for line in range(len(ceilings)):
        ceilings[line] = max(np.float32(0), ceilings[line])  # below it, the highest p would not give the most
    m_off, g_off = first - sieve.centre[0], g - sieve.centre[1]
    to_log_odds(sieve.highest[8 * (m_off < 0) + 4 * (g_off < 0) :], inverse_scale, m_off, g_off, ceilings)
    ceilings[leaders[0] // LINE] = np.inf  # the leader has an m of its own
    return Row(row.number, row.first_owed, row.n_dense, leaders[0], first, second, g)


@helper
def lowered(job: Job, label: int) -> float:
    """Return one label's score with its lowering weights."""
    score, scales, lowering = job.scratch.scores[label], job.sieve.scales, job.sieve.lowering
    for j in range(np.uint64(lowering.indptr[label]), np.uint64(lowering.indptr[label + 1])):
        score = multiply_add(scales[lowering.indices[j]], lowering.values[j], score)
    return score


@helper
def linked(sieve: Sieve, link: Link | None, row: Row, label: int, score: float) -> float:
    if link is None:
        return score
    m = row.second if label == row.leader else row.first
    return log_odds_of(sieve.coefficients, label, strength(score, np.float32(link.inverse_scale)), m, row.g)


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
def finish_lines(job: Job, link: Link | None, row: Row, floor: float) -> int:
    """Choose the lines that may reach `floor`, write their scores to `sieve.finished[0]`, and return their number.

    A score below `floor` may lack its lowering weights, and so be too high. Return -1 if it is faster to finish all.
    """
    table, _, scratch, sieve = job
    floor = floor - 1e-6 * abs(floor) - 1e-30 if floor < np.inf else -np.inf
    lines = sieve.lines[: _choose_lines(floor, sieve)]
    if len(lines) > 32 + len(sieve.ceilings) // (8 if row.first_owed == row.n_dense else 2):
        return -1

    finished = sieve.finished[0, : len(lines) * LINE]
    offsets, scales = scratch.offsets[row.first_owed : row.n_dense], scratch.scales[row.first_owed : row.n_dense]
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
        unsure = mask_above(finished, i * LINE, floor) if has_lowering_rows(table) else np.uint64(0)
        if lines[i] == row.leader // LINE:
            unsure |= np.uint64(1 << row.leader % LINE)
        while unsure:
            place = np.int64(trailing_zeros(unsure))
            label, unsure = lines[i] * LINE + place, unsure & (unsure - np.uint64(1))
            finished[i * LINE + place] = linked(sieve, link, row, label, lowered(job, label))
    return len(lines)
