"""Write the character tables of `TextHasher` from Python 3.11's Unicode database.

The tables are part of the model format, so they are stored rather than taken from whichever Python runs the model.
"""

import unicodedata
from collections.abc import Callable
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
# tokens="all" also drops the other marks of direction, tatweel, Arabic vowel marks and the skin tones of emoji.
IGNORED = {0x61C, *range(0x202A, 0x202F), *range(0x2066, 0x206A), 0xFEFF, 0x640, *range(0x64B, 0x653), 0x670}
IGNORED |= INVISIBLE | {*range(0x1F3FB, 0x1F400)}
EMOJI = [(0x2300, 0x23FF), (0x2600, 0x27BF), (0x2B00, 0x2BFF), (0x1F000, 0x1FAFF)]
# Thai, Lao, Myanmar, Khmer, Tai Le, New Tai Lue, Tai Tham, Balinese, Javanese and Tai Viet put no spaces between words.
UNSPACED = [(0xE00, 0xEFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x1950, 0x19DF), (0x1A20, 0x1AAF), (0x1B00, 0x1B7F)]
UNSPACED += [(0xA980, 0xA9FF), (0xAA60, 0xAADF)]
LONGEST_SPELLING = 4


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


def kind_among_all_tokens(character: str) -> int:
    is_emoji = unicodedata.category(character) == "So" and any(low <= ord(character) <= high for low, high in EMOJI)
    return SINGLE if is_emoji else kind_of(character)


def compatible_spelling_of(character: str) -> str:
    """Also fold the compatibility forms of letters and digits, and all widths. Symbols such as ™ would join a word."""
    form = unicodedata.decomposition(character).partition(" ")[0]
    is_letter = unicodedata.category(character)[0] in "LN" and form != "<fraction>"
    folded = "".join(map(spelling_of, unicodedata.normalize("NFKD", character)))
    n_units = sum(kind_of(part) != MARK for part in folded)
    fits = len(folded) <= LONGEST_SPELLING and n_units <= len(character.encode(errors="surrogatepass"))
    spelling = folded if fits and (is_letter or form in ("<wide>", "<narrow>")) else spelling_of(character)
    return "".join(part for part in spelling if ord(part) not in IGNORED)


def universal_kind_of(character: str) -> int:
    """In a script without spaces, a letter with its vowel signs is a word by itself."""
    if not compatible_spelling_of(character):
        return MARK  # which adds nothing, and so does not end a word
    if any(first <= ord(character) <= last for first, last in UNSPACED):
        return {"L": SINGLE, "M": MARK}.get(unicodedata.category(character)[0], kind_of(character))
    return kind_among_all_tokens(character)


def universal_spelling_of(character: str) -> str:
    """Also fold Turkish's two forms of i. A spelling is one unit or up to three letters, which one pass can take."""
    if character in "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}\N{LATIN SMALL LETTER DOTLESS I}":
        return "i"
    spelling = compatible_spelling_of(character).replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")
    kinds = list(map(universal_kind_of, spelling))
    units = [kind for kind in kinds if kind != MARK]
    is_simple = not units or (kinds[0] != MARK and (len(units) == 1 or (set(units) == {LETTER} and len(units) <= 3)))
    return spelling if is_simple else spelling_of(character)


def write_table(name: str, spell: Callable[[str], str], kind: Callable[[str], int]) -> None:
    spellings = {point: spell(chr(point)) for point in range(SIZE)}
    changed = {point: text for point, text in spellings.items() if text != chr(point)}
    padded = [[*map(ord, text.ljust(LONGEST_SPELLING, "\0"))] for text in changed.values()]
    np.savez_compressed(
        Path(__file__).parents[1] / "fastbayes" / "_inputs" / name,
        kinds=np.array([kind((text or chr(point))[0]) for point, text in spellings.items()], np.uint8),
        respelled=np.array(list(changed), np.uint32),
        spellings=np.array(padded, np.uint32).T.copy(),
    )


if __name__ == "__main__":
    if unicodedata.unidata_version != "14.0.0":
        raise SystemExit(f"this needs Unicode 14.0.0, as in Python 3.11, not {unicodedata.unidata_version}")
    write_table("characters.npz", spelling_of, kind_of)
    write_table("all_characters.npz", compatible_spelling_of, kind_among_all_tokens)
    write_table("universal_characters.npz", universal_spelling_of, universal_kind_of)
