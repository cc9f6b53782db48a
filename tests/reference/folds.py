"""Deal rows to folds by trying each fold, and computing the whole cost anew."""

import numpy as np


def cost(Y, prices, folds, n_folds):
    return sum(prices @ Y[folds == fold].sum(axis=0) ** 2 for fold in range(n_folds))


def dealt(Y, prices, order, folds, n_folds):
    folds = folds.copy()
    for row in order:
        best = max(folds[row], 0)
        costs = [cost(Y, prices, np.where(np.arange(len(Y)) == row, fold, folds), n_folds) for fold in range(n_folds)]
        folds[row] = best if costs[best] == min(costs) else np.argmin(costs)
    return folds
