"""Allowed labels and the review queue, against a choice from all probabilities."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import fastbayes as fb
from tests.support import as_tags, as_texts, seeds

MODELS = {
    "full scan": (fb.BinaryRelevance(), 40),
    "touched labels": (fb.BinaryRelevance(), 3000),
    "touched labels, uncalibrated": (fb.BinaryRelevance(calibrate=False), 3000),
    "block-max": (fb.BinaryRelevance(fb.MultinomialNB()), 3000),
    "dense": (fb.BinaryRelevance(fb.GaussianNB(), calibrate=True), 40),
    "chain": (fb.CircularChain(), 40),
    "powerset": (fb.LabelPowerset(fb.MultinomialNB()), 40),
}


@pytest.fixture(scope="module", params=MODELS)
def fitted(request):
    model, n_labels = MODELS[request.param]
    X, Y = fb.datasets.make_corpus(1530, 400, n_labels, words=12)
    return model.fit(X[:1500], Y[:1500]), sp.vstack([X[1500:], X[:1] * 0], "csr")


def random_allowed(seed, shape):
    """Return the argument, and the same as a dense mask."""
    rng = np.random.default_rng(seed)
    share = rng.choice([0, 3 / shape[1], 0.1, 0.9, 1])
    if seed % 2:
        mask = rng.random(shape) < share
        return sp.csr_array(mask), mask
    flags = rng.random(shape[1]) < share
    return rng.permutation(np.flatnonzero(flags)).tolist(), np.broadcast_to(flags, shape)


@settings(max_examples=20)
@given(seeds, st.sampled_from([1, 5, 50]))
def test_top_k_is_the_best_of_the_allowed(fitted, seed, k):
    model, X = fitted
    scores, probabilities = model.decision_function(X), model.predict_proba(X)
    allowed, mask = random_allowed(seed, scores.shape)
    labels, found = model.predict_top_k(X, k, allowed=allowed)
    expected = np.argsort(np.where(mask, -scores, np.inf), axis=1, kind="stable")[:, :k]
    is_filled = np.take_along_axis(mask, expected, axis=1)
    np.testing.assert_array_equal(labels, np.where(is_filled, expected, -1))
    np.testing.assert_allclose(found, np.take_along_axis(probabilities, expected, axis=1) * is_filled, atol=1e-12)


@settings(max_examples=10)
@given(seeds)
def test_predicted_labels_are_those_that_are_allowed(fitted, seed):
    model, X = fitted
    allowed, mask = random_allowed(seed, (X.shape[0], len(model.classes_)))
    expected = [
        [label for label in row if flags[label]] for row, flags in zip(model.predict_labels(X), mask, strict=True)
    ]
    assert model.predict_labels(X, allowed=allowed) == expected


@pytest.mark.parametrize("model", [fb.BinaryRelevance(), fb.BinaryRelevance(fb.MultinomialNB()), fb.TAN()], ids=str)
@settings(max_examples=10)
@given(seed=seeds)
def test_a_row_gets_its_best_allowed_class(corpus, model, seed):
    X, y = corpus[0][:, :30], np.arange(600) % 7
    probabilities = model.fit(X, y).predict_proba(X[:40])
    allowed, mask = random_allowed(seed, probabilities.shape)
    labels, found = model.predict_top_k(X[:40], 1, allowed=allowed)
    np.testing.assert_allclose(found[:, 0], (probabilities * mask).max(axis=1), atol=1e-12)
    if hasattr(model, "predict_labels"):
        assert model.predict_labels(X[:40], allowed=allowed) == [
            [label] * (label >= 0) for label in labels[:, 0].tolist()
        ]


@pytest.mark.parametrize("threshold", [None, 0.7])
@pytest.mark.parametrize("inner", [fb.BinaryRelevance(), fb.CircularChain()], ids=str)
def test_the_review_holds_the_labels_between(corpus, inner, threshold):
    texts = as_texts(corpus[0])
    model = fb.TextClassifier(inner).fit(texts[:500], as_tags(corpus[1][:500]))
    allowed = model.classes_[1:]
    labels, review = model.predict_with_review(texts[500:], 0.05, threshold=threshold, allowed=allowed)
    if threshold:
        model.threshold_ = threshold
    for row, probabilities in enumerate(model.predict_proba(texts[500:])[:, 1:]):
        order = np.argsort(-probabilities, kind="stable")
        is_on = probabilities[order] > model.threshold_[0]
        assert labels[row] == allowed[order][is_on].tolist()
        assert review[row] == allowed[order][~is_on & (probabilities[order] > 0.05)].tolist()
    assert any(labels)
    assert any(review)


@pytest.mark.parametrize(
    ("allowed", "message"),
    [
        (["a", "nothing"], "does not have: 'nothing'"),
        ([["a"], ["b"]], "list of labels or a sparse mask"),
        ("a", "list of labels or a sparse mask, not 'a'"),
        (np.array([True, False]), r"classes_\[flags\]"),
        (sp.csr_array((2, 3)), r"shape \(2, 3\).*\(2, 2\)"),
        (sp.csr_array((1, 2)), r"shape \(1, 2\)"),
        (sp.csr_array([[np.nan, 1], [0, 1]]), "allowed, row 0"),
    ],
)
def test_a_wrong_list_or_mask_is_refused(allowed, message):
    model = fb.BinaryRelevance().fit(np.eye(2), [["a"], ["b"]])
    for method in model.predict_top_k, model.predict_labels:
        with pytest.raises(ValueError, match=message):
            method(np.eye(2), allowed=allowed)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (fb.BinaryRelevance(threshold=0.2), [["a"], ["b"]], "review_above is 0.3, which is above the threshold of 0.2"),
        (fb.BinaryRelevance(), ["a", "b"], "needs a threshold too"),
        (fb.LabelPowerset(), [["a"], ["b"]], "most probable set"),
    ],
)
def test_a_review_without_meaning_is_refused(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(np.eye(2), y).predict_with_review(np.eye(2), 0.3)


def test_a_list_that_is_changed_between_calls_is_read_again():
    model, allowed = fb.BinaryRelevance().fit(np.eye(2), [["a"], ["b"]]), ["a"]
    assert model.predict_top_k(np.eye(2), 1, allowed=allowed)[0].tolist() == [[0], [0]]
    allowed[0] = "b"
    assert model.predict_top_k(np.eye(2), 1, allowed=allowed)[0].tolist() == [[1], [1]]


def test_padding_is_a_miss():
    assert fb.metrics.precision_at_k([[1, 1]], [[0, -1]]) == 0.5
