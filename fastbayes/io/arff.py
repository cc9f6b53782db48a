"""ARFF files, dense or sparse, with the label conventions of Mulan and MEKA."""

import os
import re
from collections import Counter
from numbers import Integral
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from fastbayes._inputs.dataset import Dataset, FileLabels
from fastbayes._inputs.schema import Schema
from fastbayes._kernels.parsing import arff
from fastbayes._kernels.support.types import CSR, Array, ParsedRows, ParseResult
from fastbayes._support.csr import offsets_of, to_scipy
from fastbayes._support.errors import list_first
from fastbayes._support.string_hashes import hash_texts
from fastbayes._support.times import as_timestamps
from fastbayes._support.types import FeatureTable, SparseMatrix
from fastbayes.io.line_format import LineFormat, ParsedBlock
from fastbayes.io.options import ReadOptions
from fastbayes.io.streams import TextFile, uncompressed_name

_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_DECLARATION = re.compile(rf"@(\w+)\s*({_QUOTED}|[^\s{{]*)\s*(.*)")
_NOMINAL_VALUE = re.compile(rf"\s*+({_QUOTED}|(?!['\"])[^,}}]*+)\s*+([,}}]|\Z)")
# Weka parts values by blanks as well as by commas. Between commas, a value here may hold spaces.
_SPACED_VALUES = re.compile(rf"\{{((?:\s*+(?:{_QUOTED}|(?!['\"])[^,}}\s]++))++)\s*\}}")
_MEKA_LABELS = re.compile(r":(?:[^:]*?\s)?-C\s*(-?[0-9]{1,12})")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_TYPES = {"numeric": "number", "real": "number", "integer": "number", "string": "text", "date": "text"}
_VALUE = re.compile(_QUOTED.encode() + rb"|(?:[^,}\t\n %]| +(?=[^,}\t\n %])|%)*+")
_WORD = re.compile(_QUOTED.encode() + rb"|[^}\n ]*+")


class Attribute(NamedTuple):
    name: str
    kind: str  # "number", "text" or "nominal"
    values: tuple[str, ...] = ()
    is_date: bool = False

    @property
    def is_zero_or_one(self) -> bool:
        return self.values in (("0", "1"), ("1", "0"))


def _unquoted(token: str) -> str:
    """Remove the quotes around a value. A backslash is an escape only inside quotes."""
    if token[:1] not in ("'", '"'):
        return token.strip()
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _read_header(file: TextFile) -> tuple[str, list[Attribute]]:
    """Return the relation and the attributes, and leave the file after `@data`."""
    relation = ""
    attributes = {}
    for line in map(str.strip, file.lines()):
        if not line or line.startswith("%"):
            continue
        declaration = _DECLARATION.match(line)
        keyword, name, rest = declaration.groups() if declaration else ("", "", "")
        if keyword.lower() == "relation":
            relation = f"{_unquoted(name)} {rest.partition('%')[0]}" if name[:1] not in "'\"" else _unquoted(name)
        elif keyword.lower() == "attribute":
            name = _unquoted(name)
            if name in attributes:
                raise file.error(f"attribute {name!r} is declared twice")
            attributes[name] = _attribute(name, rest, file)
        elif keyword.lower() == "data" and attributes and (not name or name.startswith("%")):
            return relation, list(attributes.values())
        else:
            raise file.error(f"expected @relation, @attribute or, after those, @data, but found {line[:40]!r}")
    raise file.error("the file ends before @data: it is cut short, or is not ARFF")


def _attribute(name: str, declared: str, file: TextFile) -> Attribute:
    if not declared.startswith("{"):
        kind = _TYPES.get(re.split(r"[\s%\[]", declared)[0].lower())
        if not kind:
            raise file.error(f"attribute {name!r} has type {declared[:40]!r}, not numeric, string, date or {{a,b}}")
        return Attribute(name, kind, is_date=declared.lower().startswith("date"))
    values = []
    at = 1
    spaced = _SPACED_VALUES.match(declared)
    if spaced:
        declared = "{" + ",".join(re.findall(rf"{_QUOTED}|\S+", spaced[1])) + "}"
    while match := _NOMINAL_VALUE.match(declared, at):
        if match[1]:
            values.append(_unquoted(match[1]))
        at = match.end()
        if match[2] == "}":
            if not values or len(set(values)) < len(values):
                twice = [value for value, count in Counter(values).items() if count > 1]
                declares = f"twice: {list_first(twice)}" if twice else "no values"
                raise file.error(f"attribute {name!r} declares {declares}")
            return Attribute(name, "nominal", tuple(values))
        if not match[2]:  # the list goes on in the next line
            declared = next(file.lines(), "@").strip()
            at = 0
            if declared.startswith("@"):
                break
    raise file.error(f"the values of attribute {name!r} lack a closing quote or brace")


def _label_columns(path: Path, relation: str, names: list[str], options: ReadOptions) -> tuple[list[int], bool]:
    """Return the label columns in file order, and whether a multi-label convention named them."""
    columns, by_convention = _declared_labels(path, relation, names, options)
    if options.labels is not None or options.model is None or not (known := set(options.schema.labels)):
        return columns, by_convention
    # What the model was fitted on comes first. A convention may only add labels that it never saw.
    known |= {names[i] for i in columns if by_convention} - set(options.schema.features)
    return [i for i, name in enumerate(names) if name in known], options.schema.label_kind == "indicator"


def _declared_labels(path: Path, relation: str, names: list[str], options: ReadOptions) -> tuple[list[int], bool]:
    labels = options.labels
    model = options.model
    if labels is None:
        stem = re.sub(r"[-_](train|test)$", "", uncompressed_name(path).stem)
        beside = path.with_name(f"{stem}.xml")
        if beside.is_file():
            labels = beside
        elif meka := _MEKA_LABELS.search(relation):
            return _counted(path, int(meka[1]), len(names)), True
        else:
            labels = 0 if model and len(names) == model.n_features else -1
    if isinstance(labels, Integral):
        return _counted(path, int(labels), len(names)), False
    is_xml = isinstance(labels, os.PathLike) or (isinstance(labels, str) and labels.lower().endswith(".xml"))
    wanted = _mulan_labels(Path(labels)) if is_xml else {labels} if isinstance(labels, str) else set(labels)
    missing = sorted(wanted - set(names))
    # A file to be scored may leave out all labels of the XML beside it.
    if missing and not (len(missing) == len(wanted) and options.labels is None and model):
        raise ValueError(f"{path}: no attribute is named {list_first(missing)}{f', which {labels} lists' * is_xml}")
    return [i for i, name in enumerate(names) if name in wanted], is_xml


def _counted(path: Path, count: int, n_columns: int) -> list[int]:
    if abs(count) >= n_columns:
        raise ValueError(f"{path}: {abs(count)} label columns leave no features among {n_columns} attributes")
    return list(range(count) if count >= 0 else range(n_columns + count, n_columns))


def _mulan_labels(path: Path) -> set[str]:
    try:
        labels = {element.attrib["name"] for element in ElementTree.parse(path).iterfind(".//{*}label[@name]")}
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ValueError(f"{path}: not a Mulan XML file: {error}") from None
    if not labels:
        raise ValueError(f'{path}: not a Mulan XML file: it has no <label name="...">')
    return labels


class Arff(LineFormat):
    """An ARFF file. Its first data line decides whether X is sparse."""

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        self.file = file
        relation, self.attributes = _read_header(file)
        names = [column.name for column in self.attributes]
        columns, by_convention = _label_columns(file.path, relation, names, options)
        is_label = np.isin(np.arange(len(self.attributes)), columns)
        self.labels = [self.attributes[i] for i in columns]
        self.features = [self.attributes[i] for i in np.flatnonzero(~is_label)]
        if options.n_features not in (None, len(self.features)):
            raise ValueError(f"{file.path}: there are {len(self.features)} features, not {options.n_features}")
        self._dates = {f.name for f in self.features if f.is_date and not options.schema.is_nominal.get(f.name)}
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
        X = self._features(piece.features, piece.texts[:, :n_texts], piece.lines)
        Y = self._labels(piece.labels, piece.texts[:, n_texts:])
        names = [feature.name for feature in self.features], [label.name for label in self.labels] or None
        return Dataset(X, Y, *names, lines=piece.lines)

    def _features(self, rows: CSR, texts: Array, lines: Array) -> FeatureTable:
        if self.is_sparse:
            return _numbers(rows, self.features)
        if all(feature.kind == "number" or feature.is_zero_or_one for feature in self.features):
            return _numbers(rows, self.features).toarray()
        if texts.shape[1] == len(self.features) == 1 and not self._dates:
            return texts[:, 0].tolist()
        columns = {}
        for feature, column in zip(self.features, _columns(rows, self.features, texts), strict=True):
            if feature.kind == "nominal":
                categories = list(map(int, feature.values)) if feature.is_zero_or_one else feature.values
                column = pd.Categorical.from_codes(np.nan_to_num(column, nan=-1).astype(int), categories)
            columns[feature.name] = column
            if feature.name in self._dates:
                columns[feature.name] = as_timestamps(pa.array(column, pa.string())).to_pandas()
                for row in np.flatnonzero(pd.isna(columns[feature.name]) & pd.notna(column))[:1]:
                    cause = f"attribute {feature.name!r} is {column[row]!r:.60}: write a date as 2026-01-31T17:45:00"
                    raise self.file.error(f"{cause}, or declare the attribute as a string", lines[row])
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
                is_numbered = label.is_zero_or_one and rows.n_columns == 1
                values = list(map(int, label.values)) if is_numbered else list(label.values)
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
    return _unquoted(match[0].decode()) if match else None


def _for_kernel(attributes: list[Attribute], is_label: Array, is_indicator: bool) -> arff.Attributes:
    kind_of = {"number": arff.NUMBER, "nominal": arff.NOMINAL, "text": arff.TEXT}
    kinds = np.array([arff.ZERO_OR_ONE if one.values == ("0", "1") else kind_of[one.kind] for one in attributes])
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
