"""Find the words of UTF-8 texts, and count them in hashed columns. The hash is part of the model format.

A word's sum starts at 0. A letter multiplies it by `STEP` and adds its code point; an accent only adds a number of its
own. So the order of a letter's accents does not matter, and a composed character is one step that does all its parts'.

The loop is bound by branches, and not by memory: it reads a byte at a time, and branches at each word's end.
"""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.support.hashing import scramble
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import CSR, Array

SEPARATOR, LETTER, SINGLE, MARK = range(4)  # a SINGLE is a word by itself; a MARK belongs to what stands before it
STEP = np.uint64(0xD1342543DE82EF95)
_POWERS = STEP ** np.arange(4, dtype=np.uint64)
_EMPTY = np.uint32(0xFFFFFFFF)


class Characters(NamedTuple):
    """What each code point does to a word."""

    kinds: Array  # uint8
    letters: Array  # uint8: how many it is spelled with, from 0 to 3
    addends: Array  # uint64


@helper
def decoded(text: Array, at: int, n_points: int) -> tuple[int, int]:
    """Return the character of several bytes at `at`, and where it ends. What is broken or unknown gives 0."""
    lead = np.int64(text[at])
    size = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    if lead < 0xC0 or at + size > len(text):
        return 0, at + 1
    point = lead & (0x7F >> size)
    for i in range(1, size):
        point = point << 6 | (text[at + i] & 0x3F)
    return point if point < n_points else 0, at + size


@helper
def _find_words(text: Array, characters: Characters, hashes: Array) -> int:
    """Write each word's hash. Return the number of words."""
    n_words = at = length = 0
    total, is_open = np.uint64(0), False  # an open word takes more letters
    while at <= len(text):
        point = np.int64(text[np.uint64(at)]) if at < len(text) else 0
        end = at + 1
        if point >= 0x80:
            point, end = decoded(text, at, len(characters.kinds))
        kind = characters.kinds[np.uint64(point)]
        letters = characters.letters[np.uint64(point)]
        if kind != MARK and not (kind == LETTER and is_open):
            hashes[np.uint64(n_words)] = scramble(total)
            n_words += length >= 2
            total = np.uint64(0)
            length = np.int64(kind == SINGLE)
            is_open = kind == LETTER
        total = total * _POWERS[letters] + characters.addends[np.uint64(point)]
        length += letters * (kind != MARK)
        at = end
        while is_open and at < len(text):  # the ASCII letters that go on with a word need less work
            byte = text[np.uint64(at)]
            if byte >= 0x80 or characters.kinds[byte] != LETTER:
                break
            total = total * STEP + characters.addends[byte]
            length += 1
            at += 1
    return n_words


@helper
def add_runs(hashes: Array, n_words: int, ngrams: int) -> int:
    """Append the hashes of the runs of 2 words, then of 3, and so on. Return the number of all hashes."""
    size = n_words
    shorter = 0
    for length in range(2, min(ngrams, n_words) + 1):
        for i in range(n_words - length + 1):
            hashes[size + i] = scramble(hashes[shorter + i] * STEP + hashes[i + length - 1])
        size, shorter = size + n_words - length + 1, size
    return size


@helper
def scaled(word: int, size: int) -> int:
    """Map a hash into 0..size - 1, keeping the order."""
    return (word >> np.uint64(32)) * np.uint64(size) >> np.uint64(32)


@helper
def clear_slots(slots: Array, cleared: int, n_hashes: int) -> int:
    """Clear as many more slots as these hashes need, and return how many are clear. Untouched memory costs nothing."""
    while cleared <= 3 * n_hashes:
        slots[0, cleared] = _EMPTY
        slots[1, cleared] = 0
        cleared += 1
    return cleared


@helper
def count_columns(hashes: Array, slots: Array, out: CSR, size: int) -> int:
    """Append a row's columns, in order, with their counts. Return the new size of `out`.

    Hashes are spread evenly, so a table that keeps their order sorts them in linear time.
    """
    columns = slots[0]
    counts = slots[1]
    n_slots = 2 * len(hashes)
    last = np.uint64(0)
    per_column = (np.uint64(n_slots) << np.uint64(32)) // np.uint64(out.n_columns)
    for word in hashes:
        column = np.uint32(scaled(word, out.n_columns))
        count = np.uint32(1)
        slot = column * per_column >> np.uint64(32)
        while (columns[slot] != _EMPTY) & (columns[slot] != column):
            if columns[slot] > column:
                columns[slot], counts[slot], column, count = column, count, columns[slot], counts[slot]
            slot += np.uint64(1)
        columns[slot], counts[slot], last = column, counts[slot] + count, max(last, slot)
    for slot in range(last + np.uint64(1)):
        out.indices[np.uint64(size)], out.values[np.uint64(size)] = columns[slot], counts[slot]
        size += columns[slot] != _EMPTY
        columns[slot] = _EMPTY
        counts[slot] = 0
    return size


@kernel
def count_words(
    text: Array, offsets: Array, characters: Characters, ngrams: int, hashes: Array, slots: Array, out: CSR
) -> None:
    """Fill `out` with a row for each range of `offsets`.

    A word takes at least two bytes. `out` and `hashes` have room for one more entry than there can be, in all rows and
    in one; `slots` (2, n) has three times the room of `hashes`.
    """
    cleared = 0
    for row in range(len(offsets) - 1):
        n_words = _find_words(text[offsets[row] : offsets[row + 1]], characters, hashes)
        size = add_runs(hashes, n_words, ngrams)
        cleared = clear_slots(slots, cleared, size)
        out.indptr[row + 1] = count_columns(hashes[:size], slots, out, out.indptr[row])
