"""Read texts, or records with fields, as counts in hashed columns: an encoder in front of any other."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastbayes._inputs.columns import Columns, check_width
from fastbayes._inputs.encoders import Encoder, LogCountEncoder, Rows
from fastbayes._inputs.fields import (
    UNDECIDED,
    Roles,
    cells_of,
    check_has_fields,
    embedding_widths,
    fields_beside_texts,
    frame_of,
    roles_in,
    values_in,
)
from fastbayes._inputs.hashing import Hashing
from fastbayes._inputs.texts import Texts, hashes_of, in_chunks, in_step, joined_columns, strings_in, text_column
from fastbayes._inputs.vectors import vectors_in
from fastbayes._kernels.inputs.encoding import add_field, log_normalize
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import (
    blank_rows,
    empty_csr,
    filled_part,
    from_scipy,
    row_range,
    stack,
    to_scipy,
    trimmed,
)
from fastbayes._support.errors import list_first
from fastbayes._support.string_hashes import hash_texts, scramble_all
from fastbayes._support.threads import Workers
from fastbayes._support.types import ArrowArray, SparseMatrix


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


class _Encoded(NamedTuple):
    """Rows that the default model takes as they are."""

    rows: CSR
    shape: tuple[int, int]


@dataclass(frozen=True)
class HashingEncoder(Encoder):
    """Reads X as counts, and leaves those to a model's own encoder.

    For the default model it takes that step itself, as it scales each field by its own length, while a range of rows
    is in the cache.
    """

    hashing: Hashing
    text_columns: tuple[str, ...]  # of a model without roles: they are joined
    roles: Roles
    inner: Encoder
    workers: Workers

    def read(self, X: Any, fitted: Columns | None, model: str) -> tuple[Any, Columns]:
        rows = self.features(X)
        if rows.n_rows and (others := fields_beside_texts(self.roles)) and frame_of(X) is None:
            cause = f"the model was fitted on records, and plain texts lack its fields {list_first(others)}"
            raise ValueError(f"{cause}: give a dataframe with the columns {list_first(self.roles, 10)}")
        if not self._takes_logarithms:
            return self.inner.read(to_scipy(rows, hand_over=True), fitted, model)
        shape = rows.n_rows, rows.n_columns
        return _Encoded(rows, shape), check_width(shape, None, fitted, model)

    def plan_columns(self, X: Any, found: Columns, weights: Array, workers: Workers) -> Columns:
        return self.inner.plan_columns(X, found, weights, workers)

    def encode(self, X: Any, columns: Columns, workers: Workers) -> Rows:
        return X.rows if isinstance(X, _Encoded) else self.inner.encode(X, columns, workers)

    def vectors(self, X: Any) -> Array | None:
        for name, width in embedding_widths(self.roles).items():
            if (frame := frame_of(X)) is not None:
                return vectors_in(cells_of(frame, name), name, width)
        return None

    def features(self, X: Any) -> CSR:
        """Return the sum of the fields' counts or, for the default model, the rows that it takes."""
        texts, values = self._contents(X)
        n_rows = len(next(iter(texts.values()))) if texts else len(X)
        of_values = self._no_features(n_rows)
        for place, content in enumerate(values.values(), 1):
            of_values = self._added(of_values, self._counted(content, n_rows), not texts and place == len(values))

        def encode(start: int, stop: int) -> CSR:
            total = row_range(of_values, first + start, first + stop)
            for place, field in enumerate(chunk, 1):
                counts = self.hashing.count_range(field, start, stop)
                total = self._alone(counts) if None in texts else self._added(total, counts, place == len(chunk))
            return total

        parts = []
        for first, chunk in in_step(list(texts.values())) if texts else ():  # noqa: B007
            spans = self.hashing.split_texts(np.sum([field.offsets for field in chunk], axis=0))
            parts += self.workers.map(encode, spans, "hashing")
        return stack(parts or [of_values])

    def fields(self, X: Any) -> Iterator[Field]:
        """Yield each field by itself."""
        texts, values = self._contents(X)
        for name in sorted(texts | values):
            content = list(in_chunks(texts[name])) if name in texts else values[name]
            if isinstance(content, Values):
                counts = self._counted(content, len(X))
            else:
                counts = from_scipy(self.hashing.counts(content, self.workers))
            yield Field(name, content, to_scipy(self._added(self._no_features(counts.n_rows), counts, False)))

    def _contents(self, X: Any) -> tuple[dict[Any, ArrowArray], dict[str, Values]]:
        """Return the texts, and the other fields. They are sorted by name, so that their sum has one order."""
        frame = frame_of(X) if self.roles else None
        if frame is None:  # a model of text fields also takes plain texts, as records with only a text
            return {None: text_column(joined_columns(X, self.text_columns))}, {}
        check_has_fields(frame, self.roles)
        roles = roles_in(X, self.roles)
        roles = dict(sorted((roles | dict.fromkeys(embedding_widths(roles), UNDECIDED)).items()))
        texts = {name: strings_in(frame, name) for name, role in roles.items() if role == "text"}
        others = [name for name in roles if name not in texts]
        return texts, {name: self._hashed(name, *values_in(frame, name, roles[name])) for name in others}

    def _added(self, total: CSR, field: CSR, is_last: bool) -> CSR:
        if not self._takes_logarithms:
            return from_scipy(to_scipy(total) + to_scipy(field))
        out = empty_csr(field.n_rows, len(total.values) + len(field.values), field.n_columns, np.float32)
        add_field(total, field, is_last, out)
        return filled_part(out)

    def _alone(self, counts: CSR) -> CSR:
        """Encode a plain text, to the bits that its counts would get."""
        if not self._takes_logarithms:
            return trimmed(counts)
        values = np.empty(len(counts.values), np.float32)
        log_normalize(counts, 0, counts.n_rows, values)
        return CSR(counts.indptr, counts.indices.copy(), values, counts.n_columns)

    def _counted(self, values: Values, n_rows: int) -> CSR:
        entries = np.ones(len(values.rows), np.float32), (values.rows, values.columns)
        return from_scipy(sp.csr_array(entries, (n_rows, self.hashing.n_features)))

    def _no_features(self, n_rows: int) -> CSR:
        return blank_rows(n_rows, self.hashing.n_features, np.float32)

    @property
    def _takes_logarithms(self) -> bool:
        """To a textbook model, a count is a count."""
        return isinstance(self.inner, LogCountEncoder)

    def _hashed(self, name: str, rows: Array, values: ArrowArray) -> Values:
        keys = scramble_all(hashes_of(values) + scramble_all(hash_texts([name.casefold()])))
        columns = (keys >> np.uint64(32)) * np.uint64(self.hashing.n_features) >> np.uint64(32)
        return Values(rows, values, keys, columns.astype(np.int32))
