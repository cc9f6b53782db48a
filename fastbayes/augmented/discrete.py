"""What the models of dependent categories share: how a table becomes categories, smoothing, and priors."""

from abc import abstractmethod
from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

from fastbayes._base.bayes_classifier import GenerativeClassifier
from fastbayes._base.classifier import Reader
from fastbayes._base.state import State
from fastbayes._inputs.bins import automatic_bins, bin_edges, check_n_bins
from fastbayes._inputs.categories import dense_copy, read_nominal, with_plan
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import Features, check_measurements, dense_blocks, split_rows
from fastbayes._kernels.scoring.networks import find_irregular
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.category_counts import CategoryCounts
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.limits import MAX_DEPENDENT_FEATURES, check_memory
from fastbayes._support.lookup import find
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes._targets.encoding import encode_labels
from fastbayes.augmented.category_pairs import PairCounts
from fastbayes.augmented.scorers.codebook import Codebook
from fastbayes.augmented.scorers.network import NetworkScorer
from fastbayes.augmented.structure.hill_climbing import CodedRows
from fastbayes.naive.discrete import LEAST_ALPHA

_LARGEST_CATEGORY = 32  # as many as there are automatic bins at most


class DiscreteBayes(GenerativeClassifier):
    """Nominal columns, and those of small whole numbers, are categories. Other numbers are put in bins."""

    alpha: float
    n_bins: Any
    priors: Any
    _is_smoothed = True

    def _check_params(self) -> None:
        check_number("alpha", self.alpha, 0)
        check_n_bins(self.n_bins)
        self._priors().check()

    def _smoothing(self) -> float:
        return max(float(self.alpha), LEAST_ALPHA)

    def _priors(self) -> Priors:
        return Priors("priors", self.priors, self.alpha)

    def _reader(self) -> Reader:
        return read_nominal

    def _encode(self, X: Any, columns: Columns, workers: Workers) -> Features:
        return check_measurements(X, workers)

    def _plan_columns(self, X: Any, found: Columns, weights: Array) -> Columns:
        if found.n_features > MAX_DEPENDENT_FEATURES:
            limit = f"{type(self).__name__} takes at most {MAX_DEPENDENT_FEATURES:,} features"
            raise ValueError(f"{limit}, but there are {found.n_features:,}: InformationSelector can keep fewer")
        binned = self._irregular(check_measurements(X, self._workers()), found, self._workers())
        X = dense_copy(X) if binned and sp.issparse(X) else X
        n_bins = automatic_bins(weights) if self.n_bins == "auto" else self.n_bins
        edges = {f: bin_edges(X[:, f].astype(float), weights, n_bins) for f in binned}
        return with_plan(found, found.categories, edges)

    def _irregular(self, X: Features, columns: Columns, workers: Workers) -> list[int]:
        """Return the numeric columns that cannot be taken as category numbers."""
        largest = _LARGEST_CATEGORY if self.n_bins == "auto" else int(self.n_bins)

        def mark(start: int, stop: int) -> Array:
            is_irregular = np.zeros(X.n_columns, bool)
            for _, block in dense_blocks(X, start, stop):
                find_irregular(block, largest, is_irregular)
            return is_irregular

        found = np.flatnonzero(reduce(np.logical_or, workers.map(mark, split_rows(X, 1, X.n_columns))))
        return [f for f in found.tolist() if f not in columns.categories]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class NetworkModel(DiscreteBayes):
    """What `TAN` and `BAN` show of their network."""

    @property
    def parents_(self) -> dict[Any, list[Any]]:
        """The parents of each feature beside the class: by name if X had names, else by position."""
        state = self._fitted_state()
        scorer = state.get_parameters(self._workers()).scorer
        assert isinstance(scorer, NetworkScorer)
        return scorer.graph.by_name(state.columns.keys())

    def log_likelihood(self, X: Any, y: Any) -> float:
        """Return the sum over the rows of ln P(x, y); -inf if y holds a class that the model never saw."""
        (state, parameters, rows, workers) = self._prepared(X)
        (own, labels) = encode_labels(y, "single")
        if labels.n_rows != rows.n_rows:
            raise ValueError(f"X has {rows.n_rows} rows, but y has {labels.n_rows}")
        if -1 in (positions := find(own.classes[0], state.target.classes[0])):
            return -np.inf
        return float(parameters.scorer.scores_in(rows, positions[labels.indices], workers).sum())


class PairModel(DiscreteBayes):
    """A model that needs only the counts of pairs, which add up."""

    def _why_not_additive(self) -> str | None:
        if self._state is None or not (columns := self._state.columns).edges:
            return None
        return f"the bins of {columns.describe(min(columns.edges))} are learned from all rows together"

    def _counting_params(self) -> dict[str, Any]:
        return {"n_bins": self.n_bins}

    def _count(self, batch: Batch, workers: Workers) -> PairCounts:
        for feature in self._irregular(batch.X, batch.columns, workers):
            cause = "held only small whole numbers, but now needs bins, which are learned from all rows together"
            raise ValueError(f"{batch.columns.describe(feature)} {cause}: fit on all at once, or make it categorical")
        return PairCounts.of(batch, workers)


class SearchedModel(DiscreteBayes):
    """A model whose structure is learned from the rows themselves."""

    @abstractmethod
    def _search(self, rows: CodedRows, summary: TrainingSummary, workers: Workers) -> Scorer:
        """Find the structure, and estimate its tables."""

    def _why_not_additive(self) -> str:
        return "its structure is learned from all rows together"

    def _count(self, batch: Batch, workers: Workers) -> CategoryCounts:
        return CategoryCounts.of(batch.X, batch.labels, batch.weights, batch.columns, workers).widened(1)

    def _estimate(self, summary: TrainingSummary, workers: Workers) -> FittedParameters:
        raise NotImplementedError  # `_learned` does it, while it has the rows

    def _learned(self, batch: Batch, workers: Workers) -> State:
        check_memory(12 * batch.X.n_rows * batch.X.n_columns, "the codes of all rows, for the search,")
        (counts := self._count(batch, workers)).require_weight()
        summary = TrainingSummary(batch.columns, batch.target, counts)
        codebook = Codebook.of(counts.sizes, counts.are_seen)
        codes = np.concatenate([block for _, block in codebook.blocks(batch.X, 0, batch.X.n_rows)])
        kept = np.flatnonzero(batch.weights)
        classes = batch.labels.indices[kept].astype(np.int64)
        rows = CodedRows(
            codebook, np.ascontiguousarray(codes[kept].T), classes, batch.weights[kept], batch.target.n_labels
        )
        return State(
            clone(self), batch.columns, batch.target, (summary,), FittedParameters(self._search(rows, summary, workers))
        )
