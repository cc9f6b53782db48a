"""What Parquet and Feather share. Columns keep their types, and places are rows, counted from 1."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._support.arrow import decoded, nested_fields, spans_by_bytes
from fastbayes._support.types import ArrowArray
from fastbayes.io.options import ReadOptions
from fastbayes.io.streams import DAMAGE, ByteFile
from fastbayes.io.tables.table import CellBlock, Table, dotted_names, plain, required_names

BYTES_A_PIECE = 2**22


class Columnar(Table):
    """A format supplies its record batches."""

    file: ByteFile
    format_name: str

    def __init__(self, file: ByteFile, schema: pa.Schema, options: ReadOptions) -> None:
        wanted = set(map(plain, dotted_names(options))) - set(map(plain, schema.names))
        nested = {name: path for name, path in nested_fields(schema) if plain(name) in wanted}
        super().__init__(file, [*_header_of(schema, options), *nested], options)
        paths = [*([position] for position in range(len(schema))), *nested.values()]
        self._paths = [paths[position] for position in self.positions]
        self.roots = [path[0] for path in self._paths]

    @abstractmethod
    def _columns(self) -> Iterator[tuple[list[ArrowArray], int]]:
        """Yield some rows of the columns at `roots`, with their number."""

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, *DAMAGE) as error:
            cause = f"not a {self.format_name} file, or cut short or damaged: {error}"
            raise ValueError(f"{self.file.path}: {cause}") from None

    def _pieces(self) -> Iterator[CellBlock]:
        first_row = 1
        names = list(map(str, self.positions))
        with self._reading():
            for arrays, n_rows in self._columns():
                pairs = zip((pa.chunked_array([array]) for array in arrays), self._paths, strict=True)
                columns = [pc.struct_field(array, path[1:]) if path[1:] else array for array, path in pairs]
                # A few repeated texts are small until they are spelled out.
                for start, stop in spans_by_bytes(columns, 2 * BYTES_A_PIECE) if columns else [(0, n_rows)]:
                    cells = pa.table([decoded(column[start:stop]) for column in columns], names)
                    yield CellBlock(cells, np.arange(start, stop) + first_row)
                first_row += n_rows


def _header_of(schema: pa.Schema, options: ReadOptions) -> list[str]:
    """Return the columns' names. An index to which pandas's metadata gives none has none, unless it is asked for."""
    try:
        pandas = schema.pandas_metadata
        unnamed = {column["field_name"] for column in pandas["columns"] if column["name"] is None}
        unnamed = {name for name in unnamed if name in pandas["index_columns"]}
    except (TypeError, KeyError, ValueError):  # another library wrote the file
        return schema.names
    unnamed -= {name for names in required_names(options).values() for name in names}
    return ["" if name in unnamed else name for name in schema.names]
