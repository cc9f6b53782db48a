"""Put a sample in the order in which it is held out: the newest rows first, or else family by family.

The order depends only on the set of rows, so merging and forgetting stay exact.
"""

from dataclasses import replace

import numpy as np

from fastbayes._calibration.families import families_of
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.sample import BottomKSample
from fastbayes._support.threads import Workers

_NEWEST_ROWS = 2000
_NEWEST_SHARE = 0.2
_FEWEST_FAMILIES = 100  # with fewer, rows repeat because there are few kinds of them, and later rows will do so too
# If so few rows have near copies, they are taken for series, such as the volumes of a book, which later rows will go
# on with. They are then held out one by one, and only the promise leaves them out.
_NATURAL_SHARE = 0.4


def arranged(sample: BottomKSample, n_rows: int, workers: Workers) -> BottomKSample:
    """`n_rows` counts all training rows, of which the sample may hold only some."""
    if len(sample.hashes) < _FEWEST_FAMILIES:
        return sample
    timed = newest_first(sample, n_rows)
    if timed.n_newest:
        return timed
    families = families_of(sample, workers)
    if families.max() + 1 < _FEWEST_FAMILIES:
        return sample
    has_kin = np.bincount(families)[families] > 1
    if has_kin.mean() < _NATURAL_SHARE:
        return replace(sample, families=np.arange(len(families)), has_learned_kin=has_kin)
    # A sum of hashes is as random as one, so a large family is no likelier to come first.
    keys = np.zeros(families.max() + 1, np.uint64)
    np.add.at(keys, families, sample.hashes)
    order = np.argsort(keys[families], kind="stable")
    is_first = np.diff(families[order], prepend=-1) != 0
    # Later rows are only learned from, and that goes better if a family's rows are far apart.
    later = np.r_[np.flatnonzero(is_first), len(order)]
    start = later[np.searchsorted(later, sample.n_for_calibration())]
    order[start:].sort()
    is_first[start:] = True
    return replace(sample.taken(order), families=np.cumsum(is_first) - 1)


def newest_first(sample: BottomKSample, n_rows: int) -> BottomKSample:
    """Move the newest rows to the front. A sample without times, or with only one, stays as it is."""
    times = sample.times
    if times is None or len(times) < _FEWEST_FAMILIES or times.min() == times.max():
        return sample
    is_newest = _are_newest(times, len(times) + max(n_rows - sample.n_training_rows, 0))
    order = np.argsort(~is_newest, kind="stable")
    return replace(sample.taken(order), families=np.arange(len(order)), n_newest=int(is_newest.sum()))


def _are_newest(times: Array, n_rows: int) -> Array:
    """Rows of one time stay on one side, unless the newest would then be over half of all. The hash parts those."""
    order = np.argsort(-times, kind="stable")
    size = min(_NEWEST_ROWS, int(_NEWEST_SHARE * n_rows), len(times) // 2)
    is_newest = times >= times[order[size - 1]]
    if is_newest.sum() > n_rows / 2 or is_newest.all():
        is_newest[order[size:]] = False
    return is_newest
