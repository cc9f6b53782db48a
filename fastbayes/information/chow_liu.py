"""Chow and Liu's tree: the one that keeps the most information between neighbours."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import scipy.sparse as sp
from scipy.sparse import csgraph
from scipy.special import rel_entr

from fastbayes._kernels.support.types import Array
from fastbayes._statistics.counts import Counts
from fastbayes._support.csr import row_numbers, row_range, take_rows, to_scipy
from fastbayes._support.graph import Graph
from fastbayes._support.types import SparseMatrix
from fastbayes._targets.target import Target

_MOST_PAIRS_APART = 2**22
_FEWEST_PARTNERS = 16
_PAIRS_AT_ONCE = 2**20
_DIGITS = 12  # so that the order in which counts were added does not break a tie


def maximum_forest(n_nodes: int, first: Array, second: Array, weights: Array, root: int = 0) -> Graph:
    """Span the nodes by the heaviest edges above 0, each listed once. Ties go to the lower nodes.

    Edges point away from `root`, and in the other trees from their first node.
    """
    kept = _spanning_edges(n_nodes, first, second, weights)
    tree = _ranked_edges(first[kept], second[kept], n_nodes + 1).tocoo()
    trees = csgraph.connected_components(tree, directed=False)[1][:-1]
    roots = np.unique(trees, return_index=True)[1]
    roots = np.where(trees[roots] == trees[root], root, roots) if n_nodes else roots
    # One more node above all the roots lets a single search orient the whole forest.
    rooted = _ranked_edges(np.r_[tree.row, np.full(len(roots), n_nodes)], np.r_[tree.col, roots], n_nodes + 1)
    order, parents = csgraph.breadth_first_order(rooted, n_nodes, directed=False)
    children = np.flatnonzero(parents[:-1] != n_nodes)
    return Graph(parents[children].astype(np.int64), children, order[1:].astype(np.int64))


def _spanning_edges(n_nodes: int, first: Array, second: Array, weights: Array) -> Array:
    """Return the positions of the maximum forest's edges, heaviest first."""
    weights = np.round(weights, _DIGITS)
    order = np.flatnonzero(weights > 0)
    first = first[order]
    second = second[order]
    best = np.lexsort((np.maximum(first, second), np.minimum(first, second), -weights[order]))
    ranks = csgraph.minimum_spanning_tree(_ranked_edges(first[best], second[best], n_nodes + 1)).data
    return order[best[np.sort(ranks).astype(np.intp) - 1]]


def _ranked_edges(first: Array, second: Array, n_nodes: int) -> SparseMatrix:
    """Return a graph as `csgraph` takes it. An edge's length is its place in the list."""
    ends = first.astype(np.int32), second.astype(np.int32)
    return sp.csr_array((np.arange(1.0, len(first) + 1), ends), (n_nodes, n_nodes))


def tree_of_labels(together: Counts, target: Target) -> Graph:
    """Span the labels, or the dimensions of a target, from the counts of their pairs."""
    if target.is_exclusive:
        return _tree_of_dimensions(together, target.class_offsets)
    # An edge that is not in the forest of some edges is not in that of all, so the pairs are taken a part at a time.
    forest: tuple[Array, Array, Array] = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
    for first, second, both in _pairs_of_labels(together):
        new = first, second, _information_of_pairs(together, first, second, both)
        first, second, information = map(np.concatenate, zip(forest, new, strict=True))
        kept = _spanning_edges(target.n_labels, first, second, information)
        forest = first[kept], second[kept], information[kept]
    return maximum_forest(target.n_labels, *forest)


def _pairs_of_labels(together: Counts) -> Iterator[tuple[Array, Array, Array]]:
    """Yield pairs, each once and with its lower label first, and the rows that they share."""
    pairs = together.pairs
    n_labels = len(together.label_weights)
    cuts = np.searchsorted(pairs.indptr, np.arange(0, pairs.indptr[-1], _PAIRS_AT_ONCE))
    for start, stop in pairwise(np.unique([*cuts, n_labels]).tolist()):
        some = row_range(pairs, start, stop)
        first = row_numbers(some) + start
        second = some.indices.astype(np.int64)
        yield first[first < second], second[first < second], some.values[first < second]
    # Two labels that never occur together have more mutual information the commoner they are. So with too many such
    # pairs to list, only those with the largest labels are.
    n_largest = max(_MOST_PAIRS_APART // max(n_labels, 1), _FEWEST_PARTNERS)
    largest = np.argsort(-together.label_weights, kind="stable")[:n_largest]
    is_apart = to_scipy(take_rows(pairs, largest)).toarray() == 0
    is_apart[:, largest] &= largest[:, None] < largest
    step = _PAIRS_AT_ONCE // max(n_labels, 1) + 1
    for start in range(0, len(largest), step):
        which, others = np.nonzero(is_apart[start : start + step])
        partners = largest[start + which]
        yield np.minimum(partners, others), np.maximum(partners, others), np.zeros(len(others))


def _information_of_pairs(together: Counts, first: Array, second: Array, both: Array) -> Array:
    total = together.total_weight
    of_first = together.label_weights[first]
    of_second = together.label_weights[second]
    information = np.zeros(len(both))
    for cell, margins in (
        (both, of_first * of_second),
        (of_first - both, of_first * (total - of_second)),
        (of_second - both, (total - of_first) * of_second),
        (total - of_first - of_second + both, (total - of_first) * (total - of_second)),
    ):
        information += _information(cell, margins, total)
    return information


def _tree_of_dimensions(together: Counts, class_offsets: Array) -> Graph:
    margins = np.outer(together.label_weights, together.label_weights)
    cells = _information(to_scipy(together.pairs).toarray(), margins, together.total_weight)
    information = np.add.reduceat(np.add.reduceat(cells, class_offsets[:-1], axis=0), class_offsets[:-1], axis=1)
    first, second = np.triu_indices(len(information), 1)
    return maximum_forest(len(information), first, second, information[first, second])


def _information(cells: Array, margins: Array, total: float) -> Array:
    """Return each cell's share of the mutual information, given the product of its margins."""
    return rel_entr(np.maximum(cells, 0) * (margins > 0), np.maximum(margins, 0) / total) / total
