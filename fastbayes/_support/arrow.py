"""Between Python's values and Arrow's arrays."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any, TypeGuard

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._kernels.support.types import Array
from fastbayes._support.types import ArrowArray


class JsonScalar(pa.ExtensionScalar):
    def as_py(self, **_: Any) -> Any:
        return None if self.value is None else json.loads(self.value.as_py())


class JsonType(pa.ExtensionType):
    """Any JSON value, held as its text. As a struct, each object would gain the keys of all others."""

    def __init__(self) -> None:
        super().__init__(pa.large_string(), "fastbayes.json")

    def __arrow_ext_serialize__(self) -> bytes:
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, *_: Any) -> "JsonType":
        return cls()

    def __arrow_ext_scalar_class__(self) -> type[JsonScalar]:
        return JsonScalar

    def __hash__(self) -> int:
        return hash(self.extension_name)


def as_json(values: list[Any]) -> ArrowArray:
    texts = [None if value is None else json.dumps(value, default=str) for value in values]
    return JsonType().wrap_array(pa.array(texts, pa.large_string()))


def without_json(cells: ArrowArray, kind: pa.DataType | None) -> ArrowArray:
    """Give JSON values a type of Arrow's, such as `kind`, if that changes none. Else return their texts."""
    if cells.type != JsonType():
        return cells
    values = cells.to_pylist()
    with suppress(pa.ArrowException, UnicodeError, OverflowError):
        typed = pa.array(values)
        if kind != pa.large_string() and "struct<>" not in str(typed.type) and typed.to_pylist() == values:
            return typed
    return cells.storage


def concatenated(tables: list[pa.Table]) -> pa.Table:
    """Return the rows of all tables. A column takes the widest of its types, and JSON is wider than any."""
    of_json = {field.name for table in tables for field in table.schema if field.type == JsonType()}

    def widened(table: pa.Table) -> pa.Table:
        narrow = [field.name for field in table.schema if field.name in of_json and field.type != JsonType()]
        for name in narrow:
            table = table.set_column(table.schema.get_field_index(name), name, as_json(table[name].to_pylist()))
        return table

    return pa.concat_tables(list(map(widened, tables)) if of_json else tables, promote_options="permissive")


def nested_fields(fields: Iterable[pa.Field]) -> Iterator[tuple[str, list[int]]]:
    """Yield the name of every field at any depth, such as "metadata.title", with the positions that lead to it."""
    for position, field in enumerate(fields):
        yield field.name, [position]
        for name, path in nested_fields(field.type) if pa.types.is_struct(field.type) else ():
            yield f"{field.name}.{name}", [position, *path]


def first_unconvertible(values: list[object], kind: pa.DataType | None = None) -> int:
    """Return the position of the first value that does not go into one array with those before it."""

    def fails(last: int) -> bool:
        try:
            pa.array(values[: last + 1], kind, from_pandas=True)
        except (pa.ArrowException, UnicodeError, OverflowError):
            return True
        return False

    return bisect_left(range(len(values) - 1), True, key=fails)


def is_arrow(value: object) -> TypeGuard[ArrowArray]:
    """Return whether this is an array or table of Arrow's."""
    return type(value).__module__ == "pyarrow.lib"


def decoded(column: ArrowArray) -> ArrowArray:
    """Spell out categories and make plain strings of string views, also inside lists and structs."""
    plain = _plain_type(column.type, spelled=True)
    if plain == column.type:
        return column
    return column.cast(_plain_type(column.type, spelled=False)).cast(plain)  # Arrow cannot look up string views


def joined_texts(columns: list[ArrowArray]) -> ArrowArray:
    """Make one text of each row's large strings, such as a title and a body. A missing one is empty."""
    parts = [column.fill_null("") for column in columns]
    return parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*parts, pa.scalar("\n", pa.large_string()))


def spans_by_bytes(columns: list[ArrowArray], most: int) -> list[tuple[int, int]]:
    """Cut the rows of chunked columns into at least one range, each of about `most` bytes once it is decoded."""
    if sum(map(size_of, columns)) <= most and not any(pa.types.is_dictionary(c.type) for c in columns):
        return [(0, len(columns[0]))]
    ends = np.cumsum(sum(map(_bytes_in_rows, columns)))
    cuts = np.searchsorted(ends, np.arange(most, ends[-1] if len(ends) else 0, most)) + 1
    return list(pairwise(np.unique(np.r_[0, cuts, len(ends)]).tolist())) or [(0, 0)]


def _plain_type(kind: pa.DataType, *, spelled: bool) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        # The offsets of plain strings end at 2 GB.
        values = pa.large_string() if kind.value_type in (pa.string(), pa.string_view()) else kind.value_type
        return values if spelled else pa.dictionary(kind.index_type, values)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_plain_type(field.type, spelled=spelled)) for field in kind])
    if hasattr(kind, "value_field"):
        items = _plain_type(kind.value_type, spelled=spelled)
        return kind if items == kind.value_type else pa.large_list(items)
    return pa.large_string() if kind == pa.string_view() else kind


def size_of(column: ArrowArray) -> int:
    try:
        return column.nbytes
    except TypeError:  # before version 24, Arrow cannot measure a part of the string views that polars writes
        return column.get_total_buffer_size()


def _bytes_in_rows(column: ArrowArray) -> Array:
    def of_chunk(chunk: ArrowArray) -> Array:
        if pa.types.is_dictionary(chunk.type) and len(chunk.dictionary):
            return of_chunk(chunk.dictionary)[np.asarray(chunk.indices.fill_null(0))]
        if chunk.type in (pa.string(), pa.large_string()):
            return np.asarray(pc.binary_length(chunk).fill_null(0), np.int64)
        return np.full(len(chunk), size_of(chunk) // max(len(chunk), 1))

    return np.concatenate([np.zeros(0, np.int64), *map(of_chunk, column.chunks)])
