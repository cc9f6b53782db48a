"""The calibrator finds how evidence depends on a label's rarity and a row's length, in pairs of a known law."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

import fastbayes as fb
from fastbayes._calibration.calibrator import CAUTIOUS, FREE, best_mix, fit_calibrator
from fastbayes._calibration.held_out import Pairs
from fastbayes._statistics.base import LabelTotals
from fastbayes._support.csr import make_csr
from fastbayes._support.threads import Workers
from tests.reference.info_weighted import linked

WORKERS = Workers()
N_ROWS, N_LABELS = 3000, 60
PRIORS = np.linspace(-9, -2, N_LABELS)
TOTALS = LabelTotals(1e6 * expit(PRIORS), 1e6)
LENGTHS = np.tile([1, 3, 8, 20, 50], N_ROWS // 5)


def all_pairs(Y):
    n_rows, n_labels = Y.shape
    labels = np.tile(np.arange(n_labels), n_rows)
    outcomes = make_csr(np.arange(n_rows + 1) * n_labels, labels, Y.ravel() * 1.0, n_labels)
    return Pairs(outcomes, np.ones(Y.size), np.ones(n_rows), np.ones(Y.size))


def drawn(discount=0.0):
    """Return evidence, and pairs whose log-odds follow the calibrator's form."""
    rng = np.random.default_rng(0)
    evidence = rng.exponential(1, (N_ROWS, N_LABELS)) * (rng.random((N_ROWS, N_LABELS)) < 0.2)
    k = 1 - discount * (np.log1p(50) - np.log1p(LENGTHS))[:, None] / 2
    log_odds = PRIORS / 2 - 3 + 6 * k * (np.sqrt(evidence + 0.1) - np.sqrt(0.1))
    return evidence, all_pairs(rng.random(evidence.shape) < expit(log_odds))


@pytest.mark.parametrize("tilt", [0, 1 / 12, 1 / 6])
def test_the_tilt_undoes_what_rarity_did_to_the_refined_evidence(tilt):
    evidence, pairs = drawn()
    refined = evidence * np.exp(tilt * PRIORS)
    arguments = pairs, np.zeros(evidence.size), refined.ravel(), LENGTHS, TOTALS, WORKERS
    mix = best_mix(*arguments, may_tilt=True)
    assert mix.tilt == tilt
    restored = mix.second_by_label(TOTALS) * np.exp(tilt * PRIORS)
    np.testing.assert_allclose(restored, restored[0], rtol=1e-2)
    assert best_mix(*arguments, may_tilt=False).tilt == 0


@pytest.mark.parametrize("discount", [-0.4, 0, 0.4])
def test_the_discount_of_short_rows_is_found_and_scores_as_it_was_fitted(discount):
    evidence, pairs = drawn(discount)
    calibrator, log_odds = fit_calibrator(pairs, evidence.ravel(), LENGTHS, TOTALS, WORKERS, CAUTIOUS)
    assert calibrator.long_row == 50
    assert calibrator.discount == pytest.approx(discount, abs=0.07)
    assert np.abs(log_odds - linked(evidence, LENGTHS, *calibrator).ravel()).mean() < 0.02


@pytest.mark.parametrize(("allowed", "older"), [(FREE, None), (CAUTIOUS, TOTALS)])
def test_labels_with_slopes_of_their_own_and_rows_with_times_have_no_discount(allowed, older):
    evidence, pairs = drawn(0.4)
    assert fit_calibrator(pairs, evidence.ravel(), LENGTHS, TOTALS, WORKERS, allowed, older)[0].discount == 0


def test_the_only_row_of_a_label_has_no_say_in_the_shared_slopes():
    evidence, pairs = drawn()
    Y = pairs.outcomes.values.reshape(evidence.shape).copy()
    Y[:, :20] = np.eye(N_ROWS, 20)
    evidence[:20, :20] = 0
    totals = LabelTotals(Y.sum(axis=0), float(N_ROWS))
    pairs = all_pairs(Y)
    weights = np.ones(Y.shape)
    np.fill_diagonal(weights[:20, :20], 0)
    with_them, without = (
        fit_calibrator(each, evidence.ravel(), LENGTHS, totals, WORKERS, CAUTIOUS)[0].coefficients[1:]
        for each in (pairs, replace(pairs, weights=weights.ravel()))
    )
    np.testing.assert_array_equal(with_them, without)


def test_labels_that_all_have_one_row_are_still_told_apart():
    X = np.eye(2100)
    model = fb.BinaryRelevance().fit(X, [{label} for label in range(2100)])
    np.testing.assert_array_equal(model.predict_top_k(X, 1)[0].ravel(), np.arange(2100))


@pytest.mark.parametrize(
    ("field", "value"), [("long_row", -1), ("long_row", 2.0), ("discount", np.nan), ("discount", 1e40), ("discount", 0)]
)
def test_a_broken_discount_is_not_loaded(tmp_path, field, value):
    model = fb.BinaryRelevance().fit(np.eye(2), [["a"], ["b"]])
    scorer = model._state.parameters.scorer
    object.__setattr__(scorer, "calibrator", scorer.calibrator._replace(**{field: value}))
    fb.save(model, tmp_path / "model")
    with pytest.raises(ValueError, match=field.replace("_", " ")):
        fb.load(tmp_path / "model")
