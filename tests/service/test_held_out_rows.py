"""Copies are held out together, the newest rows all at once, and weights count by their ratios."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import assume, given, settings
from sklearn.linear_model import LogisticRegression

import fastbayes as fb
from fastbayes._calibration.arranging import arranged
from fastbayes._calibration.families import families_of
from fastbayes._calibration.held_out import Pairs
from fastbayes._calibration.promise import precision_is_below
from fastbayes._kernels.calibration import copies
from fastbayes._statistics.kept_rows import KeptRows
from fastbayes._support.csr import from_scipy, make_csr, read_only, to_scipy
from fastbayes._support.threads import Workers
from fastbayes.naive.default_model.refinement import Refinement
from tests.naive.test_info_weighted import counting, reference_table
from tests.support import as_tags, as_texts, random_problem, seeds

ONE = Workers(1)


@pytest.fixture(scope="module")
def split():
    X, Y = fb.datasets.make_corpus(7000, 3000, 20, words=15)
    return X[:3000], Y[:3000], X[3000:], Y[3000:]


def sample_of(X, Y, weights=None, **keys):
    model = fb.BinaryRelevance(target_type="indicator").partial_fit(X, Y, sample_weight=weights, **keys)
    return model.state_.summary().sample


def near_copies(X, seed):
    """Drop one feature of each row."""
    X = X.copy()
    X.data[X.indptr[:-1] + np.random.default_rng(seed).integers(np.diff(X.indptr))] = 0
    X.eliminate_zeros()
    return X


def precision(model, X, Y):
    return fb.metrics.report(Y, model.predict(X)).micro_precision


@given(seeds)
def test_similarities_are_weighted_jaccard_indices(seed):
    rng = np.random.default_rng(seed)
    is_on, weights = rng.random((8, 30)) < 0.3, rng.choice([0, 1, 2.5], 30).astype(np.float32)
    first, second = rng.integers(8, size=(2, 20))
    out = np.empty(20)
    copies.similarities(from_scipy(sp.csr_array(is_on * np.float32(1))), read_only(weights), first, second, out)
    both, either = (is_on[first] & is_on[second]) @ weights, (is_on[first] | is_on[second]) @ weights
    np.testing.assert_allclose(out, both / np.maximum(either, 1e-9), atol=1e-6)


def test_min_hashes_agree_as_often_as_rows_are_similar():
    """Pairs of rows share 6 of their 10 features. Two more have no weight."""
    features = np.arange(400)[:, None, None] * 12 + [[*range(8), 10], [*range(2, 10), 11]]
    rows = make_csr(np.arange(801) * 9, features.ravel(), np.ones(7200, np.float32), 4800)
    out = np.full((800, len(copies.MULTIPLIERS)), np.inf, np.float32)
    copies.min_hashes(rows, read_only((np.arange(4800) % 12 < 10).astype(np.float32)), 0, out)
    assert (out[::2] == out[1::2]).mean() == pytest.approx(0.6, abs=0.04)
    assert (out[::2][1:] == out[::2][:-1]).mean() < 0.01


def test_a_row_and_its_near_copies_are_a_family(split):
    X, Y = split[0][:1000], split[1][:1000]
    sources = np.tile(np.arange(1000), 2)
    sample = sample_of(sp.vstack([X, near_copies(X, 0)]), Y[sources], 1.0 + sources)  # the weight tells the source
    families = families_of(sample, ONE)
    n_pairs = len(np.unique(np.c_[families, sample.weights], axis=0))
    assert n_pairs < 1020  # hardly a source is in two families
    assert families.max() > 0.98 * n_pairs  # and hardly a family has two sources


@settings(max_examples=12)
@given(seeds)
def test_a_block_is_scored_as_by_a_model_without_it(small_chunks, seed):
    X, Y, weights = (part[:30] for part in random_problem(seed, max_labels=8))
    assume(X.any())
    base, rng = counting(labels_per_feature=None), np.random.default_rng(seed)
    summary = fb.BinaryRelevance(base, target_type="indicator").partial_fit(X, Y, None, weights).state_.summary()
    sample = replace(summary.sample, families=np.cumsum(rng.random(len(summary.sample.hashes)) < 0.4))
    U, labels = (to_scipy(part).toarray() for part in (sample.rows, sample.labels))
    outcomes = from_scipy(sp.csr_array(np.ones(labels.shape)))._replace(values=read_only(labels.ravel() * 1.0))
    counted = base._likelihood().counted_weights(summary.statistics, None, ONE)
    counted.is_withheld[:] = False
    evidence = counted.left_out(sample, Pairs(outcomes, 0, 0, 0), ONE).reshape(labels.shape)
    encoded = np.log1p(X) / np.maximum(np.linalg.norm(np.log1p(X), axis=1, keepdims=True), 1e-9)
    for family in np.unique(sample.families):
        members = np.flatnonzero(sample.families == family)
        is_member = [(np.abs(encoded - U[i]).max(axis=1) < 1e-6) & (labels[i] == Y).all(axis=1) for i in members]
        rest = weights * ~np.any(is_member, axis=0)
        if (rest @ X).any():
            expected = U[members] @ reference_table(X, Y, weights, base, rest)[0]
            np.testing.assert_allclose(evidence[members], expected, atol=1e-3)


def test_the_newest_rows_get_their_refined_evidence_before_any_of_their_steps(split):
    X, Y = split[0][:500], split[1][:500]
    sample = arranged(sample_of(X, Y, times=np.arange(500)), 500, ONE)
    totals = fb.BinaryRelevance().partial_fit(X, Y).state_.summary().statistics
    refinement = Refinement(totals.pairs, KeptRows(sample), totals, ONE, 0)
    refinement.learn_from_rest(100)
    weights = to_scipy(totals.pairs._replace(values=refinement.weights()))
    expected = (to_scipy(sample.rows)[:100] @ weights.T).toarray()
    evidence = refinement.learn_from_held_out(Pairs(from_scipy(sp.csr_array(np.ones((100, 20)))), 0, 0, 0))
    np.testing.assert_allclose(evidence, expected.ravel(), atol=1e-3)
    assert np.abs(refinement.weights() - weights.data).max() > 0.1


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [([600, 300, 100], [0, 300, 100]), ([800, 100, 100], [0, 100, 100]), ([300, 700], [0, 200]), ([1000], [0])],
)
def test_rows_of_one_time_stay_on_one_side_unless_they_are_most(split, sizes, expected):
    times = np.repeat(np.arange(len(sizes)), sizes)
    sample = arranged(sample_of(split[0][:1000], split[1][:1000], times=times), 1000, ONE)
    assert np.bincount(sample.times[: sample.n_newest].astype(int), minlength=len(sizes)).tolist() == expected


@pytest.mark.parametrize("base", [None, fb.MultinomialNB(), LogisticRegression()], ids=str)
def test_with_times_the_promise_holds_on_later_rows(base):
    """Some rows have three words that always mark their label. The others have one, whose meaning changes of late."""
    rng = np.random.default_rng(0)
    times = np.repeat(np.arange(6), 500)
    labels, is_steady = rng.integers(6, size=3000), rng.random(3000) < 0.4
    X = rng.poisson(0.1, (3000, 200))
    X[np.arange(3000), 18 + (labels + times // 4 + times // 5) % 6] += 2 * ~is_steady
    X[np.arange(3000)[:, None], 3 * labels[:, None] + np.arange(3)] += 4 * is_steady[:, None]
    Y = np.eye(6, dtype=int)[labels]

    def on_last_period(**keys):
        model = fb.BinaryRelevance(base, calibrate=True, min_precision=0.8).fit(X[:2500], Y[:2500], **keys)
        predicted = model.predict(X[2500:])
        assert predicted.sum() > 30
        return (predicted * Y[2500:]).sum() / predicted.sum(), model

    without, model = on_last_period()
    assert without < 0.65
    assert on_last_period(times=times[:2500])[0] > 0.75
    if hasattr(model, "update"):
        with pytest.warns(UserWarning, match="min_precision=0.8 was not kept.*times="):
            model.update(X[2500:], Y[2500:])
        assert model.last_update_["precision"] == pytest.approx(without, abs=0.01)


@pytest.mark.parametrize(
    ("n_rows", "n_right", "is_shown"), [(1, 0, False), (2, 0, True), (20, 16, False), (20, 15, True)]
)
def test_a_few_wrong_labels_do_not_disprove_the_promise(n_rows, n_right, is_shown):
    assert precision_is_below(0.9, np.ones(n_rows), np.ones(n_rows), np.arange(n_rows) < n_right) == is_shown


def test_an_update_that_keeps_the_promise_is_silent(split, recwarn):
    X, Y, queries, truth = split
    model = fb.BinaryRelevance(fb.MultinomialNB(), calibrate=True, min_precision=0.7).fit(X, Y)
    expected = precision(model, queries, truth)
    assert model.update(queries, truth).last_update_["precision"] == pytest.approx(expected, abs=0.01)
    assert not recwarn


def test_each_row_three_times_gives_the_model_of_the_clean_rows(split):
    X, Y, queries, _ = split
    thrice = np.tile(np.arange(3000), 3)
    expected = fb.BinaryRelevance(min_precision=0.7).fit(X, Y)
    model = fb.BinaryRelevance(min_precision=0.7).fit(X[thrice], Y[thrice])
    np.testing.assert_allclose(model.predict_proba(queries), expected.predict_proba(queries), atol=1e-3)
    np.testing.assert_allclose(model.threshold_, expected.threshold_, atol=1e-3)


@pytest.mark.parametrize("base", [None, fb.MultinomialNB()], ids=str)
@pytest.mark.parametrize("n_copied", [600, 3000])
def test_near_copies_do_not_flatter_the_promise(split, base, n_copied):
    X, Y, queries, truth = split
    rows, labels = sp.vstack([X, near_copies(X[:n_copied], 0)]), sp.vstack([Y, Y[:n_copied]])
    model = fb.BinaryRelevance(base, calibrate=True, min_precision=0.7)
    clean = precision(model.fit(X, Y), queries, truth)
    assert precision(model.fit(rows, labels), queries, truth) > clean - 0.015


@pytest.mark.parametrize("factor", [1e-4, 1e4])
def test_only_the_ratios_of_weights_matter_to_the_default_model(split, factor):
    texts, tags = as_texts(split[0][:1500]), as_tags(split[1][:1500])
    weights = np.random.default_rng(0).choice([1.0, 2.0], 1500)
    names = {tags[0][0]: "word1 word2", "unseen": "word3"}
    one, other = (fb.TextClassifier().fit(texts, tags, weights * by, label_names=names) for by in (1, factor))
    np.testing.assert_allclose(one.predict_proba(texts[:200]), other.predict_proba(texts[:200]), atol=1e-3)
    assert other.state_.summary().statistics.total_weight == pytest.approx(factor * weights.sum() + 2)


def test_to_an_uncalibrated_model_a_weight_is_a_count(split):
    X, Y = split[0][:300], split[1][:300]
    model = fb.BinaryRelevance(calibrate=False)
    weighted = model.fit(X, Y, np.full(300, 2.0)).predict_proba(X)
    np.testing.assert_allclose(weighted, model.fit(sp.vstack([X, X]), sp.vstack([Y, Y])).predict_proba(X), atol=1e-5)
