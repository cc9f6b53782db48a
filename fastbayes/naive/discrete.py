"""Smoothing, priors and fitted attributes of the discrete textbook models, as scikit-learn has them."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from fastbayes._base.bayes_classifier import fitted_attribute
from fastbayes._base.classifier import Reader
from fastbayes._base.state import State
from fastbayes._inputs.columns import read_numbered
from fastbayes._inputs.unchecked import NeedsFullCheck, UncheckedCSR
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import to_scipy
from fastbayes._support.params import check_flag, check_number
from fastbayes.naive.base import NaiveBayes
from fastbayes.naive.linear import LinearNB

_UNFORCED_ALPHA = 1e-10
LEAST_ALPHA = 1e-280
"""Stands for alpha=0 in a table, which holds no infinity. It makes an unseen pair all but impossible."""


class DiscreteNB(NaiveBayes):
    """A naive model whose counts are smoothed by adding `alpha`."""

    alpha: Any
    force_alpha: bool
    fit_prior: bool
    class_prior: Any
    _is_smoothed = True

    @fitted_attribute
    def class_log_prior_(self, summary: TrainingSummary) -> Array:
        """ln P(class)."""
        return self._log_priors(summary)

    def _priors(self) -> Priors:
        if self.class_prior is None and not self.fit_prior:
            return Priors("fit_prior=False", "uniform")
        return Priors("class_prior", self.class_prior)

    def _check_params(self) -> None:
        for alpha in (self.alpha,) if np.ndim(self.alpha) == 0 else set(np.ravel(self.alpha).tolist()):
            check_number("alpha", alpha, 0)
        check_flag("force_alpha", self.force_alpha)
        check_flag("fit_prior", self.fit_prior)
        self._priors().check()

    def _smoothing(self, n_features: int, least: float = LEAST_ALPHA) -> Array:
        """Return alpha for each feature."""
        alpha = np.asarray(self.alpha, np.float64)
        if alpha.shape not in ((), (n_features,)):
            raise ValueError(f"alpha must be a number, or one for each of {n_features} features, not {alpha.shape}")
        if not self.force_alpha and alpha.min() < _UNFORCED_ALPHA:
            warnings.warn(f"alpha is too small, so {_UNFORCED_ALPHA} is used; force_alpha=True keeps it", stacklevel=2)
        return np.broadcast_to(np.maximum(alpha, least if self.force_alpha else _UNFORCED_ALPHA), n_features)

    def _label_smoothing(self, n_features: int) -> Array:
        if self.force_alpha and np.min(self.alpha) == 0:
            raise ValueError("alpha must be above 0 for a multi-label target: unseen words would give 0 against 0")
        return self._smoothing(n_features)


class CountNB(DiscreteNB, LinearNB):
    """A discrete model of counts or presence."""

    @fitted_attribute
    def feature_count_(self, summary: Any) -> Array:
        """The weighted sum of each feature in each class, as a dense (n_classes, n_features) array."""
        return to_scipy(summary.statistics.pairs).toarray()

    def predict(self, X: Any) -> Any:
        """Return each row's class."""
        with suppress(NeedsFullCheck):
            state, scorer, rows = self._unchecked(X)
            return state.target.classes[0][scorer.best_classes(rows, self._workers())[:, 0]]
        return super().predict(X)

    def _scores(self, X: Any, *, as_probabilities: bool = False) -> Array:
        with suppress(NeedsFullCheck):
            _, scorer, rows = self._unchecked(X)
            return scorer.scores(rows, self._workers(), as_probabilities=as_probabilities)
        return super()._scores(X, as_probabilities=as_probabilities)

    def _unchecked(self, X: Any) -> tuple[State, Scorer, UncheckedCSR]:
        state = self._fitted_state()
        rows = UncheckedCSR.of(X, state.columns.n_features, state.estimator._cutoff())
        return state, (state.parameters or state.get_parameters(self._workers())).scorer, rows

    def _cutoff(self) -> float | None:
        """Return the value above which a feature is present, or None to take counts as they are."""
        return None

    def _reader(self) -> Reader:
        return read_numbered


def log_ratio(part: Array, whole: Array) -> Array:
    """Return ln(part / whole), which with alpha=0 may be -inf or NaN."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(part) - np.log(whole)
