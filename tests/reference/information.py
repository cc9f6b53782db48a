from collections import Counter

import numpy as np


def entropy(*columns, weights=None):
    counts = Counter()
    for value, weight in zip(
        zip(*columns, strict=True), np.ones(len(columns[0])) if weights is None else weights, strict=True
    ):
        counts[value] += weight
    p = np.array(list(counts.values())) / counts.total()
    return -(p * np.log(p)).sum()


def information(a, b, given=None, weights=None):
    given = np.zeros(len(a)) if given is None else given
    joint = [(a, given), (b, given), (a, b, given), (given,)]
    return np.dot([1, 1, -1, -1], [entropy(*columns, weights=weights) for columns in joint])


def greedy_selection(X, Y, k, method):
    def relevance(f, given=None):
        return sum(information(X[:, f], y, given) for y in Y.T)

    def score(f, chosen):
        if chosen and method == "mrmr":
            return relevance(f) - np.mean([information(X[:, f], X[:, s]) for s in chosen])
        return min([relevance(f)] + [relevance(f, X[:, s]) for s in chosen if method == "cmim"])

    chosen = []
    for _ in range(k):
        chosen.append(max((f for f in range(X.shape[1]) if f not in chosen), key=lambda f: round(score(f, chosen), 10)))
    return chosen
