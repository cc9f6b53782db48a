"""Words and their hashes, one character at a time, from Python's own Unicode tables."""

import unicodedata
from collections import Counter

STEP, WORD = 0xD1342543DE82EF95, 2**64


def scramble(word):
    word = (word + 0x9E3779B97F4A7C15) % WORD
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % WORD
    word = (word ^ word >> 27) * 0x94D049BB133111EB % WORD
    return word ^ word >> 31


def stands_alone(character):
    return unicodedata.name(character, "").startswith(("CJK", "HIRAGANA", "KATAKANA"))


def words_of(text):
    words = [""]
    for character in unicodedata.normalize("NFD", text):
        if unicodedata.combining(character):
            words[-1] += character if words[-1] else ""
        elif not (character.isalnum() or unicodedata.category(character) in ("Mn", "Mc")):
            words.append("")
        elif stands_alone(character) or (words[-1] and stands_alone(words[-1][0])):
            words.append(character.casefold())
        else:
            words[-1] += character.casefold()
    return [
        word for word in words if sum(not unicodedata.combining(c) for c in word) + any(map(stands_alone, word)) > 1
    ]


def hash_of(words):
    if len(words) > 1:
        return scramble((hash_of(words[:-1]) * STEP + hash_of(words[-1:])) % WORD)
    total = 0
    for character in words[0]:
        point = ord(character)
        total = total + scramble(point) if unicodedata.combining(character) else total * STEP + point
    return scramble(total % WORD)


def counts_of(text, n_features, ngrams):
    words = words_of(text)
    runs = [words[i : i + size] for size in range(1, ngrams + 1) for i in range(len(words) - size + 1)]
    return sorted(Counter((hash_of(run) >> 32) * n_features >> 32 for run in runs).items())
