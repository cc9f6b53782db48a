"""Whole sets of labels: the most probable one under a tree, and the marginals of a distribution over sets."""

from fastbayes._kernels.support.csr import row_of
from fastbayes._kernels.support.elementary import exp, log
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import CSR, Array

_LEAST_PROBABILITY = 1e-300


@helper
def _softplus(log_odds: float) -> float:
    """Return -ln P(off) for a label with these log-odds."""
    return max(log_odds, 0.0) + log(1.0 + exp(-abs(log_odds)))


@kernel
def max_product(order: Array, parents: Array, if_off: Array, if_on: Array, scratch: Array, on: Array) -> None:
    """Fill `on` with each row's most probable labels, from their log-odds given the parent (-1 for none) off and on.

    `order` has parents first. `scratch` is (2, labels).
    """
    lead, shift = scratch[0], scratch[1]  # how much better a label's subtree does with it on than off
    for row in range(len(on)):
        low = if_off[row]
        high = if_on[row]
        for label in range(len(lead)):
            lead[label], shift[label] = 0.0, _softplus(low[label]) - _softplus(high[label])
        for label in order[::-1]:
            if parents[label] >= 0:
                gain = max(high[label] + lead[label], 0.0) - max(low[label] + lead[label], 0.0)
                lead[parents[label]] += gain + shift[label]
        for label in order:
            has_parent_on = parents[label] >= 0 and on[row, parents[label]]
            on[row, label] = (high[label] if has_parent_on else low[label]) + lead[label] > 0


@helper
def _sum_without(sets: CSR, of_sets: Array, label: int) -> float:
    total = 0.0
    for k in range(len(of_sets)):
        lacks_label = True
        for member in row_of(sets, k)[0]:
            lacks_label &= member != label
        total += of_sets[k] * lacks_label
    return total


@kernel
def marginalize(sets: CSR, probabilities: Array, as_odds: bool, without: Array, out: Array) -> None:
    """Fill `out` with each label's log-probability or log-odds. `without` is scratch, with an entry for each label."""
    for row in range(len(out)):
        of_sets = probabilities[row]
        within = out[row]
        best = 0
        others = 0.0
        for k in range(len(of_sets)):
            best = k if of_sets[k] > of_sets[best] else best
        for label in range(len(within)):
            within[label] = 0.0
        for k in range(len(of_sets)):
            if k != best and of_sets[k] > 0:
                others += of_sets[k]
                for label in row_of(sets, k)[0]:
                    within[label] += of_sets[k]
        # The best set may hold all but 1e-100 of the total, so it is added last, and never subtracted.
        for label in range(len(within)):
            without[label] = of_sets[best] + (others - within[label])
        for label in row_of(sets, best)[0]:
            within[label], without[label] = within[label] + of_sets[best], others - within[label]
            if as_odds and without[label] < 1e-6 * others:  # the next best sets hold it too, and too much has cancelled
                without[label] = _sum_without(sets, of_sets, label)
        for label in range(len(within)):
            against = max(without[label], _LEAST_PROBABILITY) if as_odds else 1.0
            within[label] = log(max(within[label], _LEAST_PROBABILITY) / against)
