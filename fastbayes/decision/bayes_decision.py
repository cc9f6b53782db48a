"""Decision rules over any classifier that gives probabilities."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self, cast

import numpy as np
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastbayes._base.classifier import Classifier
from fastbayes._base.cloned_scorer import ClonedScorer
from fastbayes._base.clones import check_classifier, fitted_clone, with_tags_of
from fastbayes._base.state import State
from fastbayes._inputs.encoders import Encoder, RawEncoder
from fastbayes._inputs.raw import RawInput
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import CERTAIN, LabelTotals
from fastbayes._statistics.batch import Batch
from fastbayes._support.errors import list_first
from fastbayes._support.lookup import find
from fastbayes._support.params import check_choice, check_number
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label
from fastbayes._targets.losses import check_loss, check_reject_cost, check_reject_label
from fastbayes.decision.posteriors import out_of_sample, priors_of
from fastbayes.decision.rules import DecisionParameters, Rule
from fastbayes.decision.weighing import minimax, neyman_pearson

_RULES = ("risk", "map", "likelihood", "majority", "minimax", "neyman_pearson")
# The default of each argument that only some rules use, and those rules.
_USED_BY = {
    "loss": (None, ("risk", "minimax")),
    "reject_cost": (None, ("risk", "minimax", "map", "likelihood")),
    "protected_class": (None, ("neyman_pearson",)),
    "max_error": (0.05, ("neyman_pearson",)),
}
_FOR_LABELS = "for labels, use threshold=decision.cost_threshold(false_positive, false_negative)"


@dataclass(eq=False, repr=False)
class BayesDecision(Classifier):
    """Decides on the posteriors of another classifier, which `predict_proba` passes on unchanged.

    The risk of deciding l is R(l | x) = sum over k of P(k | x) loss[k, l].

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
        return cast(ClonedScorer, self._decision().scorer).models[0]

    def predict(self, X: Any) -> Array:
        """Return each row's class, or `reject_label`.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)

        Returns
        -------
        decisions : array of shape (n_rows,)
        """
        outcomes = self._outcomes()
        (classes,) = self._fitted_state().target.classes
        if len(outcomes) > len(classes):
            is_plain = classes.dtype.kind in ("U" if isinstance(outcomes[-1], str) else "iuf")
            classes = np.array(outcomes, None if is_plain else object)
        return classes[self._decided(X).indices]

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

    def predict_risk(self, X: Any) -> Array:
        """Return R(l | x) for deciding each class.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)

        Returns
        -------
        risks : array of shape (n_rows, n_classes)
        """
        return self._decision().rule.risks(self.predict_proba(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows that are decided rightly. A rejected row is not.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        y : array of shape (n_rows,)
            The class of each row.
        sample_weight : array of shape (n_rows,), optional

        Returns
        -------
        accuracy : float
        """
        return self._exact_match(X, y, sample_weight)

    def _decision(self) -> DecisionParameters:
        return cast(DecisionParameters, self._fitted_state().parameters)

    def _outcomes(self) -> list[Label]:
        estimator = self._fitted_state().estimator
        return super()._outcomes() + [estimator.reject_label] * (estimator.reject_cost is not None)

    def _check_params(self) -> None:
        check_classifier(self.estimator, "predict_proba", refitted=False)
        check_choice("rule", self.rule, _RULES)
        check_number("max_error", self.max_error, 1e-12, 1)
        for name, (default, rules) in _USED_BY.items():
            value = getattr(self, name)
            is_given = value is not None and (default is None or value != default)
            if is_given and self.rule not in rules:
                raise ValueError(f"{name} would do nothing with rule={self.rule!r}: it is for {list_first(rules)}")
        if (self.reject_cost is None) != (self.reject_label is None):
            raise ValueError(
                "reject_cost and reject_label need each other: one says when to reject, one what to answer"
            )
        if self.rule == "neyman_pearson" and self.protected_class is None:
            raise ValueError("rule='neyman_pearson' needs protected_class")

    def _check_as_a_part(self) -> None:
        raise ValueError(
            f"BayesDecision would do nothing inside another model, which takes only its probabilities; {_FOR_LABELS}"
        )

    def _why_not_additive(self) -> str:
        return "it fits its estimator anew"

    def _encoder(self) -> Encoder:
        return RawEncoder()

    def _fit(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Self:
        if isinstance(self.estimator, FrozenEstimator):
            check_is_fitted(self.estimator)
            kind = getattr(self.estimator, "target_type_", "single")
            if kind != "single":
                raise ValueError(f"estimator must have one target, but its target_type_ is {kind!r}; {_FOR_LABELS}")
            classes = self.estimator.classes_
        return super()._fit(X, y, sample_weight, classes)

    def _learn(self, batch: Batch[RawInput], workers: Workers) -> State:
        (classes,) = batch.target.classes
        totals = batch.totals()
        totals.require_weight()
        known = self.estimator.classes_ if isinstance(self.estimator, FrozenEstimator) else classes
        unknown = classes[find(classes, np.asarray(known)) < 0]
        if len(unknown):
            raise ValueError(f"y holds {list_first(unknown)}, but the estimator knows {list_first(known)}")
        rule = self._plain_rule(classes)
        model = fitted_clone(self.estimator, batch.X, classes[batch.labels.indices], batch.weights, classes)
        scorer = ClonedScorer(
            (model,), (None,), np.zeros(len(classes)), batch.columns.n_features, (classes,), batch.target.class_offsets
        )
        rule = self._weighed(rule, model, batch, totals)
        return State(clone(self), batch.columns, batch.target, (), DecisionParameters(scorer, rule=rule))

    def _plain_rule(self, classes: Array) -> Rule:
        """Return the rule of least risk, having checked the arguments that depend on the classes."""
        if self.reject_label is not None:
            check_reject_label(self.reject_label, classes)
        if self.protected_class is not None and not (
            np.isscalar(self.protected_class) and self.protected_class in classes.tolist()
        ):
            raise ValueError(f"protected_class {self.protected_class!r} is not among {list_first(classes)}")
        loss = None if self.loss is None else check_loss(self.loss, classes)
        reject_costs = None if self.reject_cost is None else check_reject_cost(self.reject_cost, classes)
        return Rule(np.zeros(len(classes)), loss, reject_costs)

    def _weighed(self, rule: Rule, model: BaseEstimator, batch: Batch[RawInput], totals: LabelTotals) -> Rule:
        classes = batch.target.classes[0]
        match self.rule:
            case "likelihood":
                priors = priors_of(model, totals, classes, in_posterior=True)
                return replace(rule, log_weights=np.where(priors > 0, -np.log(np.maximum(priors, 1e-300)), -CERTAIN))
            case "majority":
                largest = priors_of(model, totals, classes, in_posterior=False).argmax()
                return Rule(np.where(np.arange(len(classes)) == largest, 0, -CERTAIN))
            case "minimax":
                return minimax(rule, out_of_sample(self.estimator, batch, totals, np.arange(len(classes))))
            case "neyman_pearson":
                protected = classes.tolist().index(self.protected_class)
                evidence = out_of_sample(self.estimator, batch, totals, np.array([protected]))
                return neyman_pearson(evidence, protected, self.max_error)
        return rule

    def __sklearn_tags__(self) -> Tags:
        tags = with_tags_of(self.estimator, super().__sklearn_tags__())
        tags.classifier_tags.poor_score |= self.rule in ("majority", "neyman_pearson")
        return tags
