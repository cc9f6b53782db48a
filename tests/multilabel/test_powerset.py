import numpy as np
import pytest
from hypothesis import given, settings
from scipy.special import logsumexp, softmax
from sklearn import naive_bayes

import fastbayes as fb
from fastbayes._calibration.recipe import FOR_FEW_LABELS
from tests.reference.naive import multinomial_joint
from tests.support import one_hot, random_problem, seeds


@pytest.mark.parametrize("estimator", [fb.MultinomialNB(), naive_bayes.MultinomialNB()])
@settings(max_examples=30)
@given(seed=seeds)
def test_sets_and_marginals_equal_the_reference(estimator, seed):
    (X, Y, weights), min_count = random_problem(seed, max_labels=8), 1 + seed % 2 * 2
    X, Y, weights = np.r_[X, X[:1]], np.r_[Y, Y[:1]], np.r_[weights, 3]
    own = [tuple(np.flatnonzero(row).tolist()) for row in Y]
    rows = {some: weights * [some == other for other in own] for some in sorted(set(own))}
    sets = [some for some in rows if min_count == 1 or rows[some].sum() >= min_count]
    joint = multinomial_joint(X, np.sign([rows[some] for some in sets]).T, weights, X)
    members = np.array([[label in some for label in range(Y.shape[1])] for some in sets])

    model = fb.LabelPowerset(estimator, min_count=min_count, target_type="indicator").fit(X, Y, weights)
    assert model.label_sets_ == sets
    np.testing.assert_allclose(model.predict_set_proba(X), softmax(joint, axis=1), atol=1e-9)
    np.testing.assert_allclose(model.predict_proba(X), softmax(joint, axis=1) @ members, atol=1e-9)
    np.testing.assert_array_equal(model.predict(X), members[model.predict_set_proba(X).argmax(axis=1)])


def test_labels_of_a_sure_set_are_still_ranked():
    X, Y = np.eye(3) * 9 + [[0, 3, 0], [0, 0, 0], [0, 0, 0]], [["a", "b"], ["b"], ["a"]]
    model, joint = (
        fb.LabelPowerset(fb.MultinomialNB()).fit(X, Y),
        multinomial_joint(X, np.eye(3), np.ones(3), X[:1] * 10)[0],
    )
    assert model.label_sets_ == [("a",), ("a", "b"), ("b",)]
    expected = [logsumexp(joint[[0, 2]]) - joint[1], logsumexp(joint[:2]) - joint[2]]
    assert min(expected) > 50
    np.testing.assert_allclose(model.decision_function(X[:1] * 10)[0], expected)
    assert model.predict_top_k(X[:1] * 10, 2)[0].tolist() == [[1, 0]]


def test_targets_of_classes():
    X, Y = fb.datasets.make_corpus(200, 50, 6, words=5)
    X, Y = X.toarray(), np.c_[Y.argmax(axis=1) % 3, Y.sum(axis=1).astype(int) % 4 + 10]
    model, (sets, which) = fb.LabelPowerset(fb.MultinomialNB()).fit(X, Y), np.unique(Y, axis=0, return_inverse=True)
    expected = softmax(multinomial_joint(X, one_hot(which), np.ones(200), X), axis=1)
    assert model.label_sets_ == list(map(tuple, sets))
    np.testing.assert_array_equal(model.predict(X), sets[expected.argmax(axis=1)])
    for found, classes in zip(model.predict_proba(X), sets.T, strict=True):
        np.testing.assert_allclose(found, expected @ one_hot(classes), atol=1e-9)


def test_the_default_predicts_its_most_probable_set(corpus):
    model = fb.LabelPowerset(min_count=2).fit(*corpus)
    best = model.predict_set_proba(corpus[0]).argmax(axis=1)
    assert model.predict_labels(corpus[0]) == [list(model.label_sets_[i]) for i in best]


def test_many_sets_are_estimated_as_few_are(corpus, monkeypatch):
    monkeypatch.setattr(
        "fastbayes._calibration.recipe.FOR_FEW_LABELS", FOR_FEW_LABELS._replace(fewest_rows_of_a_feature=0)
    )
    expected = fb.LabelPowerset().fit(*corpus).predict_set_proba(corpus[0])
    monkeypatch.setattr("fastbayes._scoring.selection.MANY_LABELS", 2)
    np.testing.assert_allclose(fb.LabelPowerset().fit(*corpus).predict_set_proba(corpus[0]), expected, atol=1e-6)


def test_tens_of_thousands_of_sets_take_memory_that_follows_the_counts():
    X, Y = fb.datasets.make_corpus(25_000, 100_000, 5000, words=10)
    model = fb.LabelPowerset(fb.MultinomialNB(alpha=0.01)).fit(X, Y)
    assert len(model.label_sets_) > 20_000  # a dense table would take 16 GB
    assert model._state.parameters.scorer.of_sets.packed.dense.nbytes < 1e7
    assert model.score(X[:100], Y[:100]) > 0.9


def test_what_is_refused(corpus):
    with pytest.raises(ValueError, match="min_count=999 leaves no set"):
        fb.LabelPowerset(min_count=999).fit(*corpus)
    with pytest.raises(ValueError, match="has no explain: a label's marginal"):
        fb.LabelPowerset().fit(*corpus).explain(corpus[0], 0)
    with pytest.raises(TypeError, match="threshold"):
        fb.LabelPowerset(threshold=0.5)
