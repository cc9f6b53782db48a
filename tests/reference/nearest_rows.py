"""Nearest rows by the cosine of tf-idf, from dense arrays."""

import numpy as np


def nearest_rows(training, queries, own, k, longest):
    """Return each query's k highest cosines, and their rows. `own` has a range of rows to pass over, for each."""
    idf = 1 + np.log((len(training) + 1) / ((training > 0).sum(axis=0) + 1))
    weighted = training * idf
    weighted /= np.sqrt((weighted**2).sum(axis=1, keepdims=True) + 1e-30)
    for column in weighted.T:
        column[np.argsort(-column, kind="stable")[longest:]] = 0
    cosines = np.zeros((len(queries), len(training) + k))
    for i, (query, (start, stop)) in enumerate(zip(queries * idf, own, strict=True)):
        others = weighted.copy()
        others[start:stop] = 0
        query = query * others.any(axis=0)
        cosines[i, : len(training)] = others @ query / (np.linalg.norm(query) or 1)
    rows = np.argsort(-cosines, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(cosines, rows, axis=1), rows
