"""Score each fold of the sample with a model of all other rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from fastbayes._calibration.arranging import newest_first
from fastbayes._calibration.held_out import BEST_LABELS, HeldOut, draw_pairs
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import DenseMatrix
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.base import subtract
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.kept_rows import KeptRows
from fastbayes._statistics.outliers import farthest_first
from fastbayes._statistics.sample import BottomKSample
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import read_only, row_range, take_rows
from fastbayes._support.threads import Span, Workers

# The largest share of the training rows in a fold.
_WHEN_SUBTRACTING = 0.1
_WHEN_REFITTING = 0.2


def by_subtraction(
    summary: TrainingSummary,
    scorer: Scorer,
    build: Callable[[TrainingSummary], Scorer],
    count: Callable[[Batch], TrainingSummary],
    workers: Workers,
    n_best: int = BEST_LABELS,
) -> HeldOut:
    """Score each fold by a model whose statistics are the whole less the fold's. `scorer` is that of the whole."""
    kept = summary.kept.for_calibration()
    sample = kept.sample
    assert sample is not None
    weights = sample.held_out_weights
    pairs = draw_pairs(kept, summary.known_totals(), [scorer], workers, n_best=n_best)
    scores = []
    for start, stop in _folds_of(sample, summary.statistics.total_weight, _WHEN_SUBTRACTING):
        rows, labels, asked = (row_range(part, start, stop) for part in (sample.rows, sample.labels, pairs.outcomes))
        fold = Batch(rows, labels, weights[start:stop], summary.columns, summary.target)
        fold, part = _without_outliers(fold, summary, count)
        rest = summary.kept.less_fold(fold, start, lambda batch: count(batch).statistics)
        scores.append(build(replace(summary - part, kept=rest)).scores_at(rows, asked, workers))
    return HeldOut(sample, pairs, np.concatenate(scores))


def _without_outliers(
    fold: Batch, whole: TrainingSummary, count: Callable[[Batch], TrainingSummary]
) -> tuple[Batch, TrainingSummary]:
    """Return the fold, with no weight on the rows that cannot be subtracted, and the sums of its other rows.

    Those few stay in the fold's model, which then has the same variances as the model that is being calibrated.
    """
    part = count(fold)
    rows = np.arange(len(fold.weights))
    n_staying = 1
    while len(rows) and len(damaged := np.flatnonzero(whole.statistics.damaged_without(part.statistics))):
        rows = np.sort(rows[farthest_first(take_rows(fold.X, rows), damaged)[n_staying:]])
        X, labels = (take_rows(each, rows) for each in (fold.X, fold.labels))
        part = count(fold._replace(X=X, labels=labels, weights=read_only(fold.weights[rows])))
        n_staying *= 2
    if len(rows) < len(fold.weights):
        fold = fold._replace(weights=read_only(fold.weights * np.isin(np.arange(len(fold.weights)), rows)))
    return fold, part


def by_refitting(
    batch: Batch, scorer: Scorer, build: Callable[[Batch], Scorer], workers: Workers, n_best: int = BEST_LABELS
) -> HeldOut:
    """Fit clones anew without each fold. `scorer` is that of the whole batch."""
    # X may be anything, so the sample holds the rows' numbers, counted from 1.
    every_row = np.arange(batch.labels.n_rows)
    totals = batch.totals()
    sample = BottomKSample.of(batch._replace(X=DenseMatrix(every_row[:, None] + 1.0), columns=Columns(1)), workers)
    sample = newest_first(sample, len(every_row)).for_calibration()
    sampled = sample.rows.values.astype(np.intp) - 1
    scores = []
    pairs = draw_pairs(KeptRows(sample), totals, [scorer], workers, X=batch.X.taken(sampled), n_best=n_best)
    for start, stop in _folds_of(sample, totals.total_weight, _WHEN_REFITTING):
        kept = np.delete(every_row, sampled[start:stop])
        asked = row_range(pairs.outcomes, start, stop)
        rest = batch._replace(X=batch.X.taken(kept), labels=take_rows(batch.labels, kept), weights=batch.weights[kept])
        scores.append(build(rest).scores_at(batch.X.taken(sampled[start:stop]), asked, workers))
    return HeldOut(sample, pairs, np.concatenate(scores))


def refitting_folds(held_out: BottomKSample, sample: BottomKSample) -> Iterator[tuple[slice, Array]]:
    """Yield each fold of the sample's held-out rows, and the weights of all its rows once that fold is taken off."""
    for start, stop in _folds_of(held_out, sample.weights.sum(), _WHEN_REFITTING):
        weights = sample.weights.copy()
        weights[start:stop] = subtract(weights[start:stop], held_out.held_out_weights[start:stop])
        yield slice(start, stop), read_only(weights)


def _folds_of(sample: BottomKSample, all_rows: float, largest: float) -> list[Span]:
    offsets = sample.block_offsets
    n_folds = int(min(np.ceil(sample.held_out_weights.sum() / all_rows / largest - 1e-6), len(offsets) - 1))
    # The sample is in order of hash, so a range of it is a random fold.
    return list(pairwise(offsets[np.linspace(0, len(offsets) - 1, max(n_folds, 1) + 1).astype(int)].tolist()))
