import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from scipy.special import softmax
from sklearn import naive_bayes
from sklearn.linear_model import LogisticRegression

import fastbayes as fb
from tests.reference.gaussian import gaussian_joint
from tests.support import one_hot, random_measurements, seeds


def fuzzy_xor(n_rows, seed):
    rng = np.random.default_rng(seed)
    corners = rng.integers(2, size=(n_rows, 2))
    return rng.normal(corners, 0.2), corners[:, 0] ^ corners[:, 1]


@pytest.mark.parametrize("estimator", [None, fb.MixedNB(), LogisticRegression()])
def test_it_solves_the_fuzzy_xor_on_which_naive_bayes_fails(estimator):
    train, test = fuzzy_xor(1000, 0), fuzzy_xor(200, 1)
    assert fb.LocalNB(estimator).fit(*train).score(*test) > 0.95
    assert fb.GaussianNB().fit(*train).score(*test) < 0.75  # three of the four corners


@settings(max_examples=15)
@given(seeds)
def test_it_equals_a_refit_on_each_querys_neighbours(seed):
    X, y, weights, queries = random_measurements(seed, missing=0.0, per_class=3)
    queries, expected = queries[:12], []
    for query in queries:
        near = np.argsort(((X - query) ** 2).sum(axis=1))[:20]
        floor = 1e-3 * X[near].var(axis=0).max()
        expected.append(gaussian_joint(X[near], one_hot(y)[near], weights[near], query[None], floor)[0])
    for train, asked in (np.asarray, np.asarray), (sp.csr_array, np.asarray), (np.asarray, sp.csr_array):
        model = fb.LocalNB(fb.GaussianNB(var_smoothing=1e-3), n_neighbors=20).fit(train(X), y, weights)
        np.testing.assert_allclose(model.predict_proba(asked(queries)), softmax(expected, axis=1), atol=1e-9)


class Refitted(fb.GaussianNB):
    """Not exactly a `GaussianNB`, so it is fitted for each query."""


@pytest.mark.parametrize("priors", [None, "uniform"])
def test_estimating_all_queries_together_equals_refitting_even_with_gaps(priors):
    X, y, weights, queries = random_measurements(11, missing=0.1, per_class=9)
    together, apart = (
        fb.LocalNB(kind(priors=priors), n_neighbors=15).fit(X, y, weights) for kind in (fb.GaussianNB, Refitted)
    )
    np.testing.assert_allclose(together.predict_proba(queries), apart.predict_proba(queries), atol=1e-7)


def test_with_all_rows_as_neighbours_it_is_naive_bayes():
    X, y = fuzzy_xor(40, 2)
    np.testing.assert_allclose(
        fb.LocalNB().fit(X, y).predict_proba(X), naive_bayes.GaussianNB().fit(X, y).predict_proba(X)
    )


def test_the_model_keeps_its_own_copy_of_the_rows():
    X, y = fuzzy_xor(100, 3)
    model, queries = fb.LocalNB().fit(X, y), X.copy()
    X[:] = 0
    assert model.score(queries, y) > 0.9


def test_a_fault_is_named_by_its_own_row():
    model = fb.LocalNB(fb.MultinomialNB()).fit([[1, 2], [2, 1]], [0, 1])
    with pytest.raises(ValueError, match="row 2: column 1 is -1"):
        model.predict([[1, 1], [1, 1], [1, -1]])
