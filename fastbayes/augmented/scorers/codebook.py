"""Number the categories that were seen, so that tables have no empty rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fastbayes._inputs.dense import Features, dense_blocks
from fastbayes._kernels.scoring.networks import encode
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.cell_counts import require_sizes
from fastbayes._support.csr import offsets_of, read_only
from fastbayes._support.records import Record, record, require, require_array


@record("Codebook")
class Codebook(Record):
    """Each feature has a run of `is_seen`, with a flag for each of its category numbers."""

    runs: Array
    is_seen: Array

    @classmethod
    def of(cls, runs: Array, are_seen: Array) -> Self:
        """A feature that was never seen keeps one category, so that every table has rows."""
        is_seen = are_seen.copy()
        starts = offsets_of(runs)[:-1]
        is_seen[starts] |= ~np.logical_or.reduceat(is_seen, starts)
        return cls(runs, is_seen)

    @cached_property
    def cells(self) -> Array:
        """Where each feature's codes start among all, and where the last ends."""
        return read_only(offsets_of(self.is_seen)[self._offsets])

    @cached_property
    def sizes(self) -> Array:
        return np.diff(self.cells)

    def numbers_seen(self, feature: int) -> Array:
        """Return the category number of each of a feature's codes."""
        return np.flatnonzero(self.is_seen[slice(*self._offsets[feature : feature + 2])])

    def blocks(self, X: Features, start: int, stop: int) -> Iterator[tuple[int, Array]]:
        """Yield a range of rows as (rows since `start`, codes). A missing or unseen value has the code -1."""
        for first, block in dense_blocks(X, start, stop):
            codes = np.empty(block.shape, np.int32)
            encode(block, self._offsets, self._numbers, codes)
            yield first - start, codes

    def check(self) -> None:
        require_sizes(self.runs)
        require_array(self.is_seen, bool, (self.runs.sum(),), "categories")
        require((self.sizes > 0).all(), "categories")

    @cached_property
    def _offsets(self) -> Array:
        return read_only(offsets_of(self.runs))

    @cached_property
    def _numbers(self) -> Array:
        numbers = offsets_of(self.is_seen)[:-1] - np.repeat(self.cells[:-1], self.runs)
        return read_only(np.where(self.is_seen, numbers, -1).astype(np.int32))


@dataclass(frozen=True, eq=False)
class CodedScorer(Scorer):
    """`bias` + ln P(x | class), which a model works out from a row's codes."""

    codebook: Codebook
    bias: Array
    class_offsets: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.bias), len(self.codebook.runs)

    def check(self) -> None:
        require(isinstance(self.codebook, Codebook), "categories")
        require_array(self.bias, np.float64, (len(self.bias),), "bias")
        super().check()
