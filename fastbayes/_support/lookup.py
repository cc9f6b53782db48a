"""Find the positions of values in an array of labels, categories or column names."""

import unicodedata
from collections import Counter
from itertools import filterfalse
from typing import TypeVar, cast

import numpy as np

from fastbayes._kernels.support.types import Array

Value = TypeVar("Value")


def find(values: Array, among: Array) -> Array:
    """Return the position of each value in `among`, or -1."""
    positions = dict(zip(among.tolist(), range(len(among)), strict=True))
    return np.fromiter(map(positions.get, values.tolist(), [-1] * len(values)), np.int64, len(values))


def find_in_sorted(values: Array, among: Array) -> Array:
    """As `find`, but a few values cost no pass over the others."""
    is_few = 0 < 16 * len(values) < len(among)
    if not is_few or isinstance(values[0], str) != isinstance(among[0], str):
        return find(values, among)
    positions = np.minimum(np.searchsorted(among, values), len(among) - 1)
    return np.where(among[positions] == values, positions, -1)


def find_named(values: Array, among: Array) -> Array:
    """As `find`, but a text that is not there is also sought in its other Unicode spellings."""
    positions = find(values, among)
    missed = np.flatnonzero(positions < 0)
    if len(missed) and (decomposed_among(values[missed]) or decomposed_among(among)):
        positions[missed] = find(all_composed(values[missed]), all_composed(among))
    return positions


def composed(value: Value) -> Value:
    """Return a text in Unicode's form NFC, in which an accented letter is one character; any other value as it is."""
    return cast(Value, unicodedata.normalize("NFC", value)) if isinstance(value, str) else value


def all_composed(values: Array) -> Array:
    return np.fromiter(map(composed, values.tolist()), object, len(values))


def decomposed_among(values: Array) -> list[str]:
    """Return the texts that are not in the form NFC."""
    texts = [value for value in values.tolist() if isinstance(value, str)] if values.dtype.kind in "UO" else []
    return [text for text in filterfalse(str.isascii, texts) if not unicodedata.is_normalized("NFC", text)]


def with_twins_composed(values: Array) -> Array:
    """Compose the twins: texts that differ only in their Unicode spelling. If there are none, return the same array."""
    forms = {text: composed(text) for text in decomposed_among(values)}
    if not forms:
        return values
    n_spellings = Counter(forms.values()) + Counter(set(forms.values()).intersection(values.tolist()))
    twins = {text: form for text, form in forms.items() if n_spellings[form] > 1}
    return np.fromiter((twins.get(value, value) for value in values.tolist()), object) if twins else values
