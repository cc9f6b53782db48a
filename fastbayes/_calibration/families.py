"""A family is a row with its copies and near copies. They are held out together, or the score would be no test."""

from itertools import pairwise

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from fastbayes._kernels.calibration import copies
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.sample import LARGEST_FAMILY, BottomKSample, hash_rows
from fastbayes._support.csr import read_only
from fastbayes._support.string_hashes import scramble_all
from fastbayes._support.threads import Workers, split

# The least similarity of near copies, and the bands of MinHashes by which they are looked for.
_WITH_EQUAL_LABELS = 0.5, ((0,), (2,), (4,), (6,))
_WITH_ANY_LABELS = 0.8, ((1, 2, 3), (5, 6, 7))
_ROWS_A_THREAD = 2000
_FILTER_SIZE = 2**20  # flags that rule out most of the rows that are alone in their bucket
_HALF = np.uint64(32)


def families_of(sample: BottomKSample, workers: Workers) -> Array:
    """Number each row's family. Rows that resemble very many others are a common kind of row, and stay alone."""
    rows = sample.rows
    weights = _rarities(rows)
    signatures = np.full((rows.n_rows, len(copies.MULTIPLIERS)), np.inf, np.float32)
    workers.map(lambda a, b: copies.min_hashes(rows, weights, a, signatures[a:b]), split(rows.indptr, 8))
    lanes = signatures.view(np.uint32).T.astype(np.uint64)
    searches = [
        (least, band, salts)
        for (least, bands), salts in (
            (_WITH_EQUAL_LABELS, hash_rows(sample.labels, workers)),
            (_WITH_ANY_LABELS, np.zeros_like(sample.hashes)),
        )
        for band in bands
    ]

    def search(number: int, _: int) -> Array:
        if number == 0:
            return _neighbours(sample.feature_hashes(Workers(1)), np.uint64(0))
        least, band, salts = searches[number - 1]
        pairs = _candidates(lanes, band, salts)
        return pairs[:, _similarities(rows, weights, pairs) >= least]

    links = workers.at_most(1 + rows.n_rows // _ROWS_A_THREAD).map(search, list(pairwise(range(len(searches) + 2))))
    equal = links[0]
    families = _components(np.hstack(links), rows.n_rows)
    for finer in _components(equal, rows.n_rows), np.arange(rows.n_rows):
        is_crowded = np.bincount(families)[families] > LARGEST_FAMILY
        families = np.where(is_crowded, families.max() + 1 + finer, families)
    return np.unique(families, return_inverse=True)[1]


def _rarities(rows: CSR) -> Array:
    """Return the idf of each slot. A feature that most rows have says nothing of copies."""
    counts = np.zeros(min(rows.n_columns, copies.SLOTS), np.int32)
    copies.count_rows_by_slot(rows, counts)
    return read_only(np.maximum(np.log(np.float32(rows.n_rows / 2) / np.maximum(counts, 1).astype(np.float32)), 0))


def _candidates(lanes: Array, band: tuple[int, ...], keys: Array) -> Array:
    """Return pairs of rows that agree in their keys and in a band of MinHashes."""
    for lane in band:
        keys = scramble_all(keys + lanes[lane])
    # Within a bucket, two more MinHashes bring the most similar rows next to each other.
    later = lanes[band[0] - 1] << np.uint64(48) >> _HALF | lanes[band[0] - 2] & np.uint64(0xFFFF)
    return _neighbours(keys << _HALF | later, _HALF)


def _neighbours(keys: Array, n_free_bits: np.uint64) -> Array:
    """Return the pairs of rows (2, pairs) that are next to each other by key, and differ at most in its last bits."""
    buckets = np.sort(keys >> n_free_bits)  # which is many times faster than finding the order
    is_shared = np.zeros(_FILTER_SIZE, bool)
    is_shared[buckets[1:][buckets[:-1] == buckets[1:]] % np.uint64(_FILTER_SIZE)] = True
    some = np.flatnonzero(is_shared[(keys >> n_free_bits) % np.uint64(_FILTER_SIZE)])
    order = some[np.argsort(keys[some], kind="stable")]
    buckets = keys[order] >> n_free_bits
    places = np.flatnonzero(buckets[:-1] == buckets[1:])
    return np.array([order[places], order[places + 1]])


def _similarities(rows: CSR, weights: Array, pairs: Array) -> Array:
    out = np.empty(pairs.shape[1])
    copies.similarities(rows, weights, pairs[0], pairs[1], out)
    return out


def _components(links: Array, size: int) -> Array:
    graph = sp.coo_array((np.ones(links.shape[1], bool), tuple(links)), (size, size))
    return connected_components(graph, directed=False)[1].astype(np.int64)
