import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.neighbors import NearestCentroid

import fastbayes as fb
from tests.reference.gaussian import covariances, log_priors, marginal_log_density
from tests.support import one_hot, random_measurements, seeds

KINDS = ["full", "shared", "diagonal", "shared_diagonal", "shared_spherical"]
IRIS = load_iris(return_X_y=True)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=10)
@given(seed=seeds)
def test_scores_and_distances_equal_the_reference_with_gaps_in_the_queries(kind, seed):
    X, y, weights, queries = random_measurements(seed, per_class=25)
    queries, shrinkage = queries[:70], 0 if kind in KINDS[3:] else seed % 2 * 0.3
    queries[50:][np.random.default_rng(seed).random(queries[50:].shape) < 0.4] = np.nan
    model = fb.GaussianBayes(covariance=kind, shrinkage=shrinkage).fit(X, y, weights)
    gaussians = list(zip(*covariances(X, one_hot(y), weights, kind, shrinkage), strict=True))
    densities = np.array([[marginal_log_density(query, *gaussian) for gaussian in gaussians] for query in queries])
    np.testing.assert_allclose(
        model.predict_joint_log_proba(queries), densities + log_priors(one_hot(y), weights), 1e-8, 1e-9
    )
    for query, distances in zip(queries[45:55], model.mahalanobis(queries[45:55]), strict=True):
        there = ~np.isnan(query)
        gaps = [((query - mean)[there], matrix[np.ix_(there, there)]) for mean, matrix in gaussians]
        np.testing.assert_allclose(distances, [gap @ np.linalg.solve(matrix, gap) for gap, matrix in gaps], 1e-8, 1e-9)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=15)
@given(seed=seeds)
def test_batches_and_shards_equal_one_fit_even_with_gaps(kind, seed):
    X, y, weights, queries = random_measurements(seed, per_class=25, zeros=0.1)
    X[len(X) // 2 :][np.random.default_rng(seed).random(X[len(X) // 2 :].shape) < 0.2] = np.nan
    whole, streamed = fb.GaussianBayes(covariance=kind).fit(X, y, weights), fb.GaussianBayes(covariance=kind)
    parts = np.array_split(np.arange(len(y)), 5)
    for rows in parts:
        streamed.partial_fit(sp.csr_array(X[rows]), y[rows], sample_weight=weights[rows])
    merged = fb.merge(fb.GaussianBayes(covariance=kind).fit(X[rows], y[rows], weights[rows]) for rows in parts[::-1])
    for model in streamed, merged:
        np.testing.assert_allclose(model.covariance_, whole.covariance_, atol=1e-10)
        np.testing.assert_allclose(model.predict_proba(queries), whole.predict_proba(queries), atol=1e-9)


def test_gaps_in_training_scale_each_feature_by_its_own_rows():
    model = fb.GaussianBayes().fit([[0, 0], [2, 4], [4, np.nan]], [0, 0, 0])
    np.testing.assert_allclose(model.covariance_[0], [[8 / 3, 4 / 6**0.5], [4 / 6**0.5, 4]], rtol=1e-8)


def test_the_discriminants_equal_scikit_learns():
    X, y = IRIS[0][:130], IRIS[1][:130]
    ours, theirs = fb.GaussianBayes(covariance="shared").fit(X, y), LinearDiscriminantAnalysis("lsqr").fit(X, y)
    for name in "coef_", "intercept_", "covariance_", "means_":
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-5)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    quadratic = QuadraticDiscriminantAnalysis().fit(X, y)
    np.testing.assert_array_equal(fb.GaussianBayes().fit(X, y).predict(X), quadratic.predict(X))
    assert not hasattr(fb.GaussianBayes().fit(X, y), "coef_")


@pytest.mark.parametrize("kind", KINDS[1:2] + KINDS[3:])
def test_a_shared_covariance_is_linear_and_with_equal_priors_the_nearest_prototype(kind):
    X, y = IRIS[0][:130], IRIS[1][:130]
    model = fb.GaussianBayes(covariance=kind, priors="uniform").fit(X, y)
    shared_term = model.predict_joint_log_proba(X) - (X @ model.coef_.T + model.intercept_)
    np.testing.assert_allclose(np.ptp(shared_term, axis=1), 0, atol=1e-9)
    inverse = np.linalg.inv(model.covariance_ if kind == "shared" else np.diag(model.covariance_))
    np.testing.assert_array_equal(model.predict(X), cdist(X, model.means_, "mahalanobis", VI=inverse).argmin(axis=1))
    if kind == "shared_spherical":
        np.testing.assert_array_equal(model.predict(X), NearestCentroid().fit(X, y).predict(X))


@pytest.mark.parametrize("priors", [[0.5, 0.5], [0.9, 0.1], [0.2, 0.8]])
def test_the_lectures_border_shifts_toward_the_less_probable_class(priors):
    (first, second), deviation = (1, 4), 1.5
    X = np.add.outer([first, second], [-deviation, deviation]).reshape(-1, 1)
    model = fb.GaussianBayes(covariance="shared", priors=priors).fit(X, [0, 0, 1, 1])
    border = (first + second) / 2 - deviation**2 / (first - second) * np.log(priors[0] / priors[1])
    assert brentq(lambda x: model.predict_proba([[x]])[0, 0] - 0.5, -9, 9) == pytest.approx(border)
    assert -np.diff(model.intercept_)[0] / np.diff(model.coef_[:, 0])[0] == pytest.approx(border)


@pytest.mark.parametrize("kind", KINDS)
def test_singular_covariances_and_small_units(kind):
    X, y = [[0, 0], [1, 0], [2, 0], [5, 1], [6, 3], [7, 2]], [0, 0, 0, 1, 1, 1]
    assert fb.GaussianBayes(covariance=kind).fit(X, y).predict(X).tolist() == y
    X, y = IRIS
    expected = fb.GaussianBayes(covariance=kind).fit(X, y).predict_proba(X)
    for same in X / 100, X + 1e6, np.c_[X, np.full(150, 0.1)]:
        np.testing.assert_allclose(
            fb.GaussianBayes(covariance=kind).fit(same, y).predict_proba(same), expected, atol=1e-7
        )


def test_settings_and_sizes_that_are_refused():
    with pytest.raises(ValueError, match="shrinkage would do nothing"):
        fb.GaussianBayes(covariance="shared_diagonal", shrinkage=0.1).fit(*IRIS)
    with pytest.raises(ValueError, match="covariance must be one of"):
        fb.GaussianBayes(covariance="tied").fit(*IRIS)
    with pytest.raises(ValueError, match="counted differently: covariance"):
        fb.GaussianBayes().fit(*IRIS).set_params(covariance="shared").partial_fit(*IRIS)
    with pytest.raises(ValueError, match=r"covariances of 1,000,000 features.*GB"):
        fb.GaussianBayes().fit(sp.eye_array(2, 10**6), [0, 1])
