"""Subwords, and `tokens="all"`."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastbayes as fb
from fastbayes._inputs.characters import spelling_for
from fastbayes._inputs.hashing import Hashing
from fastbayes._inputs.texts import in_chunks
from fastbayes._kernels.parsing.words import MARK, SINGLE
from tests.reference import terms as reference
from tests.support import seeds
from tests.text.test_hasher import rows_of

LETTERS = "abiAI1 .-'\n\0++#éÉßİжЖςΣ\u0301\u0323\u0307漢がカ한글कीहै≠𐐀"
ONLY_AMONG_ALL = "Ａｂ１＋ｶﬁ²😀☕\U0001f3fdكتب\u0640\u064e\u200f\u202b"  # noqa: RUF001


@pytest.mark.parametrize(
    ("tokens", "letters"),
    [
        ("words", LETTERS),
        ("all", LETTERS + ONLY_AMONG_ALL),
        ("universal", LETTERS + ONLY_AMONG_ALL + "\u0131กขเ\u0e48"),
    ],
    ids=["words", "all", "universal"],
)
@settings(max_examples=200)
@given(st.data(), st.sampled_from([1, 7, 2**20, 2**27]), st.integers(1, 3), st.sampled_from([None, 3, 4, 5, 10]))
def test_counts_are_those_of_the_reference(tokens, letters, data, n_features, ngrams, subwords):
    texts = data.draw(st.lists(st.text(letters, max_size=60), max_size=6))
    expected = [reference.counts_of(text, n_features, ngrams, subwords, tokens) for text in texts]
    assert rows_of(texts, n_features=n_features, ngrams=ngrams, subwords=subwords, tokens=tokens) == expected


def test_the_reference_finds_what_the_manual_says():
    assert " ".join(reference.all_tokens_of("C, C# or C++11 a+b page#top ☕")) == "c c# or c++ 11 a b page top ☕"
    assert reference.subwords_of("bread", 4) == ["<bre", "brea", "read", "ead>"]


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("\uff23\uff0b\uff0b", "c++"),
        ("İstanbul", "istanbul"),
        ("كَتَــبَ", "كتب"),
        ("ab\u202bcd", "abcd"),
        ("ｶﾞ", "ガ"),
        ("Java™", "java"),
    ],
)
def test_all_tokens_folds_the_forms_of_a_word(text, same):
    assert rows_of([text], tokens="all", subwords=3) == rows_of([same], tokens="all", subwords=3) != [[]]


@pytest.mark.parametrize("fold_accents", [False, True])
@pytest.mark.parametrize("tokens", ["words", "universal"])
def test_both_kernels_find_the_same_words_for_every_character(tokens, fold_accents):
    characters = [chr(point) for point in range(0x40010) if not 0xD800 <= point < 0xE000]
    around = "{0} ab{0}cd {0}{0} {0}\u0307\u0323\u0307 {0}# c{0}# c+{0}+ c+{0} 漢{0}字"
    texts = ["".join(map(around.format, characters[i::64])) for i in range(64)]
    hasher = fb.TextHasher(tokens=tokens, fold_accents=fold_accents)
    columns = Hashing.of(hasher).terms(next(in_chunks(texts))).columns
    np.testing.assert_array_equal(np.bincount(columns, minlength=2**20), hasher.transform(texts).sum(axis=0))


def test_a_character_that_is_a_word_by_itself_has_three_bytes():
    """The room for pairs of them relies on this."""
    starts, _, kinds = spelling_for("universal")
    n_singles, n_units = (np.diff(np.r_[0, np.cumsum(flags)][starts]) for flags in (kinds == SINGLE, kinds != MARK))
    assert not n_singles[:0x800].any()
    assert (n_units[n_singles > 0] == 1).all()


@pytest.mark.parametrize("tokens", ["words", "all", "universal"])
@pytest.mark.parametrize("subwords", [None, 3])
def test_fold_accents_drops_accents_and_keeps_the_signs_of_other_scripts(tokens, subwords):
    def rows(*texts):
        return rows_of(list(texts), tokens=tokens, subwords=subwords, fold_accents=True)

    plain = rows_of(["creme αλφα"], tokens=tokens, subwords=subwords)
    assert rows("Crème άλφα") == rows("cre\u0300me αλφα") == plain
    assert rows("が") != rows("か")
    assert rows("กาน้ำ") != rows("กานำ")


@pytest.mark.parametrize("tokens", ["words", "all", "universal"])
def test_no_character_has_more_units_than_bytes(tokens):
    """The kernels' memory relies on this."""
    starts, _, kinds = spelling_for(tokens)
    n_units = np.diff(np.r_[0, np.cumsum(kinds != MARK)][starts])
    assert (n_units <= np.digitize(np.arange(len(n_units)), [0, 0x80, 0x800, 0x10000])).all()


def test_the_columns_never_change():
    """Saved models depend on these numbers."""
    assert [[column for column, _ in row] for row in rows_of(["C#", "rye"], tokens="all", subwords=4)] == [
        [722936, 794479],
        [344120, 561840, 740272],
    ]


def test_a_long_word_and_a_text_of_marks():
    counts = fb.TextHasher(tokens="all", subwords=5).transform(["ab" * 500_000, "\u0301" * 100_000, "+#" * 1000])
    assert counts.sum(axis=1).tolist() == [1 + 999_998, 0, 0]


@pytest.mark.parametrize(
    "bad", [{"subwords": 2}, {"subwords": 11}, {"subwords": True}, {"subwords": 4.5}, {"tokens": "chars"}]
)
def test_bad_settings_are_refused_by_name(bad):
    for model in fb.TextHasher(**bad), fb.TextClassifier(**bad):
        with pytest.raises(ValueError, match=next(iter(bad))):
            model.fit(["rye"], ["a"])


TEXTS = ["leipää leivotaan", "C# or C++", "ruisleipä", "R plots"] * 5
TAGS = [["bread"], ["code"], ["bread"], ["code", "r"]] * 5


def test_the_settings_survive_a_save_a_pickle_and_a_merge(tmp_path):
    model = fb.TextClassifier(subwords=4, tokens="all").fit(TEXTS, TAGS)
    expected = model.predict_proba(["leipäni", "R"])
    assert expected.argmax(axis=1).tolist() in ([0, 1], [0, 2])
    fb.save(model.set_params(subwords=None, tokens="words"), tmp_path / "model.fbm")  # too late to take effect
    halves = [fb.TextClassifier(subwords=4, tokens="all").fit(TEXTS[i::2], TAGS[i::2]) for i in (0, 1)]
    for other in fb.load(tmp_path / "model.fbm"), pickle.loads(pickle.dumps(model)), fb.merge(halves):
        np.testing.assert_allclose(other.predict_proba(["leipäni", "R"]), expected, atol=1e-5)


@pytest.mark.parametrize("setting", [{"subwords": 4}, {"tokens": "all"}])
def test_other_settings_cannot_be_merged_or_added(setting):
    plain = fb.TextClassifier().fit(TEXTS, TAGS)
    with pytest.raises(ValueError, match=next(iter(setting))):
        fb.merge([plain, fb.TextClassifier(**setting).fit(TEXTS, TAGS)])
    with pytest.raises(ValueError, match=next(iter(setting))):
        plain.set_params(**setting).partial_fit(TEXTS, TAGS)


def test_subwords_are_credited_to_their_word():
    model = fb.TextClassifier(subwords=4, tokens="all", ngrams=2).fit(TEXTS, TAGS)
    (words,), remainder = model.explain(["Leipäni, C#"], "bread")
    assert words.keys() == {"leipäni", "c#", "leipäni c#"}
    assert next(iter(words)) == "leipäni"
    assert sum(words.values()) + remainder[0] == pytest.approx(model.decision_function(["Leipäni, C#"])[0, 0], abs=1e-4)


@pytest.mark.parametrize("letter", "iz")
def test_a_long_run_of_dots_is_read_alike_by_both_kernels(letter):
    text = letter + "\u0307" * 1_000_000
    assert rows_of([text], tokens="universal") == rows_of([text], tokens="all")


@pytest.mark.parametrize("tokens", ["words", "universal"])
@given(seeds)
def test_long_texts_and_words_of_every_length_count_as_in_the_reference(tokens, seed):
    """Pieces are cut a cache line at a time, hashed in steps of 16 bytes, and counted in one of two ways."""
    rng = np.random.default_rng(seed)
    letters, chances = [*"aZz09A@[`{/:", *"é+#漢"], np.r_[np.full(6, 30), np.ones(10)] / 190
    words = ["".join(rng.choice(letters, length, p=chances)) for length in rng.integers(40, size=60)]
    texts = [" ".join(rng.choice(words, size)) for size in (0, 1, 3, 17, 33, 200, 700, 2)]
    expected = [reference.counts_of(text, 2**27, 1, None, tokens) for text in texts]
    assert rows_of(texts, n_features=2**27, tokens=tokens) == expected
