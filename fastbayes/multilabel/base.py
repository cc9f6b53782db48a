"""The prediction methods of the multi-label models, for every form of target."""

from typing import Any

import numpy as np

from fastbayes._base.bayes_classifier import CountingClassifier
from fastbayes._base.methods import Explainable
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.explaining import one_vs_rest_log_odds
from fastbayes._support.csr import to_scipy
from fastbayes._support.params import check_number
from fastbayes._targets.target import Target


class MultiLabelClassifier(Explainable, CountingClassifier):
    """Presents a scorer's results in the form that Y had."""

    target_type: str

    @property
    def target_type_(self) -> str:
        """How Y was read: "tags", "indicator", "single" or "multidimensional"."""
        return self._fitted_state().target.kind

    def predict_labels(self, X: Any) -> list[list[Any]]:
        """Return a list of `classes_` values for each row, in the order of `classes_`."""
        state, parameters, rows, workers = self._prepared(X)
        return state.target.labels_in(parameters.decide(rows, workers))

    def predict_proba(self, X: Any) -> Any:
        """Return every probability: (n_rows, n_labels), or a list with an array for each dimension of the target."""
        state, parameters, rows, workers = self._prepared(X)
        probabilities = parameters.scorer.scores(rows, workers, as_probabilities=True)
        return _by_target(probabilities, state.target) if state.target.kind == "multidimensional" else probabilities

    def predict_proba_above(self, X: Any, min_probability: float) -> Any:
        """Return the probabilities above `min_probability` as a `csr_array`, without building the dense array."""
        check_number("min_probability", min_probability, 0, 1)
        state, parameters, rows, workers = self._prepared(X)
        self._refuse_multidimensional(state, "predict_proba_above")
        thresholds = np.full(state.target.n_labels, float(min_probability))
        return to_scipy(parameters.scorer.above(rows, thresholds, workers), hand_over=True)

    def decision_function(self, X: Any) -> Any:
        """Return log-odds, shaped like `predict_proba`; for one target of two classes, only the second one's."""
        state, parameters, rows, workers = self._prepared(X)
        scores = parameters.scorer.scores(rows, workers)
        target = state.target
        if not target.is_exclusive:
            return scores
        log_odds = [one_vs_rest_log_odds(classes) for classes in _by_target(scores, target)]
        if target.kind == "multidimensional":
            return log_odds
        return log_odds[0][:, 1] if target.n_labels == 2 else log_odds[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows whose labels are all right. A true tag that the model never saw is a miss."""
        return self._exact_match(X, y, sample_weight)

    def _target_type(self) -> str:
        return self.target_type

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.target_tags.multi_output = True
        return tags


def _by_target(scores: Array, target: Target) -> list[Array]:
    return np.split(scores, target.class_offsets[1:-1], axis=1)
