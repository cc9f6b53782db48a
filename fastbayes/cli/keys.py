"""`--id` and `--time`: the columns are read as kept ones, and the model judges their cells."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from fastbayes._base.model import Model
from fastbayes._inputs.dataset import Dataset
from fastbayes._inputs.row_keys import read_ids, read_times
from fastbayes._statistics.ledger import latest_rows
from fastbayes._support.arrow import JsonType, is_arrow
from fastbayes._support.errors import RowError
from fastbayes._targets.tag_lists import flattened, lists_of
from fastbayes.io.datasets import rows_of
from fastbayes.io.options import ReadOptions
from fastbayes.io.tables.cells import matching


def with_keys(data: Dataset, options: ReadOptions) -> Dataset:
    def column(name: str | None) -> object:
        if name is None:
            return None
        cells = data.kept[name].combine_chunks()
        return cells.to_pylist() if cells.type == JsonType() else cells

    return replace(data, ids=column(options.id), times=column(options.time))


def has_keys(data: Dataset) -> bool:
    return data.ids is not None or data.times is not None


def n_ids(model: Model) -> int:
    return sum(len(ledger.ids) for ledger in model.state_.ledgers)


def refuse_floats(ids: Any, model: Model) -> None:
    """Refuse whole numbers that a spreadsheet or pandas wrote as floats. As texts, they would be other ids."""
    are_texts = is_arrow(ids) and ids.type in (pa.string(), pa.large_string())
    if not are_texts or not pc.any(pc.match_substring(ids, ".")).as_py():
        return
    is_whole = matching(ids, r"-?\d+\.0+")
    rows = np.flatnonzero(is_whole.all() | matching(ids, r"\d\.\d+E\+\d+"))
    held = model.state_.ledgers if model.__sklearn_is_fitted__() else []
    if len(rows) and not any(pc.any(pc.match_substring(ledger.ids.texts, ".")).as_py() for ledger in held):
        cause = f"{ids[rows[0]].as_py()!r} is a number that was written as a float"
        raise RowError("ids", rows[0], f"{cause}: export the column as integers or as text")


def checked_keys(data: Dataset) -> Dataset:
    """Make strings of the ids and numbers of the times, so that the batches of any files can be joined and compared."""
    assert data.lines is not None
    ids = None if data.ids is None else read_ids(data.ids, len(data.lines)).texts
    times = None if data.times is None else read_times(data.times, len(data.lines))[0]
    return replace(data, kept=None, ids=ids, times=times)


def one_row_an_id(data: Dataset, kind: str) -> Dataset:
    """Return the rows that a model makes of these lines: each id at its latest time, with the tags of that time."""
    if data.ids is None:
        return data
    numbers = np.asarray(pa.chunked_array(data.ids).combine_chunks().dictionary_encode().indices)
    times = np.zeros(len(numbers)) if data.times is None else data.times
    lines, bounds = latest_rows(numbers, times)
    rows = rows_of(data, lines[bounds[:-1]])
    if is_arrow(data.Y):
        offsets, tags = flattened(pa.chunked_array(data.Y).take(lines).combine_chunks())
        return replace(rows, Y=lists_of(offsets[bounds], tags))
    if sp.issparse(data.Y):
        of_id = sp.csr_array((np.ones(len(lines), np.int64), lines, bounds), (len(bounds) - 1, len(numbers)))
        return replace(rows, Y=(of_id @ data.Y).sign())
    return replace(rows, Y=lists_of(bounds, pa.array(data.Y[lines]))) if kind == "tags" else rows
