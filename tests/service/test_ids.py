"""Rows with ids are replaced and forgotten exactly."""

import pickle
import zipfile
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import fastbayes as fb
from tests.service.test_sequences import SAMPLED, changed, random_changes
from tests.support import as_tags, as_texts, seeds

STEPS = ["update", "retry", "correct", "outdated", "forget", "merge", "decay", "relabel", "save"]
TEXTS = ["rye dough", "sear steak", "green tea", "knead dough"]
TAGS = [["bread"], ["meat"], ["tea"], ["bread"]]


class Row(NamedTuple):
    source: int
    tags: set
    weight: float
    time: int


def tagger(**arguments):
    return fb.TextClassifier(n_features=512, **arguments)


def assert_same(model, other, X=TEXTS, atol=1e-6):
    assert model.classes_.tolist() == other.classes_.tolist()
    np.testing.assert_allclose(model.predict_proba(X), other.predict_proba(X), atol=atol)


@pytest.mark.filterwarnings("ignore:.*were not held")
@pytest.mark.parametrize("has_times", [False, True])
@pytest.mark.parametrize(
    "blank",
    [*SAMPLED, fb.BinaryRelevance(fb.InfoWeightedNB(sample_budget=1500)), fb.BinaryRelevance(fb.GaussianNB())],
    ids=lambda model: " ".join(str(model).split()),
)
@settings(max_examples=4)
@given(seed=seeds)
def test_any_sequence_equals_one_fit(blank, has_times, corpus, tmp_path, monkeypatch, seed):
    monkeypatch.setattr("fastbayes._statistics.sample.SAMPLE_ROWS", 110)
    rng = np.random.default_rng(seed)
    X = np.array(as_texts(corpus[0]), object) if isinstance(blank, fb.TextClassifier) else corpus[0]
    tags = list(map(set, as_tags(corpus[1])))

    def drawn(ids, times):
        sources = rng.integers(600, size=len(ids))
        return {key: Row(i, tags[i], 1.0, time) for key, i, time in zip(ids, sources, times, strict=True)}

    def learn(method, rows):
        sources, Y, weights, times = map(list, zip(*rows.values(), strict=True))
        return method(X[sources], Y, sample_weight=weights, ids=list(rows), times=times if has_times else None)

    def some_ids():
        return rng.choice(list(held), 10, replace=False).tolist()

    held = last = drawn([f"first{i}" for i in range(200)], rng.integers(10, size=200))
    model = learn(clone(blank).fit, held)
    for number, step in enumerate(rng.choice(STEPS, 10)):
        if step in ("update", "merge"):
            last = drawn([f"{number}.{i}" for i in range(30)], rng.integers(20, size=30))
        elif step == "correct":
            ids = some_ids()
            last = drawn(ids, [held[key].time + rng.integers(2) for key in ids])
        if step in ("update", "retry", "correct"):
            learn(model.update if rng.random() < 0.5 else model.partial_fit, last)
            held = held | last
        elif step == "merge":
            model = fb.merge([learn(clone(blank).fit, last), model])
            held = held | last
        elif step == "outdated" and has_times:
            learn(model.update, drawn(some_ids(), [-1] * 10))
        elif step == "forget":
            gone = some_ids()
            model.forget(ids=[*gone, "never learned"])
            held = {key: row for key, row in held.items() if key not in gone}
        elif step == "decay":
            factor = rng.uniform(0.5, 1)
            model.decay(factor)
            held = {key: row._replace(weight=row.weight * factor) for key, row in held.items()}
        elif step == "relabel":
            changes = random_changes(rng, model.classes_)
            model.relabel(changes)
            tags = [changed(row, changes) for row in tags]
            held, last = ({k: r._replace(tags=changed(r.tags, changes)) for k, r in d.items()} for d in (held, last))
        elif step == "save":
            fb.save(model, tmp_path / "model")
            model = fb.load(tmp_path / "model")
    assert model._state.n_rows == len(held)
    assert_same(model, learn(clone(blank).fit, held), X[:100], atol=1e-3)


@pytest.mark.parametrize(
    "blank",
    [
        *(fb.MultinomialNB(), fb.BernoulliNB(), fb.ComplementNB(), fb.InfoWeightedNB(), fb.CategoricalNB()),
        *(fb.GaussianNB(), fb.GaussianBayes(), fb.MixedNB(), fb.TAN(), fb.AODE(), fb.ClassifierChain()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_model_that_adds_up_replaces_and_forgets(blank):
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(90, 4)), rng.integers(3, size=90)
    X[85:], y[85:] = 3, 7  # a category and a class that will go
    model = clone(blank).fit(X, y, ids=range(90)).update(X[20:30], y[20:30], ids=range(10))
    model = pickle.loads(pickle.dumps(model)).forget(ids=range(80, 90))
    rest = np.r_[20:30, 10:80]
    assert_same(model, clone(blank).fit(X[rest], y[rest]), X[:80])


def test_named_categories_come_and_go():
    table = pd.DataFrame({"colour": list("rgbrgbx"), "size": list("smlsmls")})
    model = fb.CategoricalNB().fit(table, list("aabbabb"), ids=range(7))
    model.update(pd.DataFrame({"colour": ["a", "r"], "size": ["s", "l"]}), ["a", "b"], ids=[6, 7])
    assert model.last_update_["precision"] == 1
    rest = pd.DataFrame({"colour": list("rgbrgbar"), "size": list("smlsmlsl")})
    assert_same(model, fb.CategoricalNB().fit(rest, list("aabbabab")), rest)
    assert "x" not in model.state_.columns.categories[0]


def test_a_row_of_weight_0_keeps_its_class_and_category_until_it_goes():
    table, y = pd.DataFrame({"colour": list("rgrgxxz")}), list("ababccd")
    weights = [1, 1, 1, 1, 1, 0, 0]
    model = fb.CategoricalNB().fit(table, y, weights, ids=range(7))
    for rest in [0, 1, 2, 3, 5, 6], [0, 1, 2, 3, 5], [0, 1, 2, 3]:
        model.forget(ids=[4] if len(rest) == 6 else [len(rest) + 1])
        expected = fb.CategoricalNB().fit(table.iloc[rest], np.take(y, rest), np.take(weights, rest))
        assert_same(model, expected, table[:4])
        assert model.state_.columns.categories[0].tolist() == sorted({*table.colour[rest]})


def test_a_forgotten_row_is_nowhere_in_the_file(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.poisson(1, (200, 30)).astype(float)
    X[:, 29] = 0
    X[7, 29] = 1234.5
    tags = [[f"t{i % 5}"] + ["only-its-tag"] * (i == 7) for i in range(200)]
    ids = [f"row-{i:03}." for i in range(200)]
    model = fb.BinaryRelevance(fb.MultinomialNB(), calibrate=True).fit(X[8:], tags[8:], ids=ids[8:])
    model.update(X[:8], tags[:8], ids=ids[:8])

    def traces():
        fb.save(model, tmp_path / "model")
        with zipfile.ZipFile(tmp_path / "model") as archive:
            data = b"".join(map(archive.read, archive.namelist()))
        tag = any("only-its-tag".encode(encoding) in data for encoding in ("utf-8", "utf-32-le"))
        return [b"row-007." in data, np.float64(1234.5).tobytes() in data, tag]

    assert traces() == [True, True, True]
    model.forget(ids=["row-007."])
    assert traces() == [False, False, False]
    assert model.state_.summary().statistics.feature_totals[29] == 0


def test_lines_of_one_id_are_one_row():
    model = tagger().fit([*TEXTS, TEXTS[0]], [*TAGS, ["rye"]], ids=[1, 2, 3, 4, 1])
    assert_same(model, tagger().fit(TEXTS, [["bread", "rye"], *TAGS[1:]]))


def test_the_later_row_wins_in_any_order():
    expected = tagger().fit(TEXTS[1:], TAGS[1:], times=[5, 1, 1])
    for order in [0, 1, 2, 3], [3, 2, 1, 0]:
        columns = ([values[i] for i in order] for values in (TEXTS, TAGS, "aabc", [4, 5, 1, 1]))
        X, y, ids, times = columns
        assert_same(tagger().fit(X, y, ids=ids, times=times), expected)
        shards = [tagger().fit(X[i::2], y[i::2], ids=ids[i::2], times=times[i::2]) for i in (0, 1)]
        assert_same(fb.merge(shards), expected)


def test_the_report_counts_each_kind_of_row():
    model = tagger().fit(TEXTS * 5, TAGS * 5, ids=range(20))
    assert not hasattr(model, "last_update_")
    new, tags = ["rye dough", "sear steak", "red wine"], [["bread"], ["grill"], ["wine"]]
    predicted = model.predict_labels(new)
    model.update([*new, TEXTS[0], TEXTS[1]], [*tags, TAGS[0], ["tea"]], ids=[20, 21, 22, 0, 1])
    right = sum(len(set(one) & set(other)) for one, other in zip(predicted, tags, strict=True))
    assert right == 1
    assert model.last_update_ == {
        **{"added": 3, "replaced": 1, "unchanged": 1, "conflicting": 0},
        "new_labels": {"grill": "absent_before", "wine": "absent_before"},
        **{"precision": right / sum(map(len, predicted)), "recall": right / 3},
    }


def test_without_ids_held_texts_under_other_tags_are_reported():
    model = tagger().fit(TEXTS, TAGS).update(TEXTS[:3], [["bread"], ["tea"], ["meat"]])
    assert (model.last_update_["added"], model.last_update_["conflicting"]) == (3, 2)


def test_an_update_is_estimated_before_it_is_seen():
    model = tagger().fit(TEXTS, TAGS, ids=range(4))
    with model.updating() as batches, ThreadPoolExecutor(1) as pool:
        batches.add(["red wine"], [["wine"]], ids=[9]).add(["red wine"], [["red"]], ids=[9])
        assert pool.submit(model.predict_proba, TEXTS).result(timeout=120).shape == (4, 3)
    assert model.state_.parameters is not None
    assert model.classes_.tolist() == ["bread", "meat", "red", "tea", "wine"]


def test_nothing_is_lost_inside_or_after_an_update_of_many_batches():
    model = tagger().fit(TEXTS, TAGS, ids=range(4))
    with pytest.raises(ValueError, match="changed inside"), model.updating() as batches:
        model.forget(ids=[0])
    assert model.state_.n_rows == 3
    with pytest.raises(ValueError, match="has ended"):
        batches.add(["red wine"], [["wine"]], ids=[9])


def test_an_id_may_be_an_integer_of_any_size():
    model = tagger().fit(TEXTS, TAGS, ids=[-1, 2, 2**63, 2**100]).forget(ids=np.array([2**63], np.uint64))
    assert_same(model.forget(ids=[2**100]), tagger().fit(TEXTS[:2], TAGS[:2]))


def test_names_stay_when_rows_are_replaced():
    names = {"tea": "oolong", "wine": "merlot"}
    model = tagger().fit(TEXTS, TAGS, ids=range(4), label_names=names).decay(0.5).forget(ids=[2])
    rest = [0, 1, 3]
    assert_same(model, tagger().fit(np.array(TEXTS)[rest], [TAGS[i] for i in rest], [0.5] * 3, label_names=names))


@pytest.mark.parametrize(
    "ids", [np.array([7, 8], np.uint8), pd.Series([7, 8], dtype="category"), pa.chunked_array([[7], [8]]), ["7", "8"]]
)
def test_an_id_is_found_in_any_container(ids):
    model = tagger().fit(TEXTS, TAGS, ids=[5, 6, 7, 8]).forget(ids=ids)
    assert_same(model, tagger().fit(TEXTS[:2], TAGS[:2]))


def test_forgetting_an_id_that_is_not_held_says_so():
    model = tagger().fit(TEXTS, TAGS, ids=list("abcd")).forget(ids=["c"])
    with pytest.warns(UserWarning, match="1 of the 2 ids to forget were not held: 'c'"):
        model.forget(ids=["c", "d"])
    assert model.state_.n_rows == 2


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([5, None], "ids, row 1: the id is missing"),
        (pd.Series([5, np.nan]), "ids, row 1: the id is missing"),
        (["5", " "], "ids, row 1: the id is missing"),
        ([5, "b"], "ids, row 1: 'b' is not of the type"),
        (["5", "b"], "ids, row 1: the ids mix integers and texts"),
        ([5.5, 6.0], "ids, row 0: an id must be a string or an integer"),
        ([5, 5], "ids, row 1: another row has the same id, 5, but other features"),
        ([5], "X has 2 rows, but ids has 1"),
        ("ab", "ids must be a list"),
        (None, "the model's rows have ids, and these have none"),
    ],
)
def test_bad_ids_are_refused_and_change_nothing(ids, message):
    model = tagger().fit(TEXTS, TAGS, ids=range(4))
    before = model.state_
    for learn in model.update, model.partial_fit:
        with pytest.raises(ValueError, match=message):
            learn(TEXTS[:2], TAGS[:2], ids=ids)
    assert model.state_ is before


def test_either_all_rows_have_ids_or_none():
    plain, keyed = tagger().fit(TEXTS, TAGS), tagger().fit(TEXTS, TAGS, ids=range(4))
    for refused, message in [
        (lambda: plain.update(TEXTS, TAGS, ids=range(4)), "have no ids"),
        (lambda: plain.forget(ids=[1]), "have no ids"),
        (lambda: keyed.forget(TEXTS[:1], TAGS[:1]), "give forget only those"),
        (lambda: keyed.forget(ids=range(4)), "without rows"),
        (lambda: fb.merge([keyed, plain]), "cannot be merged, for their ids"),
        (lambda: fb.merge([keyed, tagger().fit(TEXTS[::-1], TAGS, ids=range(4))]), "same id, 0, but other features"),
        (lambda: fb.GaussianNB().fit([[1], [1]], [0, 1], ids=[3, 3]), "but other classes"),
        (lambda: fb.BinaryRelevance(LogisticRegression()).fit(np.eye(4), TAGS, ids=range(4)), "ids would do nothing"),
    ]:
        with pytest.raises(ValueError, match=message):
            refused()


@pytest.mark.parametrize("blank", [fb.BinaryRelevance(), fb.GaussianNB()], ids=["default", "textbook"])
def test_a_file_holds_the_ids_unless_it_is_plain(blank, tmp_path):
    model = clone(blank).fit(np.eye(4), list("abab"), ids=["secret", "b", "c", "d"])
    for trainable in None, False:
        fb.save(model, tmp_path / "model", trainable=trainable)
        assert (b"secret" in (tmp_path / "model").read_bytes()) == (trainable is None)
        assert_same(fb.load(tmp_path / "model"), model, np.eye(4))


def test_a_new_name_leaves_the_number_of_rows_with_weight():
    model = tagger().fit(TEXTS, TAGS, [1, 1, 1, 0], ids=range(4), label_names={"tea": "oolong"})
    assert model.partial_fit([], [], label_names={"tea": "sencha"}).state_.n_rows == 3


def test_a_row_that_gets_its_first_weight_may_bring_a_new_tag():
    report = tagger().fit(TEXTS, TAGS, [1, 1, 0, 1], ids=range(4)).update(TEXTS, TAGS, ids=range(4)).last_update_
    assert (report["replaced"], report["new_labels"]) == (1, {"tea": "absent_before"})


def test_a_batch_that_brings_nothing_new_keeps_the_estimate():
    texts, tags = ["green tea", "red wine", "black tea"] * 5, [["tea"], ["wine"], ["tea", "strong"]] * 5
    model = fb.TextClassifier(fb.BinaryRelevance()).fit(texts, tags, ids=range(15))
    fitted = model.state_.parameters
    assert model.update(texts[:4], tags[:4], ids=range(4)).state_.parameters is fitted
    weights = [9, 1, 1, 1] + [1] * 11
    model.update(texts[:4], tags[:4], weights[:4], ids=range(4))
    expected = fb.TextClassifier().fit(texts, tags, weights, ids=range(15)).predict_proba(texts)
    np.testing.assert_allclose(model.predict_proba(texts), expected, atol=1e-6)
    model.set_params(estimator__threshold=0.123).update(texts[:4], tags[:4], weights[:4], ids=range(4))
    np.testing.assert_array_equal(model.threshold_, 0.123)
