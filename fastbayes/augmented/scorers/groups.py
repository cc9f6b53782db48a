"""Score rows by naive Bayes over groups of joined features. A group lists only the joint values that were seen."""

from functools import cached_property
from typing import Self

import numpy as np

from fastbayes._inputs.dense import Features
from fastbayes._kernels.support.types import Array
from fastbayes._support.records import Record, record, require, require_array, require_features
from fastbayes._support.threads import Span, split_evenly
from fastbayes.augmented.scorers.codebook import CodedScorer
from fastbayes.augmented.structure.groups import Group, n_joint_values
from fastbayes.augmented.structure.hill_climbing import CodedRows, joint_keys


@record("JoinedFeature")
class JoinedFeature(Record):
    """The joint values of some features, each with its count in every class."""

    features: Array
    sizes: Array
    values: Array  # (features, joint values)
    counts: Array
    alpha: float

    @classmethod
    def of(cls, group: Group, rows: CodedRows, alpha: float) -> Self:
        features = np.array(group, np.int64)
        codes = rows.codes[features]
        sizes = rows.codebook.sizes[features]
        keys, n_keys = joint_keys(codes, sizes, compact=True)
        seen, first_rows = np.unique(keys, return_index=True)
        counts = rows.by_class(keys, n_keys)
        return cls(features, sizes, codes[:, first_rows[seen >= 0]], counts[seen[seen >= 0]], alpha)

    def log_probabilities(self, codes: Array) -> Array:
        """Return ln P(the values that are known | class), for codes of shape (features, rows)."""
        is_known = codes >= 0
        if is_known.all():
            return self._look_up(self._whole, codes)
        logs = np.empty((codes.shape[1], self.counts.shape[1]))
        patterns = joint_keys(is_known, np.full(len(codes), 2), compact=True)[0]
        for pattern in np.unique(patterns):
            alike = np.flatnonzero(patterns == pattern)
            known = is_known[:, alike[0]]
            logs[alike] = self._look_up(self._whole if known.all() else self._margin(known), codes[known][:, alike])
        return logs

    def check(self) -> None:
        require_array(self.sizes, np.int64, self.features.shape, "sizes of a group")
        require_array(self.values, np.int32, (len(self.features), len(self.counts)), "values of a group")
        require(self.counts.ndim == 2 and self.counts.dtype == np.float64 and type(self.alpha) is float, "a group")

    @cached_property
    def _whole(self) -> tuple[Array, Array]:
        return self._margin(np.ones(len(self.features), bool))

    def _margin(self, known: Array) -> tuple[Array, Array]:
        """Return the sorted joint values of some features, and their logs; last, those of an unseen one."""
        distinct, which = np.unique(_as_sortable(self.values[known]), return_inverse=True)
        counts = np.zeros((len(distinct) + 1, self.counts.shape[1]))
        np.add.at(counts, which, self.counts)
        smoothing = self.alpha * n_joint_values(self.sizes[~known])
        totals = counts.sum(axis=0) + smoothing * n_joint_values(self.sizes[known])
        return distinct, np.log(counts + smoothing) - np.log(totals)

    @staticmethod
    def _look_up(margin: tuple[Array, Array], codes: Array) -> Array:
        (distinct, logs) = margin
        asked = _as_sortable(codes)
        places = np.searchsorted(distinct, asked)
        return logs[np.where(np.searchsorted(distinct, asked, side="right") > places, places, -1)]


def _as_sortable(codes: Array) -> Array:
    """Make one 64-bit hash of each column of codes. Two joint values share one with a chance of 1 in 1e19."""
    hashes = np.zeros(codes.shape[1], np.uint64)
    for column in codes:
        hashes = (hashes + column.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    return hashes


@record("GroupScorer", class_offsets="bounds")
class GroupScorer(CodedScorer):
    """`bias` + the sum over the groups of ln P(joint value | class)."""

    groups: tuple[JoinedFeature, ...]

    def check(self) -> None:
        super().check()
        for group in self.groups:
            require(isinstance(group, JoinedFeature) and group.counts.shape[1] == len(self.bias), "a group")
            require_features(group.features, len(group.sizes), self.shape[1])

    def fill_scores(self, rows: Features, start: int, out: Array) -> None:
        out[:] = self.bias
        for first, codes in self.codebook.blocks(rows, start, start + len(out)):
            for group in self.groups:
                out[first : first + len(codes)] += group.log_probabilities(codes.T[group.features])

    def split_rows(self, rows: Features, per_label: float) -> list[Span]:
        return split_evenly(
            rows.n_rows, 20 * rows.n_columns + len(self.bias) * (len(self.groups) + per_label), setup=5e6
        )
