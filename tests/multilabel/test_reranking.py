"""`rerank=True`, on rows whose tags depend on pairs of words, which no linear model can learn."""

import json
import pickle
import stat

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import fastbayes as fb

N_TRAINING = 2500


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    first, second = rng.integers(14, size=(2, 3000))
    pairs = rng.integers(30, size=(14, 14))[first, second]
    noise = rng.integers(8, size=3000)
    texts = [f"left{a} right{b} noise{c} own{i}" for i, (a, b, c) in enumerate(zip(first, second, noise, strict=True))]
    tags = [[f"P{pair:02}", f"L{a % 3:02}"] for pair, a in zip(pairs, first, strict=True)]
    return pd.DataFrame({"id": [f"row{i}" for i in range(3000)], "text": texts, "tags": tags})


def tagger(**arguments):
    return fb.TextClassifier(fb.BinaryRelevance(rerank=True, **arguments))


def fitted(rows, **arguments):
    return tagger(**arguments).fit(rows.text, rows.tags, ids=rows.id)


@pytest.fixture(scope="module")
def model(table):
    return fitted(table[:N_TRAINING])


@pytest.fixture(scope="module")
def new(table):
    return table[N_TRAINING:]


def test_it_learns_what_the_first_stage_cannot_and_is_calibrated(table, model, new):
    plain = fb.TextClassifier().fit(table.text[:N_TRAINING], table.tags[:N_TRAINING])
    scores = [fb.metrics.report(new.tags, each.predict_labels(new.text)).micro_f1 for each in (plain, model)]
    assert scores[0] < 0.8 < 0.9 < scores[1]
    assert fb.metrics.calibration_error(new.tags, model.predict_proba(new.text), labels=model.classes_) < 0.05


@pytest.mark.parametrize("k", [1, 5, 20, 99])
def test_every_selection_agrees_with_all_probabilities(model, new, k):
    probabilities = model.predict_proba(new.text)
    positions, best = model.predict_top_k(new.text, k)
    np.testing.assert_allclose(best, -np.sort(-probabilities)[:, :k], rtol=1e-6)
    np.testing.assert_allclose(best, np.take_along_axis(probabilities, positions, 1), rtol=1e-6)
    np.testing.assert_array_equal(model.predict(new.text).toarray(), probabilities > model.threshold_)
    above = model.predict_proba_above(new.text, 10.0**-k).toarray()
    np.testing.assert_allclose(above, probabilities * (probabilities > 10.0**-k), rtol=1e-6)
    _, among = model.predict_top_k(new.text, 2, allowed=model.classes_[5:9].tolist())
    np.testing.assert_allclose(among, -np.sort(-probabilities[:, 5:9])[:, :2])


def test_a_row_has_the_same_bits_alone_and_on_any_threads(table, model, new, small_chunks):
    whole = model.predict_top_k(new.text)[1]
    np.testing.assert_array_equal(model.predict_top_k([new.text.iloc[7]])[1], whole[7:8])
    again = tagger().set_params(n_jobs=3).fit(table.text[:N_TRAINING], table.tags[:N_TRAINING])
    np.testing.assert_array_equal(again.predict_top_k(new.text)[1], whole)
    assert model.predict_top_k([])[0].shape == (0, 5)
    assert np.isfinite(model.predict_proba(["", "unheard of"])).all()


def test_it_keeps_a_promise(table, new):
    report = fb.metrics.report(new.tags, fitted(table[:N_TRAINING], min_precision=0.97).predict_labels(new.text))
    assert report.micro_precision > 0.96
    assert report.micro_recall > 0.8


def test_update_merge_and_forget_give_one_fit(table, model, new):
    old, rest = table[:1000], table[1000:N_TRAINING]
    others = [
        fitted(old).update(rest.text, rest.tags, ids=rest.id),
        fb.merge([fitted(rest), fitted(old)]),
        fitted(table).forget(ids=new.id),
    ]
    for other in others:
        np.testing.assert_allclose(other.predict_proba(new.text), model.predict_proba(new.text), atol=1e-3)


def test_rows_that_were_never_checked_for_a_tag_do_not_vote_against_it(table, new):
    old, later = table[:2000], table[2000:N_TRAINING]
    model = fitted(old.assign(tags=old.tags.map(lambda tags: [tag for tag in tags if tag != "L00"])))
    model.update(later.text, later.tags, ids=later.id, new_labels="from_now")
    assert np.mean(["L00" in tags for tags in model.predict_labels(new.text[new.tags.str[1] == "L00"])]) > 0.9


def test_an_explanation_names_the_nearest_rows_and_sums_to_the_log_odds(table, model, new):
    label = new.tags.iloc[0][0]
    reasons, remainder = model.explain(new.text, label)
    log_odds = model.decision_function(new.text)[:, model.classes_.tolist().index(label)]
    np.testing.assert_allclose([sum(row.values()) for row in reasons] + remainder, log_odds, atol=1e-6)
    named = [name.removeprefix("nearest row: ") for name in reasons[0] if name.startswith("nearest")]
    nearest = table.set_index("id").loc[named]
    assert all(label in tags for tags in nearest.tags)
    assert nearest.text.iloc[0].split()[:2] == new.text.iloc[0].split()[:2]
    without_ids = tagger().fit(table.text[:N_TRAINING], table.tags[:N_TRAINING])
    together = sum(reasons[0][f"nearest row: {name}"] for name in named)
    assert without_ids.explain(new.text[:1], label)[0][0]["nearest rows"] == pytest.approx(together)


def test_classes_are_reranked_too(table, new):
    model = tagger().fit(table.text[:N_TRAINING], table.tags.str[0][:N_TRAINING])
    probabilities = model.predict_proba(new.text)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(model.predict(new.text), model.classes_[probabilities.argmax(axis=1)])
    assert model.score(new.text, new.tags.str[0]) > 0.85
    assert "nearest rows" in model.explain(new.text[:1], new.tags.iloc[0][0])[0][0]


@pytest.mark.parametrize("n_rows", [1, 2, 30])
def test_a_few_rows_and_constant_labels_are_enough(n_rows):
    X = sp.csr_array(np.random.default_rng(0).poisson(1, (n_rows, 6)))
    Y = np.c_[np.ones(n_rows), np.zeros(n_rows), np.arange(n_rows) % 2]
    model = fb.BinaryRelevance(rerank=True, target_type="indicator").fit(X, Y)
    assert model.predict(X)[:, :2].tolist() == [[1, 0]] * n_rows
    assert model.predict_top_k(X, 3)[0][:, 0].tolist() == [0] * n_rows


def test_a_file_holds_the_rows_and_is_treated_so(table, new, run, tmp_path):
    table[:N_TRAINING].to_parquet("old.parquet")
    new.to_parquet("new.parquet")
    run("fit old.parquet --text text --labels tags --set rerank=True -o tagger.fbm")
    assert stat.S_IMODE((tmp_path / "tagger.fbm").stat().st_mode) == 0o600
    assert "2,500" in next(line for line in run("inspect tagger.fbm").splitlines() if "holds" in line)
    assert "needs its training rows" in run("strip tagger.fbm -o plain.fbm", fails=True)
    first = json.loads(run("predict tagger.fbm new.parquet --top-k 2 --explain 3").splitlines()[0])
    assert "nearest rows" in first["words"][first["labels"].index(new.tags.iloc[0][0])]
    model = tagger().fit(table.text[:N_TRAINING], table.tags[:N_TRAINING])
    for stored in fb.load("tagger.fbm"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(stored.predict_proba(new.text), model.predict_proba(new.text))


def test_tuning_chooses_it_where_it_pays_unless_rows_may_not_be_kept(table, run):
    table.assign(tags=table.tags.str[:1]).to_parquet("all.parquet")
    command = "fit all.parquet --text text --labels tags --tune --set ngrams=1 --set subwords=None -o tagger.fbm"
    run(command)
    assert fb.load("tagger.fbm").estimator.rerank is True
    run(command, "--no-trainable")
    assert fb.load("tagger.fbm").estimator.rerank is False


@pytest.mark.parametrize("arguments", [{"estimator": fb.MultinomialNB()}, {"calibrate": False}])
def test_other_models_refuse_it(arguments):
    with pytest.raises(ValueError, match="rerank=True is for the default model"):
        fb.BinaryRelevance(rerank=True, **arguments).fit([[1], [2]], [["a"], ["b"]])
