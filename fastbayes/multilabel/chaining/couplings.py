"""What one label adds to another's score. In the textbook, each is a smoothed feature of the others."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from fastbayes._kernels.chains.couplings import IndexedCouplings, Unpaired, fill_table, sum_log_neither
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.counts import CountedPairs, Counts
from fastbayes._support.csr import compacted_positions, from_scipy, read_only, row_numbers, take_rows, to_scipy
from fastbayes._support.graph import Graph
from fastbayes._support.limits import check_memory
from fastbayes._support.records import Record, record, require, require_array, require_csr
from fastbayes._support.threads import Workers, split_evenly
from fastbayes._support.types import SparseMatrix

_MOST_GROUPS_IN_A_TABLE = 2048
_LONGEST_ROW_READ = 100  # in a longer row of couplings, a bitmap finds a few labels faster
_WORDS_ALWAYS_ALLOWED = 2**18  # in all bitmaps. Past that, they take no more memory than the couplings do.


@record("Couplings", label_weights="label_rows", total_weight="rows")
class Couplings(Record):
    """A label that is on adds its row of `weights`, and of the `unpaired` term if there is one."""

    weights: CSR
    first_bias: Array  # what the labels before each add while they are off
    later_bias: Array  # and those after it
    is_residual: bool = False  # whether a class acts by how far it is from its own probability
    label_weights: Array | None = None
    total_weight: float = 0.0
    alpha: float = 1.0

    @cached_property
    def unpaired(self) -> Unpaired | None:
        if self.label_weights is None:
            return None
        unpaired = _unpaired(self.label_weights, self.total_weight, self.alpha)
        if len(unpaired.sizes) <= _MOST_GROUPS_IN_A_TABLE:
            unpaired = unpaired._replace(table=np.empty((len(unpaired.sizes),) * 2))
            fill_table(unpaired)
        return unpaired

    @property
    def n_groups(self) -> int:
        return 0 if self.unpaired is None else len(self.unpaired.sizes)

    @cached_property
    def indexed(self) -> IndexedCouplings:
        return indexed_couplings(self.weights)

    @cached_property
    def reaches(self) -> Array:
        """For each label, a bound on what it adds to any other when it is on. It is at least 0."""
        sources = row_numbers(self.weights)
        paired = self.weights.values
        reaches = np.zeros(len(self.first_bias))
        if self.unpaired is not None:
            (group_of, sizes, halves, total, alpha, _) = self.unpaired
            of_source = (halves + np.log(np.maximum(total - sizes, 0) + alpha))[group_of]
            np.maximum(of_source + halves.max(), 0, out=reaches)
            paired = paired + of_source[sources] + halves[group_of[self.weights.indices]]
        np.maximum.at(reaches, sources, paired)
        return read_only(reaches)

    def check(self) -> None:
        size = len(self.first_bias)
        require(require_csr(self.weights, np.float64, (size, size), "couplings"), "order in couplings")
        for array in (
            self.first_bias,
            self.later_bias,
            self.first_bias if self.label_weights is None else self.label_weights,
        ):
            require_array(array, np.float64, (size,), "couplings")
        require(type(self.total_weight) is type(self.alpha) is float, "couplings")


def indexed_couplings(weights: CSR) -> IndexedCouplings:
    """Give bitmaps to the longest rows."""
    n_words = weights.n_columns // 64 + 1
    lengths = np.diff(weights.indptr)
    most = max(_WORDS_ALWAYS_ALLOWED, len(weights.values) // 2) // n_words
    is_long = np.zeros(weights.n_rows, bool)
    is_long[np.argsort(-lengths, kind="stable")[:most]] = True
    is_long &= lengths > _LONGEST_ROW_READ
    long_rows = take_rows(weights, np.flatnonzero(is_long))
    bitmaps = np.zeros((long_rows.n_rows, n_words, 2), np.uint64)
    bits, entries = np.moveaxis(bitmaps, 2, 0)
    words, places = np.divmod(long_rows.indices, 64)
    np.bitwise_or.at(bits, (row_numbers(long_rows), words), np.uint64(1) << places)
    counts = np.bitwise_count(bits)
    entries[:] = weights.indptr[:-1][is_long, None] + counts.cumsum(axis=1, dtype=np.int64) - counts
    return IndexedCouplings(weights, compacted_positions(is_long), bitmaps)


def without_bias(weights: SparseMatrix, *, is_residual: bool) -> Couplings:
    zeros = np.zeros(weights.shape[0])
    return Couplings(from_scipy(sp.csr_array(weights)), zeros, zeros, is_residual)


def among_all_labels(together: Counts, alpha: float, order: Array, workers: Workers) -> Couplings:
    """Couple every two labels.

    Only the pairs that occur together are stored, as corrections to the term of all other pairs.
    """
    sizes = together.label_weights
    total = together.total_weight
    n_labels = len(order)
    ranks = np.argsort(order)
    absent_sums = np.zeros((2, n_labels))

    def correction(pairs: CountedPairs) -> Array:
        sources, targets, both = pairs
        paired, unpaired = (_as_feature(rows, sizes[sources], sizes[targets], total, alpha) for rows in (both, 0))
        absent, weights = (np.subtract(*terms) * (sources != targets) for terms in zip(paired, unpaired, strict=True))
        np.add.at(absent_sums[0], targets, absent * (ranks[sources] < ranks[targets]))
        np.add.at(absent_sums[1], targets, absent)
        return weights

    corrections = together.map_pairs(correction, np.float64, Workers(1))  # one thread, as it adds to shared sums
    of_each = np.log((sizes + alpha) * (np.maximum(total - sizes, 0) + 2 * alpha) / (sizes + 2 * alpha))
    before, others = _log_neither_sums(together, alpha, order, workers)[ranks].T
    first = ranks * of_each - before + absent_sums[0]
    whole = (n_labels - 1) * of_each - others + absent_sums[1]
    return Couplings(corrections, first, whole - first, False, sizes, total, alpha)


def along_edges(together: Counts, alpha: float, graph: Graph) -> Couplings:
    sizes = together.label_weights
    edges = (graph.parents, graph.children)
    shape = together.shape
    both = to_scipy(together.pairs)[edges] if len(graph.parents) else np.zeros(0)
    absent, weights = _as_feature(both, sizes[graph.parents], sizes[graph.children], together.total_weight, alpha)
    bias = np.bincount(graph.children, absent, len(sizes)).astype(np.float64)
    return Couplings(from_scipy(sp.csr_array((weights, edges), shape)), bias, np.zeros(len(sizes)))


def among_classes(together: Counts, alpha: float, class_offsets: Array, graph: Graph | None) -> Couplings:
    """A class that is chosen adds ln P(that class | k) to each class k of the other targets, or of its children."""
    check_memory(64 * class_offsets[-1] ** 2, f"the couplings of {class_offsets[-1]:,} classes")
    n_classes = np.repeat(np.diff(class_offsets), np.diff(class_offsets))[:, None]
    logs = np.log((to_scipy(together.pairs).toarray() + alpha) / (together.label_weights + alpha * n_classes))
    return without_bias(logs * coupled_classes(class_offsets, graph), is_residual=False)


def coupled_classes(class_offsets: Array, graph: Graph | None) -> Array:
    """Return which classes act on which: those of different targets, or of a parent on its child's."""
    is_edge = ~np.eye(len(class_offsets) - 1, dtype=bool)
    if graph is not None:
        is_edge[:] = False
        is_edge[graph.parents, graph.children] = True
    targets = np.repeat(np.arange(len(class_offsets) - 1), np.diff(class_offsets))
    return is_edge[np.ix_(targets, targets)]


def _as_feature(both: Array | float, source: Array, target: Array, total: float, alpha: float) -> tuple[Array, Array]:
    """Return what a source label adds to a target's log-odds when off, and how much more when on."""
    cells = both, target - both, source - both, total - (source + target) + both
    both, target_only, source_only, neither = (np.log(np.maximum(cell, 0) + alpha) for cell in cells)
    absent = target_only - neither + np.log((np.maximum(total - target, 0) + 2 * alpha) / (target + 2 * alpha))
    return absent, (both + neither) - (target_only + source_only)


def _unpaired(label_weights: Array, total_weight: float, alpha: float) -> Unpaired:
    sizes, group_of = np.unique(label_weights, return_inverse=True)
    halves = np.log(alpha) / 2 - np.log(sizes + alpha)
    return Unpaired(group_of.astype(np.uint32), sizes, halves, total_weight, alpha, np.empty((0, 0)))


def _log_neither_sums(together: Counts, alpha: float, order: Array, workers: Workers) -> Array:
    unpaired = _unpaired(together.label_weights, together.total_weight, alpha)
    sums = np.empty((len(order), 2))
    sizes = unpaired.sizes
    groups = unpaired.group_of[order].astype(np.int64)

    def add_up(start: int, stop: int) -> None:
        seen = np.array([np.bincount(groups[:end], minlength=len(sizes)) for end in (start, None, 0)], np.float64)
        sum_log_neither(unpaired, groups, start, seen, sums[start:stop])

    workers.map(add_up, split_evenly(len(order), 4 * len(sizes), setup=20 * len(order)), "coupling")
    return sums
