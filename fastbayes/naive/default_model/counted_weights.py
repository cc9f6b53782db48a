"""The weights that `InfoWeightedNB` reads off its counts, and the evidence they give with a row left out."""

from typing import NamedTuple

import numpy as np

from fastbayes._calibration.held_out import Pairs
from fastbayes._kernels.estimating import capping, info_weights
from fastbayes._kernels.estimating.info_weights import QUEUE_SHAPE, LeftOut, Totals
from fastbayes._kernels.estimating.packing import count_by_feature
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.base import exceeds
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.sample import BottomKSample
from fastbayes._statistics.summary import OddRows
from fastbayes._support.csr import make_csr, offsets_of, read_only
from fastbayes._support.threads import Workers, split
from fastbayes._support.top_k import best_entries
from fastbayes.naive.default_model.lone_rows import labels_of_one_row, revealing_pairs

_ROWS_TO_PRUNE_FULLY = 100  # with fewer, no pair could be significant, so the bar is lowered


class Weighting(NamedTuple):
    """The settings that the weights depend on."""

    alpha: float
    power: float
    min_information: float
    labels_per_feature: int | None
    features_per_label: int | None


class CountedWeights:
    """The pairs that are kept, with their weights."""

    def __init__(self, counts: Counts, weighting: Weighting, odd_rows: OddRows, workers: Workers) -> None:
        """The names in `odd_rows` are encoded, as they were when they were counted."""
        lone_labels = labels_of_one_row(counts, odd_rows)
        self.counts = counts = counts if odd_rows.factors is None else counts.damped(odd_rows.factors)
        self.totals = _totals_of(counts, weighting)
        self.is_own_name = odd_rows.is_own_name
        pairs = counts.pairs
        weights, information = np.zeros((2, len(pairs.values)), np.float32)

        def weigh(start: int, stop: int) -> None:
            info_weights.weigh_pairs(pairs, self.totals, start, stop, np.empty(QUEUE_SHAPE), weights, information)

        workers.map(weigh, split(pairs.indptr, 10), "weighing")
        if weighting.features_per_label is not None:
            information *= self._best_of_each_label(weighting.features_per_label, workers)
        self.withheld = revealing_pairs(counts, information, lone_labels, odd_rows.names, workers)
        information[self.withheld] = 0
        informative = pairs._replace(values=read_only(information))
        self.entries, self.bars = _best_of_each_feature(informative, weighting.labels_per_feature, workers)
        indptr = np.searchsorted(self.entries, pairs.indptr)
        self.weights = make_csr(indptr, pairs.indices[self.entries], weights[self.entries], pairs.n_columns)

    def label_shares(self) -> Array:
        """Return, for each kept pair, the share of its feature's total that its label has."""
        return self.counts.pairs.values[self.entries] / self.counts.feature_totals[self.weights.indices]

    def left_out(self, sample: BottomKSample, pairs: Pairs, workers: Workers) -> Array:
        """Return each pair's evidence, had its row and those held out with it not been counted."""
        # A withheld pair has no weight, so it must give no evidence here either.
        values = self.counts.pairs.values.copy()
        values[self.withheld] = 0
        counted = self.counts.pairs._replace(values=read_only(values))
        (order, group_offsets) = pairs.by_label
        asked = make_csr(group_offsets, pairs.rows[order], pairs.outcomes.values[order], sample.rows.n_rows)
        offsets = sample.block_offsets
        blocks = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        row_weights = sample.held_out_weights * sample.divisors * self.totals.scale
        left_out = LeftOut(sample.rows, row_weights, blocks, np.empty(len(blocks)), np.empty(len(sample.rows.values)))
        info_weights.sum_blocks(left_out, offsets, np.zeros(counted.n_columns))
        by_label = np.zeros(len(order))

        def leave_out(start: int, stop: int) -> None:
            scratch = np.zeros(counted.n_columns), np.empty(counted.n_columns, np.uint32), np.empty(QUEUE_SHAPE)
            info_weights.leave_blocks_out(
                counted, self.totals, self.bars, left_out, asked, (start, stop), *scratch, by_label
            )

        row_length = len(sample.rows.values) / max(sample.rows.n_rows, 1)
        work = group_offsets * (20 + row_length * 5) + counted.indptr
        workers.map(leave_out, split(work, setup=8 * counted.n_columns), "calibrating")
        evidence = np.empty_like(by_label)
        evidence[order] = by_label
        if self.is_own_name is not None:
            evidence[self._lose_their_label(sample, pairs, blocks)] = 0
        return evidence

    def _lose_their_label(self, sample: BottomKSample, pairs: Pairs, blocks: Array) -> Array:
        """Flag the pairs whose block has all rows of a tag that is its own name. Without them, it has no name."""
        _, groups = np.unique(blocks[pairs.rows] * pairs.outcomes.n_columns + pairs.labels, return_inverse=True)
        held_out = np.bincount(groups, pairs.outcomes.values * sample.held_out_weights[pairs.rows])[groups]
        has_other_rows = exceeds(self.counts.label_weights[pairs.labels], held_out + 1)
        return np.asarray(self.is_own_name)[pairs.labels] & (held_out > 0) & ~has_other_rows

    def _best_of_each_label(self, most: int, workers: Workers) -> Array:
        """Return a mask of each label's most informative pairs, and raise its least G to that of the last one."""
        pairs = self.counts.pairs
        least = self.totals.least_information
        information = np.empty(len(pairs.values))
        workers.map(
            lambda start, stop: info_weights.measure_pairs(pairs, self.totals, start, stop, information),
            split(pairs.indptr, 15),
        )
        indptr, best = best_entries(pairs.indptr, information, most, workers)
        is_kept = np.zeros(len(information), bool)
        is_kept[best] = True
        is_cut = np.diff(pairs.indptr) > most
        least[is_cut] = np.maximum(least[is_cut], information[best[indptr[1:][is_cut] - 1]] * (1 - 1e-9))
        return is_kept


def _totals_of(counts: Counts, weighting: Weighting) -> Totals:
    # Counts are in units of the mean stored value, so that alpha and G mean what they do for whole counts.
    # Features that never occur get no pseudo-count, so empty hash columns change nothing. The others get one in
    # proportion to their total plus half the mean total.
    overall = counts.feature_totals.sum()
    n_seen = int(np.count_nonzero(counts.feature_totals))
    scale = counts.n_stored / overall if n_seen else 1.0
    least = weighting.min_information / 2 * min(1, counts.total_weight / _ROWS_TO_PRUNE_FULLY)
    return Totals(
        features=counts.feature_totals * scale,
        labels=counts.label_totals * scale,
        overall=float(overall * scale),
        pseudo_base=weighting.alpha / 3,
        pseudo_share=weighting.alpha * 2 / 3 * n_seen / (counts.n_stored or 1),
        pseudo_total=weighting.alpha * n_seen,
        least_information=np.full(counts.shape[0], least),
        power=weighting.power,
        scale=float(scale),
    )


def _best_of_each_feature(information: CSR, most: int | None, workers: Workers) -> tuple[Array, Array]:
    """Return the places of each feature's most informative pairs, and the G that a pair of each feature must reach."""
    keys = np.zeros(information.n_columns, np.uint64)
    bars = np.zeros(information.n_columns, np.float32)
    if most is not None and most < information.n_rows:
        lengths = np.zeros(information.n_columns, np.int32)
        count_by_feature(information, lengths)
        crowded = np.flatnonzero(lengths > most)
        keys[crowded] = _lowest_kept_keys(information, crowded, lengths[crowded], most, workers)
        bars[crowded] = (keys[crowded] >> np.uint64(32)).astype(np.uint32).view(np.float32) * (1 - 1e-6)

    def find(start: int, stop: int) -> Array:
        first = information.indptr[start]
        last = information.indptr[stop]
        capping.mark_kept(information, start, stop, keys, is_kept)
        return first + np.flatnonzero(is_kept[first:last])

    is_kept = np.empty(len(information.values), bool)
    return np.concatenate(workers.map(find, split(information.indptr, 3))), bars


def _lowest_kept_keys(information: CSR, crowded: Array, lengths: Array, most: int, workers: Workers) -> Array:
    heap_of = np.empty(information.n_columns, np.uint32)
    heaps = np.full((len(crowded), most), capping.NO_KEY)
    bars = np.full(information.n_columns, capping.HIGHEST_KEY)
    heap_of[crowded] = np.arange(len(crowded))
    bars[crowded] = capping.NO_KEY

    def select(start: int, stop: int) -> None:
        if start < stop:
            capping.raise_bars(information, int(crowded[start]), int(crowded[stop - 1]) + 1, heap_of, heaps, bars)

    # Each chunk searches every label for its features, so a chunk must be large enough to pay for that.
    workers.map(select, split(offsets_of(lengths), 20, setup=400 * information.n_rows), "capping")
    return bars[crowded]
