import numpy as np


def scaled(U, factors, counts, short_row):
    """Dense rows, scaled by their known features; what each was divided by; and how many features it counts.

    An unknown column has a factor of 0, and does not count.
    """
    rows, divisors, lengths = U * factors, np.ones(len(U)), np.zeros(len(U))
    for i, (row, has) in enumerate(zip(rows, U > 0, strict=True)):
        known, n_others = (factors[has & counts] ** 2).sum(), (has & ~counts).sum()
        if known:
            filled = max(known, min(known + n_others, short_row))
            divisors[i] = np.linalg.norm(row[counts]) * np.sqrt(filled / known)
        elif row.any():
            divisors[i] = np.linalg.norm(row)
        lengths[i] = np.count_nonzero(row[counts])
    return rows / divisors[:, None], divisors, lengths


def damping(X, Y):
    """Each feature's factor, for at least 100 distinct rows in which few features are common."""
    has = X > 0
    factors = np.minimum(1, np.log((len(X) + 1) / (has.sum(axis=0) + 1)) / 0.35)
    labels = [y for y in Y.T if 10 <= y.sum() < len(y)]
    for f in np.flatnonzero((factors < 1) & ~has.all(axis=0)):
        factors[f] = max([factors[f], *(np.corrcoef(has[:, f], y)[0, 1] ** 2 for y in labels)])
    return factors * (factors >= 0.1)


def as_scored(U, known):
    """Rows as a model with this table scores them, in all columns; and the number of features in each."""
    factors, is_known = np.zeros(U.shape[1]), np.isin(np.arange(U.shape[1]), known.columns)
    factors[known.columns] = known.levels / 255
    rows, _, lengths = scaled(U, factors, is_known, known.short_row)
    return rows, lengths
