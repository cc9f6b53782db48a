import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.special import expit

import fastbayes as fb
from fastbayes._calibration.held_out import draw_pairs
from fastbayes._scoring.linear import LinearScorer
from fastbayes._statistics.kept_rows import KeptRows
from fastbayes._support.csr import row_numbers, to_scipy
from fastbayes._support.threads import Workers
from fastbayes.naive.default_model.estimation import linear_scorer
from tests.reference import info_weighted as reference
from tests.reference.known_features import as_scored
from tests.reference.refinement import capped
from tests.support import random_problem, seeds

WORKERS = Workers(2)


@pytest.fixture
def undamped(monkeypatch):
    monkeypatch.setattr("fastbayes._statistics.damping._FEWEST_ROWS", np.inf)


def evidence_of(model, X):
    _, parameters, rows, _ = model._prepared(X)
    return LinearScorer(parameters.scorer.packed).scores(rows, WORKERS)


def reference_table(X, Y, weights, base, counted=None):
    least = base.min_information * min(1, weights.sum() / 100)
    constants = reference.constants(X, weights, base.alpha)
    return reference.table(X, Y, weights if counted is None else counted, *constants, base.power, least)


def counting(**arguments):
    return fb.InfoWeightedNB(refine=False, **arguments)


@given(seeds, st.sampled_from([{}, {"alpha": 0.1, "power": 0, "min_information": 0}, {"power": 1, "alpha": 5}]))
def test_evidence_and_link_equal_the_formulas(small_chunks, undamped, seed, arguments):
    X, Y, weights = random_problem(seed, max_labels=20)
    assume(X.any())
    base = counting(**arguments)
    model = fb.BinaryRelevance(base, target_type="indicator").fit(X, Y, weights)
    held = model.state_.summary().sample
    weights = weights / np.exp(np.average(np.log(held.weights / held.copies), weights=held.weights))
    table, information = reference_table(X, Y, weights, base)[:2]
    is_kept = evidence_of(model, np.eye(X.shape[1])) != 0
    for label in reference.labels_of_one_row(
        X, Y, weights
    ):  # each keeps its three best pairs, among which some may tie
        own = information[:, label] * (table[:, label] != 0)
        assert is_kept[:, label].sum() <= 3
        np.testing.assert_allclose(own[is_kept[:, label]].sum(), np.sort(own)[-3:].sum(), rtol=1e-4, atol=1e-4)
        table[:, label] *= is_kept[:, label]
    rows, lengths = as_scored(reference.encoded(X), model._state.parameters.known)
    evidence = rows @ table
    np.testing.assert_allclose(evidence_of(model, X), evidence, atol=1e-4)
    log_odds = reference.linked(evidence, lengths, *model._state.parameters.scorer.calibrator)
    np.testing.assert_allclose(model.decision_function(X), log_odds, atol=2e-3, rtol=1e-5)


@settings(max_examples=12)
@given(seeds, st.sampled_from([None, 2]))
def test_leave_one_out_equals_a_refit_without_the_row(small_chunks, seed, cap):
    X, Y, weights = random_problem(seed, max_labels=8)
    X, Y, weights = np.vstack([X[:40], X[:1]]), np.vstack([Y[:40], Y[:1]]), np.r_[weights[:40], weights[0]]
    assume(X.any())
    base = counting(labels_per_feature=cap)
    state = fb.BinaryRelevance(base, target_type="indicator").fit(X, Y, weights)._state
    sample = state.summary().sample
    weighed = base._likelihood().counted_weights(state.summary().statistics, None, WORKERS)
    scorer = linear_scorer(weighed.weights, 0, WORKERS)
    pairs = draw_pairs(KeptRows(sample), state.summary().statistics, [scorer], WORKERS)
    evidence = weighed.left_out(sample, pairs, WORKERS)
    # A pair must still reach the G of the last one that its feature kept, if the feature had more.
    W, G = reference_table(X, Y, weights, base)
    counts = state.summary().statistics.pairs
    is_withheld = np.zeros(W.shape, bool)  # of the labels that have one row
    is_withheld[counts.indices, row_numbers(counts)] = weighed.is_withheld
    W[is_withheld] = 0
    bars = [sorted(g[w != 0])[-cap] if cap and (w != 0).sum() > cap else 0 for w, g in zip(W, G, strict=True)]

    for i, (u, y) in enumerate(zip(to_scipy(sample.rows).toarray(), to_scipy(sample.labels).toarray(), strict=True)):
        copies = (np.abs(reference.encoded(X) - u).max(axis=1) < 1e-6) & (y == Y).all(axis=1)
        counted = weights * (1 - copies / copies.sum())  # one copy of average weight is left out
        W, G = reference_table(X, Y, weights, base, counted)
        expected = u @ (W * ~is_withheld * (np.c_[bars] * (1 - 1e-6) <= G))
        np.testing.assert_allclose(evidence[pairs.rows == i], expected[pairs.labels[pairs.rows == i]], atol=1e-4)


@given(seeds, st.sampled_from([1, 2, 5, 16]))
def test_each_feature_keeps_its_most_informative_labels(small_chunks, seed, cap):
    X, Y, weights = random_problem(seed, max_labels=20)
    assume(X.any())
    # The G of two opposite labels is equal too, but is rounded differently.
    assume(not ((Y[:, :, None] != Y[:, None]).all(axis=0) & Y.any(axis=0) & ~Y.all(axis=0)).any())
    Y, base = np.tile(Y, 2), counting(labels_per_feature=cap)  # every G is tied
    model = fb.BinaryRelevance(base, calibrate=False, target_type="indicator").fit(X, Y, weights)
    kept = (
        to_scipy(base._likelihood().counted_weights(model._state.summary().statistics, None, WORKERS).weights)
        .toarray()
        .T
    )
    np.testing.assert_allclose(kept, capped(*reference_table(X, Y, weights, base), cap), atol=1e-4)


@pytest.mark.parametrize(
    ("length", "n_labels", "cap"), [(4, 1200, 128), (40, 1200, 51), (200, 1200, 32), (20, 2400, 60)]
)
def test_the_automatic_cap_follows_the_length_of_the_rows(length, n_labels, cap):
    X, Y = (np.repeat(np.kron(np.eye(2), np.ones(width)), 100, axis=0) for width in (length, n_labels // 2))
    X[::2, ::length] *= 2  # so that no label has only one distinct row
    model = fb.BinaryRelevance(calibrate=False).fit(X, Y)
    assert set(np.diff(model._state.parameters.scorer.packed.sparse.indptr)) == {cap}


def test_max_features_keeps_each_labels_most_informative(corpus, undamped):
    X, Y = (matrix.toarray().astype(float) for matrix in corpus)
    W, G = reference_table(X, Y, np.ones(600), fb.InfoWeightedNB())
    W[np.sort(G, axis=0)[-4] > G] = 0
    model = fb.BinaryRelevance(counting(), max_features=4).fit(*corpus)
    rows, _ = as_scored(reference.encoded(X), model._state.parameters.known)
    np.testing.assert_allclose(evidence_of(model, X), rows @ W, atol=1e-4)


def test_empty_columns_change_nothing(corpus):
    X, Y = corpus
    wide = sp.hstack([X, sp.csr_array((600, 5000))], format="csr")
    np.testing.assert_array_equal(*(fb.BinaryRelevance().fit(Z, Y).predict_proba(Z) for Z in (X, wide)))


def test_alone_it_normalises_one_against_the_rest(corpus):
    X, y = corpus[0], corpus[1].argmax(axis=1) % 7
    model = counting().fit(X[:500], y[:500])
    each = fb.BinaryRelevance(counting()).fit(X[:500], np.eye(7)[y[:500]]).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X), each / each.sum(axis=1, keepdims=True), atol=1e-5)
    np.testing.assert_array_equal(model.predict_top_k(X, 1)[0][:, 0], model.predict(X))
    assert model.score(X[500:], y[500:]) > np.bincount(y[500:]).max() / 100


def test_uncalibrated_it_adds_the_prior(corpus):
    X, Y = corpus
    model, on = fb.BinaryRelevance(calibrate=False).fit(X, Y), Y.sum(axis=0)
    table = reference_table(X.toarray().astype(float), Y.toarray(), np.ones(600), fb.InfoWeightedNB())[0]
    expected = expit(reference.encoded(X.toarray().astype(float)) @ table + np.log(on / (600 - on)))
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-4)
    assert set(model.threshold_) == {0.5}


def test_a_toy_gets_the_obvious_answers():
    X, tags = np.kron(np.eye(3), np.ones(3)), [["a"], ["b"], ["c"]]
    model = fb.BinaryRelevance().fit(X, tags)
    assert model.predict_labels(X) == tags
    assert model.predict_labels(np.zeros((1, 9))) == [[]]
    assert 0.15 < model.predict_proba(np.zeros((1, 9))).mean() < 0.5


@pytest.mark.parametrize("base", [None, fb.MultinomialNB(), fb.BernoulliNB()])
@pytest.mark.parametrize("X", [[[1, 0]], [[0, 0]], [[1, 0], [0, 0], [2, 5], [2, 5]], [[0, 0]] * 30])
def test_tiny_data_gives_sensible_probabilities(base, X):
    Y = [[0, 1, int(i == 0)] for i in range(len(X))]  # never on, always on, once on
    model = fb.BinaryRelevance(base, calibrate=True).fit(X, Y)
    queries = [[0, 0], [1, 0], [1e9, 3]]
    assert np.isfinite(model.decision_function(queries)).all()
    assert model.predict(queries)[:, :2].tolist() == [[0, 1]] * 3
    if len(X) > 1:
        assert 0.005 < model.predict_proba(queries)[0, 2] < 0.7


def test_noise_gives_about_the_prior():
    rng = np.random.default_rng(0)
    X, Y = rng.poisson(0.3, (3000, 50)), rng.random((1500, 5)) < 0.3
    low, high = np.percentile(fb.BinaryRelevance().fit(X[:1500], Y).predict_proba(X[1500:]), [2, 98])
    assert 0.2 < low < high < 0.4


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 0], [0, -1.5]], "row 1: .*GaussianNB"),
        (pd.DataFrame({"a": [1, 2], "b": pd.Categorical([1, 2])}), "'b'; MixedNB"),
        ([[1, "x"], [0, "y"]], "MixedNB"),
    ],
)
def test_negative_and_nominal_features_are_refused_with_the_model_to_use(X, message):
    with pytest.raises(ValueError, match=message):
        fb.BinaryRelevance().fit(X, [["a"], ["b"]])


@pytest.mark.parametrize("argument", [{"alpha": 0}, {"power": -1}, {"min_information": "high"}])
def test_wrong_settings_are_refused_by_name(corpus, argument):
    with pytest.raises(ValueError, match=next(iter(argument))):
        fb.BinaryRelevance(fb.InfoWeightedNB(**argument)).fit(*corpus)


def test_quality_on_bibtex(bibtex):
    train, test = bibtex
    model = fb.BinaryRelevance().fit(train.X, train.Y)
    # A linear SVM reaches 0.639 and, at the best threshold for the test set, 0.492.
    assert fb.metrics.precision_at_k(test.Y, model.predict_top_k(test.X, 1)[0]) > 0.64
    assert fb.metrics.report(test.Y, model.predict(test.X)).micro_f1 > 0.48
    assert fb.metrics.calibration_error(test.Y, model.predict_proba_above(test.X, 0.1)) < 0.03
