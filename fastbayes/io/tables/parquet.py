"""Parquet, of which only the columns in use are read."""

from collections.abc import Iterator

import numpy as np
import pyarrow.parquet as pq

from fastbayes._support.types import ArrowArray
from fastbayes.io.options import ReadOptions
from fastbayes.io.registry import FORMATS
from fastbayes.io.streams import ByteFile
from fastbayes.io.tables.columnar import BYTES_A_PIECE, Columnar

_ROWS_A_PIECE = 2**15
_SHORT_TEXT = 1000


class Parquet(Columnar):
    format_name = "Parquet"

    def __init__(self, file: ByteFile, options: ReadOptions) -> None:
        self.file = file
        self._share_read = 0.0
        with self._reading():
            self._content = file.for_arrow(FORMATS["parquet"].start)
            parquet = pq.ParquetFile(self._content)
            self._metadata = parquet.metadata
            self._schema = parquet.schema_arrow
        super().__init__(file, self._schema, options)

    @property
    def bytes_read(self) -> int:
        return int(self._share_read * self._content.size())

    def _columns(self) -> Iterator[tuple[list[ArrowArray], int]]:
        metadata = self._metadata
        names = [self._schema.field(position).name for position in self.roots]
        n_bytes = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        size = int(np.clip(BYTES_A_PIECE * metadata.num_rows // max(n_bytes, 1), 1, _ROWS_A_PIECE))
        parquet = self._opened(read_dictionary=_much_repeated(self._chunks_of_strings(names)))
        for batch in parquet.iter_batches(size, columns=list(dict.fromkeys(names)), use_threads=False):
            self._share_read += len(batch) / metadata.num_rows
            by_name = dict(zip(batch.column_names, batch.columns, strict=True))
            yield [by_name[name] for name in names], len(batch)

    def _opened(self, read_dictionary: list[str] | None = None) -> pq.ParquetFile:
        # Without a buffer, a whole row group would be held, however large.
        return pq.ParquetFile(
            self._content,
            metadata=self._metadata,
            read_dictionary=read_dictionary,
            buffer_size=2**20,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us",  # as nanoseconds, Spark's dates past 2262 would wrap around
        )

    def _chunks_of_strings(self, names: list[str]) -> Iterator[pq.ColumnChunkMetaData]:
        """Yield the metadata of the named columns of strings, in each row group."""
        wanted = set(names)
        leaves = map(self._metadata.schema.column, range(self._metadata.num_columns))
        strings = {
            i: leaf.path for i, leaf in enumerate(leaves) if leaf.physical_type == "BYTE_ARRAY" and leaf.path in wanted
        }
        parquet = self._opened()
        for number in range(self._metadata.num_row_groups if strings else 0):
            # Asked for damaged metadata, Arrow aborts the process. Asked for a row, it raises an error instead.
            if next(parquet.iter_batches(1, [number], list(strings.values()), use_threads=False), None) is not None:
                yield from map(self._metadata.row_group(number).column, strings)


def _much_repeated(chunks: Iterator[pq.ColumnChunkMetaData]) -> list[str]:
    """Return the columns of strings whose stored size says little of their decoded size: most is in a dictionary."""
    repeated = set()
    unreadable = set()
    for chunk in chunks:
        if any(encoding.startswith("DELTA") for encoding in chunk.encodings):  # Arrow makes no dictionary of these
            unreadable.add(chunk.path_in_schema)
        elif chunk.has_dictionary_page:
            dictionary_bytes = chunk.data_page_offset - chunk.dictionary_page_offset
            longest = dictionary_bytes + chunk.total_uncompressed_size - chunk.total_compressed_size
            if longest > _SHORT_TEXT and chunk.total_compressed_size < 2 * dictionary_bytes + 4 * chunk.num_values:
                repeated.add(chunk.path_in_schema)
    return sorted(repeated - unreadable)
