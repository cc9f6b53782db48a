"""Open a data file in whichever format it has."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pkgutil import resolve_name

from fastbayes.io.folders import by_extension
from fastbayes.io.options import ReadOptions
from fastbayes.io.registry import FORMATS
from fastbayes.io.source import Source
from fastbayes.io.streams import ByteFile, FilePath, TextFile, uncompressed_name
from fastbayes.io.svmlight import XC_HEADER

_NOT_READ = (".xlsx", ".xls", ".ods", ".zip", ".tar", ".tgz", ".7z", ".orc", ".avro")
_STARTS_NOT_READ = (b"PK\3\4", b"\xd0\xcf\x11\xe0", b"Obj\1")


@contextmanager
def open_data(path: FilePath, options: ReadOptions) -> Iterator[Source]:
    """Open a file and read its header."""
    with open_file(path, options) as (name, file):
        reader = resolve_name(f"fastbayes.io.{FORMATS[name].reader}")
        options.refuse_all_but(reader.takes, f"{file.path} is read as {name}")
        yield reader(file, options)


@contextmanager
def open_file(path: FilePath, options: ReadOptions) -> Iterator[tuple[str, ByteFile | TextFile]]:
    """Yield the name of a file's format, and the file: as bytes or as text, whichever that format takes."""
    with ExitStack() as opened:
        file = ByteFile(path, opened)
        if uncompressed_name(path).suffix.lower() in _NOT_READ or file.start.startswith(_STARTS_NOT_READ):
            cause = "workbooks, archives, ORC and Avro are not read: save the table as CSV or Parquet"
            raise ValueError(f"{file.path}: {cause}")
        by_start = (name for name, format in FORMATS.items() if format.start and file.start.startswith(format.start))
        name = options.format or next(by_start, None) or by_extension(path)
        if name and FORMATS[name].start:
            yield name, file
        else:
            text = TextFile(file, options.encoding)
            yield name or _by_first_lines(text, options), text


def _by_first_lines(file: TextFile, options: ReadOptions) -> str:
    lines = list(islice(file.lines(), 1000))
    file.unread(lines)
    first = next((line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#")), "")
    if re.match(r'\{\s*"', first):
        return "jsonl"
    names_columns = options.text or options.columns or options.separator
    if not names_columns and any(re.search(r"(?<!\S)__label__", line) for line in lines if "__label__" in line):
        return "fasttext"
    if names_columns or options.schema.text:
        return "csv"
    if first.startswith(("@", "%")):
        return "arff"
    if options.model and options.model.takes_text:
        return "fasttext"
    if options.schema.columns:
        return "csv"
    is_table = options.keep or isinstance(options.labels, str | list) or re.match(r"[^\W\d].*[,;\t|]", first)
    return "xc" if XC_HEADER.fullmatch(first) else "csv" if is_table and not re.search(r"\d:", first) else "svmlight"
