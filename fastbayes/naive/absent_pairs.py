"""The one term of a Bernoulli weight that is dense: the rows with neither the label nor the feature.

For a label and a feature that never occur together it is ln(max(m - T, 0) + alpha), where m rows lack the label and T
have the feature. With N = rows + alpha, and p and q the odds of the label and of the feature, that equals

    ln(m + alpha) + ln(1 - T / N) + ln(1 - p q)

For all but a few common labels and features p q is tiny, and four terms of the series of ln(1 - p q) give it to better
than float32. Each is a product of a feature's part and a label's, so no features x labels table is needed, whatever
the weights. The common labels and features are listed in full.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from fastbayes._kernels.support.types import Array
from fastbayes._support.types import SparseMatrix

_TERMS = 4
_COMMON_LABEL, _COMMON_FEATURE = 1 / 3, 1 / 17  # shares of the rows; below both, p q < 1/32 and the error < 1e-8


class LogNeither(NamedTuple):
    """The term is ln(m + alpha) + `of_feature` + the sum of `products` + `remainder`."""

    of_feature: Array
    products: list[tuple[Array, Array]]
    remainder: SparseMatrix  # float32 CSR, labels x features
    label_sums: Array  # the whole term, summed over the features


def expand_log_neither(without_label: Array, with_feature: Array, rows: float, alpha: float) -> LogNeither:
    label_share = (rows - without_label) / (rows + alpha)
    feature_share = with_feature / (rows + alpha)
    common_label = label_share > _COMMON_LABEL
    common_feature = feature_share > _COMMON_FEATURE
    label_share[common_label] = 0
    feature_share[common_feature] = 0
    p = label_share / (1 - label_share)
    q = feature_share / (1 - feature_share)
    of_feature = np.log1p(-feature_share)
    products = [(-(q**k) / k, p**k) for k in range(1, _TERMS + 1)]
    label_sums = len(q) * np.log(without_label + alpha) + of_feature.sum()
    label_sums += sum(feature_part.sum() * label_part for feature_part, label_part in products)

    def listed(labels: Array, features: Array) -> SparseMatrix:
        m = without_label[labels, None]
        values = np.log((np.maximum(m - with_feature[features], 0) + alpha) / (m + alpha)) - of_feature[features]
        label_sums[labels] += values.sum(axis=1)
        lengths = np.zeros(len(p) + 1, np.int64)
        lengths[labels + 1] = len(features)
        indptr = np.cumsum(lengths).astype(np.int32 if values.size < 2**31 else np.int64)
        arrays = values.astype(np.float32).ravel(), np.tile(features.astype(np.int32), len(labels)), indptr
        return sp.csr_array(arrays, shape=(len(p), len(q)))

    remainder = listed(np.flatnonzero(common_label), np.flatnonzero(with_feature))
    remainder += listed(np.flatnonzero(~common_label), np.flatnonzero(common_feature))
    return LogNeither(of_feature, products, remainder, label_sums)
