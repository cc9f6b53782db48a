"""Models of dependent categories, by their definitions. NaN is a missing value, and only seen values count."""

from itertools import product

import numpy as np
from scipy.special import logsumexp, xlogy


class Table:
    def __init__(self, X, y, weights, alpha=1.0):
        self.X, self.weights, self.alpha, self.members = X, weights, alpha, np.equal.outer(y, np.unique(y))
        self.values = [np.unique(column[~np.isnan(column)]) for column in X.T]
        rows = weights @ self.members
        self.log_priors = np.log((rows + alpha) / (rows.sum() + alpha * len(rows)))

    def known(self, query):
        return [f for f, value in enumerate(query) if value in self.values[f]]

    def log_conditional(self, query, features, given=(), within=None):
        """ln P(features | given, class), from the rows with all of `within`, over which the smoothing is spread."""
        features, given, within = list(features), list(given), list(features if within is None else within)
        rows = self.weights * (self.X[:, given] == query[given]).all(axis=1) * ~np.isnan(self.X[:, within]).any(axis=1)
        space, part = (np.prod([len(self.values[f]) for f in some]) for some in (within, features))
        matching = rows * (self.X[:, features] == query[features]).all(axis=1)
        return np.log(
            (matching @ self.members + self.alpha * space / part) / (rows @ self.members + self.alpha * space)
        )

    def log_factor(self, query, child, parents):
        """ln P(child | parents, class). A row that lacks a parent counts under every value of the parents."""
        theirs = self.X[:, list(parents)]
        rows = self.weights * (np.isnan(theirs).any(axis=1) | (theirs == query[list(parents)]).all(axis=1))
        counts = {
            value: (rows * (self.X[:, child] == value)) @ self.members + self.alpha for value in self.values[child]
        }
        return np.log(counts[query[child]] / sum(counts.values()))

    def network(self, query, parents):
        """Sum over every value of the missing features."""
        choices = [[value] if f in self.known(query) else self.values[f] for f, value in enumerate(query)]
        whole = [sum(self.log_factor(np.array(x), f, parents[f]) for f in parents) for x in product(*choices)]
        return self.log_priors + logsumexp(whole, axis=0)

    def network_backing_off(self, query, parents):
        known = self.known(query)
        return self.log_priors + sum(
            self.log_factor(query, f, parents[f] if set(parents[f]) <= set(known) else ()) for f in known
        )

    def averaged(self, query):
        known = self.known(query)
        models = [sum(self.log_conditional(query, [j], [i] * (i != j)) for j in known) for i in known]
        return self.log_priors + (logsumexp(models, axis=0) - np.log(len(known)) if known else 0)

    def joined(self, query, groups):
        known = self.known(query)
        return self.log_priors + sum(
            self.log_conditional(query, [f for f in group if f in known], (), group) for group in groups
        )

    def log_likelihood_gain(self, child, parent, others=()):
        """The rows that have all of them, times I(child; parent | others, class)."""
        there = ~np.isnan(self.X[:, [child, parent, *others]]).any(axis=1)

        def x_log_x(*features):
            cells = np.unique(np.c_[self.X[:, [*features, *others]], self.members][there], axis=0, return_inverse=True)[
                1
            ]
            counts = np.bincount(cells, self.weights[there])
            return xlogy(counts, counts).sum()

        return x_log_x(child, parent) - x_log_x(child) - x_log_x(parent) + x_log_x()
