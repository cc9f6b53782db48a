"""Write predictions, a line for each row, as JSON Lines, CSV or Parquet.

Lines are put together by Arrow's string functions from each label's text, which is quoted once.
"""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._kernels.layout import Array
from .text_file import FilePath

TAG_SEPARATOR = "|"
_FORMULA = r"^(\s*[-=+@]|[\t\r])"
_NEGATIVE_NUMBER = r"^-([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"


class Predictions(NamedTuple):
    """Some rows' labels and probabilities, laid out as in CSR."""

    indptr: Array
    positions: Array
    probabilities: Array

    def lists(self, values: Any) -> Any:
        return pa.LargeListArray.from_arrays(self.indptr, values)

    def joined(self, texts: Any, separator: str) -> Any:
        return pc.binary_join(self.lists(texts.cast(pa.large_string())), _text(separator))


Writer = Callable[[BinaryIO, list[Any], Iterable[Predictions]], None]


def writer_for(path: FilePath) -> Writer:
    """Choose the format by the extension; a name without one, such as a device, gets JSON Lines."""
    writers = {"": write_json_lines, ".jsonl": write_json_lines, ".csv": write_csv, ".parquet": write_parquet}
    writers |= dict.fromkeys((".json", ".ndjson"), write_json_lines)
    if (extension := Path(path).suffix.lower()) not in writers:
        raise ValueError(f"{path}: the output's name must end in .jsonl, .csv or .parquet")
    return writers[extension]


def write_json_lines(file: BinaryIO, labels: list[Any], batches: Iterable[Predictions]) -> None:
    quoted = pa.array([_json(label) for label in labels], pa.large_string())
    for batch in batches:
        names, numbers = batch.joined(quoted.take(batch.positions), ", "), batch.joined(_numerals(batch), ", ")
        _write_lines(file, '{"labels": [', names, '], "probabilities": [', numbers, "]}\n")


def write_csv(file: BinaryIO, labels: list[Any], batches: Iterable[Predictions]) -> None:
    if clashing := [label for label in labels if TAG_SEPARATOR in str(label)]:
        raise ValueError(
            f"label {clashing[0]!r} holds {TAG_SEPARATOR!r}, which parts labels in CSV: write .jsonl or .parquet"
        )
    names = pa.array(map(str, labels), pa.large_string())
    file.write(b"labels,probabilities\n")
    for batch in batches:
        cells = _csv_cells(batch.joined(names.take(batch.positions), TAG_SEPARATOR))
        _write_lines(file, cells, ",", batch.joined(_numerals(batch), TAG_SEPARATOR), "\n")


def write_parquet(file: BinaryIO, labels: list[Any], batches: Iterable[Predictions]) -> None:
    import pyarrow.parquet as pq

    mixed = len(set(map(type, labels))) != 1
    names = pa.array(map(str, labels), pa.string()) if mixed else pa.array(labels)
    schema = pa.schema({"labels": pa.large_list(names.type), "probabilities": pa.large_list(pa.float64())})
    with pq.ParquetWriter(file, schema) as writer:
        for batch in batches:
            writer.write_table(
                pa.table([batch.lists(names.take(batch.positions)), batch.lists(batch.probabilities)], schema=schema)
            )


def _json(label: Any) -> str:
    # Text stays readable, unless it holds something that a terminal would act on.
    return json.dumps(label, ensure_ascii=not str(label).isprintable())


def _numerals(batch: Predictions) -> Any:
    return pa.array(batch.probabilities).cast(pa.large_string())


def _text(constant: str) -> Any:
    return pa.scalar(constant, pa.large_string())


def _concatenated(*parts: Any) -> Any:
    return pc.binary_join_element_wise(*(_text(part) if isinstance(part, str) else part for part in parts), _text(""))


def _csv_cells(texts: Any) -> Any:
    """Quote what needs it, and put an apostrophe before what a spreadsheet would run as a formula."""
    is_number = pc.match_substring_regex(texts, _NEGATIVE_NUMBER)
    is_formula = pc.and_not(pc.match_substring_regex(texts, _FORMULA), is_number)
    texts = pc.if_else(is_formula, _concatenated("'", texts), texts)
    quoted = _concatenated('"', pc.replace_substring(texts, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(texts, r'[",;\t\r\n]'), quoted, texts)


def _write_lines(file: BinaryIO, *parts: Any) -> None:
    lines = _concatenated(*parts)
    _, offsets, text = lines.buffers()
    text = text[: np.frombuffer(offsets, np.int64)[len(lines)]]
    while len(text):  # under `python -u`, standard output may take only a part
        text = text[file.write(text) :]
