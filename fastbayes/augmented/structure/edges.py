"""Search for the edges of a BAN, by moves that each add one edge."""

import numpy as np

from fastbayes._kernels.support.types import Array
from fastbayes._support.limits import MAX_CELLS
from fastbayes._support.threads import Workers
from fastbayes.augmented.structure.hill_climbing import CodedRows, counted, joint_keys, weigh_all
from fastbayes.information.joint import x_log_x


class EdgeSearch:
    """A move adds an edge. It changes only its child's gains, so the others are kept."""

    def __init__(self, rows: CodedRows, max_parents: int, workers: Workers) -> None:
        self.rows = rows
        self.max_parents = max_parents
        self.workers = workers
        n_features = len(rows.codes)
        self.is_edge = np.zeros((n_features, n_features), bool)
        self.reaches = np.eye(n_features, dtype=bool)
        self.into = np.column_stack([self._gains_into(child) for child in range(n_features)])

    def gains(self) -> Array:
        return np.where(self.reaches.T, 0, self.into).ravel()

    def make(self, move: int) -> None:
        parent, child = divmod(move, len(self.is_edge))
        self.is_edge[parent, child] = True
        self.reaches[self.reaches[:, parent]] |= self.reaches[child]
        self.into[:, child] = self._gains_into(child)

    def _gains_into(self, child: int) -> Array:
        rows = self.rows
        sizes = self.rows.codebook.sizes
        parents = np.flatnonzero(self.is_edge[:, child])
        gains = np.zeros(len(sizes))
        total = rows.weights.sum()
        if len(parents) >= self.max_parents:
            return gains
        family = np.r_[parents, child]
        keys, n_keys = joint_keys(
            np.vstack([rows.classes, rows.codes[family]]), np.r_[rows.n_classes, sizes[family]], compact=False
        )
        parameters = n_keys // sizes[child] * (sizes[child] - 1.0) * (sizes - 1)
        # No edge gains more than the child's entropy, so one that costs more needs no table.
        is_possible = (parameters > 0) & (parameters < total * np.log(sizes[child])) & (n_keys * sizes < MAX_CELLS / 8)
        is_possible[family] = False

        def weigh(parent: int) -> float:
            table = counted(keys, n_keys, rows.codes[parent], sizes[parent], rows.weights)
            table = table.reshape(-1, sizes[child], sizes[parent])
            gain = (
                x_log_x(table).sum()
                - x_log_x(table.sum(axis=1)).sum()
                - x_log_x(table.sum(axis=2)).sum()
                + x_log_x(table.sum(axis=(1, 2))).sum()
            )
            return (gain - parameters[parent]) / total

        gains[is_possible] = weigh_all(weigh, np.flatnonzero(is_possible).tolist(), 2 * len(keys), self.workers)
        return gains
