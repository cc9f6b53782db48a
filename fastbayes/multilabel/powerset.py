"""One class for each set of labels."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from fastbayes._calibration.independent import ScorerOptions
from fastbayes._inputs.columns import Columns
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.fitted_parameters import FittedParameters, JointParameters
from fastbayes._scoring.label_sets import SetScorer
from fastbayes._statistics.base import totals_of
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.label_sets import SetStatistics, distinct_sets
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import compacted_positions, make_csr, offsets_of, one_label_each, stack, take_rows
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label
from fastbayes._targets.target import Target
from fastbayes.multilabel.base import MultiLabelClassifier
from fastbayes.multilabel.training import Training, label_totals_of


@dataclass(eq=False, repr=False)
class LabelPowerset(MultiLabelClassifier):
    """Takes each set of labels that was seen as a class of its own, and predicts the most probable one.

    `predict_proba` gives each label's marginal: the sum over the sets that hold it.

    Parameters
    ----------
    min_count : int, default 1
        A set with fewer rows than this is never predicted. A higher one saves memory and time.
    estimator, calibrate, target_type, n_jobs, verbose
        As in `BinaryRelevance`.

    Examples
    --------
    >>> from fastbayes import MultinomialNB
    >>> counts = [[4, 0, 0], [3, 0, 1], [0, 5, 0], [0, 3, 1]]
    >>> tags = [["bread", "oven"], ["bread", "oven"], ["meat"], ["meat"]]
    >>> model = LabelPowerset(MultinomialNB()).fit(counts, tags)
    >>> model.predict_labels([[5, 0, 0], [0, 5, 0]])
    [['bread', 'oven'], ['meat']]
    """

    estimator: BaseEstimator | None = None
    _: KW_ONLY
    min_count: int = 1
    calibrate: bool | str = "auto"
    target_type: str = "auto"
    n_jobs: int | None = None
    verbose: bool | int = False

    @property
    def label_sets_(self) -> list[tuple[Label, ...]]:
        """The sets that can be predicted, as tuples of `classes_` values, sorted by their positions there."""
        state = self._fitted_state()
        scorer = state.get_parameters(self._workers()).scorer
        assert isinstance(scorer, SetScorer)
        return list(map(tuple, state.target.labels_in(scorer.sets)))

    def __setattr__(self, name: str, value: object) -> None:
        if name == "threshold_":
            raise ValueError("threshold_ would do nothing: LabelPowerset predicts the most probable set of labels")
        super().__setattr__(name, value)

    def predict_set_proba(self, X: Any) -> Array:
        """Return the probability of each of `label_sets_`.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)

        Returns
        -------
        probabilities : array of shape (n_rows, n_sets)
        """
        _, parameters, rows, workers = self._prepared(X)
        assert isinstance(parameters.scorer, SetScorer)
        return parameters.scorer.of_sets.scores(rows, workers, as_probabilities=True)

    def _check_params(self) -> None:
        check_number("min_count", self.min_count, 1, whole=True)
        super()._check_params()

    def _check_params_match_data(self, columns: Columns, target: Target) -> None:
        super()._check_params_match_data(columns, _as_classes(1))  # the priors are those of the sets

    def _check_explainable(self) -> None:
        raise ValueError("explain has no meaning for LabelPowerset: a label's marginal is no sum over the features")

    def _count(self, batch: Batch, workers: Workers) -> TrainingSummary:
        sets, positions = distinct_sets(batch.labels)
        by_set = batch._replace(labels=one_label_each(positions, sets.n_rows), target=_as_classes(sets.n_rows))
        of_sets = super()._count(by_set, workers).statistics
        return TrainingSummary.of(batch, SetStatistics(*totals_of(batch.labels, batch.weights), sets, of_sets))

    def _estimate(self, training: Training, workers: Workers) -> FittedParameters:
        label_totals_of(training).require_weight()
        sets, by_set = self._rows_by_set(training) if isinstance(training, Batch) else self._sums_by_set(training)
        of_sets = self._independent_scorer(
            by_set, ScorerOptions(self._is_calibrated(), for_powerset=True), workers
        ).scorer
        return JointParameters(
            SetScorer(sets, of_sets, training.target.class_offsets if training.target.is_exclusive else None)
        )

    def _rows_by_set(self, batch: Batch) -> tuple[CSR, Training]:
        sets, positions = distinct_sets(batch.labels)
        kept, moves = self._kept(np.bincount(positions, batch.weights))
        rows = np.flatnonzero(moves[positions] >= 0)
        labels = one_label_each(moves[positions[rows]], len(kept))
        by_set = Batch(batch.X.taken(rows), labels, batch.weights[rows], batch.columns, _as_classes(len(kept)))
        return take_rows(sets, kept), by_set

    def _sums_by_set(self, summary: TrainingSummary) -> tuple[CSR, Training]:
        statistics = summary.statistics
        sample = summary.sample
        assert isinstance(statistics, SetStatistics)
        kept, moves = self._kept(statistics.by_set.label_weights)
        if sample is not None:
            own = moves[distinct_sets(stack([sample.labels, statistics.sets]))[1][: sample.labels.n_rows]]
            labels = make_csr(offsets_of(own >= 0), own[own >= 0], np.ones((own >= 0).sum(), np.float32), len(kept))
            sample = replace(sample, labels=labels)
        by_set = statistics.by_set.with_labels_at(moves, len(kept))
        return take_rows(statistics.sets, kept), TrainingSummary(
            summary.columns, _as_classes(len(kept)), by_set, sample
        )

    def _kept(self, set_rows: Array) -> tuple[Array, Array]:
        """Return the sets with enough rows, and each set's position among those, or -1."""
        is_kept = set_rows >= self.min_count - 1e-9 if self.min_count > 1 else set_rows > 0
        if not is_kept.any():
            raise ValueError(
                f"min_count={self.min_count} leaves no set of labels: the commonest has {set_rows.max():g} rows"
            )
        return np.flatnonzero(is_kept), compacted_positions(is_kept)


def _as_classes(n_sets: int) -> Target:
    return Target("single", (np.arange(n_sets),))
