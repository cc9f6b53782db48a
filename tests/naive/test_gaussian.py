import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from sklearn.datasets import load_iris

import fastbayes as fb
from tests.reference.gaussian import gaussian_joint, moments
from tests.support import one_hot, random_measurements, seeds

FORMS = [np.asarray, np.asfortranarray, sp.csr_array]


def floor_of(X):
    return 1e-9 * max((moments(column, np.ones(len(X))) or (0, 0))[1] for column in X.T)


@given(seeds)
def test_classes_equal_the_reference_with_gaps_and_zeros_in_any_form(seed):
    X, y, weights, queries = random_measurements(seed, missing=0.15, zeros=0.4)
    expected = gaussian_joint(X, one_hot(y), weights, queries, floor_of(X))
    for form in FORMS:
        model = fb.GaussianNB().fit(form(X), y, weights)
        np.testing.assert_allclose(model._scores(form(queries)), expected, rtol=1e-7, atol=1e-8)


@given(seeds)
def test_labels_equal_the_reference(seed):
    X, y, weights, queries = random_measurements(seed, missing=0.1, zeros=0.3, per_class=8)
    Y = np.column_stack([one_hot(y), y % 2, np.random.default_rng(seed).random(len(y)) < 0.5])
    on, off = (gaussian_joint(X, members, weights, queries, floor_of(X) * 1e5) for members in (Y, 1 - Y))
    for form in FORMS:
        model = fb.BinaryRelevance(fb.GaussianNB(var_smoothing=1e-4)).fit(form(X), Y, weights)
        np.testing.assert_allclose(model.decision_function(form(queries)), (on - off).clip(-1e30, 1e30), 1e-6, 1e-6)


def test_the_lectures_iris_table():
    model = fb.GaussianNB().fit(*load_iris(return_X_y=True))
    means = [[5.006, 3.428, 1.462, 0.246], [5.936, 2.77, 4.26, 1.326], [6.588, 2.974, 5.552, 2.026]]
    unbiased = [
        [0.124249, 0.14369, 0.0301592, 0.0111061],
        [0.266433, 0.0984694, 0.220816, 0.0391061],
        [0.404343, 0.104004, 0.304588, 0.0754327],
    ]
    assert model.class_count_.tolist() == [50, 50, 50]
    np.testing.assert_allclose(model.theta_, means, rtol=1e-12)
    np.testing.assert_allclose(model.var_ * 50 / 49, unbiased, rtol=5e-6)


def test_a_missing_value_is_left_out_of_the_estimates():
    model = fb.GaussianNB().fit([[0], [2], [np.nan], [4], [6]], [0, 0, 0, 1, 1])
    assert model.theta_.tolist() == [[1], [5]]


def test_a_jump_of_scale_between_batches():
    X, y, _, _ = random_measurements(3, per_class=20)
    X[len(X) // 2 :, 0] *= 1e6
    model, half = fb.GaussianNB(), len(X) // 2
    model.partial_fit(X[:half], y[:half]).partial_fit(X[half:], y[half:])
    np.testing.assert_allclose(model.var_, fb.GaussianNB().fit(X, y).var_, rtol=1e-12)


@pytest.mark.parametrize("form", FORMS)
def test_values_far_from_zero_lose_no_digits(form):
    X, y, weights, queries = random_measurements(5, per_class=20)
    X, queries = np.round(X * 64) / 64, np.round(queries * 64) / 64
    far = fb.GaussianNB().fit(form(X + 2.0**30), y, weights).predict_proba(form(queries + 2.0**30))
    np.testing.assert_allclose(far, fb.GaussianNB().fit(X, y, weights).predict_proba(queries), atol=1e-4)


def test_a_wide_sparse_matrix_stays_sparse():
    X = sp.eye_array(200_000, format="csr")  # 320 GB if dense
    model = fb.GaussianNB().fit(X, np.arange(200_000) % 2)
    assert (model.predict(X) == np.arange(200_000) % 2).all()


def test_mekas_binary_relevance_on_music(data_folder):
    data = fb.read(data_folder / "music" / "Music.arff")
    model = fb.BinaryRelevance(fb.GaussianNB(), threshold=0.9974578524138343).fit(data.X[:355], data.Y[:355])
    report = fb.metrics.report(data.Y[355:], model.predict(data.X[355:]))
    assert (1 - report.hamming_loss, report.exact_match) == pytest.approx((0.745, 0.215), abs=5e-4)
    assert report.jaccard == pytest.approx(0.436, abs=1e-3)


@pytest.mark.parametrize("weight", [0, 1e-300, 1])
@pytest.mark.parametrize("value", [1.1e100, -1e300, np.inf])
def test_a_value_that_is_too_large_is_refused_whatever_its_weight(value, weight):
    with pytest.raises(ValueError, match="row 1: column 0"):
        fb.GaussianNB().fit([[0], [value], [1]], [0, 0, 1], [1, weight, 1])
