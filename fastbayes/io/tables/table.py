"""What the formats with named columns share: each column has a role, and a format yields the cells of those in use."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from fastbayes._inputs.schema import Schema
from fastbayes._kernels.support.types import Array
from fastbayes._support.errors import list_first
from fastbayes.io.options import Partitions, ReadOptions, names_in
from fastbayes.io.source import FileNames, Places, Source
from fastbayes.io.streams import ByteFile, TextFile
from fastbayes.io.tables.cells import Column

Positions = dict[str, int]  # of columns in the file, by the names that the user or the model gave
_FLAGS = {"features": "a feature", "keep": "--keep or --weight", "text": "--text, --categories or --embedding"}


def plain(name: str) -> str:
    return " ".join(name.split()).casefold()


def required_names(options: ReadOptions) -> dict[str, list[str]]:
    """Return the columns that the user or the model names, by what they are."""
    schema = options.schema
    text = names_in(options.text) or list(schema.text)
    labels = [] if isinstance(options.labels, Integral) else names_in(options.labels)
    known = list(schema.labels)
    if (options.labels is None and options.needs_labels) or set(map(plain, labels)) == set(map(plain, known)):
        labels = known
    features = [] if text else list(schema.features)
    keys = {"id": names_in(options.id), "time": names_in(options.time)}
    return {"text": text, "labels": labels, "keep": names_in(options.keep), "features": features} | keys


def dotted_names(options: ReadOptions) -> list[str]:
    """Return the names that may lead into objects, as "metadata.title" does. They would upset a count of labels."""
    names = chain(*required_names(options).values(), options.schema.keep, names_in(options.schema.id))
    return [] if options.labels and isinstance(options.labels, Integral) else [name for name in names if "." in name]


def describe_missing(required: dict[str, list[str]], header: list[str]) -> str | None:
    """Say which named columns a header lacks, if any."""
    present = set(map(plain, header))
    for role, names in sorted(required.items(), key=lambda item: item[0] != "id"):  # an id may be a text too
        missing = [name for name in names if plain(name) not in present]
        if missing:
            what = _FLAGS.get(role, f"--{role}")
            return f"there is no column {list_first(missing)} ({what}) among {list_first(header, 10):.300}"
    return None


class Roles(NamedTuple):
    """Which columns are texts, labels, kept columns and features. A kept column may also be a text."""

    text: Positions
    labels: Positions
    keep: Positions
    features: Positions

    @classmethod
    def of(cls, header: list[str], options: ReadOptions) -> Self:
        """The file's partitions stand after its own columns, unless it has columns of their names."""
        required = required_names(options)
        schema = options.schema
        n_own = len(header)
        header = [*header, *_partitions_beside(header, options)]
        missing = describe_missing(required, header)
        if missing:
            raise ValueError(missing)
        positions: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(header):
            positions[plain(name)].append(position)

        def located(names: Sequence[str]) -> Positions:
            return {name: _position_of(name, header, positions[plain(name)]) for name in names}

        def if_present(names: Sequence[str]) -> Positions:
            return located([name for name in names if plain(name) in positions])

        text, labels, keep, features, ids, times = map(located, required.values())
        keep = if_present(schema.keep) if options.keep is None else keep
        known_id = {name: at for name, at in if_present(names_in(schema.id)).items() if at not in keep.values()}
        keep = known_id | keep | ids | times
        own = [name.strip() for name in header[:n_own] if _is_named(name)]
        partitions = [name.strip() for name in header[n_own:] if _is_named(name)]
        if isinstance(options.labels, Integral):
            count = int(options.labels)
            if abs(count) > len(own):
                raise ValueError(f"labels asks for {abs(count)} of {len(own)} columns")
            labels = located(own[:count] if count >= 0 else own[count:])
            if options.model is None and if_present(schema.labels):
                _refuse_moved_labels(labels, schema.labels)
        if not text and not features:
            taken = {*labels.values(), *keep.values(), *if_present([*schema.labels, *names_in(schema.time)]).values()}
            features = {name: position for name, position in located(own + partitions).items() if position not in taken}
        if options.model and options.model.takes_text and not text:
            features = {name: position for name, position in features.items() if position < n_own}
            if len(features or keep) != 1:
                raise ValueError(f"the model takes a text, so --text must name one of {list_first(own, 10)}")
            text = features or keep
            features = {}
        if not text and not features:
            raise ValueError(f"none of the columns {list_first(header)} is left as a feature or text")
        if others := [name for name in names_in(options.nominal) if plain(name) not in map(plain, features)]:
            raise ValueError(f"there is no feature {list_first(others)} (--nominal) among {list_first(header, 10)}")
        inputs = {*text.values(), *features.values()}
        both = [name for name, position in labels.items() if position in inputs]
        if both:
            raise ValueError(f"the column {list_first(both)} cannot be both a label and what it is predicted from")
        if both := [name for name, position in (ids | times).items() if position in labels.values()]:
            raise ValueError(f"the column {list_first(both)} cannot be both a label and the --id or --time")
        return cls(text, labels, keep, features)


def _partitions_beside(header: Sequence[str], options: ReadOptions) -> Partitions:
    present = set(map(plain, header)) if options.partitions else set()
    return {name: value for name, value in options.partitions.items() if plain(name) not in present}


def _is_named(name: str) -> bool:
    """Return whether a column has a real name. pandas and Dask make up names for an index that has none."""
    return bool(name.strip()) and not name.startswith(("__index_level_", "__null_dask_index__"))


def _refuse_moved_labels(labels: Positions, earlier: Sequence[str]) -> None:
    if list(map(plain, labels)) != list(map(plain, earlier)):
        cause = f"the count of labels means {list_first(labels)} here, and {list_first(earlier)} in another file"
        raise ValueError(f"{cause}: name them (--labels)")


def _position_of(name: str, header: list[str], candidates: list[int]) -> int:
    if len(candidates) > 1:
        candidates = [position for position in candidates if header[position].strip() == name.strip()]
    if len(candidates) != 1:
        raise ValueError(f"more than one column is named {name!r}")
    return candidates[0]


class CellBlock(NamedTuple):
    """Some rows of the columns in use, each named by its position in the file."""

    cells: pa.Table
    lines: Array


class Cells(NamedTuple):
    """Rows of one file or several, not yet interpreted."""

    names: tuple[tuple[str, ...], ...]  # of the table's columns, for each of the `Roles`
    separator: str | None  # None where the cells have types
    table: pa.Table
    places: Places

    @property
    def lines(self) -> Array:
        return self.places.lines

    def cut(self, start: int, stop: int) -> "Cells":
        return self._replace(table=self.table[start:stop], places=self.places.cut(start, stop))

    def columns(self) -> list[list[Column]]:
        """Return the columns of each role."""
        cells = iter(self.table.columns)
        has_types = self.separator is None
        return [[Column(name, next(cells), self.places, has_types) for name in names] for names in self.names]


class Table(Source):
    """A format supplies `_pieces`."""

    takes: tuple[str, ...] = ("text", "keep", "tag_separator", "label_cells", "nominal")
    separator: str | None = None

    def __init__(self, file: ByteFile | TextFile, header: list[str] | None, options: ReadOptions) -> None:
        """A file without a header is empty."""
        self.file = file
        try:
            self.roles = Roles({}, {}, {}, {}) if header is None else Roles.of(header, options)
        except ValueError as error:
            raise ValueError(f"{file.path}: {error}") from None
        if header and options.n_features not in (None, len(self.roles.features)):
            raise ValueError(f"{file.path}: there are {len(self.roles.features)} features, not {options.n_features}")
        header = header or []
        in_use = {position for role in self.roles for position in role.values()}
        self.positions = sorted(position for position in in_use if position < len(header))
        partitions = _partitions_beside(header, options)
        others = (name for position, name in enumerate([*header, *partitions]) if position not in in_use)
        self.left_out: dict[str, None] = {name.strip(): None for name in others if header and _is_named(name)}
        self.absent = {name for name, value in partitions.items() if value is None}
        self._partitions = dict(enumerate(partitions.values(), len(header)))

    @abstractmethod
    def _pieces(self) -> Iterator[CellBlock]:
        """Yield all rows of the columns at `positions`, in order."""

    def schema(self) -> Schema:
        return Schema(*map(tuple, self.roles))  # type: ignore[arg-type]

    def pieces(self, files: FileNames) -> Iterator[Cells]:
        """Yield all rows, with their columns in the order of the roles. This file is the last of `files`."""
        return (self._arranged(piece, files) for piece in (self._pieces() if any(self.roles) else ()))

    def no_rows(self, files: FileNames) -> Cells:
        nothing = {str(position): pa.array([], pa.string()) for position in self.positions}
        return self._arranged(CellBlock(pa.table(nothing), np.empty(0, np.int64)), files)

    def _arranged(self, piece: CellBlock, files: FileNames) -> Cells:
        by_position = dict(zip(map(int, piece.cells.column_names), piece.cells.columns, strict=True))
        by_position |= {position: pa.repeat(value, len(piece.lines)) for position, value in self._partitions.items()}
        columns = [by_position[position] for role in self.roles for position in role.values()]
        table = pa.table(columns, list(map(str, range(len(columns)))))
        return Cells(tuple(map(tuple, self.roles)), self.separator, table, Places.in_last(files, piece.lines))
