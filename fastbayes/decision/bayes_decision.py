"""Decision rules over any classifier that gives probabilities."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, cast

from scipy.special import log_softmax
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from fastbayes._base.classifier import Classifier
from fastbayes._base.cloned_scorer import ClonedScorer
from fastbayes._base.clones import with_tags_of
from fastbayes._base.predictor import ExactMatchScore
from fastbayes._kernels.support.types import Array
from fastbayes.decision.learner import DecisionLearner
from fastbayes.decision.rules import DecisionParameters


@dataclass(eq=False, repr=False)
class BayesDecision(ExactMatchScore, Classifier):
    """Decides on the posteriors of another classifier, which `predict_proba` passes on unchanged.

    `predict` gives each row's class, or `reject_label`. The risk of deciding l is
    R(l | x) = sum over k of P(k | x) loss[k, l].

    Parameters
    ----------
    estimator : classifier with `predict_proba`
        A clone of it is fitted. Put one that is already fitted in `sklearn.frozen.FrozenEstimator`.
    rule : str, default "risk"
        - "risk": the decision of least risk.
        - "map": the most probable class.
        - "likelihood": the class with the largest P(x | class): the posterior over the estimator's prior.
        - "majority": the class with the largest prior, whatever the row.
        - "minimax": make the largest of the classes' mean losses least. It holds whatever the priors turn out to be.
        - "neyman_pearson": miss at most `max_error` of `protected_class`, and make the fewest other errors.

        The last two are fitted on five-fold posteriors; with a frozen estimator, on the rows given, which should be new
        to it.
    loss : array of shape (n_classes, n_classes), optional
        Rows are the truth and columns the decision, both in the order of `classes_`. By default every error costs 1.
    reject_cost : float or array of shape (n_classes,), optional
        The cost of not deciding, or that for each true class. A row is rejected where that risks less than any class.
    reject_label : str or number, optional
        What `predict` gives for a rejected row. `reject_cost` needs it.
    protected_class : a class, optional
    max_error : float, default 0.05
    n_jobs : int, optional
        Threads, for an estimator of this package. None and -1 mean every core.
    verbose : bool, default False
        Show progress bars.

    Examples
    --------
    A fault is the less probable class here, but missing one costs ten times as much as a false alarm.

    >>> from fastbayes import BernoulliNB
    >>> X = [[1], [1], [1], [0], [0], [1]]
    >>> y = ["sound", "sound", "sound", "sound", "sound", "fault"]
    >>> BayesDecision(BernoulliNB()).fit(X, y).predict([[1]]).tolist()
    ['sound']
    >>> BayesDecision(BernoulliNB(), loss=[[0, 10], [1, 0]]).fit(X, y).predict([[1]]).tolist()
    ['fault']
    """

    estimator: Any
    _: KW_ONLY
    rule: str = "risk"
    loss: Any = None
    reject_cost: Any = None
    reject_label: Any = None
    protected_class: Any = None
    max_error: float = 0.05
    n_jobs: int | None = None
    verbose: bool | int = False

    @property
    def estimator_(self) -> BaseEstimator:
        """The fitted estimator."""
        return cast(ClonedScorer, cast(DecisionParameters, self.state_.parameters).scorer).models[0]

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

    def predict_risk(self, X: Any) -> Array:
        """Return R(l | x) for deciding each class.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)

        Returns
        -------
        risks : array of shape (n_rows, n_classes)
        """
        return cast(DecisionParameters, self.state_.parameters).rule.risks(self.predict_proba(X))

    def _learner(self) -> DecisionLearner:
        return DecisionLearner(**{field.name: getattr(self, field.name) for field in fields(DecisionLearner)})

    def __sklearn_tags__(self) -> Tags:
        tags = with_tags_of(self.estimator, super().__sklearn_tags__())
        tags.classifier_tags.poor_score |= self.rule in ("majority", "neyman_pearson")
        return tags
