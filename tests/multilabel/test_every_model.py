"""What holds for chains and the powerset alike."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import fastbayes as fb
from fastbayes.cli import main
from tests.support import as_tags, mixed_table


def kinds(estimator):
    exact = fb.BayesianChain(estimator, inference="exact")
    return [
        fb.ClassifierChain(estimator, order="frequency"),
        fb.CircularChain(estimator),
        fb.BayesianChain(estimator),
        exact,
        fb.LabelPowerset(estimator),
    ]


FUSED = [
    *kinds(None),
    *kinds(fb.MultinomialNB()),
    fb.CircularChain(fb.BernoulliNB(), order="confidence", threshold="micro_f1"),
]
MODELS = FUSED + kinds(fb.GaussianBayes(covariance="shared_diagonal"))
X, Y = fb.datasets.make_corpus(240, 60, 7, words=8, tags=2)
TARGETS = {
    "tags": np.fromiter(as_tags(Y), object),
    "classes": np.c_[Y.argmax(axis=1) % 3, Y[:, [1]].toarray(), Y.sum(axis=1).clip(1, 3)].astype(int),
}


def each(models):
    return pytest.mark.parametrize("model", models, ids=str, indirect=True)


@pytest.fixture
def model(request):
    return clone(request.param)


@pytest.fixture(params=TARGETS)
def y(request, model):
    if request.param == "classes" and hasattr(model, "threshold"):
        model.set_params(threshold="auto")
    return TARGETS[request.param]


def probabilities(model, X):
    found = model.predict_proba(X)
    return np.hstack(found) if isinstance(found, list) else found


@each(MODELS)
def test_saving_and_pickling(model, y, tmp_path):
    fb.save(model.fit(X, y), tmp_path / "model")
    for copy in (
        fb.load(tmp_path / "model"),
        fb.load(tmp_path / "model", verify=False),
        pickle.loads(pickle.dumps(model)),
    ):
        np.testing.assert_array_equal(probabilities(copy, X), probabilities(model, X))
        assert copy.predict_labels(X) == model.predict_labels(X)


@each(FUSED)
def test_new_labels_may_come_in_any_batch_or_shard(model, y, tmp_path):
    expected = clone(model).fit(X, y)
    parts = np.split(np.argsort(-Y.argmax(axis=1)), [1, 5, 100])
    merged = fb.merge(clone(model).fit(X[rows], y[rows]) for rows in parts) if y.ndim == 1 else None
    model.set_params(target_type=expected.target_type_)
    for rows in parts:
        fb.save(model.partial_fit(X[rows], y[rows]), tmp_path / "model", trainable=True)
        model = fb.load(tmp_path / "model")
    for grown in filter(None, [model, merged]):
        np.testing.assert_allclose(probabilities(grown, X), probabilities(expected, X), atol=1e-3)


@each(MODELS)
def test_results_depend_on_neither_threads_nor_batch(model, y, small_chunks):
    one, many = (clone(model).set_params(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    np.testing.assert_array_equal(
        probabilities(many, X), np.vstack([probabilities(one, X[:7]), probabilities(one, X[7:])])
    )
    assert (probabilities(one, X[:0]).shape[0], one.predict(X[:0]).shape[0]) == (0, 0)


@each(FUSED)
def test_every_method_tells_of_the_same_probabilities(model, corpus):
    dense = model.fit(*corpus).predict_proba(queries := corpus[0][:150])
    for k in 3, 30, 99:
        positions, best = model.predict_top_k(queries, k)
        np.testing.assert_allclose(best, -np.sort(-dense)[:, :k], atol=1e-12)
        np.testing.assert_allclose(best, np.take_along_axis(dense, positions, axis=1), atol=1e-12)
    for least in 1e-4, 0.3:
        np.testing.assert_allclose(
            model.predict_proba_above(queries, least).toarray(), dense * (dense > least), atol=1e-12
        )
    if getattr(model, "inference", "greedy") == "greedy" and hasattr(model, "threshold"):
        np.testing.assert_array_equal(model.predict(queries).toarray(), dense > model.threshold_)
        shares, remainder = model.explain(queries, 2)
        np.testing.assert_allclose(shares.sum(axis=1) + remainder, model.decision_function(queries)[:, 2], atol=1e-9)


@each(MODELS)
def test_degenerate_data(model):
    labels = np.c_[Y.toarray(), np.zeros(240), np.ones(240)]
    assert (model.fit(X, labels).predict(sp.vstack([X, X[:1] * 0]))[:, -2:] == [0, 1]).all()
    assert np.isfinite(model.decision_function(X)).all()
    assert model.fit(X[:1], [["a"]]).predict_labels(X[:2]) == [["a"], ["a"]]
    assert model.fit(X[:2], [[], []]).predict_labels(X[:2]) == [[], []]


@each([fb.CircularChain(fb.MultinomialNB()), fb.CircularChain(LogisticRegression())])
def test_an_assigned_threshold_steers_the_chain(model):
    model.fit(X, Y).threshold_ = {0: 1.0}
    expected = clone(model).set_params(threshold={0: 1.0}).fit(X, Y).predict_proba(X)
    np.testing.assert_array_equal(model.predict_proba(X), expected)
    assert (expected[:, 1:] != clone(model).fit(X, Y).predict_proba(X)[:, 1:]).any()


@each([fb.ClassifierChain(fb.MultinomialNB()), fb.ClassifierChain(LogisticRegression())])
def test_a_textbook_chains_threshold_can_be_tuned(model):
    thresholds = model.set_params(threshold="micro_f1").fit(X, Y).threshold_
    assert len(set(thresholds)) == 1
    assert thresholds[0] != 0.5


@each(
    [
        fb.ClassifierChain(fb.MultinomialNB()),
        fb.CircularChain(fb.MultinomialNB()),
        fb.ClassifierChain(LogisticRegression()),
    ]
)
def test_output_is_in_the_callers_order_of_columns(model):
    table = pd.DataFrame(Y.toarray()[:, :3], columns=["x", "y", "z"])
    expected = clone(model).fit(X, table[["z", "x", "y"]]).predict_proba(X)[:, [1, 2, 0]]
    for order in ["z", "x", "y"], np.array([2, 0, 1]):
        np.testing.assert_allclose(model.set_params(order=order).fit(X, table).predict_proba(X), expected, atol=1e-6)
        assert model.order_ == ["z", "x", "y"]


def test_the_named_orders():
    rng = np.random.default_rng(0)
    labels = (rng.random((900, 3)) < [0.2, 0.6, 0.4]).astype(int)
    features = rng.poisson(0.5 + np.c_[labels, 1 - labels] * [1, 0, 4, 1, 0, 4])

    def order(**arguments):
        return fb.ClassifierChain(fb.MultinomialNB(), **arguments).fit(features, labels).order_

    assert (order(), order(order="frequency"), order(order="confidence")) == ([0, 1, 2], [1, 2, 0], [2, 0, 1])
    assert len({tuple(order(order="random", random_state=seed % 4)) for seed in range(8)}) in (2, 3, 4)


@each([*kinds(fb.MixedNB()), *kinds(fb.MixedNB(likelihoods={"size": "mixture"}))])
def test_tables(model):
    table, classes = mixed_table()
    assert model.fit(table, labels := np.c_[classes == 0, classes < 2]).score(table[table.columns[::-1]], labels) > 0.7


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (fb.ClassifierChain(order=["a", "b", "b"]), "repeats 'b'"),
        (fb.ClassifierChain(order=["a", "c"]), "lacks 'b'"),
        (fb.ClassifierChain(order=["a", "b", "c", "d"]), "order names 'd', but the labels are 'a', 'b', 'c'"),
        (fb.ClassifierChain(order="best"), "order must be one of"),
        (fb.ClassifierChain(order={0, 1, 2}), "order must be None"),
        (fb.CircularChain(max_cycles=0), "max_cycles must be"),
        (fb.BayesianChain(structure={"a": ["b"], "b": ["c"], "c": ["a"]}), "cycle: '[abc]' -> '[abc]' -> '[abc]' ->"),
        (fb.BayesianChain(structure={"a": ["a"]}), "cycle: 'a' -> 'a'"),
        (fb.BayesianChain(structure={"a": ["q"]}), "structure names 'q'"),
        (fb.BayesianChain(structure={"q": []}), "structure names 'q'"),
        (fb.BayesianChain(structure={"a": "b"}), r"structure\['a'\] must be a list"),
        (fb.BayesianChain(structure="dag"), "structure must be 'tree' or"),
        (fb.BayesianChain(structure={"a": ["b", "c"]}, inference="exact"), "needs a forest.*'a'"),
        (fb.BayesianChain(structure={"a": ["b"], 0: ["c"]}, inference="exact"), "lists 'a' twice"),
        (fb.BayesianChain(inference="exact", threshold=0.5), "threshold would do nothing"),
        (fb.CircularChain(fb.MultinomialNB(alpha=0)), "alpha must be above 0"),
    ],
    ids=str,
)
def test_wrong_settings_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[1, 0], [0, 1]], [["a", "b"], ["c"]])


def test_a_tag_that_the_order_lacks_is_refused_and_changes_nothing():
    model = fb.ClassifierChain(order=["b", "a"]).partial_fit([[1, 0]], [["a"]]).partial_fit([[0, 1]], [["b"]])
    with pytest.raises(ValueError, match="lacks 'c'"):
        model.partial_fit([[1, 1]], [["c"]])
    assert model.order_ == ["b", "a"]


def test_a_set_with_an_unseen_tag_has_no_probability():
    model = fb.BayesianChain(fb.MultinomialNB()).fit([[1, 0], [0, 1]], [["a"], ["b"]])
    logs = model.log_probability([[1, 0]] * 5, [[], ["a"], ["b"], ["a", "b"], ["c"]])
    assert (np.exp(logs).sum(), logs[-1]) == (pytest.approx(1), -np.inf)


def test_a_chain_of_clones_cannot_add_labels_to_texts():
    texts, tags, pipeline = (
        ["red car", "blue bus"] * 3,
        [["a", "b"], []] * 3,
        make_pipeline(CountVectorizer(), LogisticRegression()),
    )
    with pytest.raises(ValueError, match="vectorise first, or use calibrate=True"):
        fb.ClassifierChain(pipeline).fit(texts, tags)
    assert fb.ClassifierChain(pipeline, calibrate=True).fit(texts, tags).score(texts, tags) == 1


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        ("ClassifierChain --set order=[6,5,4,3,2,1,0]", fb.ClassifierChain(order=list(range(7))[::-1])),
        (
            "CircularChain --set estimator=BernoulliNB --set max_cycles=3",
            fb.CircularChain(fb.BernoulliNB(), max_cycles=3),
        ),
        (
            "BayesianChain --set inference=exact --set structure={1:[0]}",
            fb.BayesianChain(inference="exact", structure={1: [0]}),
        ),
        ("LabelPowerset --set min_count=2", fb.LabelPowerset(min_count=2)),
    ],
)
def test_the_command_line(flags, model, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    dump_svmlight_file(X, Y, "train.svm", multilabel=True)
    for line in (
        f"fit train.svm -o m --model {flags}",
        "predict m train.svm -o out.jsonl",
        "evaluate m train.svm",
        "inspect m",
    ):
        assert main(line.split()) == 0, capfd.readouterr()
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert [sorted(row["labels"]) for row in rows] == model.fit(X, Y).predict_labels(X)
    np.testing.assert_allclose(rows[0]["probabilities"], model.predict_proba(X)[0, rows[0]["labels"]])


@each([fb.ClassifierChain(order=range(7)), fb.BayesianChain(structure={1: {0, 2}})])
def test_a_range_or_a_set_among_the_settings_is_saved(model, tmp_path):
    fb.save(model.fit(X, Y), tmp_path / "model")
    np.testing.assert_array_equal(fb.load(tmp_path / "model").fit(X, Y).predict_proba(X), model.predict_proba(X))
