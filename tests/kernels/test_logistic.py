import numpy as np
from hypothesis import given
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from fastbayes._calibration.logistic import fit_groups, fit_shared
from fastbayes._kernels.calibration.logistic import Examples, leave_examples_out
from fastbayes._support.threads import Workers
from tests.support import seeds

RIDGE = np.array([1, 0.3, 2])


def examples(seed, n):
    rng = np.random.default_rng(seed)
    features, offsets = rng.normal(size=(3, n)), rng.normal(0, 3, n)
    return Examples(features, offsets, 1.0 * (rng.random(n) < expit(features[0] + offsets)), rng.uniform(0.2, 2, n))


def slow_fit(data, some):
    features, offsets, outcomes, weights = (array[..., some] for array in data)

    def loss(beta):
        z = beta @ features + offsets
        return weights @ (np.logaddexp(0, z) - outcomes * z) + RIDGE @ beta**2 / 2

    return minimize(loss, np.zeros(3), tol=1e-10).x


def test_the_shared_fit_equals_scikit_learns(small_chunks):
    data = examples(0, 20_000)._replace(offsets=np.zeros(20_000))
    peer = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-10).fit(data.features.T, data.outcomes, data.weights)
    np.testing.assert_allclose(fit_shared(data, np.full(3, 2.0), np.zeros(3), Workers(2))[0], peer.coef_[0], atol=1e-5)


@given(seeds)
def test_each_group_gets_its_own_minimum(seed):
    data, class_offsets = examples(seed, 320), np.array([0, 0, 1, 4, 20, 320])
    expected = [slow_fit(data, slice(*class_offsets[i : i + 2])) for i in range(5)]
    np.testing.assert_allclose(fit_groups(data, class_offsets, RIDGE, Workers(2))[0], expected, atol=2e-4)


def test_leaving_an_example_out_is_close_to_a_refit():
    data, class_offsets, out = examples(1, 60), np.array([0, 60]), np.empty(60)
    coefficients, hessians = fit_groups(data, class_offsets, RIDGE, Workers(1))
    leave_examples_out(data, class_offsets, coefficients, np.linalg.inv(hessians), np.arange(60), out)
    refitted = np.array([slow_fit(data, np.arange(60) != i) @ data.features[:, i] for i in range(60)]) + data.offsets
    in_sample = coefficients[0] @ data.features + data.offsets
    assert np.abs(out - refitted).sum() < 0.1 * np.abs(in_sample - refitted).sum()
