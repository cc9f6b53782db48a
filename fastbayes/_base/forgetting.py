"""Take rows out of a state, together with the labels and categories that only they had."""

from bisect import bisect_left
from dataclasses import replace
from functools import partial

import numpy as np

from fastbayes._base.state import State
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import as_csr
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import SufficientStatistics, exceeds
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.kept_rows import Count, KeptRows
from fastbayes._statistics.outliers import refuse_outliers
from fastbayes._statistics.sample import BottomKSample, hash_labelled_rows
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import (
    compacted_positions,
    offsets_of,
    read_only,
    row_numbers,
    to_scipy,
    with_columns_at,
)
from fastbayes._support.errors import RowError, list_first
from fastbayes._support.threads import Workers
from fastbayes._targets.target import Target

_ADVICE = "forget takes rows exactly as they were learned, with all their labels, and their weights times any decay"


def forget_batch(
    state: State, batch: Batch, workers: Workers, *, are_pseudo_rows: bool = False, approximate: bool = False
) -> State:
    """Subtract a batch. Raise if the counts or the sample show that a row was never learned."""
    whole = state.summary()
    part = state.learner.summary_of(batch, workers)
    if are_pseudo_rows:
        part = replace(part, pseudo_weight=float(batch.weights.sum()))
    _refuse_unseen(whole, batch)
    part = part.widened(whole.columns, whole.target)
    if not whole.is_approximate:
        _refuse_negative_counts(state, batch, part, workers)
    refuse_outliers(whole.statistics, part.statistics, batch)
    rest = whole - part
    if whole.is_approximate:
        rest = replace(rest, statistics=rest.statistics.bounded())
    if not exceeds(rest.statistics.total_weight, rest.pseudo_weight):
        raise ValueError("forget would leave the model without rows: fit a new one")
    count = partial(state.learner.counting.count, workers=workers)
    kept = (
        whole.kept.without_pseudo_rows(batch, count)
        if are_pseudo_rows
        else _kept_without(whole, batch, count, approximate, workers)
    )
    rest = without_emptied(replace(rest, kept=kept), whole.statistics, rest.statistics)
    n_forgotten = 0 if are_pseudo_rows else int(np.count_nonzero(batch.weights))
    n_rows = state.n_rows and max(state.n_rows - n_forgotten, 1)
    if rest.sample and rest.sample.holds_all_rows(rest.statistics, rest.pseudo_weight):
        n_rows = int(rest.sample.copies[rest.sample.weights > 0].sum())
    state = replace(state, columns=rest.columns, target=rest.target, summaries=(rest,), parameters=None, n_rows=n_rows)
    if rest.target.n_labels < whole.target.n_labels and not are_pseudo_rows:
        state.get_parameters(workers)  # priors or thresholds for a label that is gone are refused now
    return state


def without_emptied(
    rest: TrainingSummary, before: SufficientStatistics, after: SufficientStatistics
) -> TrainingSummary:
    """Drop the labels and categories that have rows `before`, and none `after`."""
    is_emptied = (after.label_weights == 0) & (before.label_weights > 0)
    target, positions = _kept_labels(rest.target, ~is_emptied | (rest.target.kind == "indicator"))
    columns, moves = _kept_categories(rest.columns, before, after)
    rest = rest.moved(columns, moves, target, positions)
    return replace(rest, kept=rest.kept.tidied())


def with_present_times(batch: Batch, whole: TrainingSummary, workers: Workers) -> Batch:
    """Give each row the time at which the sample holds it. Of a repeated row, the oldest copies go first."""
    sample = whole.sample
    if sample is None or sample.times is None or not len(sample.times):
        return batch
    held = hash_labelled_rows(sample.as_batch(whole.columns, whole.target)._replace(times=None), workers)
    by_age = np.lexsort((sample.times, held))
    starts = offsets_of(sample.copies[by_age].astype(np.int64))
    hashes = hash_labelled_rows(batch, workers)
    order = np.argsort(hashes, kind="stable")
    wanted = hashes[order]
    copies = starts[np.searchsorted(held[by_age], wanted)] + np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
    times = np.empty(len(hashes))
    times[order] = sample.times[by_age][np.minimum(np.searchsorted(starts, copies, "right") - 1, len(by_age) - 1)]
    return batch._replace(times=times)


def with_present_weights(batch: Batch, whole: TrainingSummary, workers: Workers) -> Batch:
    """Give each row the weight that it has now; a repeated row, the mean of its copies."""
    weights = np.zeros(len(batch.weights))
    if whole.sample is not None:
        sample, hashes = _with_hashes_of(whole.sample, batch, whole, workers)
        weights = np.append(sample.copy_weights, 0)[sample.places_of(hashes)]
    if not weights.all():
        cause = "the model has seen weights or has decayed, and does not hold this row"
        way_out = "if it was learned, give the weight that it has now as sample_weight (--weight)"
        raise RowError("X", weights.argmin(), f"{cause}: {way_out}")
    return batch._replace(weights=read_only(weights))


def _kept_without(whole: TrainingSummary, batch: Batch, count: Count, approximate: bool, workers: Workers) -> KeptRows:
    kept = whole.kept
    hashes = np.empty(0, np.uint64)
    if kept.sample is not None:
        sample, hashes = _with_hashes_of(kept.sample, batch, whole, workers)
        kept = replace(kept, sample=sample)
        if sample.holds_all_rows(whole.statistics, but_for=whole.pseudo_weight):
            unknown = sample.cannot_subtract(hashes, batch.weights)
            if len(unknown):
                raise RowError("X", unknown[0], f"the model has not learned this row, or not so often; {_ADVICE}")
        partly = sample.would_leave_part(hashes, batch.weights)
        if len(partly):
            cause = "the model holds this row at a higher weight, so a part of it would stay"
            raise RowError("X", partly[0], f"{cause}: give no sample_weight (--weight), and it goes whole")
    labels = with_columns_at(batch.labels, batch.target.positions_in(whole.target), whole.target.n_labels)
    return kept.without(batch._replace(labels=labels), hashes, count, approximate=approximate)


def _refuse_negative_counts(state: State, batch: Batch, part: TrainingSummary, workers: Workers) -> None:
    """Name the first row at which a count would go below zero. `part` has the sums of the whole batch."""
    whole = state.summary()

    def are_short(part: TrainingSummary) -> Array:
        is_short = whole.statistics.cannot_subtract(part.statistics)
        if whole.label_pairs and part.label_pairs:
            is_short |= whole.label_pairs.cannot_subtract(part.label_pairs)
        return is_short

    def are_short_at(row: int) -> Array:
        weights = read_only(batch.weights * (np.arange(len(batch.weights)) <= row))
        first_rows = state.learner.summary_of(batch._replace(weights=weights), workers)
        return are_short(first_rows.widened(whole.columns, whole.target))

    if are_short(part).any():
        row = bisect_left(range(len(batch.weights) - 1), True, key=lambda row: bool(are_short_at(row).any()))
        labels = np.fromiter(whole.target.labels(), object)[are_short_at(row)[:-1]]
        where = f"for the label {list_first(labels, 3)}" if len(labels) else "over all rows"
        raise RowError("X", row, f"a count {where} would go below zero; {_ADVICE}")


def _with_hashes_of(
    sample: BottomKSample, batch: Batch, whole: TrainingSummary, workers: Workers
) -> tuple[BottomKSample, Array]:
    """Return the sample, with equal rows held once, and the hash under which it would hold each row of the batch."""
    hashes = hash_labelled_rows(batch, workers)
    if not sample.has_kept_places or not len(sample.hashes):
        return sample, hashes
    own = hash_labelled_rows(sample.as_batch(whole.columns, whole.target), workers)
    contents, first, which = np.unique(own, return_index=True, return_inverse=True)
    kept = sample.hashes[first]
    places = np.minimum(np.searchsorted(contents, hashes), len(contents) - 1)
    return sample.with_hashes(kept[which]), np.where(contents[places] == hashes, kept[places], hashes)


def _refuse_unseen(whole: TrainingSummary, batch: Batch) -> None:
    target = whole.target.merged(batch.target)
    if target.n_labels > whole.target.n_labels:
        labels = batch.target.positions_in(target)[batch.labels.indices]
        entry = np.isin(labels, whole.target.positions_in(target)).argmin()
        row = row_numbers(batch.labels)[entry]
        label = target.labels()[labels[entry]]
        raise RowError("Y", row, f"the model has not learned the label {label!r}; {_ADVICE}")
    moves = whole.columns.moves_to(batch.columns)
    if moves:
        feature, positions = next(iter(moves.items()))
        new = list_first(np.delete(batch.columns.categories[feature], positions))
        values = to_scipy(as_csr(batch.X))[:, [feature]].toarray()[:, 0]
        row = (np.isin(values, positions) | np.isnan(values)).argmin()
        raise RowError("X", row, f"the model has not learned {new} in {whole.columns.describe(feature)}; {_ADVICE}")


def _kept_labels(target: Target, is_kept: Array) -> tuple[Target, Array]:
    flags = np.split(is_kept, target.class_offsets[1:-1])
    classes = tuple(classes[kept] for classes, kept in zip(target.classes, flags, strict=True))
    return replace(target, classes=classes), compacted_positions(is_kept)


def _kept_categories(
    columns: Columns, whole: SufficientStatistics, rest: SufficientStatistics
) -> tuple[Columns, dict[int, Array]]:
    """Drop each named category that has lost its last row. Numbered categories are dropped only from the end."""
    categories = dict(columns.categories)
    moves = {}
    seen_before = whole.categories_seen()
    for feature, is_seen in rest.categories_seen().items():
        is_kept = is_seen | ~seen_before[feature]  # one that only weightless rows have stays
        if feature in categories:
            is_kept = np.r_[is_kept, np.ones(len(categories[feature]), bool)][: len(categories[feature])]
            categories[feature] = categories[feature][is_kept]
        else:
            is_kept = np.logical_or.accumulate(np.r_[is_seen[:-1], is_kept[-1:]][::-1])[::-1]
        if not is_kept.all():
            moves[feature] = compacted_positions(is_kept)
    return replace(columns, categories=categories), moves
