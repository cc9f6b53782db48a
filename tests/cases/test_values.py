"""Values given in Python, and measures: each is read rightly, or refused with its cause."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone

import fastbayes as fb
from fastbayes.naive.gaussian import GaussianLikelihood

# Gaussians

GAUSSIAN = [
    fb.GaussianNB(),
    fb.MixedNB(),
    *(fb.GaussianBayes(covariance=kind) for kind in ("full", "shared", "diagonal", "total")),
    fb.BinaryRelevance(fb.GaussianNB()),
    fb.BinaryRelevance(fb.GaussianBayes(covariance="total")),
]


def measurements(n_rows=400, seed=0):
    y = np.arange(n_rows) % 2
    return np.random.default_rng(seed).normal(size=(n_rows, 3)) + np.outer(y, [0, 5, 0]), y


@pytest.mark.parametrize("model", GAUSSIAN, ids=str)
@pytest.mark.parametrize("classes", [[0], [0, 1]])
def test_an_outlier_is_forgotten_rightly_or_stays(model, classes):
    X, y = measurements()
    expected = clone(model).fit(X, y).predict_proba(X)
    refused = []
    for value in 1e2, 1e4, 99999, 1e6, 1e7, 1e8, 999999999, -1e12, 1e25:
        rows = np.tile([0, value, 0], (len(classes), 1))
        learned = clone(model).fit(X, y).partial_fit(rows, classes)
        state = learned.state_
        try:
            np.testing.assert_allclose(learned.forget(rows, classes).predict_proba(X), expected, atol=1e-3)
        except ValueError as error:
            refused.append((value, str(error)))
            assert learned.state_ is state
    assert [value for value, _ in refused if abs(value) != 1e7] == [1e8, 999999999, -1e12, 1e25]
    assert all("column 1 is" in message and "fit a new model" in message for _, message in refused)


@pytest.mark.parametrize("form", [pd.DataFrame, sp.csr_array])
def test_the_refusal_names_the_outlier(form):
    X, y = measurements()
    X[7, 1] = 999999999
    with pytest.raises(ValueError, match=r"row 7: column 1 is 1e\+09, so far from the rows that stay"):
        fb.GaussianNB().fit(form(X), y).forget(form(X[:20]), y[:20])


def test_outliers_are_not_taken_off_step_by_step():
    X, y = measurements()
    X[[0, 2], 1] = 1e9, 1e5
    model = fb.GaussianNB().fit(X, y).forget(X[:1], y[:1])
    with pytest.raises(ValueError, match="rounding has lost their variance"):
        model.forget(X[2:3], y[2:3])


def test_a_zero_among_large_values_is_an_outlier():
    X, y = measurements()
    X += 1.7e9
    X[:2] = 0
    with pytest.raises(ValueError, match="rounding has lost their variance"):
        fb.MixedNB().fit(X, y).forget(X[:2], y[:2])


def test_features_that_go_together_keep_their_small_difference():
    X, y = measurements()
    X[:, 1] = X[:, 0] + 1e-4 * X[:, 1]
    X[0, :2] = 1e6
    with pytest.raises(ValueError, match="rounding has lost their variance"):
        fb.GaussianBayes().fit(X, y).forget(X[:1], y[:1])


@pytest.mark.parametrize("model", GAUSSIAN, ids=str)
def test_a_column_that_was_emptied_learns_again(model):
    X, y = measurements()
    first = X[:100] * [1, 0, 1]
    first[0, 1] = 1e8
    model = clone(model).fit(first, y[:100]).forget(first[:1], y[:1]).partial_fit(X[100:], y[100:])
    expected = clone(model).fit(np.r_[first[1:], X[100:]], y[1:])
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("model", GAUSSIAN[:4], ids=str)
@pytest.mark.parametrize("seed", range(5))
def test_ordinary_rows_are_forgotten_down_to_the_last(model, seed):
    rng = np.random.default_rng(seed)
    n = 3000
    y = rng.zipf(2, n) % 30
    rare = rng.random(n) < 0.01
    X = np.c_[
        rng.lognormal(0, 2, n),
        1.7e9 + rng.random(n) * 1e5,
        rare,
        1 - rare,
        rare * rng.pareto(1, n),
        np.full(n, 0.1),
        0.1 * y,
        np.where(rng.random(n) < 0.05, rng.normal(size=n), np.nan),
    ]
    model = clone(model).fit(X, y)
    cuts = [0, *range(1, 20), *range(20, n - 20, 190), *range(n - 20, n)]
    for start, stop in pairwise(cuts):
        assert np.isfinite(model.forget(X[start:stop], y[start:stop]).predict_proba(X[-1:])).all()
    assert model.classes_.tolist() == y[-1:].tolist()


def test_a_join_of_tags_beside_an_outlier_keeps_the_other_variances():
    X, y = measurements()
    X[0, 1] = 999999999
    tags = [["odd"], *([["a"], ["b", "c"]][k] for k in y[1:])]
    model = fb.BinaryRelevance(fb.GaussianNB(var_smoothing=1e-20), calibrate=True).fit(X, tags).relabel({"c": "b"})
    variances = model.state_.summary().statistics.means_and_variances()[1]
    np.testing.assert_allclose(variances[1], X[1::2].var(axis=0))


def test_the_fold_of_an_outlier_is_scored_with_whole_variances(monkeypatch):
    seen = []
    label_scorer = GaussianLikelihood.label_scorer

    def watched(self, moments, *rest):
        seen.append(moments.means_and_variances()[1].min())
        return label_scorer(self, moments, *rest)

    monkeypatch.setattr(GaussianLikelihood, "label_scorer", watched)
    X, y = measurements()
    X[0, 1] = 999999999
    fb.BinaryRelevance(fb.MixedNB(), calibrate=True).fit(X, y)
    assert len(seen) > 10
    assert min(seen) > 0.5
