"""What a reader returns."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from fastbayes._kernels.support.types import Array
from fastbayes._support.types import ArrowArray, FeatureTable, Label, Matrix

FileFeatures: TypeAlias = FeatureTable | list[str] | ArrowArray
"""Inside the package, texts stay in Arrow's memory."""

FileLabels: TypeAlias = Matrix | list[list[Label]] | ArrowArray | None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features and labels, as `fit` takes them.

    Attributes
    ----------
    X : `csr_array` for a sparse file; else an array, a pandas dataframe if columns are nominal, or a list of texts
    Y : `csr_array` for 0/1 labels, a list of tags for each row, a 1-D array for one class column, a 2-D array for
        several, or None
    feature_names, label_names : lists of strings, or None where the format has no names
    lines : the line of the file that each row stood on, counted from 1; in Parquet, its row
    kept : a pandas dataframe of a table's kept columns, as they were; or None
    weights : each row's weight, where the command line reads `--weight`; else None
    ids, times : each row's id and time, where the command line reads `--id` and `--time`; else None
    """

    X: Any
    Y: Any
    feature_names: list[str] | None = field(default=None, repr=False)
    label_names: list[str] | None = field(default=None, repr=False)
    lines: Array | None = field(default=None, repr=False)
    kept: Any = field(default=None, repr=False)
    weights: Array | None = field(default=None, repr=False)
    ids: Any = field(default=None, repr=False)
    times: Any = field(default=None, repr=False)
