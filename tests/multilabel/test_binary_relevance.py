import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn import naive_bayes
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

import fastbayes as fb
from tests.reference import naive as reference
from tests.support import as_tags, random_problem, seeds

JOINTS = {"MultinomialNB": reference.multinomial_joint, "BernoulliNB": reference.bernoulli_joint}
both_likelihoods = pytest.mark.parametrize("name", JOINTS)


def textbook(name="MultinomialNB", base=None, **settings):
    return fb.BinaryRelevance(getattr(fb, name)(**base or {}), **settings)


@both_likelihoods
@given(seeds, st.sampled_from([1e-6, 0.01, 1, 7]))
def test_log_odds_equal_a_classifier_for_each_label(name, seed, alpha):
    X, Y, weights = random_problem(seed)
    queries = np.vstack([X, np.roll(X, 1, axis=1)])
    model = textbook(name, {"alpha": alpha}, target_type="indicator").fit(X, Y, weights)
    expected = reference.one_against_the_rest(JOINTS[name], X, Y, weights, queries, alpha)
    varies = np.isfinite(expected)
    np.testing.assert_allclose(model.decision_function(queries)[varies], expected[varies], atol=2e-4, rtol=1e-5)
    np.testing.assert_allclose(model.predict_proba(queries), expit(expected), atol=1e-4)


@both_likelihoods
def test_bibtex_equals_scikit_learn_on_any_threads_and_batches(bibtex, name):
    train, test = bibtex
    probabilities = textbook(name, n_jobs=1).fit(train.X, train.Y).predict_proba(test.X)
    peer = OneVsRestClassifier(getattr(naive_bayes, name)()).fit(train.X, train.Y)
    np.testing.assert_allclose(probabilities, peer.predict_proba(test.X), atol=1e-3)
    for n_jobs, size in (2, 4880), (3, 1000), (7, 333):
        model = textbook(name, n_jobs=n_jobs)
        for start in range(0, 4880, size):
            model.partial_fit(train.X[start : start + size], train.Y[start : start + size])
        parts = [model.predict_proba(test.X[start : start + size]) for start in range(0, 2515, size)]
        np.testing.assert_array_equal(np.vstack(parts), probabilities)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("MultinomialNB", {"fit_prior": False}),
        ("MultinomialNB", {"class_prior": [0.9, 0.1]}),
        ("MultinomialNB", {"alpha": np.linspace(0.1, 2, 300)}),
        ("BernoulliNB", {"binarize": 1.0, "alpha": 0.2}),
    ],
)
def test_the_estimators_arguments_mean_what_they_do_in_scikit_learn(corpus, name, settings):
    peer = OneVsRestClassifier(getattr(naive_bayes, name)(**settings)).fit(*corpus)
    ours = textbook(name, settings).fit(*corpus)
    np.testing.assert_allclose(ours.predict_proba(corpus[0]), peer.predict_proba(corpus[0]), atol=1e-4)


@both_likelihoods
def test_long_documents_keep_their_precision(name):
    X, Y = fb.datasets.make_corpus(400, 5000, 12, words=2000)
    X, Y, queries = X.toarray().astype(float), Y.toarray(), X.toarray()[:200] + X.toarray()[200:]
    expected = reference.one_against_the_rest(JOINTS[name], X, Y, np.ones(400), queries)
    np.testing.assert_allclose(textbook(name).fit(X, Y).decision_function(queries), expected, atol=4e-3, rtol=1e-5)


@pytest.mark.parametrize("threshold", ["auto", 0.0, 0.99, 1, np.linspace(0, 1, 40), {"tag003": 0.01}])
@pytest.mark.parametrize("name", ["MultinomialNB", "InfoWeightedNB"])
def test_every_prediction_method_tells_the_same_story(corpus, name, threshold):
    X, Y = corpus
    model = textbook(name, threshold=threshold).fit(X, as_tags(Y))
    probabilities, on = model.predict_proba(X), model.predict(X)
    assert isinstance(on, sp.csr_array)
    assert model.threshold_.shape == (40,)
    assert 0 < probabilities.min() <= probabilities.max() < 1
    np.testing.assert_array_equal(on.toarray(), probabilities > model.threshold_)
    assert model.predict_labels(X) == as_tags(on)
    np.testing.assert_array_equal(model.predict_proba_above(X, 0.2).toarray(), probabilities * (probabilities > 0.2))
    positions, best = model.predict_top_k(X, k=3)
    np.testing.assert_array_equal(positions, reference.top_k(model.decision_function(X), 3))
    np.testing.assert_array_equal(best, np.take_along_axis(probabilities, positions, axis=1))


def test_a_threshold_for_one_label_leaves_the_others(corpus):
    model = textbook(threshold={"tag003": 0.01}).fit(corpus[0], as_tags(corpus[1]))
    assert model.threshold_[2:5].tolist() == [0.5, 0.01, 0.5]


def test_predictions_have_the_form_of_y(corpus):
    X, Y = corpus
    sparse = textbook().fit(X, sp.csr_matrix(Y)).predict(X)
    assert isinstance(sparse, sp.csr_array)
    sparse.data[:] = 1  # the result is the caller's to change
    for dtype in bool, np.int8, np.float64:
        dense = textbook().fit(X, Y.toarray().astype(dtype)).predict(X)
        assert dense.dtype == dtype
        np.testing.assert_array_equal(dense, sparse.toarray())


def test_top_k_ranks_by_log_odds_where_probabilities_tie():
    model = textbook().fit([[3, 1], [9, 1], [0, 9]], [["a"], ["b"], []])
    positions, probabilities = model.predict_top_k([[2000, 0]], k=9)
    assert positions.tolist() == [[1, 0]]
    assert probabilities[0, 0] == probabilities[0, 1]


@both_likelihoods
def test_constant_labels_one_row_and_empty_rows(name):
    model = textbook(name).fit([[1, 0], [0, 0], [2, 5]], [[0, 1, 1], [0, 1, 0], [0, 1, 0]], [0.1, 0.2, 0.3])
    queries = [[0, 0], [1e6, 0], [0, 1e6]]
    assert np.isfinite(model.decision_function(queries)).all()
    assert model.predict(queries)[:, :2].tolist() == [[0, 1]] * 3
    assert textbook(name).fit([[1, 0]], [["a", "b"]]).predict_labels(queries) == [["a", "b"]] * 3
    assert textbook(name).fit([[0, 0]], [[]]).predict_labels(queries) == [[]] * 3


@pytest.mark.parametrize("empty", [np.empty((0, 300)), sp.csr_array((0, 300))])
def test_zero_rows_give_zero_rows(corpus, empty):
    model = textbook().fit(*corpus)
    for method in model.predict, model.predict_proba, model.decision_function:
        assert method(empty).shape == (0, 40)
    assert model.predict_top_k(empty)[0].shape == (0, 5)
    assert model.predict_proba_above(empty, 0.1).shape == (0, 40)
    assert model.predict_labels(empty) == []


@pytest.mark.parametrize("name", [*JOINTS, "InfoWeightedNB"])
def test_memory_follows_the_counts(name, monkeypatch):
    monkeypatch.setattr("fastbayes._scoring.packed_weights._HUGE_PAGE", 2**60)  # tracemalloc does not see mapped memory
    X, Y = fb.datasets.make_corpus(2000, 200_000, 20_000, words=10)  # 16 GB as a dense float32 table
    weights = np.random.default_rng(0).random(2000)
    textbook(name).fit(X[:9], Y[:9]).predict_top_k(X[:9])
    tracemalloc.start()
    model = textbook(name, threshold=0.99999).fit(X, Y, weights)
    model.predict_top_k(X), model.predict(X), model.predict_labels(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # rows x labels in float32 would be 160 MB


@both_likelihoods
def test_one_target_and_many_dimensions_get_a_classifier_each(corpus, name):
    X, Y = corpus
    classes = np.column_stack([Y.argmax(axis=1) % 3, Y.argmax(axis=1) % 5 * 10])
    model, peer = (
        textbook(name).fit(X, classes),
        MultiOutputClassifier(getattr(naive_bayes, name)()).fit(X.astype(float), classes),
    )
    assert [c.tolist() for c in model.classes_] == [[0, 1, 2], [0, 10, 20, 30, 40]]
    np.testing.assert_array_equal(model.predict(X), peer.predict(X))
    assert model.predict_labels(X) == peer.predict(X).tolist()
    assert model.score(X, classes) == peer.score(X, classes)
    for ours, log_odds, theirs in zip(
        model.predict_proba(X), model.decision_function(X), peer.predict_proba(X), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)
        np.testing.assert_allclose(expit(log_odds), theirs, atol=1e-9)
    with pytest.raises(ValueError, match="multi-dimensional"):
        model.predict_top_k(X)
    single = textbook(name).fit(X, classes[:, 1])
    joint = JOINTS[name](X.toarray(), np.eye(5)[classes[:, 1] // 10], np.ones(600), X.toarray())
    np.testing.assert_allclose(single.predict_proba(X), softmax(joint, axis=1), atol=1e-9)


def test_a_threshold_moves_the_cut_between_two_classes(corpus):
    X, y = corpus[0], np.where(corpus[1].toarray()[:, 0], "yes", "no")
    model = textbook(threshold=0.9).fit(X, y)
    np.testing.assert_array_equal(model.predict(X) == "yes", model.predict_proba(X)[:, 1] > 0.9)
    assert (model.predict(X) != textbook().fit(X, y).predict(X)).any()


def test_score_is_exact_match_for_every_form(corpus):
    X, Y = corpus
    model = textbook(threshold=0.999).fit(X, as_tags(Y))
    right = (model.predict(X).toarray() == Y.toarray()).all(axis=1)
    assert 0 < right.mean() < 1
    frame = pd.DataFrame(Y.toarray(), columns=model.classes_).iloc[:, ::-1]
    for truth in as_tags(Y), Y, Y.toarray(), frame:
        assert model.score(X, truth) == right.mean()
    assert model.score(X, Y, sample_weight=right) == 1
    assert model.score(X, [[*tags, "never seen"] for tags in as_tags(Y)]) == 0


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_dataframe_columns_are_matched_by_name(frame):
    model = textbook().fit(frame({"a": [3, 0], "b": [0, 3]}), [["x"], ["y"]])
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert model.predict_labels(frame({"b": [0, 9], "a": [9, 0]})) == [["x"], ["y"]]
    with pytest.raises(ValueError, match="lacks the columns 'b'"):
        model.predict(frame({"a": [1], "c": [1]}))
    with pytest.raises(ValueError, match=r"nominal .*'b'"):
        model.predict(frame({"a": [1], "b": ["1"]}))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (textbook(base={"alpha": 0}), "alpha must be above 0"),
        (textbook(base={"alpha": -1}), "alpha"),
        (textbook(base={"alpha": [1, 2]}), "alpha"),
        (textbook(base={"class_prior": [0.2, 0.3, 0.5]}), "class_prior"),
        (textbook(base={"class_prior": [0.2, 0.3]}), "class_prior"),
        (textbook("BernoulliNB", {"binarize": None}), "binarize=None"),
        (textbook(base={"class_prior": {0: 0.5, 1: 0.5}}), "class_prior"),
        (textbook(threshold=1.5), "threshold"),
        (textbook(threshold="best"), "threshold"),
        (textbook(threshold=[0.5, 0.5]), "threshold has shape"),
        (textbook(threshold={"nope": 0.5}), "threshold names .*'nope'"),
        (textbook(target_type="multi"), "target_type"),
        (textbook(calibrate="yes"), "calibrate"),
        (fb.BinaryRelevance("MultinomialNB"), "estimator"),
    ],
)
def test_wrong_settings_are_refused_by_name(corpus, model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*corpus)


def test_a_threshold_that_would_do_nothing_is_refused():
    for Y in [0, 1, 2], [[0, 2], [1, 0], [1, 1]]:
        with pytest.raises(ValueError, match="would do nothing"):
            textbook(threshold=0.3).fit(np.eye(3), Y)


def test_wrong_data_is_refused(corpus):
    X, Y = corpus
    model = textbook().fit(X, Y)
    for call, message in [
        (lambda: model.predict(X[:, :-1]), "X has 299 features, but BinaryRelevance is expecting 300"),
        (lambda: model.predict(-X), "row 0: .*Negative"),
        (lambda: model.predict_top_k(X, 0), "k must be"),
        (lambda: model.fit(X, Y[:-1]), "600 rows, but y has 599"),
        (lambda: model.fit(X, Y, np.r_[1, -1, np.ones(598)]), "sample_weight, row 1"),
        (lambda: model.fit(X, Y, np.zeros(600)), "sample_weight is zero"),
        (lambda: model.fit(X, Y, {0: 1}), "sample_weight must be"),
        (lambda: model.score(X[:0], Y[:0]), "at least one row"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert model.score(X, Y) == textbook().fit(X, Y).score(X, Y)


def test_works_in_a_grid_search_over_a_pipeline_and_pickles(corpus):
    grid = {"binaryrelevance__estimator__alpha": [0.05, 1000]}
    search = GridSearchCV(make_pipeline(MaxAbsScaler(), textbook()), grid, cv=2, scoring="f1_micro").fit(*corpus)
    assert search.best_params_ == {"binaryrelevance__estimator__alpha": 0.05}
    copy = pickle.loads(pickle.dumps(search))
    np.testing.assert_array_equal(copy.predict_proba(corpus[0]), search.predict_proba(corpus[0]))


def test_a_series_of_thresholds_goes_by_its_index():
    model = textbook(threshold=pd.Series({"b": 0.1, "a": 0.4})).fit(np.eye(2), [["a"], ["b"]])
    assert model.threshold_.tolist() == [0.4, 0.1]


def test_a_fitted_models_thresholds_can_be_assigned(corpus, tmp_path):
    model = fb.BinaryRelevance().fit(*corpus)
    model.threshold_ = 0.9
    model.threshold_ = {2: 0.1}
    fb.save(model, tmp_path / "model")
    on = fb.load(tmp_path / "model").predict(corpus[0]).toarray()
    np.testing.assert_array_equal(on, model.predict_proba(corpus[0]) > np.where(np.arange(40) == 2, 0.1, 0.9))
    for wrong in "macro_f1", 2, [0.5]:
        with pytest.raises(ValueError, match="threshold"):
            model.threshold_ = wrong


@pytest.mark.parametrize("names", [[0, 1], [20, 10]])
def test_numbered_columns_are_matched_by_their_numbers(names):
    X, Y = pd.DataFrame([[3, 0], [0, 3]], columns=names), pd.DataFrame(np.eye(2), columns=names)
    model = textbook().fit(X, Y)
    assert model.classes_.tolist() == names
    assert (
        model.score(X.iloc[:, ::-1], Y)
        == model.score(X, Y.iloc[:, ::-1])
        == model.score(X.to_numpy(), Y.to_numpy())
        == 1
    )
    assert not hasattr(model, "feature_names_in_")
