"""Estimate the default model: count, cap, refine, mix, prune and calibrate."""

import numpy as np

from fastbayes._calibration.calibrator import CAUTIOUS, best_mix
from fastbayes._calibration.held_out import HeldOut, draw_pairs
from fastbayes._calibration.independent import IndependentScorer, ScorerOptions, calibrate_scorer
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.linear import LinearScorer
from fastbayes._scoring.packed_weights import pack_weights
from fastbayes._scoring.selection import has_many_labels
from fastbayes._statistics.sample import BottomKSample
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import read_only
from fastbayes._support.threads import Workers
from fastbayes.naive.default_model.counted_weights import CountedWeights
from fastbayes.naive.default_model.grouped_weights import GroupedWeights
from fastbayes.naive.default_model.refinement import Refinement

Counted = CountedWeights | GroupedWeights

_LEAST_SALIENCY = 1e-4  # for evidence whose mean size on true labels is 1


def linear_scorer(weights: CSR, bias: Array | float, workers: Workers) -> LinearScorer:
    return LinearScorer(pack_weights(np.broadcast_to(bias, weights.n_rows), [weights], [], workers))


def refined_scorer(
    summary: TrainingSummary, counted: Counted, options: ScorerOptions, workers: Workers
) -> IndependentScorer:
    """Mix the counted weights with refined ones, as held-out rows say, and calibrate the result."""
    totals = summary.known_totals()
    sample = summary.sample
    kept = counted.weights
    assert sample is not None
    # The calibrator of many labels has few coefficients to fit, but many pairs in each row.
    held_out = sample.for_calibration(half=has_many_labels(kept.n_rows) and not options.for_chain)
    refinement = Refinement(kept, sample, totals, workers, summary.cohorts)
    refinement.learn_from_rest(held_out.rows.n_rows)

    # Calibration must see the labels that either kind of weight ranks high.
    scorers = [linear_scorer(kept, 0, workers)]
    if held_out.rows.n_rows < sample.rows.n_rows:
        scorers.append(linear_scorer(_valued(kept, refinement.weights()), refinement.examples.intercepts, workers))
    pairs = draw_pairs(held_out, totals, scorers, workers, n_best=options.n_best, cohorts=summary.cohorts)
    by_counts = counted.left_out(held_out, pairs, workers)
    by_refinement = refinement.learn_from_held_out(pairs)

    mix = best_mix(pairs, by_counts, by_refinement, np.diff(held_out.rows.indptr), totals, workers)
    weights = mix.of(kept.values, refinement.weights())
    if has_many_labels(kept.n_rows) and not options.for_powerset:
        saliencies = weights**2 * _curvatures(counted, refinement, sample)
        if summary.cohorts is not None:  # a late label's curvatures come from a part of the rows
            saliencies *= np.repeat(totals.total_weight / totals.known_weights(), np.diff(kept.indptr))
        weights *= saliencies >= _LEAST_SALIENCY
    evidence = HeldOut(held_out, pairs, mix.of(by_counts, by_refinement))
    scorer = linear_scorer(_valued(kept, weights), 0, workers)
    return calibrate_scorer(scorer, evidence, totals, summary.target, options, workers, CAUTIOUS)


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
