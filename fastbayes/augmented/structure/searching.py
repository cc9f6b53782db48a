"""The learner of a model whose structure is searched for on the rows themselves."""

from abc import abstractmethod

import numpy as np

from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import Features
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.category_counts import CategoryCounts
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.limits import check_memory
from fastbayes._support.threads import Workers
from fastbayes.augmented.discrete import DiscreteLearner, PairCounting
from fastbayes.augmented.scorers.codebook import Codebook
from fastbayes.augmented.structure.hill_climbing import CodedRows


class CategoryCounting(PairCounting):
    """Counts only single categories, as the search looks at the rows."""

    def count(self, batch: Batch[Features], workers: Workers) -> CategoryCounts:
        check_memory(12 * batch.X.n_rows * batch.X.n_columns, "the codes of all rows, for the search,")
        return CategoryCounts.of(batch.X, batch.labels, batch.weights, batch.columns, workers).widened(1)

    def why_not_additive(self, columns: Columns | None) -> str:
        return "its structure is learned from all rows together"


class SearchingLearner(DiscreteLearner):
    """Runs a search on the codes of the rows that have weight."""

    @abstractmethod
    def search(self, rows: CodedRows, summary: TrainingSummary, workers: Workers) -> Scorer:
        """Find the structure, and estimate its probability tables."""

    @property
    def counting(self) -> CategoryCounting:
        return CategoryCounting(self.binning)

    def fit(self, batch: Batch, summary: TrainingSummary | None, workers: Workers) -> FittedParameters:
        assert summary is not None
        counts = summary.statistics_as(CategoryCounts)
        counts.require_weight()
        codebook = Codebook.of(counts.sizes, counts.are_seen)
        codes = np.concatenate([block for _, block in codebook.blocks(batch.X, 0, batch.X.n_rows)])
        kept = np.flatnonzero(batch.weights)
        classes = batch.labels.indices[kept].astype(np.int64)
        by_feature = np.ascontiguousarray(codes[kept].T)
        rows = CodedRows(codebook, by_feature, classes, batch.weights[kept], batch.target.n_labels)
        return FittedParameters(self.search(rows, summary, workers))
