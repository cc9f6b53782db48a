"""What Parquet and Feather share. Columns keep their types, and places are rows, counted from 1."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from fastbayes._support.arrow import decoded, spans_by_bytes
from fastbayes._support.types import ArrowArray
from fastbayes.io.options import ReadOptions
from fastbayes.io.streams import DAMAGE, ByteFile
from fastbayes.io.tables.table import CellBlock, Table, required_names

BYTES_A_PIECE = 2**22


class Columnar(Table):
    """A format supplies its record batches."""

    file: ByteFile
    unit = "row"
    format_name: str

    @abstractmethod
    def _columns(self) -> Iterator[tuple[list[ArrowArray], int]]:
        """Yield some rows of the columns at `positions`, with their number."""

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, *DAMAGE) as error:
            raise ValueError(
                f"{self.file.path}: not a {self.format_name} file, or cut short or damaged: {error}"
            ) from None

    def _pieces(self) -> Iterator[CellBlock]:
        first_row = 1
        names = list(map(str, self.positions))
        with self._reading():
            for arrays, n_rows in self._columns():
                columns = [pa.chunked_array([array]) for array in arrays]
                # A few repeated texts are small until they are spelled out.
                for start, stop in spans_by_bytes(columns, 2 * BYTES_A_PIECE) if columns else [(0, n_rows)]:
                    cells = pa.table([decoded(column[start:stop]) for column in columns], names)
                    yield CellBlock(cells, np.arange(start, stop) + first_row)
                first_row += n_rows


def header_of(schema: pa.Schema, options: ReadOptions) -> list[str]:
    """Return the columns' names. An index to which pandas's metadata gives none has none, unless it is asked for."""
    try:
        pandas = schema.pandas_metadata
        unnamed = {column["field_name"] for column in pandas["columns"] if column["name"] is None}
        unnamed = {name for name in unnamed if name in pandas["index_columns"]}
    except (TypeError, KeyError, ValueError):  # another library wrote the file
        return schema.names
    unnamed -= {name for names in required_names(options).values() for name in names}
    return ["" if name in unnamed else name for name in schema.names]
