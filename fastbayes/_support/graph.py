"""Directed acyclic graphs, over labels or features."""

from collections.abc import Hashable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Self, TypeVar

import numpy as np

from fastbayes._kernels.support.types import Array
from fastbayes._support.errors import list_first
from fastbayes._support.lookup import composed
from fastbayes._support.records import Record, record, require, require_array

Node = TypeVar("Node", bound=Hashable)


@record("Graph")
class Graph(Record):
    """Edges from parent to child, sorted by child."""

    parents: Array
    children: Array
    order: Array  # of all nodes, with parents before their children

    @classmethod
    def given(cls, structure: Mapping[Hashable, Sequence[Hashable]], names: list[Hashable], what: str) -> Self:
        """Read {node: [parents]}. A node that is not listed has none."""
        listed = [(parent, child) for child, parents in structure.items() for parent in parents]
        children = np.sort(positions_among(list(structure), names, "structure", what))
        twice = [names[child] for child in children[1:][np.diff(children) == 0]]
        if twice:
            raise ValueError(f"structure lists {list_first(twice)} twice: by name and by position")
        ends = positions_among([node for edge in listed for node in edge], names, "structure", what)
        edges = np.unique(ends.reshape(-1, 2)[:, ::-1], axis=0)  # (child, parent), so that they sort by child
        named = _parents_first([(names[parent], names[child]) for child, parent in edges.tolist()])
        order = positions_among(named, names, "structure", what)
        return cls(edges[:, 1], edges[:, 0], np.r_[np.delete(np.arange(len(names)), order), order])

    @classmethod
    def of_edges(cls, is_edge: Array) -> Self:
        """Take a (parents, children) matrix of flags that has no cycle."""
        structure: dict[Hashable, list[int]] = {
            child: np.flatnonzero(column).tolist() for child, column in enumerate(is_edge.T)
        }
        return cls.given(structure, list(structure), "nodes")

    def parents_of(self, node: int) -> Array:
        return self.parents[slice(*np.searchsorted(self.children, [node, node + 1]))]

    def only_parents(self) -> Array:
        """Return each node's parent in a forest, or -1."""
        parents = np.full(len(self.order), -1)
        parents[self.children] = self.parents
        return parents

    def by_name(self, names: list[Hashable]) -> dict[Hashable, list[Hashable]]:
        parents = np.fromiter(names, object)[self.parents].tolist()
        runs = pairwise(np.searchsorted(self.children, np.arange(len(names) + 1)).tolist())
        return {name: parents[start:stop] for name, (start, stop) in zip(names, runs, strict=True)}

    def check(self) -> None:
        require_permutation(self.order, len(self.order))
        for nodes in self.parents, self.children:
            require_array(nodes, np.int64, (len(self.parents),), "edges")
            require(((nodes >= 0) & (nodes < len(self.order))).all(), "edges")
        ranks = np.argsort(self.order)
        require(
            (ranks[self.parents] < ranks[self.children]).all() and (np.diff(self.children) >= 0).all(), "order of edges"
        )


def check_structure_argument(structure: Mapping[Hashable, Sequence[Hashable]]) -> None:
    """Refuse anything but {node: [parents]} without a cycle."""
    for child, parents in structure.items():
        if not isinstance(parents, list | tuple | set | frozenset | np.ndarray) or not all(map(np.isscalar, parents)):
            raise ValueError(f"structure[{child!r}] must be a list of parents, not {parents!r:.60}")
    _parents_first([(parent, child) for child, parents in structure.items() for parent in parents])


def positions_among(given: list[Hashable], names: list[Hashable], argument: str, what: str) -> Array:
    """Find nodes by name or, unless they are named by numbers, by position."""
    known: dict[Hashable, int] = dict(zip(names, range(len(names)), strict=True))
    if names and isinstance(names[0], str):
        positions = [node for node in given if isinstance(node, int | np.integer) and 0 <= node < len(names)]
        known |= {node: int(node) for node in positions}
    if any(node not in known for node in given):
        by_composed = {composed(name): position for name, position in known.items()}
        known |= {node: by_composed[composed(node)] for node in set(given) - {*known} if composed(node) in by_composed}
    unknown = [node for node in given if node not in known]
    if unknown:
        unknown = [node.item() if isinstance(node, np.generic) else node for node in dict.fromkeys(unknown)]
        raise ValueError(f"{argument} names {list_first(unknown)}, but the {what} are {list_first(names)}")
    return np.fromiter(map(known.get, given), np.int64, len(given))


def require_permutation(order: Array, size: int) -> None:
    require_array(order, np.int64, (size,), "order")
    require(np.array_equal(np.sort(order), np.arange(size)), "order")


def _parents_first(edges: list[tuple[Node, Node]]) -> list[Node]:
    sorter: TopologicalSorter[Node] = TopologicalSorter()
    for parent, child in edges:
        sorter.add(child, parent)
    try:
        return list(sorter.static_order())
    except CycleError as error:
        raise ValueError(f"structure has a cycle: {list_first(error.args[1], 20).replace(', ', ' -> ')}") from None
