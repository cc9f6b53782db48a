"""The shortcuts of chains over many labels give what visiting every label gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastbayes as fb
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
