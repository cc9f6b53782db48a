import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import fastbayes as fb
from tests.reference import words as reference

TEXTS = ["How long do I knead sourdough?", "", "Crème brûlée, CRÈME fraîche", "寿司がすき"]


def rows_of(texts, **settings):
    counts = fb.TextHasher(**settings).transform(texts)
    return [list(zip(*row, strict=True)) for row in zip(counts.tolil().rows, counts.tolil().data, strict=True)]


@given(
    st.lists(st.text("abAB1 .-_'\n\0éÉßİжЖςΣ\u0301\u0323漢字がカ한글कीहै😀≠𐐀", max_size=60), max_size=8),
    st.sampled_from([1, 7, 1000, 2**20, 2**27]),
    st.integers(1, 4),
)
def test_counts_are_those_of_the_reference(texts, n_features, ngrams):
    expected = [reference.counts_of(text, n_features, ngrams) for text in texts]
    assert rows_of(texts, n_features=n_features, ngrams=ngrams) == expected


def test_the_columns_never_change():
    """Saved models depend on these numbers."""
    texts = ["sourdough", "Crème", "が", "한글", "rye bread"]
    assert [[column for column, _ in row] for row in rows_of(texts, ngrams=2)] == [
        [684545],
        [100161],
        [936062],
        [416631],
        [195225, 622137, 740272],
    ]


def test_every_character_counts_alike_composed_and_decomposed():
    characters = [c for c in map(chr, range(0x30000)) if unicodedata.ucd_3_2_0.normalize("NFD", c) != c]
    texts = [f"{c} a{c}\u0323b {c}\u0345\u0301{c}" for c in characters]
    counts = fb.TextHasher().transform(texts)
    for form in "NFC", "NFD":
        assert (fb.TextHasher().transform([unicodedata.normalize(form, text) for text in texts]) != counts).nnz == 0
    assert counts.nnz > 2 * len(texts)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("STRASSE", "straße"),
        ("ΟΔΟΣ", "οδος"),
        ("co\xadoperate", "cooperate"),
        ("snake_case", "case, snake"),
        ("a I 1", ""),
    ],
)
def test_texts_that_count_alike(one, other):
    assert rows_of([one]) == rows_of([other])


def test_it_finds_scikit_learns_words(data_folder, small_chunks):
    lines = (data_folder / "goemotions" / "dev.tsv").read_text("utf-8").split("\n")
    texts = [line.replace("_", " ") for line in lines if line.isascii()]
    texts.append(" ".join(texts[:300]))
    ours = fb.TextHasher(n_features=2**27, ngrams=2, n_jobs=3).transform(texts)
    theirs = CountVectorizer(ngram_range=(1, 2)).fit_transform(texts)
    np.testing.assert_array_equal(ours.sum(axis=1), theirs.sum(axis=1).A1)
    assert 0 <= theirs.nnz - ours.nnz <= 2


@pytest.mark.parametrize(
    "column",
    [
        tuple,
        iter,
        lambda texts: np.array(texts, object),
        lambda texts: np.array([text or "" for text in texts])[:, None],
        lambda texts: [np.nan if text is None else text for text in texts],
        lambda texts: pd.Series(texts, index=[7, 3, 9, 1, 0]),
        lambda texts: pd.Series(texts, dtype=object).fillna(pd.NA),
        lambda texts: pd.Series(texts, dtype="category"),
        lambda texts: pd.DataFrame({"body": texts}),
        pl.Series,
        lambda texts: pl.Series(texts, dtype=pl.Categorical),
        lambda texts: pa.array(["before", *texts, "after"])[1:-1],
        lambda texts: pa.chunked_array([texts[:2], texts[2:]]),
        lambda texts: pa.array(texts, pa.string_view()),
    ],
)
def test_every_kind_of_column_and_a_missing_text(column):
    expected = fb.TextHasher().transform([*TEXTS, ""])
    assert (fb.TextHasher().transform(column([*TEXTS, None])) != expected).nnz == 0


@pytest.mark.parametrize("nothing", [[], pd.Series([np.nan] * 2), pl.Series([None]), pa.array([], pa.string())])
def test_no_texts(nothing):
    counts = fb.TextHasher(n_features=8).transform(nothing)
    assert (counts.shape, counts.nnz) == ((len(nothing), 8), 0)


@given(st.lists(st.binary(max_size=30), min_size=1, max_size=5))
def test_a_buffer_that_is_not_utf_8_does_no_harm(blobs):
    fb.TextHasher(ngrams=3).transform(pa.array(blobs).view(pa.string())).check_format()


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("one text", "put it in a list"),
        (["fine", "fine", 3], "row 2: 3 is not a text"),
        (pd.Series([1.5]), "row 0: 1.5 is not a text"),
        (["fine", b"\xff"], "row 1: .* is not valid Unicode"),
        ([["two", "words"]], "row 0: .* is not a text"),
        (np.zeros((3, 2)), "a list or column of texts"),
        (pd.DataFrame({"id": ["1"], "body": ["a"]}), "has the columns 'id', 'body'"),
    ],
)
def test_what_is_no_column_of_texts_is_refused(X, message):
    with pytest.raises(ValueError, match=message):
        fb.TextHasher().transform(X)


@pytest.mark.parametrize("settings", [{"ngrams": 0}, {"ngrams": (1, 2)}, {"n_features": 2**28}])
def test_wrong_settings_are_refused(settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))} must be a whole number"):
        fb.TextHasher(**settings).transform(TEXTS)


def test_in_a_pipeline():
    pipeline = make_pipeline(fb.TextHasher(n_features=64), fb.MultinomialNB()).fit(TEXTS, list("abcd"))
    assert pipeline.predict(["creme", "SOURDOUGH"])[1] == "a"
