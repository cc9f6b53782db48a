"""The characters that words are made of. They are Unicode 14's, whichever Python this is."""

from functools import cache
from importlib.resources import files

import numpy as np

from fastbayes._kernels.parsing.terms import Spelling
from fastbayes._kernels.parsing.words import MARK, SEPARATOR, SMALL_I, STEP, Characters
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import offsets_of
from fastbayes._support.records import frozen
from fastbayes._support.string_hashes import scramble_all

_TABLES = {"words": "characters.npz", "all": "all_characters.npz", "universal": "universal_characters.npz"}
TOKENS = tuple(_TABLES)
# Unicode's blocks of diacritics. The vowel signs of other scripts are no accents.
_ACCENTS = np.r_[0x300:0x370, 0x1AB0:0x1ACF, 0x1DC0:0x1E00, 0xFE20:0xFE30]


def _table(tokens: str, fold_accents: bool) -> tuple[Array, Array, Array]:
    """Read what `scripts/freeze_unicode.py` wrote: all kinds, the respelled code points, and their spellings."""
    with (files(__package__) / _TABLES[tokens]).open("rb") as file, np.load(file) as table:
        kinds, respelled, spellings = table["kinds"], table["respelled"], table["spellings"]
    if not fold_accents:
        return kinds, respelled, spellings
    accents = _ACCENTS[kinds[_ACCENTS] == MARK]
    spellings[np.isin(spellings, accents)] = 0
    spellings = np.take_along_axis(spellings, np.argsort(spellings == 0, axis=0, kind="stable"), axis=0)
    alone = np.setdiff1d(accents, respelled)
    return kinds, np.r_[respelled, alone], np.pad(spellings, ((0, 0), (0, len(alone))))


@cache
def spelling_for(tokens: str, fold_accents: bool = False) -> Spelling:
    """Lay every code point's spelling end to end."""
    kinds, respelled, spellings = _table(tokens, fold_accents)
    lengths = np.ones(len(kinds), np.int64)
    lengths[respelled] = np.count_nonzero(spellings, axis=0)
    starts = offsets_of(lengths)
    points = np.repeat(np.arange(len(kinds), dtype=np.uint32), lengths)
    for place, parts in enumerate(spellings):
        points[starts[respelled[parts > 0]] + place] = parts[parts > 0]
    return frozen(Spelling(starts.astype(np.uint32), points, kinds[points]))


@cache
def characters_for(tokens: str, fold_accents: bool = False) -> Characters:
    """Work out what each code point does to a word's hash."""
    kinds, respelled, spellings = _table(tokens, fold_accents)
    letters = (~np.isin(kinds, (SEPARATOR, MARK))).astype(np.uint8)
    addends = np.arange(len(kinds), dtype=np.uint64)
    addends[kinds == MARK] = scramble_all(addends[kinds == MARK])
    # A spelling is padded with code point 0, which adds nothing.
    totals = np.zeros(len(respelled), np.uint64)
    bases = np.arange(len(kinds), dtype=np.uint32)
    for parts in spellings:
        bases[respelled] = np.where(letters[parts], parts, bases[respelled])
        totals = totals * STEP ** letters[parts] + addends[parts]
    addends[respelled], letters[respelled] = totals, letters[spellings].sum(axis=0)
    return frozen(Characters(kinds, letters, addends, bases == SMALL_I))
