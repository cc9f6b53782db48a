"""The docs' figures are the benchmarks' results."""

from pathlib import Path


def test_the_tables_in_the_docs_are_those_of_the_json(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    import publish

    pages = [page.read_text("utf-8") for page in publish.PAGES]
    assert any("<!-- results: real_sets -->" in page for page in pages)
    assert [publish.with_tables(page) for page in pages] == pages
