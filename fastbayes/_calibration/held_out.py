"""The (row, label) pairs of the sample that calibration is fitted on.

All of a row's true labels and its best-scoring ones are taken. Each other label is drawn with a known chance and
weighted by its inverse, so a sum over the pairs estimates the sum over all rows x labels, which is never formed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastbayes._inputs.encoders import Rows
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.base import LabelTotals, exceeds, subtract, totals_of
from fastbayes._statistics.cohorts import KnownTotals
from fastbayes._statistics.kept_rows import KeptRows
from fastbayes._statistics.sample import BottomKSample
from fastbayes._statistics.summary import Training, TrainingSummary
from fastbayes._support.csr import make_csr, offsets_of, read_only, row_numbers, row_range, stack
from fastbayes._support.threads import Workers, split_evenly

BEST_LABELS = 10
_DRAWS_BY_FREQUENCY = 5
_EVEN_DRAWS = 5
_TRUE, _BEST, _DRAWN = range(3)


@dataclass(frozen=True)
class Pairs:
    """Pairs in order of row, then of label."""

    outcomes: CSR  # sample rows x labels: 1 where the row has the label, else a stored 0
    weights: Array
    row_weights: Array
    copies: Array  # how many held-out trials each pair stands for: a family of rows makes one

    @property
    def rows(self) -> Array:
        return row_numbers(self.outcomes)

    @property
    def positives(self) -> Array:
        """The number of true labels that each pair stands for."""
        return self.outcomes.values * self.copies

    @property
    def labels(self) -> Array:
        return self.outcomes.indices

    @cached_property
    def by_label(self) -> tuple[Array, Array]:
        """The order that sorts the pairs by label, and where each label's pairs start in it."""
        n_labels = self.outcomes.n_columns
        narrow = self.labels.astype(np.min_scalar_type(n_labels))  # NumPy sorts 16 bits or fewer in linear time
        return np.argsort(narrow, kind="stable"), offsets_of(np.bincount(self.labels, minlength=n_labels))


class HeldOut(NamedTuple):
    """The score of each pair, by a model that did not learn from the pair's row."""

    sample: BottomKSample
    pairs: Pairs
    scores: Array


class IndependentScorer(NamedTuple):
    """A scorer in which no label sees another, with its held-out scores if those were needed."""

    scorer: Scorer
    held_out: HeldOut | None = None


def draw_chances(counts: LabelTotals) -> Array:
    """Return each label's chance to be drawn for a row."""
    n_labels = max(len(counts.label_weights), 1)
    return np.minimum(1, _DRAWS_BY_FREQUENCY * counts.label_weights / counts.known_weights() + _EVEN_DRAWS / n_labels)


def draw_pairs(
    kept: KeptRows,
    counts: LabelTotals,
    scorers: Sequence[Scorer],
    workers: Workers,
    *,
    X: Rows | None = None,
    n_best: int = BEST_LABELS,
    nominees: Sequence[Array] = (),
) -> Pairs:
    """Draw the pairs, with the best labels by each scorer. `X` is the sample as they take it, if not as its rows.

    `nominees` are more labels for each row, which a later stage ranks high.
    A pair whose label is unknown in its row gets no weight. It stays, because it competes with the row's other labels.
    """
    sample = kept.sample
    assert sample is not None
    rows_as_taken = sample.rows if X is None else X
    best = np.hstack([*(scorer.select(rows_as_taken, workers, k=n_best).positions for scorer in scorers), *nominees])
    # The labels lie along a line, each as long as its chance. A row takes those at u, u + 1, ..., with u from its hash.
    chances = draw_chances(counts)
    ends, steps = np.cumsum(chances), np.arange(np.ceil(chances.sum()))
    starts = (sample.feature_hashes(workers) >> np.uint64(32)) / 2.0**32

    def take(start: int, stop: int) -> CSR:
        drawn = np.searchsorted(ends, starts[start:stop, None] + steps, side="right")
        return _with_reasons(row_range(sample.labels, start, stop), best[start:stop], drawn)

    reasons = stack(workers.map(take, split_evenly(len(best), 50 * (best.shape[1] + len(steps)), setup=2_000_000)))
    outcomes = reasons._replace(values=read_only((reasons.values == _TRUE) * 1.0))
    rows, labels = row_numbers(reasons), reasons.indices
    copies = sample.counted_copies(counts)
    row_weights = sample.copy_weights * copies
    weights = np.empty(len(rows))

    def weigh(some: slice) -> None:
        weights[some] = row_weights[rows[some]] / np.where(reasons.values[some] == _DRAWN, chances[labels[some]], 1)

    workers.in_slices(weigh, len(rows))
    if kept.has_late_labels:
        lines, is_unknown = kept.unknown_labels()
        weights[is_unknown[lines[rows], labels]] = 0
    families = sample.family_numbers
    return Pairs(
        outcomes, weights, row_weights, (copies / np.bincount(families, sample.held_out_copies)[families])[rows]
    )


def _with_reasons(true: CSR, best: Array, drawn: Array) -> CSR:
    """Return each row's labels of all three kinds. A label's value is the first reason for which it was taken."""
    # A pair is one number, whose last two bits hold the reason, so that one sort does all.
    n_labels = true.n_columns
    row_starts = np.arange(true.n_rows)[:, None] * n_labels
    by_reason = {
        _TRUE: row_numbers(true) * n_labels + true.indices,
        _BEST: (row_starts + best).ravel(),
        _DRAWN: (row_starts + drawn)[drawn < n_labels],
    }
    keys = np.sort(np.concatenate([pairs * 4 + reason for reason, pairs in by_reason.items()]))
    keys = keys[np.diff(keys >> 2, prepend=-1) > 0]
    rows, labels = np.divmod(keys >> 2, max(n_labels, 1))
    return make_csr(offsets_of(np.bincount(rows, minlength=true.n_rows)), labels, keys & 3, n_labels)


def older_totals(held_out: BottomKSample, training: Training) -> LabelTotals | None:
    """Return the totals without the held-out rows, if those are the newest."""
    if not held_out.n_newest:
        return None
    totals = training.known_totals()
    own, weight = totals_of(held_out.labels, held_out.weights)
    label_weights = subtract(totals.label_weights, own)
    if isinstance(training, TrainingSummary) and training.is_own_name is not None:
        # A tag that first came in the newest rows had no name before them either.
        label_weights[training.is_own_name & (own > 0) & ~exceeds(totals.label_weights, own + 1)] = 0
    known = np.maximum(totals.known_weights() - weight, np.maximum(label_weights, 1e-12 * totals.total_weight))
    return KnownTotals(label_weights, totals.total_weight - weight, known)
