"""Join the batches of files, and hand them to a caller."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from fastbayes._inputs.dataset import Dataset
from fastbayes._kernels.support.types import Array
from fastbayes._support.arrow import concatenated, is_arrow, joined_texts
from fastbayes._support.errors import list_first
from fastbayes.io.source import FileBatch, Places

_BY_ROW = "X", "Y", "lines", "kept", "weights", "ids", "times"


def joined(batches: list[Dataset]) -> Dataset:
    """Return the rows of all batches, which have the same columns."""
    first, *others = batches
    for batch in others:
        # Columns of texts, and of their tags, may have any name.
        for what, part in ("feature", batch.X), ("label", batch.Y):
            known, names = (getattr(data, f"{what}_names") or [] for data in (first, batch))
            if names != known and not is_arrow(part):
                raise ValueError(f"one file has the {what}s {list_first(known)}, and another {list_first(names)}")
    return replace(first, **{name: _stacked([getattr(batch, name) for batch in batches]) for name in _BY_ROW})


def regathered(batches: Iterable[FileBatch], size: int, max_bytes: float) -> Iterator[FileBatch]:
    """Join the batches of small files, so that the work for each batch is not done for each file."""
    waiting: list[FileBatch] = []
    n_rows = n_bytes = 0
    for batch in batches:
        n_rows = n_rows + len(batch.places.lines)
        n_bytes = n_bytes + batch.n_bytes
        if waiting and (n_rows > size or n_bytes > max_bytes or _form(batch.data) != _form(waiting[0].data)):
            yield _one_batch(waiting)
            waiting = []
            n_rows = len(batch.places.lines)
            n_bytes = batch.n_bytes
        waiting.append(batch)
    if waiting:
        yield _one_batch(waiting)


def _form(data: Dataset) -> tuple[object, ...]:
    """Return what must be equal for rows to be joined without a change to any."""
    return data.feature_names, data.label_names, *map(_types_of, (data.X, data.Y, data.kept))


def _types_of(part: object) -> tuple[object, ...]:
    if is_arrow(part):
        return type(part), getattr(part, "type", None), getattr(part, "schema", None)
    return type(part), getattr(part, "shape", ())[1:], list(getattr(part, "dtypes", [getattr(part, "dtype", None)]))


def _one_batch(batches: list[FileBatch]) -> FileBatch:
    data, places, n_bytes = zip(*batches, strict=True)
    return FileBatch(joined(list(data)), Places.joined(places), sum(n_bytes))


def has_texts(data: Dataset) -> bool:
    return isinstance(data.X, list) or is_arrow(data.X)


def one_text_a_row(X: Any) -> Any:
    """Join the fields of a table of records. Lists count only if there is nothing else, and then by their start."""
    if not isinstance(X, pa.Table):
        return X
    strings = [column for column in X.columns if column.type == pa.large_string()]
    if strings:
        return joined_texts(strings)
    starts = (pc.list_slice(column, 0, 8).cast(pa.large_list(pa.large_string())) for column in X.columns)
    return joined_texts([pc.binary_join(start, pa.scalar(" ", pa.large_string())).combine_chunks() for start in starts])


def rows_of(data: Dataset, rows: Array) -> Dataset:
    """Return some rows of a batch."""

    def taken(part: Any) -> Any:
        if part is None:
            return None
        if isinstance(part, list):
            return [part[row] for row in rows.tolist()]
        return part.take(rows) if is_arrow(part) or hasattr(part, "iloc") else part[rows]

    return replace(data, **{name: taken(getattr(data, name)) for name in _BY_ROW})


def in_python(data: Dataset) -> Dataset:
    """Make lists of Arrow's texts and tags, and a dataframe of the kept columns."""
    X, Y = (part.to_pylist() if is_arrow(part) else part for part in (data.X, data.Y))
    if data.kept is None:
        return replace(data, X=X, Y=Y)
    return replace(data, X=X, Y=Y, kept=data.kept.to_pandas(types_mapper=pd.ArrowDtype))


def _stacked(parts: list[Any]) -> Any:
    if len(parts) == 1 or all(part is None for part in parts):
        return parts[0]
    if all(map(sp.issparse, parts)):
        return sp.vstack(parts, "csr")
    if all(isinstance(part, list) for part in parts):
        return [text for part in parts for text in part]
    if all(map(is_arrow, parts)):
        return _stacked_arrow(parts)
    if any(part is None or is_arrow(part) for part in parts):
        raise ValueError("the files do not all have the same kinds of features and labels")
    parts = [part.toarray() if sp.issparse(part) else part for part in parts]
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    names = next(part.columns for part in parts if isinstance(part, pd.DataFrame))
    return pd.concat([pd.DataFrame(part, columns=names) for part in parts], ignore_index=True).infer_objects()


def _stacked_arrow(parts: list[Any]) -> Any:
    tables = [part if isinstance(part, pa.Table) else pa.table({"values": part}) for part in parts]
    try:
        table = concatenated(tables)
    except pa.ArrowException as error:
        raise ValueError(f"a column has different types in different files: {error}") from None
    return table if isinstance(parts[0], pa.Table) else table["values"]
