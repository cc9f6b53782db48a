"""What the tables share: cutting rows into batches, and making features and labels of their columns."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._core.dataset import Dataset
from ..._core.threads import Workers
from ..._kernels.layout import Array
from ..options import ReadOptions
from ..source import DataFile, MisjudgedError, Source, gathered
from .cells import CellError, as_strings
from .features import FeatureReader
from .labels import LabelReader
from .roles import Places, Roles


class Piece(NamedTuple):
    """Some rows of the columns in use, each named by its position in the file."""

    cells: Any
    lines: Array

    def cut(self, start: int, stop: int) -> "Piece":
        return Piece(self.cells[start:stop], self.lines[start:stop])

    def columns(self, places: Places) -> dict[str, Any]:
        return {name: self.cells[str(position)] for name, position in places.items()}


class Table(Source):
    """In its datasets, texts, tags and kept columns are Arrow's."""

    takes: tuple[str, ...] = ("text", "keep", "tag_separator")
    has_types = True  # else every cell is a text, which may spell a number

    def __init__(self, file: DataFile, header: list[str] | None, options: ReadOptions) -> None:
        """A file without a header is empty."""
        self.file = file
        try:
            self.roles = Roles({}, {}, {}, {}) if header is None else Roles.of(header, options)
        except ValueError as error:
            raise ValueError(f"{file.path}: {error}") from None
        if header and options.n_features not in (None, len(self.roles.features)):
            raise ValueError(f"{file.path}: there are {len(self.roles.features)} features, not {options.n_features}")
        self._features = FeatureReader(options, has_types=self.has_types)
        self._labels = LabelReader(options, has_types=self.has_types, of_texts=bool(self.roles.text))

    @abstractmethod
    def _pieces(self) -> Iterator[Piece]:
        """Yield all rows, in order."""

    def choices(self) -> dict[str, Any]:
        names = {"text": self.roles.text, "label_names": self.roles.labels, "keep": self.roles.keep}
        of_cells = self._features.choices() | self._labels.choices()
        return {key: list(places) for key, places in names.items() if places} | of_cells

    def findings(self) -> dict[str, Any]:
        features = {"feature_names": list(self.roles.features)} if self.roles.features else {}
        return features | self._features.findings() | self._labels.findings

    def whole(self, workers: Workers) -> Dataset:
        if batches := list(self.batches(2**63, workers)):
            return batches[0]
        nothing = {str(position): pa.array([], pa.string()) for position in self.roles.positions()}
        return self._dataset(Piece(pa.table(nothing), np.empty(0, np.int64)))

    def batches(self, size: int, workers: Workers, max_bytes: float = math.inf) -> Iterator[Dataset]:
        pieces = ((piece, piece.cells.nbytes) for piece in (self._pieces() if any(self.roles) else ()))
        for number, (joined, spans) in enumerate(gathered(pieces, self._joined, size, max_bytes)):
            if number == 0 and len(joined.lines) > size:
                self._dataset(joined)  # the more rows, the better the columns are judged
            yield from (self._dataset(joined.cut(*span)) for span in spans)

    def _joined(self, pieces: list[Piece]) -> Piece:
        try:
            cells = pa.concat_tables([piece.cells for piece in pieces], promote_options="permissive")
        except pa.ArrowException as error:
            raise self.file.error(f"a column changes its type: {error}", pieces[-1].lines[0]) from None
        return Piece(cells, np.concatenate([piece.lines for piece in pieces]))

    def _dataset(self, piece: Piece) -> Dataset:
        text, labels, keep, features = map(piece.columns, self.roles)
        try:
            X = _texts(text) if text else self._features.read(features, len(piece.lines))
            Y = self._labels.read(labels) if labels else None
        except CellError as error:
            located = self.file.error(error.cause, piece.lines[error.row])
            raise MisjudgedError(located, error.findings) if error.findings else located from None
        kept = pa.table(keep) if keep else None
        return Dataset(X, Y, list(text or features), list(labels) or None, piece.lines, kept)


def _texts(columns: dict[str, Any]) -> Any:
    """Several columns, such as a title and a body, are one text."""
    parts = [as_strings(cells, name).fill_null("") for name, cells in columns.items()]
    return parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*parts, pa.scalar("\n", pa.large_string()))
