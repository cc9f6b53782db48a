"""Tree-augmented naive Bayes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastbayes._base.explanations import feature_contributions
from fastbayes._inputs.columns import Columns
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.graph import positions_among
from fastbayes._support.params import check_choice
from fastbayes._support.threads import Workers
from fastbayes._support.types import ColumnKey, Label, Matrix
from fastbayes._targets.target import Target
from fastbayes.augmented.category_pairs import PairCounts, pair_gains
from fastbayes.augmented.discrete import DiscreteLearner
from fastbayes.augmented.network import NetworkBayes
from fastbayes.augmented.scorers.network import NetworkScorer
from fastbayes.information.chow_liu import maximum_forest


@dataclass(frozen=True)
class TreeLearner(DiscreteLearner):
    """Finds the forest of greatest conditional mutual information, and estimates its tables."""

    criterion: str
    root: ColumnKey | None

    def why_no_explain(self) -> None:
        """The scores are a sum over the features' factors."""

    def check(self) -> None:
        check_choice("criterion", self.criterion, ("loglik", "aic", "bic"))
        if not (self.root is None or np.isscalar(self.root)):
            raise ValueError(f"root must be a column's name or position, not {self.root!r:.60}")
        super().check()

    def check_data(self, columns: Columns, target: Target) -> None:
        self._root_among(columns)
        super().check_data(columns, target)

    def _root_among(self, columns: Columns) -> int:
        return 0 if self.root is None else int(positions_among([self.root], columns.keys(), "root", "columns")[0])

    def estimate(self, summary: TrainingSummary, workers: Workers) -> FittedParameters:
        pairs = summary.statistics_as(PairCounts)
        pairs.require_weight()
        codebook, counts = pairs.of_seen()
        cells = codebook.cells
        free = codebook.sizes - 1
        cost = {"loglik": 0, "aic": 1, "bic": np.log(max(pairs.total_weight, 1)) / 2}[self.criterion]
        gains = pair_gains(counts, cells) - cost * np.count_nonzero(pairs.label_weights) * np.outer(free, free)
        edges = np.triu_indices(len(free), 1)
        graph = maximum_forest(len(free), *edges, gains[edges] / pairs.total_weight, self._root_among(summary.columns))

        def count(feature: int, parents: Array) -> Array:
            own = slice(*cells[feature : feature + 2])
            if not len(parents):
                return np.einsum("kii->ik", counts[:, own, own])[None]
            return counts[:, slice(*cells[parents[0] : parents[0] + 2]), own].transpose(1, 2, 0)

        return FittedParameters(NetworkScorer.of(codebook, graph, count, self.smoothing, self.log_priors(summary)))


@dataclass(eq=False, repr=False, kw_only=True)
class TAN(NetworkBayes):
    """Naive Bayes in which each feature may also depend on one other (Friedman, Geiger and Goldszmidt, 1997).

    ln P(x, k) = ln P(k) + sum over the features of ln P(x_f | x_parent, k). The tree is Chow and Liu's: that with the
    most mutual information between neighbours, given the class. A missing or unseen value is summed out exactly.

    X may be a dataframe. Nominal columns are categories, and so are whole numbers from 0 to 32, or to `n_bins` if that
    is given. Other numbers are put in bins, and then there is no further `partial_fit` or `merge`.

    Parameters
    ----------
    alpha : float, default 1.0
        The pseudo-count of every cell.
    criterion : {"loglik", "aic", "bic"}, default "loglik"
        The last two charge an edge for its parameters, and so may leave a forest.
    root : a column's name or position, optional
        The default is each tree's first column.
    n_bins : "auto" or int, default "auto"
        Bins hold about equally many rows. "auto" is the cube root of the rows, from 2 to 32.
    priors : "uniform" or array of shape (n_classes,), optional
        The default is the class frequencies, smoothed by `alpha`.
    n_jobs : int, optional
        Threads. None and -1 mean every core.
    verbose : bool, default False
        Show progress bars.

    Examples
    --------
    The class says whether two switches differ, which neither shows alone.

    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]] * 10
    >>> y = ["same", "differ", "differ", "same"] * 10
    >>> TAN().fit(X, y).predict([[0, 1], [1, 1]]).tolist()
    ['differ', 'same']
    """

    alpha: float = 1.0
    criterion: str = "loglik"
    root: Any = None
    n_bins: int | str = "auto"
    priors: ArrayLike | None = None
    n_jobs: int | None = None
    verbose: bool | int = False

    def explain(self, X: Any, label: Label) -> tuple[Matrix, Array]:
        """Split the log-odds of one class among the features of each row.

        A feature's contribution is ln P(value | parent, class), less the same under the row's strongest other class.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        label : a value of `classes_`

        Returns
        -------
        contributions : `csr_array` if X is sparse, else an array, of shape (n_rows, n_features)
            A value whose parent is missing is taken by itself.
        remainder : array of shape (n_rows,)
            The prior and all else. With a row's contributions, it sums to the log-odds.
        """
        return feature_contributions(self, X, label)

    def _learner(self) -> TreeLearner:
        return TreeLearner(*self._shared_fields(), self.criterion, self.root)
