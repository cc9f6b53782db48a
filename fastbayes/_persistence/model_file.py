"""The format of a model file, and loading it. The header is a tree of records and values, and holds no code."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from fastbayes._base.model import Model
from fastbayes._kernels.support.types import Array
from fastbayes._persistence.archive import Archive
from fastbayes._support.migrations.steps import FORMAT_VERSION, migrated_arguments, migrated_record
from fastbayes._support.public_names import import_classes, public_class
from fastbayes._support.records import Record, require
from fastbayes._support.stored_names import built, has_stored_name, to_stored
from fastbayes._support.types import Json
from fastbayes.io.streams import FilePath

FORMAT = "fastbayes model"

Arrays = dict[Hashable, tuple[str, Array]]  # with their names in the file, by their place in memory


def load(path: FilePath, *, verify: bool = True) -> Any:
    """Read a model that `save` wrote.

    Parameters
    ----------
    path : path
    verify : bool, default True
        Read the file into memory and check the checksum of all its bytes. False maps the file instead, so that
        processes share it; indices are still checked, but a changed weight goes unnoticed. Replace such a file by
        `save` or by renaming: copying over it crashes the processes that have it mapped.

    Raises
    ------
    ValueError
        If the file is not a model, is cut short or altered, or is of a newer format.
    """
    try:
        archive = Archive(path, mapped=not verify)
        if archive.header["format"] != FORMAT:
            raise ValueError("its header is another program's")
        version = archive.header["version"]
        if version <= FORMAT_VERSION:
            if verify:
                archive.verify()
            return _built({part: archive.header[part] for part in ("model", "state")}, archive.array, version)
    except (FileNotFoundError, PermissionError, IsADirectoryError, MemoryError):
        raise
    except Exception as error:  # a damaged file can fail in zipfile, json or NumPy in any way
        raise ValueError(f"{path}: not a fastbayes model file, or cut short or altered: {error}") from error
    raise ValueError(f"{path}: model format version {version} is newer than {FORMAT_VERSION}: upgrade fastbayes")


def estimator_classes() -> dict[str, type[Model]]:
    """Return this package's estimators that can be saved, by name. This imports them all."""
    return {name: kind for name, kind in import_classes().items() if issubclass(kind, Model)}


def _estimator_class(name: str) -> type[Model] | None:
    kind = public_class(name)
    return kind if kind and issubclass(kind, Model) else None


def described(value: Any, arrays: Arrays) -> Json:
    """Return JSON for a record or a user's argument, and move its arrays into `arrays`.

    Every JSON object is one tagged value.
    """

    def fields(named: Mapping[str, object]) -> Json:
        return {name: described(part, arrays) for name, part in named.items()}

    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int | float | None):
        return value
    if has_stored_name(value):
        name, parts = to_stored(value)
        return {"record": name, "fields": fields(parts)}
    if isinstance(value, Record):
        raise TypeError(f"{type(value).__name__} cannot be saved until it is registered with @record")
    if isinstance(value, FrozenEstimator):
        return {"frozen": described(value.estimator, arrays)}
    if isinstance(value, Model) and type(value) is _estimator_class(type(value).__name__):
        if value.__sklearn_is_fitted__():
            state = value.state_.for_saving(value._workers(), trainable=False)
            return {"model": described(clone(value), arrays), "state": described(state, arrays)}
        return {"estimator": type(value).__name__, "arguments": fields(value.get_params(deep=False))}
    if isinstance(value, type) and public_class(name := value.__name__) is value:
        return {"class": name}
    if isinstance(value, list | tuple | range | set | frozenset):
        items = [described(item, arrays) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    if hasattr(value, "to_dict") and np.ndim(value) == 1:
        return {"series": described([value.to_list(), value.index.to_list()], arrays)}
    if isinstance(value, Mapping):
        return {"mapping": [described(list(pair), arrays) for pair in value.items()]}
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        if array.dtype == object:
            return {"objects": array.tolist()} if _is_plain(array) else described(array.tolist(), arrays)
        # An array that several records share is stored once.
        memory = (array.ctypes.data, array.shape, array.strides, array.dtype) if array.size else len(arrays)
        return {"array": arrays.setdefault(memory, (f"{len(arrays)}.npy", array))[0]}
    foreign = value if isinstance(value, type) else type(value)
    name = f"{foreign.__module__}.{foreign.__name__}"
    raise ValueError(f"save cannot store a {name}, only plain values and fastbayes's classifiers: use pickle")


def _is_plain(objects: Array) -> bool:
    return all(issubclass(kind, str | int | float | None) for kind in set(map(type, objects.flat)))


def _built(node: Any, array_named: Callable[[str], Array], version: int) -> Any:
    """Invert the `described` of some format."""
    part = partial(_built, array_named=array_named, version=version)

    def fields(named: dict[str, Any]) -> dict[str, Any]:
        return {name: part(value) for name, value in named.items()}

    match node:
        case list():
            return list(map(part, node))
        case {"tuple": items}:
            return tuple(part(items))
        case {"mapping": pairs}:
            return dict(part(pairs))
        case {"series": parts}:
            import pandas as pd

            return pd.Series(*part(parts))
        case {"objects": items}:
            array = np.array(items, object)
            require(_is_plain(array), "type of a value")
            return array
        case {"array": name}:
            return array_named(name)
        case {"model": unfitted, "state": state}:
            model = part(unfitted)
            model._restore(part(state))
            model.check_params()
            return model
        case {"frozen": model}:
            return FrozenEstimator(part(model))
        case {"class": name}:
            kind = _estimator_class(name)
            if kind is None:
                raise ValueError(f"unknown estimator {name!r}")
            return kind
        case {"estimator": name, "arguments": arguments}:
            kind = part({"class": name})
            return kind(**migrated_arguments(kind, fields(arguments), version))
        case {"record": name, "fields": parts}:
            return migrated_record(name, fields(parts), version, _checked)
        case dict():
            raise ValueError(f"unknown entry {sorted(node)}")
    return node


def _checked(name: str, fields: dict[str, object]) -> object:
    """Build a record and check it, as kernels will trust it. A named tuple is checked by the record that holds it."""
    value = built(name, fields)
    if isinstance(value, Record):
        value.check()
    return value
