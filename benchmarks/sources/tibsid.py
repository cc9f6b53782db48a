"""TIB's library records with their GND subjects: one JSON-LD file a record, in `<split>/<kind>/<language>/`."""

import json
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from sources.repository import Repository, Snapshot
from sources.tables import Files, draw_test_rows, labels_file, one_line, parquet_files, usable

REPOSITORY = Repository("https://github.com/sciknoworg/tib-sid", "9e6f2ea")
FOLDER = "library-records-dataset/data"


def values(node: dict[str, Any], key: str) -> list[Any]:
    """Return a property's values. JSON-LD writes a single value without a list."""
    value = node.get(key, [])
    return value if isinstance(value, list) else [value]


def parse_record(content: bytes) -> tuple[str, str, dict[str, str]]:
    """Return a record's title, its abstract, and the name of each of its subjects."""
    graph = json.loads(content)["@graph"]
    title, body = (
        one_line(" ".join(text for node in graph for text in values(node, key))) for key in ("title", "abstract")
    )
    names = {node["@id"]: one_line(values(node, "sameAs")[0]) for node in graph if "sameAs" in node}
    tags = [subject["@id"] for node in graph for subject in values(node, "dcterms:subject")]
    return title, body, {tag: names.get(tag, "") for tag in tags}


def read_split(snapshot: Snapshot, split: str) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return a split's rows, and the names of its tags."""
    paths = snapshot.paths(f"{FOLDER}/{split}", ".jsonld")
    rows = []
    names = {}
    for path, (title, body, subjects) in zip(paths, snapshot.read_each(paths, parse_record), strict=True):
        kind, language = PurePosixPath(path).parent.parts[-2:]
        rows.append({"title": title, "body": body, "tags": sorted(subjects), "lang": language, "kind": kind})
        names.update((tag, name) for tag, name in subjects.items() if name)
    return usable(pd.DataFrame(rows), "title", "body"), names


def build(snapshot: Snapshot) -> Files:
    """Return the given training split, a draw from the given test split, and the names of all three splits' tags."""
    train, train_names = read_split(snapshot, "train")
    _, dev_names = read_split(snapshot, "dev")
    test, test_names = read_split(snapshot, "test")
    names = train_names | dev_names | test_names
    return parquet_files(train, draw_test_rows(test)) | labels_file(sorted(names.items()), "name")
