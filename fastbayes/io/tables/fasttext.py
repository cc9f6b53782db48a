"""fastText's format: a text on each line, among whose words stand its tags, as `__label__bread`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._core.tag_lists import flattened, lists_of
from ..options import ReadOptions
from ..text_file import TextFile
from .cells import flags
from .table import Piece, Table

LABEL = "__label__"
UNUSUAL_SPACE = r"[^\P{Z} ]"  # any of Unicode's but the plain one
SPACE_BY_LABEL = rf"{LABEL}\S*{UNUSUAL_SPACE}|{UNUSUAL_SPACE}{LABEL}"


class FastText(Table):
    """A table of two columns, "text" and "tags". Where labels are not needed, an empty line is a row too."""

    file: TextFile
    takes = ("keep",)

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        if options.labels not in (None, 0):
            raise ValueError(
                f"{file.path}: its labels are the words that start with {LABEL}, so labels must not be given"
            )
        first = list(islice(blocks := file.blocks(), 1))
        self._blocks, self._skips_empty_lines = chain(first, blocks), options.needs_labels
        has_tags = options.needs_labels and options.labels is None and any(LABEL.encode() in text for text, _ in first)
        super().__init__(file, ["text", "tags"], replace(options, text="text", labels=["tags"] if has_tags else 0))

    def choices(self) -> dict[str, Any]:
        return {}  # its columns have no names that another file would know

    def _pieces(self) -> Iterator[Piece]:
        for block, first_line in self._blocks:
            texts = pc.ascii_trim_whitespace(
                pc.split_pattern(pa.array([block], pa.large_string()), "\n").flatten()[:-1]
            )
            lines = np.arange(len(texts)) + first_line
            if not block.isascii():
                self._refuse_unusual_spaces(texts, first_line)
            if self._skips_empty_lines:
                is_filled = flags(pc.not_equal(texts, ""))
                texts, lines = texts.filter(is_filled), lines[is_filled]
            offsets, words = flattened(pc.ascii_split_whitespace(texts))
            is_tag = flags(pc.starts_with(words, LABEL))
            tag_offsets, tags = flattened(lists_of(offsets, words, is_tag))
            texts = pc.binary_join(lists_of(offsets, words, ~is_tag), pa.scalar(" ", pa.large_string()))
            cells = [texts, lists_of(tag_offsets, pc.utf8_slice_codeunits(tags, len(LABEL)))]
            yield Piece(pa.table(cells, ["0", "1"]), lines)

    def _refuse_unusual_spaces(self, texts: pa.Array, first_line: int) -> None:
        if (row := pc.index(pc.match_substring_regex(texts, SPACE_BY_LABEL), True).as_py()) >= 0:
            raise self.file.error(
                f"{texts[row].as_py()!r:.100} has a no-break or other unusual space at a tag, which may part words "
                "or belong to the tag. Replace it by a plain space or by '_'",
                first_line + row,
            )
