import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from sklearn import metrics as peer

from fastbayes import metrics
from tests.reference.naive import top_k
from tests.support import seeds


def problem(seed):
    rng = np.random.default_rng(seed)
    scores = rng.random((30, 8))
    return (rng.random((30, 8)) < scores**4 * rng.random(8)).astype(int), scores


@given(seeds)
def test_report_equals_scikit_learn(seed):
    Y, scores = problem(seed)
    predicted = scores > 0.85
    report = metrics.report(sp.csr_array(Y), predicted)
    per_label = peer.precision_recall_fscore_support(Y, predicted, zero_division=0)
    np.testing.assert_allclose([report.precision, report.recall, report.f1, report.support], per_label)
    micro = peer.precision_recall_fscore_support(Y, predicted, average="micro", zero_division=0)[:3]
    np.testing.assert_allclose([report.micro_precision, report.micro_recall, report.micro_f1], micro)
    assert report.macro_f1 == pytest.approx(peer.f1_score(Y, predicted, average="macro", zero_division=0))
    assert report.exact_match == pytest.approx(peer.accuracy_score(Y, predicted))
    assert report.hamming_loss == pytest.approx(peer.hamming_loss(Y, predicted))
    assert report.jaccard == pytest.approx(peer.jaccard_score(Y, predicted, average="samples", zero_division=1))


def test_a_report_prints_a_row_for_each_label_and_no_control_character():
    text = str(metrics.report([[1], [0]], [[1], [1]], label_names=["a\x1b[2J"]))
    assert text.splitlines()[1].split() == ["a\\x1b[2J", "0.5000", "1.0000", "0.6667", "1"]


@given(seeds)
def test_ranking_measures_equal_their_definitions(seed):
    Y, scores = problem(seed)
    truth, positions = sp.csr_array(Y), top_k(scores, 5)
    hits = np.take_along_axis(Y, positions[:, :3], axis=1)
    assert metrics.precision_at_k(truth, positions, 3) == pytest.approx(hits.mean())
    assert metrics.recall_at_k(truth, positions, 3) == pytest.approx(np.mean(hits.sum(1) / np.maximum(Y.sum(1), 1)))
    assert metrics.ndcg_at_k(truth, positions) == pytest.approx(peer.ndcg_score(Y, scores, k=5))
    assert metrics.ranking_loss(truth, scores) == pytest.approx(peer.label_ranking_loss(Y, scores))
    propensities = metrics.label_propensities(truth)
    np.testing.assert_allclose(propensities, 1 / (1 + (np.log(30) - 1) * 2.5**0.55 * (Y.sum(0) + 1.5) ** -0.55))
    best = np.sort(Y / propensities, axis=1)[:, -3:].sum()
    reached = (hits / propensities[positions[:, :3]]).sum()
    assert metrics.propensity_scored_precision_at_k(truth, positions, propensities, 3) == pytest.approx(
        reached / (best or 1)
    )


def test_calibration_error():
    Y, p = [[1, 0, 1], [0, 1, 0]], np.array([[0.95, 0.25, 0.05], [0.91, 0.21, 0.0]])
    expected = (abs(0.95 + 0.91 - 1) + abs(0.25 + 0.21 - 1)) / 4
    assert metrics.calibration_error(Y, p) == pytest.approx(expected)
    assert metrics.calibration_error(sp.csr_array(Y), sp.csr_array(p * (p > 0.1))) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.report([[1, 0]], [[1, 0, 0]]), "shape"),
        (lambda: metrics.report([[1, 0]], [[0.3, 0]]), "predicted must be a 0/1 matrix"),
        (lambda: metrics.report([[2]], [[1]]), "Y must be a 0/1 matrix"),
        (lambda: metrics.report([["a"]], [[1]]), "mix text and numbers"),
        (lambda: metrics.precision_at_k([[1, 0]], [[0.9, 0.1]]), "positions must be integers"),
        (lambda: metrics.precision_at_k([[1, 0]], [[-2]]), "positions must lie"),
        (lambda: metrics.precision_at_k([[1, 0]], [[0]], 2), "only 1 columns"),
        (lambda: metrics.calibration_error([[1, 0]], [[3.0, 0]]), "not a probability"),
    ],
)
def test_wrong_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
