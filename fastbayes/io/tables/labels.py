"""Make tags, classes or a 0/1 matrix of a table's columns."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._core.rows import one_label_each, to_csr
from ..._core.tag_lists import IN_BRACKETS, flattened, lists_of, parsed_lists
from ..options import TAG_SEPARATOR, ReadOptions
from .cells import NO_NUMBER, CellError, as_strings, as_truths, flags, is_string, matching, stripped

_WHOLE_NUMBER = r"(0|-?[1-9]\d{0,17})([.,]0+)?"  # "007" is a name
_QUOTED_LIST = r"""(?s)c?[\[{(]\s*(['"].*)?[\]})]|character\(0\)"""
_CELLS_TO_JUDGE = 10_000
_NULLS = pa.array(["NA", "NULL"])  # as R and databases write them


class LabelReader:
    """The labels stay of the kind that they first were, or that the model has; so do numbers and texts."""

    def __init__(self, options: ReadOptions, *, has_types: bool, of_texts: bool) -> None:
        self.has_types, self.of_texts = has_types, of_texts
        remembered, self.separator = options.remembered, options.tag_separator
        self.findings = {key: remembered[key] for key in ("label_kind", "is_numbered") if key in remembered}
        self.findings["is_numbered"] = dict(self.findings.get("is_numbered", {}))  # by the column's place in Y
        self.known = remembered.get("tags", ())
        if self.separator is None:
            self.separator = remembered.get("tag_separator")

    def choices(self) -> dict[str, Any]:
        return {} if self.separator is None else {"tag_separator": self.separator}

    def read(self, columns: dict[str, Any]) -> Any:
        (name, cells), *others = columns.items()
        kind = self.findings.get("label_kind")
        if not others and kind != "indicator" and (tags := self._tags(name, cells)) is not None:
            return tags
        if others and self.separator and kind is None:
            raise ValueError(f"tag_separator is for one column of tags, but labels names {len(columns)}")
        if kind == "indicator" or (others and kind is None):
            on = [_zeros_and_ones(name, cells, is_known=kind is not None) for name, cells in columns.items()]
            if all(rows is not None for rows in on):
                self.findings["label_kind"] = "indicator"
                return _indicator(on, len(cells))
        self.findings["label_kind"] = "multidimensional" if others else "single"
        classes = [self._classes(place, *column) for place, column in enumerate(columns.items())]
        return np.column_stack(classes) if others else classes[0]

    def _tags(self, name: str, cells: Any) -> Any:
        """Return lists of tags, or None for a column of classes."""
        kind = self.findings.get("label_kind")
        if pa.types.is_nested(cells.type):
            if not hasattr(cells.type, "value_type") or pa.types.is_nested(cells.type.value_type):
                raise CellError(name, cells, flags(cells.is_valid()), "a list of texts or whole numbers is needed")
            lists = cells.combine_chunks()
        elif is_string(cells) or kind == "tags" or self.separator:
            lists = self._split(name, stripped(as_strings(cells, name), ("", "\\N")))
        else:
            return None
        if lists is None:
            return None
        if kind == "single" and (np.diff(flattened(lists)[0]) != 1).any():
            cause = f"the rows before it have one class each; for tags, fit with --tag-separator {TAG_SEPARATOR!r}"
            raise CellError(name, cells, np.diff(flattened(lists)[0]) != 1, cause, {"label_kind": "tags"})
        self.findings["label_kind"] = kind or "tags"
        offsets, tags = flattened(lists)
        if len(tags) and self.findings["is_numbered"].setdefault(0, not is_string(tags)) == is_string(tags):
            tags = _whole_numbers(tags) if is_string(tags) else tags.cast(pa.large_string())
        if tags is None:
            raise CellError(name, cells, [True], "from here on not all tags are numbers", {"is_numbered": {0: False}})
        return lists_of(offsets, tags)

    def _split(self, name: str, cells: Any) -> Any:
        kind, separator = self.findings.get("label_kind"), self.separator
        if separator == "" and kind != "tags":
            return None
        is_new = ~flags(pc.is_in(cells, pa.array(map(str, self.known), cells.type)))  # a known tag is what it spells
        is_listed = matching(cells, IN_BRACKETS) & is_new
        if 0 < is_listed.sum() < len(cells) - cells.null_count:  # then "[urgent]" is a tag
            is_listed = matching(cells, _QUOTED_LIST)
        has_several = flags(pc.match_substring(cells, separator or TAG_SEPARATOR)).any() or is_listed.any()
        if separator is None and not has_several and kind != "single":
            _refuse_other_separator(name, cells, self.known)
        if not (has_several or kind == "tags" or separator or (self.of_texts and cells.null_count)):
            return None
        if cells.null_count and (matching(cells, r"\d+\.0") & is_new).sum() == len(cells) - cells.null_count:
            cells = pc.utf8_slice_codeunits(cells, 0, -2)  # as pandas writes whole numbers among empty cells
        if nulls := pc.filter(cells, flags(pc.is_in(cells, _NULLS)) & is_new).unique().to_pylist():
            warnings.warn(
                f"{min(nulls)!r} in the column {name!r} is read as a tag; no tags is an empty cell", stacklevel=2
            )
        offsets, tags = flattened(pc.split_pattern(cells, separator or TAG_SEPARATOR))
        tags = pc.utf8_trim_whitespace(tags)
        lists = lists_of(offsets, tags, flags(pc.not_equal(tags, "")))
        return (
            pc.if_else(is_listed, parsed_lists(pc.if_else(is_listed, cells, "")), lists) if is_listed.any() else lists
        )

    def _classes(self, place: int, name: str, cells: Any) -> Any:
        is_numbered = self.findings["is_numbered"]
        if cells.null_count == len(cells) or is_string(cells) or is_numbered.get(place) is False:
            texts = as_strings(cells, name) if self.has_types else stripped(as_strings(cells, name))
            may_be_numbers = is_numbered.get(place, not self.has_types)
            if may_be_numbers and (numbers := _whole_numbers(texts)) is None and place in is_numbered:
                findings = {"is_numbered": {place: False}}
                raise CellError(name, texts, ~matching(texts, _WHOLE_NUMBER), "the classes are numbers", findings)
            cells = numbers if may_be_numbers and numbers is not None else texts
        if cells.null_count:
            cause = f"every row needs a class; if these are tags, give --tag-separator {TAG_SEPARATOR!r}"
            raise CellError(name, cells, flags(cells.is_null()), cause)
        is_numbered[place] = not is_string(cells)
        return cells.to_numpy(zero_copy_only=False)


def _whole_numbers(texts: Any) -> Any:
    """Return strings as integers or booleans if they all spell such; else None."""
    if matching(texts, _WHOLE_NUMBER).sum() < len(texts) - texts.null_count:
        return as_truths(texts)
    return pc.replace_substring_regex(texts, r"[.,]0+$", "").cast(pa.int64())


def _zeros_and_ones(name: str, cells: Any, *, is_known: bool) -> Any:
    """Return the rows that hold 1, or None if the column holds more than 0 and 1."""
    distinct = as_strings(cells, name).dictionary_encode(null_encoding="encode")
    values, which = stripped(distinct.dictionary, NO_NUMBER), np.asarray(distinct.indices)
    is_on, is_empty = matching(values, r"(?i)1([.,]0+)?|t|true"), flags(values.is_null())
    if (is_other := ~(is_on | is_empty | matching(values, r"(?i)0([.,]0+)?|f|false"))).any():
        if is_known:
            raise CellError(name, cells, is_other[which], "the labels are 0 or 1", {"label_kind": "multidimensional"})
        return None
    if is_empty.any():
        raise CellError(name, cells, is_empty[which], "a label is 0 or 1")
    return np.flatnonzero(is_on[which])


def _indicator(rows_by_label: list[Any], n_rows: int) -> Any:
    members = one_label_each(np.concatenate(rows_by_label), n_rows)
    members = members._replace(indptr=np.cumsum([0, *map(len, rows_by_label)]))
    return to_csr(members).T.tocsr().astype(np.int64)


def _refuse_other_separator(name: str, cells: Any, known: Any) -> None:
    """Cells such as "a,b" and "a,c" may be two classes, or three tags."""
    known, distinct = set(known), set(cells.drop_null().unique()[:_CELLS_TO_JUDGE].to_pylist())
    for separator in ",; ":
        split = {cell: set(map(str.strip, cell.split(separator))) - {""} for cell in distinct - known}
        uses = Counter(part for parts in (*split.values(), known) for part in parts)
        for cell, parts in sorted(split.items()):
            # Names of classes share words too, so a space counts only between what also stands alone.
            stand_alone = all(part in distinct or part in known for part in parts)
            if len(parts) > 1 and (stand_alone if separator == " " else any(uses[part] > 1 for part in parts)):
                cause = (
                    f"give --tag-separator {separator!r} if these are tags, or --tag-separator '' if it is one class"
                )
                raise CellError(name, cells, flags(pc.equal(cells, cell)), cause)
