"""Finnish descriptions of web sites, from Annif's corpora: a text, a tab and the URIs of its classes on each line."""

import pandas as pd

from sources.repository import Repository, Snapshot
from sources.tables import Files, one_line, parquet_files, usable

REPOSITORY = Repository("https://github.com/NatLibFi/Annif-corpora", "ce2469d", partial=True)


def parse_lines(content: bytes) -> pd.DataFrame:
    """Return a row for each line."""
    lines = [line.decode().rpartition("\t") for line in content.split(b"\n")]
    rows = [(one_line(text), sorted(set(tags.split()))) for text, _, tags in lines]
    return pd.DataFrame(rows, columns=["text", "tags"])


def build(snapshot: Snapshot) -> Files:
    """Return the corpus's training file, of which every third row becomes a test row."""
    rows = snapshot.read("fulltext/makupalat/makupalat-train.tsv", parse_lines)
    rows = usable(rows, "text").reset_index(drop=True)
    is_test = rows.index % 3 == 2
    return parquet_files(rows[~is_test], rows[is_test])
