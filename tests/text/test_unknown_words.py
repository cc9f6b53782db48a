"""Unknown words neither dilute a row nor tag it, and words that are everywhere do no harm."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone

import fastbayes as fb
from tests.reference import known_features as reference
from tests.support import as_tags, as_texts

MARKUP = '<div class="post entry" style="font-family: Arial"><p><span lang="en">{}</span></p><br/></div>'
X, Y = fb.datasets.make_corpus(2300, 1500, 30, words=10)
TEXTS, TAGS = as_texts(X[:2000]), as_tags(Y[:2000])
QUERIES, QUERY_TAGS = as_texts(X[2000:]), as_tags(Y[2000:])
MARKED = [MARKUP.format(text) for text in TEXTS]
BASES = [None, fb.CircularChain(), fb.BayesianChain(), fb.LabelPowerset(), fb.BinaryRelevance(min_precision=0.5)]


def random_words(n_texts, n_words):
    letters = np.random.default_rng(0).integers(ord("a"), ord("z") + 1, (n_texts, n_words, 9), np.uint8)
    letters[:, :, -1] = ord(" ")
    return [text.tobytes().decode() for text in letters]


def diluted(texts, n_words=50):
    return [f"{text} {more}" for text, more in zip(texts, random_words(len(texts), n_words), strict=True)]


def micro_f1(model, texts=QUERIES, tags=QUERY_TAGS):
    predicted = model.predict_labels(texts)
    hits = sum(len({*ours} & {*true}) for ours, true in zip(predicted, tags, strict=True))
    return 2 * hits / sum(map(len, [*predicted, *tags]))


@pytest.fixture(scope="module")
def tagger():
    return fb.TextClassifier().fit(MARKED, TAGS)


@pytest.mark.parametrize("base", BASES, ids=repr)
def test_unknown_words_and_markup_leave_a_row_as_it_is(base):
    model = fb.TextClassifier(base).fit(MARKED[:600], TAGS[:600])
    texts = [" ".join(TEXTS[row : row + 3]) for row in range(20)]
    for changed in diluted(texts), [MARKUP.format(text) for text in texts]:
        np.testing.assert_allclose(model.predict_proba(changed), model.predict_proba(texts), atol=1e-5)


def test_markup_in_the_training_rows_costs_little(tagger):
    assert micro_f1(tagger) > micro_f1(fb.TextClassifier().fit(TEXTS, TAGS)) - 0.02 > 0.3


def test_unknown_words_alone_score_as_an_empty_text(tagger):
    np.testing.assert_array_equal(tagger.predict_proba(random_words(50, 5)), tagger.predict_proba([""] * 50))


def test_one_known_word_in_a_foreign_text_counts_for_less(tagger):
    words = [f"word{word}" for word in range(1500)]
    alone = tagger.predict_proba(words)
    word, label = np.unravel_index(alone.argmax(), alone.shape)
    assert tagger.predict_proba(diluted([words[word]]))[0, label] < alone[word, label]


def test_one_text_gets_the_bits_of_a_batch(tagger):
    texts = [*diluted(QUERIES[:20], 3), *MARKED[:20], "unknown", MARKUP, ""]
    alone = [tagger.predict_top_k([text], 3)[1][0] for text in texts]
    np.testing.assert_array_equal(alone, tagger.predict_top_k(texts, 3)[1])


def test_an_explanation_gives_nothing_to_what_was_dropped(tagger):
    texts, label = [MARKUP.format(f"unheard {text}") for text in QUERIES[:30]], tagger.classes_[0]
    contributions, remainder = tagger.explain(texts, label)
    sums = [sum(words.values()) for words in contributions]
    np.testing.assert_allclose(sums + remainder, tagger.decision_function(texts)[:, 0], atol=1e-4)
    assert {word[:4] for words in contributions for word, share in words.items() if share} == {"word"}


def test_the_factors_equal_the_formula():
    rng = np.random.default_rng(0)
    labels = Y[:500].toarray()
    extra = np.c_[rng.random((500, 4)) < [0.6, 0.8, 0.99, 1], labels[:, :2] == 0]
    features = np.c_[X[:500].toarray(), extra, np.arange(500) + 1]  # the last makes the rows distinct
    known = fb.BinaryRelevance().fit(features, labels).state_.parameters.known
    np.testing.assert_allclose(known.levels / 255, reference.damping(features, labels)[known.columns], atol=0.002)
    assert known.levels[-5:].tolist() == [0, 0, 255, 255, 0]


def test_a_common_word_that_decides_a_label_is_kept():
    is_signed = np.arange(2000) % 20 > 0
    texts = [f"{text} signed" if signed else text for text, signed in zip(TEXTS, is_signed, strict=True)]
    model = fb.TextClassifier().fit(texts, is_signed)
    assert model.predict([f"{text} signed" for text in QUERIES]).mean() > 0.95
    assert model.predict(QUERIES).mean() < 0.5


def test_the_full_columns_of_a_table_are_kept():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    table = 1 + rng.poisson(np.where(y[:, None] == np.arange(6) % 2, 20, 2))
    assert fb.InfoWeightedNB().fit(table[:400], y[:400]).score(table[400:], y[400:]) > 0.95


def test_rows_of_markup_alone_do_not_make_a_label_pass_for_one_of_a_single_row():
    texts = [MARKUP.format("")] * 30 + [MARKUP.format(f"own{i % 8} {TEXTS[i]}") for i in range(40)]
    model = fb.TextClassifier().fit(MARKED + texts, TAGS + [["own"]] * 70)
    contributions, _ = model.explain([f"own{i}" for i in range(8)], "own")
    assert all(sum(words.values()) > 0 for words in contributions)


@pytest.mark.parametrize("budget", [0, 2**26])
def test_what_is_common_or_known_follows_the_rows_that_remain(monkeypatch, budget):
    monkeypatch.setattr("fastbayes._statistics.sample.SAMPLE_ROWS", 400)
    blank = fb.TextClassifier(fb.BinaryRelevance(fb.InfoWeightedNB(sample_budget=budget)))
    texts, queries = MARKED[:1000] + TEXTS[1000:], [MARKUP.format(text) for text in QUERIES]
    first, second = (texts[:1000], TAGS[:1000]), (texts[1000:], TAGS[1000:])
    renamed = [[f"old {tag}" for tag in tags] for tags in TAGS]
    expected = clone(blank).fit(texts, TAGS).predict_proba(queries)
    models = [
        clone(blank).fit(*first).partial_fit(*second),
        fb.merge([clone(blank).fit(*second), clone(blank).fit(*first)]),
        clone(blank).fit(*first, np.full(1000, 4.0)).decay(0.25).partial_fit(*second),
    ]
    if budget:  # past it, the sample is not filled up again, and is not drawn anew under other names
        more = diluted(QUERIES), QUERY_TAGS
        models.append(clone(blank).fit(texts, TAGS).partial_fit(*more).forget(*more))
        models.append(clone(blank).fit(texts, renamed).relabel({tag: tag[4:] for tags in renamed for tag in tags}))
    for model in models:
        np.testing.assert_allclose(model.predict_proba(queries), expected, atol=1e-3)


@pytest.mark.parametrize("base", BASES[:-1], ids=repr)
def test_neither_memory_nor_the_file_grows_with_the_width(base, tmp_path):
    def live(model):
        model.fit(TEXTS[:300], TAGS[:300], label_names={"tea": "green tea"})
        model.partial_fit(TEXTS[300:400], TAGS[300:400]).forget(TEXTS[:9], TAGS[:9]).decay(0.5)
        if base is None:
            model.partial_fit(QUERIES[:50], [["late"]] * 50, new_labels="from_now").explain(QUERIES[:2], "late")
        fb.save(fb.merge([model, model]).relabel({"tag000": "tag001"}), tmp_path / "model", trainable=True)
        return fb.load(tmp_path / "model").predict_proba(QUERIES)

    live(fb.TextClassifier(base))  # compiling takes memory too
    tracemalloc.start()
    live(fb.TextClassifier(base))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**26
    assert (tmp_path / "model").stat().st_size < 2**21


@pytest.mark.parametrize(
    ("base", "width"),
    [
        (None, 2**27),
        (fb.InfoWeightedNB(), 2**27),
        (fb.MultinomialNB(), 2**20),
        (fb.BinaryRelevance(calibrate=False), 2**20),
    ],
)
def test_only_a_model_with_a_table_of_columns_gets_the_wide_hash(base, width):
    model = fb.TextClassifier(base).fit(TEXTS[:200], np.arange(200) % 3)
    assert (model.n_features, model.estimator_.n_features_in_) == (None, width)
    counts = fb.TextHasher(n_features=width, tokens="universal").transform(QUERIES)
    np.testing.assert_array_equal(model.estimator_.predict_proba(counts), model.predict_proba(QUERIES))


def test_a_very_wide_matrix_gives_the_model_of_a_narrow_one():
    wide = sp.hstack([X, sp.csr_array((2300, 2**26))], format="csr")
    np.testing.assert_array_equal(*(fb.BinaryRelevance().fit(Z, Y).predict_proba(Z) for Z in (X, wide)))


@pytest.mark.parametrize(
    "damage",
    [
        lambda known: {"columns": known.columns[::-1].copy()},
        lambda known: {"columns": known.columns + np.uint32(2**27)},
        lambda known: {"columns": known.columns.astype(np.int64)},
        lambda known: {"columns": np.r_[np.uint32(0), known.columns], "levels": np.r_[np.uint8(1), known.levels]},
        lambda known: {"levels": known.levels[1:]},
        lambda known: {"levels": known.levels.astype(np.uint16)},
        lambda known: {"n_columns": 2**28},
        lambda known: {"short_row": np.nan},
    ],
)
def test_a_damaged_table_is_refused_on_loading(tagger, tmp_path, damage):
    model, parameters = clone(tagger), tagger.state_.parameters
    known = replace(parameters.known, **damage(parameters.known))
    model._state = replace(tagger.state_, parameters=replace(parameters, known=known))
    fb.save(model, tmp_path / "model")
    with pytest.raises(ValueError, match=r"known features|short row"):
        fb.load(tmp_path / "model")


def test_on_cooking(data_folder):
    data = fb.read(data_folder / "cooking" / "cooking.stackexchange.txt")
    (texts, queries), (tags, truth) = ((part[:12_404], part[12_404:]) for part in (data.X, data.Y))
    model, marked = (fb.TextClassifier().fit(rows, tags) for rows in (texts, [MARKUP.format(text) for text in texts]))
    clean = micro_f1(model, queries, truth)
    assert clean > 0.56
    assert micro_f1(model, diluted(queries), truth) == pytest.approx(clean, abs=0.02)
    assert micro_f1(marked, queries, truth) == pytest.approx(clean, abs=0.02)
    assert np.mean([bool(row) for row in model.predict_labels(random_words(2000, 5))]) < 0.005


def test_an_update_measures_what_the_model_predicts():
    model, queries = fb.TextClassifier().fit(MARKED, TAGS, ids=np.arange(2000)), diluted(QUERIES)
    expected = micro_f1(model, queries)
    report = model.update(queries, QUERY_TAGS, ids=np.arange(2000, 2300)).last_update_
    assert 2 / (1 / report["precision"] + 1 / report["recall"]) == pytest.approx(expected)


def test_inspect_names_the_columns_of_x(run):
    y = np.arange(200) % 2
    fb.save(fb.InfoWeightedNB().fit(np.eye(9)[5 + 2 * y], y), "model")
    assert [line[:6] for line in run("inspect model --top 1").splitlines()[-2:]] == ["0: 5 (", "1: 7 ("]
