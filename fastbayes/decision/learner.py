"""Fit the estimator of a `BayesDecision`, and then its rule."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from fastbayes._base.cloned_scorer import ClonedScorer
from fastbayes._base.clones import check_classifier, fitted_clone
from fastbayes._base.learner import Learner
from fastbayes._inputs.raw import RawInput
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._statistics.base import CERTAIN, LabelTotals
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counting import NoCounting
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.errors import list_first
from fastbayes._support.lookup import find_named
from fastbayes._support.params import check_choice, check_number
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label
from fastbayes._targets.losses import check_loss, check_reject_cost, check_reject_label
from fastbayes._targets.target import Target, position_among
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


@dataclass(frozen=True)
class DecisionLearner(Learner):
    """The fields are the arguments of `BayesDecision`."""

    estimator: Any
    rule: str
    loss: Any
    reject_cost: Any
    reject_label: Any
    protected_class: Any
    max_error: float

    target_type = "single"

    @property
    def counting(self) -> NoCounting:
        return NoCounting("it fits its estimator anew")

    def check(self) -> None:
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

    def check_as_a_part(self) -> None:
        raise ValueError(
            f"BayesDecision would do nothing inside another model, which takes only its probabilities; {_FOR_LABELS}"
        )

    def known_classes(self) -> Array | None:
        if not isinstance(self.estimator, FrozenEstimator):
            return None
        check_is_fitted(self.estimator)
        kind = getattr(self.estimator, "target_type_", "single")
        if kind != "single":
            raise ValueError(f"estimator must have one target, but its target_type_ is {kind!r}; {_FOR_LABELS}")
        return self.estimator.classes_

    def outcomes(self, target: Target) -> list[Label]:
        return target.labels() + [self.reject_label] * (self.reject_cost is not None)

    def decoded(self, decided: CSR, target: Target) -> Array:
        (classes,) = target.classes
        if self.reject_cost is not None:
            is_plain = classes.dtype.kind in ("U" if isinstance(self.reject_label, str) else "iuf")
            classes = np.array(self.outcomes(target), None if is_plain else object)
        return classes[decided.indices]

    def fit(self, batch: Batch[RawInput], summary: TrainingSummary | None, workers: Workers) -> FittedParameters:
        (classes,) = batch.target.classes
        totals = batch.totals()
        totals.require_weight()
        known = self.estimator.classes_ if isinstance(self.estimator, FrozenEstimator) else classes
        unknown = classes[find_named(classes, np.asarray(known)) < 0]
        if len(unknown):
            raise ValueError(f"y holds {list_first(unknown)}, but the estimator knows {list_first(known)}")
        rule = self._plain_rule(classes)
        model = fitted_clone(self.estimator, batch.X, classes[batch.labels.indices], batch.weights, classes)
        scorer = ClonedScorer(
            (model,), (None,), np.zeros(len(classes)), batch.columns.n_features, (classes,), batch.target.class_offsets
        )
        return DecisionParameters(scorer, rule=self._weighed(rule, model, batch, totals))

    def _plain_rule(self, classes: Array) -> Rule:
        """Return the rule of least risk, having checked the arguments that depend on the classes."""
        if self.reject_label is not None:
            check_reject_label(self.reject_label, classes)
        if self.protected_class is not None and position_among(self.protected_class, classes) < 0:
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
                protected = position_among(self.protected_class, classes)
                evidence = out_of_sample(self.estimator, batch, totals, np.array([protected]))
                return neyman_pearson(evidence, protected, self.max_error)
        return rule
