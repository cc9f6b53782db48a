"""A default `TextClassifier` reads the right column, and finds its words."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fastbayes as fb

TABLE = pd.DataFrame({"title": ["steak", "rye"], "body": ["knead rye dough", "sear steak"]})
CLASSES = ["bread", "meat"]


@pytest.mark.parametrize(
    ("texts", "queries"),
    [
        (["in C", "in C#", "in C++", "in R"], ["C", "c#?", "C++!", "R"]),
        (["so 😀", "so 😡"], ["😀😀", "😡"]),
        (["ฉันชอบกินข้าวผัด", "รถยนต์วิ่งเร็วมาก"], ["วันนี้กินข้าว", "ซื้อรถยนต์ใหม่"]),
        (["ຂ້ອຍມັກກິນເຂົ້າ", "ລົດແລ່ນໄວຫຼາຍ"], ["ກິນເຂົ້າແລ້ວ", "ຊື້ລົດໃໝ່"]),
        (["ខ្ញុំចូលចិត្តញ៉ាំបាយ", "ឡានបើកលឿនណាស់"], ["ញ៉ាំបាយហើយ", "ទិញឡានថ្មី"]),
        (["東京", "京東"], ["東京へ", "京東へ"]),
        (["\u0131ş\u0131k", "İzmir", "gece"], ["IŞIK", "İZMİR".lower(), "GECE"]),
    ],
)
def test_words_of_every_kind_are_told_apart(texts, queries):
    rows = [f"{text} {filler}" for filler in ("one", "two", "three", "four") for text in texts]
    tagger = fb.TextClassifier().fit(rows, [*range(len(texts))] * 4)
    assert tagger.predict(queries).tolist() == [*range(len(texts))]


def test_the_hasher_keeps_its_columns():
    assert fb.TextHasher().transform(["C and R"]).nnz == 1


def test_fold_accents(run, write):
    run("fit --text body --labels kind --set fold_accents=true -o m", write("body,kind\nthé,b\ncrème,a\n", "a.csv"))
    assert fb.load("m").predict(["the", "creme"]).tolist() == ["b", "a"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas])
def test_columns_go_by_name(frame):
    tagger = fb.TextClassifier().fit(frame(TABLE[["body"]]), CLASSES)
    assert tagger.predict(frame(TABLE)).tolist() == CLASSES
    with pytest.raises(ValueError, match="lacks the text columns 'body'"):
        tagger.predict(frame(TABLE[["title"]]))
    with pytest.raises(ValueError, match="lacks the columns 'title'"):
        fb.TextClassifier().fit(frame(TABLE), CLASSES).partial_fit(frame(TABLE[["body"]]), CLASSES)
    with pytest.raises(ValueError, match="'body', and another those in 'title'"):
        fb.merge([tagger, fb.TextClassifier().fit(frame(TABLE[["title"]]), CLASSES)])
    with pytest.raises(ValueError, match="give the one column"):
        fb.TextClassifier().fit(TABLE["body"].tolist(), CLASSES).predict(frame(TABLE))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_column_of_lists_is_not_passed_over(frame):
    X = frame({"body": ["a", "a"], "words": [["green", "tea"], ["rye"]]})
    assert fb.TextClassifier().fit(X, CLASSES).predict(X).tolist() == CLASSES


def test_a_lone_surrogate_parts_words():
    tagger = fb.TextClassifier().fit(TABLE["body"].tolist(), [["bread"], ["meat"]])
    for others in [], ["steak"] * 9:
        found = tagger.predict_top_k(["rye\ud83ddough", *others])
        np.testing.assert_equal(found, tagger.predict_top_k(["rye dough", *others]))


def test_a_fit_of_empty_texts_is_refused(run, write):
    for model in None, fb.LabelPowerset(), fb.MultinomialNB(), fb.BayesDecision(fb.MultinomialNB()):
        with pytest.raises(ValueError, match="no text has a word"):
            fb.TextClassifier(model).fit(["", None], CLASSES)
    assert "no text has a word" in run(
        "fit --text body --labels y -o m", write("body,y\n,a\n,b\n", "a.csv"), fails=True
    )


@pytest.mark.parametrize("blank", [fb.BinaryRelevance(), fb.CircularChain(), fb.LabelPowerset()], ids=repr)
def test_an_argument_of_the_default_estimator_can_be_set(blank):
    assert blank.set_params(estimator__power=0.2).estimator.power == 0.2
