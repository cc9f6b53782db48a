import numpy as np
from scipy.special import xlogy


def encoded(X):
    logs = np.log1p(X)
    return logs / np.maximum(np.linalg.norm(logs, axis=1, keepdims=True), 1e-300)


def constants(X, weights, alpha):
    """The unit of the counts, and the pseudo-counts."""
    totals = weights @ encoded(X)
    unit, seen = totals.sum() / (weights @ (X > 0)).sum(), totals > 0
    shares = np.where(seen, totals + totals[seen].mean() / 2, 0)
    return unit, alpha * seen.sum() * shares / shares.sum()


def table(X, Y, weights, unit, pseudo, power, least):
    """Features x labels weights, for rows of `encoded`, and each pair's G."""
    U = encoded(X) * weights[:, None] / unit
    W, G = np.zeros((2, X.shape[1], Y.shape[1]))
    for label in range(Y.shape[1]):
        inside, outside = Y[:, label] @ U, (1 - Y[:, label]) @ U
        for f in np.flatnonzero(inside):
            c, o, n_in, n_out = inside[f], outside[f], inside.sum(), outside.sum()
            r = (c + o) * n_in / (n_in + n_out)
            G[f, label] = xlogy(c, c / r) + (xlogy(o, o / (c + o - r)) if o else 0)
            if 2 * G[f, label] >= least and G[f, label] > 1e-9 * (c + o):
                ratio = (c + pseudo[f]) / (n_in + pseudo.sum()) * (n_out + pseudo.sum()) / (o + pseudo[f])
                W[f, label] = np.log(ratio) * (G[f, label] / (n_in + 1)) ** power / unit
    return W, G


def labels_of_one_row(X, Y, weights):
    rows = encoded(X).round(4)
    return [label for label in range(Y.shape[1]) if len(np.unique(rows[Y[:, label] * weights > 0], axis=0)) == 1]


def linked(evidence, n_features, coefficients, inverse_scale, curve, shortest, long_row, discount):
    """The calibrated log-odds."""
    t = np.sign(evidence) * (np.sqrt(np.abs(evidence) * inverse_scale + 0.1) - np.sqrt(0.1))
    m = np.column_stack([np.delete(t, i, axis=1).max(axis=1) if t.shape[1] > 1 else 0 * t for i in range(t.shape[1])])
    b, p, q, h = coefficients.astype(float)
    g = np.log1p(np.maximum(n_features, shortest))[:, None] / 2
    k = np.maximum(1 - discount * np.maximum(np.log1p(long_row) / 2 - g, 0), 0.1)
    z = b + p * k * t + q * m + h * g
    slopes = np.diff(curve[1]) / np.diff(curve[0])
    beyond = slopes[0] * np.minimum(z - curve[0, 0], 0) + slopes[-1] * np.maximum(z - curve[0, -1], 0)
    return np.interp(z, *curve) + beyond
