"""Find the data files among some paths, with the columns that the names of their folders hold."""

import os
import re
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
        if path != STANDARD_STREAM and Path(path).is_dir():
            inside = _files_in(Path(path))
            files += map(DataPath, (Path(path, file) for file in inside), partitions_of(inside))
        else:
            files.append(DataPath(path, {}))
    return files


def by_extension(path: FilePath) -> str | None:
    return _BY_EXTENSION.get(uncompressed_name(path).suffix.lower())


def _files_in(folder: Path) -> list[Path]:
    """List files at any depth, with part-2 before part-10. Those such as _SUCCESS and .part.crc hold no rows."""
    for above in folder.resolve().parents:
        _refuse_log(above, folder)
    found = [path.relative_to(folder) for path in _walked(folder)]
    found = [path for path in found if not any(part.startswith(".") for part in path.parts)]
    visible = {path for path in found if not any(map(_is_hidden, path.parts))}
    files = set(filter(by_extension, visible)) or visible
    may_be_mulan = "arff" in map(by_extension, files)
    others = {path for path in visible if not (may_be_mulan and path.suffix == ".xml")} | {*filter(by_extension, found)}
    if others - files:
        cause = f"{list_first(sorted(map(str, others - files)))} may hold rows, but the name does not mark a data file"
        raise ValueError(f"{folder}: {cause}: name the files to read, or move the others out of the folder")
    if not files:
        raise ValueError(f"{folder} holds no data files")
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


def partitions_of(paths: list[Path]) -> list[Partitions]:
    """Return what the folders in each path name. A partition holds whole numbers if all its values spell such."""
    found = [_partitions_in(path.parent) for path in paths]
    of_texts = {key for some in found for key, value in some.items() if not _WHOLE_NUMBER.fullmatch(value or "0")}
    return [{key: text and (text if key in of_texts else int(text)) for key, text in some.items()} for some in found]


def _partitions_in(folder: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in folder.parts if "=" in part[1:])
    return {unquote(key): None if value in ("", _NULL_PARTITION) else unquote(value) for key, value in pairs}
