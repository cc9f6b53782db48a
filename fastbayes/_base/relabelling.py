"""Rename, join and drop the labels of a state."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastbayes._base.state import State
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.base import SufficientStatistics, totals_of
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.sample import BottomKSample, hash_labelled_rows
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import (
    as_ones,
    entries_where,
    make_csr,
    row_numbers,
    with_columns_at,
    with_columns_joined,
)
from fastbayes._support.errors import list_first
from fastbayes._support.threads import Workers
from fastbayes._targets.relabelling import relabelled_target
from fastbayes._targets.target import Target

_LOW_BITS = np.uint64(2**24 - 1)


def relabelled(state: State, changes: Any, workers: Workers, *, approximate: bool) -> State:
    whole = state.summary()
    target, positions = relabelled_target(whole.target, changes)
    by_label = state.learner.params_by_label(whole.target)
    if by_label:
        raise ValueError(f"relabel cannot follow the argument {by_label[0]}, which is given label by label")
    state.learner.check_data(whole.columns, target)
    return with_labels_moved(state, target, positions, workers, approximate=approximate)


def with_labels_moved(state: State, target: Target, positions: Array, workers: Workers, *, approximate: bool) -> State:
    """Give each label its position in a new target. Labels with one position are joined."""
    whole = state.summary()
    joined = np.flatnonzero(np.bincount(positions[positions >= 0]) > 1)
    may_count_twice = len(joined) and not (target.is_exclusive or whole.statistics.joins_exactly)
    holds_all_rows = whole.sample is not None and whole.sample.holds_all_rows(whole.statistics, whole.pseudo_weight)
    is_approximate = bool(may_count_twice and not holds_all_rows)
    if is_approximate and not approximate:
        _refuse_estimate(target.classes[0][joined], has_sample=whole.sample is not None)
    if may_count_twice and whole.sample is not None:
        count = partial(state.learner.summary_of, workers=workers)
        statistics, label_pairs = _with_sample_recounted(whole, target, positions, count, is_whole=holds_all_rows)
    else:
        statistics, label_pairs = _joined(whole, positions, target.n_labels)
    sample = whole.sample and _relabelled_sample(whole, target, positions, workers, is_whole=holds_all_rows)
    summary = replace(
        whole,
        target=target,
        statistics=statistics.bounded() if is_approximate else statistics,
        kept=whole.kept.relabelled(sample, positions, target.n_labels).tidied(),
        label_pairs=label_pairs,
        is_approximate=whole.is_approximate or is_approximate,
    )
    return replace(
        state,
        target=target,
        summaries=(summary,),
        parameters=None,
        # The names of a 0/1 matrix's columns are those that later files must have.
        schema=replace(state.schema, labels=()) if target.kind == "indicator" else state.schema,
        assigned=state.assigned and state.assigned.relabelled(whole.target, target, positions),
    )


def _refuse_estimate(labels: Array, *, has_sample: bool) -> None:
    cause = f"a row that had several of the tags that are joined into {list_first(labels)} was counted for each"
    held = "only some of its rows" if has_sample else "no rows"
    way_out = "fit it anew on the changed tags, or accept an estimate by approximate=True (--approximate)"
    raise ValueError(f"{cause}, and the model keeps {held} to correct that by: {way_out}")


def _joined(summary: TrainingSummary, positions: Array, n_labels: int) -> tuple[SufficientStatistics, Counts | None]:
    statistics = summary.statistics.with_labels_joined(positions, n_labels)
    return statistics, summary.label_pairs and _joined_pairs(summary.label_pairs, positions, statistics)


def _joined_pairs(label_pairs: Counts, positions: Array, statistics: SufficientStatistics) -> Counts:
    """Join labels on both axes. Two labels cannot share more rows than either has."""
    weights = np.minimum(statistics.label_weights, statistics.total_weight)
    by_rows = label_pairs.with_labels_joined(positions, len(weights)).pairs
    pairs = with_columns_joined(by_rows, positions, len(weights))
    values = np.minimum(pairs.values, np.minimum(weights[row_numbers(pairs)], weights[pairs.indices]))
    pairs = entries_where(pairs._replace(values=values), values > 0)
    return Counts(weights, label_pairs.total_weight, pairs, weights, float(weights.sum()))


def _with_sample_recounted(
    whole: TrainingSummary,
    target: Target,
    positions: Array,
    count: Callable[[Batch], TrainingSummary],
    *,
    is_whole: bool,
) -> tuple[SufficientStatistics, Counts | None]:
    """Count the sample's rows anew. Of the other rows, assume that as large a share has several of the joined tags."""
    sample = whole.sample
    assert sample is not None
    before = sample.as_batch(whole.columns, whole.target)
    after = before._replace(labels=_moved(sample.labels, positions, target.n_labels), target=target)
    recounted = count(after)
    statistics, label_pairs = _joined(whole - count(before), positions, target.n_labels)
    if not is_whole:
        twice = totals_of(with_columns_at(sample.labels, positions, target.n_labels), sample.weights)[0]
        once = recounted.statistics.label_weights
        statistics = statistics.scaled(np.divide(once, twice, np.ones(len(once)), where=twice > 0), 1)
    return (
        statistics + recounted.statistics,
        recounted.label_pairs and label_pairs and label_pairs + recounted.label_pairs,
    )


def _relabelled_sample(
    whole: TrainingSummary, target: Target, positions: Array, workers: Workers, *, is_whole: bool
) -> BottomKSample:
    """A row's hash depends on its labels. A sample of all rows is put in the order of the new hashes, as a fit would.

    A sample of some rows keeps its order. With new hashes, later rows would push out its changed rows first.
    Only the low bits of their hashes change, so that a later row with the old labels is not taken for a copy.
    """
    assert whole.sample is not None
    sample = replace(whole.sample, labels=_moved(whole.sample.labels, positions, target.n_labels))
    hashes = hash_labelled_rows(sample.as_batch(whole.columns, target), workers)
    if is_whole:
        return replace(sample, has_kept_places=False).with_hashes(hashes)
    return replace(sample, has_kept_places=True).with_hashes((sample.hashes & ~_LOW_BITS) | (hashes & _LOW_BITS))


def _moved(labels: CSR, positions: Array, n_labels: int) -> CSR:
    return make_csr(*as_ones(with_columns_joined(labels, positions, n_labels)))
