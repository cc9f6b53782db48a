"""Read data files, whole or in batches."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

from .._core.dataset import Dataset
from .._core.settings import check_number
from .._core.threads import Workers
from .datasets import in_python, joined
from .formats import data_files, open_data
from .options import ReadOptions
from .source import MisjudgedError, Source
from .svmlight import Extent, Svmlight
from .text_file import FilePath

Result = TypeVar("Result")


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
) -> Dataset:
    """Read a data file, several, or a folder. A name that ends in `.gz` or `.bz2` is decompressed.

    Parameters
    ----------
    path : path, or list of paths
    format : {"csv", "tsv", "parquet", "jsonl", "fasttext", "arff", "svmlight", "xc"}, optional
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

    Returns
    -------
    Dataset

    Raises
    ------
    ValueError
        For a malformed or ambiguous file, naming the line and the cause.
    """
    of_tables = text, keep, tag_separator, separator, decimal, columns
    paths, options = data_files(path), ReadOptions(format, labels, n_features, zero_based, encoding, *of_tables)

    def read_all(options: ReadOptions) -> Dataset:
        if len(paths) > 1 and (batches := [batch for _, batch in read_files(paths, 2**62, options, Workers())]):
            return joined(batches)
        with open_data(paths[0], options) as source:
            return source.whole(Workers())

    return in_python(until_judged_rightly(read_all, paths, options))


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
) -> Iterator[Dataset]:
    """Yield `Dataset`s of `batch_size` rows, or fewer at a file's end, in constant memory. The arguments are `read`'s.

    All batches have the same columns. To that end an svmlight file is read twice, unless `n_features` and `labels`
    are both given; and a table's columns stay what its first few megabytes show them to be.
    """
    check_number("batch_size", batch_size, 1, whole=True)
    of_tables = text, keep, tag_separator, separator, decimal, columns
    paths, options = data_files(path), ReadOptions(format, labels, n_features, zero_based, encoding, *of_tables)
    return (in_python(batch) for _, batch in read_files(paths, batch_size, options, Workers()))


def read_files(
    paths: Sequence[FilePath], batch_size: int, options: ReadOptions, workers: Workers, max_bytes: float = math.inf
) -> Iterator[tuple[Source, Dataset]]:
    """Yield the batches of several files, each with its open file."""
    extent = None
    for path in paths:
        with open_data(path, options) as source:
            if isinstance(source, Svmlight) and not source.knows_its_size:
                source.extent = extent = extent or _measure(paths, options, workers)
            for batch in source.batches(batch_size, workers, max_bytes):
                yield source, batch
            options = options.knowing(source.findings())


def until_judged_rightly(
    work: Callable[[ReadOptions], Result], paths: Sequence[FilePath], options: ReadOptions
) -> Result:
    """Do a job that reads the files, and start it anew if a late row shows a column to be of another kind."""
    while True:
        try:
            return work(options)
        except MisjudgedError as error:
            wiser = options.knowing(error.findings)
            if wiser.remembered == options.remembered or not all(Path(path).is_file() for path in paths):
                raise
            options = wiser


def _measure(paths: Sequence[FilePath], options: ReadOptions, workers: Workers) -> Extent:
    extent = Extent()
    for path in paths:
        if Path(path).exists() and not Path(path).is_file():
            raise ValueError(f"{path} cannot be read twice to find its size: give n_features and labels (their number)")
        with open_data(path, options) as source:
            if isinstance(source, Svmlight):
                declared = Extent(source.n_features or 0, source.n_labels or 0)
                extent = reduce(Extent.covering, map(Extent.of, source.pieces(workers)), extent.covering(declared))
    return extent
