import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given

import fastbayes as fb
from tests.reference.naive import categorical_joint, one_against_the_rest
from tests.support import one_hot, seeds


def random_categories(seed, missing):
    rng = np.random.default_rng(seed)
    n_rows, sizes = rng.integers(1, 150), rng.integers(1, 7, rng.integers(1, 40))
    X, queries = rng.integers(sizes, size=(n_rows, len(sizes))), rng.integers(sizes + 2, size=(30, len(sizes)))
    if missing:
        X, queries = (np.where(rng.random(some.shape) < rng.random(len(sizes)), np.nan, some) for some in (X, queries))
    return X, rng.integers(rng.integers(1, 80), size=n_rows), rng.uniform(0.1, 3, n_rows), queries


@pytest.mark.parametrize("missing", [False, True])
@given(seed=seeds)
def test_classes_equal_the_reference(missing, seed):
    X, y, weights, queries = random_categories(seed, missing)
    expected = categorical_joint(X, one_hot(y), weights, queries, 0.5)
    for form in np.asarray, sp.csr_array:
        model = fb.CategoricalNB(alpha=0.5).fit(form(X), y, weights)
        np.testing.assert_allclose(model.predict_joint_log_proba(form(queries)), expected, atol=1e-10)


@given(seeds)
def test_labels_equal_the_reference(seed):
    X, y, weights, queries = random_categories(seed, True)
    Y = np.column_stack([y % 2, y % 3 == 0, y > 5, y >= 0])
    expected = one_against_the_rest(categorical_joint, X, Y, weights, queries).clip(-1e30, 1e30)
    model = fb.BinaryRelevance(fb.CategoricalNB()).fit(X, Y, weights)
    np.testing.assert_allclose(model.decision_function(queries), expected, atol=1e-9)


@pytest.mark.parametrize("unseen", [2, 2**40, 1e90, np.nan])
def test_an_unseen_value_is_summed_out(unseen):
    model = fb.CategoricalNB().fit([[0, 0], [1, 1]], [0, 1])
    np.testing.assert_allclose(model.predict_proba([[unseen, 1]]), [[1 / 3, 2 / 3]])


def test_wrong_categories_are_named():
    with pytest.raises(ValueError, match="row 1: column 0 is -1: Negative"):
        fb.CategoricalNB().fit([[0], [-1]], [0, 1])
    with pytest.raises(ValueError, match="column 1 has 1,000,000,001 categories"):
        fb.CategoricalNB().fit([[0, 10**9], [1, 0]], [0, 1])
    with pytest.raises(ValueError, match="min_categories must be a number, or one for each of 1"):
        fb.CategoricalNB(min_categories=[2, 2]).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(
    "make", [lambda p: fb.CategoricalNB(alpha=0.01, class_prior=p), lambda p: fb.MixedNB(alpha=0.01, priors=p)]
)
def test_bnclassifys_naive_bayes_on_car(data_folder, make):
    data = fb.read(data_folder / "car" / "car.arff")
    smoothed = np.unique(data.Y, return_counts=True)[1] + 0.01  # it smooths the prior too
    model = make(smoothed / smoothed.sum()).fit(data.X, data.Y)
    posterior = dict(zip(model.classes_, model.predict_proba(data.X[1:2])[0], strict=True))
    assert posterior == pytest.approx(
        {"unacc": 0.9999937, "acc": 6.306269e-06, "good": 5.203338e-12, "vgood": 5.706038e-19}, rel=1e-6, abs=0
    )
    assert model.score(data.X, data.Y) == pytest.approx(0.8738426, abs=1e-7)
