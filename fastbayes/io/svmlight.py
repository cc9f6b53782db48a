"""Multi-label svmlight, and the extreme-classification format: the same lines under a header of three sizes."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from fastbayes._inputs.dataset import Dataset
from fastbayes._inputs.schema import Schema
from fastbayes._kernels.parsing import svmlight
from fastbayes._kernels.support.types import Array, ParsedRows, ParseResult
from fastbayes._support.csr import row_numbers, to_scipy
from fastbayes._support.limits import MAX_FEATURES, MAX_LABELS
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes.io.line_format import LineFormat, ParsedBlock
from fastbayes.io.options import ReadOptions
from fastbayes.io.streams import TextFile

XC_HEADER = re.compile(r"\s*([0-9]{1,99})\s+([0-9]{1,99})\s+([0-9]{1,99})\s*")
_XC_LIMITS = {"rows": 10**11, "features": MAX_FEATURES, "labels": MAX_LABELS}


class Extent(NamedTuple):
    """The sizes of an svmlight file, which are known only when all of it has been read."""

    n_features: int = 0
    n_labels: int = 0
    has_classes: bool = False  # a negative label is no column number, so the labels are classes, such as -1 and +1

    @classmethod
    def of(cls, piece: ParsedBlock) -> Self:
        labels = piece.labels.values
        return cls(piece.features.n_columns, int(labels.max(initial=-1)) + 1, bool(labels.min(initial=0) < 0))

    def covering(self, other: Self) -> Self:
        return type(self)(*map(max, self, other))  # type: ignore[arg-type]


class Svmlight(LineFormat):
    """An svmlight file. Every line that is not a comment is a row, even an empty one."""

    takes = ("zero_based",)
    counts_as_wc = True

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        self.file = file
        self.n_labels: Any = options.labels
        if self.n_labels is None:
            self.n_labels = (options.model and options.model.n_labels) if options.needs_labels else 0
        if self.n_labels is not None:
            check_number(f"{file.path} has no label columns, so labels", self.n_labels, 0, MAX_LABELS, whole=True)
        self.n_features = options.n_features or (options.model.n_features if options.model else None)
        self.zero_based = options.schema.zero_based is not False if options.zero_based is None else options.zero_based
        self.extent = Extent()

    @property
    def widths(self) -> tuple[int, int]:  # type: ignore[override]
        return int(self.n_features or MAX_FEATURES), 1

    @property
    def knows_its_size(self) -> bool:
        return self.n_features is not None and self.n_labels is not None

    def schema(self) -> Schema:
        return Schema(zero_based=self.zero_based)

    def pieces(self, workers: Workers) -> Iterator[ParsedBlock]:
        held = b""  # empty lines at the end of the file are rows only if they are to get an answer
        for block, first_line in self.file.blocks(as_wc_counts=True):
            text = held + block
            filled = len(text if self.n_labels == 0 else text.rstrip(b"\n"))
            end = filled and filled + 1
            yield from self._parse_block(text[:end], first_line - len(held), workers)
            held = text[end:]

    def dataset(self, piece: ParsedBlock) -> Dataset:
        extent = self.extent.covering(Extent.of(piece))
        X = to_scipy(piece.features._replace(n_columns=self.n_features or extent.n_features), hand_over=True)
        labels = piece.labels
        n_labels = extent.n_labels if self.n_labels is None else self.n_labels
        if self.n_labels is None and extent.has_classes:
            odd = np.flatnonzero(np.diff(labels.indptr) != 1)
            if len(odd):
                cause = "negative labels make this a file of classes, which needs one label on each line"
                raise self.file.error(cause, piece.lines[odd[0]])
            return Dataset(X, labels.values.astype(np.int64), lines=piece.lines)
        if not n_labels:
            return Dataset(X, None, lines=piece.lines)
        places = row_numbers(labels).astype(np.int32), labels.values.astype(np.int32)
        Y = sp.csr_array((np.ones(len(labels.values), bool), places), shape=(labels.n_rows, n_labels))
        return Dataset(X, Y.astype(np.int64), lines=piece.lines)

    def _run_kernel(self, text: Array, out: ParsedRows) -> ParseResult:
        return svmlight.parse_svmlight(text, int(not self.zero_based), out)

    def _describe(self, fault: int, rest_of_line: str, column: int) -> str:
        word = re.split(r"[ \t]", rest_of_line)[0][:40]
        if "\0" in rest_of_line:
            return "the line holds zero bytes: if this is UTF-16 text, give its encoding (--encoding)"
        if fault == svmlight.BAD_LABEL:
            return f"expected label numbers, as in '3,17 0:1.5' (the svmlight format), but found {word!r}"
        if fault == svmlight.BAD_PAIR:
            return f"expected index:value with a finite value (the svmlight format), but found {word!r}"
        index = word.partition(":")[0]
        first = int(not self.zero_based)
        if int(index) < first:
            return "feature index 0 is out of range, since indices count from 1 (zero_based=False)"
        if self.n_features is None:
            return f"feature index {index} is past the limit of {MAX_FEATURES:,} features"
        may_be_one_based = not first and int(index) <= self.n_features
        advice = "; if they count from 1, set zero_based=False (--one-based)" * may_be_one_based
        return f"feature index {index} is out of range for {self.n_features} features counted from {first}{advice}"

    def _finished(self, piece: ParsedBlock, text: bytes) -> ParsedBlock:
        labels = piece.labels.values
        limit = self.n_labels or MAX_LABELS
        wrong = (labels != np.floor(labels)) | (labels >= limit) | (labels < (0 if self.n_labels else -limit))
        if wrong.any():
            line = piece.lines[row_numbers(piece.labels)[wrong.argmax()]]
            raise self.file.error(f"label {labels[wrong][0]:.15g} is not a whole number from 0 to {limit - 1}", line)
        indices = piece.features.indices
        features = piece.features._replace(n_columns=int(indices.max()) + 1 if len(indices) else 0)
        return piece._replace(features=self._ordered(features, piece.lines))


class ExtremeClassification(Svmlight):
    """The first line gives the numbers of rows, features and labels."""

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        super().__init__(file, options)
        first = next((line for line in file.lines() if line.strip() and not line.lstrip().startswith("#")), "")
        header = XC_HEADER.fullmatch(first)
        if not header:
            raise file.error(f"expected the numbers of rows, features and labels, but found {first.strip()[:40]!r}")
        self.n_rows, n_features, n_labels = sizes = list(map(int, header.groups()))
        for size, (what, limit) in zip(sizes, _XC_LIMITS.items(), strict=True):
            if size > limit:
                raise file.error(f"the header claims {size:,} {what}, which is past the limit of {limit:,}")
        if self.n_features not in (None, n_features) or not n_features:
            raise file.error(f"the header says {n_features} features, but {self.n_features or 'some'} are expected")
        if self.n_labels not in (None, 0, n_labels):
            raise file.error(f"the header says {n_labels} labels, but {self.n_labels} are expected")
        self.n_features, self.n_labels = n_features, n_labels if self.n_labels is None else self.n_labels

    def pieces(self, workers: Workers) -> Iterator[ParsedBlock]:
        left = self.n_rows
        for piece in LineFormat.pieces(self, workers):
            kept = min(left, len(piece.lines))
            # Empty lines after the last row are no rows.
            filled = np.flatnonzero(np.diff(piece.features.indptr[kept:] + piece.labels.indptr[kept:]))
            if len(filled):
                line = piece.lines[kept + filled[0]]
                raise self.file.error(f"there are more rows than the header's {self.n_rows}", line)
            left -= kept
            yield piece.cut(0, kept)
        if left:
            n_found = self.n_rows - left
            raise self.file.error(f"the file is cut short: it has {n_found} of the header's {self.n_rows} rows")
