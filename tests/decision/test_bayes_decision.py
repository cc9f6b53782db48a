import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from scipy.stats import norm
from sklearn import naive_bayes
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import fastbayes as fb
from tests.support import random_measurements, seeds

LOSS = [[0, 1, 1], [1, 0, 1], [10, 10, 0]]
TEN_ROWS = np.zeros((10, 1)), np.repeat([0, 1, 2], [7, 2, 1])


def gaussians(sizes, seed, means=(0, 1.5, 3), deviations=(1, 1, 2)):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(seed).normal(np.take(means, y), np.take(deviations, y))[:, None], y


def class_errors(model, X, y):
    return 1 - np.diag(fb.metrics.confusion_matrix(y, model.predict(X), normalize="true"))


def test_risks_and_rejection():
    model = fb.BayesDecision(DummyClassifier(), loss=LOSS).fit(*TEN_ROWS)
    np.testing.assert_allclose(model.predict_risk([[0]]), [[1.2, 1.7, 0.9]])
    np.testing.assert_allclose(model.predict_proba([[0]]), [[0.7, 0.2, 0.1]])
    assert model.predict([[0]]).tolist() == [2]
    for cost, answer in (0.4, -1), (0.9, 2), ([1, 1, 0.5], 2), ([0.5, 0.5, 4], -1):
        assert model.set_params(reject_cost=cost, reject_label=-1).fit(*TEN_ROWS).predict([[0]]).tolist() == [answer]


@settings(max_examples=25)
@given(seeds)
def test_the_decision_is_that_of_least_risk(seed):
    X, y, weights, queries = random_measurements(seed, per_class=5)
    costs = np.random.default_rng(seed).random((y.max() + 1, y.max() + 2))
    model = fb.BayesDecision(fb.GaussianNB(), loss=costs[:, :-1], reject_cost=costs[:, -1], reject_label=y.max() + 1)
    risks = naive_bayes.GaussianNB().fit(X, y, weights).predict_proba(queries) @ costs
    np.testing.assert_array_equal(model.fit(X, y, weights).predict(queries), risks.argmin(axis=1))
    np.testing.assert_allclose(model.predict_risk(queries), risks[:, :-1], atol=1e-9)


def test_the_lectures_exercise_with_two_gaussians():
    X, y, loss = [[-1], [1], [-1], [1], [0], [4]], [1, 1, 1, 1, 2, 2], [[0, 1], [2, 0]]
    model = fb.BayesDecision(fb.GaussianNB(), loss=loss).fit(X, y)
    around_borders = np.add.outer([-2.570917, 1.237584], [-1e-6, 1e-6]).reshape(-1, 1)
    assert model.predict(around_borders).tolist() == [2, 1, 1, 2]
    # Each point of a fine grid stands for both classes, weighted by its probability in each.
    grid = np.linspace(-15, 20, 350_001)
    weights = np.r_[2 / 3 * norm.pdf(grid, 0, 1), 1 / 3 * norm.pdf(grid, 2, 2)]
    truth, decided = np.repeat([1, 2], len(grid)), np.tile(model.predict(grid[:, None]), 2)
    assert fb.metrics.total_risk(truth, decided, loss, sample_weight=weights) == pytest.approx(0.302259, abs=1e-6)


@pytest.mark.parametrize("module", [fb, naive_bayes])
@pytest.mark.parametrize("priors", [None, [0.1, 0.8, 0.1]])
def test_majority_likelihood_and_map(module, priors):
    X, y = gaussians([300, 50, 20], 0)
    estimator = make_pipeline(module.GaussianNB(priors=priors))

    def decided(rule):
        return fb.BayesDecision(estimator, rule=rule).fit(X, y).predict(X)

    assert set(decided("majority")) == {0 if priors is None else 1}
    np.testing.assert_array_equal(
        decided("likelihood"), naive_bayes.GaussianNB(priors=[1 / 3] * 3).fit(X, y).predict(X)
    )
    np.testing.assert_array_equal(decided("map"), naive_bayes.GaussianNB(priors=priors).fit(X, y).predict(X))
    np.testing.assert_array_equal(decided("risk"), decided("map"))


def test_the_majority_holds_against_any_evidence():
    model = fb.BayesDecision(fb.GaussianNB(), rule="majority").fit([[0], [0], [0], [5], [9]], [0, 0, 0, 1, 1])
    assert model.predict([[1e90], [7]]).tolist() == [0, 0]


@pytest.mark.parametrize("copies", [1, 40])  # copies of a feature make naive Bayes far too sure
@pytest.mark.parametrize("loss", [None, [[0, 1, 1], [2, 0, 2], [1, 1, 0]]])
def test_minimax_evens_out_the_classes_risks(loss, copies):
    (X, y), (X_new, y_new) = gaussians([4000, 1000, 1000], 0), gaussians([9000] * 3, 1)
    X, X_new = np.tile(X, copies), np.tile(X_new, copies)
    model, scale = fb.BayesDecision(fb.GaussianNB(), rule="minimax", loss=loss).fit(X, y), [1, 1 + bool(loss), 1]
    risks = class_errors(model, X_new, y_new) * scale
    assert np.ptp(risks) < 0.06
    assert risks.max() < (class_errors(model.set_params(rule="risk").fit(X, y), X_new, y_new) * scale).max() - 0.03


@pytest.mark.parametrize("max_error", [0.01, 0.1, 0.3])
def test_neyman_pearson_finds_the_known_cut(max_error):
    X, y = gaussians([20_000, 20_000], 0)
    model = fb.BayesDecision(
        fb.GaussianBayes(covariance="shared"), rule="neyman_pearson", protected_class=1, max_error=max_error
    )
    cut = norm.ppf(max_error, 1.5)
    assert model.fit(X, y).predict([[cut - 0.07], [cut + 0.07]]).tolist() == [0, 1]


def test_the_rules_are_fitted_on_rows_that_the_estimator_did_not_see():
    (X, y), new = gaussians([1500] * 3, 0), gaussians([3000] * 3, 1)
    memoriser = KNeighborsClassifier(25, weights="distance")  # it makes no error on its own rows
    model = fb.BayesDecision(memoriser, rule="neyman_pearson", protected_class=1, max_error=0.1).fit(X, y)
    assert 0.07 < class_errors(model, *new)[1] < 0.12


def test_too_few_protected_rows_are_refused():
    with pytest.raises(ValueError, match=r"19 rows of protected_class, but there are 9: .* at least 0\.1"):
        fb.BayesDecision(fb.GaussianNB(), rule="neyman_pearson", protected_class=0).fit(*gaussians([9, 9], 0))


def test_a_frozen_estimator_is_not_refitted_and_keeps_its_classes(tmp_path):
    X, y = gaussians([99] * 3, 0)
    fitted = fb.GaussianNB().fit(X, y)
    fb.save(fb.BayesDecision(FrozenEstimator(fitted), loss=LOSS).fit(X[:1], y[:1]), tmp_path / "model")
    model = fb.load(tmp_path / "model")
    np.testing.assert_array_equal(model.predict(X), (fitted.predict_proba(X) @ LOSS).argmin(axis=1))
    with pytest.raises(ValueError, match="y holds 7, but the estimator knows 0, 1, 2"):
        model.fit(X[:1], [7])
    with pytest.raises(ValueError, match="errors on the class 1, 2, but y has no such rows"):
        model.set_params(rule="minimax").fit(X[:1], y[:1])


@pytest.mark.parametrize(
    ("y", "label", "kind"), [([0, 1], -1, "i"), ([0, 1], "no", "O"), (["a", "b"], "unsure", "U"), (["a", "b"], -1, "O")]
)
def test_a_rejection_keeps_its_type_and_is_not_right(y, label, kind):
    model = fb.BayesDecision(make_pipeline(CountVectorizer(), fb.MultinomialNB()), reject_cost=0.4, reject_label=label)
    predicted = model.fit(["red red", "blue blue"], y).predict(["red", "green", "blue"])
    assert (predicted.tolist(), predicted.dtype.kind) == ([y[0], label, y[1]], kind)
    assert model.score(["red", "green"], y) == 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"loss": [[0, 1], [1, 0]]}, r"loss has shape \(2, 2\), but needs .* 3 classes"),
        ({"loss": np.ones((3, 4))}, "the cost of rejecting is reject_cost"),
        ({"loss": [[0, 1], [1]]}, "loss must be numbers"),
        ({"loss": np.full((3, 3), np.nan)}, "loss must be finite"),
        ({"loss": pd.DataFrame(LOSS, index=[2, 1, 0])}, "loss must list the classes in the order 0, 1, 2"),
        ({"loss": LOSS, "rule": "map"}, "loss would do nothing with rule='map'"),
        ({"reject_cost": 0.2}, "reject_cost and reject_label need each other"),
        ({"reject_label": -1}, "reject_cost and reject_label need each other"),
        ({"reject_cost": [1, 2], "reject_label": -1}, "reject_cost must be a number, or one for each of 3"),
        ({"reject_cost": 0.2, "reject_label": 1}, "reject_label 1 is also a class"),
        ({"reject_cost": 0.2, "reject_label": -1, "rule": "majority"}, "reject_cost would do nothing"),
        ({"protected_class": 0}, "protected_class would do nothing"),
        ({"max_error": 0.1}, "max_error would do nothing"),
        ({"rule": "neyman_pearson"}, "needs protected_class"),
        ({"rule": "neyman_pearson", "protected_class": "0"}, "protected_class '0' is not among 0, 1, 2"),
        ({"rule": "best"}, "rule must be one of"),
        ({"estimator": LinearSVC()}, "estimator must have predict_proba"),
        ({"estimator": fb.GaussianNB}, "estimator must be a classifier"),
    ],
)
def test_wrong_settings_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        fb.BayesDecision(**{"estimator": fb.GaussianNB()} | arguments).fit(*TEN_ROWS)


def test_costs_as_thresholds_decide_as_least_risk_does():
    X, y = gaussians([99, 99], 0)
    threshold = fb.decision.cost_threshold([1, 1], [4, 1])
    labels = fb.BinaryRelevance(fb.GaussianNB(), threshold=threshold).fit(X, np.c_[y, y]).predict(X)
    np.testing.assert_array_equal(
        labels[:, 0], fb.BayesDecision(fb.GaussianNB(), loss=[[0, 1], [4, 0]]).fit(X, y).predict(X)
    )
    assert (threshold.tolist(), fb.decision.cost_threshold(3, 1)) == ([0.2, 0.5], 0.75)
    for costs, message in ((0, 0), "both 0"), ((-1, 2), "false_positive must be"), (([1, 2], [1, 2, 3]), "has shape"):
        with pytest.raises(ValueError, match=message):
            fb.decision.cost_threshold(*costs)


@pytest.mark.parametrize(
    "estimator",
    [
        fb.BinaryRelevance(fb.GaussianNB(priors="uniform")),
        fb.LocalNB(fb.GaussianNB(priors="uniform")),
        LogisticRegression(class_weight="balanced"),
    ],
)
def test_likelihood_does_not_divide_by_priors_that_the_posteriors_lack(estimator):
    X, y = gaussians([450, 50], 0)
    decided = fb.BayesDecision(estimator, rule="likelihood").fit(X, y).predict(X)
    np.testing.assert_array_equal(decided, estimator.fit(X, y).predict(X))


def test_a_rule_that_can_only_always_protect_is_refused():
    with pytest.raises(ValueError, match="every row would be decided as protected_class"):
        fb.BayesDecision(KNeighborsClassifier(), rule="neyman_pearson", protected_class=1).fit(*gaussians([900, 90], 0))


def test_a_complement_model_holds_no_priors_inside_another_model_either():
    X, Y = fb.datasets.make_corpus(200, 40, 3, words=6, tags=1)
    plain, wrapped = (
        fb.BayesDecision(model, rule="likelihood").fit(X, Y.indices).predict(X)
        for model in (fb.ComplementNB(), fb.BinaryRelevance(fb.ComplementNB()))
    )
    np.testing.assert_array_equal(wrapped, plain)


def test_a_frozen_model_must_have_one_target():
    X, y = gaussians([20] * 3, 0)
    labels, classes = (FrozenEstimator(fb.BinaryRelevance(fb.GaussianNB()).fit(X, Y)) for Y in (np.eye(3)[y], y))
    np.testing.assert_array_equal(fb.BayesDecision(classes).fit(X, y).predict(X), classes.predict(X))
    with pytest.raises(ValueError, match="must have one target, but its target_type_ is 'indicator'"):
        fb.BayesDecision(labels).fit(X, y)


def test_a_cost_that_is_no_number_is_named():
    with pytest.raises(ValueError, match="false_negative must be"):
        fb.decision.cost_threshold(1, {"urgent": 9})


@pytest.mark.parametrize("base", [fb.GaussianNB, fb.GaussianBayes], ids=["fused", "cloned"])
def test_majority_follows_the_priors_that_a_multi_label_models_base_states(base):
    X, y = np.random.default_rng(0).normal(size=(40, 2)), (np.arange(40) < 10) * 1
    model = fb.BayesDecision(fb.BinaryRelevance(base(priors=[0.1, 0.9])), rule="majority").fit(X, y)
    assert model.predict(X).tolist() == [1] * 40
