import numpy as np
from scipy.special import expit


def capped(W, G, most):
    """Keep each feature's weights with the largest G, as a float32; ties go to the lower label."""
    kept = np.zeros_like(W)
    for feature in range(len(W)):
        ranked = sorted(np.flatnonzero(W[feature]), key=lambda label: (-np.float32(G[feature, label]), label))
        kept[feature, ranked[:most]] = W[feature, ranked[:most]]
    return kept


def refined(U, Y, weights, is_kept, priors, label_rows, n_held_out, many_labels, is_known=None):
    """Return the weights (features x labels), the held-out rows' evidence, and each weight's curvature."""
    frequencies = (U > 0).sum(axis=0)
    idf = 1 + np.log((len(U) + 1) / (frequencies + 1))
    idf /= np.average(idf, weights=frequencies)
    idf[(frequencies < 10) & (Y.shape[1] < many_labels)] = 0
    mean_prior = np.average(priors, weights=label_rows)
    intercepts = max(mean_prior, -7) + 0.5 * (priors - mean_prior)
    V, squares = np.zeros(is_kept.shape), np.full(is_kept.shape, 0.01)

    def step(row):
        x = U[row] * idf
        evidence = x @ V
        errors = expit(intercepts + evidence) - Y[row]
        errors[np.abs(errors) <= expit(-4)] = 0
        errors *= 1 if is_known is None else is_known[row]
        gradients = np.outer(x, errors) * is_kept * weights[row] / weights.mean()
        squares[:] += gradients**2
        V[:] -= 2 * gradients / np.sqrt(squares)
        return evidence

    for row in [*range(n_held_out, len(U))] * 2:
        step(row)
    history, evidence = [V.copy()], []
    for row in range(n_held_out):
        evidence.append(step(row))
        history.append(V.copy())
    mean = np.mean([history[n_held_out * eighths // 8] for eighths in range(2, 9)], axis=0)
    curvatures = (squares - 0.01) / np.maximum(idf**2 * frequencies, 1e-9)[:, None]
    return mean * idf[:, None], np.array(evidence), curvatures
