"""Sum the probabilities that a calibrator gives each class against the rest. Dividing by that sum normalises them.

With the sum, one target's best classes can be selected as a row's best labels are.
"""

import numpy as np

from fastbayes._kernels.calibration.calibrating import leading_strengths, log_odds_of, row_terms
from fastbayes._kernels.scoring.accumulating import Scratch
from fastbayes._kernels.scoring.linear import score_row
from fastbayes._kernels.scoring.probability import sigmoid
from fastbayes._kernels.scoring.touched_labels import INTERCEPT, SUM, Shortlist, score_shortlist
from fastbayes._kernels.support.jit import helper, kernel, reordering_helper
from fastbayes._kernels.support.types import CSR, Array, Calibrator, PackedWeights

WORK_SIZE = 256


@reordering_helper
def _sum_of_products(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@helper
def _sum_of_probabilities(scores: Array, counts: Array, curve: Array, work: Array) -> float:
    """Sum each score's probability times its count. The curve is a sum of hinges here, so that the loops vectorise."""
    knots, images = curve[0], curve[1]
    total = 0.0
    for start in range(0, len(scores), WORK_SIZE):
        some = scores[start : start + WORK_SIZE]
        log_odds = work[: len(some)]
        slope = (images[1] - images[0]) / (knots[1] - knots[0])
        for i in range(len(some)):
            log_odds[i] = images[0] + slope * (some[i] - knots[0])
        for k in range(1, len(knots) - 1):
            knot, before = knots[k], slope
            slope = (images[k + 1] - images[k]) / (knots[k + 1] - knot)
            for i in range(len(some)):
                log_odds[i] += (slope - before) * max(some[i] - knot, 0.0)
        for i in range(len(some)):
            log_odds[i] = sigmoid(log_odds[i])
        total += _sum_of_products(log_odds, counts[start : start + len(some)])
    return total


@kernel
def sum_all_classes(
    packed: PackedWeights, calibrator: Calibrator, rows: CSR, scratch: Scratch, ones: Array, work: Array, out: Array
) -> None:
    for row in range(len(out)):
        score_row(packed, calibrator, rows, row, scratch)
        out[row] = _sum_of_probabilities(scratch.scores[: len(ones)], ones, calibrator.curve, work)


@kernel
def sum_touched_classes(
    packed: PackedWeights,
    calibrator: Calibrator,
    rows: CSR,
    shortlist: Shortlist,
    groups: tuple[Array, Array],
    terms: Array,
    work: Array,
    out: Array,
) -> None:
    """As `sum_all_classes`. A row that the shortlist does not serve gets -1.

    Classes without evidence differ only in their intercepts, so `groups` has the distinct ones and their numbers. The
    sum takes every class to be without evidence, and then corrects the touched ones. `terms` (2, n) is working memory
    for scores and their counts: one for each group, and two for each place of the shortlist.
    """
    intercepts, sizes = groups
    scores, counts = terms[0], terms[1]
    q, h = calibrator.coefficients[2, 0], calibrator.coefficients[3, 0]
    zero = np.float32(0)
    for row in range(len(out)):
        n_listed = score_shortlist(packed, calibrator, rows, row, 2, shortlist)
        size = np.uint64(0)
        for i in range(n_listed):
            scores[size] = shortlist.scores[i]
            shortlist.intercepts[size] = shortlist.listed[2 * i + INTERCEPT]
            size += np.uint64(shortlist.listed[2 * i + SUM] != 0)
        for i in range(n_listed):
            shortlist.scores[i] = shortlist.listed[2 * i + SUM]
        rival = leading_strengths(shortlist.scores[:n_listed], np.float32(calibrator.inverse_scale))[0]
        g = row_terms(calibrator, rows.indptr[row + 1] - rows.indptr[row])[0]
        n_touched = np.int64(size)
        for i in range(n_touched):
            scores[n_touched + i] = log_odds_of((shortlist.intercepts[i], zero, q, h), zero, rival, g)
            counts[i], counts[n_touched + i] = 1, -1
        for i in range(len(intercepts)):
            scores[2 * n_touched + i] = log_odds_of((intercepts[i], zero, q, h), zero, rival, g)
            counts[2 * n_touched + i] = sizes[i]
        total = _sum_of_probabilities(scores[: 2 * n_touched + len(intercepts)], counts, calibrator.curve, work)
        out[row] = total if n_listed else -1
