"""The base of the classifiers of one target that apply Bayes' rule, and their fitted attributes."""

from abc import abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from scipy.special import log_softmax
from sklearn.utils import Tags

from fastbayes._base.classifier import Classifier
from fastbayes._base.learner import GenerativeLearner
from fastbayes._base.state import State
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import LabelTotals
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.records import frozen

Owner = TypeVar("Owner", bound=Classifier)


def fitted_attribute(compute: Callable[[Owner, TrainingSummary], object]) -> property:
    """Make a read-only attribute of `compute(the model as it was trained, its summary)`, worked out on first use."""

    @wraps(compute)
    def get(model: Classifier) -> object:
        state = model.state_
        if not state.summaries:
            raise AttributeError(f"{compute.__name__} is lost, as the model was saved without trainable=True")
        known = vars(state).get(compute.__name__)
        if known is None:
            known = vars(state)[compute.__name__] = frozen(compute(state.settings.estimator(), state.summary()))
        return known

    return property(get)


class GenerativeClassifier(Classifier):
    """A model of P(class) and P(x | class), which Bayes' rule turns into P(class | x)."""

    @abstractmethod
    def _learner(self) -> GenerativeLearner: ...

    def _likelihood(self) -> Any:
        """Return the model's `Likelihood`, if it has one. A multi-label model can then count all labels at once."""
        return None

    @property
    def class_count_(self) -> Array:
        """The weighted number of rows in each class."""
        return _class_totals(self.state_).label_weights

    @property
    def class_prior_(self) -> Array:
        """P(class)."""
        state = self.state_
        return cast(GenerativeLearner, state.learner).priors.of_classes(_class_totals(state), state.target)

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

    def __sklearn_tags__(self) -> Tags:
        return self._learner().counting.encoder.tagged(super().__sklearn_tags__())


def _class_totals(state: State) -> LabelTotals:
    totals = state.label_totals()
    if totals is None:
        raise AttributeError("the rows of each class are lost, as the model was saved without trainable=True")
    return totals
