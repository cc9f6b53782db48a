"""The lecture's chains, one row and one label at a time.

`evidence[i][row]` is ln P(y_i = k) + ln P(x | y_i = k) for each value k, and `Y` holds the training rows' values.
"""

from itertools import product

import numpy as np
from scipy.special import expit, log_softmax


def conditional(evidence, Y, weights, i, known, alpha=1.0):
    """ln P(y_i | x, known), where each known label is one more categorical feature."""
    scores = evidence[i].copy()
    for k in range(len(scores)):
        for j, value in known.items():
            rows = weights * (Y[:, i] == k)
            scores[k] += np.log((rows @ (Y[:, j] == value) + alpha) / (rows.sum() + alpha * len(evidence[j])))
    return log_softmax(scores)


def chain(conditional_of, order, max_cycles=1, parents=None):
    """Return the values, each label's last conditional, the cycles, and whether the last one changed nothing."""
    before, values, conditionals, cycle = None, {}, {}, 0
    while cycle < max_cycles and values != before:
        before, cycle = dict(values), cycle + 1
        for i in order:
            known = {j: value for j, value in values.items() if j != i and (parents is None or j in parents[i])}
            conditionals[i] = conditional_of(i, known)
            values[i] = int(np.argmax(conditionals[i]))
    return [values[i] for i in sorted(values)], [conditionals[i] for i in sorted(values)], cycle, values == before


def log_probability(conditional_of, parents, values):
    return sum(conditional_of(i, {j: values[j] for j in parents[i]})[value] for i, value in enumerate(values))


def most_probable(conditional_of, parents, sizes):
    return list(max(product(*map(range, sizes)), key=lambda values: log_probability(conditional_of, parents, values)))


def residual_conditional(log_odds, couplings, i, known):
    expected = expit(log_odds) * (expit(log_odds) >= 0.02)
    return log_softmax([0, log_odds[i] + sum(couplings[j, i] * (value - expected[j]) for j, value in known.items())])


def tree_information(information):
    """The information that the best spanning tree holds, by Prim's algorithm."""
    inside, total = {0}, 0.0
    while len(inside) < len(information):
        gain, node = max((information[i, j], j) for i in inside for j in range(len(information)) if j not in inside)
        inside.add(node)
        total += gain
    return total
