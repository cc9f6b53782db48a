"""fastText's format: a text on each line, among whose words stand its tags, as `__label__bread`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._inputs.schema import Schema
from fastbayes._kernels.support.types import Array
from fastbayes._support.types import ArrowArray
from fastbayes._targets.tag_lists import flattened, lists_of
from fastbayes.io.options import ReadOptions
from fastbayes.io.streams import TextFile
from fastbayes.io.tables.cells import flags
from fastbayes.io.tables.table import CellBlock, Table
from fastbayes.io.tables.tags import joining_mark

LABEL = "__label__"
UNUSUAL_SPACE = r"[^\P{Z} ]"  # any of Unicode's but the plain one
SPACE_BY_LABEL = rf"{LABEL}\S*{UNUSUAL_SPACE}|{UNUSUAL_SPACE}{LABEL}"
_ADVICE = "only spaces part tags. If it is meant so, give --label-cells text"


class FastText(Table):
    """A table of two columns, "text" and "tags". Where no labels are read, an empty line is a row too."""

    file: TextFile
    takes = ("keep", "label_cells")

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        if options.labels not in (None, 0):
            raise ValueError(f"{file.path}: its labels are the words that start with {LABEL}, so give no labels")
        blocks = file.blocks(as_wc_counts=True)
        first = list(islice(blocks, 1))
        self._blocks = chain(first, blocks)
        has_tags = options.needs_labels and options.labels is None and any(LABEL.encode() in text for text, _ in first)
        self._skips_empty_lines = has_tags
        self._checks_tags = has_tags and (options.label_cells or options.schema.label_cells) != "text"
        roles: dict[str, Any] = {"text": "text", "labels": ["tags"] if has_tags else 0}
        super().__init__(file, ["text", "tags"], replace(options, **roles, schema=Schema(), partitions={}))

    def schema(self) -> Schema:
        return Schema()  # its columns have no names that another file would know

    def _pieces(self) -> Iterator[CellBlock]:
        for block, first_line in self._blocks:
            texts = pc.split_pattern(pa.array([block], pa.large_string()), "\n").flatten()[:-1]
            texts = pc.ascii_trim_whitespace(texts)
            lines = np.arange(len(texts)) + first_line
            if not block.isascii():
                cause = "has a no-break or other unusual space at a tag, which may part words or belong to the tag"
                self._refuse(SPACE_BY_LABEL, texts, lines, f"{cause}. Replace it by a plain space or by '_'")
            if self._skips_empty_lines:
                is_filled = flags(pc.not_equal(texts, ""))
                texts = texts.filter(is_filled)
                lines = lines[is_filled]
            offsets, words = flattened(pc.ascii_split_whitespace(texts))
            is_tag = flags(pc.starts_with(words, LABEL))
            tag_offsets, tags = flattened(lists_of(offsets, words, is_tag))
            texts = pc.binary_join(lists_of(offsets, words, ~is_tag), pa.scalar(" ", pa.large_string()))
            tags = pc.utf8_slice_codeunits(tags, len(LABEL))
            if self._checks_tags:
                if block.count(LABEL.encode()) > len(tags):
                    self._refuse(LABEL, texts, lines, f"has {LABEL} inside a word; {_ADVICE}")
                self._refuse_joined_tags(tags, np.repeat(lines, np.diff(tag_offsets)))
            yield CellBlock(pa.table([texts, lists_of(tag_offsets, tags)], ["0", "1"]), lines)

    def _refuse_joined_tags(self, tags: ArrowArray, lines: Array) -> None:
        distinct = tags.unique()
        suspects = distinct.filter(pc.match_substring_regex(distinct, f"^$|[,;|#]|{LABEL}")).to_pylist()
        known = set(distinct.to_pylist() if suspects else ())
        for tag in suspects:
            if not tag or tag[-1] in ",;|" or LABEL in tag or joining_mark(tag, known, ",;|#"):
                cause = f"{LABEL + tag!r:.100} seems not to be one tag; {_ADVICE}"
                raise self.file.error(cause, lines[pc.index(tags, tag).as_py()])

    def _refuse(self, pattern: str, texts: ArrowArray, lines: Array, cause: str) -> None:
        row = pc.index(pc.match_substring_regex(texts, pattern), True).as_py()
        if row >= 0:
            raise self.file.error(f"{texts[row].as_py()!r:.100} {cause}", lines[row])
