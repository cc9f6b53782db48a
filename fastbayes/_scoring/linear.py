"""Score sparse rows against a table. For labels, accumulating and selecting are one kernel."""

from functools import cached_property, partial

import numpy as np
from scipy.special import log_expit

from fastbayes._kernels.calibration import calibrating
from fastbayes._kernels.scoring import linear
from fastbayes._kernels.support.types import CSR, Array, Calibrator, PackedWeights
from fastbayes._scoring.bounds import Bounds
from fastbayes._scoring.calibrated import check_calibrator, own_log_odds
from fastbayes._scoring.packed_weights import check_packed_weights
from fastbayes._scoring.scorer import Scorer
from fastbayes._scoring.selection import NO_CALIBRATOR, FullScan, TouchedLabels, scratch_for, selection_for
from fastbayes._support import threads
from fastbayes._support.csr import csr_with_columns, read_only, row_numbers, row_range, stack, with_ordered_indices
from fastbayes._support.records import record
from fastbayes._support.threads import Span, Workers, split, split_tapering
from fastbayes._support.top_k import best_entries, padded_top_k
from fastbayes._targets.allowed import Allowed, only_allowed


@record("TableScorer", packed="table", class_offsets="bounds", calibrator="link")
class LinearScorer(Scorer):
    """Scores that are linear in a row's features. A `calibrator`, if there is one, turns them into log-odds."""

    packed: PackedWeights
    class_offsets: Array | None = None
    calibrator: Calibrator | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.packed.sparse.n_columns, len(self.packed.dense_row)

    def _best(self, rows: CSR, k: int, workers: Workers) -> tuple[Array, Array]:
        if self._as_labels is not None:
            return self._normalized(*self._as_labels._best(rows, k, workers), rows, workers)
        if self.class_offsets is not None:
            return super()._best(rows, k, workers)
        selection = self.selection(k)
        shape = (rows.n_rows, min(k, self.shape[0]))
        labels = np.empty(shape, np.int64)
        probabilities = np.empty(shape)

        def score(start: int, stop: int) -> None:
            selection.top_k(rows, start, labels[start:stop], probabilities[start:stop])

        workers.map(score, self.split_for_top_k(rows, k, workers), "scoring")
        return labels, probabilities

    def _best_among(self, rows: CSR, k: int, allowed: Allowed, workers: Workers) -> tuple[Array, Array]:
        if self._as_labels is not None:
            return self._normalized(*self._as_labels._best_among(rows, k, allowed, workers), rows, workers)
        if self.class_offsets is not None:
            return super()._best_among(rows, k, allowed, workers)
        if isinstance(allowed, CSR):
            return padded_top_k(self._best_of_asked(rows, k, allowed, workers), k)
        n_allowed = int(np.count_nonzero(allowed))
        best = self._restricted(allowed)._best(rows, min(k, max(n_allowed, 1)), workers)
        if n_allowed >= min(k, self.shape[0]):
            return best
        labels, probabilities = (part[:, :n_allowed] for part in best)
        return padded_top_k(csr_with_columns(labels, self.shape[0], probabilities), k)

    def best_classes(self, rows: CSR, workers: Workers) -> Array:
        if self._as_labels is None:
            return super().best_classes(rows, workers)
        return self._as_labels._best(rows, 1, workers)[0]

    def _above(self, rows: CSR, thresholds: Array, workers: Workers) -> CSR:
        if self.class_offsets is not None:
            return super()._above(rows, thresholds, workers)
        return self._bounded(rows, thresholds, 0, None, workers)

    def above_within(
        self, rows: CSR, thresholds: Array, bounds: Bounds, allowed: Allowed | None, workers: Workers
    ) -> CSR:
        if self.class_offsets is not None or isinstance(allowed, CSR):
            return super().above_within(rows, thresholds, bounds, allowed, workers)
        scorer = self if allowed is None else self._restricted(allowed)
        at_least = bounds.at_least if allowed is None else min(bounds.at_least, int(np.count_nonzero(allowed)))
        found = scorer._bounded(rows, read_only(thresholds), at_least, bounds.at_most, workers)
        return with_ordered_indices(found if allowed is None else only_allowed(found, allowed))

    def _bounded(self, rows: CSR, thresholds: Array, at_least: int, at_most: int | None, workers: Workers) -> CSR:
        k = max(at_least, 1)
        score = partial(
            self.selection(k).above, rows, thresholds=thresholds, bounds=(at_least, at_most or self.shape[0])
        )
        return stack(workers.map(score, self.split_for_top_k(rows, k, workers), "scoring"))

    def contributions(self, rows: CSR, columns: Array, workers: Workers) -> Array:
        if self.calibrator is not None:
            return self.contributions_given(rows, columns, self.scores_in(rows, columns, workers), workers)
        weights = np.empty(len(rows.values))

        def look_up(start: int, stop: int) -> None:
            linear.look_up_weights(self.packed, rows._replace(indptr=rows.indptr[start:]), columns[start:stop], weights)

        workers.map(look_up, split(rows.indptr, 30))
        return weights * rows.values

    def contributions_given(self, rows: CSR, columns: Array, scores: Array, workers: Workers) -> Array:
        contributions = LinearScorer(self.packed).contributions(rows, columns, workers)
        if self.calibrator is None:
            return contributions
        # Scale them to sum to what the evidence adds to the log-odds.
        evidence = self.packed.bias[columns] + np.bincount(row_numbers(rows), contributions, rows.n_rows)
        rates = own_log_odds(scores, self.class_offsets)
        calibrating.rate_evidence(self.calibrator, columns, np.diff(rows.indptr), evidence, rates)
        return contributions * np.repeat(rates, np.diff(rows.indptr))

    def check(self) -> None:
        check_packed_weights(self.packed)
        if self.calibrator is not None:
            check_calibrator(self.calibrator, self.shape[0])
        super().check()

    def fill_scores(self, rows: CSR, start: int, out: Array) -> None:
        scratch = scratch_for(self.packed, rows, start, start + len(out))
        linear.score_all(self.packed, self.calibrator or NO_CALIBRATOR, rows, start, scratch, out)
        if self.calibrator is not None and self.class_offsets is not None:
            log_expit(out, out=out)  # so that normalising divides each class's own probability by their sum

    def split_rows(self, rows: CSR, per_label: float) -> list[Span]:
        assert rows.n_columns == self.shape[1]  # a model with known features must have renumbered them
        n_labels = self.packed.sparse.n_columns
        setup = 5 * threads.SHORTEST_CHUNK  # handing a table to a kernel takes long, and holds the GIL
        return split(rows.indptr, 5 + n_labels / 30, 100 + n_labels * per_label, setup=setup)

    def split_for_top_k(self, rows: CSR, k: int, workers: Workers) -> list[Span]:
        assert rows.n_columns == self.shape[1]
        if isinstance(self.selection(k), TouchedLabels):
            return split_tapering(rows.indptr, 100, 1500 + 200 * k, workers.threads)
        return self.split_rows(rows, 0.2)

    @cached_property
    def _shortcut(self) -> FullScan:
        return selection_for(self.packed, self.calibrator)

    @cached_property
    def _as_labels(self) -> "LinearScorer | None":
        """The calibrated classes of one target, each against the rest. Normalising keeps their order."""
        if self.calibrator is None or self.class_offsets is None or len(self.class_offsets) > 2:
            return None
        return LinearScorer(self.packed, calibrator=self.calibrator)

    def _normalized(self, best: Array, probabilities: Array, rows: CSR, workers: Workers) -> tuple[Array, Array]:
        assert self._as_labels is not None
        selection = self._as_labels.selection(1)

        def divide(start: int, stop: int) -> None:
            probabilities[start:stop] /= selection.class_totals(row_range(rows, start, stop))[:, None]

        workers.map(divide, self._as_labels.split_for_top_k(rows, 1, workers), "normalising")
        return best, np.minimum(probabilities, 1, out=probabilities)

    def _restricted(self, is_allowed: Array) -> "LinearScorer":
        """Return a scorer in which the other labels' intercepts are -inf, so that the kernels never select them.

        Their evidence is still summed, because a calibrated label depends on that of its rivals.
        """
        flags, scorer = vars(self).get("_last_restricted", (None, None))  # a service asks for the same many times
        if np.array_equal(flags, is_allowed):
            return scorer
        if self.calibrator is None:
            bias = self.packed.bias.copy()
            bias[: len(is_allowed)][~is_allowed] = -np.inf
            scorer = LinearScorer(self.packed._replace(bias=bias))
        else:
            coefficients = self.calibrator.coefficients.copy()
            coefficients[0, ~is_allowed] = -np.inf
            scorer = LinearScorer(self.packed, None, self.calibrator._replace(coefficients=coefficients))
        vars(self)["_last_restricted"] = is_allowed, scorer
        return scorer

    def _best_of_asked(self, rows: CSR, k: int, asked: CSR, workers: Workers) -> CSR:
        """Return the probabilities of the k best of each row's own labels, best first."""
        scores = np.empty(len(asked.indices))

        def score(start: int, stop: int) -> None:
            scratch = scratch_for(self.packed, rows, start, stop)
            linear.score_asked(
                self.packed,
                self.calibrator or NO_CALIBRATOR,
                rows,
                start,
                stop,
                scratch,
                asked.indptr,
                asked.indices,
                scores,
            )

        workers.map(score, self.split_rows(rows, 0.2), "scoring")
        indptr, best = best_entries(asked.indptr, scores, k, workers)
        probabilities = scores[best][:, None]
        self.to_probabilities(probabilities)
        return CSR(indptr, asked.indices[best], probabilities.ravel(), asked.n_columns)

    def selection(self, k: int) -> FullScan:
        return self._shortcut if k <= self._shortcut.largest_k else FullScan(self.packed, self.calibrator)
