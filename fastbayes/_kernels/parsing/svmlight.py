"""Parse lines of `label,label index:value index:value  # comment`."""

import numpy as np

from fastbayes._kernels.parsing.numerals import (
    COMMA,
    NEWLINE,
    byte_at,
    end_of_line,
    is_blank,
    read_index,
    read_number,
    skip_blanks,
)
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import Array, ParsedRows, ParseResult

BAD_LABEL = 1
BAD_PAIR = 2
BAD_INDEX = 3
_HASH, _COLON, _Q, _I, _D = b"#:qid"


@helper
def _ends_row(byte: int) -> bool:
    return (byte == NEWLINE) | (byte == _HASH)


@helper
def _has_colon(text: Array, at: int) -> bool:
    while not (is_blank(byte_at(text, at)) or _ends_row(byte_at(text, at))):
        if byte_at(text, at) == _COLON:
            return True
        at += 1
    return False


@helper
def _skip_query_id(text: Array, at: int) -> int:
    if text[at] == _Q and text[at + 1] == _I and text[at + 2] == _D and text[at + 3] == _COLON:
        return skip_blanks(text, read_index(text, at + 4)[1])
    return at


@kernel
def parse_svmlight(text: Array, base: int, out: ParsedRows) -> ParseResult:
    """Fill `out`. The labels go into `out.labels.values` as written; `base` is taken off each feature's index."""
    features = out.features
    labels = out.labels
    at = 0
    line = 0
    n_rows = 0
    n_features = np.uint64(0)
    n_labels = 0
    while at < len(text):
        at = skip_blanks(text, at)
        if text[at] != _HASH:
            while not (_ends_row(byte_at(text, at)) or _has_colon(text, at)):
                label, end = read_number(text, at)
                if end == at or not (is_blank(text[end]) or text[end] == COMMA or _ends_row(text[end])):
                    return n_rows, BAD_LABEL, at, 0
                labels.indices[n_labels] = 0
                labels.values[n_labels] = label
                n_labels += 1
                at = skip_blanks(text, end)
                if text[at] != COMMA:
                    break
                at = skip_blanks(text, at + 1)
            at = _skip_query_id(text, at)
            while not _ends_row(byte_at(text, at)):
                index, colon = read_index(text, at)
                if colon == at or byte_at(text, colon) != _COLON:
                    return n_rows, BAD_PAIR, at, 0
                value, end = read_number(text, colon + 1)
                if end == colon + 1 or not (is_blank(byte_at(text, end)) | _ends_row(byte_at(text, end))):
                    return n_rows, BAD_PAIR, at, 0
                if not 0 <= index - base < features.n_columns:
                    return n_rows, BAD_INDEX, at, 0
                features.indices[n_features] = index - base
                features.values[n_features] = value
                n_features += np.uint64(1)
                at = skip_blanks(text, end)
            out.lines[n_rows] = line
            n_rows += 1
            features.indptr[n_rows] = n_features
            labels.indptr[n_rows] = n_labels
        at = end_of_line(text, at) + 1
        line += 1
    return n_rows, 0, at, 0
