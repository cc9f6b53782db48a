"""From probabilities to decisions: risk, rejection, minimax and Neyman-Pearson."""

from .bayes_decision import BayesDecision
from .costs import cost_threshold

__all__ = ["BayesDecision", "cost_threshold"]
