"""Feature selection by mutual information.

mRMR and CMIM pick features one at a time, each by what it adds to those before. Neither score can exceed a feature's
relevance. So only a pool of the most relevant features is scored, and it is widened if a pick scores no more than a
feature outside might. The picks are those of a search among all features.
"""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import reduce
from itertools import islice
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fastbayes._inputs.columns import as_dataframe
from fastbayes._inputs.masks import masked_as_missing
from fastbayes._inputs.matrices import check_csr
from fastbayes._kernels.support.types import Array
from fastbayes._support.params import check_choice, check_number
from fastbayes._support.threads import Workers
from fastbayes._targets.encoding import encode_labels
from fastbayes.information.problem import Problem, as_numbers, encode_target

_DECIMALS = 10  # scores that differ by rounding alone are tied
_WIDENING = 4


@dataclass(eq=False, repr=False)
class InformationSelector(SelectorMixin, BaseEstimator):
    """Keep the k features that say most about the target. With many labels, information is summed over them.

    Parameters
    ----------
    k : int
        The number of features to keep; all of them if there are fewer.
    method : {"max_relevance", "mrmr", "cmim"}, default "max_relevance"
        "max_relevance" ranks the features by I(f; y). The others pick one at a time, and avoid what the chosen
        features s already say: "mrmr" by I(f; y) less the mean of I(f; s), and "cmim" by the least of I(f; y) and all
        I(f; y | s). Ties go to the first column.
    discretize : {"auto", "presence", "categories", "bins"}, default "auto"
        As in `mutual_information`.
    n_jobs : int, optional
        Threads. None and -1 mean every core.
    verbose : bool, default False
        Show progress bars.

    Attributes
    ----------
    scores_ : array of shape (n_features,)
        I(f; y), in nats.
    selected_ : array of shape (k,)
        The columns that are kept, in the order in which they were picked.

    Examples
    --------
    The second column alone tells the classes apart.

    >>> X = [[1, 0, 1], [0, 0, 1], [1, 1, 1], [0, 1, 1]]
    >>> InformationSelector(k=1).fit(X, ["a", "a", "b", "b"]).get_support().tolist()
    [False, True, False]
    """

    k: int
    _: KW_ONLY
    method: str = "max_relevance"
    discretize: str = "auto"
    n_jobs: int | None = None
    verbose: bool | int = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the features.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        y : classes, lists of tags or a 0/1 matrix, as in `mutual_information`
        sample_weight : array of shape (n_rows,), optional

        Returns
        -------
        self
        """
        check_number("k", self.k, 1, whole=True)
        check_choice("method", self.method, ("max_relevance", "mrmr", "cmim"))
        if y is None:
            raise ValueError("InformationSelector requires y to be passed, but the target y is None")
        (matrix, nominal) = as_numbers(X)
        workers = Workers(self.n_jobs, self.verbose)
        encoded = encode_target(y, matrix.shape[0])
        problem = Problem.of(matrix, nominal, encoded, self.discretize, sample_weight, workers)
        relevance = problem.counted().relevance()
        k = min(self.k, matrix.shape[1])
        if self.method == "max_relevance":
            selected = _ranked(relevance)[:k]
        else:
            selected = _picked_greedily(problem, relevance, k, self.method)
        validate_data(self, X, skip_check_array=True)  # records the number and names of the features
        self.scores_ = relevance
        self.selected_ = selected
        return self

    def transform(self, X: Any) -> Any:
        """Return the kept columns, in their order in X. A dataframe stays one.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)

        Returns
        -------
        X_kept : matrix or dataframe of shape (n_rows, n_kept)
        """
        check_is_fitted(self)
        frame = as_dataframe(X)
        if frame is not None:
            validate_data(self, X, skip_check_array=True, reset=False)
            return frame[:, self.get_support(indices=True).tolist()].to_native()
        if sp.issparse(X):
            check_csr(X, Workers(self.n_jobs), allow_nan=True)  # SciPy trusts the indices as our kernels do
        if getattr(X, "shape", None) == (0, len(self.scores_)):  # which scikit-learn refuses
            return (X.tocsr() if sp.issparse(X) else X)[:, self.get_support()]
        return super().transform(masked_as_missing(X))

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.isin(np.arange(len(self.scores_)), self.selected_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _ranked(relevance: Array) -> Array:
    return np.argsort(-relevance.round(_DECIMALS), kind="stable")


def _picked_greedily(problem: Problem, relevance: Array, k: int, method: str) -> Array:
    """Return k features in the order of their picking."""
    order = _ranked(relevance)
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
