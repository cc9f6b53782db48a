"""ARFF data, dense or sparse, with the label conventions of Mulan and MEKA."""

import re

import numpy as np
import pandas as pd
import scipy.sparse as sp

from fastbayes._inputs.dataset import Dataset, FileLabels
from fastbayes._inputs.schema import Schema
from fastbayes._kernels.parsing import arff
from fastbayes._kernels.support.types import CSR, Array, ParsedRows, ParseResult
from fastbayes._support.csr import offsets_of, to_scipy
from fastbayes._support.errors import list_first
from fastbayes._support.string_hashes import hash_texts
from fastbayes._support.types import FeatureTable, SparseMatrix
from fastbayes.io.arff_header import QUOTED, Attribute, label_columns, read_header, unquoted
from fastbayes.io.line_format import LineFormat, ParsedBlock
from fastbayes.io.options import ReadOptions
from fastbayes.io.streams import TextFile

_VALUE = re.compile(QUOTED.encode() + rb"|(?:[^,}\t\n %]| +(?=[^,}\t\n %])|%)*+")
_WORD = re.compile(QUOTED.encode() + rb"|[^}\n ]*+")


class Arff(LineFormat):
    """An ARFF file. Its first data line decides whether X is sparse."""

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        self.file = file
        relation, self.attributes = read_header(file)
        columns, by_convention = label_columns(
            file.path, relation, [column.name for column in self.attributes], options
        )
        is_label = np.isin(np.arange(len(self.attributes)), columns)
        self.labels = [self.attributes[i] for i in columns]
        self.features = [self.attributes[i] for i in np.flatnonzero(~is_label)]
        if options.n_features not in (None, len(self.features)):
            raise ValueError(f"{file.path}: there are {len(self.features)} features, not {options.n_features}")
        self.widths = len(self.features), len(self.labels)
        self.is_indicator = (by_convention or len(columns) > 1) and all(
            label.is_zero_or_one or label.kind == "number" for label in self.labels
        )
        first = next((line for line in file.lines() if line.strip() and not line.lstrip().startswith("%")), None)
        self.is_sparse = first is not None and first.lstrip().startswith("{")
        file.unread([first] if first else [])
        if self.is_sparse and (texts := [feature.name for feature in self.features if feature.kind == "text"]):
            raise file.error(f"a sparse matrix cannot hold the string attributes {list_first(texts)}")
        self._kernel_attributes = _for_kernel(self.attributes, is_label, self.is_indicator)

    def schema(self) -> Schema:
        return Schema(labels=tuple(label.name for label in self.labels))

    def dataset(self, piece: ParsedBlock) -> Dataset:
        n_texts = sum(feature.kind == "text" for feature in self.features)
        X = self._features(piece.features, piece.texts[:, :n_texts])
        Y = self._labels(piece.labels, piece.texts[:, n_texts:])
        names = [feature.name for feature in self.features], [label.name for label in self.labels] or None
        return Dataset(X, Y, *names, lines=piece.lines)

    def _features(self, rows: CSR, texts: Array) -> FeatureTable:
        if self.is_sparse:
            return _numbers(rows, self.features)
        if all(feature.kind == "number" or feature.is_zero_or_one for feature in self.features):
            return _numbers(rows, self.features).toarray()
        if texts.shape[1] == len(self.features) == 1:
            return texts[:, 0].tolist()
        columns = {}
        for feature, column in zip(self.features, _columns(rows, self.features, texts), strict=True):
            if feature.kind == "nominal":
                categories = list(map(int, feature.values)) if feature.is_zero_or_one else feature.values
                column = pd.Categorical.from_codes(np.nan_to_num(column, nan=-1).astype(int), categories)
            columns[feature.name] = column
        return pd.DataFrame(columns)

    def _labels(self, rows: CSR, texts: Array) -> FileLabels:
        n_missing = np.isnan(rows.values).sum()
        if not self.labels or 0 < n_missing == rows.n_rows * rows.n_columns:
            return None
        if self.is_indicator:
            return _numbers(rows, self.labels).astype(np.float64 if n_missing else np.int64)
        columns = []
        for label, column in zip(self.labels, _columns(rows, self.labels, texts), strict=True):
            if label.kind == "nominal":
                values = (
                    list(map(int, label.values)) if label.is_zero_or_one and rows.n_columns == 1 else list(label.values)
                )
                column = np.array([*values, None] if n_missing else values)[np.nan_to_num(column, nan=-1).astype(int)]
            columns.append(column)
        if len(columns) == 1:
            return columns[0]
        mixed = len({column.dtype.kind for column in columns}) > 1
        return np.column_stack([column.astype(object) if mixed else column for column in columns])

    def _run_kernel(self, text: Array, out: ParsedRows) -> ParseResult:
        return arff.parse_arff(text, self._kernel_attributes, out)

    def _describe(self, fault: int, rest_of_line: str, column: int) -> str:
        n_columns = len(self.attributes)
        attribute = self.attributes[column]
        word = rest_of_line.split(",")[0][:40]
        if fault == arff.BAD_VALUE:
            expected = {
                arff.NUMBER: "a finite number",
                arff.ZERO_OR_ONE: "0 or 1",
                arff.NOMINAL: f"one of {list_first(attribute.values)}",
                arff.TEXT: "a text",
            }[self._kernel_attributes.kinds[column]]
            return f"attribute {attribute.name!r} must be {expected}, but is {word!r}"
        if fault == arff.BAD_INDEX:
            return f"expected an index from 0 to {n_columns - 1}, a space and a value, but found {word!r}"
        if fault == arff.TOO_FEW:
            return f"the row has {column} of {n_columns} values; is the file cut short?"
        if fault == arff.UNCLOSED:
            return "the row lacks its closing brace; is the file cut short?"
        weight = " (row weights are not read)" if rest_of_line.lstrip(", ").startswith("{") else ""
        return f"the row goes on past its {n_columns} attributes with {rest_of_line[:40]!r}{weight}"

    def _finished(self, piece: ParsedBlock, text: bytes) -> ParsedBlock:
        features = self._ordered(piece.features, piece.lines)
        labels = self._ordered(piece.labels, piece.lines)
        places = [
            to_scipy(rows)[:, [i for i, attribute in enumerate(attributes) if attribute.kind == "text"]].toarray()
            for rows, attributes in ((features, self.features), (labels, self.labels))
            if arff.TEXT in self._kernel_attributes.kinds
        ]
        if not places:
            return piece._replace(features=features, labels=labels)
        text_at = np.frompyfunc(lambda place: _text_at(text, place), 1, 1)
        return ParsedBlock(features, labels, piece.lines, text_at(np.nan_to_num(np.hstack(places)).astype(int)))


def _text_at(text: bytes, place: int) -> str | None:
    match = (_VALUE if place > 0 else _WORD).match(text, abs(place) - 1) if place else None
    return unquoted(match[0].decode()) if match else None


def _for_kernel(attributes: list[Attribute], is_label: Array, is_indicator: bool) -> arff.Attributes:
    kind_of = {"number": arff.NUMBER, "nominal": arff.NOMINAL, "text": arff.TEXT}
    kinds = np.array(
        [arff.ZERO_OR_ONE if column.values == ("0", "1") else kind_of[column.kind] for column in attributes]
    )
    kinds[is_label & is_indicator & (kinds == arff.NUMBER)] = arff.ZERO_OR_ONE
    places = np.where(is_label, ~(np.cumsum(is_label) - 1), np.cumsum(~is_label) - 1)

    hashes = hash_texts(value for column in attributes for value in column.values)
    offsets = offsets_of(np.array([len(column.values) for column in attributes]))
    owners = np.repeat(np.arange(len(attributes)), np.diff(offsets))
    order = np.lexsort((hashes, owners))
    codes = (order - offsets[owners]).astype(np.float64)
    may_hold_spaces = np.array([column.kind == "text" or " " in "".join(column.values) for column in attributes])
    return arff.Attributes(kinds, may_hold_spaces, places, offsets, hashes[order], codes)


def _numbers(rows: CSR, attributes: list[Attribute]) -> SparseMatrix:
    """Return CSR in which a nominal value is its position, but for `{1,0}`, whose positions are not its numbers."""
    matrix = to_scipy(rows, hand_over=True)
    flipped = np.array([attribute.values == ("1", "0") for attribute in attributes], np.float64)
    if flipped.any():
        matrix.data *= 1 - 2 * flipped[matrix.indices]
        matrix += sp.csr_array(np.ones((rows.n_rows, 1))) @ sp.csr_array(flipped[None])
    return matrix


def _columns(rows: CSR, attributes: list[Attribute], texts: Array) -> list[Array]:
    text_columns = iter(texts.T)
    columns = zip(attributes, to_scipy(rows).toarray(order="F").T, strict=True)
    return [next(text_columns) if attribute.kind == "text" else column for attribute, column in columns]
