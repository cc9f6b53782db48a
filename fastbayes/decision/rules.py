"""The one form that every decision rule takes: weigh the classes, then choose the least risk."""

from dataclasses import field

import numpy as np
from scipy.special import softmax

from fastbayes._inputs.encoders import Rows
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._statistics.base import CERTAIN
from fastbayes._support.csr import csr_with_columns
from fastbayes._support.records import Record, record, require, require_array
from fastbayes._support.threads import Workers
from fastbayes._targets.allowed import Allowed

LEAST_SCORE = -CERTAIN / 1e6  # so that a weight of -CERTAIN rules a class out


@record("Rule")
class Rule(Record):
    """Choose the l with the least sum over k of weight_k P(k | x) loss_kl. Position K rejects."""

    log_weights: Array
    loss: Array | None = None  # None is the 0-1 loss, which needs no matrix
    reject_costs: Array | None = None

    def risks(self, probabilities: Array) -> Array:
        return 1 - probabilities if self.loss is None else probabilities @ self.loss

    def choose(self, log_posteriors: Array) -> Array:
        """Return a position for each row. Ties go to the lower one."""
        weighted = np.maximum(log_posteriors, LEAST_SCORE) + self.log_weights
        if self.loss is None and self.reject_costs is None:
            return weighted.argmax(axis=1)
        probabilities = softmax(weighted, axis=1)
        risks = self.risks(probabilities)
        if self.reject_costs is not None:
            risks = np.column_stack([risks, probabilities @ self.reject_costs])
        least = risks.min(axis=1, keepdims=True)
        return (risks <= least + 1e-12 * np.abs(least)).argmax(axis=1)  # rounding must not break a tie

    def costs(self, truth: Array, chosen: Array) -> Array:
        """Return what each choice cost."""
        classes = np.minimum(chosen, len(self.log_weights) - 1)
        costs = 1.0 * (truth != classes) if self.loss is None else self.loss[truth, classes]
        return costs if self.reject_costs is None else np.where(chosen > classes, self.reject_costs[truth], costs)

    def check(self) -> None:
        n_classes = len(self.log_weights)
        for array, rank in (self.log_weights, 1), (self.loss, 2), (self.reject_costs, 1):
            if array is not None:
                require_array(array, np.float64, (n_classes,) * rank, "decision rule")


@record("Decision")
class DecisionParameters(FittedParameters):
    """Posteriors, and the rule that decides on them."""

    rule: Rule = field(kw_only=True)

    why_no_threshold = "BayesDecision has a rule of its own"

    def decide_among(self, rows: Rows, allowed: Allowed, workers: Workers) -> CSR:
        raise ValueError(f"allowed labels would do nothing without top-k: {self.why_no_threshold}")

    @property
    def _takes_most_probable(self) -> bool:
        return False

    def _classes_in(self, scores: Array) -> CSR:
        """Return each row's class, or a column after the classes if it is rejected.

        The probability of a rejected row is that of its most probable class.
        """
        chosen = self.rule.choose(scores)
        probabilities = softmax(scores, axis=1)
        values = np.column_stack([probabilities, probabilities.max(axis=1)])[np.arange(len(chosen)), chosen]
        width = scores.shape[1] + (self.rule.reject_costs is not None)
        return csr_with_columns(chosen[:, None], width, values)

    def check(self) -> None:
        require(isinstance(self.rule, Rule) and self.rule.log_weights.shape == self.scorer.shape[:1], "decision rule")
        super().check()
