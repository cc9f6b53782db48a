"""The names under which model files and pickles store our classes and their fields.

A stored name never changes once it is released. The names in the code are free to.
"""

import copyreg
import dataclasses
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from fastbayes._support.migrations.steps import FORMAT_VERSION, migrated_record
from fastbayes._support.public_names import import_classes

Class = TypeVar("Class", bound=type)


class StoredClass(NamedTuple):
    """A class, with its stored name and those of its fields."""

    kind: type
    name: str
    field_names: dict[str, str]  # from the name in the code to the stored name


STORED_CLASSES: dict[str, StoredClass] = {}
_BY_KIND: dict[type, StoredClass] = {}


def stored_as(name: str, /, **renamed_fields: str) -> Callable[[Class], Class]:
    """Register a dataclass or named tuple under a stored name.

    A field is stored under its name in the code, unless a keyword gives another: `n_columns="width"`.
    """

    def register(kind: Class) -> Class:
        if dataclasses.is_dataclass(kind):
            fields = [field.name for field in dataclasses.fields(kind) if field.metadata.get("stored", True)]
        else:
            fields = list(kind._fields)  # type: ignore[attr-defined]
        field_names = {field: renamed_fields.get(field, field) for field in fields}
        STORED_CLASSES[name] = _BY_KIND[kind] = StoredClass(kind, name, field_names)
        copyreg.pickle(kind, lambda value: (from_stored, (*to_stored(value), FORMAT_VERSION)))
        return kind

    return register


def stored_class(name: str) -> StoredClass:
    if name not in STORED_CLASSES:  # its module may not have been imported yet
        import_classes()
    return STORED_CLASSES[name]


def has_stored_name(value: object) -> bool:
    return type(value) in _BY_KIND


def to_stored(value: object) -> tuple[str, dict[str, object]]:
    """Return the stored name of a value's class, and its fields by their stored names."""
    stored = _BY_KIND[type(value)]
    return stored.name, {name: getattr(value, field) for field, name in stored.field_names.items()}


def from_stored(name: str, fields: Mapping[str, object], version: int = 2) -> object:
    """Invert the `to_stored` of some format.

    Pickles refer to this function by its path, so it must stay importable from here. Those of format 2 give no version.
    """
    return migrated_record(name, dict(fields), version, built)


def built(name: str, fields: Mapping[str, object]) -> object:
    """Invert today's `to_stored`."""
    stored = stored_class(name)
    in_code = {name: field for field, name in stored.field_names.items()}
    return stored.kind(**{in_code[name]: value for name, value in fields.items()})
