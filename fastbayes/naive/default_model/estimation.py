"""Estimate the default model: refine its counted weights, mix the two kinds, and prune."""

import numpy as np

from fastbayes._calibration.calibrator import best_mix
from fastbayes._calibration.held_out import HeldOut, older_totals
from fastbayes._calibration.recipe import Recipe
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.linear import LinearScorer
from fastbayes._scoring.packed_weights import pack_weights
from fastbayes._statistics.sample import BottomKSample
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import read_only, to_scipy
from fastbayes._support.threads import Workers
from fastbayes.naive.default_model.counted_weights import CountedWeights
from fastbayes.naive.default_model.grouped_weights import GroupedWeights
from fastbayes.naive.default_model.refinement import Refinement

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
    refinement = Refinement(chosen, summary.kept, totals, workers, sizing.fewest_rows_of_a_feature)
    refinement.learn_from_rest(held_out.rows.n_rows)

    # Calibration must see the labels that either kind of weight ranks high.
    scorers = [linear_scorer(chosen, 0, workers)]
    if held_out.rows.n_rows < sample.rows.n_rows:
        scorers.append(linear_scorer(_valued(chosen, refinement.weights()), refinement.examples.intercepts, workers))
    pairs = recipe.pairs_of(first_rows, totals, scorers, workers)
    by_counts = counted.left_out(held_out, pairs, workers)
    by_refinement = refinement.learn_from_held_out(pairs)

    older = older_totals(held_out, totals)
    # A label with a slope of its own needs no tilt. One that is chosen on the newest rows may not suit the next period.
    may_tilt = sizing.shares_slopes and older is None
    mix = best_mix(pairs, by_counts, by_refinement, held_out.lengths, older or totals, workers, may_tilt=may_tilt)
    factors = mix.second_by_label(totals)
    weights = refinement.weights()
    weights *= np.repeat(factors, np.diff(chosen.indptr))
    weights += mix.first * chosen.values
    if sizing.least_saliency:
        saliencies = weights**2 * _curvatures(counted, refinement, sample)
        if summary.kept.has_late_labels:  # a late label's curvatures come from a part of the rows
            saliencies *= np.repeat(totals.total_weight / totals.known_weights(), np.diff(chosen.indptr))
        is_kept = saliencies >= sizing.least_saliency
        # With times, growth makes the next period's probabilities too high.
        weights = weights * is_kept if older else pruned(_valued(chosen, weights), is_kept, _pair_counts(counted))
    evidence = mix.first * by_counts + factors[pairs.labels] * by_refinement
    return linear_scorer(_valued(chosen, weights), 0, workers), HeldOut(held_out, pairs, evidence)


def pruned(weights: CSR, is_kept: Array, pair_counts: Array) -> Array:
    """Return the weights with 0 for those that are not kept. A label's others grow to make up for half the loss.

    The calibrator is fitted on the evidence of all weights. With less, its probabilities would be too low. The loss
    is measured on the training rows, and making up for all of it would be too much for new ones.
    """
    evidence = weights.values * pair_counts
    before, after = (to_scipy(_valued(weights, each)).sum(axis=1) for each in (evidence, evidence * is_kept))
    growth = np.divide(before, after, out=np.ones_like(before), where=after > 0).clip(1, _LARGEST_RATIO) ** 0.5
    return weights.values * is_kept * np.repeat(growth.astype(np.float32), np.diff(weights.indptr))


def _pair_counts(counted: Counted) -> Array:
    return counted.label_shares() * counted.counts.feature_totals[counted.weights.indices]


def _curvatures(counted: Counted, refinement: Refinement, sample: BottomKSample) -> Array:
    """Return what dropping each weight would cost, per unit of its square and per time that scoring adds it."""
    counts = counted.counts
    if sample.holds_all_rows(counts):
        return refinement.curvatures()
    # The pass has not seen the rows outside the sample. For those, assume that a weight matters whenever its label is
    # true.
    share_unseen = 1 - sample.weights.sum() / counts.total_weight
    mean_square = counts.total_weight / (counts.n_stored or 1)
    return refinement.curvatures() + share_unseen * mean_square * counted.label_shares()


def _valued(pairs: CSR, values: Array) -> CSR:
    return pairs._replace(values=read_only(values))
