"""Find the public classes by name."""

from importlib import import_module


def public_class(name: str) -> type | None:
    package = import_module("fastbayes")
    return getattr(package, name) if name in package.__all__ and name[0].isupper() else None


def import_classes() -> dict[str, type]:
    """Import the public classes, which registers every stored one. The selector is slow, and stores none."""
    names = (name for name in import_module("fastbayes").__all__ if name != "InformationSelector")
    return {name: kind for name in names if (kind := public_class(name))}
