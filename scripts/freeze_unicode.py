"""Write the character table of `TextHasher` from Python 3.11's Unicode database.

The table is part of the model format, so it is stored rather than taken from whichever Python runs the model.
"""

import unicodedata
from pathlib import Path

import numpy as np

from fastbayes._kernels.parsing.words import LETTER, MARK, SEPARATOR, SINGLE

SIZE = 0x40000  # the planes that hold letters
HAN_AND_KANA = [
    (0x3005, 0x3007),
    (0x3040, 0x30FF),
    (0x31F0, 0x31FF),
    (0x3400, 0x4DBF),
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),
    (0x1AFF0, 0x1B16F),
]
# The soft hyphen, joiners, marks of direction and variation selectors change only how a word is drawn.
INVISIBLE = {0xAD, 0x34F, *range(0x200C, 0x2010), 0x2060, *range(0xFE00, 0xFE10)}


def kind_of(character: str) -> int:
    point, category = ord(character), unicodedata.category(character)
    if unicodedata.combining(character) or point in INVISIBLE:
        return MARK
    if point >= 0x20000:  # set aside for Han
        return SINGLE
    if category[0] not in "LN" and category not in ("Mn", "Mc"):
        return SEPARATOR
    return SINGLE if any(first <= point <= last for first, last in HAN_AND_KANA) else LETTER


def spelling_of(character: str) -> str:
    """Take a character apart, and fold the case of all but its marks."""
    parts = unicodedata.normalize("NFD", character)
    folded = "".join(part if unicodedata.combining(part) else part.casefold() for part in parts)
    return "" if ord(character) in INVISIBLE else unicodedata.normalize("NFD", folded)


if __name__ == "__main__":
    if unicodedata.unidata_version != "14.0.0":
        raise SystemExit(f"this needs Unicode 14.0.0, as in Python 3.11, not {unicodedata.unidata_version}")
    spellings = {point: spelling_of(chr(point)) for point in range(SIZE)}
    changed = {point: text for point, text in spellings.items() if text != chr(point)}
    np.savez_compressed(
        Path(__file__).parents[1] / "fastbayes" / "text" / "characters.npz",
        kinds=np.array([kind_of((text or chr(point))[0]) for point, text in spellings.items()], np.uint8),
        respelled=np.array(list(changed), np.uint32),
        spellings=np.array([[*map(ord, text.ljust(4, "\0"))] for text in changed.values()], np.uint32).T.copy(),
    )
