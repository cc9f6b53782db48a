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
from fastbayes._statistics.base import LabelTotals, subtract, totals_of
from fastbayes._statistics.cohorts import KnownTotals
from fastbayes._statistics.kept_rows import KeptRows
from fastbayes._statistics.sample import BottomKSample
from fastbayes._support.csr import make_csr, offsets_of, row_numbers
from fastbayes._support.threads import Workers

BEST_LABELS = 10
_DRAWS_BY_FREQUENCY = 5
_EVEN_DRAWS = 5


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
    n_rows = sample.rows.n_rows
    n_labels = len(counts.label_weights)
    row_starts = np.arange(n_rows)[:, None] * n_labels
    rows_as_taken = sample.rows if X is None else X
    best = np.hstack([*(scorer.select(rows_as_taken, workers, k=n_best).positions for scorer in scorers), *nominees])

    # The labels lie along a line, each as long as its chance. A row takes those at u, u + 1, ..., with u from its hash.
    chances = draw_chances(counts)
    starts = (sample.feature_hashes(workers) >> np.uint64(32)) / 2.0**32
    drawn = np.searchsorted(np.cumsum(chances), starts[:, None] + np.arange(np.ceil(chances.sum())), side="right")

    # A pair is one number, whose last two bits say why it was taken. After sorting, the first reason wins.
    true = row_numbers(sample.labels) * n_labels + sample.labels.indices
    keys = np.sort(
        np.concatenate([true * 4, (row_starts + best).ravel() * 4 + 1, (row_starts + drawn)[drawn < n_labels] * 4 + 2])
    )
    keys = keys[np.diff(keys >> 2, prepend=-1) > 0]
    (rows, labels) = np.divmod(keys >> 2, max(n_labels, 1))
    reasons = keys & 3
    outcomes = make_csr(offsets_of(np.bincount(rows, minlength=n_rows)), labels, (reasons == 0) * 1.0, n_labels)
    copies = sample.counted_copies(counts)
    row_weights = sample.copy_weights * copies
    weights = row_weights[rows] / np.where(reasons == 2, chances[labels], 1)
    if kept.has_late_labels:
        lines, is_unknown = kept.unknown_labels()
        weights[is_unknown[lines[rows], labels]] = 0
    families = sample.family_numbers
    return Pairs(
        outcomes, weights, row_weights, (copies / np.bincount(families, sample.held_out_copies)[families])[rows]
    )


def older_totals(held_out: BottomKSample, totals: LabelTotals) -> LabelTotals | None:
    """Return the totals without the held-out rows, if those are the newest."""
    if not held_out.n_newest:
        return None
    own, weight = totals_of(held_out.labels, held_out.weights)
    label_weights = subtract(totals.label_weights, own)
    known = np.maximum(totals.known_weights() - weight, np.maximum(label_weights, 1e-12 * totals.total_weight))
    return KnownTotals(label_weights, totals.total_weight - weight, known)
