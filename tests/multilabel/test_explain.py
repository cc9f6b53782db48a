"""`explain`, `max_features` and the strongest features."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.metrics import mutual_info_score

import fastbayes as fb
from fastbayes._scoring.explaining import own_weights, strongest
from tests.reference import naive as reference
from tests.support import as_tags

BASES = [None, fb.MultinomialNB(), fb.BernoulliNB()]


def weights_of(model, n_features=300):
    """A linear model's weights, from its answers."""
    return model.decision_function(np.eye(n_features)) - model.decision_function(np.zeros((1, n_features)))


@pytest.mark.parametrize("calibrate", [True, False])
@pytest.mark.parametrize("base", BASES)
def test_shares_and_remainder_sum_to_the_log_odds(corpus, small_chunks, base, calibrate):
    X, model = corpus[0], fb.BinaryRelevance(base, calibrate=calibrate).fit(corpus[0], as_tags(corpus[1]))
    shares, remainder = model.explain(X, "tag007")
    assert isinstance(shares, sp.csr_array)
    assert not shares.toarray()[X.toarray() == 0].any()
    np.testing.assert_allclose(shares.sum(axis=1) + remainder, model.decision_function(X)[:, 7], atol=1e-9)
    np.testing.assert_array_equal(model.explain(X.toarray(), "tag007")[0], shares.toarray())
    assert (
        np.corrcoef(shares.sum(axis=1), model.decision_function(X)[:, 7])[0, 1] > 0.5
    )  # they, and not the remainder, tell rows apart
    assert model.explain(X[:0], "tag007")[0].shape == (0, 300)


@pytest.mark.parametrize("base", BASES[1:])
def test_a_textbook_share_is_the_value_times_the_weight(corpus, base):
    X, model = corpus[0].toarray(), fb.BinaryRelevance(base).fit(*corpus)
    values = X > 0 if isinstance(base, fb.BernoulliNB) else X
    for label in 0, 39:
        shares, remainder = model.explain(X, label)
        np.testing.assert_allclose(shares, values * weights_of(model)[:, label], atol=1e-3)
        assert np.ptp(remainder) < 1e-3


def test_calibration_rescales_a_rows_shares_alike(corpus, monkeypatch):
    monkeypatch.setattr("fastbayes._statistics.damping._FEWEST_ROWS", np.inf)  # only a calibrated model damps
    base = fb.InfoWeightedNB(refine=False)
    raw, calibrated = (
        fb.BinaryRelevance(base, calibrate=c).fit(*corpus).explain(corpus[0], 3)[0].toarray() for c in (False, True)
    )
    rates = calibrated.sum(axis=1) / np.where(raw.any(axis=1), raw.sum(axis=1), 1)
    assert (rates[raw.any(axis=1)] > 0).all()
    np.testing.assert_allclose(calibrated, raw * rates[:, None], atol=1e-6)


def test_a_class_is_explained_against_its_strongest_rival(corpus):
    X, y = corpus[0].toarray(), corpus[1].argmax(axis=1) % 3
    model = fb.MultinomialNB().fit(X, y)
    (shares, remainder), p, log_prob = model.explain(X, 2), model.predict_log_proba(X), model.feature_log_prob_
    np.testing.assert_allclose(shares, X * (log_prob[2] - log_prob[p[:, :2].argmax(axis=1)]), atol=1e-9)
    np.testing.assert_allclose(shares.sum(axis=1) + remainder, p[:, 2] - np.logaddexp(p[:, 0], p[:, 1]), atol=1e-6)
    both = fb.BinaryRelevance(fb.MultinomialNB()).fit(X, pd.DataFrame({"p": y % 2 * 5, "q": y}))
    np.testing.assert_allclose(both.explain(X, ("q", 2))[0], shares, atol=1e-9)
    for wrong, label in (model, 3), (model, "2"), (model, [2]), (both, 2), (both, ("r", 2)):
        with pytest.raises(ValueError, match="label"):
            wrong.explain(X, label)


@pytest.mark.parametrize("base", BASES[1:])
def test_strongest_features_are_the_largest_weights_of_counted_pairs(corpus, base):
    model = fb.BinaryRelevance(base).fit(*corpus)
    best = strongest(own_weights(model._state.parameters.scorer.packed, centred=False), 3)
    expected = -np.sort(-weights_of(model), axis=0)[:3].T
    np.testing.assert_allclose(best.values.reshape(40, 3), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("base", "joint"), [(BASES[1], reference.multinomial_joint), (BASES[2], reference.bernoulli_joint)]
)
def test_max_features_equals_selecting_then_fitting_each_label(corpus, base, joint):
    X, Y, weights = (
        corpus[0].toarray().astype(float),
        corpus[1].toarray()[:, :4],
        np.random.default_rng(0).integers(1, 9, 600),
    )
    log_odds = fb.BinaryRelevance(base, max_features=6).fit(X, Y, weights).decision_function(X)
    events = X > 0 if joint is reference.bernoulli_joint else X
    others = 1 - events if joint is reference.bernoulli_joint else X.sum(axis=1, keepdims=True) - X
    for label, y in enumerate(Y.T):
        sides = np.array([y, 1 - y]) * weights
        tables = np.stack([sides @ events, sides @ others]).T
        information = [mutual_info_score(None, None, contingency=table) if table[0, 0] else -1 for table in tables]
        kept = X[:, np.argsort(information)[-6:]]
        expected = reference.one_against_the_rest(joint, kept, y[:, None], weights, kept)
        np.testing.assert_allclose(log_odds[:, label], expected[:, 0], atol=1e-3)


def test_max_features_past_64_bits_keeps_every_feature():
    X, Y = fb.datasets.make_corpus(200, 30, 4)
    huge, exact = (fb.BinaryRelevance(max_features=most).fit(X, Y) for most in (10**30, 30))
    assert np.array_equal(huge.predict_proba(X), exact.predict_proba(X))


def test_max_features_that_would_do_nothing_is_refused():
    with pytest.raises(ValueError, match="max_features would do nothing"):
        fb.BinaryRelevance(fb.MultinomialNB(), max_features=1).fit(np.eye(3), [0, 1, 2])
    with pytest.raises(ValueError, match="max_features must be"):
        fb.BinaryRelevance(max_features=0).fit(np.eye(3), np.eye(3))
