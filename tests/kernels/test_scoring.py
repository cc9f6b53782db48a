from functools import lru_cache

import numba
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from fastbayes._inputs.matrices import check_csr
from fastbayes._kernels.scoring import probability
from fastbayes._kernels.support.types import Calibrator
from fastbayes._scoring.bounds import Bounds
from fastbayes._scoring.linear import LinearScorer
from fastbayes._scoring.packed_weights import pack_weights
from fastbayes._scoring.selection import BlockMaxPruning, FullScan, TouchedLabels
from fastbayes._support.csr import from_scipy, read_only, row_numbers, to_scipy
from fastbayes._support.threads import Workers
from tests.reference.info_weighted import linked
from tests.reference.naive import top_k, within_bounds
from tests.support import seeds

pytestmark = pytest.mark.usefixtures("small_chunks")
WORKERS = Workers(2)
# Around each width at which the kernel changes its tiles.
label_counts = st.sampled_from([1, 2, 7, 8, 9, 16, 17, 40, 56, 57, 80, 96, 112, 113, 257, 513, 700])


@pytest.fixture(autouse=True)
def _remembered_exp(monkeypatch):
    """In plain Python, summing the same series again for each tied score would take most of the time."""
    if numba.config.DISABLE_JIT:
        monkeypatch.setattr(probability, "exp", lru_cache(2**18, typed=True)(probability.exp))


def linear_model(seed, n_labels, dtype, is_exclusive=False):
    """A scorer, rows and their scores. Eighths add up exactly, and so tie often."""
    rng = np.random.default_rng(seed)
    n_features, rank = rng.integers(1, 50), rng.integers(0, 3)

    def eighths(*shape):
        return rng.integers(-8, 9, shape) / 8

    S = eighths(n_labels, n_features) * (rng.random((n_labels, n_features)) < rng.random(n_features) ** 2)
    bias, A, V = eighths(n_labels), eighths(rank, n_features), eighths(rank, n_labels)
    X = rng.integers(1, 3, (30, n_features)) * (rng.random((30, n_features)) < rng.random((30, 1)) ** 2)
    weights, terms = [from_scipy(sp.csr_array(S.astype(dtype)))], list(zip(A, V, strict=True))
    table = pack_weights(bias, weights, terms, WORKERS)
    scorer = LinearScorer(table, np.array([0, n_labels]) if is_exclusive else None)
    scorer.check()
    return scorer, check_csr(X, WORKERS), bias + X @ (S.T + A.T @ V)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(seeds, label_counts)
def test_scores_equal_the_dense_product(dtype, seed, n_labels):
    scorer, rows, expected = linear_model(seed, n_labels, dtype)
    np.testing.assert_array_equal(scorer.scores(rows, WORKERS), expected)
    np.testing.assert_allclose(scorer.scores(rows, WORKERS, as_probabilities=True), expit(expected), rtol=1e-13)


@pytest.mark.parametrize(("dtype", "is_exclusive"), [(np.float32, False), (np.float64, True)])
@given(seeds, label_counts, st.sampled_from([1, 2, 5, 16, 17, 100, 10_000]))
def test_top_k_equals_a_stable_sort(dtype, is_exclusive, seed, n_labels, k):
    scorer, rows, expected = linear_model(seed, n_labels, dtype, is_exclusive)
    labels, probabilities = scorer.select(rows, WORKERS, k=k)[:2]
    np.testing.assert_array_equal(labels, top_k(expected, k))
    every = scorer.scores(rows, WORKERS, as_probabilities=True)
    np.testing.assert_array_equal(probabilities, np.take_along_axis(every, labels, axis=1))


@pytest.mark.parametrize(("dtype", "is_exclusive"), [(np.float32, False), (np.float64, True)])
@given(seeds, label_counts, st.sampled_from([0, 0.01, 0.5, 1, "each", "met"]))
def test_above_keeps_exactly_the_probabilities_above_threshold(dtype, is_exclusive, seed, n_labels, threshold):
    scorer, rows, _ = linear_model(seed, n_labels, dtype, is_exclusive)
    every = scorer.scores(rows, WORKERS, as_probabilities=True)
    special = {"each": np.random.default_rng(seed).random(n_labels), "met": every[0]}
    thresholds = special[threshold] if threshold in special else np.full(n_labels, float(threshold))
    kept = to_scipy(scorer.select(rows, WORKERS, thresholds=thresholds).above).toarray()
    np.testing.assert_array_equal(kept, np.where(every > thresholds, every, 0))


def assert_selects_as_from_all_scores(scorer, rows, k, threshold):
    scores, every = scorer.scores(rows, WORKERS), scorer.scores(rows, WORKERS, as_probabilities=True)
    labels, probabilities = scorer.select(rows, WORKERS, k=k)[:2]
    np.testing.assert_array_equal(labels, top_k(scores, k))
    np.testing.assert_array_equal(probabilities, np.take_along_axis(every, labels, axis=1))
    kept = scorer.select(rows, WORKERS, thresholds=np.full(scorer.shape[0], float(threshold))).above
    np.testing.assert_array_equal(kept.indices, np.nonzero(every > threshold)[1])
    np.testing.assert_array_equal(to_scipy(kept).toarray(), np.where(every > threshold, every, 0))
    rng = np.random.default_rng(k)
    own = np.minimum(threshold + rng.random(scorer.shape[0]) / 5, 1)
    for thresholds, allowed in (np.full_like(own, threshold), None), (own, None), (own, rng.random(len(own)) < 0.3):
        for bounds in Bounds(1, None), Bounds(0, 1), Bounds(min(k, len(own)), min(k + 1, len(own))):
            kept = scorer.above_within(rows, thresholds, bounds, allowed, WORKERS)
            expected = within_bounds(scores, every > thresholds, *bounds, allowed)
            np.testing.assert_array_equal(kept.indices, np.nonzero(expected)[1])
            np.testing.assert_array_equal(to_scipy(kept).toarray(), every * expected)


@given(seeds, label_counts, st.sampled_from([1, 5, 40]), st.sampled_from([0, 0.5, 0.99]))
def test_bounds_equal_a_walk_down_the_ranking(seed, n_labels, k, threshold):
    scorer, rows, _ = linear_model(seed, n_labels, np.float32)
    assert_selects_as_from_all_scores(scorer, rows, k, threshold)


def perhaps_rounding(rows, seed):
    """Thirds do not add up exactly, so that the order of adding shows."""
    return rows._replace(values=read_only(rows.values / 3)) if seed % 5 < 2 else rows


@given(seeds, st.sampled_from([130, 257, 700, 5000]), st.sampled_from([1, 5, 17, 40]), st.sampled_from([0, 0.5, 0.99]))
def test_skipping_blocks_of_labels_changes_nothing(monkeypatch, seed, n_labels, k, threshold):
    for name in "MANY_LABELS", "_BLOCKS_PER_WINNER":
        monkeypatch.setattr(f"fastbayes._scoring.selection.{name}", 2)
    scorer, rows, _ = linear_model(seed, n_labels, np.float32)
    assume(isinstance(scorer._shortcut, BlockMaxPruning))
    assert_selects_as_from_all_scores(scorer, perhaps_rounding(rows, seed), k, threshold)


def sparse_model(seed, n_labels, is_linked):
    """Weights that tie and cancel; labels that are certain; and rows that touch none, a few, or most of the labels."""
    rng = np.random.default_rng(seed)
    S = rng.integers(-4, 1 if seed % 3 == 0 else 5, (n_labels, 40)) / 4
    S *= np.argsort(rng.random(S.shape), axis=0) < rng.random(40) ** 3 * n_labels / 4 - 1
    X = rng.integers(1, 3, (30, 40)) * (rng.random((30, 40)) < rng.random((30, 1)) ** 3)
    intercepts = rng.integers(-16, 2, n_labels) / 2 + rng.choice([-1e30, 0, 1e30], n_labels, p=[0.1, 0.899, 0.001])
    table = pack_weights(intercepts * (not is_linked), [from_scipy(sp.csr_array(S.astype(np.float32)))], [], WORKERS)
    shared = np.repeat([[rng.uniform(0.1, 5)], [rng.normal()], [rng.normal()]], n_labels, axis=1)
    curve = np.array([[-1.0, 0, 2], [-2, 0, 1]])
    calibrator = Calibrator(
        np.r_[[intercepts], shared].astype(np.float32), 0.7, curve, seed % 3, 12, rng.uniform(-1, 1)
    )
    return LinearScorer(table, calibrator=calibrator if is_linked else None), check_csr(X, WORKERS)


@pytest.mark.parametrize("is_linked", [False, True])
@given(seeds, st.sampled_from([33, 257, 5000]), st.sampled_from([1, 5, 8, 40]), st.sampled_from([0, 0.3, 0.7, 0.99]))
def test_scoring_only_the_touched_labels_changes_nothing(is_linked, monkeypatch, seed, n_labels, k, threshold):
    monkeypatch.setattr("fastbayes._scoring.selection.MANY_LABELS", 32)
    scorer, rows = sparse_model(seed, n_labels, is_linked)
    assert isinstance(scorer._shortcut, TouchedLabels)
    assert_selects_as_from_all_scores(scorer, perhaps_rounding(rows, seed), k, threshold)


@given(seeds)
def test_calibrated_scores_and_what_evidence_adds_to_them_equal_their_slow_twins(seed):
    scorer, rows = sparse_model(seed, 33, is_linked=True)
    evidence, lengths = LinearScorer(scorer.packed).scores(rows, WORKERS), np.diff(rows.indptr)
    expected = linked(evidence, lengths, *scorer.calibrator)
    np.testing.assert_allclose(scorer.scores(rows, WORKERS), expected, rtol=1e-5, atol=1e-4)

    label = np.abs(scorer.calibrator.coefficients[0]).argmin()
    evidence[:, label] = 0
    added = (expected - linked(evidence, lengths, *scorer.calibrator))[:, label]
    shares = scorer.contributions(rows, np.full(rows.n_rows, label), WORKERS)
    np.testing.assert_allclose(np.bincount(row_numbers(rows), shares, rows.n_rows), added, atol=1e-3)


@pytest.mark.parametrize("term", range(4))
def test_a_link_that_may_reorder_the_untouched_labels_finishes_all(term):
    scorer, rows = sparse_model(1, 2048, is_linked=True)
    coefficients = scorer.calibrator.coefficients.copy()
    coefficients[term] += np.random.default_rng(0).random(2048)
    scorer = LinearScorer(scorer.packed, calibrator=scorer.calibrator._replace(coefficients=coefficients))
    assert type(scorer._shortcut) is FullScan
    assert_selects_as_from_all_scores(scorer, rows, 5, 0.5)


def test_a_table_on_huge_pages_scores_the_same(monkeypatch):
    monkeypatch.setattr("fastbayes._scoring.packed_weights._HUGE_PAGE", 64)
    scorer, rows, expected = linear_model(0, 113, np.float32)
    np.testing.assert_array_equal(scorer.scores(rows, WORKERS), expected)


@given(seeds)
def test_classes_are_normalised_and_chosen_within_each_target(seed):
    scorer, rows, expected = linear_model(seed, 12, np.float64)
    scorer, parts = LinearScorer(scorer.packed, np.array([0, 1, 5, 12])), np.split(expected, [1, 5], axis=1)
    probabilities = scorer.scores(rows, WORKERS, as_probabilities=True)
    np.testing.assert_allclose(probabilities, np.hstack([softmax(part, axis=1) for part in parts]), rtol=1e-12)
    np.testing.assert_array_equal(scorer.best_classes(rows, WORKERS).T, [part.argmax(axis=1) for part in parts])
