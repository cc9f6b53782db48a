"""The shortcuts of chains over many labels give what visiting every label gives."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import fastbayes as fb
from fastbayes._support.csr import from_scipy, make_csr
from fastbayes.multilabel.chaining import contenders, couplings
from tests.support import seeds

pytestmark = pytest.mark.usefixtures("small_chunks")

CHAINS = {
    "plain": lambda base, seed: fb.ClassifierChain(base, order="random", random_state=seed),
    "circular": lambda base, seed: fb.CircularChain(base),
    "cut short": lambda base, seed: fb.CircularChain(base, order="random", random_state=seed, max_cycles=2),
    "low threshold": lambda base, seed: fb.CircularChain(base, threshold=0.01),
    "tree": lambda base, seed: fb.BayesianChain(base),
}
BASES = [fb.MultinomialNB(), fb.MultinomialNB(alpha=0.05), fb.BernoulliNB(alpha=0.3)]


def corpus_of(seed):
    return fb.datasets.make_corpus(500, 120, 300, words=12, seed=seed)


def assert_selects_from_all_probabilities(model, X):
    probabilities = model.predict_proba(X)
    np.testing.assert_array_equal(model.predict(X).toarray(), probabilities > model.threshold_)
    for bound in 0.9, 1e-6, 0:
        found = model.predict_proba_above(X, bound)
        assert (np.diff(found.indices)[np.diff(found.tocoo().row) == 0] > 0).all()
        np.testing.assert_array_equal(found.toarray(), probabilities * (probabilities > bound))


@pytest.mark.parametrize("chain", CHAINS)
@settings(max_examples=8)
@given(seeds, st.sampled_from(BASES), st.sampled_from([0, 3, 100]), st.booleans())
def test_contenders_give_the_bits_of_all_labels(chain, seed, base, longest_row_read, is_weighted):
    X, Y = corpus_of(seed)
    weights = np.random.default_rng(seed).uniform(0.5, 2, 500) if is_weighted else None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastbayes._scoring.selection.MANY_LABELS", 32)
        patch.setattr(couplings, "_LONGEST_ROW_READ", longest_row_read)
        patch.setattr(couplings, "_MOST_GROUPS_IN_A_TABLE", 0 if is_weighted else 2048)
        assert_selects_from_all_probabilities(CHAINS[chain](base, seed).fit(X, Y, weights), X[:60])


def test_some_rows_are_settled_by_contenders_that_act_on_each_other_and_some_are_skipped(monkeypatch):
    monkeypatch.setattr("fastbayes._scoring.selection.MANY_LABELS", 32)
    X, Y = corpus_of(0)
    model = fb.CircularChain(BASES[1]).fit(X, Y)
    _, parameters, rows, workers = model._prepared(X)
    scorer = parameters.scorer
    walk = scorer.schedule.walk(scorer.couplings)
    found, skipped = contenders.above_among_contenders(
        scorer._pruning, scorer.couplings, walk, rows, parameters.thresholds, workers
    )
    assert 0 < len(skipped) < 450
    assert (model.predict_cycles(X)[0][np.diff(found.indptr) > 1] > 2).any()
    assert_selects_from_all_probabilities(model, X)


@pytest.mark.parametrize("chain", [fb.CircularChain(), fb.CircularChain(fb.MultinomialNB())], ids=repr)
def test_bitmaps_and_the_table_change_no_bit(chain, monkeypatch):
    X, Y = fb.datasets.make_corpus(3000, 500, 130, words=15)
    results = []
    for longest_row_read, most_groups in (0, 0), (1000, 1000):
        monkeypatch.setattr(couplings, "_LONGEST_ROW_READ", longest_row_read)
        monkeypatch.setattr(couplings, "_MOST_GROUPS_IN_A_TABLE", most_groups)
        results.append(chain.fit(X, Y).predict_proba(X[:200]))
    assert not np.array_equal(results[0], chain.set_params(max_cycles=1).fit(X, Y).predict_proba(X[:200]))
    np.testing.assert_array_equal(*results)


def test_the_bitmaps_take_no_more_memory_than_the_couplings():
    n_labels = 20_000
    blocks = sp.kron(sp.eye_array(n_labels // 125), np.ones((125, 125)), format="csr")
    indexed = couplings.indexed_couplings(from_scipy(blocks))
    assert 0 < indexed.bitmaps.nbytes <= blocks.data.nbytes


@pytest.mark.parametrize("base", [None, fb.MultinomialNB()], ids=repr)
def test_couplings_out_of_order_are_refused(base):
    scorer = fb.CircularChain(base).fit(*corpus_of(0))._state.parameters.scorer
    backwards = make_csr(np.r_[0, np.full(300, 2)], np.array([2, 1]), np.ones(2), 300)
    damaged = replace(scorer, couplings=backwards) if base is None else replace(scorer.couplings, weights=backwards)
    with pytest.raises(ValueError, match="order in couplings"):
        damaged.check()


@pytest.mark.parametrize("seed", range(6))
def test_a_label_that_is_always_on_gives_probabilities_under_huge_weights(seed):
    rng = np.random.default_rng(seed)
    X, Y = rng.poisson(1, (300, 5)), np.c_[np.ones(300), rng.random((300, 3)) < 0.3]
    model = fb.ClassifierChain(fb.MultinomialNB(alpha=0.01)).fit(X, Y, rng.random(300) * 1e12)
    assert np.isfinite(model.predict_proba(X)).all()
