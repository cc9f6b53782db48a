"""What the formats with a row on each line share: parsing on threads, and cutting rows into batches."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastbayes._inputs.dataset import Dataset
from fastbayes._kernels.inputs import checking
from fastbayes._kernels.support.types import CSR, Array, ParsedRows, ParseResult
from fastbayes._support.csr import empty_csr, from_scipy, make_csr, row_numbers, row_range, stack, to_scipy, trimmed
from fastbayes._support.threads import Workers
from fastbayes.io.source import Source, gathered
from fastbayes.io.streams import TextFile, count_lines

_PIECE = 2**19  # bytes for one call of a parser


class ParsedBlock(NamedTuple):
    """Some rows of a file."""

    features: CSR
    labels: CSR
    lines: Array
    texts: Array  # rows x text columns

    def cut(self, start: int, stop: int) -> "ParsedBlock":
        features = row_range(self.features, start, stop)
        labels = row_range(self.labels, start, stop)
        return ParsedBlock(features, labels, self.lines[start:stop], self.texts[start:stop])


class LineFormat(Source):
    """A format supplies the kernel that parses its lines."""

    file: TextFile
    widths: tuple[int, int]  # bounds on the indices of features and of labels
    counts_as_wc = False  # for a format in which an empty line is a row, so that a stray carriage return adds none

    @abstractmethod
    def dataset(self, piece: ParsedBlock) -> Dataset: ...

    @abstractmethod
    def _run_kernel(self, text: Array, out: ParsedRows) -> ParseResult: ...

    @abstractmethod
    def _describe(self, fault: int, rest_of_line: str, column: int) -> str: ...

    @abstractmethod
    def _finished(self, piece: ParsedBlock, text: bytes) -> ParsedBlock:
        """Check and tidy what the kernel made of `text`."""

    def pieces(self, workers: Workers) -> Iterator[ParsedBlock]:
        """Yield all rows, in order."""
        for block, first_line in self.file.blocks(as_wc_counts=self.counts_as_wc):
            yield from self._parse_block(block, first_line, workers)

    def whole(self, workers: Workers) -> Dataset:
        return self.dataset(_joined([self._parse(b"", 0), *self.pieces(workers)]))

    def batches(self, size: int, workers: Workers, max_bytes: float = math.inf) -> Iterator[tuple[Dataset, int]]:
        """Yield `size` rows at a time, with about their bytes; fewer at the end, or when they took `max_bytes`."""
        for joined, spans in gathered(((piece, _PIECE) for piece in self.pieces(workers)), _joined, size, max_bytes):
            for span in spans:
                piece = joined.cut(*span)
                yield self.dataset(piece), 8 * len(piece.features.indices) + 16 * len(piece.lines)

    def _parse_block(self, block: bytes, first_line: int, workers: Workers) -> list[ParsedBlock]:
        cuts = sorted({0, len(block), *(block.index(b"\n", at) + 1 for at in range(_PIECE, len(block), _PIECE))})
        texts = [block[start:stop] for start, stop in pairwise(cuts)]
        first_lines = np.cumsum([first_line, *map(count_lines, texts)])
        return workers.map(lambda i, _: self._parse(texts[i], int(first_lines[i])), list(pairwise(range(len(cuts)))))

    def _parse(self, text: bytes, first_line: int) -> ParsedBlock:
        n_lines, room = count_lines(text), len(text) // 2  # a value and what ends it take two bytes
        features, labels = (empty_csr(n_lines, room, width) for width in self.widths)
        out = ParsedRows(features, labels, np.empty(n_lines, np.int64))
        n_rows, fault, at, column = self._run_kernel(np.frombuffer(text, np.uint8), out)
        if fault:
            rest_of_line = text[at : text.index(b"\n", at)][:200].decode(errors="replace")
            raise self.file.error(self._describe(fault, rest_of_line, column), first_line + text.count(b"\n", 0, at))
        features, labels = (make_csr(*trimmed(rows._replace(indptr=rows.indptr[: n_rows + 1]))) for rows in out[:2])
        piece = ParsedBlock(features, labels, out.lines[:n_rows] + first_line, np.empty((n_rows, 0), object))
        return self._finished(piece, text)

    def _ordered(self, rows: CSR, lines: Array) -> CSR:
        """Sort each row and drop its zeros. An index that stands twice is refused: is it a sum or a correction?"""
        unordered = checking.find_index_faults(rows.indptr, rows.indices, rows.n_columns) & checking.UNORDERED
        if not unordered and rows.values.all():
            return rows
        matrix = to_scipy(rows, hand_over=True)
        matrix.has_canonical_format = matrix.has_sorted_indices = False
        matrix.sort_indices()
        row = row_numbers(matrix)
        twice = np.flatnonzero((np.diff(matrix.indices) == 0) & (np.diff(row) == 0))
        if len(twice):
            raise self.file.error("the same index stands twice in this row", lines[row[twice[0]]])
        matrix.eliminate_zeros()
        return from_scipy(matrix)


def _joined(pieces: list[ParsedBlock]) -> ParsedBlock:
    """Join pieces, emptying the list so that each is freed once it is copied."""
    features, labels, lines, texts = map(list, zip(*pieces, strict=True))
    pieces.clear()
    return ParsedBlock(stack(features), stack(labels), np.concatenate(lines), np.concatenate(texts))
