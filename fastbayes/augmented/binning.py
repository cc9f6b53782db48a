"""How a table becomes categories, for the models of dependent categories."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastbayes._inputs.bins import automatic_bins, bin_edges
from fastbayes._inputs.categories import dense_copy, read_nominal, with_plan
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.dense import Features, check_measurements, dense_blocks, split_rows
from fastbayes._inputs.encoders import Encoder
from fastbayes._kernels.scoring.networks import find_irregular
from fastbayes._kernels.support.types import Array
from fastbayes._support.limits import MAX_DEPENDENT_FEATURES
from fastbayes._support.threads import Workers
from fastbayes._support.types import Matrix

_LARGEST_CATEGORY = 32  # as many as there are automatic bins at most


@dataclass(frozen=True)
class BinningEncoder(Encoder):
    """Nominal columns, and those of small whole numbers, are categories. Other numbers are put in bins."""

    n_bins: int | str
    model: str  # for error messages

    input_tags = ("sparse", "allow_nan", "string")

    def read(self, X: Any, fitted: Columns | None, model: str) -> tuple[Matrix, Columns]:
        return read_nominal(X, fitted, model)

    def encode(self, X: Matrix, columns: Columns, workers: Workers) -> Features:
        return check_measurements(X, workers)

    def plan_columns(self, X: Matrix, found: Columns, weights: Array, workers: Workers) -> Columns:
        if found.n_features > MAX_DEPENDENT_FEATURES:
            limit = f"{self.model} takes at most {MAX_DEPENDENT_FEATURES:,} features"
            raise ValueError(f"{limit}, but there are {found.n_features:,}: InformationSelector can keep fewer")
        binned = self.irregular_columns(check_measurements(X, workers), found, workers)
        X = dense_copy(X) if binned and sp.issparse(X) else X
        n_bins = automatic_bins(weights) if self.n_bins == "auto" else int(self.n_bins)
        edges = {f: bin_edges(X[:, f].astype(float), weights, n_bins) for f in binned}
        return with_plan(found, found.categories, edges)

    def irregular_columns(self, X: Features, columns: Columns, workers: Workers) -> list[int]:
        """Return the numeric columns that cannot be taken as category numbers."""
        largest = _LARGEST_CATEGORY if self.n_bins == "auto" else int(self.n_bins)

        def mark(start: int, stop: int) -> Array:
            is_irregular = np.zeros(X.n_columns, bool)
            for _, block in dense_blocks(X, start, stop):
                find_irregular(block, largest, is_irregular)
            return is_irregular

        found = np.flatnonzero(reduce(np.logical_or, workers.map(mark, split_rows(X, 1, X.n_columns))))
        return [f for f in found.tolist() if f not in columns.categories]
