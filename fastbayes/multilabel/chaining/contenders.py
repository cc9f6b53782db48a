"""Find a textbook chain's labels above their thresholds, without visiting the labels that cannot be."""

import numpy as np
from scipy.special import logit

from fastbayes._kernels.chains.contenders import ChainParameters, Contenders, chain_above
from fastbayes._kernels.chains.iteration import Walk
from fastbayes._kernels.support.types import BLOCK, CSR, Array
from fastbayes._scoring.selection import BlockMaxPruning, collected
from fastbayes._support.csr import read_only, stack, with_ordered_indices
from fastbayes._support.threads import Spares, Workers, split_tapering
from fastbayes.multilabel.chaining.couplings import Couplings

_MARGIN = 1e-3  # far more than the sums round by, so that no contender is missed


def above_among_contenders(
    base: BlockMaxPruning, couplings: Couplings, walk: Walk, rows: CSR, thresholds: Array, workers: Workers
) -> tuple[CSR, Array]:
    """Return the probabilities above the thresholds, and the rows that were skipped."""
    thresholds = read_only(thresholds)
    floors = _floors(couplings, walk, thresholds)
    by_floor = np.argsort(floors).astype(np.uint32)
    chain = ChainParameters(
        walk, couplings.indexed, couplings.first_bias, floors[by_floor], by_floor, couplings.reaches
    )
    model = *base.model, chain, couplings.unpaired
    spares = Spares(lambda: _new_contenders(len(floors), couplings.n_groups))
    is_skipped = np.zeros(rows.n_rows, bool)

    def score(start: int, stop: int) -> CSR:
        memory = base.memory_for(rows, start, stop)

        def fill(first: int, out: CSR) -> int:
            with spares.borrowed() as contenders:
                return chain_above(*model, rows, first, *memory, contenders, is_skipped[first:], thresholds, out)

        return collected(fill, start, stop, thresholds)

    spans = split_tapering(rows.indptr, 5 + len(floors) / 30, 1000 + len(floors) / 5, workers.threads)
    return with_ordered_indices(stack(workers.map(score, spans, "scoring"))), np.flatnonzero(is_skipped)


def _floors(couplings: Couplings, walk: Walk, thresholds: Array) -> Array:
    """Return the base score at or below which each label, while all others are off, is neither on nor reported."""
    lowest_cuts = np.minimum(walk.cuts, logit(np.minimum(thresholds, 1 - 1e-12)))
    highest_bias = couplings.first_bias + (np.maximum(couplings.later_bias, 0) if walk.max_cycles > 1 else 0)
    return lowest_cuts - highest_bias - _MARGIN


def _new_contenders(size: int, n_groups: int) -> Contenders:
    return Contenders(
        labels=np.empty(size, np.uint32),
        ranks=np.empty(size, np.int64),
        field=np.empty(size),
        conditionals=np.empty(size),
        is_on=np.empty(size, bool),
        shared=np.empty(n_groups),
        is_finished=np.empty(size // BLOCK + 1, bool),
    )
