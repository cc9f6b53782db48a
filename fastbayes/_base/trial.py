"""A labelled batch is a free test of the model that has not learned it yet."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fastbayes._base.matching import matched_for_forgetting
from fastbayes._base.state import State
from fastbayes._calibration.promise import PromisedParameters, precision_is_below
from fastbayes._inputs.dense import select_rows
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.sample import hash_features, hash_labelled_rows, renumbered
from fastbayes._support.csr import take_rows, to_scipy, with_columns_at
from fastbayes._support.threads import Workers


@dataclass
class Trial:
    """Scores rows by the known state, and counts each row's labels."""

    known: State
    workers: Workers
    n_conflicting: int = 0  # rows whose features the model holds under other labels only
    counts: list[Array] = field(default_factory=list)  # of each batch: weights; predicted, right and true labels

    def add_unless_held(self, batch: Batch) -> None:
        """For rows without ids. Those whose features the model holds would be no fair test."""
        is_held = np.zeros(len(batch.weights), bool)
        if self.known.summary().sample is not None:
            is_held = np.isin(hash_features(batch, self.workers), self._held_features)
            if is_held.any():
                labelled = hash_labelled_rows(batch._replace(times=None), self.workers)
                self.n_conflicting += int((is_held & ~np.isin(labelled, self._held_with_labels)).sum())
        self.add(batch, ~is_held)

    def add(self, batch: Batch, is_tested: Array) -> None:
        rows = np.flatnonzero(is_tested)
        if not len(rows) or not self.known.summary().statistics.total_weight:
            return
        known, batch = matched_for_forgetting(self.known, batch, self.workers)
        X = select_rows(batch.X, rows)
        if moves := known.columns.moves_to(batch.columns):  # a new category is unknown, as it is to `predict`
            sizes = {feature: len(batch.columns.categories[feature]) for feature in moves}
            X = renumbered(X, {feature: _inverse(to, sizes[feature]) for feature, to in moves.items()})
        target = known.target.merged(batch.target)
        parameters = known.get_parameters(self.workers)
        vectors = None if batch.vectors is None else batch.vectors[rows]
        decided = parameters.decide(parameters.for_scoring(X, self.workers, vectors), self.workers)
        predicted = to_scipy(with_columns_at(decided, known.target.positions_in(target), target.n_labels))
        labels = take_rows(batch.labels, rows)
        true = to_scipy(with_columns_at(labels, batch.target.positions_in(target), target.n_labels))
        sums = (part.sum(axis=1) for part in (predicted, predicted.multiply(true), true))
        self.counts.append(np.array([batch.weights[rows], *sums], np.float64))

    def measures(self) -> dict[str, float]:
        """Return the precision and the recall, over all labels. Either is NaN if there is nothing to divide by."""
        weights, *counts = self._all_counts()
        predicted, right, true = (float(weights @ each) for each in counts)
        return {"precision": right / predicted if predicted else np.nan, "recall": right / true if true else np.nan}

    def broken_promise(self) -> float | None:
        """Return `min_precision`, if the rows show with 95 % confidence that the model did not keep it."""
        if not isinstance(self.known.parameters, PromisedParameters) or self.known.assigned is not None:
            return None
        promise = float(self.known.settings.arguments["min_precision"])
        weights, predicted, right, _ = self._all_counts()
        return promise if precision_is_below(promise, weights, predicted, right) else None

    @cached_property
    def _held_features(self) -> Array:
        return hash_features(self._held(), self.workers)

    @cached_property
    def _held_with_labels(self) -> Array:
        return hash_labelled_rows(self._held(), self.workers)

    def _held(self) -> Batch:
        sample = self.known.summary().sample
        assert sample is not None
        return sample.as_batch(self.known.columns, self.known.target)._replace(times=None)

    def _all_counts(self) -> Array:
        return np.hstack([np.empty((4, 0)), *self.counts])


def _inverse(positions: Array, size: int) -> Array:
    inverse = np.full(size, np.nan)
    inverse[positions] = np.arange(len(positions))
    return inverse
