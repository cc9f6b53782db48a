"""Estimate the default model on the columns that were seen, so that unknown and ubiquitous words do no harm.

The stored sums and rows are free of all this, since what is common or known changes with every batch.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastbayes._inputs.known_features import ColumnTable, KnownFeatures
from fastbayes._kernels.inputs.known_features import COUNTS, FULL
from fastbayes._kernels.support.types import CSR, Array, PackedWeights
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._scoring.linear import LinearScorer
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.label_sets import SetStatistics
from fastbayes._statistics.label_sums import sum_columns
from fastbayes._statistics.sample import BottomKSample, Scaling
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import read_only, to_scipy
from fastbayes._support.threads import Workers

_FULL_IDF = 1.5  # a feature in more than e ** -1.5 of the rows, or 22 %, counts for less
_LEAST_FACTOR = 0.1  # below this, a feature is dropped, and so adds nothing to a row's number of features
_FEWEST_ROWS_TO_DAMP = 100
_MOST_COMMON_SHARE = 0.1
_SHORT_ROW_QUANTILE = 0.1
_SHORTEST_ROW_QUANTILE = 0.02
_FEWEST_ROWS_TO_LIST = 10  # of a feature without a weight. Listing a rarer one would reveal something of its rows.
_ROUNDING = 1e-6


def estimated_on_known(
    estimate: Callable[[TrainingSummary, Workers], FittedParameters], summary: TrainingSummary, workers: Workers
) -> FittedParameters:
    """Estimate from a summary whose features are renumbered and whose rows are scaled as later rows will be."""
    counts = _counts_in(summary.statistics)
    sample = summary.sample
    assert sample is not None
    columns, totals = counts.used_features()
    table = ColumnTable(columns)
    rows = table.renumbered(sample.rows, workers)
    n_rows_with = sum_columns(_with_values(rows, 1), read_only(np.ones(rows.n_rows)), workers)
    levels = _levels(n_rows_with, rows.n_rows)
    # To a held-out row, a word that no other row has is an unknown word.
    is_shared = (n_rows_with > 1) | (totals > sum_columns(rows, sample.weights, workers) * (1 + _ROUNDING))
    sizes = to_scipy(_with_values(rows, 1)) @ ((levels / FULL) ** 2 * is_shared).astype(np.float32)
    short_row = _quantile(sizes, _SHORT_ROW_QUANTILE)
    positions = np.arange(len(columns), dtype=np.uint32)
    rows, measures = ColumnTable(positions, levels + COUNTS * is_shared).scaled(rows, short_row, workers)
    divisors, lengths = measures.T
    # The calibrator's term for the length would be extrapolated, and could tag every row without a known word.
    shortest = _quantile(lengths, _SHORTEST_ROW_QUANTILE)
    scaling = Scaling(levels / FULL, divisors, np.maximum(lengths, int(shortest)).astype(np.int64))
    sample = replace(sample, rows=rows, scaling=scaling)
    parameters = estimate(_renumbered(summary, sample, table, columns, workers), workers)

    is_listed = _has_weight(parameters.scorer) | (n_rows_with >= _FEWEST_ROWS_TO_LIST)
    known = KnownFeatures(columns[is_listed], levels[is_listed].astype(np.uint8), counts.shape[1], short_row)
    scorer = _finished(parameters.scorer, np.flatnonzero(is_listed), int(shortest))
    return replace(parameters, scorer=scorer, known=known)


def _levels(n_rows_with: Array, n_rows: int) -> Array:
    """Return each feature's factor, times `FULL`.

    Where many of the features are common, as in a dense table, being common does not make one useless.
    """
    factors = np.minimum(1, np.log((n_rows + 1) / (n_rows_with + 1)) / _FULL_IDF)
    if n_rows < _FEWEST_ROWS_TO_DAMP or np.count_nonzero(factors < 1) > _MOST_COMMON_SHARE * len(factors):
        factors[:] = 1
    return np.rint(factors * (factors >= _LEAST_FACTOR) * FULL).astype(np.uint16)


def _quantile(sizes: Array, share: float) -> float:
    return float(np.quantile(sizes[sizes > 0], share)) if sizes.any() else 0.0


def _with_values(rows: CSR, value: float) -> CSR:
    return rows._replace(values=read_only(np.full(len(rows.values), value, np.float32)))


def _counts_in(statistics: Any) -> Counts:
    return statistics.by_set if isinstance(statistics, SetStatistics) else statistics


def _renumbered(
    summary: TrainingSummary, sample: BottomKSample, table: ColumnTable, columns: Array, workers: Workers
) -> TrainingSummary:
    def renumber(statistics: Any) -> Any:
        counts = _counts_in(statistics)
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
    """Name the field in which the scorer of a chain or a powerset holds its base's."""
    (name,) = (name for name, value in scorer.fields().items() if isinstance(value, Scorer))
    return name


def _has_weight(scorer: Scorer) -> Array:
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
