"""Smoothing, priors and fitted attributes of the discrete textbook models, as scikit-learn has them."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastbayes._base.bayes_classifier import GenerativeClassifier, fitted_attribute
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import to_scipy
from fastbayes._support.params import check_flag, check_number

_UNFORCED_ALPHA = 1e-10
LEAST_ALPHA = 1e-280
"""Stands for alpha=0 in packed weights, which hold no infinity. It makes an unseen pair all but impossible."""


class Smoothing(NamedTuple):
    """Additive (Lidstone) smoothing: the pseudo-count `alpha` is added to every count."""

    alpha: float | Array  # one for all features, or one for each
    force_alpha: bool = True

    def check(self, *, per_feature: bool = False) -> None:
        is_listed = per_feature and np.ndim(self.alpha) > 0
        for alpha in set(np.ravel(self.alpha).tolist()) if is_listed else (self.alpha,):
            check_number("alpha", alpha, 0)
        check_flag("force_alpha", self.force_alpha)

    def for_classes(self, n_features: int, least: float = LEAST_ALPHA) -> Array:
        """Return alpha for each feature."""
        alpha = np.asarray(self.alpha, np.float64)
        if alpha.shape not in ((), (n_features,)):
            raise ValueError(f"alpha must be a number, or one for each of {n_features} features, not {alpha.shape}")
        if not self.force_alpha and alpha.min() < _UNFORCED_ALPHA:
            warnings.warn(f"alpha is too small, so {_UNFORCED_ALPHA} is used; force_alpha=True keeps it", stacklevel=2)
        return np.broadcast_to(np.maximum(alpha, least if self.force_alpha else _UNFORCED_ALPHA), n_features)

    def for_labels(self, n_features: int) -> Array:
        if self.force_alpha and np.min(self.alpha) == 0:
            raise ValueError("alpha must be above 0 for a multi-label target: unseen words would give 0 against 0")
        return self.for_classes(n_features)


def discrete_priors(fit_prior: bool, class_prior: ArrayLike | None) -> Priors:
    check_flag("fit_prior", fit_prior)
    if class_prior is None and not fit_prior:
        return Priors("fit_prior=False", "uniform", allows_empty_classes=True)
    return Priors("class_prior", class_prior, allows_empty_classes=True)


@fitted_attribute
def class_log_prior_(model: GenerativeClassifier, summary: TrainingSummary) -> Array:
    """ln P(class)."""
    return model._learner().log_priors(summary)


@fitted_attribute
def feature_count_(model: GenerativeClassifier, summary: TrainingSummary) -> Array:
    """The weighted sum of each feature in each class, as a dense (n_classes, n_features) array."""
    return to_scipy(summary.statistics_as(Counts).pairs).toarray()


def log_ratio(part: Array, whole: Array) -> Array:
    """Return ln(part / whole), which with alpha=0 may be -inf or NaN."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(part) - np.log(whole)
