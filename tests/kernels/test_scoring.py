import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from fastbayes._core.checks import check_rows
from fastbayes._core.explaining import strongest_features
from fastbayes._core.rows import from_csr, read_only, to_csr
from fastbayes._core.table_scorer import TableScorer
from fastbayes._core.tables import tabulate
from fastbayes._core.threads import Workers
from fastbayes._kernels.layout import Link
from tests.reference.naive import top_k
from tests.support import seeds

pytestmark = pytest.mark.usefixtures("small_chunks")
WORKERS = Workers(2)
# Around each width at which the kernel changes its tiles.
label_counts = st.sampled_from([1, 2, 7, 8, 9, 16, 17, 40, 56, 57, 80, 96, 112, 113, 257, 513, 700])


def linear_model(seed, n_labels, dtype, exclusive=False, lowering=False):
    """A scorer, rows and their scores. Eighths add up exactly, and so tie often."""
    rng = np.random.default_rng(seed)
    n_features, rank = rng.integers(1, 50), rng.integers(0, 3)

    def eighths(*shape):
        return rng.integers(-8, 9, shape) / 8

    S = eighths(n_labels, n_features) * (rng.random((n_labels, n_features)) < rng.random(n_features) ** 2)
    bias, A, V = eighths(n_labels), eighths(rank, n_features), eighths(rank, n_labels)
    X = rng.integers(1, 3, (30, n_features)) * (rng.random((30, n_features)) < rng.random((30, 1)) ** 2)
    weights, terms = [from_csr(sp.csr_array(S.astype(dtype)))], list(zip(A, V, strict=True))
    table = tabulate(bias, weights, terms, WORKERS, lowering=lowering)
    scorer = TableScorer(table, np.array([0, n_labels]) if exclusive else None)
    scorer.check()
    return scorer, check_rows(X, WORKERS), bias + X @ (S.T + A.T @ V)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(seeds, label_counts, st.booleans())
def test_scores_equal_the_dense_product(dtype, seed, n_labels, lowering):
    scorer, rows, expected = linear_model(seed, n_labels, dtype, lowering=lowering)
    np.testing.assert_array_equal(scorer.scores(rows, WORKERS), expected)
    np.testing.assert_allclose(scorer.scores(rows, WORKERS, as_probabilities=True), expit(expected), rtol=1e-13)


@pytest.mark.parametrize(("dtype", "exclusive"), [(np.float32, False), (np.float64, True)])
@given(seeds, label_counts, st.sampled_from([1, 2, 5, 16, 17, 100, 10_000]))
def test_top_k_equals_a_stable_sort(dtype, exclusive, seed, n_labels, k):
    scorer, rows, expected = linear_model(seed, n_labels, dtype, exclusive)
    labels, probabilities = scorer.top_k(rows, k, WORKERS)
    np.testing.assert_array_equal(labels, top_k(expected, k))
    every = scorer.scores(rows, WORKERS, as_probabilities=True)
    np.testing.assert_array_equal(probabilities, np.take_along_axis(every, labels, axis=1))


@pytest.mark.parametrize(("dtype", "exclusive"), [(np.float32, False), (np.float64, True)])
@given(seeds, label_counts, st.sampled_from([0, 0.01, 0.5, 1, "each", "met"]))
def test_above_keeps_exactly_the_probabilities_above_threshold(dtype, exclusive, seed, n_labels, threshold):
    scorer, rows, _ = linear_model(seed, n_labels, dtype, exclusive)
    every = scorer.scores(rows, WORKERS, as_probabilities=True)
    special = {"each": np.random.default_rng(seed).random(n_labels), "met": every[0]}
    thresholds = special[threshold] if threshold in special else np.full(n_labels, float(threshold))
    kept = to_csr(scorer.above(rows, thresholds, WORKERS)).toarray()
    np.testing.assert_array_equal(kept, np.where(every > thresholds, every, 0))


def with_a_link(scorer, seed):
    """Coefficients of either sign, but for the slope; and labels that are certain."""
    rng, n_labels = np.random.default_rng(seed), scorer.shape[0]
    coefficients = rng.integers(-4, 5, (4, n_labels)).astype(np.float32) / 2
    coefficients[1] = np.abs(coefficients[1]) + 0.5
    coefficients[0] += rng.choice([-1e30, 0, 1e30], n_labels, p=[0.1, 0.899, 0.001])
    table = scorer.table
    if seed % 3 == 0:  # no label has evidence above zero
        table = table._replace(bias=-np.abs(table.bias), dense=-np.abs(table.dense), factors=np.abs(table.factors))
        table = table._replace(sparse=table.sparse._replace(values=-np.abs(table.sparse.values)))
    if seed % 2:  # b cancels q and h at some m and g, as in a fitted link, and the sums round
        coefficients[0] -= coefficients[2] * 0.7 + coefficients[3] * 1.3
    return TableScorer(table, link=Link(coefficients, 0.7, np.array([[-1.0, 0, 2], [-2, 0, 1]])))


@pytest.mark.parametrize("lowering", [False, True])
@pytest.mark.parametrize("is_linked", [False, True])
@given(seeds, st.sampled_from([130, 257, 700, 5000]), st.sampled_from([1, 5, 17]), st.sampled_from([0, 0.5, 0.99]))
def test_skipping_lines_of_labels_changes_nothing(is_linked, lowering, monkeypatch, seed, n_labels, k, threshold):
    for name in "_LEAST_LINES", "_LINES_A_WINNER", "_LINES_A_WINNER_OF_DENSE_ROWS":
        monkeypatch.setattr(f"fastbayes._core.sieve.{name}", 2)
    scorer, rows, _ = linear_model(seed, n_labels, np.float32, lowering=lowering)
    rows = (
        rows._replace(values=read_only(rows.values / 3)) if seed % 5 < 2 else rows
    )  # so that the order of adding shows
    scorer = with_a_link(scorer, seed) if is_linked else scorer
    scores, every = scorer.scores(rows, WORKERS), scorer.scores(rows, WORKERS, as_probabilities=True)
    labels, probabilities = scorer.top_k(rows, k, WORKERS)
    np.testing.assert_array_equal(labels, top_k(scores, k))
    np.testing.assert_array_equal(probabilities, np.take_along_axis(every, labels, axis=1))
    kept = to_csr(scorer.above(rows, np.full(n_labels, float(threshold)), WORKERS)).toarray()
    np.testing.assert_array_equal(kept, np.where(every > threshold, every, 0))
    assert "_peaks" in vars(scorer)


def test_few_labels_allow_few_lowering_rows_and_the_longest_get_them():
    n_negative = np.array([9, 12, 7, 10, 11, 8])
    weights = np.where(np.arange(48)[:, None] < n_negative, np.float32(-1), np.float32(0))
    table = tabulate(np.zeros(48), [from_csr(sp.csr_array(weights))], [], WORKERS, lowering=True)
    assert table.dense_row.tolist() == [-1, -2, -1, -3, -4, -1]
    np.testing.assert_array_equal(TableScorer(table).scores(check_rows(np.eye(6), WORKERS), WORKERS), weights.T)


@pytest.mark.parametrize("centred", [False, True])
def test_lowering_rows_are_explained_as_other_weights_are(centred):
    (plain, rows, _), (apart, _, _) = (linear_model(1, 700, np.float32, lowering=flag) for flag in (False, True))
    assert apart.table.sparse.height > plain.table.sparse.height
    labels = np.arange(rows.height) * 23
    np.testing.assert_array_equal(apart.shares(rows, labels, WORKERS), plain.shares(rows, labels, WORKERS))
    for ours, expected in zip(
        *(strongest_features(one.table, 50, centred=centred) for one in (apart, plain)), strict=True
    ):
        np.testing.assert_allclose(ours, expected, atol=1e-6)


def test_a_table_on_huge_pages_scores_the_same(monkeypatch):
    monkeypatch.setattr("fastbayes._core.tables._HUGE_PAGE", 64)
    scorer, rows, expected = linear_model(0, 113, np.float32)
    np.testing.assert_array_equal(scorer.scores(rows, WORKERS), expected)


@given(seeds)
def test_classes_are_normalised_and_chosen_within_each_target(seed):
    scorer, rows, expected = linear_model(seed, 12, np.float64)
    scorer, parts = TableScorer(scorer.table, np.array([0, 1, 5, 12])), np.split(expected, [1, 5], axis=1)
    probabilities = scorer.scores(rows, WORKERS, as_probabilities=True)
    np.testing.assert_allclose(probabilities, np.hstack([softmax(part, axis=1) for part in parts]), rtol=1e-12)
    np.testing.assert_array_equal(scorer.best_classes(rows, WORKERS).T, [part.argmax(axis=1) for part in parts])
