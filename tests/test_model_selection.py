"""The splitter and the scorer, alone and in scikit-learn's tools."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate, learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer

import fastbayes as fb
from fastbayes.metrics import propensity_scored_precision_at_k, recall_at_k, top_k_scorer
from fastbayes.model_selection import StratifiedLabelKFold
from tests.support import as_tags, random_problem, seeds


@pytest.fixture(scope="module")
def rows(corpus):
    """Every tenth row has a tag of its own, which its fold's model never sees."""
    X, Y = corpus
    texts = [" ".join(f"w{word}" for word in row.indices) for row in sp.csr_matrix(X)]
    tags = [own + [f"rare{row}"] * (row % 10 == 0) for row, own in enumerate(as_tags(Y))]
    return pd.DataFrame({"title": [text[:30] for text in texts], "body": texts}), tags


def counts_by_fold(folds, Y):
    return np.array([Y[test].sum(axis=0) for _, test in folds])


def folds_of(splitter, *arguments):
    return [test.tolist() for _, test in splitter.split(*arguments)]


@given(seeds)
def test_the_folds_are_a_partition_of_nearly_equal_parts(seed):
    Y = sp.csr_array(random_problem(seed)[1])
    n_rows, n_splits = Y.shape[0], 2 + seed % 5
    if n_rows < n_splits:
        with pytest.raises(ValueError, match=f"needs at least so many rows, but there are {n_rows}"):
            next(StratifiedLabelKFold(n_splits).split(Y, Y))
        return
    folds = list(StratifiedLabelKFold(n_splits).split(Y, Y))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(n_rows))
    assert all(sorted([*train, *test]) == list(range(n_rows)) for train, test in folds)
    sizes = [len(test) for _, test in folds]
    assert min(sizes) > 0
    assert np.ptp(sizes) <= 1 + np.sqrt(n_rows)


def test_classes_are_spread_as_by_scikit_learns_stratified_folds():
    y = np.repeat(np.arange(6), [3, 7, 10, 21, 40, 102])
    counts = counts_by_fold(StratifiedLabelKFold(4).split(y, y), np.eye(6)[y])
    assert np.ptp(counts, axis=0).max() == 1


def test_on_tate_each_label_is_in_every_training_fold(data_folder):
    tags = pd.read_parquet(data_folder / "tate" / "train.parquet").tags
    Y = sp.csr_array(MultiLabelBinarizer(sparse_output=True).fit_transform(tags))
    Y = Y[:, Y.sum(axis=0) >= 5]
    splitters = StratifiedLabelKFold(5), KFold(5, shuffle=True, random_state=0)
    ours, plain = (counts_by_fold(splitter.split(tags, tags), Y) / Y.sum(axis=0) for splitter in splitters)
    assert ours.max() < 1
    assert np.abs(ours - 0.2).mean() < np.abs(plain - 0.2).mean() / 2


def test_every_form_of_y_gives_the_same_folds_and_the_seed_changes_them(corpus):
    X, Y = corpus
    expected = folds_of(StratifiedLabelKFold(3), X, Y)
    for y in as_tags(Y), pd.Series(as_tags(Y)), pl.Series(as_tags(Y)), Y.toarray():
        assert folds_of(StratifiedLabelKFold(3), X, y) == expected
    assert folds_of(StratifiedLabelKFold(3, random_state=1), X, Y) != expected


def test_groups_stay_together_also_when_they_are_routed(rows):
    table, tags = rows
    groups = [("group", row // 4) for row in range(len(tags))]
    folds = folds_of(StratifiedLabelKFold(3), table, tags, groups)
    assert all(np.unique(np.array(test) // 4, return_counts=True)[1].min() == 4 for test in folds)
    with config_context(enable_metadata_routing=True):
        arguments = {"cv": StratifiedLabelKFold(3), "params": {"groups": groups}, "return_indices": True}
        found = cross_validate(fb.TextClassifier(), table, tags, scoring=top_k_scorer(), **arguments)
    assert [test.tolist() for test in found["indices"]["test"]] == folds


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("abcd", None), "needs y"),
        (([1, 2, 3], [["a"], ["b"]]), "inconsistent numbers of samples"),
        (([1, 2], [["a"], ["b"]], ["g", "g"]), "so many groups, but there are 1"),
        (([1, 2], [["a"], ["b"]], ["g", None]), "none may be missing"),
    ],
)
def test_the_splitter_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        next(StratifiedLabelKFold(2).split(*arguments))


def test_neither_builds_a_dense_array():
    Y = sp.eye_array(20_000, format="csr")
    model = fb.BinaryRelevance(fb.MultinomialNB()).fit(Y, Y)

    def work():
        return len(list(StratifiedLabelKFold().split(Y, Y))), top_k_scorer(k=5)(model, Y, Y)

    work()  # compiling takes memory too
    tracemalloc.start()
    assert work() == (5, 0.2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000**2 / 10


@pytest.mark.parametrize("n_jobs", [None, pytest.param(2, marks=pytest.mark.subprocess)])
def test_scikit_learns_tools_agree_with_a_count_by_hand(rows, n_jobs):
    table, tags = rows
    folds = StratifiedLabelKFold(3)
    expected = []
    for train, test in folds.split(table, tags):
        model = fb.TextClassifier().fit(table.iloc[train], [tags[row] for row in train])
        best = model.classes_[model.predict_top_k(table.iloc[test], 5)[0]]
        expected.append(
            np.mean([len({*own} & {*tags[row]}) / len(tags[row]) for own, row in zip(best, test, strict=True)])
        )
    given = {"scoring": top_k_scorer(recall_at_k, 5), "cv": folds, "n_jobs": n_jobs, "error_score": "raise"}
    model = fb.TextClassifier()
    assert cross_val_score(model, table, tags, **given) == pytest.approx(expected)
    assert cross_validate(model, table, pd.Series(tags), **given)["test_score"] == pytest.approx(expected)
    sizes, _, scores = learning_curve(model, table, tags, train_sizes=[40, 390], **given)
    assert sizes.tolist() == [40, 390]
    assert scores[0].max() < scores[1].min()
    search = pickle.loads(pickle.dumps(GridSearchCV(model, {"ngrams": [1, 2]}, **given).fit(table, tags)))
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(np.mean(expected))
    assert given["scoring"](search, table, tags) == search.score(table, tags)


def test_the_scorer_takes_pipelines_matrices_and_classes(rows, corpus):
    (table, tags), (X, Y), scorer = rows, corpus, top_k_scorer(k=3)
    pipeline = make_pipeline(fb.TextHasher(), fb.BinaryRelevance()).fit(table.body, tags)
    assert scorer(pipeline, table.body, tags) == scorer(pipeline[-1], pipeline[0].transform(table.body), tags)
    model = fb.BinaryRelevance().fit(X, Y)
    assert scorer(model, X, Y) == fb.metrics.precision_at_k(Y, model.predict_top_k(X, 3)[0])
    y = np.array([own[0] for own in tags])
    model = fb.MultinomialNB().fit(X[:300], y[:300])
    assert top_k_scorer()(model, X[300:], y[300:]) == pytest.approx(model.score(X[300:], y[300:]))


def test_propensities_are_those_of_the_training_rows(corpus):
    X, Y = corpus
    model = fb.BinaryRelevance().fit(X[:300], Y[:300])
    best, propensities = model.predict_top_k(X[300:], 5)[0], fb.metrics.label_propensities(Y[:300])
    expected = propensity_scored_precision_at_k(Y[300:], best, propensities)
    assert top_k_scorer(propensity_scored_precision_at_k, 5)(model, X[300:], Y[300:]) == pytest.approx(expected)


def test_propensities_follow_neither_the_scale_of_the_weights_nor_the_names(rows):
    table, tags = rows
    scorer = top_k_scorer(propensity_scored_precision_at_k, 5)
    for weight, names in (1, None), (0.001, None), (100, {"tag001": "one", "new": "other"}):
        model = fb.TextClassifier().fit(table[:300], tags[:300], np.full(300, weight), label_names=names)
        labels = [*model.classes_, *sorted({tag for row in tags for tag in row} - {*model.classes_})]
        propensities = fb.metrics.label_propensities(tags[:300], labels=labels)
        best = model.predict_top_k(table[300:], 5)[0]
        expected = propensity_scored_precision_at_k(tags[300:], best, propensities, labels=labels)
        assert scorer(model, table[300:], tags[300:]) == pytest.approx(expected)


def test_the_scorer_refuses(corpus):
    X, Y = corpus
    with pytest.raises(ValueError, match="metric must be a function"):
        top_k_scorer(5)
    with pytest.raises(ValueError, match="k must be a whole number"):
        top_k_scorer(k=0)
    with pytest.raises(ValueError, match="LogisticRegression has no predict_top_k"):
        top_k_scorer()(LogisticRegression().fit([[0], [1]], [0, 1]), X, Y)
    with pytest.raises(ValueError, match="X has 600 rows, but y has 599"):
        top_k_scorer()(fb.BinaryRelevance().fit(X, Y), X, Y[1:])
