"""The base of the classifiers of one target that apply Bayes' rule, and their fitted attributes."""

from abc import abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from scipy.special import log_softmax
from sklearn.utils import Tags

from fastbayes._base.classifier import Classifier
from fastbayes._inputs.columns import Columns
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.records import Record, frozen
from fastbayes._targets.target import Target

Owner = TypeVar("Owner", bound=Classifier)


def fitted_attribute(compute: Callable[[Owner, TrainingSummary], object]) -> property:
    """Make a read-only attribute of `compute(the model as it was trained, its summary)`, worked out on first use."""

    @wraps(compute)
    def get(model: Classifier) -> object:
        state = model._fitted_state()
        if not state.summaries:
            raise AttributeError(f"{compute.__name__} is lost, as the model was saved without trainable=True")
        known = vars(state).get(compute.__name__)
        if known is None:
            known = vars(state)[compute.__name__] = frozen(compute(cast(Owner, state.estimator), state.summary()))
        return known

    return property(get)


class GenerativeClassifier(Classifier):
    """A model of P(class) and P(x | class), which Bayes' rule turns into P(class | x)."""

    @abstractmethod
    def _priors(self) -> Priors:
        """Return the argument that sets P(class)."""

    @fitted_attribute
    def class_count_(self, summary: TrainingSummary) -> Array:
        """The weighted number of rows in each class."""
        return summary.statistics.label_weights

    @fitted_attribute
    def class_prior_(self, summary: TrainingSummary) -> Array:
        """P(class)."""
        return self._priors().of_classes(summary.statistics, summary.target)

    def predict_proba(self, X: Any) -> Array:
        """Return P(class | x).

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)

        Returns
        -------
        probabilities : array of shape (n_rows, n_classes)
        """
        return self._scores(X, as_probabilities=True)

    def predict_log_proba(self, X: Any) -> Array:
        """Return ln P(class | x).

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)

        Returns
        -------
        log_probabilities : array of shape (n_rows, n_classes)
        """
        return log_softmax(self._scores(X), axis=1)

    def predict_joint_log_proba(self, X: Any) -> Array:
        """Return ln P(x, class), up to a term that all classes share.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)

        Returns
        -------
        log_probabilities : array of shape (n_rows, n_classes)
        """
        return self._scores(X)

    def _log_priors(self, summary: TrainingSummary) -> Array:
        return self._priors().logs(summary.statistics, summary.target)

    def _learned_priors(self) -> Array | None:
        return getattr(self, "class_prior_", None)

    def _check_params_match_data(self, columns: Columns, target: Target) -> None:
        self._priors().check_fits_target(target)

    def _params_by_label(self, target: Target) -> list[str]:
        priors = self._priors()
        return [priors.name] if priors.are_listed and target.is_exclusive else []

    def _state_for_saving(self, *, trainable: bool) -> Record:
        if trainable or self._fitted_state().estimator._needs_sample():
            return super()._state_for_saving(trainable=trainable)
        # The sums are kept all the same, because the fitted attributes are read from them.
        return self._fitted_state().for_saving(self._workers(), trainable=True)

    def __sklearn_tags__(self) -> Tags:
        return self._encoder().tagged(super().__sklearn_tags__())
