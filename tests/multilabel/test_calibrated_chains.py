"""Chains over calibrated labels, which act by their residuals."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

import fastbayes as fb
from fastbayes._support.csr import from_scipy, to_scipy
from fastbayes.multilabel.chaining.residuals import Residuals
from tests.reference import chains as reference
from tests.support import one_hot


def rivals(n_rows, seed, n_groups=3, size=3):
    """In each group exactly one label is on, which the features only hint at."""
    rng = np.random.default_rng(seed)
    chosen = rng.integers(size, size=(n_rows, n_groups))
    Y = np.hstack([np.eye(size, dtype=int)[column] for column in chosen.T])
    return rng.poisson(0.7 + 0.6 * np.tile(Y, 2)), Y


def independent_log_odds(model, X):
    _, parameters, rows, workers = model._prepared(X)
    scorer = parameters.scorer
    while hasattr(scorer, "base"):
        chain, scorer = scorer, scorer.base
    return scorer.scores(rows, workers), to_scipy(getattr(chain.couplings, "weights", chain.couplings)).toarray()


@pytest.mark.parametrize("max_cycles", [1, 10])
def test_the_best_labels_are_chained_and_the_others_left_alone(max_cycles):
    X, Y = rivals(2000, 0, n_groups=25, size=2)
    order = np.random.default_rng(0).permutation(50).tolist()
    model = fb.CircularChain(order=order, max_cycles=max_cycles, threshold=0.5).fit(X[:, :50], Y)
    # No row of so many labels is all right, so the search finds nothing to gain; these couplings take its place.
    state, upper = model._state, np.triu(np.random.default_rng(0).normal(size=(50, 50)), 1)
    scorer = replace(state.parameters.scorer, couplings=from_scipy(sp.csr_array(upper + upper.T)))
    model._state = replace(state, parameters=replace(state.parameters, scorer=scorer))
    X, (log_odds, couplings) = X[:30, :50], independent_log_odds(model, X[:30, :50])
    expected, cycles = expit(log_odds), []
    for own, probabilities in zip(log_odds, expected, strict=True):
        best = np.sort(np.argsort(-own)[:20])
        conditional = partial(reference.residual_conditional, own, couplings)
        _, conditionals, *result = reference.chain(conditional, [i for i in order if i in best], max_cycles)
        probabilities[best] = np.exp(conditionals)[:, 1]
        cycles.append(tuple(result))
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-9)
    assert list(zip(*model.predict_cycles(X), strict=True)) == cycles
    np.testing.assert_array_equal(model.predict(X), expected > 0.5)
    assert (expected > 0.5).sum(axis=1).max() > 20


@pytest.mark.parametrize("inference", ["greedy", "exact"])
def test_a_bayesian_chain_equals_the_reference(inference):
    X, Y = rivals(1500, 0, n_groups=2)
    model = fb.BayesianChain(inference=inference, threshold="auto" if inference == "exact" else 0.5).fit(X, Y)
    X, parents = X[:20], model.parents_
    log_odds, couplings = independent_log_odds(model, X)
    assert couplings.any()
    order = model._state.parameters.scorer
    order = getattr(order, "base", order) if inference == "exact" else order
    for own, predicted, log_probability in zip(
        log_odds, model.predict(X), model.log_probability(X, model.predict(X)), strict=True
    ):
        conditional = partial(reference.residual_conditional, own, couplings)
        greedy = reference.chain(conditional, order.schedule.order, 1, parents)[0]
        assert predicted.tolist() == (
            greedy if inference == "greedy" else reference.most_probable(conditional, parents, [2] * 6)
        )
        assert log_probability == pytest.approx(reference.log_probability(conditional, parents, predicted))


def test_targets_of_classes_equal_the_reference():
    rng = np.random.default_rng(0)
    first = rng.integers(3, size=2000)
    Y = np.c_[first, np.where(rng.random(2000) < 0.9, first, 0), first == 1]
    X = rng.poisson(0.7 + 0.4 * np.hstack(list(map(one_hot, Y.T))))
    model = fb.CircularChain().fit(X, Y)
    scores, couplings = independent_log_odds(model, X[:30])
    columns = [slice(0, 3), slice(3, 6), slice(6, 8)]
    for own, found in zip(scores, np.hstack(model.predict_proba(X[:30])), strict=True):

        def conditional(i, known, own=own):
            surprises = {
                j: np.eye(len(own[columns[j]]))[value] - softmax(own[columns[j]]) for j, value in known.items()
            }
            return own[columns[i]] + sum(surprises[j] @ couplings[columns[j], columns[i]] for j in known)

        np.testing.assert_allclose(found, np.hstack(list(map(softmax, reference.chain(conditional, range(3), 10)[1]))))
    assert model.score(X, Y) > fb.BinaryRelevance().fit(X, Y).score(X, Y) + 0.03


def test_the_couplings_are_a_newton_step_on_the_other_folds(monkeypatch):
    monkeypatch.setattr("fastbayes.multilabel.chaining.residuals._LEAST_GAIN", 0)
    rng = np.random.default_rng(0)
    P, weights = rng.random((50, 4)), rng.uniform(0.5, 2, 50)
    R, V = (rng.random((50, 1)) < P) - P, P * (1 - P)
    results = list(Residuals(sp.csr_array(R), sp.csr_array(V), weights, lambda matrix: matrix).couplings())
    for fold, couplings in results:
        w = weights * (fold == slice(None) or ~np.isin(np.arange(50), np.arange(50)[fold]))
        np.testing.assert_allclose(couplings.toarray(), np.arcsinh((R.T * w) @ R / ((V.T * w) @ V + 2)))
    assert len(results) == 6


@pytest.mark.parametrize("estimator", [None, fb.GaussianNB(), LogisticRegression()])
def test_a_chain_gains_where_labels_exclude_each_other(estimator):
    train, test = rivals(2000, 0), rivals(2000, 1)
    apart = fb.BinaryRelevance(estimator, calibrate=True, threshold="exact_match").fit(*train)
    chain = fb.CircularChain(estimator, calibrate=True).fit(*train)
    assert chain.score(*test) > apart.score(*test) + 0.03
    couplings = independent_log_odds(chain, test[0][:1])[1]
    np.testing.assert_allclose(couplings, couplings.T, rtol=1e-12)
    assert chain.predict_cycles(test[0])[1].all()


def test_the_search_does_not_buy_exact_match_with_micro_f1():
    rng = np.random.default_rng(0)
    # Only the empty rows can ever be all right, and they look like the others.
    Y = (rng.random((3000, 12)) < 0.8) * (rng.random((3000, 1)) < 0.8)
    X = rng.poisson(1, (3000, 10))
    f1 = [
        fb.metrics.report(Y, model.fit(X, Y).predict(X)).micro_f1
        for model in (fb.CircularChain(), fb.BinaryRelevance(threshold=0.5))
    ]
    assert f1[0] > f1[1] - 0.02 > 0.7
