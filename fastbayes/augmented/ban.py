"""Naive Bayes augmented by a Bayesian network."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core.errors import sample_of
from .._core.graph import Graph, check_structure_argument
from .._core.limits import MAX_CELLS
from .._core.scorer import Scorer
from .._core.settings import check_number
from .._core.state import Tally
from .._core.threads import Workers
from .._kernels.layout import Array
from ..information.joint import x_log_x
from .discrete import NetworkModel, SearchedModel
from .network_scorer import NetworkScorer, family_sizes
from .search import Coded, check_searchable, climb, counted, joint_keys, weigh_all


class BAN(NetworkModel, SearchedModel):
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
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        max_parents: int = 2,
        structure: Any = None,
        n_bins: int | str = "auto",
        priors: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.alpha = alpha
        self.max_parents = max_parents
        self.structure = structure
        self.n_bins = n_bins
        self.priors = priors
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_settings(self) -> None:
        check_number("max_parents", self.max_parents, 0, whole=True)
        if self.structure is not None:
            if not isinstance(self.structure, Mapping):
                raise ValueError(f"structure must be {{feature: [parents]}}, not {self.structure!r:.60}")
            if self.max_parents != 2:
                raise ValueError("max_parents would do nothing: with a given structure there is no search")
            check_structure_argument(self.structure)
        super()._check_settings()

    def _search(self, rows: Coded, tally: Tally, workers: Workers) -> Scorer:
        names = tally.columns.keys()
        if self.structure is None:
            check_searchable(len(names))
            climb(search := _EdgeSearch(rows, self.max_parents, workers), workers)
            graph = Graph.of_edges(search.is_edge)
        else:
            graph = Graph.given(self.structure, names, "columns")
        sizes = family_sizes(rows.codebook.sizes, graph)
        if sizes.sum() * max(rows.n_classes, 8) > MAX_CELLS:
            family = sample_of(names[f] for f in (sizes.argmax(), *graph.parents_of(int(sizes.argmax()))))
            raise ValueError(
                f"{family} have {sizes.max():,.0f} joint values: the tables would pass {MAX_CELLS:,} cells"
            )

        def count(feature: int, parents: Array) -> Array:
            family = np.r_[parents, feature]
            keys = joint_keys(rows.codes[family], rows.codebook.sizes[family], compact=False)
            return rows.by_class(*keys).reshape(-1, rows.codebook.sizes[feature], rows.n_classes)

        return NetworkScorer.of(rows.codebook, graph, count, self._smoothing(), self._log_priors(tally))


class _EdgeSearch:
    """A move adds an edge. It changes only its child's gains, so the others are kept."""

    def __init__(self, rows: Coded, max_parents: int, workers: Workers) -> None:
        self.rows, self.max_parents, self.workers, n_features = rows, max_parents, workers, len(rows.codes)
        self.is_edge, self.reaches = np.zeros((n_features, n_features), bool), np.eye(n_features, dtype=bool)
        self.into = np.column_stack([self._gains_into(child) for child in range(n_features)])

    def gains(self) -> Array:
        return np.where(self.reaches.T, 0, self.into).ravel()

    def make(self, move: int) -> None:
        parent, child = divmod(move, len(self.is_edge))
        self.is_edge[parent, child] = True
        self.reaches[self.reaches[:, parent]] |= self.reaches[child]
        self.into[:, child] = self._gains_into(child)

    def _gains_into(self, child: int) -> Array:
        rows, sizes, parents = self.rows, self.rows.codebook.sizes, np.flatnonzero(self.is_edge[:, child])
        gains, total = np.zeros(len(sizes)), rows.weights.sum()
        if len(parents) >= self.max_parents:
            return gains
        family = np.r_[parents, child]
        keys, n_keys = joint_keys(
            np.vstack([rows.classes, rows.codes[family]]), np.r_[rows.n_classes, sizes[family]], compact=False
        )
        parameters = n_keys // sizes[child] * (sizes[child] - 1.0) * (sizes - 1)
        # No edge gains more than the child's entropy, so one that costs more needs no table.
        is_possible = (parameters > 0) & (parameters < total * np.log(sizes[child])) & (n_keys * sizes < MAX_CELLS / 8)
        is_possible[family] = False

        def weigh(parent: int) -> float:
            table = counted(keys, n_keys, rows.codes[parent], sizes[parent], rows.weights)
            table = table.reshape(-1, sizes[child], sizes[parent])
            gain = (
                x_log_x(table).sum()
                - x_log_x(table.sum(axis=1)).sum()
                - x_log_x(table.sum(axis=2)).sum()
                + x_log_x(table.sum(axis=(1, 2))).sum()
            )
            return (gain - parameters[parent]) / total

        gains[is_possible] = weigh_all(weigh, np.flatnonzero(is_possible).tolist(), 2 * len(keys), self.workers)
        return gains
