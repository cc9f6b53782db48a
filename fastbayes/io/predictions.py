"""Write predictions, a line for each row, as JSON Lines, CSV or Parquet.

Lines are put together by Arrow's string functions from each label's text, which is quoted once.
"""

import json
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._base.predictions import Predictions, as_arrow
from fastbayes._support.arrow import JsonType, without_json
from fastbayes._support.types import ArrowArray, Label
from fastbayes._targets.tag_lists import lists_of
from fastbayes.io.options import FORMULA, TAG_SEPARATOR
from fastbayes.io.streams import FilePath

_NEGATIVE_NUMBER = r"^-([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_NEEDS_QUOTES = r'[",;\t\r\n]'
_TEXT = pa.large_string()
_REPEATED = ["labels.list.element", "review.list.element"]  # to look for repeats in the rest would be slow

Batches = Iterable[tuple[dict[str, ArrowArray], Predictions]]
"""At least one. Each has the same kept columns, by name."""

Writer = Callable[[BinaryIO, list[Label], Batches], None]


def writer_for(path: FilePath, name: str | None = None) -> Writer:
    """Choose the format by its name, or else by the extension. A path without one, such as "-", gets JSON Lines."""
    writers = {"jsonl": write_json_lines, "csv": write_csv, "parquet": write_parquet}
    writers |= dict.fromkeys(("", "json", "ndjson"), write_json_lines)
    name = name or Path(path).suffix.lower()[1:]
    if name not in writers:
        raise ValueError(f"{path}: the output's name must end in .jsonl, .csv or .parquet, or give --output-format")
    return writers[name]


def write_json_lines(file: BinaryIO, labels: list[Label], batches: Batches) -> None:
    quoted = pa.array(map(_json, labels), _TEXT)
    for kept, batch in batches:
        parts = [part for name, cells in kept.items() for part in (f"{_json(name)}: ", _json_cells(cells), ", ")]
        for name, lists in batch.as_lists(quoted).items():
            parts += [f'"{name}": [', _joined(lists, ", "), "], "]
        parts[-1] = "]"
        words = () if batch.words is None else (', "words": ', _json_cells(batch.words))
        _write_lines(file, "{", *parts, *words, "}\n")


def write_csv(file: BinaryIO, labels: list[Label], batches: Batches) -> None:
    if clashing := [label for label in labels if TAG_SEPARATOR in str(label)]:
        cause = f"label {clashing[0]!r} holds {TAG_SEPARATOR!r}, which parts labels in CSV"
        raise ValueError(f"{cause}: write .jsonl or .parquet")
    names = pa.array(map(str, labels), _TEXT)
    for number, (kept, batch) in enumerate(batches):
        lists = batch.as_lists(names)
        if not number:
            header = pa.array([*kept, *lists, *_words_column(batch)], _TEXT)
            file.write((",".join(_csv_cells(header).to_pylist()) + "\n").encode())
        columns = [_csv_cells(_as_text(cells)) for cells in kept.values()]
        for column in lists.values():
            cells = _joined(column, TAG_SEPARATOR)
            columns.append(_csv_cells(cells) if column.type.value_type == _TEXT else cells)
        if batch.words is not None:
            words = batch.words.values
            plain = pc.replace_substring_regex(words.values, " ?[,|] ?", " ")  # a field's value may hold a separator
            by_label = lists_of(
                np.asarray(batch.words.offsets), _joined(lists_of(np.asarray(words.offsets), plain), ", ")
            )
            columns.append(_csv_cells(_joined(by_label, TAG_SEPARATOR)))
        _write_lines(file, *[part for cells in columns for part in (",", cells)][1:], "\n")


def write_parquet(file: BinaryIO, labels: list[Label], batches: Batches) -> None:
    import pyarrow.parquet as pq

    names = as_arrow(labels)
    writer = None
    with ExitStack() as opened:
        for kept, batch in batches:
            columns = kept | batch.as_lists(names) | _words_column(batch)
            if writer is None:
                types = {name: without_json(cells, None).type for name, cells in columns.items()}
                schema = pa.schema({name: _TEXT if kind == pa.null() else kind for name, kind in types.items()})
                options = {"use_dictionary": _REPEATED, "write_statistics": list(kept)}
                try:
                    writer = opened.enter_context(pq.ParquetWriter(file, schema, **options))
                except pa.ArrowNotImplementedError as error:
                    raise ValueError(f"Parquet cannot hold a kept column, so write .jsonl: {error}") from None
            writer.write_table(pa.table([_conformed(columns[field.name], field) for field in schema], schema=schema))


def _words_column(batch: Predictions) -> dict[str, ArrowArray]:
    return {} if batch.words is None else {"words": batch.words}


def _conformed(cells: ArrowArray, field: pa.Field) -> ArrowArray:
    """A kept column takes the type that it had in the first rows, if that changes no value."""
    cells = without_json(cells, field.type)
    with suppress(pa.ArrowException):
        cast = cells.cast(field.type)
        if cells.type == field.type or cells.null_count == len(cells) or cast.cast(cells.type).equals(cells):
            return cast
    cause = f"the kept column {field.name!r} is {field.type} in the first rows, and {cells.type} later"
    raise ValueError(f"{cause}: write .jsonl or .csv, or score those files apart")


def _json(value: object) -> str:
    # Text stays readable, unless it holds something that a terminal would act on.
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if text.isprintable() else json.dumps(value, default=str)


def _json_cells(cells: ArrowArray) -> ArrowArray:
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_finite(cells), cells, None)  # JSON has no NaN
    if pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type):
        return cells.cast(_TEXT).fill_null("null")
    if pa.types.is_temporal(cells.type):
        cells = _as_text(cells, None)
    if cells.type in (pa.string(), _TEXT) and not pc.any(pc.match_substring_regex(cells, r'["\\\pC]')).as_py():
        return _concatenated('"', cells.cast(_TEXT), '"').fill_null("null")
    return pa.array(map(_json, cells.to_pylist()), _TEXT)


def _as_text(cells: ArrowArray, missing: str | None = "") -> ArrowArray:
    if not isinstance(cells, pa.ExtensionArray):
        with suppress(pa.ArrowException):
            return cells.cast(_TEXT).fill_null(pa.scalar(missing, _TEXT))
    spell = _json if pa.types.is_nested(cells.type) or cells.type == JsonType() else str
    return pa.array((missing if value is None else spell(value) for value in cells.to_pylist()), _TEXT)


def _joined(lists: ArrowArray, separator: str) -> ArrowArray:
    return pc.binary_join(lists.cast(pa.large_list(_TEXT)), pa.scalar(separator, _TEXT))


def _concatenated(*parts: ArrowArray | str) -> ArrowArray:
    texts = (pa.scalar(part, _TEXT) if isinstance(part, str) else part for part in parts)
    return pc.binary_join_element_wise(*texts, pa.scalar("", _TEXT))


def _csv_cells(texts: ArrowArray) -> ArrowArray:
    """Quote what needs it, and put an apostrophe before what a spreadsheet would run as a formula."""
    if not pc.any(pc.match_substring_regex(texts, f"^{FORMULA}|{_NEEDS_QUOTES}")).as_py():
        return texts
    is_number = pc.match_substring_regex(texts, _NEGATIVE_NUMBER)
    is_formula = pc.and_not(pc.match_substring_regex(texts, f"^{FORMULA}"), is_number)
    texts = pc.if_else(is_formula, _concatenated("'", texts), texts)
    quoted = _concatenated('"', pc.replace_substring(texts, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(texts, _NEEDS_QUOTES), quoted, texts)


def _write_lines(file: BinaryIO, *parts: ArrowArray | str) -> None:
    lines = _concatenated(*parts)
    if not len(lines):
        return
    _, offsets, text = lines.buffers()
    text = text[: np.frombuffer(offsets, np.int64)[len(lines)]]
    while len(text):  # under `python -u`, standard output may take only a part
        text = text[file.write(text) :]
