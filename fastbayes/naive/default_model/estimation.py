"""Estimate the default model: count, cap, refine, mix, prune and calibrate."""

import numpy as np

from fastbayes._calibration.calibrator import CAUTIOUS, best_mix
from fastbayes._calibration.held_out import HeldOut, draw_pairs
from fastbayes._calibration.independent import Independent, Wanted, finished
from fastbayes._kernels.support.types import Array, Rows
from fastbayes._scoring.linear import TableScorer
from fastbayes._scoring.packed_weights import tabulate
from fastbayes._scoring.selection import is_many
from fastbayes._statistics.sample import Sample
from fastbayes._statistics.summary import Tally
from fastbayes._support.csr import read_only
from fastbayes._support.threads import Workers
from fastbayes.naive.default_model.counted_weights import CountedWeights
from fastbayes.naive.default_model.refinement import Refinement

_LEAST_SALIENCY = 1e-4  # for evidence whose mean size on true labels is 1


def scorer_of(weights: Rows, bias: Array | float, workers: Workers) -> TableScorer:
    return TableScorer(tabulate(np.broadcast_to(bias, weights.height), [weights], [], workers))


def refined_scorer(tally: Tally, counted: CountedWeights, wanted: Wanted, workers: Workers) -> Independent:
    """Mix the counted weights with refined ones, as held-out rows say, and calibrate the result."""
    counts, sample, kept = counted.counts, tally.sample, counted.weights
    assert sample is not None
    # The link of many labels has few coefficients to fit, but many pairs in each row.
    held_out = sample.for_calibration(half=is_many(kept.height) and not wanted.for_chain)
    refinement = Refinement(kept, sample, counts, workers)
    refinement.learn_from_rest(held_out.rows.height)

    # Calibration must see the labels that either kind of weight ranks high.
    scorers = [scorer_of(kept, 0, workers)]
    if held_out.rows.height < sample.rows.height:
        scorers.append(scorer_of(_valued(kept, refinement.weights()), refinement.lesson.intercepts, workers))
    pairs = draw_pairs(held_out, counts, scorers, workers, n_best=wanted.n_best)
    by_counts, by_refinement = counted.left_out(held_out, pairs, workers), refinement.learn_from_held_out(pairs)

    mix = best_mix(pairs, by_counts, by_refinement, np.diff(held_out.rows.indptr), counts, workers)
    weights = mix.of(kept.values, refinement.weights())
    if is_many(kept.height) and not wanted.for_powerset:
        weights *= weights**2 * _curvatures(counted, refinement, sample) >= _LEAST_SALIENCY
    evidence = HeldOut(held_out, pairs, mix.of(by_counts, by_refinement))
    scorer = scorer_of(_valued(kept, weights), 0, workers)
    return finished(scorer, evidence, counts, tally.target, wanted, workers, CAUTIOUS)


def _curvatures(counted: CountedWeights, refinement: Refinement, sample: Sample) -> Array:
    """Return what dropping each weight would cost, per unit of its square and per time that scoring adds it."""
    counts = counted.counts
    if sample.holds_all(counts):
        return refinement.curvatures()
    # The pass has not met the other rows. For them, take it that the weight matters whenever its label is true.
    share_unseen, mean_square = 1 - sample.weights.sum() / counts.rows, counts.rows / (counts.stored or 1)
    return refinement.curvatures() + share_unseen * mean_square * counted.label_shares()


def _valued(pairs: Rows, values: Array) -> Rows:
    return pairs._replace(values=read_only(values))
