"""Find the data files among some paths, and open each in whichever format it has."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from .._core.errors import sample_of
from .arff import Arff
from .options import ReadOptions
from .source import Source
from .svmlight import XC_HEADER, ExtremeClassification, Svmlight
from .text_file import FilePath, TextFile, uncompressed_name

_EXTENSIONS = {".csv": "csv", ".tsv": "csv", ".tab": "csv", ".arff": "arff"}
_EXTENSIONS |= dict.fromkeys((".parquet", ".parq", ".pq"), "parquet")
_EXTENSIONS |= dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl")


def data_files(paths: Any) -> list[FilePath]:
    """Return a path, or several, with each folder replaced by its data files."""
    paths = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not paths:
        raise ValueError("there is no path to read")
    return [file for path in paths for file in (_files_in(Path(path)) if Path(path).is_dir() else [path])]


def _files_in(folder: Path) -> list[Path]:
    """List files at any depth, with part-2 before part-10. Those such as _SUCCESS and .part.crc hold no rows."""
    found = (path for path in folder.rglob("*") if not path.is_dir())
    files = [path for path in found if not any(part[0] in "._" for part in path.relative_to(folder).parts)]
    if not files:
        raise ValueError(f"{folder} holds no data files")
    known = {path for path in files if _by_extension(path)}
    if known and (others := sorted(path.name for path in files if path not in known)):
        warnings.warn(f"{folder}: skipped {sample_of(others)}, which no extension marks as data", stacklevel=2)
    return sorted(
        known or files, key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)), path)
    )


@contextmanager
def open_data(path: FilePath, options: ReadOptions) -> Iterator[Source]:
    if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods", ".zip"):
        raise ValueError(f"{path}: workbooks and archives are not read: save the table as CSV")
    name = options.format or _by_extension(path) or ("parquet" if _starts_as_parquet(Path(path)) else None)
    if name == "parquet":
        from .tables.parquet import ParquetFile

    with ParquetFile(path) if name == "parquet" else TextFile(path, options.encoding) as file:
        name = name or _by_first_lines(file, options)  # type: ignore[arg-type]
        reader = _reader_of(name)
        options.refuse_all_but(reader.takes, f"{path} is read as {name}")
        yield reader(file, replace(options, separator=options.separator or "\t") if name == "tsv" else options)


def _reader_of(name: str) -> Any:
    if name in (of_lines := {"arff": Arff, "svmlight": Svmlight, "xc": ExtremeClassification}):
        return of_lines[name]
    from .tables import delimited, fasttext, json_lines, parquet  # they import Arrow

    tables = {"parquet": parquet.Parquet, "jsonl": json_lines.JsonLines, "fasttext": fasttext.FastText}
    return tables.get(name, delimited.Delimited)


def _by_extension(path: FilePath) -> str | None:
    return _EXTENSIONS.get(uncompressed_name(path).suffix.lower())


def _starts_as_parquet(path: Path) -> bool:
    if not path.is_file():  # a pipe would lose the bytes
        return False
    with path.open("rb") as file:
        return file.read(5) == b"PAR1\x15"


def _by_first_lines(file: TextFile, options: ReadOptions) -> str:
    file.unread(lines := list(islice(file.lines(), 1000)))
    first = next((line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#")), "")
    if re.match(r'\{\s*"', first):
        return "jsonl"
    names_columns = options.text or options.columns or options.separator
    if not names_columns and any(re.search(r"(?<!\S)__label__", line) for line in lines if "__label__" in line):
        return "fasttext"
    if names_columns or options.remembered.get("text"):
        return "csv"
    if options.remembered.get("takes_text") and not first.startswith(("@", "%")):
        return "fasttext"
    if first.startswith(("@", "%")):
        return "arff"
    is_table = options.keep or isinstance(options.labels, str | list) or re.match(r"[^\W\d].*[,;\t|]", first)
    return "xc" if XC_HEADER.fullmatch(first) else "csv" if is_table and not re.search(r"\d:", first) else "svmlight"
