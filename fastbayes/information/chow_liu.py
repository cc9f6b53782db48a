"""Chow and Liu's tree: the one that keeps the most information between neighbours."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse import csgraph
from scipy.special import rel_entr

from .._core.counts import Counts
from .._core.graph import Graph
from .._core.rows import row_numbers, to_csr
from .._core.target import Target
from .._kernels.layout import Array

_MOST_PAIRS_APART, _FEWEST_PARTNERS = 2**22, 16
_DIGITS = 12  # so that the order in which counts were added does not break a tie


def maximum_forest(n_nodes: int, first: Array, second: Array, weights: Array, root: int = 0) -> Graph:
    """Span the nodes by the heaviest edges above 0, each listed once. Ties go to the lower nodes.

    Edges point away from `root`, and in the other trees from their first node.
    """
    weights = np.round(weights, _DIGITS)
    first, second, weights = (array[weights > 0] for array in (first, second, weights))
    best = np.lexsort((np.maximum(first, second), np.minimum(first, second), -weights))
    tree = csgraph.minimum_spanning_tree(_ranked_edges(first[best], second[best], n_nodes + 1)).tocoo()
    trees = csgraph.connected_components(tree, directed=False)[1][:-1]
    roots = np.unique(trees, return_index=True)[1]
    roots = np.where(trees[roots] == trees[root], root, roots) if n_nodes else roots
    # One more node above all the roots lets a single search orient the whole forest.
    rooted = _ranked_edges(np.r_[tree.row, np.full(len(roots), n_nodes)], np.r_[tree.col, roots], n_nodes + 1)
    order, parents = csgraph.breadth_first_order(rooted, n_nodes, directed=False)
    children = np.flatnonzero(parents[:-1] != n_nodes)
    return Graph(parents[children].astype(np.int64), children, order[1:].astype(np.int64))


def _ranked_edges(first: Array, second: Array, n_nodes: int) -> Any:
    """Return a graph as `csgraph` takes it. An edge's length is its place in the list."""
    ends = first.astype(np.int32), second.astype(np.int32)
    return sp.csr_array((np.arange(1.0, len(first) + 1), ends), (n_nodes, n_nodes))


def tree_of_labels(together: Counts, target: Target) -> Graph:
    """Span the labels, or the dimensions of a target, from the counts of their pairs."""
    if target.exclusive:
        return _tree_of_dimensions(together, target.bounds)
    n_labels, sizes, total = target.size, together.label_rows, together.rows
    # Labels that never occur together say the more of each other the larger they are. So with too many such pairs to
    # list, only those with the largest labels are.
    largest = np.argsort(-sizes, kind="stable")[: max(_MOST_PAIRS_APART // max(n_labels, 1), _FEWEST_PARTNERS)]
    first = np.r_[row_numbers(together.pairs), np.repeat(largest, n_labels)]
    second = np.r_[together.pairs.indices, np.tile(np.arange(n_labels), len(largest))]
    keys, where = np.unique(np.minimum(first, second) * n_labels + np.maximum(first, second), return_index=True)
    first, second = np.divmod(keys, max(n_labels, 1))
    both = np.r_[together.pairs.values, 0][np.minimum(where, len(together.pairs.values))]
    information = np.zeros(len(both))
    for cell, margins in (
        (both, (sizes[first], sizes[second])),
        (sizes[first] - both, (sizes[first], total - sizes[second])),
        (sizes[second] - both, (total - sizes[first], sizes[second])),
        (total - sizes[first] - sizes[second] + both, (total - sizes[first], total - sizes[second])),
    ):
        information += _information(cell, margins[0] * margins[1], total)
    return maximum_forest(n_labels, first, second, information * (first != second))


def _tree_of_dimensions(together: Counts, bounds: Array) -> Graph:
    margins = np.outer(together.label_rows, together.label_rows)
    cells = _information(to_csr(together.pairs).toarray(), margins, together.rows)
    information = np.add.reduceat(np.add.reduceat(cells, bounds[:-1], axis=0), bounds[:-1], axis=1)
    first, second = np.triu_indices(len(information), 1)
    return maximum_forest(len(information), first, second, information[first, second])


def _information(cells: Array, margins: Array, total: float) -> Array:
    """Return each cell's share of the mutual information, given the product of its margins."""
    return rel_entr(np.maximum(cells, 0) * (margins > 0), np.maximum(margins, 0) / total) / total
