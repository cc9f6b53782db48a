"""The file of `fit --label-names`: a table with the columns `tag` and `name`."""

import re

from fastbayes._support.types import Label
from fastbayes._targets.target import Target
from fastbayes.io.reading import read


def read_label_names(path: str, encoding: str) -> dict[str, str]:
    """Return each tag, as it is spelled there, with its name. A tag without a name is passed over."""
    try:
        data = read(path, text="name", keep="tag", labels=0, encoding=encoding)
    except ValueError as error:
        raise ValueError(f"--label-names needs a table with the columns tag and name: {error}") from None
    if data.kept is None or "tag" not in data.kept or not any(map(str.strip, data.X)):
        raise ValueError(f"{path}: --label-names needs a table with the columns tag and name, and at least one name")
    lines: dict[str, int] = {}
    names = {}
    assert data.lines is not None
    for line, cell, name in zip(data.lines.tolist(), data.kept["tag"].astype("string").fillna(""), data.X, strict=True):
        tag = cell.strip()
        if not tag:
            raise ValueError(f"{path}, line {line}: the tag is missing")
        if lines.setdefault(tag, line) != line:
            raise ValueError(f"{path}, line {line}: the tag {tag!r} is already named on line {lines[tag]}")
        if name.strip():
            names[tag] = name
    return names


def for_labels_of(target: Target, names: dict[str, str]) -> dict[Label, str]:
    """Give each tag the type of the model's labels, which may be numbers or truth values."""
    known: dict[str, Label] = {str(label): label for label in target.labels()}
    are_numbers = len(target.classes[0]) and not isinstance(target.classes[0][0], str)
    new_numbers = {tag: int(tag) for tag in names if are_numbers and re.fullmatch("0|-?[1-9][0-9]{0,17}", tag)}
    return {known.get(tag, new_numbers.get(tag, tag)): name for tag, name in names.items()}
