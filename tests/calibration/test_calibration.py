import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from sklearn.metrics import f1_score

import fastbayes as fb
from fastbayes._calibration.held_out import Pairs, draw_pairs
from fastbayes._calibration.recipe import Recipe
from fastbayes._calibration.tuning import tuned_thresholds
from fastbayes._support.csr import make_csr, to_scipy
from fastbayes._support.threads import Workers
from tests.reference import naive as reference
from tests.support import as_tags, seeds

BASES = [None, fb.MultinomialNB(), fb.BernoulliNB()]


@pytest.fixture(scope="module")
def long_tail():
    """Training and test rows with hundreds of labels that occur a few times."""
    X, Y = fb.datasets.make_corpus(6000, 3000, 1000, words=15, tags=2)
    return X[:3000], Y[:3000], X[3000:], Y[3000:]


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr("fastbayes._statistics.sample.SAMPLE_ROWS", 150)


def error_on_new_rows(model, X, Y, queries, truth):
    return fb.metrics.calibration_error(truth, model.fit(X, Y).predict_proba_above(queries, 0.1))


def test_probabilities_come_true_on_a_long_tail(long_tail):
    assert error_on_new_rows(fb.BinaryRelevance(), *long_tail) < 0.04


@pytest.mark.parametrize("base", BASES[1:])
def test_calibration_mends_a_textbook_model(base):
    X, Y = fb.datasets.make_corpus(6000, 1000, 30, words=40)
    split = X[:3000], Y[:3000], X[3000:], Y[3000:]
    raw, calibrated = (error_on_new_rows(fb.BinaryRelevance(base, calibrate=c), *split) for c in (False, True))
    assert calibrated < 0.03 < raw


@pytest.mark.parametrize("base", BASES)
def test_nine_shuffled_shards_give_one_fits_model(corpus, small_sample, small_chunks, base):
    X, tags, rng = sp.vstack([corpus[0]] * 2, format="csr")[:800], as_tags(corpus[1]) * 2, np.random.default_rng(0)
    weights = rng.uniform(0.5, 2, 800)

    def new(n_jobs=2):
        return fb.BinaryRelevance(base, calibrate=True, n_jobs=n_jobs)

    whole, streamed, shards = new().fit(X, tags[:800], weights), new(), []
    for rows, dtype in zip(
        np.array_split(rng.permutation(800), 9), [np.float32, np.float64, np.int64] * 3, strict=True
    ):
        batch = {"X": X[rows].astype(dtype), "y": [tags[row] for row in rows], "sample_weight": weights[rows]}
        streamed.partial_fit(**batch)
        shards.append(new().fit(**batch))
    for model in streamed, fb.merge(shards):
        np.testing.assert_allclose(model.predict_proba(X), whole.predict_proba(X), atol=1e-4)
        np.testing.assert_allclose(model.threshold_, whole.threshold_, atol=1e-4)
        np.testing.assert_array_equal(model._state.summary().sample.hashes, whole._state.summary().sample.hashes)
    np.testing.assert_array_equal(new(1).fit(X, tags[:800], weights).predict_proba(X), whole.predict_proba(X))


def test_the_sample_holds_distinct_rows_that_have_weight(corpus, small_sample):
    X, Y = (sp.vstack([matrix] + [matrix[:1]] * 500, format="csr") for matrix in corpus)
    weights = np.r_[np.ones(100), np.zeros(500), np.full(500, 2)]
    sample = fb.BinaryRelevance().fit(X, Y, weights)._state.summary().sample
    assert sorted(zip(sample.copies, sample.weights, strict=True)) == [(1, 1)] * 99 + [(501, 1001)]
    assert to_scipy(sample.labels).sum(axis=0).tolist() == Y[:100].sum(axis=0).tolist()
    assert len(fb.BinaryRelevance(fb.InfoWeightedNB(sample_budget=0)).fit(X, Y)._state.summary().sample.hashes) == 150


def test_the_hashes_that_choose_the_sample_are_those_of_the_format():
    def scramble(word):
        word = (word + 0x9E3779B97F4A7C15) % 2**64
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        return word ^ word >> 31

    assert scramble(0) == 0xE220A8397B1DCDAF  # SplitMix64's first output
    name = 0xCBF29CE484222325
    for byte in "0:é".encode():
        name = (name ^ byte) * 0x100000001B3 % 2**64
    row = scramble(scramble(int(np.float64(2.5).view(np.uint64)) ^ 0x9E3779B97F4A7C15))
    model = fb.BinaryRelevance(fb.MultinomialNB(), calibrate=True).fit([[0, 2.5]], [["é"]])
    assert model._state.summary().sample.hashes.tolist() == [scramble(row + scramble(name))]


def test_the_weighted_pairs_stand_for_all_rows_and_labels(long_tail):
    state = fb.BinaryRelevance().fit(*long_tail[:2])._state
    scorer = fb.BinaryRelevance(calibrate=False).fit(*long_tail[:2])._state.parameters.scorer  # of all columns
    pairs = draw_pairs(state.summary().kept, state.summary().statistics, [scorer], Workers())
    assert len(pairs.weights) < 3000 * 40
    assert pairs.weights @ pairs.outcomes.values == long_tail[1].sum()
    np.testing.assert_allclose(np.bincount(pairs.labels // 100, pairs.weights), 3000 * 100, rtol=0.05)


@pytest.mark.parametrize(
    ("base", "joint"),
    [(fb.MultinomialNB(), reference.multinomial_joint), (fb.BernoulliNB(binarize=None), reference.bernoulli_joint)],
)
def test_a_textbook_models_held_out_scores_equal_a_refit_without_the_fold(corpus, base, joint):
    state = fb.BinaryRelevance(base, threshold="micro_f1").fit(corpus[0] > 0, corpus[1][:, :5])._state
    sample = state.summary().sample
    _, (_, pairs, scores) = base._learner().validated_scorer(state.summary(), Recipe(calibrated=False), Workers())
    X, Y = to_scipy(sample.rows).toarray().astype(float), to_scipy(sample.labels).toarray()
    expected = reference.one_against_the_rest(joint, X, Y, sample.weights * (np.arange(600) >= 60), X[:60])
    first = pairs.rows < 60
    np.testing.assert_allclose(scores[first], expected[pairs.rows[first], pairs.labels[first]], atol=1e-3)


@given(seeds)
def test_tuning_finds_the_best_of_all_thresholds(seed):
    rng = np.random.default_rng(seed)
    p, weights = (rng.random((80, 3)) * 0.8 + 0.1).round(1), rng.uniform(0.5, 2, 80)
    Y = rng.random((80, 3)) < p
    outcomes = make_csr(np.arange(81) * 3, np.tile(np.arange(3), 80), Y.ravel() * 1.0, 3)
    pairs = Pairs(outcomes, np.repeat(weights, 3), weights, np.ones(240))

    def f1(cut):
        hits, sizes = weights @ (Y & (p > cut)), weights @ (1 * Y + (p > cut))
        return 2 * hits.sum() / sizes.sum(), 2 * hits / sizes

    measures = {
        "micro_f1": lambda cut: f1(cut)[0],
        "macro_f1": lambda cut: f1(cut)[1],
        "exact_match": lambda cut: weights @ ((p > cut) == Y).all(axis=1),
    }
    for name, measure in measures.items():
        best = np.max([measure(cut) for cut in np.unique(p)], axis=0)
        assert np.all(measure(tuned_thresholds(name, pairs, p.ravel())) >= best - 1e-9)


@pytest.mark.parametrize("base", BASES[:2])
def test_each_tuned_threshold_serves_its_measure_on_new_rows(long_tail, base):
    X, Y, queries, truth = long_tail
    reports = {
        threshold: fb.metrics.report(truth, fb.BinaryRelevance(base, threshold=threshold).fit(X, Y).predict(queries))
        for threshold in ("micro_f1", "macro_f1", "exact_match", 0.5)
    }
    for name in "micro_f1", "macro_f1", "exact_match":
        assert getattr(reports[name], name) >= max(getattr(report, name) for report in reports.values()) - 0.005
    assert len({report.micro_f1 for report in reports.values()}) == 4


@pytest.mark.parametrize("base", BASES)
def test_rare_labels_that_cannot_be_told_do_not_fire_everywhere(corpus, base):
    X, rng = corpus[0], np.random.default_rng(0)
    rare = np.column_stack([rng.permutation(600) < n for n in [1, 2, 3, 4] * 3])
    Y = np.hstack([corpus[1].toarray(), rare])
    macro, micro = (
        fb.BinaryRelevance(base, threshold=t).fit(X[:500], Y[:500]).predict(X[500:]) for t in ("macro_f1", "micro_f1")
    )
    assert macro[:, 40:].mean(axis=0).max() < 0.1
    assert f1_score(Y[500:], macro, average="micro") > 0.7 * f1_score(Y[500:], micro, average="micro")


def test_labels_that_a_mapping_leaves_out_are_tuned(corpus):
    tuned, mixed = (fb.BinaryRelevance(threshold=t).fit(*corpus).threshold_ for t in ("auto", {1: 0.9}))
    assert mixed[1] == 0.9
    assert mixed[0] == tuned[0] != 0.5


def test_settings_that_calibration_overrides_or_a_batch_lacks_are_refused(corpus):
    with pytest.raises(ValueError, match=r"class_prior .*would do nothing"):
        fb.BinaryRelevance(fb.MultinomialNB(class_prior=[0.5, 0.5]), calibrate=True).fit(*corpus)
    with pytest.raises(ValueError, match="would do nothing"):
        fb.BinaryRelevance(threshold="micro_f1").fit(np.eye(3), [0, 1, 2])
    with pytest.raises(ValueError, match="calibrate"):
        fb.BinaryRelevance(fb.MultinomialNB()).fit(*corpus).set_params(calibrate=True).partial_fit(*corpus)


def test_a_file_holds_training_rows_only_if_trainable(corpus, tmp_path):
    for model in fb.BinaryRelevance().fit(*corpus), fb.InfoWeightedNB().fit(corpus[0], np.arange(600) % 3):
        for trainable in True, False:
            fb.save(model, tmp_path / "model", trainable=trainable)
            assert (b'"Sample"' in (tmp_path / "model").read_bytes()) == trainable


@pytest.mark.parametrize("base", BASES)
@pytest.mark.parametrize("n_rows", [2000, 50_000])
def test_much_repeated_rows_get_their_true_rates(base, n_rows):
    rng, kinds, rates = (
        np.random.default_rng(0),
        np.eye(4)[:, :3],
        np.array([[0.1, 0.3, 0.8, 0.3], [0.6, 0.1, 0.2, 0.2]]).T,
    )
    which = rng.integers(0, 4, n_rows)
    model = fb.BinaryRelevance(base, calibrate=True).fit(kinds[which], rng.random((n_rows, 2)) < rates[which])
    np.testing.assert_allclose(model.predict_proba(kinds), rates, atol=0.12)
    assert 0.2 < model.threshold_[0] < 0.6
