"""Which of a table's columns are texts, labels, kept, or features."""

from collections import defaultdict
from numbers import Integral
from typing import NamedTuple, Self

from ..._core.errors import sample_of
from ..options import ReadOptions, names_in

Places = dict[str, int]  # of columns in the file, by the names that the user or the model gave


def plain(name: str) -> str:
    return " ".join(name.split()).casefold()


def required_names(options: ReadOptions) -> dict[str, list[str]]:
    """Return the columns that the user or the model names, by what they are."""
    remembered = options.remembered
    text = names_in(options.text) or remembered.get("text", [])
    labels = [] if isinstance(options.labels, Integral) else names_in(options.labels)
    known = remembered.get("label_names", [])
    if (options.labels is None and options.needs_labels) or set(map(plain, labels)) == set(map(plain, known)):
        labels = known
    features = [] if text else [name for name in remembered.get("feature_names", ()) if isinstance(name, str)]
    return {"text": text, "labels": labels, "keep": names_in(options.keep), "features": features}


def describe_missing(required: dict[str, list[str]], header: list[str]) -> str | None:
    """Say which named columns a header lacks, if any."""
    present = set(map(plain, header))
    for role, names in required.items():
        if missing := [name for name in names if plain(name) not in present]:
            what = "a feature of the model" if role == "features" else f"--{role}"
            return f"there is no column {sample_of(missing)} ({what}) among {sample_of(header, 10):.300}"
    return None


class Roles(NamedTuple):
    """A kept column may be the text too."""

    text: Places
    labels: Places
    keep: Places
    features: Places

    @classmethod
    def of(cls, header: list[str], options: ReadOptions) -> Self:
        required, remembered = required_names(options), options.remembered
        if missing := describe_missing(required, header):
            raise ValueError(missing)
        positions: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(header):
            positions[plain(name)].append(position)

        def places(names: list[str]) -> Places:
            return {name: _place_of(name, header, positions[plain(name)]) for name in names}

        def if_present(key: str) -> Places:
            return places([name for name in remembered.get(key, ()) if plain(name) in positions])

        text, labels, keep, features = map(places, required.values())
        keep = if_present("keep") if options.keep is None else keep
        named = [name.strip() for name in header if name.strip() and not name.startswith("__index_level_")]
        if isinstance(options.labels, Integral):
            if abs(count := int(options.labels)) > len(named):
                raise ValueError(f"labels asks for {abs(count)} of {len(named)} columns")
            labels = places(named[:count] if count >= 0 else named[count:])
        if not text and not features:
            taken = {*labels.values(), *keep.values(), *if_present("label_names").values()}
            features = {name: place for name, place in places(named).items() if place not in taken}
        if remembered.get("takes_text") and not text:
            if len(features or keep) != 1:
                raise ValueError(f"the model takes a text, so --text must name one of {sample_of(named, 10)}")
            text, features = features or keep, {}
        if not text and not features:
            raise ValueError(f"none of the columns {sample_of(header)} is left as a feature or text")
        if both := [name for name, place in labels.items() if place in {*text.values(), *features.values()}]:
            raise ValueError(f"the column {sample_of(both)} cannot be both a label and what it is predicted from")
        return cls(text, labels, keep, features)

    def positions(self) -> list[int]:
        return sorted({position for places in self for position in places.values()})


def _place_of(name: str, header: list[str], candidates: list[int]) -> int:
    if len(candidates) > 1:
        candidates = [position for position in candidates if header[position].strip() == name.strip()]
    if len(candidates) != 1:
        raise ValueError(f"more than one column is named {name!r}")
    return candidates[0]
