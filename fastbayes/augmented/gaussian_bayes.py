"""The Gaussian discriminants: quadratic, linear, and nearest prototype."""

from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from fastbayes._base.bayes_classifier import GenerativeClassifier, fitted_attribute
from fastbayes._base.settings import Settings
from fastbayes._base.state import State
from fastbayes._inputs.dense import Features
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.fitted_parameters import FittedParameters
from fastbayes._scoring.gaussian import GaussianScorer
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.summary import TrainingSummary
from fastbayes.augmented.gaussian_learner import GaussianLearner, moments_of
from fastbayes.augmented.known_gaussians import KnownGaussians
from fastbayes.augmented.scorers.quadratic import QuadraticScorer
from fastbayes.augmented.total_covariance import TotalCovarianceLikelihood


@dataclass(eq=False, repr=False, kw_only=True)
class GaussianBayes(GenerativeClassifier):
    """A multivariate Gaussian for each class.

    ln P(x, k) = ln P(k) - ln `|2 pi S_k|` / 2 - D_k(x) / 2, with D_k(x) = (x - mean_k)' inverse(S_k) (x - mean_k).

    Covariances are maximum-likelihood estimates, with 1e-9 times each feature's overall variance added to the
    diagonal. A constant feature is left out, and a missing value (NaN) is integrated out.

    Parameters
    ----------
    covariance : str, default "full"
        - "full": each class has its own. This is the quadratic discriminant.
        - "shared": the classes share one. This is the linear discriminant; with uniform priors, the nearest mean by
          Mahalanobis distance.
        - "diagonal": features are independent, as in naive Bayes.
        - "shared_diagonal": with uniform priors, the nearest mean by weighted Euclidean distance.
        - "shared_spherical": the same with plain Euclidean distance. This one depends on the features' units.
        - "total": one covariance over all rows, whatever their class. All labels can share it, so a multi-label model
          fuses it, and calibrates it by default. It suits embeddings, and takes no missing value.
    shrinkage : float from 0 to 1, default 0.0
        Move the covariances so far toward the "shared_diagonal" one. It helps where classes have few rows. The
        "total" one moves toward its own diagonal.
    priors : "uniform" or array of shape (n_classes,), optional
        The default is the class frequencies.
    n_jobs : int, optional
        Threads. None and -1 mean every core.
    verbose : bool, default False
        Show progress bars.

    Examples
    --------
    >>> X = [[1.0, 2.1], [1.2, 1.8], [0.9, 1.9], [4.1, 5.0], [3.8, 5.3], [4.0, 4.6]]
    >>> y = ["small", "small", "small", "large", "large", "large"]
    >>> GaussianBayes().fit(X, y).predict([[1.1, 2.0], [4.0, 5.0]]).tolist()
    ['small', 'large']
    """

    covariance: str = "full"
    shrinkage: float = 0.0
    priors: Any = None
    n_jobs: int | None = None
    verbose: bool | int = False

    @classmethod
    def from_parameters(cls, means: Any, covariances: Any, priors: Any, classes: Any = None) -> Self:
        """Return a fitted model of known densities.

        Parameters
        ----------
        means : array of shape (n_classes, n_features), or (n_classes,) for one feature
        covariances : array of shape (n_classes, n_features, n_features), or (n_features, n_features) if shared
            For one feature, the variance of each class. Each must be symmetric and positive definite.
        priors : "uniform" or array of shape (n_classes,)
        classes : array of shape (n_classes,), optional
            The default is 0, 1, and so on. `classes_` has them sorted, and the model's arrays follow that order.

        Returns
        -------
        model : GaussianBayes
            If it is trained further, each of these densities counts as one row.

        Examples
        --------
        >>> model = GaussianBayes.from_parameters([0, 2], [1, 1], [0.5, 0.5], ["low", "high"])
        >>> model.predict([[0.9], [1.1]]).tolist()
        ['low', 'high']
        """
        known = KnownGaussians.checked(means, covariances, priors, classes)
        model = cls(covariance="shared" if known.is_shared else "full", priors=known.priors)
        summary = known.summary()
        all_features = np.ones(summary.columns.n_features, bool)
        log_priors = model._learner().log_priors(summary)
        scorer = QuadraticScorer.of(
            known.means, known.covariances, all_features, log_priors, known.target.class_offsets
        )
        model._state = State(Settings.of(model), summary.columns, summary.target, (summary,), FittedParameters(scorer))
        return model

    @fitted_attribute
    def means_(self, summary: TrainingSummary) -> Array:
        """Of shape (n_classes, n_features)."""
        return moments_of(summary).means_and_variances()[0]

    @fitted_attribute
    def covariance_(self, summary: TrainingSummary) -> Array:
        """Of shape (n_classes, n_features, n_features); without the first axis if shared, and the last if diagonal."""
        return self._learner().covariances(summary)[0 if self._learner().is_shared else ...]

    @fitted_attribute
    def coef_(self, summary: TrainingSummary) -> Array:
        """With a shared covariance S: the weights inverse(S) mean_k, of shape (n_classes, n_features)."""
        return self._learner().linear_weights(summary)

    @fitted_attribute
    def intercept_(self, summary: TrainingSummary) -> Array:
        """With a shared covariance S: ln P(k) - mean_k' inverse(S) mean_k / 2."""
        squares = (self._learner().linear_weights(summary) * moments_of(summary).means_and_variances()[0]).sum(axis=1)
        return self._learner().log_priors(summary) - squares / 2

    def mahalanobis(self, X: Any) -> Array:
        """Return D_k(x), the squared Mahalanobis distance to each class's mean.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)

        Returns
        -------
        distances : array of shape (n_rows, n_classes)
        """
        _, parameters, rows, workers = self._prepared(X)
        assert isinstance(parameters.scorer, QuadraticScorer | GaussianScorer)
        return parameters.scorer.distances(cast(Features, rows), workers)

    def _learner(self) -> GaussianLearner:
        return GaussianLearner(Priors("priors", self.priors), self.covariance, self.shrinkage)

    def _likelihood(self) -> TotalCovarianceLikelihood | None:
        return self._learner().likelihood()
