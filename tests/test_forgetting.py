"""After `forget`, a model is that of the other rows."""

import numpy as np
import pytest
from hypothesis import given
from sklearn.base import clone

import fastbayes as fb
from tests.support import as_tags, as_texts, mixed_table, random_measurements, random_problem, seeds

COUNTING = [fb.MultinomialNB(), fb.ComplementNB(), fb.BernoulliNB(), fb.CategoricalNB(), fb.TAN(), fb.AODE()]
GAUSSIAN = [fb.GaussianNB(), fb.MixedNB(), fb.GaussianBayes(), fb.GaussianBayes(covariance="shared")]
TAGGING = [
    fb.BinaryRelevance(fb.MultinomialNB()),
    fb.BinaryRelevance(fb.CategoricalNB()),
    fb.CircularChain(fb.BernoulliNB()),
    fb.LabelPowerset(fb.MultinomialNB()),
    fb.BinaryRelevance(),
]


def assert_as_refitted(model, X, y, weights, n_kept, queries, tolerance):
    model = clone(model).fit(X, y, weights).forget(X[n_kept:], y[n_kept:], weights[n_kept:])
    refitted = clone(model).fit(X[:n_kept], y[:n_kept], weights[:n_kept])
    np.testing.assert_array_equal(model.classes_, refitted.classes_)
    np.testing.assert_allclose(model.predict_proba(queries), refitted.predict_proba(queries), atol=tolerance)
    return model


@pytest.mark.parametrize("model", [*COUNTING[:4], *TAGGING], ids=str)
@given(seed=seeds)
def test_counts(model, seed):
    X, Y, weights = random_problem(seed, max_labels=8)
    y = [np.flatnonzero(row) for row in Y] if model in TAGGING else Y.sum(axis=1)
    y = [set(tags.tolist()) for tags in y] if model in TAGGING else y
    assert_as_refitted(model, X, y, weights, 1 + seed % len(X), X, 1e-3 if model in TAGGING else 1e-9)


@pytest.mark.parametrize("model", GAUSSIAN, ids=str)
@given(seed=seeds)
def test_measurements(model, seed):
    X, y, weights, queries = random_measurements(seed, missing=seed % 2 / 10, per_class=20)
    assert_as_refitted(model, X, y, weights, min(20 * (1 + seed % 15), len(X)), queries, 1e-6)


@pytest.mark.parametrize("model", GAUSSIAN, ids=str)
def test_a_feature_that_stops_varying(model):
    X = np.array([[0.1, 7.3], [0.4, 7.3], [2.1, 7.3], [2.9, 7.3], [0.3, 19.1], [2.2, -0.7]])
    assert_as_refitted(model, X, [0, 0, 1, 1, 0, 1], np.ones(6), 4, X / 2, 1e-6)


@pytest.mark.parametrize("model", [fb.MixedNB(), fb.TAN(), fb.BinaryRelevance(fb.MixedNB(), calibrate=True)], ids=str)
def test_a_category_and_a_class_go_with_their_last_row(model, tmp_path):
    table, y = mixed_table(60)
    table, y = table.drop(columns="size"), np.array(["b", "c", "d"] * 19 + ["a secret class"] * 3)
    table.loc[57:, "colour"] = "a secret colour"
    fb.save(assert_as_refitted(model, table, y, np.ones(60), 57, table[:57], 1e-6), tmp_path / "model", trainable=True)
    assert b"secret" not in (tmp_path / "model").read_bytes()
    assert fb.load(tmp_path / "model").partial_fit(table[57:], y[57:]).classes_[0] == "a secret class"


@pytest.mark.parametrize("model", [*GAUSSIAN[:2], fb.BinaryRelevance(fb.GaussianNB())], ids=str)
@given(seed=seeds)
def test_round_after_round_on_columns_that_empty(model, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.lognormal(0, 1, (100, 12)) * (rng.random((100, 12)) < 0.03), np.arange(100) % 2
    X[:, 0], model = rng.normal(size=100), clone(model)
    model.fit(X[:90], y[:90])
    for start in range(0, 60, 10):
        model.forget(X[start : start + 10], y[start : start + 10])
    expected = clone(model).fit(X[60:], y[60:]).predict_proba(X[60:])
    np.testing.assert_allclose(model.partial_fit(X[90:], y[90:]).predict_proba(X[60:]), expected, atol=1e-5)


def test_a_category_of_weightless_rows_stays():
    X = np.array([[0], [1], [0], [1], [2]])
    assert_as_refitted(fb.CategoricalNB(), X[::-1], list("abaab"), np.array([0, 1, 1, 1, 1]), 4, X, 1e-9)


def test_a_class_with_a_prior_of_its_own_does_not_go():
    model = fb.GaussianNB(priors=[0.2, 0.3, 0.5]).fit(np.eye(5), list("ababc"))
    with pytest.raises(ValueError, match="priors has 3 entries"):
        model.forget(np.eye(5)[4:], ["c"])
    assert len(model.classes_) == 3


def test_a_multi_dimensional_target_loses_a_class(corpus):
    X, Y = corpus[0][:50], np.c_[np.arange(50) % 3, np.arange(50) < 45]
    model = fb.BinaryRelevance(fb.MultinomialNB()).fit(X, Y).forget(X[45:], Y[45:])
    np.testing.assert_equal(model.classes_, [[0, 1, 2], [1]])
    np.testing.assert_allclose(model.predict_proba(X)[0], clone(model).fit(X[:45], Y[:45]).predict_proba(X)[0])


@pytest.mark.parametrize("sample_rows", [100, 10_000])
def test_a_saved_default_model_holds_nothing_of_the_rows(corpus, tmp_path, monkeypatch, sample_rows):
    monkeypatch.setattr("fastbayes._statistics.sample.SAMPLE_ROWS", sample_rows)
    texts, tags = as_texts(corpus[0]), as_tags(corpus[1])
    secrets, secret_tags = [f"word1 secret{i}" for i in range(40)], [[*tags[i], "secret"] for i in range(40)]
    model = fb.TextClassifier().fit(texts + secrets, tags + secret_tags)
    columns = fb.TextHasher(n_features=2**27).transform([f"secret{i}" for i in range(40)]).indices
    assert np.isin(columns, model._state.summary().sample.rows.indices).any()
    fb.save(model.forget(secrets, secret_tags), tmp_path / "model", trainable=True)
    state = fb.load(tmp_path / "model")._state
    counts, sample = state.summary().statistics, state.summary().sample
    assert not np.isin(columns, np.r_[sample.rows.indices, counts.pairs.indices]).any()
    assert not np.isin(columns, np.r_[counts.features, state.parameters.known.columns]).any()
    assert b"secret" not in (tmp_path / "model").read_bytes()


def test_one_of_two_copies_stays(corpus):
    X, tags = corpus[0][np.r_[:200, :50]], as_tags(corpus[1][np.r_[:200, :50]])
    assert_as_refitted(fb.BinaryRelevance(), X, tags, np.ones(250), 220, X, 1e-4)


@pytest.mark.parametrize("model", [*COUNTING, *GAUSSIAN, fb.InfoWeightedNB(), *TAGGING], ids=str)
def test_a_count_does_not_go_below_zero(model):
    model = clone(model).fit(X := [[1, 0], [0, 1]], [0, 1])
    before = model.predict_proba(X)
    for rows, y, message in [
        ([[0, 2]], [0], "would go below zero"),
        ([[1, 0], [1, 0]], [0, 0], "would go below zero"),
        ([[1, 0], [0, 1]], [0, 2], "row 1: the model has not learned the label 2"),
        (X, [0, 1], "without rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.forget(rows, y)
    np.testing.assert_array_equal(model.forget(np.zeros((0, 2)), []).predict_proba(X), before)


@pytest.mark.parametrize(
    ("model", "row", "tags", "message"),
    [
        (fb.BinaryRelevance(fb.MultinomialNB()), [1, 0, 0], {"b"}, "for the label 'a'"),  # it also had "a"
        (fb.BinaryRelevance(), [0, 1, 1], {"b"}, "below zero|has not learned this row"),
        (fb.BinaryRelevance(fb.MultinomialNB(), calibrate=True), [0, 1, 0], {"b"}, "has not learned this row"),
    ],
)
def test_a_row_must_come_as_it_was_learned(model, row, tags, message):
    model.fit([[1, 0, 0], [0, 2, 1], [0, 1, 2]], [{"a", "b"}, {"b"}, {"b"}])
    with pytest.raises(ValueError, match=message):
        model.forget([row], [tags])


def test_absences_are_counts_too():
    with pytest.raises(ValueError, match="for the label 'a' would go below zero"):
        fb.BernoulliNB().fit([[1], [1], [0]], list("aab")).forget([[0]], ["a"])


def test_what_has_no_sums_refuses(corpus, tmp_path):
    fb.save(fb.BinaryRelevance().fit(*corpus), tmp_path / "model")
    with pytest.raises(ValueError, match="trainable=True"):
        fb.load(tmp_path / "model").forget(*corpus)
    with pytest.raises(ValueError, match="has no forget"):
        fb.LocalNB().forget(*corpus)
