"""Arrow's own format, as a file (Feather) or as a stream."""

from collections.abc import Iterator

import pyarrow as pa

from fastbayes._support.types import ArrowArray
from fastbayes.io.options import ReadOptions
from fastbayes.io.registry import FORMATS
from fastbayes.io.streams import ByteFile, uncompressed_name
from fastbayes.io.tables.columnar import Columnar


class Feather(Columnar):
    format_name = "Feather"

    def __init__(self, file: ByteFile, options: ReadOptions) -> None:
        self.file = file
        start = FORMATS["feather"].start
        with self._reading():
            if file.start.startswith(start) or uncompressed_name(file.path).suffix == ".feather":
                reader = pa.ipc.open_file(file.for_arrow(start))
                self._batches = map(reader.get_batch, range(reader.num_record_batches))
            else:
                self._batches = reader = pa.ipc.open_stream(file.decompressed())
        super().__init__(file, reader.schema, options)

    def _columns(self) -> Iterator[tuple[list[ArrowArray], int]]:
        for batch in self._batches:
            columns = [batch.column(position) for position in self.roots]
            for column in columns:
                column.validate(full=True)  # Arrow trusts the offsets in such a file
            yield columns, len(batch)
