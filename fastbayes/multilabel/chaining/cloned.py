"""Chains over any classifier: each clone gets the values of other labels as further columns of X."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator

from fastbayes._base.cloned_scorer import ClonedScorer
from fastbayes._inputs.columns import as_dataframe
from fastbayes._inputs.raw import RawInput
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import LabelTotals
from fastbayes._statistics.batch import Batch
from fastbayes._support.errors import rows_from
from fastbayes._support.records import record, require
from fastbayes._support.threads import Span, Workers
from fastbayes._targets.alignment import node_values
from fastbayes.multilabel.chaining.scorers import ChainScorer, Schedule
from fastbayes.multilabel.cloning import Job, constant_scores, fitted_clones
from fastbayes.naive.base import NaiveBayes


@record("ClonedChainScorer", class_offsets="bounds")
class ClonedChainScorer(ChainScorer[RawInput, RawInput]):
    """A chain of clones.

    A clone cannot leave a label out, so the first cycle has other clones than the later cycles.
    """

    first: ClonedScorer
    later: ClonedScorer | None
    as_table: bool  # whether an array must become a dataframe, for the new columns to be seen as nominal
    class_offsets: Array | None = None

    @classmethod
    def of(
        cls,
        estimator: BaseEstimator,
        batch: Batch[RawInput],
        overall: LabelTotals,
        schedule: Schedule,
        workers: Workers,
    ) -> Self:
        target = batch.target
        nodes = batch.target.nodes()
        class_offsets, classes = (target.class_offsets, target.classes) if target.is_exclusive else (None, ())
        bias = np.zeros(target.n_labels) if target.is_exclusive else constant_scores(batch, overall)
        unfitted = ClonedScorer((), (None,) * len(nodes), bias, batch.columns.n_features, classes, class_offsets)
        as_table = isinstance(estimator, NaiveBayes) and estimator._likelihood().encoder.goes_by_column_types
        chain = cls(schedule, unfitted, None, as_table, class_offsets)
        values = node_values(batch.labels, target)

        def jobs(*, is_first: bool) -> Iterator[Job]:
            for node, name in enumerate(nodes):
                if len(classes[node]) < 2 if classes else bias[node]:
                    yield None
                else:
                    y = classes[node][values[:, node]] if classes else values[:, node]
                    yield repr(name), chain._with_others(batch.X, node, values, is_first=is_first), y

        def fit(*, is_first: bool) -> ClonedScorer:
            models = fitted_clones(estimator, jobs(is_first=is_first), len(nodes), batch.weights, workers)
            return replace(unfitted, models=models)

        return replace(chain, first=fit(is_first=True), later=fit(is_first=False) if schedule.max_cycles > 1 else None)

    @property
    def shape(self) -> tuple[int, int]:
        return self.first.shape

    def context(self, rows: RawInput, start: int, stop: int) -> RawInput:
        return rows.taken(slice(start, stop))

    def given(self, context: RawInput, values: Array) -> Array:
        scores = np.empty((len(values), self.shape[0]))
        for node in range(values.shape[1]):
            scores[:, self.first.columns_of(node)] = self._conditional(context, node, values, is_first=True)
        return scores

    def check(self) -> None:
        for clones in [self.first] + [self.later] * (self.schedule.max_cycles > 1):
            require(isinstance(clones, ClonedScorer) and clones.shape == self.shape, "clones")
        super().check()

    def _run(self, rows: RawInput, start: int, out: Array) -> Array:
        schedule = self.schedule
        rows = self.context(rows, start, start + len(out))
        values = np.zeros((len(out), len(schedule.order)), np.intp)
        cycles = np.zeros(len(out), np.int64)
        moving = np.arange(len(out))
        for cycle in range(1, schedule.max_cycles + 1):
            some = rows if cycle == 1 else rows.taken(moving)
            own = values[moving]
            for node in schedule.order.tolist():
                with rows_from(start):
                    scores = self._conditional(some, node, own, is_first=cycle == 1)
                out[moving, self.first.columns_of(node)] = scores
                own[:, node] = (
                    scores[:, 0] > schedule.cuts[node] if self.class_offsets is None else scores.argmax(axis=1)
                )
            has_changed = (own != values[moving]).any(axis=1) | (cycle == 1)
            values[moving], cycles[moving] = own, np.where(has_changed, -cycle, cycle)
            moving = moving[has_changed]
            if not len(moving):
                break
        return cycles

    def _conditional(self, rows: RawInput, node: int, values: Array, *, is_first: bool) -> Array:
        clones = self.first if is_first or self.later is None else self.later
        return clones.scores_of(node, self._with_others(rows, node, values, is_first=is_first))

    def _with_others(self, rows: RawInput, node: int, values: Array, *, is_first: bool) -> RawInput:
        """Add a 0/1 column for each label that a node sees, and one for each class of a target with more than two."""
        order = self.schedule.order
        graph = self.schedule.graph
        seen = order[: np.flatnonzero(order == node)[0]] if is_first else order[order != node]
        seen = seen if graph is None else graph.parents_of(node)
        sizes = np.full(len(seen), 2) if self.class_offsets is None else np.diff(self.class_offsets)[seen]
        owners = np.repeat(seen, np.where(sizes > 2, sizes, 1))
        wanted = np.concatenate([[], *(range(size) if size > 2 else [1] for size in sizes.tolist())])
        return rows._replace(X=_with_columns(rows.X, values[:, owners] == wanted, self.as_table))

    def scores_per_block(self) -> int:
        return self.first.scores_per_block()

    def split_rows(self, rows: RawInput, per_label: float) -> list[Span]:
        return self.first.split_rows(rows, per_label)


def _with_columns(X: Any, flags: Array, as_table: bool) -> Any:
    if not flags.shape[1]:
        return X
    if sp.issparse(X):
        return sp.hstack([X, sp.csr_array(flags, dtype=X.dtype)], "csr")
    if np.ndim(X) == 1:
        raise ValueError(
            "a chain adds labels to the columns of X, which texts lack: vectorise first, or use calibrate=True"
        )
    frame = as_dataframe(X)
    if frame is None and not as_table:
        return np.hstack([X, flags.astype(np.int8)])
    import pandas as pd

    table = pd.DataFrame(X) if frame is None else frame.to_pandas()
    is_named = all(isinstance(name, str) for name in table.columns)
    names = [f"label column {i}" if is_named else max(table.columns) + 1 + i for i in range(flags.shape[1])]
    return pd.concat([table, pd.DataFrame(flags, table.index, names)], axis=1)
