"""Past `sample_budget`: which rows are kept, and what is learned from the others."""

import numpy as np
import pytest
from hypothesis import given
from scipy.special import expit

import fastbayes as fb
from fastbayes._support.csr import to_scipy
from fastbayes._support.threads import Workers
from fastbayes.naive.default_model.refinement import Refinement
from fastbayes.naive.default_model.unsampled import unsampled_rows
from tests.reference.info_weighted import encoded
from tests.support import as_tags, seeds

X, Y = fb.datasets.make_corpus(4000, 3000, 2500, words=20)
TAGS = list(map(set, as_tags(Y)))


@pytest.fixture(autouse=True)
def few_held_out(monkeypatch):
    monkeypatch.setattr("fastbayes._statistics.sample.SAMPLE_ROWS", 200)


def tagger(budget, **arguments):
    return fb.BinaryRelevance(fb.InfoWeightedNB(sample_budget=budget, **arguments))


def sample_of(model):
    return model.state_.summary().sample


def test_a_tenth_of_the_rows_gains_half_of_what_all_do(data_folder, monkeypatch):
    monkeypatch.undo()
    train, test = (
        fb.read(data_folder / "gutenberg" / f"{part}.parquet", text="title", labels="tags")
        for part in ("train", "test")
    )

    def precision(base):
        model = fb.TextClassifier(base).fit(train.X, train.Y)
        return fb.metrics.precision_at_k(test.Y, model.predict_top_k(test.X, 1)[0], labels=model.classes_)

    unrefined, tenth, whole = map(precision, [tagger(0, refine=False), tagger(0), tagger(None)])
    assert whole > tenth > (whole + unrefined) / 2


def test_no_budget_keeps_every_row():
    assert (
        sample_of(tagger(None).fit(X, TAGS)).n_training_rows == 4000 > sample_of(tagger(0).fit(X, TAGS)).n_training_rows
    )


@given(seeds)
def test_rows_are_drawn_by_weight_and_samples_still_merge(seed):
    rng = np.random.default_rng(seed)
    weights = np.where(rng.random(4000) < 0.2, 1.0, 0.02)
    blank = tagger(X.nnz // 4)
    whole = sample_of(tagger(X.nnz // 4).partial_fit(X, TAGS, sample_weight=weights))
    for rows in np.array_split(rng.permutation(4000), rng.integers(2, 5)):
        blank.partial_fit(X[rows], [TAGS[row] for row in rows], sample_weight=weights[rows])
    np.testing.assert_array_equal(sample_of(blank).hashes, whole.hashes)
    assert np.count_nonzero(whole.weights == 1) == np.count_nonzero(weights == 1)
    assert (1 / whole.chances()).sum() == pytest.approx(4000, rel=0.25)


def test_decayed_rows_make_room_as_if_they_had_come_with_those_weights():
    model = tagger(X.nnz // 4).fit(X[:3200], TAGS[:3200]).decay(0.01).partial_fit(X[3200:], TAGS[3200:])
    expected = tagger(X.nnz // 4).fit(X, TAGS, np.r_[np.full(3200, 0.01), np.ones(800)])
    np.testing.assert_allclose(model.predict_top_k(X[:99])[1], expected.predict_top_k(X[:99])[1], atol=1e-3)
    assert np.count_nonzero(sample_of(model).weights == 1) == 800


def test_each_label_steps_on_its_mean_row_outside_the_sample():
    summary = tagger(0).fit(X[:600], Y[:600]).state_.summary()
    pairs, sample = summary.statistics.pairs, summary.sample
    rows, labels = to_scipy(sample.rows).toarray(), to_scipy(sample.labels).toarray()
    sizes = Y[:600].sum(axis=0) - labels.sum(axis=0)
    means = (Y[:600].T @ encoded(X[:600].toarray()) - labels.T @ rows) / np.maximum(sizes, 1)[:, None]
    unsampled = unsampled_rows(summary, pairs, Workers())
    np.testing.assert_allclose(to_scipy(pairs._replace(values=unsampled.means)).toarray(), means, atol=1e-6)

    refinement = Refinement(pairs, summary.kept, summary.statistics, Workers(2), 0, unsampled)
    refinement.learn_from_rest(len(rows))  # of which there is none
    means = means * refinement.scales
    weights, squares = np.zeros_like(means), np.full_like(means, 0.01)
    for _ in range(2):
        errors = expit(-refinement.examples.intercepts - (weights * means).sum(axis=1)) * np.sqrt(sizes)
        gradients = errors[:, None] * means
        squares += gradients**2
        weights += 2 * gradients / np.sqrt(squares)
    learned = to_scipy(pairs._replace(values=refinement.weights())).toarray()
    np.testing.assert_allclose(learned, weights * refinement.scales, atol=1e-4)
