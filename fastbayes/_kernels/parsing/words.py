"""Find the words of UTF-8 texts, and count them in hashed columns. The hash is part of the model format.

A word's sum starts at 0. A letter multiplies it by `STEP` and adds its code point; an accent only adds a number of its
own. So the order of a letter's accents does not matter, and a composed character is one step that does all its parts'.

Reading a byte at a time is bound by the branch at each word's end. So a text is first cut into *pieces* at its plain
ASCII separators, a cache line at a time. A short piece of ASCII letters and digits is hashed in one vector step.
"""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.support.hashing import scramble
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.simd import count_higher, count_ones, mask_above, trailing_zeros, weigh_bytes
from fastbayes._kernels.support.types import BLOCK, CACHE_LINE, CSR, Array

SEPARATOR, LETTER, SINGLE, MARK = range(4)  # a SINGLE is a word by itself; a MARK belongs to what stands before it
STEP = np.uint64(0xD1342543DE82EF95)
SHARP = np.uint64(ord("#"))
PLUS = np.uint64(ord("+"))
SMALL_I = ord("i")
DOT_ABOVE = 0x307
_POWERS = STEP ** np.arange(4, dtype=np.uint64)
_ONE = np.uint64(1)
# The factors of the letters of a word that ends where the zeros begin.
_FACTORS = np.r_[STEP ** np.arange(2 * BLOCK, dtype=np.uint64)[::-1], np.zeros(BLOCK, np.uint64)]
_LOWER_CASE = np.uint8(0x20)  # digits have this bit already
_EDGES_AT_ONCE = 24
_MOST_RANKED = 512  # with more terms in a row, comparing each with all is slower than a table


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
def _between(text: Array, at: int, low: int, high: int) -> int:
    """Return a bit for each byte of a cache line: whether it lies from `low` to `high`."""
    return mask_above(text, at, np.uint8(low - 1)) & ~mask_above(text, at, np.uint8(high))


@helper
def _plain_letters(text: Array, at: int) -> int:
    return _between(text, at, 0x30, 0x39) | _between(text, at, 0x41, 0x5A) | _between(text, at, 0x61, 0x7A)


@helper
def _cut_into_pieces(text: Array, start: int, stop: int, edges: Array) -> int:
    """Write where each piece starts and where it ends. Return the number of pieces."""
    size = carry = np.uint64(0)
    for at in range(start, stop + 1, CACHE_LINE):
        signs = _between(text, at, SHARP, SHARP) | _between(text, at, PLUS, PLUS)
        is_inside = _plain_letters(text, at) | signs | mask_above(text, at, np.uint8(0x7F))
        if stop - at < CACHE_LINE:
            is_inside &= (_ONE << np.uint64(stop - at)) - _ONE
        changes = is_inside ^ (is_inside << _ONE | carry)
        carry = is_inside >> np.uint64(CACHE_LINE - 1)
        n_changes = count_ones(changes)
        for first in range(0, np.int64(n_changes), _EDGES_AT_ONCE):  # so that the loop's end is seldom mispredicted
            for i in range(_EDGES_AT_ONCE):
                edges[size + np.uint64(first + i)] = np.uint64(at - start) + trailing_zeros(changes)
                changes &= changes - _ONE
        size += n_changes
    return np.int64(size >> _ONE)


@helper
def _find_words_by_pieces(
    text: Array, start: int, stop: int, characters: Characters, rules: TermRules, edges: Array, hashes: Array
) -> int:
    """As `_find_words`, for a range of `text` after which a cache line can be read."""
    n_words = 0
    shortest = 1 if rules.all_tokens else 2
    for piece in range(_cut_into_pieces(text, start, stop, edges)):
        first = start + edges[np.uint64(2 * piece)]
        length = start + edges[np.uint64(2 * piece + 1)] - first
        if length <= 2 * BLOCK and trailing_zeros(~_plain_letters(text, first)) >= np.uint64(length):
            total = weigh_bytes(text, first, _LOWER_CASE, _FACTORS, 2 * BLOCK - length)
            if length > BLOCK:
                total += weigh_bytes(text, first + BLOCK, _LOWER_CASE, _FACTORS, 3 * BLOCK - length)
            hashes[np.uint64(n_words)] = scramble(total)
            n_words += length >= shortest
        else:
            n_words += _find_words(text[first : first + length], characters, rules, hashes[n_words:])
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
def _place_by_rank(hashes: Array, slots: Array, width: int) -> int:
    """A column's slot is the number of terms that are not above it. Counting them takes no branch."""
    columns, counts, keys, n_higher = slots[0], slots[1], slots[2], slots[3]
    size = len(hashes)
    for i in range(size):
        keys[i] = scaled(hashes[i], width)
    for start in range(0, size, 2 * BLOCK):
        count_higher(keys, size, start, n_higher)
    for i in range(size):
        slot = np.uint64(size - 1 - n_higher[i])
        columns[slot] = keys[i]
        counts[slot] += 1
    return size


@helper
def _place_by_hash(hashes: Array, slots: Array, width: int) -> int:
    """Hashes are spread evenly, so a table that keeps their order sorts them in linear time."""
    columns, counts = slots[0], slots[1]
    last = np.uint64(0)
    per_column = (np.uint64(2 * len(hashes)) << np.uint64(32)) // np.uint64(width)
    for word in hashes:
        column = np.uint32(scaled(word, width))
        count = np.uint32(1)
        slot = column * per_column >> np.uint64(32)
        while (counts[slot] != 0) & (columns[slot] != column):
            if columns[slot] > column:
                columns[slot], counts[slot], column, count = column, count, columns[slot], counts[slot]
            slot += _ONE
        columns[slot], counts[slot], last = column, counts[slot] + count, max(last, slot)
    return np.int64(last) + 1


@helper
def count_columns(hashes: Array, slots: Array, out: CSR, size: int) -> int:
    """Append a row's columns, in order, with their counts. Return the new size of `out`.

    `slots` has four rows: columns; counts, which are zero before and after; and two of working memory.
    """
    if len(hashes) <= _MOST_RANKED:
        n_slots = _place_by_rank(hashes, slots, out.n_columns)
    else:
        n_slots = _place_by_hash(hashes, slots, out.n_columns)
    columns, counts = slots[0], slots[1]
    for slot in range(n_slots):
        out.indices[np.uint64(size)], out.values[np.uint64(size)] = columns[slot], counts[slot]
        size += counts[slot] != 0
        counts[slot] = 0
    return size


@kernel
def count_words(
    text: Array, offsets: Array, characters: Characters, rules: TermRules, hashes: Array, slots: Array, out: CSR
) -> None:
    """Fill `out` with a row for each range of `offsets`.

    `out` and `hashes` have room for one more entry than there can be, in all rows and in one.
    `slots` (4, n) is zero, and has three times the room of `hashes`, and two lines more.
    """
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        if stop + CACHE_LINE <= len(text):
            n_words = _find_words_by_pieces(text, start, stop, characters, rules, slots[2], hashes)
        else:
            n_words = _find_words(text[start:stop], characters, rules, hashes)
        size = add_runs(hashes, n_words, rules.ngrams)
        out.indptr[row + 1] = count_columns(hashes[:size], slots, out, out.indptr[row])
