"""Turn weights that are listed label by label into a table that is read feature by feature."""

import numpy as np

from fastbayes._kernels.support.csr import first_at_least, row_of
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import Array, Rows, Table


@kernel
def count_by_feature(weights: Rows, counts: Array) -> None:
    """Add to each feature's entry of `counts` its number of values other than zero."""
    for j in range(len(weights.indices)):
        counts[weights.indices[j]] += weights.values[j] != 0


@helper
def _add_label(weights: Rows, label: int, start: int, stop: int, cursor: Array, table: Table) -> None:
    features, values = row_of(weights, label)
    for j in range(first_at_least(features, start), len(features)):
        feature = features[j]
        if feature >= stop:
            break
        if table.dense_row[feature] >= 0:
            table.dense[table.dense_row[feature], label] += values[j]
        elif values[j] != 0:
            table.sparse.indices[cursor[feature]] = label
            table.sparse.values[cursor[feature]] = values[j]
            cursor[feature] += 1


@kernel
def fill_table(
    parts: tuple[Rows, ...], label_factors: Array, start: int, stop: int, cursor: Array, table: Table
) -> None:
    """Write features `start` to `stop` of the sum of `parts` (labels x features) into `table`, whose `dense` is zero.

    `cursor` starts as a copy of `table.sparse.indptr`.
    """
    for label in range(table.sparse.width):
        for weights in parts:
            _add_label(weights, label, start, stop, cursor, table)

    # The parts of a weight are large and mostly cancel. Adding them up here keeps that rounding out of the scores.
    for feature in range(start, stop):
        if table.dense_row[feature] >= 0:
            row = table.dense[table.dense_row[feature]]
            for k in range(len(label_factors)):
                factor = np.float64(table.factors[feature, k])
                for label in range(label_factors.shape[1]):
                    row[label] += factor * label_factors[k, label]
