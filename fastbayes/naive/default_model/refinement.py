"""Counts cannot see that two words say the same thing. A pass over the sample learns weights that do.

The rows go in order of hash, and each label learns alone. So the result depends neither on how the rows were batched,
nor on the number of threads.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastbayes._calibration.held_out import Pairs
from fastbayes._kernels.estimating import refining
from fastbayes._kernels.estimating.refining import FIRST_SQUARES, RefinementRows, RefinementState
from fastbayes._kernels.support.types import BLOCK, CSR, Array
from fastbayes._scoring.packed_weights import column_lengths
from fastbayes._statistics.base import LabelTotals
from fastbayes._statistics.kept_rows import KeptRows
from fastbayes._support.csr import blank_rows, offsets_of, read_only, row_range, to_scipy
from fastbayes._support.threads import Span, Workers, split
from fastbayes.naive.default_model.unsampled import Unsampled

_PASSES = 2  # over the rows that are not held out. If they have near copies, one pass shows each often enough.
_AVERAGED_AT = np.arange(2, 9) / 8  # of the pass over those that are
_LOWEST_MEAN_INTERCEPT = -7.0
_SHARE_OF_PRIOR = 0.5
_FEWEST_WEIGHTS_A_THREAD = 8  # of a feature. Every thread reads every row, so with fewer it only waits for memory.
_STEPS_A_WEIGHT = 3
_STEPS_A_CHUNK = 50_000_000


class _Task(NamedTuple):
    """All that one range of labels needs, beside the rows."""

    learner: RefinementState
    unsampled: Unsampled | None


def _learn(examples: RefinementRows, task: _Task, rows: Span | None) -> None:
    """Learn from a range of rows or, for None, from the mean rows."""
    if rows is not None:
        refining.learn_rows(examples, *rows, task.learner)
    elif task.unsampled is not None:
        means, label_weights = task.unsampled
        # A mean of many rows says less than they would one by one.
        refining.learn_means(
            means, np.sqrt(label_weights), examples.intercepts, np.empty(len(label_weights)), task.learner
        )


class Refinement:
    """A weight for each of some pairs (labels x features), which starts at zero."""

    def __init__(
        self,
        pairs: CSR,
        kept: KeptRows,
        totals: LabelTotals,
        workers: Workers,
        fewest_rows: int,
        unsampled: Unsampled | None = None,
    ) -> None:
        """Only the features that `fewest_rows` of the sample have are learned."""
        sample = kept.sample
        assert sample is not None
        self.pairs = pairs
        self.workers = workers
        self.unsampled = unsampled
        self.frequencies = column_lengths(sample.rows, workers)
        is_learned = self.frequencies >= fewest_rows
        self.scales = (_relative_idf(self.frequencies, sample.rows.n_rows) * is_learned).astype(np.float32)

        row_weights = sample.copy_weights * sample.bounded_copies / (sample.chances() if unsampled else 1)
        row_weights /= row_weights.mean() if len(row_weights) else 1
        offsets = sample.block_offsets
        self.n_passes = 1 if np.diff(sample.family_numbers).min(initial=1) == 0 else _PASSES
        block_stops = np.zeros(sample.rows.n_rows, np.int64)
        block_stops[offsets[:-1]] = offsets[1:]
        lines, is_unknown = kept.unknown_labels()
        self.examples = RefinementRows(
            rows=self._scaled(sample.rows),
            labels=sample.labels,
            weights=read_only(row_weights.astype(np.float32)),
            asked=_to_fill(blank_rows(0, pairs.n_rows)),
            block_stops=read_only(block_stops),
            intercepts=_intercepts(totals),
            cohorts=lines,
            is_unknown=is_unknown,
        )
        work = offsets_of(self._work_by_label())
        self.weights_a_value = work[-1] / max(len(sample.rows.values), 1)
        n_parts = int(np.clip(self.weights_a_value // _FEWEST_WEIGHTS_A_THREAD, 1, workers.n_shares))
        cuts = np.searchsorted(work, np.arange(1, n_parts) * (work[-1] / n_parts))
        self.parts = workers.map(self._part, list(pairwise([0, *cuts.tolist(), pairs.n_rows])))

    def learn_from_rest(self, n_held_out: int) -> None:
        """Learn from the sample's rows after the first few."""
        chunks = self._chunks(n_held_out, self.examples.rows.n_rows)
        tasks = [_Task(learner, self._mean_rows(learner, places)) for learner, places in self.parts]
        steps = [None, *chunks] * self.n_passes
        learned = self.workers.advanced(_learn, self.examples, tasks, steps, "refining")
        self.parts = [(task.learner, places) for task, (_, places) in zip(learned, self.parts, strict=True)]

    def learn_from_held_out(self, pairs: Pairs) -> Array:
        """Learn from the sample's first rows. Return each pair's evidence as it was before its block's steps.

        The weights end as their mean over the later part of this pass. The last ones alone would be larger and
        noisier than those that gave the evidence, and so would not fit the calibrator.
        """
        asked = _to_fill(pairs.outcomes)
        examples = self.examples._replace(asked=asked)
        stops = (asked.n_rows * _AVERAGED_AT).astype(int).tolist()

        def learn(learner: RefinementState, _: Array) -> None:
            total = np.zeros_like(learner.weights.values)
            for start, stop in pairwise([0, *stops]):
                for rows in self._chunks(start, stop):
                    refining.learn_rows(examples, *rows, learner)
                total += learner.weights.values
            np.divide(total, len(stops), out=learner.weights.values)

        self._for_each_part(learn, "holding out")
        return asked.values

    def weights(self) -> Array:
        """Return each pair's weight, for rows that are not scaled."""
        return self._by_pair(lambda learner: learner.weights.values, 0, self.scales)

    def curvatures(self) -> Array:
        """Return each pair's squared gradients, summed, over the rows of its feature: how much the weight matters."""
        divisors = self.scales**2 * np.maximum(self.frequencies, 1).astype(np.float32)
        divisors[divisors == 0] = 1
        return self._by_pair(lambda learner: learner.squares, FIRST_SQUARES, 1 / divisors)

    def _chunks(self, start: int, stop: int) -> list[Span]:
        """Cut rows into ranges that are short enough to let Ctrl-C through."""
        offsets = self.examples.rows.indptr[start : stop + 1]
        steps_a_value = 20 + _STEPS_A_WEIGHT * self.weights_a_value
        spans = split(offsets - offsets[0], steps_a_value, 50, setup=_STEPS_A_CHUNK)
        return [(start + first, start + last) for first, last in spans if first < last]

    def _mean_rows(self, learner: RefinementState, places: Array) -> Unsampled | None:
        """Return the means in the order of a learner's weights, scaled as its rows are."""
        if self.unsampled is None:
            return None
        scales = np.repeat(self.scales, np.diff(learner.weights.indptr))
        return self.unsampled._replace(means=(self.unsampled.means[places] * scales).astype(np.float32))

    def _scaled(self, rows: CSR) -> CSR:
        values = np.empty(len(rows.values), np.float32)
        self.workers.map(lambda a, b: refining.scale_rows(rows, a, b, self.scales, values), split(rows.indptr, 3))
        return rows._replace(values=read_only(values))

    def _work_by_label(self) -> Array:
        """Return how many times a pass adds each label's weights."""

        def count(start: int, stop: int) -> Array:
            some = row_range(self.pairs, start, stop)
            return np.diff(offsets_of(self.frequencies[some.indices])[some.indptr])

        return np.concatenate(self.workers.map(count, split(self.pairs.indptr, 5)))

    def _part(self, first: int, last: int) -> tuple[RefinementState, Array]:
        """Return the learner of a range of labels, and the place in `pairs` of each of its weights."""
        places = np.arange(*self.pairs.indptr[[first, last]], dtype=np.uint32)
        by_feature = to_scipy(row_range(self.pairs, first, last)._replace(values=places)).tocsc()
        size = by_feature.nnz
        labels = by_feature.indices.astype(np.min_scalar_type(max(self.pairs.n_rows, 2**16 - 1))) + first
        longest_row = int(np.diff(self.examples.rows.indptr).max(initial=0))
        room = min(size, longest_row * int(np.diff(by_feature.indptr).max(initial=0))) + 2 * BLOCK
        learner = RefinementState(
            first,
            last,
            weights=CSR(by_feature.indptr.astype(np.int64), labels, np.zeros(size, np.float32), self.pairs.n_rows),
            squares=np.full(size, FIRST_SQUARES),
            log_odds=self.examples.intercepts.copy(),
            signs=np.ones(self.pairs.n_rows, np.float32),
            visited=np.empty(room, labels.dtype),
            errors=np.zeros(room, np.float32),
            entries=np.empty(room, np.uint32),
            values=np.empty(room, np.float32),
        )
        return learner, by_feature.data

    def _by_pair(
        self, of_learner: Callable[[RefinementState], Array], less: float | np.float32, factors: Array
    ) -> Array:
        """Return, in the order of `pairs`, a value of each weight, less a constant and times its feature's factor."""
        out = np.empty(len(self.pairs.indices), np.float32)

        def put(learner: RefinementState, places: Array) -> None:
            out[places] = (of_learner(learner) - less) * np.repeat(factors, np.diff(learner.weights.indptr))

        self._for_each_part(put)
        return out

    def _for_each_part(self, task: Callable[[RefinementState, Array], None], title: str = "") -> None:
        self.workers.map(lambda part, _: task(*self.parts[part]), list(pairwise(range(len(self.parts) + 1))), title)


def _to_fill(rows: CSR) -> CSR:
    return rows._replace(values=np.zeros(len(rows.values)))


def _relative_idf(frequencies: Array, n_rows: int) -> Array:
    """Return each feature's idf, over its mean among all stored values. A rare word then learns faster."""
    idf = 1 + np.log((n_rows + 1) / (frequencies + 1.0))
    return idf / (np.average(idf, weights=frequencies) if frequencies.any() else 1.0)


def _intercepts(totals: LabelTotals) -> Array:
    """Shrink the prior log-odds toward their mean among the true labels.

    A rare label gets too few steps to rise by itself.
    """
    priors = totals.smoothed_log_odds()
    mean = np.average(priors, weights=totals.label_weights) if totals.label_weights.any() else 0.0
    return read_only((max(mean, _LOWEST_MEAN_INTERCEPT) + _SHARE_OF_PRIOR * (priors - mean)).astype(np.float32))
