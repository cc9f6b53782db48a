"""Smoothing and priors of the textbook count models, with scikit-learn's arguments."""

import warnings
from typing import Any

import numpy as np

from .._core.counts import Counts
from .._core.rows import to_csr
from .._core.settings import check_flag, check_number
from .._core.target import Target
from .._kernels.layout import Array
from .base import NaiveBayes

_UNFORCED_ALPHA = 1e-10
# Stands for alpha=0 in a table, whose terms are differences from ln(alpha). It makes an unseen pair all but impossible.
_LEAST_ALPHA = 1e-280


class DiscreteNB(NaiveBayes):
    """A naive model whose statistics are `Counts`, smoothed by adding `alpha`."""

    alpha: Any
    force_alpha: bool
    fit_prior: bool
    class_prior: Any

    @property
    def class_count_(self) -> Array:
        """The weighted number of rows in each class."""
        return self._counts().label_rows

    @property
    def feature_count_(self) -> Array:
        """The weighted sum of each feature in each class, as a dense (n_classes, n_features) array."""
        return to_csr(self._counts().pairs).toarray()

    @property
    def class_log_prior_(self) -> Array:
        """ln P(class)."""
        state = self._fitted()
        return state.settings._log_priors(self._counts(), state.target)

    def _counts(self) -> Counts:
        return self._fitted().tally().statistics

    def _check_settings(self) -> None:
        for alpha in (self.alpha,) if np.ndim(self.alpha) == 0 else set(np.ravel(self.alpha).tolist()):
            check_number("alpha", alpha, 0)
        check_flag("force_alpha", self.force_alpha)
        check_flag("fit_prior", self.fit_prior)
        if self.class_prior is not None:
            prior = np.asarray(self.class_prior)
            is_list = prior.ndim == 1 and prior.dtype.kind in "iuf"
            if not (is_list and (prior >= 0).all() and np.isclose(prior.sum(), 1, atol=1e-4)):
                raise ValueError(f"class_prior must be a list of probabilities that sum to 1, not {self.class_prior!r}")

    def _check_not_outgrown(self, target: Target) -> None:
        n_classes = max(map(len, target.classes))
        if target.exclusive and self.class_prior is not None and len(self.class_prior) < n_classes:
            raise ValueError(f"class_prior has {len(self.class_prior)} entries, but there are {n_classes} classes")

    def _check_calibration(self) -> None:
        if self.class_prior is not None or not self.fit_prior:
            raise ValueError("class_prior and fit_prior=False would do nothing: calibration learns the priors")

    def _smoothing(self, n_features: int) -> Array:
        """Return alpha for each feature."""
        alpha = np.asarray(self.alpha, np.float64)
        if alpha.shape not in ((), (n_features,)):
            raise ValueError(f"alpha must be a number, or one for each of {n_features} features, not {alpha.shape}")
        if not self.force_alpha and alpha.min() < _UNFORCED_ALPHA:
            warnings.warn(f"alpha is too small, so {_UNFORCED_ALPHA} is used; force_alpha=True keeps it", stacklevel=2)
        return np.broadcast_to(np.maximum(alpha, _LEAST_ALPHA if self.force_alpha else _UNFORCED_ALPHA), n_features)

    def _label_smoothing(self, n_features: int) -> Array:
        if self.force_alpha and np.min(self.alpha) == 0:
            raise ValueError("alpha must be above 0 for a multi-label target: unseen words would give 0 against 0")
        return self._smoothing(n_features)

    def _log_priors(self, counts: Counts, target: Target) -> Array:
        sizes = np.diff(target.bounds)
        if self.class_prior is None:
            priors = counts.label_rows / counts.rows if self.fit_prior else np.repeat(1 / sizes, sizes)
        elif (sizes == len(self.class_prior)).all():
            priors = np.tile(self.class_prior, len(sizes))
        else:
            raise ValueError(f"class_prior has {len(self.class_prior)} entries, but there are {sizes.max()} classes")
        with np.errstate(divide="ignore"):
            return np.log(priors)

    def _prior_log_odds(self, counts: Counts) -> Array:
        if self.class_prior is None and self.fit_prior:
            return super()._prior_log_odds(counts)
        if len(prior := (0.5, 0.5) if self.class_prior is None else self.class_prior) != 2:
            raise ValueError("for a multi-label target, class_prior must be two numbers: P(off) and P(on)")
        with np.errstate(divide="ignore"):
            return counts.with_constant_labels(np.full(counts.shape[0], np.log(prior[1]) - np.log(prior[0])))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.poor_score = True  # the checks' blobs are not counts
        return tags
