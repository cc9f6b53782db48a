"""Find a text's terms under any settings: its words, runs of words, and subwords. The hash is part of the model format.

A text is first spelled out as *units*: case-folded characters, each with its accents added in. Words hash as in
`words.py`, which is several times as fast but serves neither subwords nor `tokens="all"`.
"""

from typing import NamedTuple

import numpy as np

from fastbayes._kernels.parsing.words import (
    DOT_ABOVE,
    LETTER,
    MARK,
    PLUS,
    SEPARATOR,
    SHARP,
    SINGLE,
    SMALL_I,
    STEP,
    TermRules,
    add_runs,
    count_columns,
    decoded,
    scaled,
)
from fastbayes._kernels.support.hashing import scramble
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import CSR, Array

_WORD_START = np.uint64(ord("<"))
_WORD_END = np.uint64(ord(">"))
_SUBWORD = np.uint64(0x9FB21C651E98DF25)  # sets a subword apart from the word that is spelled the same


class Spelling(NamedTuple):
    """Code point c is spelled `points[starts[c] : starts[c + 1]]`. That has no more units than c has bytes."""

    starts: Array  # uint32
    points: Array  # uint32
    kinds: Array  # uint8: the kind of each of `points`


class TermScratch(NamedTuple):
    """One thread's working memory. The first three have room for the longest text's bytes, and three more."""

    units: Array  # uint64
    kinds: Array  # uint8
    words: Array  # int64 (n, 2): each word's first unit, and the one after its last
    hashes: Array  # uint64: words, then runs of words, then subwords


class Terms(NamedTuple):
    """Each term of some texts, and the word or run of words that it is credited to."""

    indptr: Array  # int64: the terms of each text
    columns: Array  # uint32
    keys: Array  # uint64: the hash of that word or run
    first_words: Array  # int64: the row of `places` at which it starts
    n_words: Array  # uint8: its length
    places: Array  # int64 (words, 2): the bytes that each word lies in


@helper
def _spell(text: Array, spelling: Spelling, rules: TermRules, scratch: TermScratch, origins: Array | None) -> int:
    """Write the units, between separators, and the byte at which each starts. Return the last separator's place."""
    units = scratch.units
    kinds = scratch.kinds
    units[0] = 0
    kinds[0] = SEPARATOR
    size = 1
    at = base = 0
    while at < len(text):
        point = np.int64(text[np.uint64(at)])
        end = at + 1
        if point >= 0x80:
            point, end = decoded(text, at, len(spelling.starts) - 1)
        for part in range(spelling.starts[np.uint64(point)], spelling.starts[np.uint64(point + 1)]):
            spelled = np.int64(spelling.points[part])
            if spelling.kinds[part] != MARK:
                units[np.uint64(size)] = spelled
                kinds[np.uint64(size)] = spelling.kinds[part]
                if origins is not None:
                    origins[size] = at
                size += 1
                base = spelled
            elif not (rules.all_tokens and spelled == DOT_ABOVE and base == SMALL_I):  # Turkish İ becomes i
                units[size - 1] += scramble(spelled)
        at = end
    for padding in range(size, size + 2):
        units[padding] = 0
        kinds[padding] = SEPARATOR
    if origins is not None:
        origins[size] = len(text)
    return size


@helper
def _find_words(n_units: int, rules: TermRules, scratch: TermScratch) -> int:
    """List the words, and return their number."""
    units = scratch.units
    n_words = 0
    stop = 1
    while stop < n_units:
        start = stop
        stop += 1
        kind = scratch.kinds[np.uint64(start)]
        if kind == LETTER:
            while scratch.kinds[np.uint64(stop)] == LETTER:
                stop += 1
            if rules.all_tokens and units[stop] == PLUS and units[stop + 1] == PLUS:  # C++
                stop += 2
            elif rules.all_tokens and units[stop] == SHARP and stop == start + 1:  # C#
                stop += 1
        if kind == SINGLE or (kind == LETTER and (rules.all_tokens or stop > start + 1)):
            scratch.words[n_words, 0] = start
            scratch.words[n_words, 1] = stop
            n_words += 1
        if rules.pairs and kind == SINGLE and scratch.kinds[np.uint64(stop)] == SINGLE:
            scratch.words[n_words, 0] = start
            scratch.words[n_words, 1] = stop + 1
            n_words += 1
    return n_words


@helper
def _add_subwords(word: Array, length: int, hashes: Array, size: int) -> int:
    """Append the hash of each run of `length` units in <word>, by a rolling hash. Return the new size of `hashes`."""
    if len(word) + 2 < length:
        return size
    total = _WORD_START
    leading = np.uint64(1)  # what the run's first unit is multiplied by
    for i in range(length - 1):
        total = total * STEP + (word[i] if i < len(word) else _WORD_END)
        leading *= STEP
    hashes[size] = scramble(total + _SUBWORD)
    leaving = _WORD_START
    for first in range(len(word) + 2 - length):
        last = first + length - 1
        total = (total - leaving * leading) * STEP + (word[np.uint64(last)] if last < len(word) else _WORD_END)
        leaving = word[np.uint64(first)]
        hashes[np.uint64(size + first + 1)] = scramble(total + _SUBWORD)
    return size + len(word) + 3 - length


@helper
def _hash_terms(n_words: int, rules: TermRules, scratch: TermScratch) -> int:
    """Write the hashes of all terms, and return their number."""
    for i in range(n_words):
        total = np.uint64(0)
        for unit in scratch.units[scratch.words[i, 0] : scratch.words[i, 1]]:
            total = total * STEP + unit
        scratch.hashes[i] = scramble(total)
    size = add_runs(scratch.hashes, n_words, rules.ngrams)
    for i in range(n_words if rules.subwords else 0):
        word = scratch.units[scratch.words[i, 0] : scratch.words[i, 1]]
        size = _add_subwords(word, rules.subwords, scratch.hashes, size)
    return size


@kernel
def count_terms(
    text: Array, offsets: Array, spelling: Spelling, rules: TermRules, scratch: TermScratch, slots: Array, out: CSR
) -> None:
    """As `count_words`. A text has no more subwords than bytes."""
    for row in range(len(offsets) - 1):
        n_units = _spell(text[offsets[row] : offsets[row + 1]], spelling, rules, scratch, None)
        size = _hash_terms(_find_words(n_units, rules, scratch), rules, scratch)
        out.indptr[row + 1] = count_columns(scratch.hashes[:size], slots, out, out.indptr[row])


@helper
def _credit(out: Terms, term: int, key: int, first_word: int, n_words: int) -> None:
    out.keys[term] = key
    out.first_words[term] = first_word
    out.n_words[term] = n_words


@kernel
def list_terms(
    text: Array,
    offsets: Array,
    spelling: Spelling,
    rules: TermRules,
    width: int,
    scratch: TermScratch,
    origins: Array,
    out: Terms,
) -> None:
    """Fill `out` with the terms of each range of `offsets`. `origins` is working memory, as long as the units."""
    hashes = scratch.hashes
    words_before = 0
    for row in range(len(offsets) - 1):
        n_units = _spell(text[offsets[row] : offsets[row + 1]], spelling, rules, scratch, origins)
        n_words = _find_words(n_units, rules, scratch)
        start = out.indptr[row]
        size = _hash_terms(n_words, rules, scratch)
        for i in range(size):
            out.columns[start + i] = scaled(hashes[i], width)
        term = start
        for length in range(1, rules.ngrams + 1):
            for i in range(n_words - length + 1):
                _credit(out, term, hashes[term - start], words_before + i, length)
                term += 1
        for i in range(n_words):
            first, stop = scratch.words[i, 0], scratch.words[i, 1]
            out.places[words_before + i, 0] = offsets[row] + origins[first]
            out.places[words_before + i, 1] = offsets[row] + origins[stop]
            for _ in range(stop - first + 3 - rules.subwords if rules.subwords else 0):
                _credit(out, term, hashes[i], words_before + i, 1)
                term += 1
        out.indptr[row + 1] = term
        words_before += n_words
