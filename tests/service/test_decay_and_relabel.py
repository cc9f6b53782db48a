import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from sklearn.base import clone

import fastbayes as fb
from tests.support import as_tags, as_texts, mixed_table, random_measurements, random_problem, seeds

COUNTING = [fb.MultinomialNB(), fb.ComplementNB(), fb.BernoulliNB(), fb.CategoricalNB(), fb.TAN(), fb.AODE()]
GAUSSIAN = [fb.GaussianNB(), fb.MixedNB(), fb.GaussianBayes(), fb.GaussianBayes(covariance="shared")]
OF_CLASSES = [*COUNTING, *GAUSSIAN, fb.InfoWeightedNB(), fb.BinaryRelevance(fb.MultinomialNB()), fb.LabelPowerset()]


def problem_for(model, seed):
    if model in GAUSSIAN:
        X, y, weights, _ = random_measurements(seed, missing=seed % 2 / 10, per_class=20)
        return X, y, weights
    X, Y, weights = random_problem(seed)
    return X[:, :12], Y.sum(axis=1), weights


def assert_same(model, other, X, tolerance=1e-6):
    assert model.classes_.tolist() == other.classes_.tolist()
    np.testing.assert_allclose(model.predict_proba(X), other.predict_proba(X), atol=tolerance)


@pytest.fixture
def tagged(corpus):
    return corpus[0], list(map(set, as_tags(corpus[1])))


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr("fastbayes._statistics.sample.SAMPLE_ROWS", 200)
    return fb.BinaryRelevance(fb.InfoWeightedNB(sample_budget=0))


def changed(tags, changes):
    return [{changes.get(tag, tag) for tag in row} - {None} for row in tags]


@pytest.mark.parametrize("blank", OF_CLASSES, ids=str)
@settings(max_examples=10)
@given(seed=seeds)
def test_decay_equals_a_weighted_fit(blank, seed):
    X, y, weights = problem_for(blank, seed)
    old = len(X) // 2 + 1
    model = clone(blank).fit(X[:old], y[:old], weights[:old]).decay(0.6)
    model.partial_fit(X[old:], y[old:], sample_weight=weights[old:])
    assert_same(model, clone(blank).fit(X, y, weights * np.where(np.arange(len(X)) < old, 0.6, 1)), X, 1e-4)


@pytest.mark.parametrize("blank", OF_CLASSES, ids=str)
@settings(max_examples=10)
@given(seed=seeds)
def test_classes_are_renamed_and_joined_exactly(blank, seed):
    X, y, weights = problem_for(blank, seed)
    new = np.random.default_rng(seed).integers(4, size=y.max() + 1)
    model = clone(blank).fit(X, y, weights).relabel({old: new[old] for old in np.unique(y)})
    assert_same(model, clone(blank).fit(X, new[y], weights), X, 1e-4)


@pytest.mark.parametrize("base", [fb.MultinomialNB(), fb.GaussianNB(), fb.CategoricalNB()], ids=str)
@pytest.mark.parametrize("wrapper", [fb.BinaryRelevance, fb.CircularChain])
def test_renaming_and_dropping_need_no_sample(tagged, wrapper, base):
    X, tags = tagged
    changes = {"tag000": "tag001", "tag001": "tag000", "tag002": "zebra", "tag003": None}
    assert_same(wrapper(base).fit(X, tags).relabel(changes), wrapper(base).fit(X, changed(tags, changes)), X, 1e-4)


def test_a_table_of_mixed_columns_is_joined():
    table, y = mixed_table()
    tags = [{f"class{c}", *["new"] * new} for c, new in zip(y, table.pop("new"), strict=True)]
    blank, changes = fb.BinaryRelevance(fb.MixedNB(), calibrate=True), {"class0": "new"}
    assert_same(
        clone(blank).fit(table, tags).relabel(changes), clone(blank).fit(table, changed(tags, changes)), table, 1e-3
    )


def test_the_columns_of_a_matrix_keep_their_order(corpus):
    X, Y = corpus[0], pd.DataFrame(corpus[1].toarray()[:, :4].astype(int), columns=list("dcba"))
    model = fb.BinaryRelevance().fit(X, Y).relabel({"d": "z", "c": None, "a": "b"})
    joined = pd.DataFrame({"z": Y.d, "b": Y.a | Y.b})
    assert_same(model, fb.BinaryRelevance().fit(X, joined), X, 1e-3)
    assert model.partial_fit(X[:5], joined[:5]).predict(X).shape == (600, 2)


def test_a_join_past_the_sample_is_refused_or_estimated(tagged, small_sample):
    X, tags = tagged
    tags = [row | {"twin"} if "tag000" in row and i % 4 else row for i, row in enumerate(tags)]
    model = small_sample.fit(X, tags)
    with pytest.raises(ValueError, match=r"joined into 'tag000'.*only some of its rows.*--approximate"):
        model.relabel({"twin": "tag000"})
    model.relabel({"twin": "tag000"}, approximate=True)
    counted, true = model._state.summary().statistics.label_weights[0], sum("tag000" in row for row in tags)
    assert counted == pytest.approx(true, rel=0.12)  # uncorrected, it is 1.75 times as large
    model.forget(X[:500], changed(tags[:500], {"twin": "tag000"}))
    assert np.isfinite(model.predict_proba(X)).all()


def test_a_join_without_a_sample_is_refused_or_estimated(tagged):
    model = fb.BinaryRelevance(fb.MultinomialNB()).fit(*tagged)
    with pytest.raises(ValueError, match="keeps no rows"):
        model.relabel({"tag001": "tag000"})
    assert np.isfinite(model.relabel({"tag001": "tag000"}, approximate=True).predict_proba(tagged[0])).all()


def test_a_partial_sample_keeps_its_rows_and_can_still_forget_them(tagged, small_sample):
    X, tags = tagged
    changes = {tag: tag.upper() for tag in set().union(*tags)}
    model = small_sample.fit(X[:500], tags[:500])
    before = model.predict_proba(X)
    with warnings.catch_warnings(action="error"):
        model.relabel(changes)
    np.testing.assert_allclose(model.predict_proba(X), before, atol=1e-6)
    tags = changed(tags, changes)
    model.partial_fit(X[500:], tags[500:])
    sample = model.forget(X[:500], tags[:500])._state.summary().sample
    assert 20 < len(sample.hashes) < 50  # a third of the last 100 rows, and none of the others


def test_assigned_thresholds_follow_their_labels(tagged):
    model = fb.BinaryRelevance().fit(*tagged)
    model.threshold_ = {"tag000": 0.91, "tag001": 0.92, "tag002": 0.93, "tag003": 0.94}
    model.relabel({"tag000": "z", "tag001": "tag002", "tag003": None})
    assigned = {label: t for label, t in zip(model.classes_, model.threshold_, strict=True) if t > 0.9}
    assert assigned == {"z": 0.91, "tag002": 0.93}


def test_names_follow_their_labels_and_do_not_decay(corpus, tagged):
    texts, tags = as_texts(corpus[0]), tagged[1]
    names = {"tag000": "first name", "tag001": "second", "tag002": "third", "tag003": "fourth", "rowless": "fifth"}
    changes = {"tag001": "tag000", "tag002": None, "tag003": "z", "rowless": "still rowless"}
    model = fb.TextClassifier().fit(texts, tags, label_names=names).decay(0.5).relabel(changes)
    names = {"tag000": "first name", "z": "fourth", "still rowless": "fifth"}
    assert model.label_names_ == names
    refitted = fb.TextClassifier().fit(texts, changed(tags, changes), 0.5, label_names=names)
    assert_same(model, refitted, [*texts, "second third fifth"], 1e-3)


def test_decayed_rows_are_forgotten_at_their_present_weight(tagged):
    X, tags = tagged
    model = fb.BinaryRelevance().fit(X[:300], tags[:300]).decay(0.9).partial_fit(X[300:], tags[300:]).decay(0.7)
    with pytest.raises(ValueError, match="weights times any decay"):
        model.forget(X[:5], tags[:5], 1)
    with pytest.raises(ValueError, match="a part of it would stay"):
        model.forget(X[:5], tags[:5], 0.3)
    model.forget(X[:5], tags[:5]).forget(X[5:10], tags[5:10], 0.63).forget(X[590:], tags[590:])
    weights = np.where(np.arange(10, 590) < 300, 0.63, 0.7)
    assert_same(model, fb.BinaryRelevance().fit(X[10:590], tags[10:590], weights), X, 1e-3)
    assert model._state.n_rows == 580


def test_a_decayed_model_without_a_sample_needs_the_weights(tagged):
    X, tags = tagged
    model = fb.BinaryRelevance(fb.MultinomialNB()).fit(X, tags).decay(0.9)
    with pytest.raises(ValueError, match="give the weight that it has now"):
        model.forget(X[:5], tags[:5])
    assert_same(model.forget(X[:5], tags[:5], 0.9), clone(model).fit(X[5:], tags[5:], 0.9), X, 1e-4)


@pytest.mark.parametrize(
    ("call", "argument", "message"),
    [
        *(("decay", factor, f"not {factor!r}") for factor in (0, -1, 1.5, float("nan"), "0.9", True, None)),
        ("decay", 1e-300, "without weight"),
        ("relabel", {"tag000": "a", "nothing": "b"}, "does not have: 'nothing'"),
        ("relabel", {"tag000": 1}, "mix text and numbers"),
        ("relabel", {"tag000": 1.5}, "not 1.5"),
        ("relabel", {"tag000": " "}, "not ' '"),
        ("relabel", ["tag000"], "not list"),
    ],
)
def test_a_refusal_changes_nothing(tagged, call, argument, message):
    model = fb.BinaryRelevance(fb.MultinomialNB()).fit(*tagged)
    state = model._state
    with pytest.raises(ValueError, match=message):
        getattr(model, call)(argument)
    assert model._state is state


@pytest.mark.parametrize(
    ("model", "y", "changes", "message"),
    [
        (fb.MultinomialNB(), list("abc"), {"a": None}, "class 'a' cannot be dropped"),
        (fb.MultinomialNB(class_prior=[0.2, 0.3, 0.5]), list("abc"), {"a": "z"}, "argument class_prior"),
        (fb.BinaryRelevance(threshold={"a": 0.3}), [["a"], ["b"], []], {"a": "z"}, "argument threshold"),
        (fb.ClassifierChain(order=["b", "a"]), [["a"], ["b"], []], {"a": "z"}, "argument order"),
        (fb.BinaryRelevance(), [["a"], ["b"], []], {"a": None, "b": None}, "every label"),
        (fb.BinaryRelevance(), np.array([[0, 2], [1, 3], [2, 3]]), {0: 1}, "multi-dimensional"),
        (fb.LocalNB(), list("abc"), {"a": "z"}, "has no relabel"),
    ],
)
def test_where_relabel_has_no_meaning(model, y, changes, message):
    with pytest.raises(ValueError, match=message):
        model.fit(np.eye(3), y).relabel(changes)


def test_a_model_without_its_counts_says_so(tagged, tmp_path):
    fb.save(fb.BinaryRelevance().fit(*tagged), tmp_path / "model")
    model = fb.load(tmp_path / "model")
    for call in (
        lambda: model.decay(0.5),
        lambda: model.relabel({}),
        lambda: model.partial_fit(*tagged, new_labels="from_now"),
    ):
        with pytest.raises(ValueError, match="trainable=True"):
            call()
