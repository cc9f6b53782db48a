"""The terms of a text under any settings, by regular expressions over Python's own Unicode tables."""

import re
import unicodedata
from collections import Counter

from tests.reference.words import STEP, WORD, hash_of, scramble, stands_alone, words_of

_IGNORED = re.compile("[\u0640\u064b-\u0652\u200e\u200f\u202a-\u202e\U0001f3fb-\U0001f3ff]")


def units_of(text):
    """Each character with the accents that follow it."""
    units = []
    for character in text:
        if not unicodedata.combining(character):
            units.append(character)
        elif units:
            units[-1] += character
    return units


def _kind(unit):
    if stands_alone(unit[0]) or unicodedata.category(unit[0]) == "So":
        return "S"
    if unit[0].isalnum() or unicodedata.category(unit[0]) in ("Mn", "Mc"):
        return "L"
    return unit if unit in ("+", "#") else " "


def all_tokens_of(text):
    folded = _IGNORED.sub("", unicodedata.normalize("NFKD", text)).casefold()
    units = [unit.replace("\u0307", "") if unit[0] == "i" else unit for unit in units_of(folded)]
    kinds = "".join(map(_kind, units))
    return ["".join(units[slice(*found.span())]) for found in re.finditer(r"L+\+\+|L#|L+|S", kinds)]


def universal_tokens_of(text, with_pairs):
    folded = _IGNORED.sub("", unicodedata.normalize("NFKD", text)).casefold().replace("\u0131", "i")
    units = [unit.replace("\u0307", "") if unit[0] == "i" else unit for unit in units_of(folded)]
    kinds = "".join("S" if _is_thai(unit[0]) else _kind(unit) for unit in units)
    spans = [found.span() for found in re.finditer(r"L+\+\+|L#|L+|S", kinds)]
    spans += [(found.start(), found.start() + 2) for found in re.finditer(r"(?=SS)", kinds) if with_pairs]
    return ["".join(units[start:stop]) for start, stop in spans]


def _is_thai(character):
    return unicodedata.name(character, "").startswith("THAI CHARACTER")


def subwords_of(word, length):
    units = ["<", *units_of(word), ">"]
    return ["".join(units[i : i + length]) for i in range(len(units) - length + 1)]


def _hash_of_subword(subword):
    total = 0
    for character in subword:
        point = ord(character)
        total = total + scramble(point) if unicodedata.combining(character) else total * STEP + point
    return scramble((total + 0x9FB21C651E98DF25) % WORD)


def counts_of(text, n_features, ngrams, subwords, tokens):
    if tokens == "universal":
        words = universal_tokens_of(text, with_pairs=ngrams == 1)
    else:
        words = all_tokens_of(text) if tokens == "all" else words_of(text)
    hashes = [hash_of(words[i : i + size]) for size in range(1, ngrams + 1) for i in range(len(words) - size + 1)]
    hashes += [_hash_of_subword(part) for word in words for part in subwords_of(word, subwords)] if subwords else []
    return sorted(Counter((each >> 32) * n_features >> 32 for each in hashes).items())
