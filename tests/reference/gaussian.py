import numpy as np
from scipy.stats import multivariate_normal, norm


def moments(values, weights):
    """The mean and the maximum-likelihood variance of the values that are there."""
    there = ~np.isnan(values) & (weights > 0)
    if not there.any():
        return None
    mean = np.average(values[there], weights=weights[there])
    return mean, np.average((values[there] - mean) ** 2, weights=weights[there]) * (np.ptp(values[there]) > 0)


def log_priors(members, weights):
    with np.errstate(divide="ignore"):
        return np.log(weights @ members / weights.sum())


def gaussian_joint(X, members, weights, queries, floors):
    """ln P(x, k), less the term of the constant features."""
    joint = np.tile(log_priors(members, weights), (len(queries), 1))
    for f, floor in enumerate(np.broadcast_to(floors, X.shape[1])):
        overall, there = moments(X[:, f], weights), ~np.isnan(queries[:, f])
        for k, member in enumerate(members.T if overall and overall[1] else []):
            mean, variance = moments(X[:, f], weights * member) or overall
            joint[there, k] += norm.logpdf(queries[there, f], mean, np.sqrt(variance + floor))
    return joint


def covariances(X, members, weights, kind, shrinkage):
    means = np.array([np.average(X, axis=0, weights=weights * member) for member in members.T])
    own = np.array([np.atleast_2d(np.cov(X.T, aweights=weights * member, bias=True)) for member in members.T])
    shared = np.average(own, axis=0, weights=weights @ members)
    chosen = np.array([shared] * len(own)) if kind.startswith("shared") else own
    chosen = chosen if kind in ("full", "shared") else chosen * np.eye(X.shape[1])
    chosen = (1 - shrinkage) * chosen + shrinkage * np.diag(np.diag(shared))
    chosen += np.diag([1e-9 * moments(column, weights)[1] for column in X.T])
    if kind == "shared_spherical":
        chosen = np.array([np.trace(matrix) / len(matrix) * np.eye(len(matrix)) for matrix in chosen])
    return means, chosen


def marginal_log_density(query, mean, covariance):
    there = ~np.isnan(query)
    return multivariate_normal.logpdf(query[there], mean[there], covariance[np.ix_(there, there)]) if there.any() else 0


def mixture_step(values, weights, shares, means, variances):
    """Each value's log-density, and the share of its weight that falls to each component."""
    densities = shares * norm.pdf(values[:, None], means, np.sqrt(variances))
    return np.log(densities.sum(axis=1)), weights[:, None] * densities / densities.sum(axis=1, keepdims=True)
