"""The small files that name labels: their names, the changes of `relabel`, and the lists of `--allow` and `--deny`."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from fastbayes._support.errors import list_first, naming_file
from fastbayes._support.types import Label
from fastbayes._targets.target import Target
from fastbayes.io.reading import read

_WHOLE_NUMBER = re.compile("0|-?[1-9][0-9]{0,17}")
_FORMS: tuple[Literal["NFC", "NFD"], ...] = "NFC", "NFD"


def read_label_names(path: str, encoding: str) -> dict[str, str]:
    """Return each tag, as it is spelled there, with its name. A tag without a name is passed over."""
    needed = "--label-names needs a table with the columns tag and name"
    names = {tag: name for _, tag, name in _read_pairs(path, "tag", "name", encoding, needed) if name.strip()}
    if not names:
        raise ValueError(f"{path}: {needed}, and at least one name")
    return names


def read_changes(path: str, encoding: str, target: Target) -> dict[Label, Label]:
    """Return {old: new} from a table with those columns. An empty cell under `new` drops the label."""
    rows = list(_read_pairs(path, "old", "new", encoding, "relabel needs a table with the columns old and new"))
    olds = _known_labels(path, ((line, old) for line, old, _ in rows), target)
    spelled = [new.strip() for _, _, new in rows]
    news = _as_labels_of(target, spelled)
    if len(olds) == target.n_labels and any(new != "" and isinstance(new, str) for new in news):
        news = list(spelled)  # numbered labels all get names, of which some may look like numbers
    return {old: None if new == "" else new for old, new in zip(olds, news, strict=True)}


def read_label_list(path: str, encoding: str, target: Target, *, may_be_unknown: bool = False) -> list[Label]:
    """Return the labels in a text file that has one on each line."""
    try:
        with naming_file(path):
            lines = Path(path).read_text(encoding).split("\n")
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path} must be a text file with a label on each line, in {encoding} (--encoding): {error}"
        ) from None
    spellings = [(line, text) for line, text in enumerate(lines, 1) if text.strip()]
    if may_be_unknown:
        known = set(_by_spelling(target))
        unknown = dict.fromkeys(text for _, text in spellings if known.isdisjoint((text, text.strip())))
        _refuse_misspelled(path, unknown, known - {text.strip() for _, text in spellings})
        if unknown:
            warnings.warn(f"{path} names labels that the model does not have: {list_first(unknown):.200}", stacklevel=1)
        spellings = [(line, text) for line, text in spellings if text not in unknown]
    return _known_labels(path, spellings, target)


def for_labels_of(target: Target, names: dict[str, str], path: str) -> dict[Label, str]:
    """A tag that no row has is learned from its name alone, so the file's spelling must be the rows'."""
    labels = dict(zip(_as_labels_of(target, list(names)), names.values(), strict=True))
    known = set(target.labels())
    if known.isdisjoint(labels):
        cause = f"none of its tags, such as {list_first(names, 3):.200}, is a tag of the rows"
        raise ValueError(f"{path} (--label-names): {cause}: spell them as {list_first(target.labels(), 3):.200}")
    _refuse_misspelled(path, (str(label) for label in labels if label not in known), map(str, known - labels.keys()))
    return labels


def _refuse_misspelled(path: str, unknown: Iterable[str], unlisted: Iterable[str]) -> None:
    """Refuse a tag that differs only in case, or in the marks around it, from one that the file does not list."""
    meant = {_loosely(label): label for label in sorted(unlisted)}
    for tag in unknown:
        if _loosely(tag) in meant:
            cause = f"there is no tag {tag!r:.60}, but there is {meant[_loosely(tag)]!r:.60}"
            raise ValueError(f"{path}: {cause}: spell it so, or remove it")


def _loosely(tag: str) -> str:
    return unicodedata.normalize("NFKC", tag).casefold().strip().strip("<>\"',; ").removesuffix(".0")


def _by_spelling(target: Target) -> dict[str, Label]:
    """An accent may be composed or not."""
    exact = {str(label): label for label in target.labels()}
    accented = [text for text in exact if not text.isascii()]
    return {unicodedata.normalize(form, text): exact[text] for text in accented for form in _FORMS} | exact


def _read_pairs(path: str, key: str, value: str, encoding: str, needed: str) -> Iterator[tuple[int, str, str]]:
    """Yield each row's line, and its cells in two columns. The first holds a tag, which may stand there only once."""
    try:
        data = read(path, text=value, keep=key, labels=0, encoding=encoding)
    except ValueError as error:
        raise ValueError(f"{needed}: {error}") from None
    if data.kept is None or key not in data.kept:
        raise ValueError(f"{path}: {needed}")
    lines: dict[str, int] = {}
    assert data.lines is not None
    for line, cell, text in zip(data.lines.tolist(), data.kept[key].astype("string").fillna(""), data.X, strict=True):
        tag = cell.strip()
        if not tag:
            raise ValueError(f"{path}, line {line}: the tag is missing")
        if lines.setdefault(tag, line) != line:
            raise ValueError(f"{path}, line {line}: the tag {tag!r} is already named on line {lines[tag]}")
        yield line, tag, text


def _known_labels(path: str, spellings: Iterable[tuple[int, str]], target: Target) -> list[Label]:
    """Find the label that each line spells. Space around it counts only if the model has a label with that space."""
    known = _by_spelling(target)
    labels = []
    for line, text in spellings:
        spelling = text if text in known else text.strip()
        if spelling not in known:
            cause = f"the model has no label {spelling!r:.60}; its labels are such as {list_first(known.values(), 3)}"
            raise ValueError(f"{path}, line {line}: {cause}")
        labels.append(known[spelling])
    return labels


def _as_labels_of(target: Target, tags: list[str]) -> list[Label]:
    """Give each tag the type of the model's labels, which may be numbers or truth values."""
    known = _by_spelling(target)
    are_numbers = len(target.classes[0]) and not isinstance(target.classes[0][0], str)
    return [known.get(tag, int(tag) if are_numbers and _WHOLE_NUMBER.fullmatch(tag) else tag) for tag in tags]
