"""Parse ARFF data lines, dense (`1.5,'a b',?`) or sparse (`{0 1.5, 1 'a b'}`)."""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.parsing.numerals import (
    COMMA,
    NEWLINE,
    SPACE,
    TAB,
    byte_at,
    end_of_line,
    is_blank,
    read_index,
    read_number,
    skip_blanks,
)
from fastbayes._kernels.support.csr import first_at_least
from fastbayes._kernels.support.hashing import FNV_START, add_byte
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import Array, ParsedRows, ParseResult

NUMBER, ZERO_OR_ONE, NOMINAL, TEXT = range(4)
BAD_VALUE, BAD_INDEX, TOO_FEW, TOO_MANY, UNCLOSED = range(1, 6)

_PERCENT, _OPEN, _CLOSE, _MISSING, _QUOTE, _DOUBLE_QUOTE, _BACKSLASH, _N, _T, _R, _RETURN = b"%{}?'\"\\ntr\r"


class Attributes(NamedTuple):
    """The columns that a header declares."""

    kinds: Array
    may_hold_spaces: Array
    places: Array  # p for feature p; ~p for label p
    offsets: Array  # a nominal column's range in the next two
    hashes: Array  # of its declared values, rising
    codes: Array  # the position at which each was declared


@helper
def _ends_row(byte: int) -> bool:
    return (byte == NEWLINE) | (byte == _PERCENT)


@helper
def _ends_value(byte: int) -> bool:
    return is_blank(byte) | (byte == COMMA) | (byte == _CLOSE) | _ends_row(byte)


@helper
def _read_quoted(text: Array, start: int) -> tuple[int, int]:
    state = FNV_START
    at = start + 1
    while text[at] != text[start]:
        byte = byte_at(text, at)
        if byte == _BACKSLASH:
            at += 1
            byte = byte_at(text, at)
            byte = NEWLINE if byte == _N else TAB if byte == _T else _RETURN if byte == _R else byte
        if text[at] == NEWLINE:
            return state, start
        state = add_byte(state, byte)
        at += 1
    return state, at + 1


@helper
def _read_bare(text: Array, start: int, has_spaces: bool) -> tuple[int, int]:
    """Read a value without quotes. It may hold a percent sign that follows no space."""
    state = FNV_START
    running = FNV_START
    end = start
    at = start
    while (
        not _ends_value(text[at]) or (has_spaces and text[at] == SPACE) or (text[at] == _PERCENT and start < at == end)
    ):
        running = add_byte(running, text[at])
        at += 1
        if text[at - 1] != SPACE:
            state = running
            end = at
    return state, end


@helper
def _is_parted_by_spaces(text: Array, start: int) -> bool:
    """Return whether a dense row has neither a comma nor a tab between its values, as Weka allows."""
    at = start
    while text[at] != NEWLINE and text[at] != COMMA and text[at] != TAB:
        is_quoted = (text[at] == _QUOTE or text[at] == _DOUBLE_QUOTE) and (at == start or text[at - 1] == SPACE)
        at = max(at + 1, _read_quoted(text, at)[1]) if is_quoted else at + 1
    return text[at] == NEWLINE


@helper
def _read_value(text: Array, start: int, column: int, attributes: Attributes, has_spaces: bool) -> tuple[float, int]:
    """Return a number, a nominal's code, or 1 + a text's place; and where it ends: `start` if it is no value.

    The place is negated for a text that ends at a space.
    """
    kind = attributes.kinds[column]
    first = byte_at(text, start)
    quoted = (first == _QUOTE) | (first == _DOUBLE_QUOTE)
    if first == _MISSING and _ends_value(text[start + 1]):
        return np.nan, start + 1
    if kind <= ZERO_OR_ONE:
        value, end = read_number(text, start + quoted)
        is_value = end > start + quoted and (not quoted or text[end] == first)
        is_value = is_value and (kind == NUMBER or value == 0 or value == 1)
        end += quoted
    else:
        state, end = _read_quoted(text, start) if quoted else _read_bare(text, start, has_spaces)
        value = start + 1.0 if has_spaces else -start - 1.0
        is_value = True
        if kind == NOMINAL:
            low = attributes.offsets[column]
            high = attributes.offsets[column + 1]
            found = low + first_at_least(attributes.hashes[low:high], state)
            is_value = found < high and attributes.hashes[found] == state
            value = attributes.codes[min(found, high - 1)]
    return value, end if is_value and _ends_value(byte_at(text, end)) else start


@kernel
def parse_arff(text: Array, attributes: Attributes, out: ParsedRows) -> ParseResult:
    """Fill `out` with the values that are not zero."""
    features = out.features
    labels = out.labels
    n_columns = len(attributes.kinds)
    at = 0
    line = 0
    n_rows = 0
    n_features = 0
    n_labels = 0
    while at < len(text):
        at = skip_blanks(text, at)
        if not _ends_row(text[at]):
            sparse = text[at] == _OPEN
            at = skip_blanks(text, at + sparse)
            column = 0
            is_spaced = not sparse and _is_parted_by_spaces(text, at)
            while not (_ends_row(byte_at(text, at)) or (sparse and text[at] == _CLOSE)):
                if sparse:
                    column, end = read_index(text, at)
                    if text[end] == NEWLINE:
                        return n_rows, UNCLOSED, at, 0
                    if end == at or column >= n_columns or not is_blank(text[end]):
                        return n_rows, BAD_INDEX, at, 0
                    at = skip_blanks(text, end)
                elif column == n_columns:
                    return n_rows, TOO_MANY, at, 0
                has_spaces = attributes.may_hold_spaces[column] and (column == n_columns - 1 or not is_spaced)
                value, end = _read_value(text, at, column, attributes, has_spaces)
                if end == at:
                    return n_rows, BAD_VALUE, at, column
                place = attributes.places[column]
                if value != 0 and place >= 0:
                    features.indices[n_features] = place
                    features.values[n_features] = value
                    n_features += 1
                elif value != 0:
                    labels.indices[n_labels] = ~place
                    labels.values[n_labels] = value
                    n_labels += 1
                at = skip_blanks(text, end)
                at = skip_blanks(text, at + (text[at] == COMMA))
                column += 1
            if not sparse and column < n_columns:
                return n_rows, TOO_FEW, at, column
            if sparse and text[at] != _CLOSE:
                return n_rows, UNCLOSED, at, 0
            at = skip_blanks(text, at + sparse)
            if not _ends_row(text[at]):
                return n_rows, TOO_MANY, at, 0
            out.lines[n_rows] = line
            n_rows += 1
            features.indptr[n_rows] = n_features
            labels.indptr[n_rows] = n_labels
        at = end_of_line(text, at) + 1
        line += 1
    return n_rows, 0, at, 0
