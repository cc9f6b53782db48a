"""The characters that words are made of. They are Unicode 14's, whichever Python this is."""

from functools import cache
from importlib.resources import files

import numpy as np

from fastbayes._kernels.parsing.words import MARK, SEPARATOR, STEP, Characters
from fastbayes._kernels.support.hashing import scramble
from fastbayes._support.records import frozen


@cache
def characters() -> Characters:
    """Work out each code point's step from the table that `scripts/freeze_unicode.py` wrote."""
    with (files(__package__) / "characters.npz").open("rb") as file, np.load(file) as table:
        kinds = table["kinds"]
        respelled = table["respelled"]
        spellings = table["spellings"]
    letters = (~np.isin(kinds, (SEPARATOR, MARK))).astype(np.uint8)
    addends = np.arange(len(kinds), dtype=np.uint64)
    scramble_all = getattr(scramble, "py_func", scramble)  # as plain Python, it takes a whole array
    addends[kinds == MARK] = scramble_all(addends[kinds == MARK])
    # A spelling is padded with code point 0, which adds nothing.
    totals = np.zeros(len(respelled), np.uint64)
    for parts in spellings:
        totals = totals * STEP ** letters[parts] + addends[parts]
    addends[respelled], letters[respelled] = totals, letters[spellings].sum(axis=0)
    return frozen(Characters(kinds, letters, addends))
