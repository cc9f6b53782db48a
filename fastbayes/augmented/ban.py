"""Naive Bayes augmented by a Bayesian network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastbayes._kernels.support.types import Array
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.errors import list_first
from fastbayes._support.graph import Graph, check_structure_argument
from fastbayes._support.limits import MAX_CELLS
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes.augmented.network import NetworkBayes
from fastbayes.augmented.scorers.network import NetworkScorer, family_sizes
from fastbayes.augmented.structure.edges import EdgeSearch
from fastbayes.augmented.structure.hill_climbing import CodedRows, check_searchable, climb, joint_keys
from fastbayes.augmented.structure.searching import SearchingLearner


@dataclass(frozen=True)
class NetworkLearner(SearchingLearner):
    """Searches for a graph unless one is given, and estimates its tables."""

    structure: Any
    max_parents: int

    def check(self) -> None:
        check_number("max_parents", self.max_parents, 0, whole=True)
        if self.structure is not None:
            if not isinstance(self.structure, Mapping):
                raise ValueError(f"structure must be {{feature: [parents]}}, not {self.structure!r:.60}")
            if self.max_parents != 2:
                raise ValueError("max_parents would do nothing: with a given structure there is no search")
            check_structure_argument(self.structure)
        super().check()

    def search(self, rows: CodedRows, summary: TrainingSummary, workers: Workers) -> Scorer:
        names = summary.columns.keys()
        if self.structure is None:
            check_searchable(len(names))
            search = EdgeSearch(rows, self.max_parents, workers)
            climb(search, workers)
            graph = Graph.of_edges(search.is_edge)
        else:
            graph = Graph.given(self.structure, names, "columns")
        sizes = family_sizes(rows.codebook.sizes, graph)
        if sizes.sum() * max(rows.n_classes, 8) > MAX_CELLS:
            family = list_first(names[f] for f in (sizes.argmax(), *graph.parents_of(int(sizes.argmax()))))
            raise ValueError(
                f"{family} have {sizes.max():,.0f} joint values: the tables would pass {MAX_CELLS:,} cells"
            )

        def count(feature: int, parents: Array) -> Array:
            family = np.r_[parents, feature]
            keys = joint_keys(rows.codes[family], rows.codebook.sizes[family], compact=False)
            return rows.by_class(*keys).reshape(-1, rows.codebook.sizes[feature], rows.n_classes)

        return NetworkScorer.of(rows.codebook, graph, count, self.smoothing, self.log_priors(summary))


@dataclass(eq=False, repr=False, kw_only=True)
class BAN(NetworkBayes):
    """Naive Bayes in which the features also form a graph without a cycle.

    ln P(x, k) = ln P(k) + sum over the features of ln P(x_f | parents of f, k). Edges are added greedily, while one
    improves the AIC.

    In a forest a missing or unseen value is summed out exactly. In any other graph its own factor is left out, and each
    of its children falls back on P(x_f | k).

    Parameters
    ----------
    max_parents : int, default 2
        Of a feature, beside the class.
    structure : {feature: [parents]}, optional
        A graph to use instead of a search, by name or position.
    alpha, n_bins, priors, n_jobs, verbose
        As in `TAN`, which also says how X is read.

    Examples
    --------
    The class says whether two switches differ, which neither shows alone.

    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]] * 10
    >>> y = ["same", "differ", "differ", "same"] * 10
    >>> BAN().fit(X, y).predict([[0, 1], [1, 1]]).tolist()
    ['differ', 'same']
    """

    alpha: float = 1.0
    max_parents: int = 2
    structure: Any = None
    n_bins: int | str = "auto"
    priors: ArrayLike | None = None
    n_jobs: int | None = None
    verbose: bool | int = False

    def _learner(self) -> NetworkLearner:
        return NetworkLearner(*self._shared_fields(), self.structure, self.max_parents)
