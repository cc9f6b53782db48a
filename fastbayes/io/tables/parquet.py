"""Parquet, of which only the columns in use are read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..options import ReadOptions
from ..text_file import FilePath
from .table import Piece, Table

_ROWS_A_PIECE, _BYTES_A_PIECE = 2**15, 2**22


class ParquetFile:
    """Places in it are rows, counted from 1."""

    def __init__(self, path: FilePath) -> None:
        self.path, self.rows_read = Path(path), 0

    def __enter__(self) -> Self:
        self._size = self.path.stat().st_size
        with self.reading():
            # Without a buffer, a whole row group would be held, however large.
            self.parquet = pq.ParquetFile(
                self.path, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True
            )
        return self

    def __exit__(self, *error: object) -> None:
        self.parquet.close()

    @property
    def bytes_read(self) -> int:
        return self._size * self.rows_read // max(self.parquet.metadata.num_rows, 1)

    def error(self, cause: str, line: int | None = None) -> ValueError:
        return ValueError(f"{self.path}, row {self.rows_read + 1 if line is None else line}: {cause}")

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            raise
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{self.path}: not a Parquet file, or cut short or damaged: {error}") from None


class Parquet(Table):
    """Columns keep their types."""

    file: ParquetFile

    def __init__(self, file: ParquetFile, options: ReadOptions) -> None:
        with file.reading():
            self.header = file.parquet.schema_arrow.names
        super().__init__(file, self.header, options)

    def _pieces(self) -> Iterator[Piece]:
        file, positions, metadata = self.file, self.roles.positions(), self.file.parquet.metadata
        n_bytes = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        size = int(np.clip(_BYTES_A_PIECE * metadata.num_rows // max(n_bytes, 1), 1, _ROWS_A_PIECE))
        names = [self.header[position] for position in positions]
        with file.reading():
            for batch in file.parquet.iter_batches(size, columns=names, use_threads=False):
                cells = {str(place): _plain(batch[name]) for place, name in zip(positions, names, strict=True)}
                lines = np.arange(len(batch)) + file.rows_read + 1
                file.rows_read += len(batch)
                yield Piece(pa.table(cells), lines)


def _plain(cells: Any) -> Any:
    """Spell out categories, whose numbers differ from batch to batch."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return cells.dictionary_decode()
    if hasattr(kind, "value_type") and pa.types.is_dictionary(kind.value_type):
        return cells.cast(pa.large_list(kind.value_type.value_type))
    return cells.cast(pa.large_string()) if kind == pa.string_view() else cells
