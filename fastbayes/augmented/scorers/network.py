"""Score rows by a Bayesian network over the features, in which the class is a parent of all."""

from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np

from fastbayes._inputs.dense import Features
from fastbayes._kernels.scoring.networks import Network, score_network
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.packed_weights import aligned_zeros, padded_width
from fastbayes._statistics.base import subtract
from fastbayes._support.csr import offsets_of, read_only, row_numbers, row_range
from fastbayes._support.graph import Graph
from fastbayes._support.records import record, require, require_array
from fastbayes._support.threads import Span, Workers, split_evenly
from fastbayes.augmented.scorers.codebook import Codebook, CodedScorer
from fastbayes.augmented.structure.hill_climbing import joint_keys


def smoothed_logs(counts: Array, alpha: float) -> Array:
    """Turn counts (..., values, classes) into ln P(value | ..., class)."""
    return np.log(counts + alpha) - np.log(counts.sum(axis=-2, keepdims=True) + alpha * counts.shape[-2])


def _completed(family: Array, alone: Array) -> Array:
    """Count each row whose parent is missing under every value of that parent."""
    return family + subtract(alone, family.sum(axis=0))


def family_sizes(sizes: Array, graph: Graph) -> Array:
    """Return the number of joint values of each feature and its parents, as floats, which cannot wrap around."""
    products = sizes.astype(np.float64)
    with np.errstate(over="ignore"):
        np.multiply.at(products, graph.children, sizes[graph.parents])
    return products


@record("NetworkScorer", class_offsets="bounds")
class NetworkScorer(CodedScorer):
    """`bias` + the sum over the features of ln P(value | parents, class)."""

    graph: Graph
    table: Array  # as `Network` has it

    @classmethod
    def of(
        cls, codebook: Codebook, graph: Graph, count: Callable[[int, Array], Array], alpha: float, bias: Array
    ) -> Self:
        """`count(feature, parents)` gives a family's counts: (the parents' joint values, its own, classes)."""
        features = range(len(codebook.sizes))
        nobody = np.arange(0)
        alone = [count(f, nobody) for f in features]
        families = alone + [_completed(count(f, graph.parents_of(f)), alone[f]) for f in features]
        logs = np.concatenate([smoothed_logs(counts, alpha).reshape(-1, len(bias)) for counts in families])
        table = aligned_zeros((1 + len(logs), padded_width(len(bias), logs.dtype)), np.float64)
        table[1:, : len(bias)] = logs
        return cls(codebook, bias, np.array([0, len(bias)]), graph, table)

    def log_table(self, feature: int) -> Array:
        """Return ln P(value | parents, class) as (the parents' joint values, its own, classes)."""
        rows = slice(*self._network.families[feature : feature + 2])
        return self.table[rows, : len(self.bias)].reshape(-1, self.codebook.sizes[feature], len(self.bias))

    def contributions(self, rows: CSR, columns: Array, workers: Workers) -> Array:
        """A value adds its own factor. If a parent is missing, that is taken to be ln P(value | class)."""
        factors = np.empty(len(rows.values))
        cells = self._network.cells
        for first, codes in self.codebook.blocks(rows, 0, rows.n_rows):
            places = np.zeros(codes.shape, np.int64)  # the table's first row holds zeros
            for feature, own in enumerate(codes.T):
                family = np.r_[self.graph.parents_of(feature), feature]
                keys, _ = joint_keys(codes.T[family], self.codebook.sizes[family], compact=False)
                alone = np.where(own < 0, 0, cells[feature] + own)
                places[:, feature] = np.where(keys < 0, alone, self._network.families[feature] + keys)
            stored = row_range(rows, first, first + len(codes))
            row = row_numbers(stored)
            entries = slice(rows.indptr[first], rows.indptr[first + len(codes)])
            factors[entries] = self.table[places[row, stored.indices], columns[first + row]]
        return factors

    def check(self) -> None:
        super().check()
        require(isinstance(self.graph, Graph) and len(self.graph.order) == self.shape[1], "graph")
        n_rows = 1 + self.codebook.cells[-1] + family_sizes(self.codebook.sizes, self.graph).sum()
        require_array(self.table, np.float64, (n_rows, padded_width(len(self.bias), self.bias.dtype)), "table")

    @cached_property
    def _network(self) -> Network:
        graph = self.graph
        cells = self.codebook.cells + 1
        families = cells[-1] + offsets_of(family_sizes(self.codebook.sizes, graph).astype(np.int64))
        parent_offsets = np.searchsorted(graph.children, np.arange(self.shape[1] + 1))
        return Network(self.table, cells, families, parent_offsets, graph.parents, graph.order)

    def fill_scores(self, rows: Features, start: int, out: Array) -> None:
        network = self._network
        is_forest = bool(np.diff(self.graph.children).all())
        below = np.zeros((network.cells[-1], len(self.bias)))
        scratch = (
            np.empty(rows.n_columns, np.int64),
            read_only(np.ones(rows.n_columns)),
            np.empty(self.table.shape[1]),
            below,
        )
        for first, codes in self.codebook.blocks(rows, start, start + len(out)):
            score_network(network, is_forest, codes, scratch, out[first : first + len(codes)])
        out += self.bias

    def split_rows(self, rows: Features, per_label: float) -> list[Span]:
        return split_evenly(rows.n_rows, rows.n_columns * (5 + len(self.bias) / 8) + len(self.bias) * per_label)
