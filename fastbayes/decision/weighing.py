"""Find the class weights of the minimax and Neyman-Pearson rules, from posteriors that did not see their rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastbayes._kernels.support.types import Array
from fastbayes.decision.rules import LEAST_SCORE, Rule

_MOST_STEPS = 200
_LEAST_STEP = 1e-4


class Evidence(NamedTuple):
    log_posteriors: Array
    truth: Array  # each row's position among the classes
    weights: Array

    def class_risks(self, rule: Rule) -> Array:
        """Return the mean cost among each class's rows."""
        costs = rule.costs(self.truth, rule.choose(self.log_posteriors))
        return np.bincount(self.truth, self.weights * costs) / np.bincount(self.truth, self.weights)


def minimax(rule: Rule, evidence: Evidence) -> Rule:
    """Return the rule whose worst class has the least risk: the Bayes rule of the least favourable priors.

    Classes with more than the mean risk gain weight, and the others lose it. Each has a step of its own, which grows
    until it overshoots, since overconfident posteriors may need weights that are e^100 apart.
    """
    n_classes = len(rule.log_weights)
    best = rule
    least = (np.inf, np.inf)
    steps = np.full(n_classes, 0.5)
    last_signs = np.zeros(n_classes)
    for _ in range(_MOST_STEPS):
        risks = evidence.class_risks(rule)
        worst = (risks.max(), risks.mean())
        if worst < least:
            best = rule
            least = worst
        signs = np.sign(risks - risks.mean())
        steps *= np.where(signs * last_signs < 0, 0.5, 1.2)
        if not signs.any() or steps.max() < _LEAST_STEP:
            break
        rule = replace(rule, log_weights=rule.log_weights + signs * steps)
        last_signs = signs
    return best


def neyman_pearson(evidence: Evidence, protected: int, max_error: float) -> Rule:
    """Return the rule that gives the protected class the least weight at which it is missed no more than allowed.

    A new row is as likely to rank anywhere among the n known ones, so to expect a share of `max_error` below the cut,
    at most max_error * (n + 1) - 1 of those may lie there.
    """
    own = (evidence.truth == protected) & (evidence.weights > 0)
    scores = np.maximum(evidence.log_posteriors[own], LEAST_SCORE)
    weights = evidence.weights[own]
    leads = scores[:, protected] - np.delete(scores, protected, axis=1).max(axis=1, initial=LEAST_SCORE)
    order = np.argsort(leads)
    allowed = max_error * (weights.sum() + weights.mean()) - weights.mean()
    if allowed < -1e-9:
        needed = f"max_error={max_error:g} needs at least {np.ceil(1 / max_error - 1 - 1e-9):,.0f} rows"
        advice = f"give more, or a max_error of at least {np.ceil(1000 / (len(weights) + 1)) / 1000:g}"
        raise ValueError(f"{needed} of protected_class, but there are {len(weights):,}: {advice}")
    cut = leads[order[min(np.searchsorted(np.cumsum(weights[order]), allowed + 1e-9, side="right"), len(order) - 1)]]
    log_weights = np.zeros(scores.shape[1])
    log_weights[protected] = -cut + 1e-9 * (1 + abs(cut))  # rows at the cut are inside
    rule = Rule(log_weights)
    others = (evidence.truth != protected) & (evidence.weights > 0)
    if others.any() and (rule.choose(evidence.log_posteriors[others]) == protected).all():
        cause = (
            "more than max_error of its rows look no more like it than any other row, as when they get probability 0"
        )
        advice = "raise max_error, or use an estimator that tells these rows apart"
        raise ValueError(f"every row would be decided as protected_class: {cause}; {advice}")
    return rule
