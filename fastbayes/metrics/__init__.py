"""Measures of quality. True labels are a 0/1 matrix, which stays sparse if it is, or lists of tags."""

from fastbayes.metrics.curves import ThresholdCurve, calibration_error, threshold_curve
from fastbayes.metrics.decisions import confusion_matrix, posterior_error, total_risk
from fastbayes.metrics.ranking import (
    label_propensities,
    ndcg_at_k,
    precision_at_k,
    propensity_scored_precision_at_k,
    ranking_loss,
    recall_at_k,
)
from fastbayes.metrics.scoring import top_k_scorer
from fastbayes.metrics.sets import Report, report

__all__ = [
    "Report",
    "ThresholdCurve",
    "calibration_error",
    "confusion_matrix",
    "label_propensities",
    "ndcg_at_k",
    "posterior_error",
    "precision_at_k",
    "propensity_scored_precision_at_k",
    "ranking_loss",
    "recall_at_k",
    "report",
    "threshold_curve",
    "top_k_scorer",
    "total_risk",
]
