"""Find the data files among some paths, with the columns that the names of their folders hold."""

import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from fastbayes._support.errors import list_first
from fastbayes.io.options import Partitions
from fastbayes.io.registry import FORMATS
from fastbayes.io.streams import STANDARD_STREAM, FilePath, uncompressed_name

_BY_EXTENSION = {extension: name for name, format in FORMATS.items() for extension in format.extensions}
# Such a log says which of the files still count.
_LOGS = {"_delta_log": "a Delta table", ".hoodie": "a Hudi table", "metadata/*.metadata.json": "an Iceberg table"}
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class DataPath(NamedTuple):
    """A file, and its Hive partitions: a folder `day=5` gives all its rows a column."""

    path: FilePath
    partitions: Partitions


def data_files(paths: Any) -> list[DataPath]:
    """Return a path, or several, with each folder replaced by its data files."""
    paths = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not paths:
        raise ValueError("there is no path to read")
    files: list[DataPath] = []
    for path in paths:
        is_folder = path != STANDARD_STREAM and Path(path).is_dir()
        files += _partitioned(Path(path), _files_in(Path(path))) if is_folder else [DataPath(path, {})]
    return files


def by_extension(path: FilePath) -> str | None:
    return _BY_EXTENSION.get(uncompressed_name(path).suffix.lower())


def _files_in(folder: Path) -> list[Path]:
    """List files at any depth, with part-2 before part-10. Those such as _SUCCESS and .part.crc hold no rows."""
    for above in folder.resolve().parents:
        _refuse_log(above, folder)
    found = list(_walked(folder))
    visible = [path for path in found if not any(map(_is_hidden, path.relative_to(folder).parts))]
    if not visible:
        raise ValueError(f"{folder} holds no data files")
    files = [path for path in visible if by_extension(path)] or visible
    others = sorted(path.name for path in set(visible) - set(files))
    if others:
        warnings.warn(f"{folder}: skipped {list_first(others)}, which no extension marks as data", stacklevel=2)
    hidden = sorted(str(path.relative_to(folder)) for path in set(found) - set(visible) if by_extension(path))
    if hidden:
        warnings.warn(f"{folder}: skipped {list_first(hidden)}, as a name starts with '.' or '_'", stacklevel=2)
    return sorted(files, key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)), path))


def _walked(folder: Path) -> Iterator[Path]:
    """Yield every file. Links to folders are followed last, and no folder is read twice."""

    def fail(error: OSError) -> None:
        if not any(map(_is_hidden, Path(error.filename).relative_to(folder).parts)):
            raise error

    tops = [folder]
    seen = set()
    while tops:
        for name, subfolders, files in os.walk(tops.pop(), onerror=fail):
            here = Path(name)
            if here.resolve() in seen:
                subfolders.clear()
                continue
            seen.add(here.resolve())
            _refuse_log(here, folder)
            tops += [here / sub for sub in sorted(subfolders) if (here / sub).is_symlink() and not _is_hidden(sub)]
            yield from (here / file for file in files)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _refuse_log(table: Path, given: Path) -> None:
    for pattern, what in _LOGS.items():
        for log in table.glob(pattern):
            advice = "export the table, or name its current files"
            raise ValueError(f"{given} is in {what}, whose folder keeps deleted rows too (see {log}): {advice}")


def _partitioned(folder: Path, files: list[Path]) -> list[DataPath]:
    """A partition holds whole numbers if all its values spell such, else texts."""
    found = [_partitions_in(path.relative_to(folder).parent) for path in files]
    values = [(key, value) for partitions in found for key, value in partitions.items() if value is not None]
    of_texts = {key for key, value in values if not _WHOLE_NUMBER.fullmatch(value)}
    return [DataPath(path, _typed(some, of_texts)) for path, some in zip(files, found, strict=True)]


def partitions_above(path: FilePath) -> Partitions:
    """Return the partitions in a file's whole path, for one that was named without its table's folder."""
    found = _partitions_in(Path(path).absolute().parent)
    return _typed(found, {key for key, value in found.items() if not _WHOLE_NUMBER.fullmatch(value or "0")})


def _partitions_in(folder: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in folder.parts if "=" in part[1:])
    return {unquote(key): None if value in ("", _NULL_PARTITION) else unquote(value) for key, value in pairs}


def _typed(partitions: dict[str, str | None], of_texts: set[str]) -> Partitions:
    return {key: value if key in of_texts or value is None else int(value) for key, value in partitions.items()}
