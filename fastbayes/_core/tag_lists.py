"""Lists of tags in Arrow's form, and those that a CSV file or Dask has turned into text."""

import ast
import re
from typing import Any

import numpy as np

from .._kernels.layout import Array
from .rows import offsets_of

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# NumPy leaves the commas out, and Spark and PostgreSQL the quotes.
_ITEM = re.compile(rf"""(?:np\.str_\()?({_QUOTED})\)?|([^\s,](?:[^,]*[^\s,])?)""", re.DOTALL)
IN_BRACKETS = r"(?s)\s*(\[.*\]|\{.*\}|c?\(\s*(['\"].*)?\)|set\(\)|character\(0\))\s*"


def tags_in_brackets(text: str) -> list[str]:
    """Read "['a', 'b']", "['a' 'b']", "[a, b]", "{a,b}", "[1 2]" or R's c("a", "b")."""
    inside = re.sub(r"^(character\(0|set|c)", "", text.strip())[1:-1]
    if re.fullmatch(r"[-\d\s]*", inside):
        return inside.split()
    return [_unquoted(quoted) if quoted else bare for quoted, bare in _ITEM.findall(inside)]


def _unquoted(text: str) -> str:
    if "\\" not in text:
        return text[1:-1]
    try:  # JSON spells a character past U+FFFF as two
        return ast.literal_eval(text.replace("\\/", "/")).encode("utf-16", "surrogatepass").decode("utf-16")
    except (SyntaxError, ValueError):
        return text[1:-1]


def parsed_lists(texts: Any) -> Any:
    """Return an Arrow array of such texts as one of lists. A missing text is an empty list."""
    import pyarrow as pa

    distinct = texts.fill_null("").dictionary_encode()
    lists = pa.array(map(tags_in_brackets, distinct.dictionary.to_pylist()), pa.large_list(pa.large_string()))
    return lists.take(distinct.indices)


def flattened(lists: Any) -> tuple[Array, Any]:
    """Return where each list starts among all their items, and those. A missing list is empty."""
    import pyarrow.compute as pc

    return offsets_of(np.asarray(pc.list_value_length(lists).fill_null(0))), pc.list_flatten(lists)


def lists_of(offsets: Array, items: Any, is_kept: Array | None = None) -> Any:
    """Invert `flattened`, with only some of the items."""
    import pyarrow as pa

    if is_kept is not None:
        offsets, items = offsets_of(is_kept)[offsets], items.filter(is_kept)
    return pa.LargeListArray.from_arrays(offsets, items)
