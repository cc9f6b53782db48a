"""Tate's artworks: one JSON file each, with a tree of subjects whose third level gives the tags."""

import json
from typing import Any

import pandas as pd

from sources import tables
from sources.repository import Repository, Snapshot
from sources.tables import Files, labels_file, one_line, parquet_files, split_by_hash, split_texts, usable

REPOSITORY = Repository("https://github.com/tategallery/collection", "a51d8af")
TEXTS = ["id", "title", "artist", "series", "medium", "kind", "credit"]
NUMBERS = {"year": "Int64", "acquired": "Int64", "width": "float64", "height": "float64"}


def parse_artwork(content: bytes) -> dict[str, Any]:
    """Return an artwork's fields. `labels` gives each tag's name, and the names of the two subjects above it."""
    artwork = json.loads(content)
    labels = {
        f"s{subject['id']}": (subject["name"], parent["name"], top["name"])
        for top in artwork.get("subjects", {}).get("children", [])
        for parent in top.get("children", [])
        for subject in parent.get("children", [])
    }
    return {
        "id": artwork["acno"],
        "title": artwork["title"],
        "artist": artwork["all_artists"],
        "series": artwork.get("groupTitle"),
        "medium": artwork.get("medium"),
        "kind": artwork.get("classification"),
        "credit": artwork.get("creditLine"),
        "date": artwork.get("dateText"),
        "year": (artwork.get("dateRange") or {}).get("startYear"),
        "acquired": artwork.get("acquisitionYear"),
        "width": artwork.get("width"),
        "height": artwork.get("height"),
        "tags": sorted(labels),
        "labels": labels,
    }


def read_artworks(snapshot: Snapshot) -> pd.DataFrame:
    """Return a row for each artwork."""
    return pd.DataFrame(snapshot.read_each(snapshot.paths("artworks", ".json"), parse_artwork))


def build(snapshot: Snapshot) -> Files:
    """Return the artworks as texts: the title, and a body of artist, series, medium and date."""
    artworks = read_artworks(snapshot)
    parts = artworks[["artist", "series", "medium", "date"]].fillna("")
    bodies = [one_line("; ".join(filter(None, row))) for row in parts.itertuples(index=False)]
    rows = artworks.assign(title=artworks["title"].map(one_line), body=bodies)
    labels = {tag: names for own_labels in artworks["labels"] for tag, names in own_labels.items()}
    table = [(tag, *map(one_line, labels[tag])) for tag in sorted(labels)]
    return split_texts(rows) | labels_file(table, "name", "parent", "top")


def build_records(snapshot: Snapshot) -> Files:
    """Return the artworks as records, with their missing cells and their copies."""
    artworks = usable(read_artworks(snapshot), "title", "artist")
    rows = artworks[TEXTS].mask(artworks[TEXTS] == "")
    for column, dtype in NUMBERS.items():
        # An unknown number is an empty string or a remark.
        rows[column] = pd.to_numeric(artworks[column], errors="coerce").astype(dtype)
    rows["tags"] = artworks["tags"]
    return parquet_files(*split_by_hash(rows, tables.TEST_ROWS))
