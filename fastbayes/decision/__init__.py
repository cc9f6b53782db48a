"""From probabilities to decisions: risk, rejection, minimax and Neyman-Pearson."""

from fastbayes.decision.bayes_decision import BayesDecision
from fastbayes.decision.costs import cost_threshold

__all__ = ["BayesDecision", "cost_threshold"]
