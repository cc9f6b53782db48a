"""Binary relevance over the models of measurements and tables, and over clones of any classifier."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import naive_bayes
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import fastbayes as fb
from tests.support import mixed_table


def problem(n_rows=400, seed=0):
    rng = np.random.default_rng(seed)
    Y = (rng.random((n_rows, 4)) < [0.5, 0.3, 0.2, 0.1]).astype(int)
    return rng.poisson(0.5 + 1.5 * np.c_[Y, Y, np.zeros((n_rows, 3))]), Y


PEERS = [
    (fb.GaussianNB(priors=[0.7, 0.3]), naive_bayes.GaussianNB(priors=[0.7, 0.3])),
    (fb.CategoricalNB(), naive_bayes.CategoricalNB()),
    (fb.ComplementNB(), naive_bayes.ComplementNB()),
    (fb.ComplementNB(norm=True), naive_bayes.ComplementNB(norm=True)),
    (LogisticRegression(), LogisticRegression()),
    (DecisionTreeClassifier(random_state=0), DecisionTreeClassifier(random_state=0)),
    (fb.GaussianBayes(), fb.GaussianBayes()),
    (fb.MixedNB(likelihoods="histogram"), fb.MixedNB(likelihoods="histogram")),
    (fb.MixedNB(likelihoods="mixture"), fb.MixedNB(likelihoods="mixture")),
]


@pytest.mark.parametrize(("ours", "theirs"), PEERS, ids=str)
def test_it_equals_one_classifier_for_each_label_or_target(ours, theirs):
    X, Y = problem()
    expected, model = OneVsRestClassifier(theirs).fit(X, Y).predict_proba(X), fb.BinaryRelevance(ours).fit(X, Y)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-5)
    np.testing.assert_array_equal(model.predict(X), expected > 0.5)
    np.testing.assert_allclose(model.predict_top_k(X, 2)[1], -np.sort(-expected)[:, :2], atol=1e-5)
    targets = np.c_[Y[:, 0] + (0 if getattr(ours, "priors", None) else Y[:, 1]), 5 * Y[:, 2]]
    expected = MultiOutputClassifier(theirs).fit(X, targets).predict_proba(X)
    np.testing.assert_allclose(np.hstack(model.fit(X, targets).predict_proba(X)), np.hstack(expected), atol=1e-9)


@pytest.mark.parametrize("base", [pair[0] for pair in PEERS], ids=str)
def test_a_constant_label_is_predicted_constant(base):
    X, Y = problem(60)
    Y[:, 0], Y[:, 1] = 0, 1
    assert (fb.BinaryRelevance(base).fit(X, Y).predict(X * 10**6)[:, :2] == [0, 1]).all()


@pytest.mark.parametrize(
    "base", [fb.GaussianNB(), fb.CategoricalNB(), fb.ComplementNB(), LinearSVC(), KNeighborsClassifier(1)], ids=str
)
def test_calibration_and_tuning_use_held_out_rows(base):
    (X, Y), (X_new, Y_new) = problem(1500), problem(3000, 1)
    X, X_new = np.tile(X, 4), np.tile(X_new, 4)  # which makes naive Bayes too sure
    plain, honest = (fb.BinaryRelevance(base, calibrate=on).fit(X, Y) for on in (False, True))
    errors = [fb.metrics.calibration_error(Y_new, model.predict_proba(X_new)) for model in (plain, honest)]
    assert errors[1] < min(0.04, errors[0] / 2)
    tuned = fb.BinaryRelevance(base, threshold="macro_f1").fit(X, Y)
    assert (tuned.threshold_ != 0.5).any() or isinstance(base, KNeighborsClassifier)
    f1 = [fb.metrics.report(Y_new, model.predict(X_new)).macro_f1 for model in (plain, tuned)]
    assert f1[1] > f1[0] - 0.02


@pytest.mark.parametrize("base", [fb.GaussianNB(), LogisticRegression()])
def test_calibrated_classes_sum_to_one(base):
    X, Y = problem()
    model = fb.BinaryRelevance(base, calibrate=True).fit(X, y := Y[:, 0] + 2 * Y[:, 1])
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.score(X, y) > 0.7


def test_max_features_gives_each_clone_its_own_columns():
    X, Y = problem(2000)
    model = fb.BinaryRelevance(fb.GaussianNB(), max_features=2).fit(pd.DataFrame(X).add_prefix("f"), Y)
    assert [clone.feature_names_in_.tolist() for clone in model.estimators_] == [
        [f"f{i}", f"f{i + 4}"] for i in range(4)
    ]
    expected = fb.GaussianNB().fit(X[:, [1, 5]], Y[:, 1]).predict_proba(X[:, [1, 5]])[:, 1]
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expected)


def test_clones_get_texts_and_tables_as_they_are():
    texts, tags = ["red car", "blue car", "red bus", "blue bus"], [["red"], [], ["red", "bus"], ["bus"]]
    model = fb.BinaryRelevance(make_pipeline(CountVectorizer(), LogisticRegression()), n_jobs=1).fit(texts, tags)
    assert model.predict_labels(pd.Series(texts)) == [sorted(some) for some in tags]
    for X, reader in (
        ([{text: 1} for text in texts], DictVectorizer()),
        ([["a"], [], ["a", "b"], ["b"]], CountVectorizer(analyzer=list)),
    ):
        assert fb.BinaryRelevance(make_pipeline(reader, LogisticRegression())).fit(X, tags).score(X, tags) == 1
    table, y = mixed_table()
    model = fb.BinaryRelevance(fb.MixedNB(likelihoods={"size": "mixture"})).fit(table, np.c_[y == 0, y == 2])
    np.testing.assert_array_equal(model.predict_proba(table[table.columns[::-1]]), model.predict_proba(table))


def test_what_clones_cannot_do_is_refused():
    X, Y = problem(50)
    model = fb.BinaryRelevance(LogisticRegression()).fit(X, Y)
    for call, message in (
        (lambda: model.explain(X, 0), "explain needs a fused naive model"),
        (lambda: model.partial_fit(X, Y), "no partial_fit, as it fits clones of its estimator"),
        (lambda: fb.BinaryRelevance(SVC(decision_function_shape="ovo")).fit(X, np.arange(50) % 3).predict(X), "'ovr'"),
        (lambda: fb.merge([model, model]), "no merge"),
        (lambda: fb.BinaryRelevance(LinearRegression()).fit(X, Y), "estimator must be a classifier"),
        (lambda: fb.BinaryRelevance(FrozenEstimator(model.estimators_[0])).fit(X, Y), "cannot be frozen"),
        (lambda: fb.BinaryRelevance(fb.BayesDecision(fb.GaussianNB())).fit(X, Y), "cost_threshold"),
        (lambda: fb.BinaryRelevance(KNeighborsClassifier()).fit(X, Y, np.arange(50)), "sample_weight would do nothing"),
        (
            lambda: fb.BinaryRelevance(fb.GaussianNB(priors="uniform"), calibrate=True).fit(X, Y),
            "priors would do nothing",
        ),
    ):
        with pytest.raises(ValueError, match=message):
            call()
    broken = sp.csr_array(X * 1.0)
    broken.indices[0] = 10**6
    with pytest.raises(ValueError, match="row 0: index 1000000 is out of range"):
        model.predict(broken)


@pytest.mark.parametrize(
    ("path", "base"),
    [
        ("emotions/emotions.arff", fb.GaussianNB()),
        ("scene/scene-train.arff", fb.GaussianNB()),
        ("yeast/yeast-train.arff", fb.GaussianNB()),
        ("flags/flags.arff", fb.MixedNB()),
        ("solar_flare/solar_flare.arff", fb.CategoricalNB()),
        ("thyroid/thyroid-L7.arff", fb.MixedNB()),
    ],
)
def test_dense_and_multidimensional_public_sets_equal_a_model_for_each_column(data_folder, path, base):
    data = fb.read(data_folder / path)
    Y = data.Y.toarray() if sp.issparse(data.Y) else data.Y
    fused = fb.BinaryRelevance(base).fit(data.X, Y).predict_proba(data.X)
    for i, column in enumerate(Y.T):
        own = base.fit(data.X, column).predict_proba(data.X)
        np.testing.assert_allclose(
            *((fused[i], own) if isinstance(fused, list) else (fused[:, i], own[:, 1])), atol=1e-6
        )
