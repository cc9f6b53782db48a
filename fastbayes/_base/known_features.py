"""Estimate the default model on the columns that were seen, so that unknown and ubiquitous words do no harm.

The stored sums and rows are free of all this, since what is common or known changes with every batch.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
import scipy.sparse as sp

from fastbayes._inputs.known_features import ColumnTable, KnownFeatures
from fastbayes._kernels.inputs.known_features import COUNTS, FULL
from fastbayes._kernels.support.types import Array, PackedWeights
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._scoring.linear import LinearScorer
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.damping import damping_factors
from fastbayes._statistics.label_sets import SetStatistics
from fastbayes._statistics.label_sums import sum_columns
from fastbayes._statistics.sample import BottomKSample, Scaling
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import read_only, to_scipy
from fastbayes._support.threads import Workers

_SHORT_ROW_QUANTILE = 0.1  # unknown words fill a row up to this quantile of the training rows' sizes
_SHORTEST_ROW_QUANTILE = 0.02  # the calibrator takes no row to be shorter
_FEWEST_ROWS_TO_LIST = 10  # of a feature without a weight. Listing a rarer one would reveal something of its rows.
_ROUNDING = 1e-6

Estimate = Callable[[TrainingSummary, Workers], FittedParameters]


class _ScaledSample(NamedTuple):
    """The sample as an estimate takes it, and what is needed to scale later rows in the same way."""

    sample: BottomKSample
    levels: Array  # each feature's factor, times `FULL`
    n_rows_with: Array  # each feature
    short_row: float
    shortest: int


def estimated_on_known(estimate: Estimate, summary: TrainingSummary, workers: Workers) -> FittedParameters:
    """Estimate from a summary whose features are renumbered and whose rows are scaled as later rows will be."""
    assert summary.sample is not None
    counts = counts_in(summary.statistics)
    columns, totals = counts.used_features()
    table = ColumnTable(columns)
    scaled = _scaled(replace(summary.sample, rows=table.renumbered(summary.sample.rows, workers)), totals, workers)
    parameters = estimate(_renumbered(summary, scaled.sample, table, columns, workers), workers)

    listed = np.flatnonzero(_has_weight(parameters.scorer) | (scaled.n_rows_with >= _FEWEST_ROWS_TO_LIST))
    known = KnownFeatures(columns[listed], scaled.levels[listed], counts.shape[1], scaled.short_row)
    return replace(parameters, scorer=_finished(parameters.scorer, listed, scaled.shortest), known=known)


def _scaled(sample: BottomKSample, totals: Array, workers: Workers) -> _ScaledSample:
    """Damp the sample's features, and scale each row as if it had not been learned."""
    rows = sample.rows
    ones = rows._replace(values=read_only(np.ones(len(rows.values), np.float32)))
    presence = to_scipy(ones)
    n_rows_with = sum_columns(ones, read_only(np.ones(rows.n_rows)), workers)
    levels = np.rint(damping_factors(presence, n_rows_with, sample.labels) * FULL).astype(np.uint8)
    factors = levels / FULL

    # To a held-out row, a word that no other row has is an unknown word. The totals show the rows outside the sample.
    is_shared = _are_in_several_blocks(sample, n_rows_with)
    is_shared |= totals > sum_columns(rows, sample.weights, workers) * (1 + _ROUNDING)
    short_row = _quantile(presence @ (factors**2 * is_shared).astype(np.float32), _SHORT_ROW_QUANTILE)
    table = ColumnTable(np.arange(rows.n_columns, dtype=np.uint32), levels + COUNTS * is_shared)
    scaled_rows, measures = table.scaled(rows, short_row, workers)
    divisors, lengths = measures.T

    # The calibrator's term for the length would be extrapolated, and could tag every row without a known word.
    shortest = int(_quantile(lengths, _SHORTEST_ROW_QUANTILE))
    scaling = Scaling(factors, divisors, np.maximum(lengths, shortest).astype(np.int64), sample.is_wordless)
    return _ScaledSample(replace(sample, rows=scaled_rows, scaling=scaling), levels, n_rows_with, short_row, shortest)


def _are_in_several_blocks(sample: BottomKSample, n_rows_with: Array) -> Array:
    """Flag the features that are still known when any one block of rows is held out."""
    offsets = sample.block_offsets
    is_shared = n_rows_with > 1
    # Only the first rows are in blocks of several.
    stop = offsets[1:][np.diff(offsets) > 1].max(initial=0)
    if stop:
        offsets = offsets[offsets <= stop]
        blocks = np.repeat(np.arange(len(offsets) - 1), np.diff(sample.rows.indptr[offsets]))
        features = sample.rows.indices[: len(blocks)]
        counts = sp.csr_array((np.ones(len(blocks)), (blocks, features)), (len(offsets), len(n_rows_with)))
        is_shared[counts.indices[counts.data == n_rows_with[counts.indices]]] = False
    return is_shared


def _quantile(sizes: Array, share: float) -> float:
    return float(np.quantile(sizes[sizes > 0], share)) if sizes.any() else 0.0


def counts_in(statistics: Any) -> Counts:
    return cast(Counts, statistics.by_set if isinstance(statistics, SetStatistics) else statistics)


def _renumbered(
    summary: TrainingSummary, sample: BottomKSample, table: ColumnTable, columns: Array, workers: Workers
) -> TrainingSummary:
    def renumber(statistics: Any) -> Any:
        counts = counts_in(statistics)
        pairs = table.renumbered(counts.pairs, workers)
        counts = replace(counts, pairs=pairs, feature_totals=counts.totals_at(columns), features=None)
        return replace(statistics, by_set=counts) if isinstance(statistics, SetStatistics) else counts

    cohorts = summary.kept.cohorts
    cohorts = cohorts and replace(cohorts, statistics=renumber(cohorts.statistics))
    return replace(
        summary,
        statistics=renumber(summary.statistics),
        kept=replace(summary.kept, sample=sample, cohorts=cohorts),
        names=summary.names and table.renumbered(summary.names, workers),
    )


def _inner_field(scorer: Scorer) -> str:
    """Name the field in which the scorer of a chain, a powerset or a later stage holds its base's."""
    return next(name for name, value in scorer.fields().items() if isinstance(value, Scorer))


def _has_weight(scorer: Scorer) -> Array:
    if scorer.reads_every_feature:
        return np.ones(scorer.shape[1], bool)
    if not isinstance(scorer, LinearScorer):
        return _has_weight(getattr(scorer, _inner_field(scorer)))
    return (np.diff(scorer.packed.sparse.indptr) > 0) | (scorer.packed.dense_row >= 0)


def _finished(scorer: Scorer, kept: Array, shortest: int) -> Scorer:
    """Drop features, none of which has a weight, and tell the calibrator of the shortest row that it saw."""
    if not isinstance(scorer, LinearScorer):
        name = _inner_field(scorer)
        return replace(scorer, **{name: _finished(getattr(scorer, name), kept, shortest)})  # type: ignore[type-var]
    bias, dense, dense_row, factors, sparse = scorer.packed
    sparse = sparse._replace(indptr=sparse.indptr[np.append(kept, len(dense_row))])
    packed = PackedWeights(bias, dense, dense_row[kept], factors[kept], sparse)
    return replace(
        scorer, packed=packed, calibrator=scorer.calibrator and scorer.calibrator._replace(shortest=shortest)
    )
