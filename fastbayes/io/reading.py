"""Open a data file in whichever format it has."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

from .._core.dataset import Dataset
from .._core.settings import check_number
from .._core.threads import Workers
from .arff import Arff
from .line_format import LineFormat
from .options import ReadOptions
from .svmlight import XC_HEADER, Extent, ExtremeClassification, Svmlight
from .text_file import FilePath, TextFile, uncompressed_name

_READERS: dict[str, Callable[[TextFile, ReadOptions], LineFormat]] = {
    "arff": Arff,
    "svmlight": Svmlight,
    "xc": ExtremeClassification,
}


def read(
    path: FilePath,
    *,
    format: str | None = None,
    labels: Any = None,
    n_features: int | None = None,
    zero_based: bool = True,
    encoding: str = "utf-8-sig",
) -> Dataset:
    """Read a whole data file. A name that ends in `.gz` or `.bz2` is decompressed.

    Parameters
    ----------
    path : path
    format : {"arff", "svmlight", "xc"}, optional
        "xc" is the extreme-classification text format. By default the first lines decide.
    labels : list of column names, path of a Mulan XML file, or int, optional
        A positive count means the first columns, a negative one the last, and 0 none. For ARFF the default is the
        XML of the same stem (less `-train` or `-test`), else the relation's `-C`, else the last column.
        For svmlight, the number of labels.
    n_features : int, optional
        For svmlight, the width of X; by default, as much as the largest index needs. Other formats must agree with it.
    zero_based : bool, default True
        False if an svmlight file counts its features from 1. This is never guessed.
    encoding : str, default "utf-8-sig"

    Returns
    -------
    Dataset

    Raises
    ------
    ValueError
        For a malformed file, naming the line and the cause.
    """
    with open_data(path, ReadOptions(format, labels, n_features, zero_based, encoding)) as source:
        return source.whole(Workers())


def read_batches(
    path: FilePath,
    batch_size: int,
    *,
    format: str | None = None,
    labels: Any = None,
    n_features: int | None = None,
    zero_based: bool = True,
    encoding: str = "utf-8-sig",
) -> Iterator[Dataset]:
    """Yield a data file as `Dataset`s of `batch_size` rows, in constant memory. The arguments are those of `read`.

    All batches have the same columns. To that end an svmlight file is read twice, unless `n_features` and `labels`
    are both given.
    """
    check_number("batch_size", batch_size, 1, whole=True)
    options = ReadOptions(format, labels, n_features, zero_based, encoding)
    return (batch for _, batch in read_files([path], batch_size, options, Workers()))


def read_files(
    paths: Sequence[FilePath], batch_size: int, options: ReadOptions, workers: Workers, max_bytes: float = math.inf
) -> Iterator[tuple[LineFormat, Dataset]]:
    """Yield the batches of several files, each with its open file."""
    extent = None
    for path in paths:
        with open_data(path, options) as source:
            if isinstance(source, Svmlight) and not source.knows_its_size:
                source.extent = extent = extent or _measure(paths, options, workers)
            for batch in source.batches(batch_size, workers, max_bytes):
                yield source, batch


@contextmanager
def open_data(path: FilePath, options: ReadOptions) -> Iterator[LineFormat]:
    with TextFile(path, options.encoding) as file:
        yield _READERS[options.format or _format_of(file)](file, options)


def _format_of(file: TextFile) -> str:
    if uncompressed_name(file.path).suffix.lower() == ".arff":
        return "arff"
    seen, first = [], ""
    for line in islice(file.lines(), 1000):
        seen.append(line)
        if line.strip() and not line.lstrip().startswith("#"):
            first = line.strip()
            break
    file.unread(seen)
    return "arff" if first.startswith(("@", "%")) else "xc" if XC_HEADER.fullmatch(first) else "svmlight"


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
