"""A label that starts late is compared only with the rows that were checked for it."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.base import clone
from sklearn.metrics import f1_score

import fastbayes as fb
from tests.support import as_tags, as_texts, mixed_table, seeds

TEXTBOOK = [
    fb.MultinomialNB(),
    fb.BernoulliNB(),
    fb.ComplementNB(),
    fb.CategoricalNB(min_categories=30),
    fb.GaussianNB(),
]
FIRST_ROWS = {"tag000": 200, "tag001": 400, "tag002": 200}


@pytest.fixture(scope="module")
def history(corpus):
    tags = [{tag for tag in row if i >= FIRST_ROWS.get(tag, 0)} for i, row in enumerate(as_tags(corpus[1]))]
    return corpus[0], [{tag for tag in row if tag < "tag008"} for row in tags]


def in_three_batches(blank, X, tags):
    model = clone(blank)
    for start in 0, 200, 400:
        model.partial_fit(X[start : start + 200], tags[start : start + 200], new_labels="from_now")
    return model


def assert_each_label_has_its_own_rows(model, X, tags, is_checked, weights=None):
    """The slow and obvious way: for each label, a model of the rows that were checked for it."""
    for label, found in zip(model.classes_, model.decision_function(X[:50]).T, strict=True):
        rows = np.flatnonzero(is_checked(label))
        own = fb.BinaryRelevance(model.estimator, target_type="indicator")
        own.fit(X[rows], [[label in tags[row]] for row in rows], None if weights is None else weights[rows])
        np.testing.assert_allclose(found, own.decision_function(X[:50])[:, 0], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("base", TEXTBOOK, ids=str)
def test_a_textbook_label_is_that_of_its_own_rows(history, base):
    X, tags = history
    if isinstance(base, fb.GaussianNB):  # its floor of the variances is that of all rows
        X = X.toarray()[:, :20] + np.random.default_rng(0).normal(size=(600, 20))
    model = in_three_batches(fb.BinaryRelevance(base), X, tags)
    assert_each_label_has_its_own_rows(model, X, tags, lambda label: np.arange(600) >= FIRST_ROWS.get(label, 0))


def test_a_mixed_table():
    table, y = mixed_table(600)
    tags = [{f"tag00{c}"} if i >= FIRST_ROWS[f"tag00{c}"] else {"other"} for i, c in enumerate(y)]
    model = in_three_batches(fb.BinaryRelevance(fb.MixedNB()), table, tags)
    own = fb.BinaryRelevance(fb.MixedNB()).fit(table[400:], tags[400:])
    np.testing.assert_allclose(model.predict_proba(table)[:, 2], own.predict_proba(table)[:, 1], atol=1e-6)


@settings(max_examples=10)
@given(seed=seeds)
def test_it_survives_save_merge_forget_decay_and_relabel(history, tmp_path, seed):
    (X, tags), rng = history, np.random.default_rng(seed)
    blank = fb.BinaryRelevance(fb.MultinomialNB(), threshold="micro_f1")
    shard = rng.integers(2, size=600)
    models = [clone(blank), clone(blank)]
    for number, model in enumerate(models):
        for start in 0, 200, 400:
            rows = start + np.flatnonzero(shard[start : start + 200] == number)
            known = [f"tag00{i}" for i in range(8) if FIRST_ROWS.get(f"tag00{i}", 0) <= start]
            model.partial_fit(X[rows], [tags[row] for row in rows], known, new_labels="from_now")
    fb.save(models[0], tmp_path / "model", trainable=True)
    model = fb.merge([fb.load(tmp_path / "model"), pickle.loads(pickle.dumps(models[1]))]).decay(0.5)
    is_kept = rng.random(600) < 0.8
    gone = np.flatnonzero(~is_kept)
    model.forget(X[gone], [tags[row] for row in gone], 0.5).relabel({"tag000": "z", "tag003": "tag000"})
    old_name = {"z": "tag000", "tag000": "tag003"}
    tags = [{{"tag000": "z", "tag003": "tag000"}.get(tag, tag) for tag in row} for row in tags]

    def is_checked(label):
        return is_kept & (np.arange(600) >= FIRST_ROWS.get(old_name.get(label, label), 0))

    assert_each_label_has_its_own_rows(model, X, tags, is_checked, np.full(600, 0.5))


@pytest.mark.parametrize("blank", [fb.BinaryRelevance(), fb.BinaryRelevance(fb.BernoulliNB(), calibrate=True)], ids=str)
def test_forgetting_gives_the_model_that_never_learned(history, blank, tmp_path):
    X, tags = history
    fb.save(in_three_batches(blank, X, tags), tmp_path / "model", trainable=True)
    model = fb.load(tmp_path / "model").forget(X[150:250], tags[150:250])
    expected = clone(blank)
    for rows in slice(0, 150), slice(250, 400), slice(400, 600):
        expected.partial_fit(X[rows], tags[rows], new_labels="from_now")
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-3)
    model.forget(X[:150], tags[:150]).forget(X[250:400], tags[250:400])
    assert not model.state_.summary().kept.has_late_labels
    np.testing.assert_allclose(
        model.predict_proba(X), clone(blank).fit(X[400:], tags[400:]).predict_proba(X), atol=1e-3
    )


@pytest.mark.parametrize(
    "blank",
    [
        fb.BinaryRelevance(),
        fb.BinaryRelevance(fb.InfoWeightedNB(refine=False)),
        fb.BinaryRelevance(fb.MultinomialNB(), calibrate=True),
    ],
    ids=str,
)
def test_a_calibrated_late_label_is_as_good_as_in_a_model_of_its_rows(blank):
    X, Y = fb.datasets.make_corpus(6000, 1000, 20)
    Y = Y.toarray()
    hidden = Y * (np.arange(20) > 0)

    def f1(model):
        return f1_score(Y[5000:, 0], model.predict(X[5000:])[:, 0])

    def updated(new_labels):
        return clone(blank).fit(X[:4500], hidden[:4500]).partial_fit(X[4500:5000], Y[4500:5000], new_labels=new_labels)

    own = f1(clone(blank).fit(X[4500:5000], Y[4500:5000]))
    assert f1(updated("from_now")) > own - 0.05
    assert f1(updated("absent_before")) < own - 0.1


def test_contributions_sum_to_the_log_odds(history):
    model = in_three_batches(fb.BinaryRelevance(fb.MultinomialNB()), *history)
    own = fb.BinaryRelevance(fb.MultinomialNB()).fit(history[0][400:], history[1][400:])
    found, expected = (each.explain(history[0], "tag001")[0].toarray() for each in (model, own))
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_row_that_may_be_of_either_time_is_refused_or_estimated(history):
    X, tags = history
    model = in_three_batches(fb.BinaryRelevance(fb.MultinomialNB()), X, tags)
    with pytest.raises(ValueError, match=r"row 0.*cannot tell whether.*--approximate"):
        model.forget(X[:3], tags[:3])
    model.forget(X[:3], tags[:3], approximate=True)
    assert np.isfinite(model.decision_function(X)).all()


def test_too_many_starts_are_refused(history, monkeypatch):
    monkeypatch.setattr("fastbayes._statistics.cohorts.MAX_COHORTS", 2)
    with pytest.raises(ValueError, match="3 updates with labels that start late"):
        in_three_batches(fb.BinaryRelevance(), *history).predict(history[0])


@pytest.mark.parametrize(
    ("model", "y", "new_labels", "message"),
    [
        (fb.BinaryRelevance(), [["a"], []], "from-now", "new_labels must be one of"),
        (fb.BinaryRelevance(), ["a", "b"], "from_now", "known to lack the others"),
        (fb.MultinomialNB(), ["a", "b"], "from_now", "known to lack the others"),
        (fb.CircularChain(), [["a"], []], "from_now", "CircularChain, as its labels depend"),
        (fb.LabelPowerset(), [["a"], []], "from_now", "LabelPowerset, as its labels depend"),
    ],
)
def test_where_it_has_no_meaning(model, y, new_labels, message):
    with pytest.raises(ValueError, match=message):
        model.partial_fit(np.eye(2), y, new_labels=new_labels)


def test_a_tag_that_was_only_named_or_declared_is_new(history):
    texts, tags = as_texts(history[0]), history[1]
    names = {"tag000": "word1", "tag001": "word2", "tag003": "word3"}
    named_first = fb.TextClassifier().partial_fit(texts[:200], tags[:200], ["tag002"], label_names=names)
    named_first.partial_fit(texts[200:], tags[200:], new_labels="from_now").decay(0.5)
    named_last = fb.TextClassifier().fit(texts[:200], tags[:200], 0.5)
    named_last.partial_fit(texts[200:], tags[200:], sample_weight=0.5, new_labels="from_now", label_names=names)
    np.testing.assert_allclose(named_first.predict_proba(texts), named_last.predict_proba(texts), atol=1e-3)
