"""Select among many labels, skipping the lines of them whose ceiling cannot reach the cut. Nothing is missed."""

import numpy as np

from .accumulating import Scratch, has_lowering_rows
from .ceilings import LINE, Job, Row, Sieve, begin_row, finish_lines, link_ceilings, linked, lowered
from .jit import helper, kernel
from .layout import Array, Link, Rows, Table
from .probability import curved, sigmoid
from .ranking import reached_by_k, select_above, select_top_k
from .scoring import finish_all, lowest_cut


@helper
def _select(job: Job, link: Link | None, row: Row, floor: float, labels: Array, best: Array) -> bool:
    """As `select_top_k`, if k labels reach `floor`. Return False, with nothing selected, if too many lines may."""
    sieve = job.sieve
    sieve.ceilings[: 1 + len(labels) // LINE] = np.inf  # so that there are k labels to select from, whatever the floor
    n_lines = finish_lines(job, link, row, floor)
    if n_lines < 0:
        return False
    select_top_k(sieve.finished[0, : n_lines * LINE], labels, best)
    for j in range(len(labels)):
        labels[j] = sieve.lines[labels[j] // LINE] * LINE + labels[j] % LINE
    return True


@helper
def _select_unlinked(job: Job, row: Row, labels: Array, best: Array) -> bool:
    k = len(labels)
    floor = reached_by_k(job.sieve.ceilings, k + 2 if row.first_owed == row.n_dense else 2 * k)
    for _ in range(2):  # if the most promising lines fall short, their best labels give a floor for the others
        if not _select(job, None, row, floor, labels, best):
            return False
        if best[k - 1] >= floor:
            break
        floor = best[k - 1]
        if has_lowering_rows(job.table):
            for label in labels:
                floor = min(floor, lowered(job, label))
    return True


@kernel
def sieve_top_k(
    table: Table, link: Link | None, rows: Rows, start: int, scratch: Scratch, sieve: Sieve, labels: Array, best: Array
) -> None:
    """As `score_top_k`. There are more lines than k, and with a link k is at least 2."""
    job = Job(table, rows, scratch, sieve)
    for i in range(len(labels)):
        row = begin_row(job, link, start + i)
        is_done = _select_unlinked(job, row, labels[i], best[i])
        if link is not None and is_done:
            row, floor = link_ceilings(job, link, row, labels[i], best[i]), np.inf
            for j in range(labels.shape[1]):  # the labels with the most evidence give a floor
                floor = min(floor, linked(sieve, link, row, labels[i, j], np.float32(best[i, j])))
            is_done = _select(job, link, row, floor, labels[i], best[i])
        if not is_done:
            finish_all(table, link, rows, start + i, (row.first_owed, row.n_dense), scratch)
            select_top_k(scratch.scores, labels[i], best[i])
        for j in range(labels.shape[1]):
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
    job, cut = Job(table, rows, scratch, sieve), lowest_cut(thresholds, link)
    for i in range(len(out.indptr) - 1):
        size = out.indptr[i]
        if size + len(thresholds) > len(out.indices):
            return i
        row, is_bounded = begin_row(job, link, start + i), link is None
        if link is not None and _select_unlinked(job, row, scratch.leaders, scratch.leading):
            row, is_bounded = link_ceilings(job, link, row, scratch.leaders, scratch.leading), True
        n_lines = finish_lines(job, link, row, cut) if is_bounded else -1
        if n_lines < 0:
            finish_all(table, link, rows, start + i, (row.first_owed, row.n_dense), scratch)
            size = select_above(scratch.scores, 0, link, thresholds, cut, out, size)
        for j in range(n_lines):
            line = sieve.finished[0, j * LINE : (j + 1) * LINE]
            size = select_above(line, sieve.lines[j] * LINE, link, thresholds, cut, out, size)
        out.indptr[i + 1] = size
    return len(out.indptr) - 1
