"""The formats. Each is one module, whose class takes an open file and the options."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from fastbayes.io.source import Source


class Format(NamedTuple):
    """A format's reader and extensions. A binary format is also recognised by the bytes that its files `start` with."""

    reader: str
    extensions: tuple[str, ...] = ()
    start: bytes = b""

    def reader_class(self) -> "type[Source]":
        """Import the reader's class. That is put off until now, because the table readers import Arrow."""
        module, _, name = self.reader.rpartition(".")
        return getattr(import_module(f".{module}", __package__), name)


FORMATS = {
    "csv": Format("tables.delimited.Delimited", (".csv", ".tsv", ".tab")),
    "tsv": Format("tables.delimited.Delimited"),
    "parquet": Format("tables.parquet.Parquet", (".parquet", ".parq", ".pq"), b"PAR1\x15"),
    "feather": Format("tables.feather.Feather", (".feather", ".arrow", ".arrows", ".ipc"), b"ARROW1\0"),
    "jsonl": Format("tables.json_lines.JsonLines", (".jsonl", ".ndjson", ".json")),
    "fasttext": Format("tables.fasttext.FastText"),
    "arff": Format("arff.Arff", (".arff",)),
    "svmlight": Format("svmlight.Svmlight"),
    "xc": Format("svmlight.ExtremeClassification"),
}
