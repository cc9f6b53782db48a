"""`at_least` and `at_most`, against a walk down each row of the full ranking."""

import json
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import dump_svmlight_file

import fastbayes as fb
from tests.support import as_tags, as_texts

X, Y = fb.datasets.make_corpus(700, 300, 40, words=20)
NEW = X[600:]
MASK = sp.csr_array(np.random.default_rng(0).random((100, 40)) < np.linspace(0, 0.9, 100)[:, None])
MODELS = {
    "default": fb.BinaryRelevance(),
    "crowded": fb.BinaryRelevance(threshold=0.002),
    "own thresholds": fb.BinaryRelevance(threshold=np.linspace(0.02, 0.9, 40)),
    "textbook": fb.BinaryRelevance(fb.MultinomialNB(), calibrate=False),
    "chain": fb.ClassifierChain(),
    "textbook chain": fb.CircularChain(fb.BernoulliNB(), calibrate=False),
    "powerset": fb.LabelPowerset(),
}


@cache
def fitted(name):
    return MODELS[name].fit(X[:600], Y[:600])


def lists(found):
    return [found.positions[start:stop].tolist() for start, stop in pairwise(found.indptr)]


def bounded(chosen, ranking, at_least, at_most):
    on = [label for label in ranking if label in chosen][:at_most]
    more = [label for label in ranking if label >= 0 and label not in chosen][: max(at_least - len(on), 0)]
    return [label for label in ranking if label in on + more]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("allowed", [None, list(range(0, 40, 2)), [3, 5], MASK], ids=["all", "half", "two", "mask"])
def test_rows_are_topped_up_and_cut(name, allowed):
    model = fitted(name)
    chosen = model.predict_labels(NEW, allowed=allowed)
    rankings = model.predict_top_k(NEW, 40, allowed=allowed)[0].tolist()
    for at_least, at_most in (1, None), (0, 1), (2, 3), (3, 3), (15, None), (0, 15), (50, 10**30):
        expected = [bounded(*row, at_least, at_most) for row in zip(chosen, rankings, strict=True)]
        bounds = {"at_least": at_least, "at_most": at_most}
        assert list(map(sorted, lists(model.select(NEW, allowed=allowed, **bounds)))) == list(map(sorted, expected))
        assert model.predict_labels(NEW, allowed=allowed, **bounds) == list(map(sorted, expected))
    assert model.predict_labels(NEW[:0], at_least=1, at_most=2) == []


def test_log_odds_choose_among_probabilities_of_one():
    model = fitted("textbook")
    long = NEW * 500
    has_label = model.predict(long).sum(axis=1) > 0
    best = model.decision_function(long).argmax(axis=1)
    assert (model.predict_proba(long).argmax(axis=1) != best)[has_label].any()
    assert model.predict_labels(long, at_most=1) == [[label] * int(n) for label, n in zip(best, has_label, strict=True)]


def test_the_review_has_the_other_doubtful_labels():
    model = fitted("default")
    found = model.select(NEW, threshold=0.6, review_above=0.1, at_least=1, at_most=2)
    probabilities = model.predict_proba(NEW)
    for row, labels, review in zip(probabilities, lists(found), lists(found.review), strict=True):
        ranking = np.argsort(-row, kind="stable").tolist()
        assert labels == ranking[: np.clip((row > 0.6).sum(), 1, 2)]
        assert review == ranking[len(labels) : (row > 0.1).sum()]
    rows = np.repeat(np.arange(100), np.diff(found.indptr))
    np.testing.assert_allclose(found.probabilities, probabilities[rows, found.positions], atol=1e-6)


def test_a_model_without_labels():
    model = fb.BinaryRelevance(target_type="tags").partial_fit(X[:3], [[], [], []])
    assert model.predict_labels(NEW[:2], at_least=1, at_most=2) == [[], []]


def test_classes():
    model = fb.BinaryRelevance().fit(X, Y.argmax(axis=1) % 5)
    best, probabilities = model.predict_top_k(NEW, 2)
    assert model.predict_labels(NEW, at_least=1, at_most=3) == model.predict_labels(NEW)
    assert lists(model.select(NEW, at_least=2)) == best.tolist()
    assert (probabilities[:, 0] < 0.9).any()
    assert lists(model.select(NEW, threshold=0.9, at_least=1)) == best[:, :1].tolist()


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ({"at_least": -1}, "at_least"),
        ({"at_least": None}, "at_least"),
        ({"at_least": 0.5}, "at_least"),
        ({"at_most": 0}, "at_most"),
        ({"at_most": True}, "at_most"),
        ({"at_least": 3, "at_most": 2}, "at_least is 3, which is more than at_most, 2"),
    ],
)
def test_wrong_bounds(bounds, message):
    for method in fitted("default").predict_labels, fitted("default").select:
        with pytest.raises(ValueError, match=message):
            method(NEW, **bounds)


def test_where_bounds_have_no_meaning():
    y = Y.argmax(axis=1)
    with pytest.raises(ValueError, match="at_least cannot go with top-k"):
        fitted("default").select(NEW, 3, at_least=1)
    with pytest.raises(ValueError, match="at_most has no meaning for a multi-dimensional target"):
        fb.BinaryRelevance().fit(X, np.column_stack([y % 3, y % 4])).predict_labels(NEW, at_most=1)
    with pytest.raises(ValueError, match="a rule of its own"):
        fb.BayesDecision(fb.MultinomialNB()).fit(X, y % 3).select(NEW, at_least=1)


def test_the_command(run):
    fb.save(fitted("default"), "model.fbm")
    dump_svmlight_file(NEW, Y[600:], "new.svm", multilabel=True)
    Path("retired.txt").write_text("0\n1\n")
    lines = run("predict model.fbm new.svm --at-least 1 --at-most 2 --threshold 0.7 --deny retired.txt").splitlines()
    expected = [
        (2 + np.argsort(-row, kind="stable")[: np.clip((row > 0.7).sum(), 1, 2)]).tolist()
        for row in fitted("default").predict_proba(NEW)[:, 2:]
    ]
    assert [json.loads(line)["labels"] for line in lines] == expected
    assert "more than at_most" in run("predict model.fbm new.svm --at-least 3 --at-most 2 -o out.csv", fails=True)
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("n_texts", [1, 100])
def test_texts(n_texts):
    tagger = fb.TextClassifier().fit(as_texts(X[:600]), as_tags(Y[:600]))
    texts = as_texts(NEW)[:n_texts]
    best = tagger.classes_[tagger.predict_top_k(texts, 7)[0]].tolist()
    assert tagger.predict_labels(texts, at_least=7, at_most=7) == list(map(sorted, best))
