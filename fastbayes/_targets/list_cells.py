"""Parse lists of tags that a CSV file or Dask has turned into text.

A list with quoted items goes to the JSON or the Python parser, and one of bare words to the CSV parser.
"""

import ast
import csv
import json
import re
import string

import numpy as np
import pyarrow as pa

from fastbayes._support.errors import RowError
from fastbayes._support.types import ArrowArray

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"

# These match whole cells, in Arrow's engine and in Python's.
PLAINLY_A_LIST = (
    rf"""(?s)(?:[\w.]*[\[{{(])+\s*(?:[ub]?{_QUOTED}\s*(?:[,:'"\]}})].*)?)|[\w.]+\([\[{{].*\)"""
    rf"|\({NUMBER},\)|(?:WrappedArray|ArraySeq)\(.*\)|c\({NUMBER}(?:,\s*{NUMBER})*\)"
    r"|\[\s*\]|\{\s*\}|c?\(\s*\)|(?:frozen)?set\(\)|character\(0\)"
)
"""No tag is spelled so."""
MAYBE_A_LIST = rf"(?s)\[.*\]|\{{.*\}}|\({NUMBER}(?:,\s*{NUMBER}){{2,}}\)"
"""Among other cells, "[urgent]" is a tag."""
PAIR_OF_NUMBERS = rf"\({NUMBER},\s*{NUMBER}\)"
HALF_OPEN_INTERVAL = r"\(.*,.*\]|\[.*,.*\)"

_HAS_QUOTED_ITEM = re.compile(
    rf"""(?:[\[{{,]\s*\(?|\w\()[ub]?{_QUOTED}\s*[,:'"\]}})]|^[\w.]+\([\[{{]|^\(['"]""", re.DOTALL
)
_DUCKDB_ITEM = re.compile(r"""'((?:[^'\\]|\\.)*+)'|([^\s\[\]{}(),'"][^\[\]{}(),'"]*+)""", re.DOTALL)
_DUCKDB_LIST = re.compile(rf"\[(?:{_DUCKDB_ITEM.pattern})(?:, (?:{_DUCKDB_ITEM.pattern}))*+\]", re.DOTALL)
_AFTER_STRING = re.compile(rf"({_QUOTED})\s*,?", re.DOTALL)
_BETWEEN_STRINGS = re.compile(r"'(?<![\s\[]')\s+'")
_UNSEPARATED = re.compile(rf"(?:\s*+(?:{NUMBER}|True|False|nan|\.\.\.)(?!\S))*+\s*")  # as NumPy prints numbers
_NO_TAG = re.compile(r"nan|NaN|null|NULL|<NA>|\.\.\.|[\w.]+\(.*|[\[{].*|[^\[]*\].*|.*(?:\||; | -> ).*", re.DOTALL)
_PAIR = re.compile(rf".*(?:: | -> |=>).*|.*[:=](?:{NUMBER}|true|false)", re.DOTALL)
_CONTAINERS = ("set", "frozenset", "array", "np.array")


def parsed_lists(cells: ArrowArray, *, takes_any_word: bool = False) -> ArrowArray:
    """Return an Arrow array of such texts as one of lists of strings. A missing or empty text is an empty list."""
    distinct = cells.fill_null("").dictionary_encode()
    texts = [text.strip() for text in distinct.dictionary.to_pylist()]
    # Python prints a missing item as None. Beside other bare words, it is a word.
    is_none_a_word = any(map(_has_bare_word, texts))
    lists = []
    words: set[str] = set()  # those that have passed the check
    for position, text in enumerate(texts):
        try:
            items, bare = _items(text)
            if not takes_any_word and not words.issuperset(bare):
                _check_words(bare, in_braces=text.startswith("{"), is_none_a_word=is_none_a_word)
                words.update(bare)
        except ValueError as error:
            raise RowError("Y", np.argmax(np.asarray(distinct.indices) == position), str(error)) from None
        lists.append(items)
    return pa.array(lists, pa.large_list(pa.large_string())).take(distinct.indices)


def _has_bare_word(text: str) -> bool:
    return "'" not in text and '"' not in text and bool(re.search(r"[\[{,]\s*(?!None\b)[^\W\d]", text))


def _check_words(items: list[str], *, in_braces: bool, is_none_a_word: bool) -> None:
    for item in items:
        if in_braces and _PAIR.fullmatch(item):
            raise ValueError("a mapping is read only as a value of JSON Lines or Parquet")
        if _NO_TAG.fullmatch(item) or (item == "None" and not is_none_a_word):
            raise ValueError(f"its item {item!r:.40} seems to be no tag; if it is one, give --label-cells tags")


def _items(text: str) -> tuple[list[str], list[str]]:
    """Return all items, and those of them that stand without quotes."""
    if "'" in text or '"' in text or text.endswith(")"):
        items = _json_items(text)
        if items is not None:
            return items, []
        if found := _duckdb_items(text):
            return found
        if _HAS_QUOTED_ITEM.search(text):
            items = _python_items(text)
            if items is not None:
                return items, []
            if not (text.startswith("{") and "'" not in text):  # PostgreSQL quotes only what needs it
                raise ValueError("it is not a whole, flat list of texts or numbers")
    items = _bare_items(text)
    return items, items


def _duckdb_items(text: str) -> tuple[list[str], list[str]] | None:
    """Read [tennis, 'football (college)']: DuckDB quotes only what needs it, and escapes with a backslash."""
    found = _DUCKDB_ITEM.findall(text[1:-1]) if _DUCKDB_LIST.fullmatch(text) else []
    bare = [word for _, word in found if word]
    items = [word or re.sub(r"\\(.)", r"\1", quoted) for quoted, word in found]
    return (items, bare) if bare else None


def _json_items(text: str) -> list[str] | None:
    """Python's and NumPy's usual lists differ from JSON only in quotes and commas, and this parser is far faster."""
    if '"' not in text and "\\" not in text:
        text = (text if "'," in text else _BETWEEN_STRINGS.sub("','", text)).replace("'", '"')
    try:
        items = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return items if isinstance(items, list) and all(isinstance(item, str) for item in items) else None


def _python_items(text: str) -> list[str] | None:
    """Also read R's c("a", "b"), and NumPy's ['a' 'b'], whose strings Python would join for want of commas."""
    try:
        node = ast.parse(_AFTER_STRING.sub(r"\1,", re.sub(r"^c\(", "(", text)), mode="eval").body
        if isinstance(node, ast.Call) and ast.unparse(node.func) in _CONTAINERS and node.args:
            node = node.args[0]
        if not isinstance(node, ast.List | ast.Tuple | ast.Set):
            return None
        items = [ast.literal_eval(item.args[0] if _is_numpy_string(item) else item) for item in node.elts]  # type: ignore[attr-defined]
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
    return list(map(str, items)) if all(isinstance(item, str | int | float) for item in items) else None


def _is_numpy_string(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and len(node.args) == 1 and ast.unparse(node.func) == "np.str_"


def _bare_items(text: str) -> list[str]:
    """Read Spark's [a, b], PostgreSQL's {a,"b c"} and NumPy's [1 2]."""
    if text in ("", "set()", "frozenset()", "character(0)"):
        return []
    text = text.lstrip(string.ascii_letters)  # R's "c", or the name of a class of Spark's
    if text[0] + text[-1] not in ("[]", "{}", "()"):
        raise ValueError("it is not a whole list: is it cut short?")
    inside = text[1:-1]
    if _UNSEPARATED.fullmatch(inside):
        return inside.split()
    escape = "\\" if text.startswith("{") else None
    try:
        (items,) = csv.reader([inside], skipinitialspace=True, strict=True, escapechar=escape)
    except csv.Error:
        raise ValueError("it is no list; a mapping is read only as a value of JSON Lines or Parquet") from None
    return list(filter(None, map(str.strip, items)))
