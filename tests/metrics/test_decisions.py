import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from sklearn.metrics import confusion_matrix

from fastbayes import metrics
from tests.support import one_hot, seeds

Y, DECIDED = ["a", "a", "a", "b"], ["a", "b", "?", "a"]


@given(seeds)
def test_the_confusion_matrix_is_scikit_learns_with_a_column_of_rejections(seed):
    rng = np.random.default_rng(seed)
    y, decided, weights = rng.permutation(40) % 4, rng.integers(5, size=40), rng.random(40)
    for options in {}, {"sample_weight": weights}, {"normalize": "true"}, {"normalize": "all"}:
        expected = confusion_matrix(y, decided, labels=range(5), **options)[:4]
        for truth in y, sp.csr_array(one_hot(y)):
            np.testing.assert_allclose(metrics.confusion_matrix(truth, decided, reject_label=4, **options), expected)


def test_the_order_of_the_classes_and_an_empty_last_column():
    assert metrics.confusion_matrix(Y, DECIDED, labels=["b", "a"], reject_label="?").tolist() == [[0, 1, 0], [1, 1, 1]]
    assert metrics.confusion_matrix([0, 1], [1, 1]).tolist() == [[0, 1, 0], [0, 1, 0]]
    assert metrics.confusion_matrix([0, 1], ["no", 1], reject_label="no").tolist() == [[0, 0, 1], [0, 1, 0]]
    assert metrics.confusion_matrix([0, 1], ["no", "no"], reject_label="no").tolist() == [[0, 0, 1], [0, 0, 1]]


def test_total_risk():
    costs = {"loss": [[0, 1], [5, 0]], "reject_cost": [0.5, 9], "reject_label": "?"}
    assert metrics.total_risk(Y, DECIDED, **costs) == pytest.approx((1 + 0.5 + 5) / 4)
    assert metrics.total_risk(Y, DECIDED, priors="uniform", **costs) == pytest.approx((1.5 / 3 + 5) / 2)
    assert metrics.total_risk([0, 1, 1], [0, 0, 1]) == pytest.approx(1 / 3)


def test_posterior_error():
    probabilities = [[0.7, 0.2, 0.1], [0.5, 0.5, 0]]
    assert metrics.posterior_error([0, 2], probabilities, labels=[0, 1, 2]) == pytest.approx((0.6 + 2) / 2)
    assert metrics.posterior_error(sp.eye_array(2, 3), probabilities, normalize=False) == pytest.approx(0.6 + 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.confusion_matrix(Y, DECIDED, labels=["a", "b"]), r"predicted holds '\?', which labels lacks"),
        (lambda: metrics.confusion_matrix(Y, Y[:2]), "y has 4 rows, and predicted has 2"),
        (lambda: metrics.confusion_matrix(Y, Y, reject_label="a"), "reject_label 'a' is also a class"),
        (lambda: metrics.confusion_matrix(np.ones((2, 2)), [0, 1]), "y, row 0: there must be exactly one class"),
        (lambda: metrics.total_risk(Y, Y, np.eye(3)), "loss has shape"),
        (lambda: metrics.total_risk(Y, DECIDED, reject_label="?"), "need each other"),
        (lambda: metrics.total_risk(Y, Y, priors=[0.5, 0.6]), "priors must be"),
        (lambda: metrics.posterior_error([0, 2], np.eye(2, 3)), "give labels"),
        (lambda: metrics.posterior_error([0, 1], [[0, 1], [2, 0]]), "row 1: column 0 is 2: not a probability"),
    ],
)
def test_wrong_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
