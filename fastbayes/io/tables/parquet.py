"""Parquet, of which only the columns in use are read."""

from collections.abc import Iterator

import numpy as np
import pyarrow.parquet as pq

from fastbayes._support.types import ArrowArray
from fastbayes.io.options import ReadOptions
from fastbayes.io.registry import FORMATS
from fastbayes.io.streams import ByteFile
from fastbayes.io.tables.columnar import BYTES_A_PIECE, Columnar, header_of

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
            self.header = header_of(parquet.schema_arrow, options)
        super().__init__(file, self.header, options)

    @property
    def bytes_read(self) -> int:
        return int(self._share_read * self._content.size())

    def _columns(self) -> Iterator[tuple[list[ArrowArray], int]]:
        metadata = self._metadata
        names = [self.header[position] for position in self.positions]
        groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
        n_bytes = sum(group.total_byte_size for group in groups)
        size = int(np.clip(BYTES_A_PIECE * metadata.num_rows // max(n_bytes, 1), 1, _ROWS_A_PIECE))
        # Without a buffer, a whole row group would be held, however large.
        parquet = pq.ParquetFile(
            self._content,
            metadata=metadata,
            read_dictionary=_much_repeated(groups, set(names)),
            buffer_size=2**20,
            pre_buffer=False,
            page_checksum_verification=True,
        )
        for batch in parquet.iter_batches(size, columns=names, use_threads=False):
            self._share_read += len(batch) / metadata.num_rows
            by_name = dict(zip(batch.column_names, batch.columns, strict=True))
            yield [by_name[name] for name in names], len(batch)


def _much_repeated(groups: list[pq.RowGroupMetaData], names: set[str]) -> list[str]:
    """Return the columns of strings whose stored size says little of their decoded size: most is in a dictionary."""
    repeated = set()
    unreadable = set()
    for chunk in (group.column(column) for group in groups for column in range(group.num_columns)):
        if chunk.physical_type != "BYTE_ARRAY" or chunk.path_in_schema not in names:
            continue
        if any(encoding.startswith("DELTA") for encoding in chunk.encodings):  # Arrow makes no dictionary of these
            unreadable.add(chunk.path_in_schema)
        elif chunk.has_dictionary_page:
            dictionary_bytes = chunk.data_page_offset - chunk.dictionary_page_offset
            longest = dictionary_bytes + chunk.total_uncompressed_size - chunk.total_compressed_size
            if longest > _SHORT_TEXT and chunk.total_compressed_size < 2 * dictionary_bytes + 4 * chunk.num_values:
                repeated.add(chunk.path_in_schema)
    return sorted(repeated - unreadable)
