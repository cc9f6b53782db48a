"""Pick features one at a time, each by what it adds to those before: mRMR and CMIM.

Neither score can exceed a feature's relevance. So only a pool of the most relevant features is scored, and it is
widened if a pick scores no more than a feature outside might. The picks are those of a search among all features.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import islice

import numpy as np

from fastbayes._kernels.support.types import Array
from fastbayes._support.threads import Workers
from fastbayes._targets.encoding import encode_labels
from fastbayes.information.problem import Problem

_DECIMALS = 10  # scores that differ by rounding alone are tied
_WIDENING = 4


def ranked(relevance: Array) -> Array:
    return np.argsort(-relevance.round(_DECIMALS), kind="stable")


def picked_greedily(problem: Problem, relevance: Array, k: int, method: str) -> Array:
    """Return k features in the order of their picking."""
    order = ranked(relevance)
    quiet = problem._replace(workers=Workers(problem.workers.n_jobs))
    size = int(k)
    while True:
        size *= _WIDENING
        pool = np.sort(order[:size])
        best_outside = relevance[order[size]].round(_DECIMALS) if size < len(order) else -np.inf
        picks = _picks(quiet.of_features(pool), relevance[pool], method, best_outside)
        picked = list(problem.workers.counted(islice(picks, k), "selecting", "feature", k))
        if len(picked) == k:
            return pool[picked]


def _picks(problem: Problem, relevance: Array, method: str, bar: float) -> Iterator[int]:
    """Yield the best feature that is left, for as long as it scores above `bar`."""
    scores = relevance.copy()
    redundancy = np.zeros_like(relevance)
    picked = list[int]()
    while (rounded := scores.round(_DECIMALS)).max() > bar:
        picked.append(int(rounded.argmax()))
        yield picked[-1]
        values = _values_of(problem, picked[-1])
        if method == "mrmr":
            target, labels = encode_labels(values)
            redundancy += problem._replace(target=target, labels=labels).counted().relevance()
            scores = relevance - redundancy / len(picked)
        else:
            np.minimum(scores, _relevance_given(problem, values), out=scores)
        scores[picked] = -np.inf


def _values_of(problem: Problem, feature: int) -> Array:
    """Return a feature's level in each row, or 0."""
    rows, offsets = problem.levels
    entries = np.flatnonzero((rows.indices >= offsets[feature]) & (rows.indices < offsets[feature + 1]))
    values = np.zeros(rows.n_rows, np.int64)
    values[np.searchsorted(rows.indptr, entries, side="right") - 1] = rows.indices[entries] - offsets[feature] + 1
    return values


def _relevance_given(problem: Problem, values: Array) -> Array:
    """I(f; y | s) is the mean of I(f; y) over the groups of rows with one value of s."""
    groups = (group for group in problem.by_value(values) if group.weights.any())
    terms = (group.weights.sum() * group.counted().relevance() for group in groups)
    return reduce(np.add, terms) / problem.weights.sum()
