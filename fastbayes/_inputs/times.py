"""Timestamps, dates, durations and times of day as numbers: seconds, whatever unit their library counts in."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from fastbayes._kernels.support.types import Array

_KINDS = {  # by what pandas infers
    **dict.fromkeys(("datetime64", "datetime", "date", "period"), "timestamps"),
    **dict.fromkeys(("timedelta64", "timedelta"), "durations"),
    "time": "times of day",
}
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def kind_of_time(column: pd.Series) -> str | None:
    """Return "timestamps", "durations" or "times of day"; None for any other column."""
    kind = getattr(column.dtype, "pyarrow_dtype", None)
    if kind is None:
        return _KINDS.get(infer_dtype(column))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return "timestamps"
    return "durations" if pa.types.is_duration(kind) else "times of day" if pa.types.is_time(kind) else None


def seconds_of(column: pd.Series) -> Array:
    """Return a column of times in seconds. A timestamp counts from 1970, in UTC if it has no time zone."""
    times = _as_arrow(column)
    if pa.types.is_date(times.type):
        times = times.cast(pa.timestamp("ms"))
    elif pa.types.is_time(times.type):
        times = times.cast(pa.time64("ns"))
    per_second = _PER_SECOND[times.type.unit]
    # Divided as whole numbers, one time gives the same bits in every unit.
    whole, rest = np.divmod(np.asarray(times.cast(pa.int64()).fill_null(0)), per_second)
    return np.where(np.asarray(times.is_null()), np.nan, whole + rest / per_second)


def _as_arrow(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    inferred = infer_dtype(column)
    if inferred == "period":
        column = pd.Series(pd.PeriodIndex(column).start_time)
    elif column.dtype == object and _KINDS[inferred] == "durations":
        column = pd.to_timedelta(column)
    elif column.dtype == object and _KINDS[inferred] == "timestamps":
        with suppress(pd.errors.OutOfBoundsDatetime):  # pandas 2 ends at the year 2262, and Arrow does not
            column = pd.to_datetime(column, utc=True)
    return pa.array(column, from_pandas=True)
