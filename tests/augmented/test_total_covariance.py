import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.base import clone

import fastbayes as fb
from fastbayes.cli import main
from tests.support import random_measurements, seeds


def total(**settings):
    return fb.GaussianBayes(covariance="total", **settings)


def joint(X, groups, weights, queries, shrinkage):
    """The slow and obvious way: SciPy's density for each group of rows."""
    S = np.atleast_2d(np.cov(X.T, aweights=weights, bias=True))
    S = (1 - shrinkage) * S + shrinkage * np.diag(np.diag(S))
    densities = [multivariate_normal(np.average(X[g], 0, weights[g]), S).logpdf(queries) for g in groups]
    return np.column_stack(densities) + np.log([weights[g].sum() for g in groups])


@pytest.fixture(scope="module")
def embedded():
    rng = np.random.default_rng(0)
    Y = rng.random((900, 6)) < 0.2
    X = (Y @ rng.normal(size=(6, 12)) + rng.normal(size=(900, 12))) @ rng.normal(size=(12, 12)) + 50
    return X, [{f"tag{label}" for label in np.flatnonzero(row)} for row in Y]


@given(seeds)
def test_classes_and_labels_equal_the_densities(seed):
    X, y, weights, queries = random_measurements(seed, per_class=15)
    shrinkage, classes = seed % 3 / 4, np.unique(y)
    expected = softmax(joint(X, [y == k for k in classes], weights, queries, shrinkage), axis=1)
    np.testing.assert_allclose(
        total(shrinkage=shrinkage).fit(X, y, weights).predict_proba(queries), expected, atol=1e-6
    )

    Y = np.column_stack([np.arange(len(y)) % 2, np.arange(len(y)) < 5])
    model = fb.BinaryRelevance(total(shrinkage=shrinkage), calibrate=False).fit(sp.csr_array(X), Y, weights)
    expected = np.hstack([np.diff(joint(X, [on == 0, on == 1], weights, queries, shrinkage)) for on in Y.T])
    np.testing.assert_allclose(model.decision_function(queries), expected, atol=1e-5, rtol=1e-6)
    contributions, remainder = model.explain(queries, 1)
    np.testing.assert_allclose(contributions.sum(axis=1) + remainder, expected[:, 1], atol=1e-5, rtol=1e-6)


@pytest.mark.parametrize("wrapper", [fb.BinaryRelevance, fb.CircularChain, fb.LabelPowerset])
@settings(max_examples=3)
@given(seed=seeds)
def test_it_is_saved_merged_decayed_relabelled_and_made_to_forget(embedded, tmp_path, wrapper, seed):
    (X, tags), blank = embedded, wrapper(total(shrinkage=0.1))
    cut = 200 + seed % 400
    fb.save(clone(blank).fit(X[:cut], tags[:cut]), tmp_path / "model", trainable=True)
    model = fb.merge([fb.load(tmp_path / "model"), clone(blank).fit(X[cut:], tags[cut:])])
    model.forget(X[:100], tags[:100]).decay(0.5).relabel({"tag0": "tag1"})
    joined = [{"tag1" if tag == "tag0" else tag for tag in row} for row in tags]
    expected = clone(blank).fit(X[100:], joined[100:], 0.5)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-3)


def test_it_is_calibrated_by_default_and_takes_late_labels(embedded):
    X, tags = embedded
    model = fb.BinaryRelevance(total()).fit(X[:400], [row - {"tag0"} for row in tags[:400]])
    model.partial_fit(X[400:600], tags[400:600], new_labels="from_now")
    report = fb.metrics.report(tags[600:], model.predict_labels(X[600:]))
    assert report.f1.min() > 0.6
    assert fb.metrics.calibration_error(tags[600:], model.predict_proba(X[600:]), labels=model.classes_) < 0.08


def test_constant_features_and_labels(embedded):
    X = np.column_stack([embedded[0], np.ones(900)])
    probabilities = fb.BinaryRelevance(total()).fit(X, np.tile([0, 1], (900, 1))).predict_proba(X * 2)
    np.testing.assert_allclose(probabilities, np.tile([0, 1], (900, 1)), atol=1e-9)


def test_a_missing_value_is_refused_by_row(embedded):
    X = embedded[0].copy()
    X[7, 3] = np.nan
    with pytest.raises(ValueError, match="row 7: column 3 is nan"):
        fb.BinaryRelevance(total()).fit(X, embedded[1])


@pytest.mark.parametrize("name", ["rows.parquet", "rows.jsonl"])
def test_the_commands_read_a_column_of_vectors(embedded, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    X, tags = embedded
    table = pd.DataFrame({"id": range(900), "vector": X.tolist(), "tags": list(map(sorted, tags))})
    table.to_parquet("rows.parquet")
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, table.to_dict("records"))))
    for line in [
        f"fit {name} --labels tags --keep id --model GaussianBayes --set covariance=total --trainable -o model",
        f"update model {name} --decay 0.5 -o model",
        f"predict model {name} --top-k 1 -o out.parquet",
    ]:
        assert main(line.split()) == 0
    model = fb.BinaryRelevance(total()).fit(X, tags).decay(0.5).partial_fit(X, tags)
    found = pd.read_parquet("out.parquet")
    np.testing.assert_allclose(np.stack(found.probabilities), model.predict_top_k(X, 1)[1], atol=1e-3)
    assert found.id.tolist() == list(range(900))


@pytest.mark.parametrize(
    ("vector", "message"),
    [
        ("[1, 2, 3]", "line 2.*it has 3 numbers, but the other vectors have 2"),
        ("[]", "line 2.*it has 0 numbers"),
        ("[1, null]", "line 2.*value 1 is missing"),
        ("[NaN, 1]", "line 2.*value 0 is missing"),
        ("null", "line 2.*a vector is needed"),
    ],
)
def test_a_wrong_vector_is_refused_by_row(write, vector, message):
    path = write(f'{{"v": [0.5, 1], "y": "a"}}\n{{"v": {vector}, "y": "b"}}\n', "rows.jsonl")
    with pytest.raises(ValueError, match=message):
        fb.read(path, labels="y")


def test_vectors_must_be_the_only_features_and_as_long_as_the_models(write, tmp_path, capfd):
    with pytest.raises(ValueError, match=r"only features, but there is also 'id'.*--keep"):
        fb.read(write('{"id": 1, "v": [0.5, 1], "y": "a"}\n', "ids.jsonl"), labels="y")
    rows = write('{"v": [0.5, 1], "y": "a"}\n{"v": [2, 0], "y": "b"}\n', "rows.jsonl")
    assert main(["fit", str(rows), "--labels", "y", "--model", "GaussianNB", "-o", str(tmp_path / "model")]) == 0
    assert main(["predict", str(tmp_path / "model"), str(write('{"v": [1, 2, 3]}\n', "long.jsonl"))]) == 1
    assert "long.jsonl, line 1" in capfd.readouterr().err
