"""Read texts, or records with fields, as counts in hashed columns: an encoder in front of any other."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastbayes._inputs.columns import Columns
from fastbayes._inputs.encoders import Encoder, LogCountEncoder, Rows
from fastbayes._inputs.fields import (
    UNDECIDED,
    Roles,
    cells_of,
    check_has_fields,
    embedding_widths,
    frame_of,
    roles_in,
    values_in,
)
from fastbayes._inputs.hashing import Hashing
from fastbayes._inputs.texts import Texts, hashes_of, in_chunks, joined_columns, strings_in
from fastbayes._inputs.vectors import vectors_in
from fastbayes._kernels.support.types import Array
from fastbayes._support.string_hashes import hash_texts, scramble_all
from fastbayes._support.threads import Workers
from fastbayes._support.types import ArrowArray, Matrix, SparseMatrix

# Stored models depend on these two.
_LENGTH_POWER = -0.75
_SHORT_FIELD = 4.0  # is added to the squared length, so that fields of a few words hardly differ


class Values(NamedTuple):
    """The cells of a field that is no text. Each value is one feature, which no other field shares."""

    rows: Array
    values: ArrowArray
    keys: Array
    columns: Array


class Field(NamedTuple):
    """One field of some rows, and what it adds to their features."""

    name: str | None  # None for a model of one text
    content: list[Texts] | Values
    counts: SparseMatrix


@dataclass(frozen=True)
class HashingEncoder(Encoder):
    """Reads X as counts, and leaves those to a model's own encoder."""

    hashing: Hashing
    text_columns: tuple[str, ...]  # of a model without roles: they are joined
    roles: Roles
    inner: Encoder
    workers: Workers

    def read(self, X: Any, fitted: Columns | None, model: str) -> tuple[Matrix, Columns]:
        return self.inner.read(self.counts(X), fitted, model)

    def plan_columns(self, X: Matrix, found: Columns, weights: Array, workers: Workers) -> Columns:
        return self.inner.plan_columns(X, found, weights, workers)

    def encode(self, X: Matrix, columns: Columns, workers: Workers) -> Rows:
        return self.inner.encode(X, columns, workers)

    def vectors(self, X: Any) -> Array | None:
        frame = frame_of(X)
        if frame is not None:
            for name, width in embedding_widths(self.roles).items():
                return vectors_in(cells_of(frame, name), name, width)
        return None

    def counts(self, X: Any) -> SparseMatrix:
        if not self._has_fields(X):  # one chunk of texts at a time is in memory
            return self.hashing.counts(in_chunks(joined_columns(X, self.text_columns)), self.workers)
        return self.summed(list(self.fields(X)))

    def fields(self, X: Any) -> Iterator[Field]:
        """Yield the fields in the order of their names, so that their sum does not depend on that of the columns."""
        frame = frame_of(X)
        if frame is None or not self._has_fields(X):
            chunks = list(in_chunks(joined_columns(X, self.text_columns)))
            yield Field(None, chunks, self.hashing.counts(chunks, self.workers))
            return
        check_has_fields(frame, self.roles)
        roles = roles_in(X, self.roles)
        for name, role in sorted((roles | dict.fromkeys(embedding_widths(roles), UNDECIDED)).items()):
            content: list[Texts] | Values
            if role == "text":
                content = list(in_chunks(strings_in(frame, name)))
                counts = self.hashing.counts(content, self.workers)
            else:
                content = self._hashed(name, *values_in(frame, name, role))
                entries = np.ones(len(content.rows), np.float32), (content.rows, content.columns)
                counts = sp.csr_array(entries, (len(frame), self.hashing.n_features))
            yield Field(name, content, _by_own_length(counts) if self._scales_fields else counts)

    def summed(self, fields: list[Field]) -> SparseMatrix:
        """Return the counts that the model takes."""
        if fields[0].name is None:
            return fields[0].counts
        # The short rows of values are added first.
        total = reduce(
            add, (field.counts for field in sorted(fields, key=lambda field: isinstance(field.content, list)))
        )
        if self._scales_fields:  # the model takes the logarithm again
            total = sp.csr_array((np.expm1(total.data), total.indices, total.indptr), total.shape)
        return total

    @property
    def _scales_fields(self) -> bool:
        """To a textbook model, a count is a count."""
        return isinstance(self.inner, LogCountEncoder)

    def _has_fields(self, X: Any) -> bool:
        """A model of fields also takes plain texts, as records with only a text."""
        return bool(self.roles) and frame_of(X) is not None

    def _hashed(self, name: str, rows: Array, values: ArrowArray) -> Values:
        keys = scramble_all(hashes_of(values) + scramble_all(hash_texts([name.casefold()])))
        columns = (keys >> np.uint64(32)) * np.uint64(self.hashing.n_features) >> np.uint64(32)
        return Values(rows, values, keys, columns.astype(np.int32))


def _by_own_length(counts: SparseMatrix) -> SparseMatrix:
    """Return ln(1 + x), times a power of its length in each row, so that a long body does not drown a short title."""
    logs = np.log1p(counts.data)
    sizes = np.diff(counts.indptr)
    squares = np.add.reduceat(logs * logs, counts.indptr[:-1][sizes > 0])
    logs *= np.repeat((squares + _SHORT_FIELD) ** (_LENGTH_POWER / 2), sizes[sizes > 0])
    scaled = sp.csr_array((logs, counts.indices, counts.indptr), counts.shape)
    scaled.has_canonical_format = True
    return scaled
