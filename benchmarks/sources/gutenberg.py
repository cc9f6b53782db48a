"""Project Gutenberg's catalogue, from two tables of the R package gutenbergr. The tags are subject headings."""

import io
import warnings

import pandas as pd
import rdata

from sources.repository import Repository, Snapshot
from sources.tables import Files, one_line, split_texts

REPOSITORY = Repository("https://github.com/cran/gutenbergr", "dee9e7c", partial=True)


def read_table(snapshot: Snapshot, name: str, columns: list[str]) -> pd.DataFrame:
    """Return some columns of one of the package's tables."""

    def parse(content: bytes) -> pd.DataFrame:
        with warnings.catch_warnings():
            # rdata reads a tibble as a plain data frame, and warns of that.
            warnings.filterwarnings("ignore", "Missing constructor for R class")
            return rdata.read_rda(io.BytesIO(content))[name][columns]

    return snapshot.read(f"data/{name}.rda", parse)


def build(snapshot: Snapshot) -> Files:
    """Return each book's title, its authors as the body, and its Library of Congress subject headings."""
    metadata = read_table(snapshot, "gutenberg_metadata", ["gutenberg_id", "title", "author"])
    subjects = read_table(snapshot, "gutenberg_subjects", ["gutenberg_id", "subject_type", "subject"])
    headings: dict[int, set[str]] = {}
    for book, kind, subject in subjects.dropna().itertuples(index=False):
        if kind == "lcsh":
            headings.setdefault(book, set()).add(subject)

    # The metadata has a row for each author of a book, and repeats some rows.
    titles: dict[int, str] = {}
    authors: dict[int, list[str]] = {}
    for book, title, author in metadata.drop_duplicates(["gutenberg_id", "author"]).itertuples(index=False):
        titles.setdefault(book, one_line(title))
        authors.setdefault(book, []).append(one_line(author))

    rows = [
        (book, title, "; ".join(filter(None, authors[book])), sorted(headings.get(book, [])))
        for book, title in titles.items()
    ]
    return split_texts(pd.DataFrame(rows, columns=["id", "title", "body", "tags"]))
