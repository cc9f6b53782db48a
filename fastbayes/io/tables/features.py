"""Make numbers and categories of a table's columns."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._kernels.layout import Array
from ..options import ReadOptions
from .cells import NO_CATEGORY, NO_NUMBER, CellError, as_strings, as_truths, flags, is_string, matching, stripped

_GROUPING = {".": ",", ",": "."}
_MOST_CATEGORIES_AMONG_NUMBERS = 32


def _number(decimal: str) -> str:
    whole = rf"(\d+|[1-9]\d?\d?([{_GROUPING[decimal]} \x{{a0}}\x{{202f}}]\d\d\d)+)"
    return rf"[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?"


class FeatureReader:
    """A column stays what it first was, numeric or nominal, or what the model knows it as."""

    def __init__(self, options: ReadOptions, *, has_types: bool) -> None:
        self.decimal, self.has_types = options.decimal, has_types
        self.usual_decimal = options.remembered.get("decimal")  # settles a doubt
        self.is_nominal: dict[str, bool] = dict(options.remembered.get("is_nominal", {}))

    def findings(self) -> dict[str, Any]:
        return {"is_nominal": self.is_nominal} | self.choices()

    def choices(self) -> dict[str, Any]:
        return {"decimal": self.decimal} if self.decimal else {}

    def read(self, columns: dict[str, Any], n_rows: int) -> Any:
        """Return an array if all columns are numbers, else a pandas dataframe."""
        if self.decimal is None and not self.has_types:
            not_nominal = {name: cells for name, cells in columns.items() if not self.is_nominal.get(name)}
            self.decimal = _decimal_in(not_nominal, self.usual_decimal)
        converted = {name: self._converted(name, cells) for name, cells in columns.items()}
        if any(cells.type != pa.float64() for cells in converted.values()):
            return pa.table(converted).to_pandas()
        X = np.empty((n_rows, len(columns)), order="F")
        for position, cells in enumerate(converted.values()):
            X[:, position] = cells.to_numpy(zero_copy_only=False)
        return X

    def _converted(self, name: str, cells: Any) -> Any:
        kind, is_nominal = cells.type, self.is_nominal.get(name)
        if pa.types.is_temporal(kind) or (pa.types.is_boolean(kind) and not is_nominal):
            return cells
        if not is_nominal and (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_null(kind)):
            return cells.cast(pa.float64(), safe=False)
        is_declared, cells = self.has_types and is_string(cells), as_strings(cells, name)
        if not is_nominal and not (is_declared and is_nominal is None):
            values = self._numbers(name, stripped(cells, NO_NUMBER))
            if values is not None:
                self.is_nominal[name] = False
                return values
        self.is_nominal[name] = True
        return cells if self.has_types else stripped(cells, NO_CATEGORY)

    def _numbers(self, name: str, cells: Any) -> Any:
        """Return numbers or booleans, or None for a column that is found to be nominal."""
        decimal = self.decimal or "."
        if decimal == ".":
            with suppress(pa.ArrowInvalid):
                return cells.cast(pa.float64())
        if (truths := as_truths(cells)) is not None:
            return truths
        is_number = matching(cells, _number(decimal))
        if not (is_other := ~is_number & flags(cells.is_valid())).any():
            digits = pc.replace_substring_regex(cells, rf"[^-+\deE{decimal}]", "")
            return pc.replace_substring(digits, decimal, ".").cast(pa.float64())
        if not _are_categories(cells, is_number, is_other):
            cause = f"its other cells are numbers with the decimal mark {decimal!r} (--decimal); a missing one is empty"
            raise CellError(name, cells, is_other, cause)
        if name in self.is_nominal:
            findings = {"is_nominal": {name: True}}
            raise CellError(name, cells, is_other, "it was taken to hold numbers", findings)
        if is_number.any():
            other = cells[int(is_other.argmax())].as_py()
            warnings.warn(f"the column {name!r} is read as categories, as it has {other!r:.40}", stacklevel=2)
        return None


def _are_categories(cells: Any, is_number: Array, is_other: Array) -> bool:
    """Tell "2, 3, 5more" from measurements with a stray cell."""
    numbers = cells.filter(is_number).unique()
    are_measured = len(numbers) > _MOST_CATEGORIES_AMONG_NUMBERS or matching(numbers, r".*[.,].*").any()
    return not (are_measured and is_number.sum() >= is_other.sum())


def _decimal_in(columns: dict[str, Any], usual: str | None) -> str | None:
    """Return the decimal mark, if the numbers show it. One such as 1,234 does not."""
    if usual != "," and not any(flags(pc.match_substring(cells, ",")).any() for cells in columns.values()):
        return None
    marks, doubt = set(), None
    for name, padded in columns.items():
        cells = stripped(padded, NO_NUMBER)
        by_point, by_comma = matching(cells, _number(".")), matching(cells, _number(","))
        if 2 * (by_point | by_comma).sum() < len(cells) - cells.null_count:
            continue
        marks |= {mark for mark, only in {".": by_point > by_comma, ",": by_comma > by_point}.items() if only.any()}
        if not doubt and (has_comma := (by_point | by_comma) & flags(pc.match_substring(cells, ","))).any():
            doubt = CellError(name, cells, has_comma, "say whether the decimal mark is ',' or '.' (--decimal)")
    if doubt and (len(marks) > 1 or not (marks or usual)):
        raise doubt
    return marks.pop() if marks else usual
