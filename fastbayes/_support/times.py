"""Timestamps in Arrow's columns: typed ones, and those that are spelled as in ISO 8601."""

import re
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._support.types import ArrowArray

ISO_TIME = r"\d{4}[-/]\d\d[-/]\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z| UTC| ?[-+]\d\d(:?\d\d)?)?)?"
_PART = r"(\d\d?|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
ANY_TIME = (
    rf"([A-Za-z]+,? )?({_PART}|\d{{4}})[-/. ]+{_PART}[-/., ]+(\d\d|\d{{4}})([T, ].*)?|.*\d:\d\d:\d\d[ -~]{{0,16}}"
)
"""Also those whose order of day and month is not known."""
TIMESTAMP = pa.timestamp("us")
"""In UTC. Microseconds reach the year 9999, which databases use for "never"."""


def as_timestamps(cells: ArrowArray) -> ArrowArray:
    """Give dates, timestamps and strings one type. A string that is no ISO time becomes a null."""
    import pandas as pd

    if not pa.types.is_temporal(cells.type):
        texts = pc.if_else(pc.match_substring_regex(cells, f"^{ISO_TIME}$"), cells, None)
        texts = pc.replace_substring(texts, " UTC", "Z").to_pandas()
        cells = pa.array(pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce"))
    is_moment = pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)
    return cells.cast(TIMESTAMP, safe=False) if is_moment else cells


def spelled_times(cells: ArrowArray) -> ArrowArray:
    """Return times as the texts by which a model knows them as categories."""
    texts = (
        value.isoformat().removesuffix("T00:00:00")
        if isinstance(value, date)
        else None
        if value is None
        else str(value)
        for value in cells.to_pylist()
    )
    return pa.array(texts, pa.large_string())


def as_known_times(texts: ArrowArray, known: list[str]) -> ArrowArray:
    """Spell ISO times as a model does that learned them as categories, such as with a "T" for a space."""
    if not known or not re.fullmatch(ISO_TIME, known[0]):
        return texts
    categories = pa.array(known, texts.type)
    spelled = spelled_times(as_timestamps(texts))
    return pc.if_else(pc.and_not(pc.is_in(spelled, categories), pc.is_in(texts, categories)), spelled, texts)
