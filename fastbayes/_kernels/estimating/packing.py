"""Turn weights that are listed label by label into a table that is read feature by feature."""

import numpy as np

from fastbayes._kernels.support.csr import first_at_least, row_of
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import CSR, Array, PackedWeights


@kernel
def count_by_feature(features: Array, values: Array, counts: Array) -> None:
    """Add to each feature's entry of `counts` its number of values other than zero."""
    for j in range(len(features)):
        counts[features[j]] += values[j] != 0


@helper
def _add_label(weights: CSR, label: int, start: int, stop: int, cursor: Array, packed: PackedWeights) -> None:
    features, values = row_of(weights, label)
    for j in range(first_at_least(features, start), len(features)):
        feature = features[j]
        if feature >= stop:
            break
        if packed.dense_row[feature] >= 0:
            packed.dense[packed.dense_row[feature], label] += values[j]
        elif values[j] != 0:
            packed.sparse.indices[cursor[feature]] = label
            packed.sparse.values[cursor[feature]] = values[j]
            cursor[feature] += 1


@kernel
def fill_packed_weights(
    parts: tuple[CSR, ...], label_factors: Array, start: int, stop: int, cursor: Array, packed: PackedWeights
) -> None:
    """Write features `start` to `stop` of the sum of `parts` (labels x features) into `packed`, whose `dense` is zero.

    `cursor` starts as a copy of `packed.sparse.indptr`.
    """
    for label in range(packed.sparse.n_columns):
        for weights in parts:
            _add_label(weights, label, start, stop, cursor, packed)

    # The parts of a weight are large and mostly cancel. Adding them up here keeps that rounding out of the scores.
    for feature in range(start, stop):
        if packed.dense_row[feature] >= 0:
            row = packed.dense[packed.dense_row[feature]]
            for k in range(len(label_factors)):
                factor = np.float64(packed.factors[feature, k])
                for label in range(label_factors.shape[1]):
                    row[label] += factor * label_factors[k, label]
