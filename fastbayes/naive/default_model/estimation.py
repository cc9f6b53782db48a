"""Estimate the default model: refine its counted weights, mix the two kinds, and prune."""

from functools import partial

import numpy as np

from fastbayes._calibration.calibrator import best_mix
from fastbayes._calibration.held_out import HeldOut, older_totals
from fastbayes._calibration.recipe import Recipe
from fastbayes._kernels.estimating.mixing import Pruning, mix_weights
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.linear import LinearScorer
from fastbayes._scoring.packed_weights import pack_weights
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import read_only
from fastbayes._support.threads import Workers, split
from fastbayes.naive.default_model.counted_weights import CountedWeights
from fastbayes.naive.default_model.grouped_weights import GroupedWeights
from fastbayes.naive.default_model.refinement import Refinement
from fastbayes.naive.default_model.unsampled import unsampled_rows

Counted = CountedWeights | GroupedWeights

_LARGEST_RATIO = 1.5  # of a label's evidence before and after pruning, that is made up for


def linear_scorer(weights: CSR, bias: Array | float, workers: Workers) -> LinearScorer:
    return LinearScorer(pack_weights(np.broadcast_to(bias, weights.n_rows), [weights], [], workers))


def refined_scorer(
    summary: TrainingSummary, counted: Counted, recipe: Recipe, workers: Workers
) -> tuple[LinearScorer, HeldOut]:
    """Mix the counted weights with refined ones, as held-out rows say. Return those rows' evidence too."""
    totals = summary.known_totals()
    sample = summary.sample
    chosen = counted.weights
    sizing = recipe.sizing(summary.target)
    first_rows = summary.kept.for_calibration(half=sizing.holds_out_half)
    held_out = first_rows.sample
    assert sample is not None
    assert held_out is not None
    unsampled = unsampled_rows(summary, counted.kept, workers)
    refinement = Refinement(chosen, summary.kept, totals, workers, sizing.fewest_rows_of_a_feature, unsampled)
    refinement.learn_from_rest(held_out.rows.n_rows)

    # Calibration must see the labels that either kind of weight ranks high.
    scorers = [linear_scorer(chosen, 0, workers)]
    if held_out.rows.n_rows < sample.rows.n_rows or unsampled:
        scorers.append(linear_scorer(_valued(chosen, refinement.weights()), refinement.examples.intercepts, workers))
    pairs = recipe.pairs_of(first_rows, totals, scorers, workers)
    by_counts = counted.left_out(held_out, pairs, workers)
    by_refinement = refinement.learn_from_held_out(pairs)

    older = older_totals(held_out, summary)
    # A label with a slope of its own needs no tilt. One that is chosen on the newest rows may not suit the next period.
    may_tilt = sizing.shares_slopes and older is None
    mix = best_mix(pairs, by_counts, by_refinement, held_out.lengths, older or totals, workers, may_tilt=may_tilt)
    factors = mix.second_by_label(totals)
    weights = refinement.weights()
    # With times, growth would make the next period's probabilities too high.
    pruning = _pruning(summary, counted, refinement, sizing.least_saliency, 1.0 if older else _LARGEST_RATIO)
    mixing = partial(mix_weights, counted.kept, chosen.values, mix.first, factors, pruning)
    workers.map(lambda start, stop: mixing(start, stop, weights), split(chosen.indptr, 5, 20))
    evidence = mix.first * by_counts + factors[pairs.labels] * by_refinement
    return linear_scorer(_valued(chosen, weights), 0, workers), HeldOut(held_out, pairs, evidence)


def _pruning(
    summary: TrainingSummary, counted: Counted, refinement: Refinement, least_saliency: float, largest_ratio: float
) -> Pruning:
    counts, sample, totals = counted.counts, summary.sample, summary.known_totals()
    assert sample is not None
    factors = sample.scaling.factors if sample.scaling else read_only(np.ones(counts.shape[1]))
    # The pass has not seen the rows outside the sample. For those, assume that a weight matters whenever its label is
    # true.
    share_unseen = 0 if sample.holds_all_rows(counts) else 1 - sample.weights.sum() / counts.total_weight
    mean_square = counts.total_weight / (counts.n_stored_with(factors) or 1)
    unseen = share_unseen * mean_square / np.where(counts.feature_totals > 0, counts.feature_totals, 1)
    # A late label's curvatures come from a part of the rows.
    least = least_saliency * np.broadcast_to(totals.known_weights(), counts.shape[:1]) / totals.total_weight
    return Pruning(refinement.curvatures(), unseen, least, factors, largest_ratio)


def _valued(pairs: CSR, values: Array) -> CSR:
    return pairs._replace(values=read_only(values))
