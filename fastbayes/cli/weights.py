"""`--weight COLUMN`: the column is read as a kept one, and then turned into the rows' weights."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._inputs.dataset import Dataset
from fastbayes._kernels.inputs.checking import MAX_VALUE
from fastbayes._support.arrow import JsonType, decoded
from fastbayes._support.errors import RowError
from fastbayes.io.tables.cells import is_string, stripped
from fastbayes.io.tables.decimals import parsed_numbers


def with_weights(data: Dataset, column: str, decimal: str | None) -> Dataset:
    cells = decoded(data.kept[column]).combine_chunks()
    if cells.type == JsonType():  # numbers among strings
        cells = pa.array([None if value is None else str(value) for value in cells.to_pylist()])
    if is_string(cells):
        texts = stripped(cells.cast(pa.large_string()))
        other_mark = "." if decimal == "," else ","  # it could group thousands, or be the decimal mark
        numbers = parsed_numbers(texts, np.full(len(texts), decimal == ","))
        numbers = pc.if_else(pc.match_substring(texts, other_mark), None, numbers)
    else:
        is_number = (
            pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type)
        )
        numbers = cells.cast(pa.float64(), safe=False) if is_number else pa.nulls(len(cells), pa.float64())
    weights = numbers.to_numpy(zero_copy_only=False)
    wrong = np.flatnonzero(~((weights >= 0) & (weights <= MAX_VALUE)))
    if len(wrong):
        value = cells[wrong[0]].as_py()
        found = "is missing" if value in (None, "") else f"is {value!r:.60}"
        advice = "; for a decimal comma, give --decimal ," if "," in str(value) and decimal != "," else ""
        raise RowError(
            "sample_weight", wrong[0], f"{column!r} {found}, but must be a number from 0 to {MAX_VALUE:g}{advice}"
        )
    return replace(data, weights=weights)
