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
SHARP = np.uint64(ord("#"))
PLUS = np.uint64(ord("+"))
SMALL_I = ord("i")
DOT_ABOVE = 0x307
_POWERS = STEP ** np.arange(4, dtype=np.uint64)
_EMPTY = np.uint32(0xFFFFFFFF)


class Characters(NamedTuple):
    """What each code point does to a word."""

    kinds: Array  # uint8
    letters: Array  # uint8: how many it is spelled with, from 0 to 3
    addends: Array  # uint64
    ends_in_i: Array  # bool: whether its last letter is an i, which a dot above does not change


class TermRules(NamedTuple):
    """The hasher's settings."""

    all_tokens: bool  # single letters, C# and C++ are words too
    pairs: bool  # two SINGLEs that touch are one more word. Each has three bytes, so words are never more than bytes.
    ngrams: int
    subwords: int  # 0 for none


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
def _point_at(text: Array, at: int, n_points: int) -> tuple[int, int]:
    point = np.int64(text[np.uint64(at)]) if at < len(text) else 0
    return decoded(text, at, n_points) if point >= 0x80 else (point, at + 1)


@helper
def _unit_at(text: Array, at: int, characters: Characters) -> tuple[int, int]:
    """Return the sum of a character and the accents after it, and where they end."""
    point, end = _point_at(text, at, len(characters.kinds))
    unit = characters.addends[point]
    while True:
        point, after = _point_at(text, end, len(characters.kinds))
        if characters.kinds[point] != MARK:
            return unit, end
        unit += characters.addends[point]
        end = after


@helper
def _with_signs(total: int, length: int, text: Array, at: int, characters: Characters) -> int:
    """Return the sum of a word that ends at `at`, with the signs of C++ or C# if they follow."""
    first, end = _unit_at(text, at, characters)
    if first == PLUS and _unit_at(text, end, characters)[0] == PLUS:
        return (total * STEP + PLUS) * STEP + PLUS
    return total * STEP + SHARP if first == SHARP and length == 1 else total


@helper
def _follows_i(text: Array, at: int, last_dropped: int, last_seen: int, characters: Characters) -> bool:
    """Return whether the last letter before the dot at `at` is an i. The search ends at the dot that was seen last."""
    for start in range(at - 1, last_seen, -1):
        if text[start] & 0xC0 != 0x80:  # a character starts here
            point, _ = _point_at(text, start, len(characters.kinds))
            if characters.kinds[point] != MARK:
                return characters.ends_in_i[point]
    return last_dropped == last_seen >= 0


@helper
def _find_words(text: Array, characters: Characters, rules: TermRules, hashes: Array) -> int:
    """Write each word's hash. Return the number of words."""
    n_words = at = length = 0
    shortest = 1 if rules.all_tokens else 2
    total = before = np.uint64(0)
    is_open = False  # an open word takes more letters
    n_singles = 0  # that touch each other, up to the present word
    last_dropped = last_seen = -1  # of the dots above
    while at <= len(text):
        point = np.int64(text[np.uint64(at)]) if at < len(text) else 0
        end = at + 1
        if point >= 0x80:
            point, end = decoded(text, at, len(characters.kinds))
            if point == DOT_ABOVE and rules.all_tokens:  # Turkish İ becomes i
                is_dropped = _follows_i(text, at, last_dropped, last_seen, characters)
                last_seen = at
                if is_dropped:
                    last_dropped = at
                    at = end
                    continue
        kind = characters.kinds[np.uint64(point)]
        letters = characters.letters[np.uint64(point)]
        addend = characters.addends[np.uint64(point)]
        if kind != MARK and not (kind == LETTER and is_open):
            if (addend == PLUS) | (addend == SHARP) | (kind == SINGLE) | (n_singles > 0):  # all of which are rare
                if is_open and rules.all_tokens:
                    total = _with_signs(total, length, text, at, characters)
                if n_singles > 1 and rules.pairs:
                    hashes[np.uint64(n_words)] = scramble(before * STEP + total)
                    n_words += 1
                n_singles = (n_singles + 1) * (kind == SINGLE)
                before = total
            hashes[np.uint64(n_words)] = scramble(total)
            n_words += length >= shortest
            total = np.uint64(0)
            length = np.int64(kind == SINGLE)
            is_open = kind == LETTER
        total = total * _POWERS[letters] + addend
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
    text: Array, offsets: Array, characters: Characters, rules: TermRules, hashes: Array, slots: Array, out: CSR
) -> None:
    """Fill `out` with a row for each range of `offsets`.

    `out` and `hashes` have room for one more entry than there can be, in all rows and in one.
    `slots` (2, n) has three times the room of `hashes`.
    """
    cleared = 0
    for row in range(len(offsets) - 1):
        n_words = _find_words(text[offsets[row] : offsets[row + 1]], characters, rules, hashes)
        size = add_runs(hashes, n_words, rules.ngrams)
        cleared = clear_slots(slots, cleared, size)
        out.indptr[row + 1] = count_columns(hashes[:size], slots, out, out.indptr[row])
