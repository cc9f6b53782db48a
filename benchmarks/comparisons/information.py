"""Mutual information. scikit-learn's time hardly depends on the number of non-zeros, while ours follows it."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy.sparse as sp
from sklearn.feature_selection import mutual_info_classif

import fastbayes as fb

from .measure import Row, agree, race


def run() -> Iterator[Row]:
    counts, Y = fb.datasets.make_corpus(50_000, 500, 20, tags=1)
    matrices = {f"0/1, {share:.0%} filled": binary_features(share) for share in (0.01, 0.05)}
    for name, X in (matrices | {"word counts, 12% filled": counts}).items():
        yield race(
            f"Mutual information, 50,000 x 500 x 20 classes; {name}",
            "mutual_info_classif",
            partial(fb.mutual_information, X, Y.indices),
            partial(mutual_info_classif, X, Y.indices, discrete_features=True),
            partial(agree, tolerance=1e-9),
            1500,
        )


def binary_features(share: float) -> sp.csr_array:
    return sp.csr_array(np.random.default_rng(0).random((50_000, 500)) < share, dtype=np.float64)
