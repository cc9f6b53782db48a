"""Batches and shards give the model that one fit gives."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from sklearn.exceptions import NotFittedError

import fastbayes as fb
from tests.support import as_tags, random_problem, seeds


def multinomial(**settings):
    return fb.BinaryRelevance(fb.MultinomialNB(), **settings)


def test_row_by_row():
    X, Y = [[2, 0], [0, 2], [1, 1], [3, 0]], [[1, 0], [0, 1], [1, 1], [1, 0]]
    model = multinomial()
    for x, y in zip(X, Y, strict=True):
        model.partial_fit([x], [y]).predict([x])
    np.testing.assert_allclose(model.predict_proba(X)[0], [0.9667, 0.1314], atol=1e-4)


@pytest.mark.parametrize("base", [fb.MultinomialNB(), fb.BernoulliNB()])
@given(seeds)
def test_shuffled_shards_with_new_tags(base, seed):
    X, Y, _ = random_problem(seed)
    tags, rng = as_tags(sp.csr_array(Y)), np.random.default_rng(seed)
    shards = [(X[rows], [tags[row] for row in rows]) for rows in np.array_split(rng.permutation(len(X)), 9)]
    whole, streamed = fb.BinaryRelevance(base).fit(X, tags), fb.BinaryRelevance(base)
    for shard in shards:
        streamed.partial_fit(*shard)
    for model in streamed, fb.merge(fb.BinaryRelevance(base).partial_fit(*shard) for shard in shards):
        assert model.classes_.tolist() == whole.classes_.tolist()
        np.testing.assert_array_equal(model.predict_proba(X), whole.predict_proba(X))


def test_many_batches_are_added_in_few_steps():
    X, Y = fb.datasets.make_corpus(2000, 5000, 200, words=20)
    model, most = multinomial(), 0
    for start in range(0, 2000, 10):
        most = max(most, len(model.partial_fit(X[start : start + 10], Y[start : start + 10])._state.summaries))
    assert 1 < most < 8


def test_a_new_class_can_come_late_or_be_announced():
    model = fb.MultinomialNB().partial_fit([[1, 0], [0, 1]], [0, 1]).partial_fit([[5, 5]], [2])
    assert model.class_count_.tolist() == [1, 1, 1]
    announced = multinomial().partial_fit([[1, 0]], [["b"]], classes=["c", "a"])
    assert announced.classes_.tolist() == ["a", "b", "c"]
    assert announced.predict_labels([[1, 1]]) == [["b"]]


def test_the_first_batch_fixes_the_kind():
    model = multinomial().partial_fit(np.eye(2), [[0, 2], [1, 0]]).partial_fit(np.eye(2), [[0, 1], [1, 0]])
    assert model.target_type_ == "multidimensional"
    assert model.classes_[1].tolist() == [0, 1, 2]
    model = multinomial().partial_fit(np.eye(2), [[7], [7, 8]]).partial_fit(np.eye(2), [[0, 1], [1, 0]])
    assert model.classes_.tolist() == [0, 1, 7, 8]


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        ([[1, 1]], [["a"]], "target_type"),
        ([[1, 1]], [[0, 2]], "target_type"),
        ([[1, 1]], [[0, 1, 1]], "3 columns, but had 2"),
        ([[1, 1]], pd.DataFrame({"q": [1], "r": [0]}), "has the columns 'q', 'r' where it had 'p', 'q'"),
        ([[1, 1, 1]], [[0, 1]], "3 features"),
        ([[1, -1]], [[0, 1]], "Negative"),
    ],
)
def test_a_refused_batch_leaves_the_model_as_it_was(X, Y, message):
    model = multinomial().fit([[2, 0], [0, 2]], pd.DataFrame({"p": [1, 0], "q": [0, 1]}))
    before = model.predict_proba([[1, 0]])
    with pytest.raises(ValueError, match=message):
        model.partial_fit(X, Y)
    np.testing.assert_array_equal(model.predict_proba([[1, 0]]), before)


def test_batches_must_be_counted_alike(corpus):
    model = fb.BinaryRelevance(fb.BernoulliNB()).fit(*corpus)
    before = model.predict_proba(corpus[0])
    model.set_params(estimator__binarize=2)
    np.testing.assert_array_equal(model.predict_proba(corpus[0]), before)
    with pytest.raises(ValueError, match="binarize"):
        model.partial_fit(*corpus)


def test_merge_leaves_its_models_alone(corpus):
    X, Y = corpus
    first, second = multinomial().fit(X[:300], Y[:300]), multinomial(n_jobs=1).fit(X[300:], Y[300:])
    before = first.predict_proba(X)
    fb.merge([first, second]).partial_fit(X, Y)
    fb.merge([first]).partial_fit(X, Y)
    np.testing.assert_array_equal(first.predict_proba(X), before)


@pytest.mark.parametrize(
    ("other", "X", "Y", "message"),
    [
        (fb.BinaryRelevance(fb.MultinomialNB(alpha=2)), [[1, 1]], [["a"]], "alpha is 1.0 in one and 2 in the other"),
        (fb.BinaryRelevance(fb.BernoulliNB()), [[1, 1]], [["a"]], "estimator is 'MultinomialNB' in one"),
        (multinomial(threshold=0.2), [[1, 1]], [["a"]], "threshold"),
        (fb.MultinomialNB(), [[1, 1]], ["a"], "the class"),
        (multinomial(), [[1, 1, 1]], [["a"]], "numbers of features: 2 and 3"),
        (multinomial(), [[1, 1]], [[0, 1]], "target_type"),
        (multinomial(), [[1, 1]], [{1}], "mix text and numbers"),
    ],
)
def test_unlike_models_are_not_merged(other, X, Y, message):
    with pytest.raises(ValueError, match=message):
        fb.merge([multinomial().fit([[1, 0]], [["a"]]), other.fit(X, Y)])


def test_merge_needs_fitted_models():
    with pytest.raises(ValueError, match="at least one"):
        fb.merge([])
    with pytest.raises(NotFittedError):
        fb.merge([multinomial().fit([[1]], [["a"]]), multinomial()])


@pytest.mark.parametrize(
    ("model", "first", "more"),
    [
        (multinomial(threshold=[0.1, 0.2]), [["a"], ["b"]], [["c"]]),
        (multinomial(threshold=0.3), [0, 1], [2]),
        (fb.MultinomialNB(class_prior=[0.5, 0.5]), [0, 1], [2]),
    ],
)
def test_a_batch_that_outgrows_a_setting_is_refused(model, first, more):
    model.partial_fit([[1, 0]], first[:1]).partial_fit([[0, 1]], first[1:])
    with pytest.raises(ValueError, match=r"threshold|class_prior"):
        model.partial_fit([[1, 1]], more)
    assert model.predict_proba([[1, 1]]).shape == (1, 2)
