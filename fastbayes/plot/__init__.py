"""Pictures of models and of their decisions. All but `to_dot` need matplotlib, and return their axes."""

from fastbayes.plot.charts import explanation, reliability, risk_reject, threshold_curve
from fastbayes.plot.graphs import structure, to_dot
from fastbayes.plot.plane import regions

__all__ = ["explanation", "regions", "reliability", "risk_reject", "structure", "threshold_curve", "to_dot"]
