"""The formats. Each is one module, whose class takes an open file and the options."""

from typing import NamedTuple


class Format(NamedTuple):
    """A format's reader and extensions. A binary format is also recognised by the bytes that its files `start` with."""

    reader: str  # "module:class" under `io`, which is imported only for a file of this format
    extensions: tuple[str, ...] = ()
    start: bytes = b""


FORMATS = {
    "csv": Format("tables.delimited:Delimited", (".csv", ".tsv", ".tab")),
    "tsv": Format("tables.delimited:Delimited"),
    "parquet": Format("tables.parquet:Parquet", (".parquet", ".parq", ".pq"), b"PAR1\x15"),
    "feather": Format("tables.feather:Feather", (".feather", ".arrow", ".arrows", ".ipc"), b"ARROW1\0"),
    "jsonl": Format("tables.json_lines:JsonLines", (".jsonl", ".ndjson", ".json")),
    "fasttext": Format("tables.fasttext:FastText"),
    "arff": Format("arff:Arff", (".arff",)),
    "svmlight": Format("svmlight:Svmlight"),
    "xc": Format("svmlight:ExtremeClassification"),
}
