"""Check the densities that `GaussianBayes.from_parameters` is given, and make statistics of them."""

from typing import Any, NamedTuple, Self

import numpy as np

from fastbayes._inputs.columns import Columns
from fastbayes._inputs.masks import masked_as_missing
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.moments import Moments
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.scatter import Scatter
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.errors import list_first
from fastbayes._support.lookup import composed
from fastbayes._targets.encoding import encode_labels
from fastbayes._targets.target import Target


class KnownGaussians(NamedTuple):
    """A Gaussian and a prior for each class, in the order of the sorted classes."""

    target: Target
    means: Array
    covariances: Array  # (classes, features, features); the first axis has length 1 if it is shared
    priors: list[float] | str
    is_shared: bool

    @classmethod
    def checked(cls, means: Any, covariances: Any, priors: Any, classes: Any) -> Self:
        means = _numbers("means", means)
        if means.ndim not in (1, 2) or not means.size:
            raise ValueError(f"means must have the shape (n_classes, n_features), not {means.shape}")
        means = means.reshape(len(means), -1)
        n_classes, width = means.shape
        classes = list(range(n_classes)) if classes is None else classes
        if np.shape(classes) != (n_classes,) or len(set(map(composed, classes))) < n_classes:
            raise ValueError(f"classes must be {n_classes} different values, one for each mean, not {classes!r:.60}")
        target, labels = encode_labels(classes, "single")
        order = np.argsort(labels.indices)

        covariances = _numbers("covariances", covariances)
        is_shared = covariances.shape == (width, width)
        is_variances = width == 1 and covariances.shape in ((n_classes,), (n_classes, 1))
        if not (is_shared or is_variances or covariances.shape == (n_classes, width, width)):
            shapes = f"{(n_classes, width, width)} or {(width, width)}"
            raise ValueError(f"covariances must have the shape {shapes}, not {covariances.shape}")
        covariances = covariances.reshape(-1, width, width)
        for name, covariance in zip(classes, covariances, strict=False):
            _check_covariance(
                "the covariance" if is_shared else f"the covariance of class {list_first([name])}", covariance
            )

        Priors("priors", priors).check()
        if not isinstance(priors, str):
            if np.shape(priors) != (n_classes,):
                raise ValueError(f"priors must be 'uniform' or {n_classes} probabilities, not {priors!r:.60}")
            priors = np.asarray(priors, np.float64)[order].tolist()
        return cls(target, means[order], covariances if is_shared else covariances[order], priors, is_shared)

    def summary(self) -> TrainingSummary:
        """Return statistics in which each class has a weight of 1."""
        n_classes, width = self.means.shape
        ones = np.ones(n_classes)
        variances = np.broadcast_to(np.einsum("kii->ki", self.covariances), self.means.shape)
        by_class = np.stack([np.ones_like(self.means), self.means, variances], axis=1)
        squares = n_classes * (variances.mean(axis=0) + self.means.var(axis=0))
        overall = np.stack([np.full(width, n_classes), self.means.mean(axis=0), squares])
        moments = Moments(ones, float(n_classes), np.concatenate([by_class, [overall, overall]]))
        products = self.covariances * (n_classes if self.is_shared else 1)
        by_pair = np.zeros((n_classes, 1, 1)), np.ones((n_classes, 1, 1))
        scatter = Scatter(ones, float(n_classes), moments, products, *by_pair, self.is_shared)
        return TrainingSummary(Columns(width), self.target, scatter)


def _numbers(name: str, values: Any) -> Array:
    try:
        array = np.array(masked_as_missing(values), np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an array of numbers, not {values!r:.60}") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but holds {array[~np.isfinite(array)][0]}")
    return array


def _check_covariance(name: str, covariance: Array) -> None:
    if np.abs(covariance - covariance.T).max() > 1e-9 * np.abs(covariance).max():
        raise ValueError(f"{name} is not symmetric")
    try:
        np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:
        smallest = np.linalg.eigvalsh(covariance)[0]
        raise ValueError(f"{name} is not positive definite: its smallest eigenvalue is {smallest:g}") from None
