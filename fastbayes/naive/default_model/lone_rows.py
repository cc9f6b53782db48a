"""A label with one distinct row would have a weight for nearly every word of that row.

Anyone with the model and a list of words could then read the row. So such a label keeps only a few of them.
"""

import numpy as np

from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.summary import OddRows
from fastbayes._support.csr import offsets_of, places_in_rows, take_rows, to_scipy
from fastbayes._support.threads import Workers, split
from fastbayes._support.top_k import best_entries

_MOST_FEATURES = 3  # beside those of the label's name
_ROUNDING = 1e-5


def revealing_pairs(counts: Counts, information: Array, labels: Array, names: CSR | None, workers: Workers) -> Array:
    """Return the places of the counted pairs that must get no weight. The most informative ones are spared."""
    pairs = counts.pairs

    def of_range(start: int, stop: int) -> Array:
        some = labels[start:stop]
        indptr, places = places_in_rows(pairs, some)
        if names is not None:
            own = to_scipy(CSR(indptr, pairs.indices[places], places + 1, pairs.n_columns))
            unnamed = own - own.multiply(to_scipy(take_rows(names, some)) > 0)
            indptr, places = unnamed.indptr.astype(np.int64), unnamed.data - 1
        return np.delete(places, best_entries(indptr, information[places].astype(float), _MOST_FEATURES, Workers(1))[1])

    return np.concatenate(workers.map(of_range, split(offsets_of(np.diff(pairs.indptr)[labels]), 20)))


def labels_of_one_row(counts: Counts, squares: Array, odd_rows: OddRows) -> Array:
    """Rows have length 1, so their weighted sum is as long as their weight only if they are all equal.

    `squares` has the squared length of each label's sum, without its name.
    """
    weights = counts.label_weights - odd_rows.wordless_weights
    if odd_rows.names is not None:
        weights = weights - (np.diff(odd_rows.names.indptr) > 0)
    return np.flatnonzero(squares >= weights**2 * (1 - _ROUNDING))
