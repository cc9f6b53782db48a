import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_selection import mutual_info_classif
from sklearn.pipeline import make_pipeline

import fastbayes as fb
from tests.reference.information import greedy_selection, information
from tests.support import as_tags, seeds

pytestmark = pytest.mark.usefixtures("small_chunks")


def problem(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 80)
    X = rng.integers(1, 4, (n, 7)) * (rng.random((n, 7)) < rng.random(7) * 1.2) * rng.choice([1, 1, 9, -1, 500], 7)
    Y = ((X[:, :3] != 0) ^ (rng.random((n, 3)) < 0.2)) & (rng.random((n, 3)) < rng.random(3))
    return X, Y * 1, rng.uniform(0.1, 2, n)


def slow(X, Y, weights=None):
    return np.array([[information(x, y, weights=weights) for y in Y.T] for x in X.T])


@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_array, sp.csr_array.toarray])
def test_equals_scikit_learn(corpus, form):
    X, y = corpus[0], corpus[1].argmax(axis=1)
    for values, discretize in (X, "auto"), ((X > 0) * 1.0, "presence"):
        expected = mutual_info_classif(values, y, discrete_features=True)
        np.testing.assert_allclose(fb.mutual_information(form(X), y, discretize=discretize), expected, atol=1e-12)


@given(seeds, st.booleans())
def test_one_target_many_labels_and_many_dimensions(seed, weighted):
    X, Y, weights = problem(seed)
    weights, classes = weights if weighted else None, np.column_stack([Y.sum(axis=1), Y[:, 0] + 5])

    def ours(X, y):
        return fb.mutual_information(X, y, sample_weight=weights)

    for twin in X, sp.csr_array(X), sp.csr_array(np.abs(X) % 7 * 1.0):
        values = twin.toarray() if sp.issparse(twin) else twin
        np.testing.assert_allclose(ours(twin, classes[:, 0]), slow(values, classes, weights)[:, 0], atol=1e-11)
    np.testing.assert_allclose(ours(X, classes), slow(X, classes, weights), atol=1e-11)
    np.testing.assert_allclose(ours(X, Y), slow(X, Y, weights), atol=1e-11)
    together = (X != 0).T @ Y > 0
    np.testing.assert_allclose(ours(X, sp.csr_array(Y)).toarray(), slow(X, Y, weights) * together, atol=1e-11)


def test_tags_give_a_sparse_result(corpus):
    assert (fb.mutual_information(corpus[0], as_tags(corpus[1])) != fb.mutual_information(*corpus)).nnz == 0


@given(seeds)
def test_conditional_information(seed):
    X, Y, weights = problem(seed)
    y = Y.sum(axis=1)
    expected = [[information(a, b, y, weights) for a in X.T] for b in X.T]
    result = fb.conditional_mutual_information(sp.csr_array(X), y, sample_weight=weights)
    np.testing.assert_allclose(result, expected, atol=1e-11)
    np.testing.assert_array_equal(result, result.T)


def test_conditional_information_on_car_is_bnclassifys(data_folder):
    car = fb.read(data_folder / "car/car.arff")
    assert fb.conditional_mutual_information(car.X, car.Y)[0, 1] == pytest.approx(0.07199921, abs=1e-8)


@pytest.mark.parametrize("value", [0, 1, 7, 0.3, -2, np.nan])
def test_a_constant_column_has_exactly_none(value):
    rng = np.random.default_rng(0)
    X, Y = np.column_stack([np.full(5000, value), rng.random(5000)]), rng.random((5000, 2)) < 0.3
    assert fb.mutual_information(X, Y[:, 0], sample_weight=X[:, 1])[0] == 0
    assert not fb.mutual_information(X, Y)[0].any()
    assert not fb.conditional_mutual_information(X, Y[:, 0])[0].any()


def test_measurements_and_ids_are_binned():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=1000), rng.integers(0, 2, 1000)
    X = np.column_stack([x + y, rng.permutation(1000) + 1, np.where(x > 1, x + y, 0)])
    result = fb.mutual_information(X, y)
    np.testing.assert_allclose(result[:2], [information(pd.qcut(column, 10, labels=False), y) for column in X.T[:2]])
    np.testing.assert_array_equal(fb.mutual_information(sp.csr_array(X), y), result)
    assert fb.mutual_information(X, y, discretize="categories")[1] == pytest.approx(information(y, y))
    codes = X[:, 1:2] % 50 + 1
    assert fb.mutual_information(codes, y, discretize="bins") < fb.mutual_information(codes, y) / 2


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, lambda data: pd.DataFrame(data).to_numpy()])
def test_nominal_columns_and_missing_values(frame):
    y, columns = [0, 0, 1, 1, 2, 2], {"a": ["x", "y", "y", None, None, "z"], "b": [0.5, 0.5, None, None, 0.0, 2.0]}
    expected = [information(list(map(str, column)), y) for column in columns.values()]
    np.testing.assert_allclose(fb.mutual_information(frame(columns), y), expected)


@pytest.mark.parametrize(("array", "value"), [("indices", 300), ("indices", -1), ("data", np.inf), ("indptr", 10**7)])
def test_a_broken_matrix_is_refused_on_the_quick_path_too(corpus, array, value):
    X = corpus[0].copy()
    getattr(X, array)[400] = value
    with pytest.raises(ValueError, match="X, row"):
        fb.mutual_information(X, np.arange(600) % 3)


def test_duplicates_are_summed_on_the_quick_path_too():
    X = sp.csr_array((np.ones(3), np.zeros(3, np.int32), np.array([0, 2, 3], np.int32)), (2, 1))
    assert fb.mutual_information(X, [0, 1]) == pytest.approx(np.log(2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fb.conditional_mutual_information(sp.csr_array((2, 5_000_000)), [0, 1]), "InformationSelector"),
        (lambda: fb.conditional_mutual_information(np.eye(2), np.eye(2)), "one target"),
        (lambda: fb.mutual_information(np.eye(2), [0, 1], discretize="knn"), "discretize"),
        (lambda: fb.mutual_information(np.eye(2), [0, 1, 1]), "2 rows"),
        (lambda: fb.InformationSelector(0).fit(np.eye(2), [0, 1]), "k must be"),
        (lambda: fb.InformationSelector(1, method="best").fit(np.eye(2), [0, 1]), "method"),
    ],
)
def test_what_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("method", ["max_relevance", "mrmr", "cmim"])
@settings(max_examples=15)
@given(seeds)
def test_selection_equals_the_plain_greedy_search(method, seed):
    X, Y, _ = problem(seed)
    for ours, theirs in (sp.csr_array(Y), Y), (Y.sum(axis=1), Y.sum(axis=1)[:, None]):
        selector = fb.InformationSelector(4, method=method).fit(sp.csr_array(X), ours)
        assert selector.selected_.tolist() == greedy_selection(X, theirs, 4, method)
        np.testing.assert_allclose(selector.scores_, slow(X, theirs).sum(axis=1), atol=1e-10)


@pytest.mark.parametrize("method", ["mrmr", "cmim"])
@pytest.mark.parametrize("n_copies", [1, 14])
def test_a_pick_comes_from_outside_the_most_relevant_features_if_they_repeat_each_other(method, n_copies):
    rng = np.random.default_rng(0)
    Y = (rng.random((120, 3)) < 0.4) * 1
    strong, weak = Y[:, :1] + 2 * Y[:, 1:2], Y[:, 2:] ^ (rng.random((120, 12)) < 0.3)
    X = np.c_[weak, np.tile(strong, n_copies), rng.integers(0, 3, (120, 4))]
    selected = fb.InformationSelector(3, method=method).fit(sp.csr_array(X), sp.csr_array(Y)).selected_
    assert selected.tolist() == greedy_selection(X, Y, 3, method)


@pytest.mark.parametrize("method", ["mrmr", "cmim"])
@settings(max_examples=10)
@given(seeds)
def test_a_weight_selects_as_copies_of_its_row_do(method, seed):
    X, Y, _ = problem(seed)
    copies = np.random.default_rng(seed).integers(0, 3, len(X))
    copies[0] = 1
    selector = fb.InformationSelector(3, method=method, discretize="categories")
    expected = selector.fit(X.repeat(copies, axis=0), sp.csr_array(Y.repeat(copies, axis=0))).selected_.tolist()
    for weights in copies, copies / 4:
        assert selector.fit(X, sp.csr_array(Y), weights).selected_.tolist() == expected


def test_k_may_be_a_narrow_integer(corpus):
    assert len(set(fb.InformationSelector(np.uint8(64), method="mrmr").fit(*corpus).selected_)) == 64


def test_the_threads_change_no_bit(corpus):
    X, Y = corpus
    one, many = (fb.mutual_information(X, Y, n_jobs=n_jobs) for n_jobs in (1, 5))
    assert (one != many).nnz == 0
    np.testing.assert_allclose(
        one[:40].toarray(), slow(X[:, :40].toarray(), Y.toarray()) * ((X.T @ Y)[:40] > 0).toarray(), atol=1e-11
    )
    np.testing.assert_array_equal(*(fb.InformationSelector(1, n_jobs=n_jobs).fit(X, Y).scores_ for n_jobs in (1, 5)))


def test_only_max_relevance_keeps_a_copy():
    a, b = np.random.default_rng(0).integers(0, [[3], [2]], (2, 500))
    X = pd.DataFrame({"a": np.array(list("xyz"))[a], "copy": a, "b": b}, index=np.arange(500)[::-1])
    for method, kept in ("max_relevance", ["a", "copy"]), ("mrmr", ["a", "b"]), ("cmim", ["a", "b"]):
        selector = fb.InformationSelector(2, method=method).fit(X, 2 * a + b)
        assert selector.get_feature_names_out().tolist() == kept
        pd.testing.assert_frame_equal(selector.transform(X), X[kept])


def test_the_selector_feeds_a_multi_label_model(corpus):
    X, tags = corpus[0], as_tags(corpus[1])
    pipeline = make_pipeline(fb.InformationSelector(100), fb.BinaryRelevance()).fit(X, tags)
    assert pipeline[-1].n_features_in_ == 100
    best = X[:, np.sort(np.argsort(-pipeline[0].scores_)[:100])]
    np.testing.assert_array_equal(pipeline.predict_proba(X), fb.BinaryRelevance().fit(best, tags).predict_proba(best))
    assert fb.InformationSelector(999).fit_transform(X, tags).shape == X.shape
    for no_rows in X[:0], X[:0].tocoo(), X[:0].toarray():
        assert pipeline.predict_proba(no_rows).shape == (0, len(pipeline.classes_))
