"""A label's name counts as one more text with that label, exactly once."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastbayes as fb
from fastbayes._inputs.schema import Schema

TEXTS = ["knead the dough", "sear the steak", "rye loaf", "grill the ribs", "sticky dough", "tough steak"]
TAGS = [["b"], ["m"], ["b"], ["m", "g"], ["b"], ["m"]]
NAMES = {"b": "bread baking", "t": "green tea"}
QUERIES = ["bitter green tea", "baking a loaf"]


def assert_has(model, texts, tags, names):
    expected = fb.TextClassifier().fit(texts, tags, label_names=names)
    assert model.label_names_ == names
    assert model._state.summary().statistics.total_weight == len(texts) + len(names)
    np.testing.assert_allclose(model.predict_proba(QUERIES), expected.predict_proba(QUERIES), atol=1e-5)


def named(rows=slice(None)):
    return fb.TextClassifier().fit(TEXTS[rows], TAGS[rows], label_names=NAMES)


def test_a_named_tag_without_rows_can_be_predicted():
    model = named()
    assert_has(model, TEXTS, TAGS, NAMES)
    assert model.classes_[model.predict_top_k(QUERIES, 1)[0][:, 0]].tolist() == ["t", "b"]


@pytest.mark.parametrize("wrapper", [fb.BinaryRelevance, fb.CircularChain, fb.LabelPowerset])
def test_a_name_is_counted_as_one_more_row(wrapper):
    model = fb.TextClassifier(wrapper(calibrate=False))
    expected = model.fit([*TEXTS, *NAMES.values()], [*TAGS, *([tag] for tag in NAMES)]).predict_proba(QUERIES)
    np.testing.assert_allclose(model.fit(TEXTS, TAGS, label_names=NAMES).predict_proba(QUERIES), expected, atol=1e-6)
    calibrated = fb.TextClassifier(wrapper()).fit(TEXTS, TAGS, label_names=NAMES)
    assert len(calibrated._state.summary().sample.hashes) == len(TEXTS)
    assert calibrated.predict_proba(QUERIES)[:, -1].argmax() == 0


def test_forget_still_knows_its_rows():
    with pytest.raises(ValueError, match="has not learned this row"):
        named().forget(["green tea"], [["t"]])
    with pytest.raises(ValueError, match="without rows"):
        named().forget(TEXTS, TAGS)


def test_names_survive_and_are_never_counted_twice(tmp_path):
    fb.save(named(slice(2)), tmp_path / "model.fbm", trainable=True)
    parts = [
        fb.load(tmp_path / "model.fbm"),
        pickle.loads(pickle.dumps(named(slice(2, 4)).set_params(trainable=True))),
        named(slice(4, 6)),
    ]
    model = fb.merge(parts)
    assert_has(model, TEXTS, TAGS, NAMES)
    assert_has(parts[0], TEXTS[:2], TAGS[:2], NAMES)
    assert_has(model.forget(TEXTS[:3], TAGS[:3]), TEXTS[3:], TAGS[3:], NAMES)
    assert_has(model.partial_fit(TEXTS[:3], TAGS[:3], label_names=NAMES), TEXTS, TAGS, NAMES)
    assert_has(model.partial_fit([], [], label_names={"t": "tea"}), TEXTS, TAGS, NAMES | {"t": "tea"})
    assert_has(model.fit(TEXTS, TAGS), TEXTS, TAGS, {})


def test_two_names_of_one_tag_cannot_be_merged():
    with pytest.raises(ValueError, match="'t' is named 'green tea' in one model and 'tea' in another"):
        fb.merge([named(), fb.TextClassifier().fit(TEXTS, TAGS, label_names={"t": "tea"})])


def test_classes_and_columns_of_a_matrix_can_be_named():
    model = fb.TextClassifier(fb.MultinomialNB(alpha=1e-7)).fit(TEXTS, [0, 1] * 3, label_names={2: "green tea"})
    assert model.predict(QUERIES[:1]).tolist() == [2]
    Y = pd.DataFrame({"b": [1, 0] * 3, "m": [0, 1] * 3, "t": 0})
    assert fb.TextClassifier().fit(TEXTS, Y, label_names=NAMES).predict_top_k(QUERIES, 1)[0].tolist() == [[2], [0]]
    with pytest.raises(ValueError, match="'x', for which the 0/1 matrix has no column"):
        fb.TextClassifier().fit(TEXTS, Y, label_names={"x": "other"})


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["b"], "must be {label: name}"),
        ({"b": " "}, "the name of 'b'"),
        ({"b": None}, "the name of 'b'"),
        ({3: "x y"}, "has 3, but"),
    ],
)
def test_bad_names_change_nothing(names, message):
    model = named()
    with pytest.raises(ValueError, match=message):
        model.partial_fit(TEXTS, TAGS, label_names=names)
    assert_has(model, TEXTS, TAGS, NAMES)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_model_without_roles_joins_its_columns(frame):
    """Earlier releases stored such models."""
    bodies = ["well", None, "dark", "hot", "wet", "dry"]
    texts = [f"{title} {body or ''}" for title, body in zip(TEXTS, bodies, strict=True)]
    model = fb.TextClassifier(ngrams=2).fit(texts, TAGS)
    model._state = replace(model.state_, schema=Schema(text=("title", "body")))
    records = frame({"body": bodies, "id": TEXTS, "title": TEXTS})
    np.testing.assert_array_equal(model.predict_proba(records), model.predict_proba(texts))
    expected = fb.TextClassifier(ngrams=2).fit(texts * 2, TAGS * 2).predict_proba(texts)
    np.testing.assert_allclose(model.update(records, TAGS).predict_proba(records), expected, atol=1e-5)
    with pytest.raises(ValueError, match="lacks the text columns 'body'"):
        model.predict(frame({"title": TEXTS, "text": bodies}))
    with pytest.raises(ValueError, match="'joined text' in one model"):
        fb.merge([model, fb.TextClassifier(ngrams=2).fit(frame({"title": TEXTS, "body": bodies}), TAGS)])


def test_a_doubtful_dataframe_does_not_pass_unnoticed():
    frame = pd.DataFrame({"title": TEXTS, "body": TEXTS})
    with pytest.raises(ValueError, match="lacks the columns 'title'"):
        fb.TextClassifier().fit(frame, TAGS).predict(frame[["body"]])
    model = fb.TextClassifier().partial_fit(frame.assign(body=np.nan), TAGS).partial_fit(frame, TAGS)
    assert model.state_.roles["body"] == "text"
    with pytest.raises(ValueError, match="must have named columns"):
        fb.TextClassifier().fit(frame.set_axis([0, 1], axis=1), TAGS)
