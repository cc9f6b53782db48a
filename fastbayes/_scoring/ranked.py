"""The best labels and those above their thresholds in one pass, for the scorers that have a fast top-k."""

import numpy as np

from fastbayes._inputs.dense import select_rows
from fastbayes._inputs.encoders import Rows
from fastbayes._inputs.raw import RawInput
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.scorer import Scorer
from fastbayes._support.csr import make_csr, offsets_of, with_ordered_indices, with_rows_replaced
from fastbayes._support.threads import Workers

_MORE_THAN_MOST_ROWS_HAVE = 12


def best_and_above_by_top_k(
    scorer: Scorer, rows: Rows, k: int, thresholds: Array, workers: Workers
) -> tuple[Array, CSR]:
    """Pick from each row's few best labels. Only a row that may have more above a threshold is scored again."""
    labels, probabilities = scorer.top_k(rows, max(k, _MORE_THAN_MOST_ROWS_HAVE), workers)
    is_on = probabilities > thresholds[labels]
    n_labels = len(thresholds)
    on = make_csr(offsets_of(is_on.sum(axis=1)), labels[is_on], probabilities[is_on], n_labels)
    if labels.shape[1] < n_labels and len(crowded := np.flatnonzero(probabilities[:, -1] > thresholds.min())):
        on = with_rows_replaced(on, crowded, scorer.above(select_any_rows(rows, crowded), thresholds, workers))
    return labels[:, :k], with_ordered_indices(on)


def select_any_rows(rows: Rows, which: Array) -> Rows:
    """Take some rows, whether they are encoded or left as they were for another classifier."""
    return rows.taken(which) if isinstance(rows, RawInput) else select_rows(rows, which)
