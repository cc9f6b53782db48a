"""What holds for every classifier of one target."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fastbayes as fb

COUNTS = [fb.MultinomialNB(), fb.ComplementNB(), fb.BernoulliNB()]
DISCRIMINANTS = [fb.GaussianBayes(covariance=kind) for kind in ("full", "shared", "shared_diagonal")]
NAIVE = [
    *COUNTS,
    fb.CategoricalNB(),
    fb.GaussianNB(),
    fb.MixedNB(),
    fb.MixedNB(likelihoods={0: "multinomial", 1: "categorical"}),
]
LEARNED = [fb.MixedNB(likelihoods="histogram"), fb.MixedNB(likelihoods="mixture")]
WRAPPERS = [fb.LocalNB(), fb.BayesDecision(fb.GaussianNB())]
SEARCHED = [fb.BAN(), fb.SemiNaiveBayes()]
ADDITIVE = [*NAIVE, *DISCRIMINANTS, fb.TAN(), fb.AODE()]
MODELS = ADDITIVE + LEARNED + WRAPPERS + SEARCHED
GAUSSIAN = [fb.GaussianNB(), fb.MixedNB(), *DISCRIMINANTS, *LEARNED[1:], *WRAPPERS]

RNG = np.random.default_rng(0)
POSITIONS = RNG.integers(3, size=45)
X, y = RNG.poisson(RNG.uniform(0.3, 3, (3, 5))[POSITIONS]) * 1.0, np.array(["a", "b", "c"])[POSITIONS]


def each(models):
    return pytest.mark.parametrize("model", models, ids=str, indirect=True)


@pytest.fixture
def model(request):
    return clone(request.param)


@each(MODELS)
@pytest.mark.parametrize("verify", [True, False])
def test_saving_and_pickling(model, tmp_path, verify):
    fb.save(model.fit(X, y), tmp_path / "model")
    for copy in fb.load(tmp_path / "model", verify=verify), pickle.loads(pickle.dumps(model)):
        assert repr(copy) == repr(model)
        np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
        np.testing.assert_array_equal(copy.predict(X), model.predict(X))


@each(MODELS)
def test_in_a_pipeline_in_a_search_under_calibration(model):
    search = GridSearchCV(
        make_pipeline(FunctionTransformer(), model), {"functiontransformer__func": [None, np.sign]}, cv=2
    )
    assert CalibratedClassifierCV(search, cv=2).fit(X, y).score(X, y) > 0.5


@each(MODELS)
def test_top_k_ranks_the_probabilities(model):
    probabilities = model.fit(X, y).predict_proba(X)
    positions, best = model.predict_top_k(X, 2)
    np.testing.assert_allclose(best, -np.sort(-probabilities)[:, :2], atol=1e-12)
    np.testing.assert_array_equal(model.classes_[positions[:, 0]], model.predict(X))


@each(NAIVE + LEARNED)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_share_is_what_its_feature_adds(model, form):
    model.fit(X, y == "a")
    shares, remainder = model.explain(form(X), True)
    assert (shares.shape, sp.issparse(shares)) == (X.shape, form is sp.csr_array)
    log_odds = np.diff(model.predict_joint_log_proba(X))[:, 0]
    np.testing.assert_allclose(shares.sum(axis=1) + remainder, log_odds, atol=1e-9)
    for feature in range(2):
        without, stored = X.copy(), X[:, feature] != 0
        without[:, feature] = np.nan if model.__sklearn_tags__().input_tags.allow_nan else 0
        added = log_odds - np.diff(model.predict_joint_log_proba(without))[:, 0]
        np.testing.assert_allclose(sp.csr_array(shares).toarray()[stored, feature], added[stored], atol=1e-9)


@each([fb.BinaryRelevance(base, calibrate=on) for base in NAIVE[3:] for on in (False, True)])
def test_a_labels_shares_point_the_way_of_its_evidence(model, tmp_path):
    Y = np.c_[y == "a", y != "b"]
    fb.save(model.fit(X, Y), tmp_path / "model")
    shares, remainder = fb.load(tmp_path / "model").explain(X, 1)
    np.testing.assert_allclose(shares.sum(axis=1) + remainder, model.decision_function(X)[:, 1], atol=1e-9)
    assert np.corrcoef(shares.sum(axis=1), model.decision_function(X)[:, 1])[0, 1] > 0.8


@each(ADDITIVE)
def test_new_classes_may_come_in_any_batch_or_shard(model):
    expected = clone(model).fit(X, y).predict_proba(X)
    merged = fb.merge(clone(model).fit(X[y == name], y[y == name]) for name in "cab")
    model.partial_fit(X[:0], y[:0])
    for row in np.argsort(y)[::-1]:
        model.partial_fit(X[[row]], y[[row]])
    for grown in model, merged:
        np.testing.assert_allclose(grown.predict_proba(X), expected, atol=1e-9)
        assert grown.class_count_.tolist() == np.bincount(POSITIONS).tolist()


@each(ADDITIVE)
def test_a_failed_batch_changes_nothing(model):
    before = model.fit(X, y).predict_proba(X)
    with pytest.raises(ValueError, match="row 44: column 4 is inf"):
        model.partial_fit(np.where(np.arange(X.size).reshape(X.shape) == X.size - 1, np.inf, X), y)
    np.testing.assert_array_equal(model.predict_proba(X), before)


@each(LEARNED + WRAPPERS + SEARCHED)
def test_what_does_not_add_up_refuses_batches(model, tmp_path):
    assert not hasattr(model, "partial_fit")
    model.fit(X, y)
    for call in (
        lambda: model.partial_fit(X, y),
        lambda: fb.merge([model, model]),
        lambda: fb.save(model, tmp_path / "m", trainable=True),
    ):
        with pytest.raises(ValueError, match="fit it on all rows at once"):
            call()


@each(MODELS)
def test_results_depend_on_neither_threads_nor_batch(model, small_chunks):
    one, many = (clone(model).set_params(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    np.testing.assert_array_equal(
        many.predict_proba(X), np.vstack([one.predict_proba(X[:7]), one.predict_proba(X[7:])])
    )


@each(MODELS)
def test_degenerate_data(model):
    for rows, classes in (X[:1], y[:1]), (X, np.ones(45, int)), (X * 0, y), (X[:3], np.arange(3)):
        probabilities = model.fit(rows, classes).predict_proba(np.vstack([X, np.zeros(5)]))
        assert probabilities.shape == (46, len(set(classes)))
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    for nothing in X[:0], sp.csr_array(X[:0]), pd.DataFrame(X[:0]):
        assert model.predict_proba(nothing).shape == model.predict_log_proba(nothing).shape == (0, 3)
        assert (model.predict(nothing).shape, model.predict_top_k(nothing, 2)[0].shape) == ((0,), (0, 2))


@each(GAUSSIAN)
def test_a_query_of_missing_values_gets_the_priors(model):
    model.fit([[0], [2], [np.nan], [4], [6]], [0, 0, 0, 1, 1])
    np.testing.assert_allclose(model.predict_proba([[np.nan]]), [[0.6, 0.4]])


@each(GAUSSIAN)
def test_far_values_and_many_columns_do_not_drown_the_answer(model):
    model.fit([[0, 0], [1, 0], [2, 0], [3, 0]], [0, 0, 1, 1])
    np.testing.assert_allclose(model.predict_proba([[0, 1e5]]), model.predict_proba([[0, 0]]))
    np.testing.assert_allclose(model.predict_proba([[1e99, 0]]).sum(), 1)
    wide = np.random.default_rng(0).normal(size=(12, 800))
    if model.get_params().get("likelihoods") is None:
        np.testing.assert_allclose(model.fit(wide, np.arange(12) % 2).predict_proba(wide + 0.1).sum(axis=1), 1)


@each([fb.MixedNB(), *LEARNED[1:], *DISCRIMINANTS])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_do_not_matter(model, unit):
    model.fit(np.array([[0, 0], [0.1, 1], [1, 0], [1.1, 1]]) * [1, unit], [0, 0, 1, 1])
    np.testing.assert_allclose(model.predict_proba([[1.05, 0.5 * unit]]), [[0, 1]], atol=1e-6)


@each(COUNTS[:1])
def test_top_k_ranks_by_log_odds_where_probabilities_tie(model):
    model.fit([[2, 1], [1, 2]], [0, 1])
    assert -np.diff(model.predict_joint_log_proba([[200, 0]]))[0, 0] == pytest.approx(81.09, abs=0.005)
    model.fit([[1, 9], [5, 5], [9, 1]], [0, 1, 2])
    assert model.predict_top_k([[9000, 0]], 3)[0].tolist() == [[2, 1, 0]]


@each(MODELS)
def test_columns_are_matched_by_name_and_rows_keep_their_order(model):
    table = pd.DataFrame(X, index=np.arange(45)[::-1]).add_prefix("f")
    expected = clone(model).fit(X, y).predict_proba(X)
    model.fit(table, pd.Series(y, index=table.index))
    np.testing.assert_allclose(model.predict_proba(table[table.columns[::-1]]), expected, atol=1e-12)
    with pytest.raises(ValueError, match="lacks the columns 'f4'"):
        model.predict(table.rename(columns={"f4": "g"}))


@each(MODELS)
def test_untidy_sparse_input_gives_the_dense_answer_and_is_left_alone(model):
    expected = clone(model).fit(X, y).predict_proba(X)
    halves = np.c_[X[:, ::-1] // 2, X - X // 2].astype(np.int64)  # out of order, twice each, and with zeros
    indices, indptr = np.tile([4, 3, 2, 1, 0, 0, 1, 2, 3, 4], 45), np.arange(46) * 10
    for kind, index_type in (sp.csr_array, np.int64), (sp.csr_matrix, np.int32):
        untidy = kind((halves.ravel(), indices.astype(index_type), indptr.astype(index_type)), shape=X.shape)
        np.testing.assert_allclose(model.fit(untidy, y).predict_proba(untidy), expected, atol=1e-7)
        assert (untidy.indices.tolist(), untidy.data.tolist()) == (indices.tolist(), halves.ravel().tolist())


@each(MODELS)
@pytest.mark.parametrize(("part", "value"), [("indices", 5), ("indices", -1), ("indptr", 10**6), ("data", np.inf)])
def test_a_broken_matrix_is_refused_by_row(model, part, value):
    broken = sp.csr_array(X + 1)
    getattr(broken, part)[3 if part == "indptr" else 14] = value
    for call in (
        lambda: model.fit(broken, y),
        lambda: model.fit(X, y).predict(broken),
        lambda: model.predict_proba(broken),
    ):
        with pytest.raises(ValueError, match="row 2"):
            call()


@each(MODELS)
def test_an_infinite_dense_value_is_refused_by_row(model):
    wrong = X.copy(order="F")
    wrong[30, 2] = -np.inf
    for call in lambda: model.fit(wrong, y), lambda: model.fit(X, y).predict(wrong):
        with pytest.raises(ValueError, match="row 30: column 2 is -inf"):
            call()


@each(COUNTS[:2])
@pytest.mark.parametrize("value", [-1, np.nan])
def test_a_wrong_count_is_refused_by_row(model, value):
    wrong = sp.csr_array(X + 1)
    wrong.data[14] = value
    with pytest.raises(ValueError, match="row 2: column 4"):
        model.fit(X, y).predict_proba(wrong)


@each(ADDITIVE)
def test_wrong_priors_and_labels_are_named(model):
    with pytest.raises(ValueError, match="a list of tags that was turned into text"):
        model.fit(X[:1], ["['a', 'b']"])
    name = "class_prior" if hasattr(model, "class_prior") else "priors"
    for priors, message in ([0.5, 0.4, 0.3], "sum to 1"), ([1.5, -0.5, 0], "sum to 1"), ([0.5, 0.5], "has 2 entries"):
        with pytest.raises(ValueError, match=f"{name} .*{message}"):
            model.set_params(**{name: priors}).fit(X, y)


@each(ADDITIVE)
def test_priors_in_a_series_are_saved_and_must_be_in_order(model, tmp_path):
    name, priors = "class_prior" if hasattr(model, "class_prior") else "priors", pd.Series([0.2, 0.3, 0.5], list("abc"))
    fb.save(model.set_params(**{name: priors}).fit(X, y), tmp_path / "model")
    assert getattr(fb.load(tmp_path / "model"), name).equals(priors)
    with pytest.raises(ValueError, match=f"{name} must list the classes in the order 'a', 'b', 'c'"):
        model.set_params(**{name: priors[::-1]}).fit(X, y)


@each([fb.GaussianNB(), fb.MixedNB(), *DISCRIMINANTS])
def test_a_class_without_rows_is_never_predicted(model):
    model.set_params(priors="uniform").partial_fit(X, y, classes=["d"])
    assert not model.predict_proba(np.vstack([X, np.zeros(5), np.full(5, 1e90)]))[:, 3].any()
