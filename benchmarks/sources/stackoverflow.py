"""Titles of Stack Overflow questions, with their tags."""

from sources.repository import Repository, Snapshot
from sources.tables import Files

REPOSITORY = Repository("https://github.com/luiscruz/remla-baseline-project", "9fd52d3", partial=True)


def check_header(content: bytes) -> bytes:
    """Return the content, which must be a table of titles and tags."""
    if content.splitlines()[:1] != [b"title\ttags"]:
        raise ValueError("its columns are not title and tags")
    return content


def build(snapshot: Snapshot) -> Files:
    """Return the project's validation file, unmodified."""
    return {"titles.tsv": snapshot.read("data/validation.tsv", check_header)}
