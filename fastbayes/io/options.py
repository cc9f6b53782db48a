"""The arguments of `read`, as the formats receive them."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple

from fastbayes._inputs.label_cells import LABEL_CELLS
from fastbayes._inputs.schema import Schema
from fastbayes._support.limits import MAX_FEATURES
from fastbayes._support.params import check_choice, check_number
from fastbayes._support.types import Label
from fastbayes.io.registry import FORMATS

TAG_SEPARATOR = "|"
PROBABILITIES = "probabilities"
FORMULA = r"'*(?:\s*[-=+@]|[\t\r\n])"  # how a cell starts that a spreadsheet would run, or that looks escaped already
_OF_SOME_FORMATS = ("text", "keep", "tag_separator", "separator", "decimal", "columns", "label_cells", "nominal")

Partitions = dict[str, str | int | None]
"""The columns that a file's folders name, such as `year=2024`."""


class Vocabulary(NamedTuple):
    """What a fitted model knows, beside its schema."""

    takes_text: bool
    n_features: int | None
    labels: list[Label]
    categories: dict[str, list[str]]  # by feature
    number_fields: tuple[str, ...]  # of a model of records
    n_labels: int | None = None  # if files without names for them may have no others


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to the file, or to the schema."""

    format: str | None = None
    labels: Any = None
    n_features: int | None = None
    zero_based: bool | None = None
    encoding: str = "utf-8-sig"
    text: Any = None
    keep: Any = None
    tag_separator: str | None = None
    separator: str | None = None
    decimal: str | None = None
    columns: Any = None
    label_cells: str | None = None
    nominal: Any = None

    # The rest is not the caller's to give.
    needs_labels: bool = True
    keeps_fields: bool = False  # whether several columns of `text` stay apart, in a table
    embedding: str | None = None  # the column of `text` that holds vectors
    weight: str | None = None  # the kept column that `--weight` names
    id: str | None = None  # these two columns are read as kept ones, and every file must have them
    time: str | None = None
    schema: Schema = field(default_factory=Schema)  # a model's, or what earlier files showed
    model: Vocabulary | None = None
    can_restart: bool = False  # whether all files can be read again, under a wider schema
    partitions: Partitions = field(default_factory=dict)  # of this file
    keys_of_files: Callable[[bool], list[tuple[str, ...]]] = lambda _: []  # of each JSON file; if true, of all its rows

    def __post_init__(self) -> None:
        check_choice("format", self.format, (None, *FORMATS))
        check_choice("zero_based", self.zero_based, (None, True, False))
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_choice("label_cells", self.label_cells, (None, *LABEL_CELLS))
        if self.n_features is not None:
            check_number("n_features", self.n_features, 1, MAX_FEATURES, whole=True)
        if isinstance(self.labels, bool) or not (
            isinstance(self.labels, Integral | os.PathLike) or _are_names(self.labels)
        ):
            raise ValueError(f"labels must be column names, a Mulan XML file or a count, not {self.labels!r}")
        for name in "text", "keep", "columns", "nominal":
            value = getattr(self, name)
            if not _are_names(value) or not all(map(str.strip, names_in(value))):
                raise ValueError(f"{name} must be a column's name or a list of names, not {value!r}")
        if not isinstance(self.tag_separator, str | None):
            raise ValueError(f"tag_separator must be a string, not {self.tag_separator!r}")
        if self.separator not in (None, *set(map(chr, range(1, 128))) - set('"\r\n')):
            raise ValueError(f"separator must be one ASCII character, such as ';', not {self.separator!r}")

    def refuse_all_but(self, taken: tuple[str, ...], file: str) -> None:
        """Refuse the options that a file's format would ignore."""
        if (self.id or self.time) and "text" not in taken:
            raise ValueError(f"{file}, but --id and --time are only for tables with named columns, such as CSV")
        given = [name for name in _OF_SOME_FORMATS if getattr(self, name) is not None]
        for name in given + ["zero_based"] * (self.zero_based is False):
            if name not in taken:
                if name == "keep" and self.weight:
                    raise ValueError(f"{file}, but --weight is only for tables with named columns, such as CSV")
                raise ValueError(f"{file}, for which {name} (--{name.replace('_', '-')}) would do nothing")


def names_in(value: Any) -> list[str]:
    return [] if value is None else [os.fspath(value)] if isinstance(value, str | os.PathLike) else list(value)


def _are_names(value: Any) -> bool:
    return value is None or (hasattr(value, "__len__") and all(isinstance(name, str) for name in value))
