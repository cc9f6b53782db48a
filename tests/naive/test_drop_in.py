"""The five classes that scikit-learn has give its numbers."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from sklearn import naive_bayes
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import ParameterGrid

import fastbayes as fb
from tests.support import seeds

PRIORS = [{}, {"fit_prior": [False]}, {"class_prior": [[0.2, 0.5, 0.3]]}]
SMOOTHING = [{"alpha": [1, 0.01, 1e-12]}, {"alpha": [0], "force_alpha": [False]}]
PER_FEATURE = {"alpha": [np.linspace(0.1, 2, 12)]}


def grid(own, smoothing=SMOOTHING):
    return list(ParameterGrid([own | some for some in [*PRIORS, *smoothing]]))


GRIDS = {
    "MultinomialNB": grid({}, [*SMOOTHING, PER_FEATURE]),
    "ComplementNB": grid({"norm": [False, True]}, [*SMOOTHING, PER_FEATURE]),
    "BernoulliNB": grid({"binarize": [0.0, 1.5, None]}),
    "CategoricalNB": grid({"min_categories": [None, 9, list(range(12))]}),
    "GaussianNB": list(ParameterGrid({"priors": [None, [0.2, 0.5, 0.3]], "var_smoothing": [1e-9, 0, 0.1]})),
}
CASES = [(name, arguments) for name, some in GRIDS.items() for arguments in some]


def counts(seed, arguments=None):
    rng = np.random.default_rng(seed)
    y = rng.permutation(150) % 3
    X = np.minimum(rng.poisson(rng.uniform(0.4, 2, (3, 12))[y]), 5)
    return X > 0 if arguments and arguments.get("binarize", 0) is None else X, np.array(["a", "b", "c"])[y], rng


def assert_same(ours, theirs, X):
    for name, value in vars(theirs).items():
        if name.endswith("_") and name != "classes_":
            for mine, its in zip(
                *(v if isinstance(v, list) else [v] for v in (getattr(ours, name), value)), strict=True
            ):
                np.testing.assert_allclose(mine, its, rtol=1e-9, atol=1e-12, err_msg=name)
    np.testing.assert_array_equal(ours.classes_, theirs.classes_, strict=True)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
    for method in "predict_proba", "predict_log_proba", "predict_joint_log_proba":
        np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), rtol=0, atol=1e-9)


@pytest.mark.filterwarnings("ignore:alpha (is )?too small")
@pytest.mark.parametrize(("name", "arguments"), CASES, ids=str)
@settings(max_examples=3)
@given(seed=seeds)
def test_attributes_and_predictions_over_the_arguments(name, arguments, seed):
    X, y, rng = counts(seed, arguments)
    for weights in None, rng.uniform(0, 2, len(y)) * (rng.random(len(y)) < 0.9):
        ours, theirs = (getattr(module, name)(**arguments).fit(X, y, weights) for module in (fb, naive_bayes))
        assert_same(ours, theirs, X * 1.0)
        np.testing.assert_allclose(ours.predict_proba(sp.csr_array(X)), theirs.predict_proba(X), rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", GRIDS)
def test_arguments_and_defaults(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters for module in (fb, naive_bayes))
    defaults = {name: parameter.default for name, parameter in theirs.items()} | {"n_jobs": None, "verbose": False}
    assert {name: parameter.default for name, parameter in ours.items()} == defaults
    assert not hasattr(getattr(fb, name)(), "decision_function")


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("name", GRIDS)
def test_a_first_batch_that_lacks_a_class(name):
    X, y, _ = counts(0)
    some = y != "b"
    ours, theirs = (
        getattr(module, name)().partial_fit(X[some], y[some], ["a", "b", "c"]) for module in (fb, naive_bayes)
    )
    assert_same(ours, theirs, X[some])


@pytest.mark.parametrize("name", GRIDS)
def test_under_calibration_and_pickle_and_on_categorical_columns_of_numbers(name):
    X, y, _ = counts(1)
    X = pd.DataFrame(X.clip(0, 2)).add_prefix("f").astype({"f3": "category"})
    ours, theirs = (CalibratedClassifierCV(getattr(module, name)(), cv=2).fit(X, y) for module in (fb, naive_bayes))
    np.testing.assert_allclose(pickle.loads(pickle.dumps(ours)).predict_proba(X), theirs.predict_proba(X), atol=1e-7)


@pytest.mark.parametrize("name", ["MultinomialNB", "ComplementNB", "BernoulliNB"])
@pytest.mark.parametrize("n_classes", [2, 70])
def test_a_sparse_corpus_with_unseen_features(name, n_classes):
    X, Y = fb.datasets.make_corpus(500, 3000, n_classes, words=30, tags=1)
    X, y = X.astype(float), Y.indices
    ours, theirs = (getattr(module, name)().fit(X[:400], y[:400]) for module in (fb, naive_bayes))
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), rtol=0, atol=1e-9)
    np.testing.assert_array_equal(ours.predict_proba(X), ours.predict_proba(X.tocoo()))  # checked on the way, or before


def test_without_smoothing_an_unseen_feature_rules_a_class_out():
    model = fb.MultinomialNB(alpha=0).fit([[1, 0], [1, 1]], [0, 1])
    assert model.feature_log_prob_[0].tolist() == [0, -np.inf]
    np.testing.assert_allclose(model.predict_proba([[0, 1], [1, 0]]), [[0, 1], [2 / 3, 1 / 3]], atol=1e-12)


def test_a_constant_column_keeps_its_term_in_the_joint():
    X, y, query = [[0, 7], [1, 7], [2, 7], [3, 7]], [0, 0, 1, 1], [[1, 7], [2, 7.0001]]
    assert_same(fb.GaussianNB().fit(X, y), naive_bayes.GaussianNB().fit(X, y), query)


def test_fractions_are_cut_as_scikit_learn_cuts_them_but_not_silently():
    X, y, rng = counts(2)
    X = X + rng.random(X.shape) * 0.9
    with pytest.warns(UserWarning, match="fractions"):
        assert_same(fb.CategoricalNB().fit(X, y), naive_bayes.CategoricalNB().fit(X, y), X)


def test_a_fitted_attribute_is_worked_out_once_and_follows_training():
    model = fb.MultinomialNB().fit([[1, 2]], [0])
    assert model.feature_count_ is model.feature_count_
    assert model.partial_fit([[1, 0]], [0]).feature_count_.tolist() == [[2, 2]]
