"""Folds for scikit-learn's model selection that suit many rare labels."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, check_random_state

from fastbayes._kernels.calibration.stratifying import deal_rows
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import from_scipy, read_only, to_scipy
from fastbayes._support.limits import MAX_FOLDS
from fastbayes._support.params import check_number
from fastbayes._targets.encoding import encode_labels

__all__ = ["StratifiedLabelKFold"]

_MOST_PASSES = 10


class StratifiedLabelKFold(BaseCrossValidator):
    """Folds that spread each label evenly, and have about as many rows each.

    Rows are dealt to the fold where their labels are scarcest, those with the rarest labels first, and are then moved
    while that makes the folds more even. Y stays sparse.

    Parameters
    ----------
    n_splits : int, default 5
        From 2 to 100.
    random_state : int, RandomState or None, default 0
        It orders the rows whose labels are equally rare.

    Examples
    --------
    >>> tags = [["bread"], ["bread"], ["meat"], ["meat"]]
    >>> [[tags[row] for row in test] for _, test in StratifiedLabelKFold(2).split(tags, tags)]
    [[['bread'], ['meat']], [['bread'], ['meat']]]
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(self, n_splits: int = 5, random_state: Any = 0) -> None:
        check_number("n_splits", n_splits, 2, MAX_FOLDS, whole=True)
        self.n_splits = n_splits
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield the training rows and the test rows of each fold.

        Parameters
        ----------
        X : anything with a row for each of y's
        y : lists of tags, a sparse or dense 0/1 matrix, or classes
        groups : array of shape (n_rows,), optional
            Rows with equal values, such as copies of one text, stay in one fold.

        Yields
        ------
        train, test : integer arrays
        """
        if y is None:
            raise ValueError("StratifiedLabelKFold needs y, whose labels it spreads")
        check_consistent_length(X, y, groups)
        labels = encode_labels(y)[1]
        group_of = np.arange(labels.n_rows) if groups is None else _numbered(groups)
        if (n_groups := group_of.max(initial=-1) + 1) < self.n_splits:
            what = "rows" if groups is None else "groups"
            raise ValueError(f"n_splits={self.n_splits} needs at least so many {what}, but there are {n_groups}")
        folds = _folds_of(_by_group(labels, group_of), self.n_splits, check_random_state(self.random_state))[group_of]
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds.

        Parameters
        ----------
        X, y, groups : not used
        """
        return self.n_splits


def _numbered(groups: Any) -> Array:
    import pandas as pd

    numbers = pd.factorize(pd.Series(list(groups), dtype=object))[0]
    if len(numbers) != len(groups) or numbers.min(initial=0) < 0:
        raise ValueError("groups must hold one value for each row, and none may be missing")
    return numbers


def _by_group(labels: CSR, group_of: Array) -> CSR:
    """Count each group's labels. A last label, which every row has, stands for the size of a fold."""
    n_rows = labels.n_rows
    members = sp.csr_array((np.ones(n_rows), (group_of, np.arange(n_rows))))
    with_size = sp.hstack([to_scipy(labels), sp.csr_array(np.ones((n_rows, 1)))], "csr")
    return from_scipy((members @ with_size).sorted_indices())


def _folds_of(labels: CSR, n_splits: int, random: np.random.RandomState) -> Array:
    totals = np.bincount(labels.indices, labels.values)
    # At this price, the folds' sizes differ by at most about the root of the number of rows.
    prices = 1 / np.maximum(np.append(totals[:-1], np.sqrt(totals[-1])), 1)
    rarest = np.minimum.reduceat(totals[labels.indices], labels.indptr[:-1])
    order = np.lexsort((random.permutation(labels.n_rows), rarest))
    counts, folds = np.zeros((labels.n_columns, n_splits)), np.full(labels.n_rows, -1)
    for _ in range(_MOST_PASSES):
        if not deal_rows(labels, read_only(prices), read_only(order), counts, np.empty(n_splits), folds):
            break
    return folds
