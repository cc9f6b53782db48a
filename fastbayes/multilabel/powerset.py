"""One class for each set of labels."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from fastbayes._calibration.recipe import FOR_MANY_LABELS, Recipe
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.encoders import Encoder
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.fitted_parameters import FittedParameters, JointParameters
from fastbayes._scoring.label_sets import SetScorer
from fastbayes._statistics.base import totals_of
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counting import Counting
from fastbayes._statistics.kept_rows import KeptRows
from fastbayes._statistics.label_sets import SetStatistics, distinct_sets
from fastbayes._statistics.summary import Training, TrainingSummary
from fastbayes._support.csr import (
    compacted_positions,
    entries_where,
    from_scipy,
    make_csr,
    offsets_of,
    one_label_each,
    row_numbers,
    stack,
    take_rows,
    to_scipy,
)
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label
from fastbayes._targets.target import Target
from fastbayes.multilabel.base import MultiLabelClassifier
from fastbayes.multilabel.cloning import Clones
from fastbayes.multilabel.learner import MultiLabelLearner, shared_fields
from fastbayes.naive.likelihood import Likelihood

# All sets are summed over, so little is gained by dropping weights, or by skipping the sets that a row does not touch.
_FOR_MANY_SETS = FOR_MANY_LABELS._replace(least_saliency=0, shares_slopes=False)


@dataclass(frozen=True)
class SetCounting(Counting[SetStatistics]):
    """Counts each set of labels as a class of its own."""

    likelihood: Likelihood

    @property
    def encoder(self) -> Encoder:
        return self.likelihood.encoder

    def count(self, batch: Batch, workers: Workers) -> SetStatistics:
        sets, positions = distinct_sets(batch.labels)
        by_set = batch._replace(labels=one_label_each(positions, sets.n_rows), target=_as_classes(sets.n_rows))
        return SetStatistics(*totals_of(batch.labels, batch.weights), sets, self.likelihood.count(by_set, workers))

    def why_not_additive(self, columns: Columns | None) -> str | None:
        return self.likelihood.why_not_additive(columns)


@dataclass(frozen=True)
class PowersetLearner(MultiLabelLearner):
    """Applies the recipe to one target, whose classes are the sets."""

    min_count: int

    @property
    def counting(self) -> Counting:
        return self.base.counting if isinstance(self.base, Clones) else SetCounting(self.base.likelihood)

    def recipe(self) -> Recipe:
        return Recipe(self.is_calibrated, if_many_labels=_FOR_MANY_SETS)

    def estimate(self, training: Training, workers: Workers) -> FittedParameters:
        training.totals().require_weight()
        sets, by_set = self._rows_by_set(training) if isinstance(training, Batch) else self._sums_by_set(training)
        of_sets = self.recipe().scorer(self.base, by_set, workers).scorer
        target = training.target
        return JointParameters(SetScorer(sets, of_sets, target.class_offsets if target.is_exclusive else None))

    def check(self) -> None:
        check_number("min_count", self.min_count, 1, whole=True)
        super().check()

    def check_data(self, columns: Columns, target: Target) -> None:
        super().check_data(columns, _as_classes(1))  # the priors are those of the sets

    def why_no_explain(self) -> str:
        return "a label's marginal is no sum over the features"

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
        target = _as_classes(len(kept))
        sets = take_rows(statistics.sets, kept)
        # A label's name was counted under the set of that label alone.
        alone = entries_where(sets, np.diff(sets.indptr)[row_numbers(sets)] == 1)
        names = summary.names and from_scipy((to_scipy(alone) @ to_scipy(summary.names)).sorted_indices())
        return sets, TrainingSummary(summary.columns, target, by_set, KeptRows(sample), names=names)

    def _kept(self, set_rows: Array) -> tuple[Array, Array]:
        """Return the sets with enough rows, and each set's position among those, or -1."""
        is_kept = set_rows >= self.min_count - 1e-9 if self.min_count > 1 else set_rows > 0
        if not is_kept.any():
            raise ValueError(
                f"min_count={self.min_count} leaves no set of labels: the commonest has {set_rows.max():g} rows"
            )
        return np.flatnonzero(is_kept), compacted_positions(is_kept)


@dataclass(eq=False, repr=False)
class LabelPowerset(MultiLabelClassifier):
    """Takes each set of labels that was seen as a class of its own, and predicts the most probable one.

    `predict_proba` gives each label's marginal: the sum over the sets that hold it.

    Parameters
    ----------
    min_count : int, default 1
        A set with fewer rows than this is never predicted. A higher one saves memory and time.
    estimator, calibrate, target_type, trainable, n_jobs, verbose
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
    trainable: bool = False
    n_jobs: int | None = None
    verbose: bool | int = False

    @property
    def label_sets_(self) -> list[tuple[Label, ...]]:
        """The sets that can be predicted, as tuples of `classes_` values, sorted by their positions there."""
        state = self.state_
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

    def _learner(self) -> PowersetLearner:
        return PowersetLearner(*shared_fields(self), self.min_count)


def _as_classes(n_sets: int) -> Target:
    return Target("single", (np.arange(n_sets),))
