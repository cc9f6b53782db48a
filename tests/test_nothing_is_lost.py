"""What a user assigns to a model stays, and what is given to it keeps its meaning."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn import naive_bayes
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import fastbayes as fb
from fastbayes._scoring.linear import LinearScorer
from tests.support import as_tags, as_texts, mixed_table

COUNTS, FLAGS = fb.datasets.make_corpus(300, 200, 20, words=20)
TAGS, TEXTS = as_tags(FLAGS), as_texts(COUNTS)
THRESHOLDED = [
    (fb.BinaryRelevance(), COUNTS),
    (fb.BinaryRelevance(fb.BernoulliNB()), COUNTS),
    (fb.ClassifierChain(fb.MultinomialNB()), COUNTS),
    (fb.CircularChain(), COUNTS),
    (fb.BayesianChain(), COUNTS),
    (fb.TextClassifier(n_features=512), TEXTS),
]


def saved_and_loaded(model, tmp_path):
    fb.save(model, tmp_path / "model", trainable=True)
    return pickle.loads(pickle.dumps(fb.load(tmp_path / "model")))


@pytest.mark.parametrize(("blank", "X"), THRESHOLDED, ids=lambda value: type(value).__name__)
def test_an_assigned_threshold_stays_until_the_next_fit(blank, X, tmp_path):
    model, other = clone(blank).fit(X, TAGS), clone(blank).fit(X[:9], TAGS[:9])
    model.threshold_ = 0.8
    model = saved_and_loaded(model, tmp_path).partial_fit(X[:1], [["a new tag"]])
    assert set(model.threshold_) == set(fb.merge([model, other]).threshold_) == {0.8}
    assert set(fb.merge([other, model]).threshold_) == {0.8}
    expected = clone(blank).fit(X, TAGS)
    expected.threshold_ = 0.8
    assert model.forget(X[:1], [["a new tag"]]).predict_labels(X) == expected.predict_labels(X)
    assert 0.8 not in model.fit(X, TAGS).threshold_


def test_thresholds_of_single_tags_follow_their_tags(tmp_path):
    model = fb.BinaryRelevance(fb.BernoulliNB()).fit(np.eye(2), [["b"], ["d"]])
    model.threshold_ = [0.1, 0.2]
    model.threshold_ = {"d": 0.9}
    model = saved_and_loaded(model, tmp_path).partial_fit(np.eye(2), [["a"], ["c"]])
    assert model.threshold_.tolist() == [0.5, 0.1, 0.5, 0.9]
    assert model.forget(np.eye(2)[:1], [["b"]]).threshold_.tolist() == [0.5, 0.5, 0.9]
    other = copy.copy(model)
    other.threshold_ = 0.7
    with pytest.raises(ValueError, match=r"assigned threshold_ of 'b' is 0\.1 in one model and 0\.7"):
        fb.merge([model, other])
    assert set(model.set_params(threshold=0.3).partial_fit(np.eye(2), [["a"], ["c"]]).threshold_) == {0.3}


def test_a_threshold_that_is_assigned_after_the_argument_was_set_stays():
    model = fb.BinaryRelevance(fb.BernoulliNB()).fit(np.eye(2), [["a"], ["b"]]).set_params(threshold=0.6)
    model.threshold_ = 0.9
    assert set(model.partial_fit(np.eye(2), [["a"], ["c"]]).threshold_) == {0.9}


def test_a_threshold_that_would_do_nothing_is_refused():
    with pytest.raises(ValueError, match="would do nothing"):
        fb.LabelPowerset().fit(COUNTS, TAGS).threshold_ = 0.9


def test_a_cut_between_two_classes_stays_and_refuses_a_third():
    model = fb.BinaryRelevance(fb.BernoulliNB()).fit(np.eye(2), ["a", "b"])
    model.threshold_ = 0.99
    assert model.partial_fit(np.eye(2), ["a", "b"]).predict(np.eye(2)).tolist() == ["a", "a"]
    with pytest.raises(ValueError, match="parts two classes, and now there are 3"):
        model.partial_fit(np.eye(2), ["a", "c"])


def test_what_is_done_to_the_estimator_of_a_tagger_takes_effect():
    tagger = fb.TextClassifier(n_features=512).fit(TEXTS, TAGS)
    before = copy.copy(tagger)
    held = tagger.estimator_
    tagger.partial_fit(TEXTS[:1], TAGS[:1])
    held.threshold_ = 0.9
    tagger.estimator_.partial_fit(fb.TextHasher(n_features=512).transform(["rye"]), [["a new tag"]])
    for model in tagger, pickle.loads(pickle.dumps(tagger)):
        assert (set(model.threshold_), "a new tag" in model.classes_) == ({0.9}, True)
    assert (0.9 in before.threshold_, "a new tag" in before.classes_) == (False, False)


@pytest.mark.parametrize(("blank", "X"), THRESHOLDED, ids=lambda value: type(value).__name__)
def test_a_pipeline_scores_with_metadata_routing(blank, X):
    y = [min(tags, default="none") for tags in TAGS]
    with sklearn.config_context(enable_metadata_routing=True):
        assert make_pipeline(clone(blank)).fit(X, y).score(X, y) == clone(blank).fit(X, y).score(X, y)


@pytest.mark.parametrize(
    "kind",
    [
        pa.table,
        pa.record_batch,
        lambda columns: pa.record_batch(columns).to_struct_array(),
        lambda columns: pl.DataFrame(columns).to_struct(),
    ],
)
@pytest.mark.parametrize("blank", [fb.MixedNB(), fb.TAN(), fb.BayesDecision(fb.MixedNB()), fb.GaussianNB()], ids=repr)
def test_arrows_columns_are_matched_by_name(kind, blank):
    table, y = mixed_table()
    table = table.select_dtypes("number") if isinstance(blank, fb.GaussianNB) else table
    columns = pa.Table.from_pandas(table, preserve_index=False).to_pydict()
    expected = clone(blank).fit(pa.table(columns), y).predict_proba(pa.table(columns))
    model = clone(blank).fit(kind(columns), y)
    np.testing.assert_array_equal(model.predict_proba(kind(dict(reversed(columns.items())))), expected)


@pytest.mark.parametrize("name", ["GaussianNB", "MultinomialNB", "ComplementNB", "BernoulliNB", "CategoricalNB"])
def test_numbers_that_are_not_the_fitted_names_are_positions(name):
    values, y = np.random.default_rng(0).integers(0, 3, (60, 4)), np.arange(60) % 3
    table = pd.DataFrame(values, columns=[1, 2, 3, 4])
    expected = getattr(naive_bayes, name)().fit(table, y).predict_proba(pd.DataFrame(values))
    model = getattr(fb, name)().fit(table, y)
    np.testing.assert_allclose(model.predict_proba(pd.DataFrame(values)), expected)
    np.testing.assert_allclose(model.predict_proba(table[[4, 3, 2, 1]]), expected)


ONE_HOT = np.eye(3, dtype=int).tolist() * 2
COLUMNS = [
    pd.Series,
    pl.Series,
    pa.array,
    lambda rows: pd.Series(list(np.array(rows, float))),
    lambda rows: pl.Series(rows, dtype=pl.Array(pl.Int8, 3)),
    lambda rows: pd.DataFrame({"y": rows}),
]


@pytest.mark.parametrize("column", COLUMNS)
def test_a_column_of_matrix_rows_is_no_tags(column):
    X, Y = 9 * np.array(ONE_HOT), column(ONE_HOT)
    with pytest.raises(ValueError, match=r"row 0: .* target_type='indicator'"):
        fb.BinaryRelevance(fb.MultinomialNB()).fit(X, Y)
    model = fb.BinaryRelevance(fb.MultinomialNB(), target_type="indicator").fit(X, Y)
    assert (model.predict(X).tolist(), model.score(X, Y), model.score(X[::-1], Y)) == (ONE_HOT, 1, 1 / 3)
    assert fb.BinaryRelevance(target_type="tags").fit(X, Y).classes_.tolist() == [0, 1]
    tagger = fb.BinaryRelevance().fit(X, [{0}, {1}, {0, 1}] * 2)
    for call in tagger.score, tagger.partial_fit:
        with pytest.raises(ValueError, match="looks like a row of a matrix"):
            call(X, Y)


def test_texts_are_hashed_chunk_by_chunk(monkeypatch):
    expected = fb.TextHasher().transform([*TEXTS, None])
    monkeypatch.setattr("fastbayes._inputs.texts._BYTES_A_CHUNK", 1000)
    chunked = pa.chunked_array([TEXTS[:7], [], TEXTS[7:], [None]], pa.string())
    for column in chunked, chunked.dictionary_encode(), pa.table({"text": chunked}), chunked.to_pandas():
        assert (fb.TextHasher().transform(column) != expected).nnz == 0


@pytest.mark.parametrize("y", [TAGS, [min(tags, default="none") for tags in TAGS]], ids=["tags", "classes"])
def test_explain_scores_each_row_once(y, monkeypatch):
    model, scored, fill = fb.BinaryRelevance().fit(COUNTS, y), [], LinearScorer.fill_scores
    monkeypatch.setattr(LinearScorer, "fill_scores", lambda *given: scored.append(len(given[-1])) or fill(*given))
    model.explain(COUNTS, model.classes_[0])
    assert sum(scored) == COUNTS.shape[0]


@pytest.mark.parametrize("threshold", [0.0, 0.004, 0.3])
@pytest.mark.parametrize(
    ("blank", "X"),
    [*THRESHOLDED, (fb.BinaryRelevance(fb.GaussianNB()), COUNTS.toarray())],
    ids=lambda value: type(value).__name__,
)
def test_one_scoring_gives_the_best_labels_and_the_predicted_ones(blank, X, threshold):
    model = clone(blank).fit(X, TAGS)
    model.threshold_ = threshold
    decided, best = model.predict_with_top_k(X, 5)
    np.testing.assert_array_equal(best, model.predict_top_k(X, 5)[0])
    np.testing.assert_array_equal(decided.toarray(), model.predict(X).toarray())


def test_a_calibrated_chain_can_still_become_a_textbook_one():
    model = fb.CircularChain(fb.BernoulliNB(), calibrate=True, threshold="micro_f1").fit(COUNTS[:200], TAGS[:200])
    model.set_params(calibrate=False).partial_fit(COUNTS[200:], TAGS[200:])
    np.testing.assert_allclose(model.predict_proba(COUNTS), clone(model).fit(COUNTS, TAGS).predict_proba(COUNTS))
