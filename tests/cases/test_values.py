"""Values given in Python, and measures: each is read rightly, or refused with its cause."""

import datetime as dt
import json
import pickle
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

import fastbayes as fb
from fastbayes.cli import main
from fastbayes.naive.gaussian import GaussianLikelihood


def assert_alike(model, expected, X):
    np.testing.assert_equal(model.classes_, expected.classes_)
    found, wanted = (np.column_stack(list(each.predict_proba(X))) for each in (model, expected))
    np.testing.assert_allclose(found, wanted, atol=1e-4)


# Unicode spellings

NFC, NFD = "caf\u00e9", "cafe\u0301"  # "caff" sorts between them
KINDS = np.arange(60) % 3
COUNTS = (np.arange(60)[:, None] * np.arange(1, 9) ** 2 % 7 < 2) + np.eye(8)[KINDS] * (1 + np.arange(60) // 3)[:, None]
TEXTS = [f"{['coffee', 'fry', 'leaf'][k]} word{i % 7} row{i}" for i, k in enumerate(KINDS)]


def classes_with(first, second):
    """Spell the label in one way in the first half of the rows, and in another in the second."""
    return [[first if i < 30 else second, "caff", "tea"][k] for i, k in enumerate(KINDS)]


def tags_with(first, second):
    return [[label] + ["hot"] * (i % 2) for i, label in enumerate(classes_with(first, second))]


def targets_with(first, second):
    return np.array([classes_with(first, second), ["x", "y"] * 30], object).T


def table_with(first, second):
    return pd.DataFrame({"place": classes_with(first, second), "size": np.arange(60) % 11 + 0.5 * KINDS})


LABELLED = [
    (fb.MultinomialNB(), COUNTS, classes_with),
    (fb.InfoWeightedNB(), COUNTS, classes_with),
    (fb.BinaryRelevance(), COUNTS, tags_with),
    (fb.BinaryRelevance(fb.MultinomialNB(), threshold={NFD: 0.2}), COUNTS, tags_with),
    (fb.CircularChain(), COUNTS, tags_with),
    (fb.ClassifierChain(fb.BernoulliNB(), order=["tea", NFD, "hot", "caff"]), COUNTS, tags_with),
    (fb.LabelPowerset(), COUNTS, tags_with),
    (fb.BinaryRelevance(), COUNTS, targets_with),
    (fb.TextClassifier(n_features=256), TEXTS, tags_with),
]


@pytest.mark.parametrize(("model", "X", "y_with"), LABELLED, ids=lambda value: type(value).__name__)
@pytest.mark.parametrize("spellings", [(NFC, NFD), (NFD, NFC)])
def test_two_spellings_are_one_label(model, X, y_with, spellings):
    y = y_with(*spellings)
    expected = clone(model).fit(X, y_with(NFC, NFC))
    halves = [clone(model).fit(X[rows], y[rows]) for rows in (slice(30), slice(30, 60))]
    assert_alike(clone(model).fit(X, y), expected, X)
    assert_alike(fb.merge(halves), expected, X)
    assert_alike(halves[0].partial_fit(X[30:], y[30:]), expected, X)
    assert halves[0].score(X, y) == expected.score(X, y_with(NFC, NFC))
    assert_alike(halves[0].forget(X[20:40], y[20:40]), expected.forget(X[20:40], y_with(NFC, NFC)[20:40]), X)


@pytest.mark.parametrize("form", [list, pa.array, pl.Series, pd.Series])
def test_two_spellings_are_one_tag_in_any_column(form):
    model = fb.BinaryRelevance().fit(COUNTS, form([[NFC, NFD], *tags_with(NFC, NFD)[1:]]))
    assert_alike(model, fb.BinaryRelevance().fit(COUNTS, tags_with(NFC, NFC)), COUNTS)


@pytest.mark.parametrize(("own", "other"), [(NFC, NFD), (NFD, NFC)])
def test_a_label_keeps_its_spelling_and_is_found_by_either(own, other):
    model = fb.TextClassifier(n_features=256).fit(TEXTS, tags_with(own, own), label_names={other: "espresso"})
    assert model.label_names_ == {own: "espresso"}
    assert model.predict_labels(TEXTS[:1], allowed=[other]) == [[own]]
    assert model.explain(TEXTS[:1], other)[0] == model.explain(TEXTS[:1], own)[0]
    model.threshold_ = {other: 0.125}
    assert model.threshold_[model.classes_ == own] == [0.125]
    assert own in model.forget(TEXTS[:1], [[other]]).classes_
    assert model.relabel({"tea": other}).classes_.tolist() == ["caff", NFC, "hot"]
    assert model.relabel({NFD: "coffee"}).label_names_ == {"coffee": "espresso"}


def test_names_and_thresholds_follow_a_label_to_its_composed_spelling():
    model = fb.TextClassifier(n_features=256).fit(TEXTS, tags_with(NFD, NFD), label_names={NFD: "espresso"})
    model.threshold_ = {NFD: 0.125}
    model.partial_fit(TEXTS[:1], [[NFC, "new"]], label_names={NFC: "espresso"}, new_labels="from_now")
    assert model.classes_.tolist() == ["caff", NFC, "hot", "new", "tea"]
    assert (model.label_names_, model.threshold_[1]) == ({NFC: "espresso"}, 0.125)


def test_a_rule_finds_a_class_by_either_spelling():
    frozen = FrozenEstimator(LogisticRegression().fit(COUNTS, classes_with(NFD, NFD)))
    model = fb.BayesDecision(frozen, rule="neyman_pearson", protected_class=NFD, max_error=0.1)
    assert model.fit(COUNTS, classes_with(NFC, NFC)).score(COUNTS, classes_with(NFD, NFC)) > 0.9


def test_metrics_take_two_spellings_for_one_label():
    assert fb.metrics.report([[NFC], [NFD], ["a"]], [[NFD], [NFC], ["a"]]).label_names == ["a", NFC]
    assert fb.metrics.report([[NFC], ["a"]], [[NFD], ["a"]]).exact_match == 1
    assert fb.metrics.precision_at_k([[NFD]], [[1]], labels=["a", NFC]) == 1
    assert fb.metrics.confusion_matrix([NFC, "a"], [NFD, "a"]).tolist() == [[1, 0, 0], [0, 1, 0]]
    assert fb.metrics.posterior_error([NFD], [[0, 1]], labels=["a", NFC]) == 0


def test_two_columns_of_one_name_are_refused():
    with pytest.raises(ValueError, match="differ only in their Unicode spelling"):
        fb.BinaryRelevance().fit(COUNTS, pd.DataFrame({NFC: KINDS == 0, NFD: KINDS == 1}))


@pytest.mark.parametrize("model", [fb.MixedNB(), fb.BinaryRelevance(fb.MixedNB(), calibrate=True)], ids=str)
def test_two_spellings_are_one_category(model):
    X, plain = table_with(NFD, NFC), table_with(NFC, NFC)
    expected = clone(model).fit(plain, KINDS)
    np.testing.assert_allclose(expected.predict_proba(X), expected.predict_proba(plain))
    assert_alike(clone(model).fit(X, KINDS), expected, X)
    assert_alike(fb.merge([clone(model).fit(X[:30], KINDS[:30]), clone(model).fit(X[30:], KINDS[30:])]), expected, X)
    assert_alike(expected.forget(X[:9], KINDS[:9]), clone(model).fit(plain[9:], KINDS[9:]), X)
    halves = np.arange(60) < 30
    np.testing.assert_allclose(fb.mutual_information(X, halves), fb.mutual_information(plain, halves))


# Models that release 2 stored, each with its probabilities for X

FOLDER = Path(__file__).parent / "release-2"
DAYS = pd.DataFrame({"day": pd.Timestamp("2026-01-01") + pd.to_timedelta(KINDS, "D"), "size": np.arange(60) % 11})
CALIBRATED = fb.BinaryRelevance(fb.MultinomialNB(), calibrate=True)
STORED = {
    "decomposed-tag": (CALIBRATED, COUNTS, tags_with(NFD, NFD)),
    "twin-tags": (CALIBRATED, COUNTS, tags_with(NFD, NFC)),
    "twin-classes": (fb.MultinomialNB(), COUNTS, classes_with(NFD, NFC)),
    "decomposed-category": (fb.BinaryRelevance(fb.MixedNB(), calibrate=True), table_with(NFD, NFD), KINDS),
    "twin-categories": (fb.MixedNB(), table_with(NFD, NFC), KINDS),
    "days": (fb.MixedNB(), DAYS, KINDS),
}


@pytest.mark.parametrize("name", STORED)
def test_a_stored_model_gives_what_it_gave(name):
    model = pickle.loads(pickle.dumps(fb.load(FOLDER / f"{name}.fbm")))
    expected = json.loads((FOLDER / "probabilities.json").read_text())[name]
    np.testing.assert_allclose(model.predict_proba(STORED[name][1])[::7], expected, atol=1e-5)


@pytest.mark.parametrize("name", ["decomposed-tag", "twin-tags", "twin-classes", "decomposed-category"])
def test_a_stored_model_gets_no_twin_and_loses_no_row(name, tmp_path):
    blank, X, y = STORED[name]
    X = table_with(NFC, NFC) if "category" in name else X
    y = y if "category" in name else tags_with(NFC, NFC) if "tag" in name else classes_with(NFC, NFC)
    path = FOLDER / f"{name}.fbm"
    new = clone(blank).fit(X[:9], y[:9])
    for model in fb.load(path).partial_fit(X[:9], y[:9]), *(fb.merge([new, fb.load(path)][::step]) for step in (1, -1)):
        fb.save(model, tmp_path / "model", trainable=True)
        model = fb.load(tmp_path / "model").forget(X[:9], y[:9]).forget(X[:40], y[:40])
        state, expected = model.state_, clone(blank).fit(X[40:], y[40:]).state_
        np.testing.assert_array_equal(model.classes_, expected.target.classes[0])
        np.testing.assert_array_equal(state.label_totals().label_weights, expected.label_totals().label_weights)
        assert [len(values) for values in state.columns.categories.values()] in ([], [3])
    assert fb.load(path).forget(X[:40], y[:40]).state_.label_totals().total_weight == 20


def test_a_stored_model_goes_on_taking_days_as_categories():
    model = fb.load(FOLDER / "days.fbm").partial_fit(DAYS[:9], KINDS[:9]).forget(DAYS[:9], KINDS[:9])
    assert fb.merge([model, fb.load(FOLDER / "days.fbm")]).likelihoods_["day"] == "categorical"
    with pytest.warns(UserWarning, match="column 'day' has no say"):
        model.predict(DAYS.assign(day=DAYS["day"] + pd.Timedelta(days=9)))


# Masked arrays


def masked_measurements():
    X, y = measurements(60)
    mask = np.arange(180).reshape(60, 3) % 7 == 3
    return np.ma.array(np.where(mask, 999, np.abs(X).round()), mask=mask), y


@pytest.mark.parametrize("form", [lambda X: X, lambda X: X.astype(np.int16), list])
@pytest.mark.parametrize(
    "model",
    [fb.GaussianNB(), fb.CategoricalNB(), fb.MixedNB(), fb.GaussianBayes(), fb.TAN(), fb.BayesDecision(fb.MixedNB())],
    ids=str,
)
def test_a_masked_cell_is_missing(model, form):
    X, y = masked_measurements()
    expected = clone(model).fit(X.filled(np.nan), y).predict_proba(X.filled(np.nan))
    np.testing.assert_allclose(clone(model).fit(form(X), y).predict_proba(form(X)), expected)


def test_a_masked_text_is_missing():
    X = np.ma.array([["a"], ["b"], ["hidden"]], mask=[[0], [0], [1]])
    assert fb.MixedNB().fit(X, [0, 1, 1]).probability_table(0).columns.tolist() == ["a", "b"]
    assert fb.TextHasher().transform(X[:, 0]).sum(axis=1).tolist()[2] == 0


def test_information_takes_a_masked_cell_for_missing():
    X, y = masked_measurements()
    X.data[X.mask] = np.arange(X.mask.sum())
    np.testing.assert_allclose(fb.mutual_information(X, y), fb.mutual_information(X.filled(np.nan), y))
    assert np.isnan(fb.InformationSelector(3).fit_transform(X, y)[X.mask]).all()


@pytest.mark.parametrize(
    "model", [fb.MultinomialNB(), fb.BernoulliNB(), fb.BinaryRelevance(), fb.GaussianBayes(covariance="total")], ids=str
)
def test_a_masked_cell_is_refused_where_none_may_be_missing(model):
    X, y = masked_measurements()
    with pytest.raises(ValueError, match=r"row 1: column 0 .*masked"):
        clone(model).fit(X, y)
    assert_alike(clone(model).fit(np.ma.array(X.data), np.ma.array(y)), clone(model).fit(X.data, y), X.data)


def test_masked_labels_weights_and_scores_are_refused():
    Y, P = np.eye(3, dtype=int)[KINDS], np.full((60, 3), 1 / 3)

    def masked(values):
        values = np.ma.array(values, copy=True)
        values[4] = np.ma.masked
        return values

    model = fb.MultinomialNB().fit(COUNTS, KINDS)
    for call in [
        lambda: model.partial_fit(COUNTS, masked(KINDS)),
        lambda: model.forget(COUNTS, KINDS, masked(np.ones(60))),
        lambda: model.score(COUNTS, masked(KINDS)),
        lambda: fb.BinaryRelevance().fit(COUNTS, masked(Y)),
        lambda: fb.BinaryRelevance().fit(COUNTS, list(masked(Y))),
        lambda: fb.mutual_information(COUNTS, masked(KINDS)),
        lambda: fb.mutual_information(COUNTS, KINDS, sample_weight=masked(np.ones(60))),
        lambda: fb.metrics.report(Y, masked(Y)),
        lambda: fb.metrics.ranking_loss(Y, masked(P)),
        lambda: fb.metrics.recall_at_k(Y, masked(KINDS[:, None])),
        lambda: fb.metrics.calibration_error(Y, masked(P)),
        lambda: fb.metrics.threshold_curve(Y, masked(P)),
        lambda: fb.metrics.posterior_error(KINDS, masked(P)),
        lambda: fb.metrics.confusion_matrix(KINDS, masked(KINDS)),
    ]:
        with pytest.raises(ValueError, match=r"row 4: .*masked"):
            call()


# Times

SECONDS = 1.7e9 + 86400 * (np.arange(200) * 7 % 200 + 0.0) - 1.7e9 % 86400
IS_LATE = np.median(SECONDS) < SECONDS
STAMPS = pd.Series(pd.to_datetime(SECONDS, unit="s"), name="t")
SPANS = pd.Series(pd.to_timedelta(SECONDS, unit="s"), name="t")
TIMES = {
    "pandas": STAMPS.to_frame(),
    "nanoseconds": STAMPS.dt.as_unit("ns").to_frame(),
    "zone": STAMPS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo").to_frame(),
    "periods": STAMPS.dt.to_period("D").to_frame(),
    "dates": STAMPS.dt.date.to_frame(),
    "lists": [[stamp.to_pydatetime()] for stamp in STAMPS],
    "numpy": STAMPS.to_numpy("datetime64[D]")[:, None],
    "polars": pl.from_pandas(STAMPS.to_frame()),
    "polars dates": pl.from_pandas(STAMPS.to_frame()).cast(pl.Date),
    "arrow": pa.table({"t": pa.array(STAMPS).cast(pa.date32())}),
    "arrow in pandas": STAMPS.astype("timestamp[ms][pyarrow]").to_frame(),
    "durations": SPANS.to_frame(),
    "numpy durations": SPANS.to_numpy()[:, None],
    "polars durations": pl.from_pandas(SPANS.to_frame()),
    "listed durations": [[span.to_pytimedelta()] for span in SPANS],
}


@pytest.mark.parametrize("name", TIMES)
def test_a_time_is_its_seconds(name):
    model = fb.MixedNB().fit(TIMES[name], IS_LATE)
    expected = fb.MixedNB().fit(SECONDS[:, None], IS_LATE).predict_proba(SECONDS[:, None])
    np.testing.assert_allclose(model.predict_proba(TIMES["durations" if "durations" in name else "pandas"]), expected)


@pytest.mark.parametrize(
    "model",
    [
        fb.MixedNB(),
        fb.MixedNB(likelihoods="histogram"),
        fb.TAN(),
        fb.AODE(),
        fb.BAN(),
        fb.SemiNaiveBayes(),
        fb.BinaryRelevance(fb.MixedNB(), calibrate=True),
    ],
    ids=str,
)
def test_a_model_scores_times_that_it_never_saw(model, tmp_path):
    X = pd.DataFrame({"t": STAMPS.mask(STAMPS.index == 3), "kind": ["a", "b"] * 100})
    fb.save(clone(model).fit(X[:150], IS_LATE[:150]), tmp_path / "model")
    assert fb.load(tmp_path / "model").score(X[150:], IS_LATE[150:]) > 0.85


def test_the_commands_take_times_and_either_spelling(tmp_path, capsys):
    model, rows, allowed = (str(tmp_path / name) for name in ("model.fbm", "rows.parquet", "allowed.txt"))
    pd.DataFrame({"t": STAMPS[:150], "y": np.where(IS_LATE[:150], NFC, "tea")}).to_parquet(rows)
    assert not main(["fit", rows, "--labels", "y", "--model", "MixedNB", "-o", model])
    pd.DataFrame({"t": STAMPS[150:], "y": np.where(IS_LATE[150:], NFD, "tea")}).to_parquet(rows)
    capsys.readouterr()
    assert not main(["evaluate", model, rows, "--json"])
    assert json.loads(capsys.readouterr().out)["accuracy"] > 0.9
    Path(allowed).write_text(NFD, "utf-8")
    assert not main(["predict", model, rows, "--allow", allowed])
    assert "tea" not in capsys.readouterr().out


def test_information_bins_times():
    stamps = (STAMPS + pd.Timedelta(milliseconds=500)).to_frame()
    assert fb.mutual_information(stamps, np.arange(200) % 3) < 0.01 < 0.5 < fb.mutual_information(stamps, IS_LATE)


def test_a_time_of_day_is_its_seconds():
    X = pl.DataFrame({"t": [dt.time(1), dt.time(3), None, dt.time(20), dt.time(22)]})
    assert fb.MixedNB().fit(X, [0, 0, 0, 1, 1]).probability_table("t")["mean"].tolist() == [7200, 75600]


@pytest.mark.parametrize("model", [fb.MixedNB(likelihoods={"day": "categorical"}), fb.CategoricalNB()], ids=str)
def test_times_are_categories_where_that_is_asked_for(model):
    model.fit(DAYS, KINDS).partial_fit(pl.from_pandas(DAYS), KINDS)
    assert model.state_.columns.categories[0].tolist() == ["2026-01-01", "2026-01-02", "2026-01-03"]


def test_times_and_numbers_do_not_stand_for_each_other():
    numbers = pd.DataFrame({"t": SECONDS * 1000})
    of_times, of_numbers = (fb.MixedNB().fit(X, IS_LATE) for X in (TIMES["pandas"], numbers))
    for model, X, message in [
        (of_times, numbers, "row 0: column 't' holds numbers, but the model knows it as timestamps"),
        (of_times, TIMES["durations"], "holds durations, but the model knows it as timestamps"),
        (of_numbers, TIMES["pandas"], "holds timestamps, but the model knows it as numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(X)
    with pytest.raises(ValueError, match="holds timestamps in one model and numbers in another"):
        fb.merge([of_times, of_numbers])
    assert of_times.predict_proba(pd.DataFrame({"t": [None]})).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.table])
def test_a_model_of_matrices_refuses_times(form):
    with pytest.raises(ValueError, match="these columns hold times: 'day'; MixedNB"):
        fb.GaussianNB().fit(form(DAYS), KINDS)


# Columns by name, and measures

FLAGS = pd.DataFrame({"a": KINDS == 0, "b": KINDS == 1, "c": KINDS == 2}).astype(int)
SCORES = FLAGS * 0.7 + 0.1
TURNED = ["c", "a", "b"]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("labels", [None, ["a", "b", "c"], ["b", "c", "a"]])
def test_metrics_match_dataframes_by_name(form, labels):
    Y, flags, scores = form(FLAGS), form(FLAGS[TURNED]), form(SCORES[TURNED])
    report = fb.metrics.report(Y, flags, label_names=labels)
    assert (report.exact_match, report.label_names) == (1, labels or ["a", "b", "c"])
    assert fb.metrics.total_risk(Y, flags, labels=labels) == 0
    names = FLAGS.idxmax(axis=1)
    assert fb.metrics.total_risk(names, flags, labels=labels) == 0
    for truth in Y, [[name] for name in names]:
        assert fb.metrics.ranking_loss(truth, scores, labels=labels) == 0
        assert fb.metrics.threshold_curve(truth, scores, [0.5], labels=labels).precision == [1]
        assert fb.metrics.calibration_error(truth, scores, min_probability=0.5, labels=labels) == pytest.approx(0.2)
    for truth in Y, names:
        assert fb.metrics.posterior_error(truth, scores, labels=labels) == pytest.approx(0.4)


def test_dataframes_with_other_columns_are_refused():
    for metric in fb.metrics.report, fb.metrics.ranking_loss, fb.metrics.confusion_matrix, fb.metrics.posterior_error:
        with pytest.raises(ValueError, match=r"Y has the columns 'c', which \w+ lacks"):
            metric(FLAGS, FLAGS.rename(columns={"c": "d"}))


def test_propensities_go_by_name():
    best, propensities = np.zeros((60, 1), int), pd.Series({"a": 0.1, "b": 0.5, "c": 1.0})
    assert fb.metrics.propensity_scored_precision_at_k(FLAGS, best, propensities[TURNED]) == pytest.approx(10 / 13)


@pytest.mark.parametrize(
    "model", [fb.BinaryRelevance(), fb.CircularChain(fb.BernoulliNB()), fb.LabelPowerset()], ids=str
)
@pytest.mark.parametrize(
    "Y",
    [FLAGS, FLAGS.set_axis([2, 0, 1], axis=1), pd.DataFrame({"b": KINDS, "c": KINDS % 2, "a": np.arange(60) % 4})],
    ids=["flags", "numbered", "classes"],
)
def test_a_model_matches_the_columns_of_y_by_name(model, Y):
    turned = Y.iloc[:, [1, 2, 0]]
    expected = clone(model).fit(COUNTS, Y)

    def assert_as_expected(model):
        np.testing.assert_array_equal(model.predict(COUNTS), expected.predict(COUNTS))
        np.testing.assert_allclose(
            model.state_.label_totals().label_weights, expected.state_.label_totals().label_weights
        )

    first = clone(model).fit(COUNTS[:20], Y[:20])
    assert_as_expected(fb.merge([first, clone(model).fit(COUNTS[20:], turned[20:])]))
    assert_as_expected(first.partial_fit(COUNTS[20:], turned[20:]))
    assert expected.score(COUNTS, turned) == expected.score(COUNTS, Y)
    expected.forget(COUNTS[:7], Y[:7])
    assert_as_expected(first.forget(COUNTS[:7], turned[:7]))


def test_classes_and_allowed_match_a_dataframe_by_name():
    model = fb.BinaryRelevance().fit(COUNTS, FLAGS[TURNED], classes=["a", "b", "c"])
    assert_alike(model, fb.BinaryRelevance().fit(COUNTS, FLAGS), COUNTS)
    assert model.predict_top_k(COUNTS, 1, allowed=FLAGS[TURNED])[0].ravel().tolist() == KINDS.tolist()


@pytest.mark.parametrize("metric", [fb.metrics.precision_at_k, fb.metrics.recall_at_k, fb.metrics.ndcg_at_k])
def test_a_position_may_stand_only_once_in_a_row(metric):
    with pytest.raises(ValueError, match="positions, row 1: the position 0 is there twice"):
        metric([[1, 0, 0], [1, 0, 0]], [[0, -1, -1], [0, 1, 0]])
    assert metric([[1, 0, 0]], [[0, -1, -1]]) > 0


@pytest.mark.parametrize(
    "model",
    [
        fb.GaussianNB(),
        fb.InfoWeightedNB(),
        fb.TAN(),
        fb.LocalNB(),
        fb.BinaryRelevance(),
        fb.BayesDecision(fb.MixedNB()),
    ],
    ids=str,
)
def test_score_refuses_labels_that_the_model_cannot_give(model):
    model = clone(model).fit(COUNTS, KINDS)
    with pytest.raises(ValueError, match="labels such as '0', '1', '2', but the model has 0, 1, 2: convert them"):
        model.score(COUNTS, KINDS.astype(str))
    with pytest.raises(ValueError, match="knows none of the labels"):
        model.score(COUNTS, np.full(60, -1))
    assert model.score(COUNTS[:1], [-1]) == 0  # as in leave-one-out, on the only row of a class
    y = np.where(KINDS == 2, -1, KINDS)
    assert model.score(COUNTS, y * 1.0, KINDS + 1) == np.average(model.predict(COUNTS) == y, weights=KINDS + 1)


def test_tags_that_are_all_unknown_are_refused():
    model = fb.TextClassifier(n_features=256).fit(TEXTS, tags_with(NFC, NFC))
    with pytest.raises(ValueError, match="knows none of the labels"):
        model.score(TEXTS, [["other"]] * 60)
    with pytest.raises(ValueError, match="knows none of the labels"):
        fb.metrics.precision_at_k([["other"]] * 60, model.predict_top_k(TEXTS)[0], labels=model.classes_)
    assert model.score(TEXTS, [[]] * 60) == 0


# Categories that were never seen


@pytest.mark.parametrize("values", [["Y", "N"] * 15, ["Yes "] * 30])
def test_a_column_that_is_coded_otherwise_is_refused(values):
    model = fb.MixedNB().fit(pd.DataFrame({"paid": ["yes", "no"] * 15}), [1, 0] * 15)
    with pytest.raises(ValueError, match=r"in column 'paid', the model has seen none of its values.*make them missing"):
        model.predict(pd.DataFrame({"paid": values}))


@pytest.mark.parametrize("values", [[f"id {i}" for i in range(30)], ["Oslo"] * 30])
def test_ids_and_one_new_category_are_summed_out(values):
    model = fb.MixedNB().fit(pd.DataFrame({"city": ["Rome", "Bern"] * 15}), [1, 0] * 15)
    with pytest.warns(UserWarning, match="has no say"):
        np.testing.assert_allclose(model.predict_proba(pd.DataFrame({"city": values})), 0.5)


# Gaussians

GAUSSIAN = [
    fb.GaussianNB(),
    fb.MixedNB(),
    *(fb.GaussianBayes(covariance=kind) for kind in ("full", "shared", "diagonal", "total")),
    fb.BinaryRelevance(fb.GaussianNB()),
    fb.BinaryRelevance(fb.GaussianBayes(covariance="total")),
]


def measurements(n_rows=400, seed=0):
    y = np.arange(n_rows) % 2
    return np.random.default_rng(seed).normal(size=(n_rows, 3)) + np.outer(y, [0, 5, 0]), y


@pytest.mark.parametrize("model", GAUSSIAN, ids=str)
@pytest.mark.parametrize("classes", [[0], [0, 1]])
def test_an_outlier_is_forgotten_rightly_or_stays(model, classes):
    X, y = measurements()
    expected = clone(model).fit(X, y).predict_proba(X)
    refused = []
    for value in 1e2, 1e4, 99999, 1e6, 1e7, 1e8, 999999999, -1e12, 1e25:
        rows = np.tile([0, value, 0], (len(classes), 1))
        learned = clone(model).fit(X, y).partial_fit(rows, classes)
        state = learned.state_
        try:
            np.testing.assert_allclose(learned.forget(rows, classes).predict_proba(X), expected, atol=1e-3)
        except ValueError as error:
            refused.append((value, str(error)))
            assert learned.state_ is state
    assert [value for value, _ in refused if abs(value) != 1e7] == [1e8, 999999999, -1e12, 1e25]
    assert all("column 1 is" in message and "fit a new model" in message for _, message in refused)


@pytest.mark.parametrize("form", [pd.DataFrame, sp.csr_array])
def test_the_refusal_names_the_outlier(form):
    X, y = measurements()
    X[7, 1] = 999999999
    with pytest.raises(ValueError, match=r"row 7: column 1 is 1e\+09, so far from the rows that stay"):
        fb.GaussianNB().fit(form(X), y).forget(form(X[:20]), y[:20])


def test_outliers_are_not_taken_off_step_by_step():
    X, y = measurements()
    X[[0, 2], 1] = 1e9, 1e5
    model = fb.GaussianNB().fit(X, y).forget(X[:1], y[:1])
    with pytest.raises(ValueError, match="rounding has lost their variance"):
        model.forget(X[2:3], y[2:3])


def test_a_zero_among_large_values_is_an_outlier():
    X, y = measurements()
    X += 1.7e9
    X[:2] = 0
    with pytest.raises(ValueError, match="rounding has lost their variance"):
        fb.MixedNB().fit(X, y).forget(X[:2], y[:2])


def test_features_that_go_together_keep_their_small_difference():
    X, y = measurements()
    X[:, 1] = X[:, 0] + 1e-4 * X[:, 1]
    X[0, :2] = 1e6
    with pytest.raises(ValueError, match="rounding has lost their variance"):
        fb.GaussianBayes().fit(X, y).forget(X[:1], y[:1])


@pytest.mark.parametrize("model", GAUSSIAN, ids=str)
def test_a_column_that_was_emptied_learns_again(model):
    X, y = measurements()
    first = X[:100] * [1, 0, 1]
    first[0, 1] = 1e8
    model = clone(model).fit(first, y[:100]).forget(first[:1], y[:1]).partial_fit(X[100:], y[100:])
    expected = clone(model).fit(np.r_[first[1:], X[100:]], y[1:])
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("model", GAUSSIAN[:4], ids=str)
@pytest.mark.parametrize("seed", range(5))
def test_ordinary_rows_are_forgotten_down_to_the_last(model, seed):
    rng = np.random.default_rng(seed)
    n = 3000
    y = rng.zipf(2, n) % 30
    rare = rng.random(n) < 0.01
    X = np.c_[
        rng.lognormal(0, 2, n),
        1.7e9 + rng.random(n) * 1e5,
        rare,
        1 - rare,
        rare * rng.pareto(1, n),
        np.full(n, 0.1),
        0.1 * y,
        np.where(rng.random(n) < 0.05, rng.normal(size=n), np.nan),
    ]
    model = clone(model).fit(X, y)
    cuts = [0, *range(1, 20), *range(20, n - 20, 190), *range(n - 20, n)]
    for start, stop in pairwise(cuts):
        assert np.isfinite(model.forget(X[start:stop], y[start:stop]).predict_proba(X[-1:])).all()
    assert model.classes_.tolist() == y[-1:].tolist()


def test_a_join_of_tags_beside_an_outlier_keeps_the_other_variances():
    X, y = measurements()
    X[0, 1] = 999999999
    tags = [["odd"], *([["a"], ["b", "c"]][k] for k in y[1:])]
    model = fb.BinaryRelevance(fb.GaussianNB(var_smoothing=1e-20), calibrate=True).fit(X, tags).relabel({"c": "b"})
    variances = model.state_.summary().statistics.means_and_variances()[1]
    np.testing.assert_allclose(variances[1], X[1::2].var(axis=0))


def test_the_fold_of_an_outlier_is_scored_with_whole_variances(monkeypatch):
    seen = []
    label_scorer = GaussianLikelihood.label_scorer

    def watched(self, moments, *rest):
        seen.append(moments.means_and_variances()[1].min())
        return label_scorer(self, moments, *rest)

    monkeypatch.setattr(GaussianLikelihood, "label_scorer", watched)
    X, y = measurements()
    X[0, 1] = 999999999
    fb.BinaryRelevance(fb.MixedNB(), calibrate=True).fit(X, y)
    assert len(seen) > 10
    assert min(seen) > 0.5


def test_a_total_covariance_of_too_few_rows_needs_shrinkage():
    X = np.random.default_rng(0).normal(size=(20, 50))
    with pytest.raises(ValueError, match="20 rows are too few for the covariance of 50 features: give a shrinkage"):
        fb.BinaryRelevance(fb.GaussianBayes(covariance="total")).fit(X, X[:, :3] > 0)
