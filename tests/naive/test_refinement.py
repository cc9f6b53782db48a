import threading

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import assume, given
from hypothesis import strategies as st

import fastbayes as fb
from fastbayes._calibration.held_out import Pairs
from fastbayes._kernels.estimating.mixing import Pruning, mix_weights
from fastbayes._scoring.selection import TouchedLabels
from fastbayes._support.csr import from_scipy, to_scipy
from fastbayes._support.threads import Workers
from fastbayes.naive.default_model.refinement import Refinement
from tests.reference import naive
from tests.reference import refinement as reference
from tests.support import as_tags, as_texts, random_problem, seeds


@pytest.fixture(scope="module")
def echoes():
    """Label 0 needs two words. Ten more only echo the first, which counting takes for ten times the evidence."""
    rng = np.random.default_rng(0)
    first, second = rng.random((2, 3000)) < 0.5
    X = np.c_[np.repeat(first[:, None], 11, axis=1), second, rng.random((3000, 30)) < 0.3] * 1.0
    return X, np.c_[second & (rng.random(3000) < np.where(first, 0.95, 0.6)), first & ~second, ~first]


@pytest.fixture(scope="module")
def many_labels():
    X, Y = fb.datasets.make_corpus(3300, 3000, 6000, words=15, tags=3)
    return X[:3000], as_tags(Y[:3000]), X[3000:], as_tags(Y[3000:])


@pytest.fixture
def few_held_out(monkeypatch):
    monkeypatch.setattr("fastbayes._statistics.sample.SAMPLE_ROWS", 400)


def tagger(n_jobs=None, **settings):
    return fb.BinaryRelevance(fb.InfoWeightedNB(**settings), n_jobs=n_jobs)


@given(seeds, st.floats(0.05, 1), st.sampled_from([1, 3]))
def test_the_pass_equals_its_slow_twin(small_chunks, monkeypatch, seed, held_out_share, n_jobs):
    monkeypatch.setattr("fastbayes.naive.default_model.refinement._FEWEST_WEIGHTS_A_THREAD", 0.1)
    monkeypatch.setattr("fastbayes.naive.default_model.refinement._STEPS_A_CHUNK", 1)
    X, Y, weights = random_problem(seed, max_labels=90)
    assume(X.any() and Y.any())
    summary = fb.BinaryRelevance(target_type="indicator").partial_fit(X, Y, sample_weight=weights)._state.summary()
    sample, counts, rng = summary.sample, summary.statistics, np.random.default_rng(seed)
    is_kept = rng.random((X.shape[1], Y.shape[1])) < rng.random((X.shape[1], 1)) * 1.5 - 0.2
    n_held_out = int(np.ceil(held_out_share * sample.rows.n_rows))

    pairs = from_scipy(sp.csr_array(is_kept.T.astype(np.float32)))
    refinement = Refinement(pairs, summary.kept, counts, Workers(n_jobs), 0 if Y.shape[1] >= 40 else 10)
    refinement.learn_from_rest(n_held_out)
    evidence = refinement.learn_from_held_out(
        Pairs(from_scipy(sp.csr_array(np.ones((n_held_out, Y.shape[1])))), 0, 0, 0)
    )

    U, labels = (to_scipy(part).toarray().astype(float) for part in (sample.rows, sample.labels))
    priors = np.log((weights @ Y + 0.5) / (weights @ (1 - Y) + 0.5))
    row_weights = sample.weights / sample.copies * np.minimum(sample.copies, 100)
    V, expected, curvatures = reference.refined(U, labels, row_weights, is_kept, priors, weights @ Y, n_held_out, 40)
    np.testing.assert_allclose(evidence, expected.ravel(), atol=2e-3)
    np.testing.assert_allclose(refinement.weights(), V.T[is_kept.T], atol=2e-3)
    np.testing.assert_allclose(refinement.curvatures(), curvatures.T[is_kept.T], atol=1e-3, rtol=1e-3)


@given(seeds)
def test_an_unknown_label_takes_no_step(seed):
    X, Y, _ = random_problem(seed)
    X[:, 0], n_old, is_late = np.arange(1, len(X) + 1), len(X) // 2, np.arange(Y.shape[1]) % 2 == 0
    Y[:n_old, is_late], Y[-1, is_late] = 0, 1
    assume(n_old and X.shape[1] > 1)
    X[:, 1] = 1  # so that the rows differ after they are scaled to length 1
    model = fb.BinaryRelevance(target_type="indicator").partial_fit(X[:n_old], Y[:n_old])
    is_late |= ~Y[:n_old].any(axis=0) & Y.any(axis=0)
    summary = model.partial_fit(X[n_old:], Y[n_old:], new_labels="from_now")._state.summary()
    sample, is_kept = summary.sample, np.ones((X.shape[1], Y.shape[1]), bool)

    pairs = from_scipy(sp.csr_array(is_kept.T.astype(np.float32)))
    refinement = Refinement(pairs, summary.kept, summary.known_totals(), Workers(1), 10)
    refinement.learn_from_rest(1)
    refinement.learn_from_held_out(Pairs(from_scipy(sp.csr_array(np.ones((1, Y.shape[1])))), 0, 0, 0))

    U, labels = (to_scipy(part).toarray().astype(float) for part in (sample.rows, sample.labels))
    is_old = np.expm1(U[:, 0] / U[:, 1] * np.log(2)) < n_old + 0.5
    is_known = ~np.outer(is_old, is_late)
    priors = np.log((labels.sum(axis=0) + 0.5) / ((is_known * (1 - labels)).sum(axis=0) + 0.5))
    V = reference.refined(U, labels, np.ones(len(U)), is_kept, priors, labels.sum(axis=0), 1, 2048, is_known)[0]
    np.testing.assert_allclose(refinement.weights(), V.T.ravel(), atol=2e-3)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda base: fb.BinaryRelevance(base),
        lambda base: fb.CircularChain(base),
        lambda base: fb.LabelPowerset(base),
    ],
)
def test_refining_discounts_words_that_say_the_same(echoes, wrap):
    X, Y = echoes

    def squared_error(refine):
        model = wrap(fb.InfoWeightedNB(refine=refine)).fit(X[:2000], Y[:2000])
        return ((model.predict_proba(X[2000:]) - Y[2000:]) ** 2).mean()

    assert squared_error("auto") == squared_error(True) < 0.9 * squared_error(False)


def test_one_target_and_texts_are_refined_too(echoes):
    X, y = echoes[0], echoes[1] @ [1, 2, 4]
    texts = as_texts(sp.csr_array(X))
    for rows, wrap in (X, lambda base: base), (texts, fb.TextClassifier):
        models = (wrap(fb.InfoWeightedNB(refine=refine)).fit(rows[:2000], y[:2000]) for refine in ("auto", False))
        refined, counted = (
            ((model.predict_proba(rows[2000:]) - (y[2000:, None] == model.classes_)) ** 2).mean() for model in models
        )
        assert refined < 0.9 * counted


@pytest.mark.parametrize("budget", [0, 20_000, 2**26])
def test_batches_shards_and_threads_give_one_fits_model(many_labels, few_held_out, small_chunks, budget):
    X, tags, queries, _ = many_labels
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 2, 3000)
    whole = tagger(1, sample_budget=budget).fit(X, tags, weights)
    sample, expected = whole._state.summary().sample, whole.predict_proba(queries)
    assert len(sample.hashes) == 400 if budget == 0 else 0 <= len(sample.rows.values) - min(budget, X.nnz) < 100

    streamed, shards = tagger(sample_budget=budget), []
    for rows in np.array_split(rng.permutation(3000), 7):
        batch = {"X": X[rows], "y": [tags[row] for row in rows], "sample_weight": weights[rows]}
        streamed.partial_fit(**batch)
        shards.append(tagger(sample_budget=budget).partial_fit(**batch))
    for model in streamed, fb.merge(shards[::-1]):
        np.testing.assert_allclose(model.predict_proba(queries), expected, atol=1e-3)
    np.testing.assert_array_equal(
        tagger(5, sample_budget=budget).fit(X, tags, weights).predict_proba(queries), expected
    )


@pytest.mark.parametrize("budget", range(100, 110))
def test_rows_that_come_one_at_a_time_fill_the_sample_as_one_fit_does(monkeypatch, budget):
    monkeypatch.setattr("fastbayes._statistics.sample.SAMPLE_ROWS", 2)
    rng = np.random.default_rng(budget)
    X, Y = (rng.random((60, 30)) < rng.random((60, 1)) ** 2) * 1.0, rng.random((60, 3)) < 0.5
    whole, streamed = tagger(sample_budget=budget).fit(X, Y), tagger(sample_budget=budget)
    for row in range(60):
        streamed.partial_fit(X[[row]], Y[[row]])
    np.testing.assert_array_equal(streamed._state.summary().sample.hashes, whole._state.summary().sample.hashes)


def test_forgetting_is_exact_past_the_rows_that_calibrate(many_labels, few_held_out):
    X, tags, queries, query_tags = many_labels
    model = tagger().fit(X, tags).forget(X[2000:], tags[2000:])
    expected = tagger().fit(X[:2000], tags[:2000]).predict_proba(queries)
    np.testing.assert_allclose(model.predict_proba(queries), expected, atol=1e-3)
    for rows, their_tags in (X[2000:2001], tags[2000:2001]), (queries[:1], query_tags[:1]), (X[[5, 5]], [tags[5]] * 2):
        with pytest.raises(ValueError, match="forget takes rows exactly as they were learned"):
            model.forget(rows, their_tags)
    np.testing.assert_allclose(model.predict_proba(queries), expected, atol=1e-3)


def test_a_row_that_the_counts_cannot_rule_out_is_still_refused(echoes, few_held_out):
    X, Y = echoes
    model, new_row = tagger().fit(X, Y), np.r_[X[0, :12], 1 - X[0, 12:]][None]
    with pytest.raises(ValueError, match="row 0: the model has not learned this row"):
        model.forget(new_row, Y[:1])
    with pytest.raises(ValueError, match="row 0: the model has not learned this row"):
        model.forget(X[:1], Y[:1]).forget(X[:1], Y[:1])


def test_with_many_labels_it_scores_only_the_touched_ones_and_misses_none(many_labels, few_held_out):
    X, tags, queries, _ = many_labels
    model = tagger().fit(X, tags)
    assert isinstance(model._state.parameters.scorer._shortcut, TouchedLabels)
    queries = sp.vstack([queries, sp.csr_array((1, 3000)), np.ones((1, 3000))], format="csr")
    every, (labels, best) = model.predict_proba(queries), model.predict_top_k(queries, 7)
    np.testing.assert_array_equal(labels, naive.top_k(model.decision_function(queries), 7))
    np.testing.assert_array_equal(best, np.take_along_axis(every, labels, axis=1))
    np.testing.assert_array_equal(model.predict(queries).toarray(), every > model.threshold_)


def test_the_weights_that_pruning_leaves_grow_within_bounds():
    """The labels lose a little, much, everything, a negative weight, all that is positive; the last has no weight."""
    weights = from_scipy(sp.csr_array(np.array([[4, 1], [1, 4], [1, 1], [4, -1], [-1, 4], [0, 0]], np.float32)))
    curvatures = np.array([1, 0, 1, 0, 0, 0, 1, 0, 1, 0], np.float32)
    pruning = Pruning(curvatures, np.zeros(2), np.full(6, 0.5), np.array([1, 0.5]), 1.5)
    left = weights.values / 4  # half of each weight is refined, and half counted
    counts = weights._replace(values=np.full(10, 2.0))
    mix_weights(counts, weights.values, 0.5, np.full(6, 2, np.float32), pruning, 0, 6, left)
    np.testing.assert_allclose(left, [4 * (9 / 8) ** 0.5, 0, 1.5**0.5, 0, 0, 0, 4, 0, -1, 0], rtol=1e-6)


def test_a_label_that_the_sample_lacks_keeps_its_weights(many_labels, few_held_out):
    X, tags, queries, truth = many_labels

    def hits(model):
        first = model.classes_[model.fit(X, tags).predict_top_k(queries, 5)[0]]
        return sum(len(set(row) & set(true)) for row, true in zip(first, truth, strict=True))

    assert hits(tagger(sample_budget=0).fit(X, tags)) > 0.95 * hits(tagger(refine=False).fit(X, tags))


@pytest.mark.parametrize("refine", ["auto", False])
def test_a_rare_label_keeps_the_shared_link(many_labels, few_held_out, refine):
    X, tags, *_ = many_labels
    model = tagger(refine=refine).fit(X, tags)
    intercepts, label_weights = (
        model._state.parameters.scorer.calibrator.coefficients[0],
        model._state.summary().statistics.label_weights,
    )
    assert [len(set(intercepts[label_weights == n])) for n in (1, 2, 3)] == [1, 1, 1]
    assert label_weights[model.predict_top_k(np.zeros((1, 3000)), 1)[0].item()] > 20


def test_counting_alone_keeps_only_the_rows_that_calibrate(many_labels, few_held_out):
    assert len(tagger(refine=False).fit(*many_labels[:2])._state.summary().sample.hashes) == 400


@pytest.mark.parametrize("n_labels", [1, 3, 2500])
@pytest.mark.parametrize("kind", ["one row", "empty rows", "copies", "zero weights", "always on", "huge weights"])
def test_degenerate_rows_give_finite_probabilities(kind, n_labels, few_held_out):
    X, Y = (matrix.toarray() for matrix in fb.datasets.make_corpus(450, 60, n_labels, words=6, tags=1))
    weights = {"zero weights": np.arange(450) < 2, "huge weights": 10.0 ** (np.arange(450) % 40 - 30)}.get(kind)
    rows = {"one row": [0], "copies": [0] * 450}.get(kind, slice(None))
    X *= kind != "empty rows"
    Y[:, 0] = np.maximum(Y[:, 0], kind == "always on")
    model = tagger(refine=True).set_params(target_type="indicator").fit(X[rows], Y[rows], weights)
    queries = np.r_[X[:20], np.zeros((1, 60)), np.full((1, 60), 1e9)]
    every = model.predict_proba(queries)
    assert ((every >= 0) & (every <= 1)).all()
    np.testing.assert_array_equal(model.predict_top_k(queries, 1)[1][:, 0], every.max(axis=1))


@pytest.mark.parametrize(
    "argument",
    [
        *({"labels_per_feature": value} for value in (0, 2.5, "all", True)),
        *({"sample_budget": value} for value in (-1, 1.5, "big")),
        *({"refine": value} for value in ("yes", None, 2)),
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name_before_the_rows_are_read(argument):
    for model in fb.InfoWeightedNB(**argument), tagger(**argument), fb.CircularChain(fb.InfoWeightedNB(**argument)):
        with pytest.raises(ValueError, match=next(iter(argument))):
            model.fit("no matrix", [])


def test_settings_that_contradict_each_other_or_an_earlier_batch_are_refused(corpus):
    with pytest.raises(ValueError, match="refine=True needs calibration"):
        tagger(refine=True).set_params(calibrate=False).fit(*corpus)
    for name, value in ("refine", False), ("sample_budget", 5):
        with pytest.raises(ValueError, match=name):
            tagger().fit(*corpus).set_params(**{f"estimator__{name}": value}).partial_fit(*corpus)


def test_the_pass_shows_progress_and_an_interrupt_leaves_the_model(echoes, few_held_out, monkeypatch, capsys):
    X, Y = echoes
    model = fb.BinaryRelevance(verbose=True).fit(X, Y)
    assert "refining" in capsys.readouterr().err
    before, chunks = model.predict_proba(X), []

    def interrupted(*arguments):
        chunks.append(arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr("fastbayes._kernels.estimating.refining.learn_rows", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:1000], Y[:1000])
    assert len({chunk[1:3] for chunk in chunks}) == 1
    assert "fastbayes" not in [thread.name for thread in threading.enumerate()]
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_quality_and_exactness_on_tate(data_folder):
    train, test = (
        fb.read(data_folder / "tate" / f"{part}.parquet", text=["title", "body"], labels="tags")
        for part in ("train", "test")
    )
    X, queries, tags = *(fb.TextHasher().transform(data.X) for data in (train, test)), list(train.Y)
    model = fb.BinaryRelevance().fit(X, tags)
    labels, best = model.predict_top_k(queries, 5)
    hits = [[label in true for label in row] for row, true in zip(model.classes_[labels], test.Y, strict=True)]
    assert np.mean(hits, axis=0)[0] > 0.75  # PECOS has 0.764, and counting alone 0.69
    every = model.predict_proba(queries[:500])
    np.testing.assert_array_equal(best[:500], -np.sort(-every, axis=1)[:, :5])
    np.testing.assert_array_equal(fb.BinaryRelevance(n_jobs=1).fit(X, tags).predict_proba(queries[:500]), every)

    shards = [fb.BinaryRelevance().partial_fit(X[first::5], tags[first::5]) for first in (3, 0, 4, 1, 2)]
    more = fb.BinaryRelevance().partial_fit(queries, list(test.Y)).partial_fit(X, tags)
    for other in fb.merge(shards), more.forget(queries, list(test.Y)):
        np.testing.assert_allclose(other.predict_proba(queries[:500]), every, atol=1e-3)
