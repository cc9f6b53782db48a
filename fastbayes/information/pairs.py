"""Choose each label's most informative features from a count model's own statistics."""

import numpy as np

from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.counts import CountedPairs, Counts
from fastbayes._support.csr import make_csr
from fastbayes._support.threads import Workers
from fastbayes._support.top_k import best_entries
from fastbayes.information.joint import x_log_x


def most_informative(counts: Counts, label_totals: Array, overall: float, k: int, workers: Workers) -> CSR:
    """Return the counts of each label's k best pairs.

    The totals are of the model's events, rows or words. A pair's information is that between "the event is this
    feature" and "its row has this label".
    """

    def information(pairs: CountedPairs) -> Array:
        both = pairs.counts
        label = label_totals[pairs.labels]
        feature = counts.feature_totals[pairs.features]
        cells = [both, label - both, feature - both, overall - label - feature + both]
        margins = [feature, overall - feature]  # the label's margins are the same for all its pairs
        return x_log_x(cells).sum(axis=0) - x_log_x(margins).sum(axis=0)

    scores = counts.map_pairs(information, np.float64, workers)
    indptr, best = best_entries(scores.indptr, scores.values, k, workers)
    best.sort()
    return make_csr(indptr, scores.indices[best], counts.pairs.values[best], scores.n_columns)
