"""An ARFF header: the attributes, and which of them are labels."""

import os
import re
from collections import Counter
from numbers import Integral
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from fastbayes._support.errors import list_first
from fastbayes.io.options import ReadOptions
from fastbayes.io.streams import TextFile, uncompressed_name

QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_DECLARATION = re.compile(rf"@(\w+)\s*({QUOTED}|[^\s{{]*)\s*(.*)")
_NOMINAL_VALUE = re.compile(rf"\s*+({QUOTED}|(?!['\"])[^,}}]*+)\s*+([,}}]|\Z)")
# Weka parts values by blanks as well as by commas. Between commas, a value here may hold spaces.
_SPACED_VALUES = re.compile(rf"\{{((?:\s*+(?:{QUOTED}|(?!['\"])[^,}}\s]++))++)\s*\}}")
_MEKA_LABELS = re.compile(r":(?:[^:]*?\s)?-C\s*(-?[0-9]{1,12})")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_TYPES = {"numeric": "number", "real": "number", "integer": "number", "string": "text", "date": "text"}


class Attribute(NamedTuple):
    name: str
    kind: str  # "number", "text" or "nominal"
    values: tuple[str, ...] = ()

    @property
    def is_zero_or_one(self) -> bool:
        return self.values in (("0", "1"), ("1", "0"))


def unquoted(token: str) -> str:
    """Remove the quotes around a value. A backslash is an escape only inside quotes."""
    if token[:1] not in ("'", '"'):
        return token.strip()
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def read_header(file: TextFile) -> tuple[str, list[Attribute]]:
    """Return the relation and the attributes, and leave the file after `@data`."""
    relation = ""
    attributes = {}
    for line in map(str.strip, file.lines()):
        if not line or line.startswith("%"):
            continue
        declaration = _DECLARATION.match(line)
        keyword, name, rest = declaration.groups() if declaration else ("", "", "")
        if keyword.lower() == "relation":
            relation = f"{unquoted(name)} {rest.partition('%')[0]}" if name[:1] not in "'\"" else unquoted(name)
        elif keyword.lower() == "attribute":
            name = unquoted(name)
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
        return Attribute(name, kind)
    values = []
    at = 1
    spaced = _SPACED_VALUES.match(declared)
    if spaced:
        declared = "{" + ",".join(re.findall(rf"{QUOTED}|\S+", spaced[1])) + "}"
    while match := _NOMINAL_VALUE.match(declared, at):
        if match[1]:
            values.append(unquoted(match[1]))
        at = match.end()
        if match[2] == "}":
            if not values or len(set(values)) < len(values):
                twice = [value for value, count in Counter(values).items() if count > 1]
                raise file.error(
                    f"attribute {name!r} declares {f'twice: {list_first(twice)}' if twice else 'no values'}"
                )
            return Attribute(name, "nominal", tuple(values))
        if not match[2]:  # the list goes on in the next line
            declared = next(file.lines(), "@").strip()
            at = 0
            if declared.startswith("@"):
                break
    raise file.error(f"the values of attribute {name!r} lack a closing quote or brace")


def label_columns(path: Path, relation: str, names: list[str], options: ReadOptions) -> tuple[list[int], bool]:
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
