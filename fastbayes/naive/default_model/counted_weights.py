"""The weights that `InfoWeightedNB` reads off its counts, and the evidence they give with a row left out."""

from typing import NamedTuple

import numpy as np

from fastbayes._calibration.held_out import Pairs
from fastbayes._kernels.estimating import capping, info_weights
from fastbayes._kernels.estimating.info_weights import QUEUE_SHAPE, LeftOut, Totals
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.packed_weights import column_lengths
from fastbayes._statistics.base import exceeds
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.sample import BottomKSample
from fastbayes._statistics.summary import OddRows
from fastbayes._support.csr import blank_rows, empty_csr, make_csr, offsets_of, read_only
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
    """The pairs that are `kept`, with their counts, and their `weights`."""

    def __init__(self, counts: Counts, weighting: Weighting, odd_rows: OddRows, workers: Workers) -> None:
        """The names in `odd_rows` are encoded, as they were when they were counted."""
        self.counts = counts
        self.is_own_name = odd_rows.is_own_name
        pairs = counts.pairs
        factors = read_only(np.ones(pairs.n_columns) if odd_rows.factors is None else odd_rows.factors)
        names = odd_rows.names or blank_rows(pairs.n_rows, pairs.n_columns, np.float32)
        sums, squares = np.empty((2, pairs.n_rows))
        spans = split(pairs.indptr, 5, 20)
        workers.map(lambda a, b: info_weights.sum_labels(pairs, factors, names, a, b, sums, squares), spans)
        self.totals = totals = _totals_of(counts, factors, sums, weighting)

        information = np.empty(len(pairs.values), np.float32)
        workers.map(
            lambda a, b: info_weights.measure_pairs(pairs, totals, a, b, np.empty(QUEUE_SHAPE), information),
            spans,
            "weighing",
        )
        if weighting.features_per_label is not None:
            information *= self._best_of_each_label(information, weighting.features_per_label, workers)
        lone_labels = labels_of_one_row(counts, squares, odd_rows)
        withheld = revealing_pairs(counts, information, lone_labels, odd_rows.names, workers)
        information[withheld] = 0
        self.is_withheld = np.zeros(len(information), bool)
        self.is_withheld[withheld] = True
        self.kept, self.bars = _best_of_each_feature(pairs, information, weighting.labels_per_feature, workers)

        weights = np.zeros(len(self.kept.values), np.float32)
        workers.map(
            lambda a, b: info_weights.weigh_pairs(self.kept, totals, a, b, np.empty(QUEUE_SHAPE), weights),
            split(self.kept.indptr, 15),
        )
        self.weights = self.kept._replace(values=read_only(weights))

    def left_out(self, sample: BottomKSample, pairs: Pairs, workers: Workers) -> Array:
        """Return each pair's evidence, had its row and those held out with it not been counted."""
        counted = self.counts.pairs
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
                counted, self.is_withheld, self.totals, self.bars, left_out, asked, (start, stop), *scratch, by_label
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
        rows, n_labels = pairs.rows, pairs.outcomes.n_columns
        keys = blocks[rows] * n_labels + pairs.labels
        true = np.flatnonzero(pairs.outcomes.values)
        groups, which = np.unique(keys[true], return_inverse=True)
        held_out = np.bincount(which, sample.held_out_weights[rows[true]])
        has_other_rows = exceeds(self.counts.label_weights[groups % n_labels], held_out + 1)
        lost = groups[np.asarray(self.is_own_name)[groups % n_labels] & (held_out > 0) & ~has_other_rows]
        return np.append(lost, -1)[np.searchsorted(lost, keys)] == keys

    def _best_of_each_label(self, information: Array, most: int, workers: Workers) -> Array:
        """Return a mask of each label's most informative pairs, and raise its least G to that of the last one."""
        pairs = self.counts.pairs
        least = self.totals.least_information
        indptr, best = best_entries(pairs.indptr, information, most, workers)
        is_kept = np.zeros(len(information), bool)
        is_kept[best] = True
        is_cut = np.diff(pairs.indptr) > most
        least[is_cut] = np.maximum(least[is_cut], information[best[indptr[1:][is_cut] - 1]] * (1 - 1e-6))
        return is_kept


def _totals_of(counts: Counts, factors: Array, label_totals: Array, weighting: Weighting) -> Totals:
    # Counts are in units of the mean stored value, so that alpha and G mean what they do for whole counts.
    # Features that never occur get no pseudo-count, so empty hash columns change nothing. The others get one in
    # proportion to their total plus half the mean total.
    feature_totals = counts.feature_totals * factors
    n_stored = counts.n_stored_with(factors)
    overall = feature_totals.sum()
    n_seen = int(np.count_nonzero(feature_totals))
    scale = n_stored / overall if n_seen else 1.0
    least = weighting.min_information / 2 * min(1, counts.total_weight / _ROWS_TO_PRUNE_FULLY)
    return Totals(
        features=feature_totals * scale,
        scales=factors * scale,
        labels=label_totals * scale,
        overall=float(overall * scale),
        pseudo_base=weighting.alpha / 3,
        pseudo_share=weighting.alpha * 2 / 3 * n_seen / (n_stored or 1),
        pseudo_total=weighting.alpha * n_seen,
        least_information=np.full(counts.shape[0], least),
        power=weighting.power,
        scale=float(scale),
    )


def _best_of_each_feature(pairs: CSR, values: Array, most: int | None, workers: Workers) -> tuple[CSR, Array]:
    """Return each feature's most informative pairs, and the G that they must reach. The others' `values` become 0."""
    information = pairs._replace(values=read_only(values))
    keys = np.zeros(information.n_columns, np.uint64)
    bars = np.zeros(information.n_columns, np.float32)
    if most is not None and most < information.n_rows:
        lengths = column_lengths(information, workers)
        crowded = np.flatnonzero(lengths > most)
        keys[crowded] = _lowest_kept_keys(information, crowded, lengths[crowded], most, workers)
        bars[crowded] = (keys[crowded] >> np.uint64(32)).astype(np.uint32).view(np.float32) * (1 - 1e-6)

    sizes = np.empty(pairs.n_rows, np.int64)
    spans = split(pairs.indptr, 2, 10)
    workers.map(lambda a, b: capping.count_kept(pairs._replace(values=values), a, b, keys, sizes), spans)
    kept = empty_csr(0, sizes.sum(), pairs.n_columns)._replace(indptr=offsets_of(sizes))
    workers.map(lambda a, b: capping.copy_kept(pairs, values, a, b, kept), spans)
    return make_csr(*kept), bars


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
    workers.map(select, workers.split(offsets_of(lengths), 20, setup=400 * information.n_rows), "capping")
    return bars[crowded]
