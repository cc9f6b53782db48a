"""A feature that is in most rows, such as markup, counts for less. Otherwise a row without it would seem strange."""

import numpy as np

from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import to_scipy
from fastbayes._support.types import SparseMatrix

_FULL_IDF = 0.35  # a feature in more than e ** -0.35 of the rows, or 70 %, is common
_LEAST_FACTOR = 0.1  # below this, a feature is dropped, and so adds nothing to a row's number of features
_FEWEST_ROWS = 100
# X is a table and no text if a tenth of its features are each in a fifth of the rows. Its full columns are of use.
_TABLE_FEATURES = 0.1
_TABLE_ROWS = 0.2
_FEWEST_ROWS_OF_A_LABEL = 10
_LEAST_SHARE_OF_A_LABEL = 0.001  # bounds the number of labels that are compared with each common feature


def damping_factors(presence: SparseMatrix, n_rows_with: Array, labels: CSR) -> Array:
    """Return a factor from 0 to 1 for each feature. `presence` is 1 where a row has a feature."""
    n_rows = labels.n_rows
    is_table = np.count_nonzero(n_rows_with > _TABLE_ROWS * n_rows) > _TABLE_FEATURES * len(n_rows_with)
    if n_rows < _FEWEST_ROWS or is_table:
        return np.ones(len(n_rows_with))
    factors = np.minimum(1, np.log((n_rows + 1) / (n_rows_with + 1)) / _FULL_IDF)
    common = np.flatnonzero(factors < 1)
    # A common feature is no markup if a label comes and goes with it.
    factors[common] = np.maximum(factors[common], _explained_shares(presence[:, common], n_rows_with[common], labels))
    return factors * (factors >= _LEAST_FACTOR)


def _explained_shares(presence: SparseMatrix, n_rows_with: Array, labels: CSR) -> Array:
    """Return each feature's largest squared correlation with a label that is not rare."""
    n = labels.n_rows
    sizes = np.bincount(labels.indices, minlength=labels.n_columns).astype(np.float64)
    compared = np.flatnonzero(sizes >= max(_FEWEST_ROWS_OF_A_LABEL, _LEAST_SHARE_OF_A_LABEL * n))
    both = (to_scipy(labels)[:, compared].T.astype(np.float64) @ presence).toarray()
    sizes = sizes[compared, None]
    variances = sizes * (n - sizes) * n_rows_with * (n - n_rows_with)
    return ((n * both - sizes * n_rows_with) ** 2 / np.maximum(variances, 1)).max(axis=0, initial=0)
