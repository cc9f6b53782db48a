"""Find the public classes by name."""

from importlib import import_module
from typing import Any


def public_class(name: str) -> type | None:
    package = import_module("fastbayes")
    return getattr(package, name) if name in package.__all__ and name[0].isupper() else None


def import_classes() -> dict[str, type]:
    """Import the public classes, which registers every stored one. The selector is slow, and stores none."""
    names = (name for name in import_module("fastbayes").__all__ if name != "InformationSelector")
    return {name: kind for name in names if (kind := public_class(name))}


def package_class(kind: type) -> Any:
    """Return the class of this package that a user's class extends, or else the class itself."""
    return next((base for base in kind.__mro__ if base.__module__.startswith("fastbayes.")), kind)
