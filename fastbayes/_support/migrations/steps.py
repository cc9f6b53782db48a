"""Bring what an earlier release stored to today's format, one format at a time.

A format's module says how to get from it to the next one:

- `NEW_ARGUMENTS`: the arguments that its estimators lack, with the values that give their behaviour;
- `DEFAULT_ESTIMATORS`: what `estimator=None` stood for in it;
- `next_fields`: a record's fields in the next format;
- `next_attributes`: a pickled estimator's fitted attributes in the next format.
"""

from collections.abc import Callable
from typing import Any

from fastbayes._support.migrations import format_1, format_2
from fastbayes._support.public_names import package_class, public_class

MIGRATIONS = format_1, format_2

FORMAT_VERSION = len(MIGRATIONS) + 1
"""Of model files and of pickles."""


def migrated_record(name: str, fields: dict[str, Any], version: int, build: Callable[..., object]) -> object:
    """Build a record, whose parts are in today's format already. `build(name, fields)` makes one of today's."""
    if name == "Settings":
        fields = fields | {"arguments": migrated_arguments(fields["kind"], fields["arguments"], version)}
    for migration in _since(version):
        fields = migration.next_fields(name, fields, build)
        if not isinstance(fields, dict):  # a record that the next format lacks has become one that it has
            return fields
    return build(name, fields)


def migrated_arguments(kind: type, arguments: dict[str, Any], version: int) -> dict[str, Any]:
    """Return arguments with which an estimator of today does what the stored one did."""
    ours = package_class(kind)
    for number, migration in enumerate(_since(version), version):
        if arguments.get("estimator") is None and ours.__name__ in migration.DEFAULT_ESTIMATORS:
            name, defaults = migration.DEFAULT_ESTIMATORS[ours.__name__]
            inner: Any = public_class(name)
            released = inner(**migrated_arguments(inner, defaults, number))
            # It stays None while that still means the same, so that the model prints as it did.
            if inner is not ours.default_estimator or vars(released) != vars(inner()):
                arguments = arguments | {"estimator": released}
        arguments = migration.NEW_ARGUMENTS.get(ours.__name__, {}) | arguments
    return arguments


def migrated_attributes(kind: type, attributes: dict[str, Any], build: Callable[..., object]) -> dict[str, Any]:
    """Return the `__dict__` of a pickled estimator."""
    attributes = dict(attributes)
    version = attributes.pop("_format", 1)
    for migration in _since(version):
        attributes = migration.next_attributes(attributes, build)
    return migrated_arguments(kind, attributes, version)


def _since(version: int) -> tuple[Any, ...]:
    if not 1 <= version <= FORMAT_VERSION:
        raise ValueError(f"model format version {version} is not one from 1 to {FORMAT_VERSION}: upgrade fastbayes")
    return MIGRATIONS[version - 1 :]
