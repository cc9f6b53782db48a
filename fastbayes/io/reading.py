"""Read data files, whole or in batches."""

from collections.abc import Iterator, Sequence
from typing import Any

from fastbayes._inputs.dataset import Dataset
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes.io.datasets import in_python
from fastbayes.io.folders import data_files
from fastbayes.io.options import ReadOptions
from fastbayes.io.reader import Reader, retry_with_schema
from fastbayes.io.streams import FilePath


def read(
    path: FilePath | Sequence[FilePath],
    *,
    format: str | None = None,
    labels: Any = None,
    n_features: int | None = None,
    zero_based: bool = True,
    encoding: str = "utf-8-sig",
    text: str | Sequence[str] | None = None,
    keep: str | Sequence[str] | None = None,
    tag_separator: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    columns: Sequence[str] | None = None,
    label_cells: str | None = None,
    nominal: str | Sequence[str] | None = None,
) -> Dataset:
    """Read a data file, several, or a folder. A name that ends in .gz, .bz2, .xz, .zst or .lz4 is decompressed.

    Parameters
    ----------
    path : path, or list of paths
        "-" is standard input.
    format : {"csv", "tsv", "parquet", "feather", "jsonl", "fasttext", "arff", "svmlight", "xc"}, optional
        "xc" is the extreme-classification text format. By default the extension decides, or else the first lines.
    labels : column names, path of a Mulan XML file, or int, optional
        A positive count means the first columns, a negative one the last, and 0 none. A table has none by default.
        For ARFF the default is the XML of the same stem (less `-train` or `-test`), else the relation's `-C`, else the
        last column. For svmlight, the number of labels.
    n_features : int, optional
        For svmlight, the width of X; by default, as much as the largest index needs. Other formats must agree with it.
    zero_based : bool, default True
        False if an svmlight file counts its features from 1. This is never guessed.
    encoding : str, default "utf-8-sig"
    text : column names, optional
        The column of a table that X is the texts of; several are joined. Otherwise all other columns are features.
    keep : column names, optional
        Columns that are no features, and are returned as they are in `kept`.
    tag_separator : str, optional
        What parts the tags in a cell. By default that is "|", and a column without one holds classes. "" parts nothing.
    separator, decimal : str, optional
        Between a CSV file's cells, and before its decimals. By default they are found, and a doubt is an error.
    columns : column names, optional
        The names of all columns of a CSV or TSV file that has no header.
    label_cells : {"tags", "indicator", "text"}, optional
        Settles a doubt about a label column. "tags": its lists are tags, whatever they look like. "indicator": each
        list holds a 0 or 1 for every label. "text": its strings are taken as spelled, never as lists or numbers.
    nominal : column names, optional
        Features whose cells are categories, even if they look like numbers, amounts or times.

    Returns
    -------
    Dataset

    Raises
    ------
    ValueError
        For a malformed or ambiguous file, naming the line and the cause.
    """
    of_tables = text, keep, tag_separator, separator, decimal, columns, label_cells, nominal
    files = data_files(path)
    options = ReadOptions(format, labels, n_features, zero_based, encoding, *of_tables)
    return in_python(retry_with_schema(Reader.whole, files, options, Workers()))


def read_batches(
    path: FilePath | Sequence[FilePath],
    batch_size: int,
    *,
    format: str | None = None,
    labels: Any = None,
    n_features: int | None = None,
    zero_based: bool = True,
    encoding: str = "utf-8-sig",
    text: str | Sequence[str] | None = None,
    keep: str | Sequence[str] | None = None,
    tag_separator: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    columns: Sequence[str] | None = None,
    label_cells: str | None = None,
    nominal: str | Sequence[str] | None = None,
) -> Iterator[Dataset]:
    """Read files a batch at a time, in constant memory.

    All batches have the same columns. To that end an svmlight file is read twice, unless `n_features` and `labels` are
    both given; and a table's columns keep the types that its first few megabytes show.

    Parameters
    ----------
    path, format, labels, n_features, zero_based, encoding
        As in `read`.
    batch_size : int
        The rows in a batch. The last batch of a file may have fewer.
    text, keep, tag_separator, separator, decimal, columns, label_cells, nominal
        As in `read`.

    Returns
    -------
    batches : iterator of `Dataset`
    """
    check_number("batch_size", batch_size, 1, whole=True)
    of_tables = text, keep, tag_separator, separator, decimal, columns, label_cells, nominal
    files = data_files(path)
    options = ReadOptions(format, labels, n_features, zero_based, encoding, *of_tables)
    batches = Reader(files, options, Workers()).batches(batch_size, across_files=False)
    return (in_python(batch.data) for batch in batches)
