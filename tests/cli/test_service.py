"""The commands that keep a tagger in service."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastbayes as fb
from fastbayes.cli import main
from tests.support import as_tags, as_texts


@pytest.fixture
def rows(run, corpus):
    """old.csv, new.csv with a tag of its own, and tagger.fbm from the first."""
    tags = as_tags(corpus[1])
    tags = [[tag for tag in row if tag != "tag000" or i >= 450] for i, row in enumerate(tags)]
    table = pd.DataFrame({"id": range(600), "body": as_texts(corpus[0]), "tags": list(map("|".join, tags))})
    table["w"] = 1 + np.arange(600) % 3 / 2
    table[:400].to_csv("old.csv", index=False)
    table[400:].to_csv("new.csv", index=False)
    run("fit old.csv --text body --labels tags --keep id --trainable --set min_precision=0.5 -o tagger.fbm")
    return table.assign(tags=list(map(set, tags)))


def assert_same(path, model, rows):
    saved = fb.load(path)
    assert saved.classes_.tolist() == model.classes_.tolist()
    np.testing.assert_allclose(saved.predict_proba(rows.body), model.predict_proba(rows.body), atol=1e-3)


def test_an_update_is_that_of_python_whatever_its_batches(run, rows, monkeypatch):
    model = fb.load("tagger.fbm").decay(0.9)
    model.partial_fit(rows.body[400:], rows.tags[400:], sample_weight=rows.w[400:], new_labels="from_now")
    monkeypatch.setattr("fastbayes.cli.update.TRAINING_BATCH", (30, 2**26))
    run("update tagger.fbm new.csv --decay 0.9 --new-labels from-now --weight w -o tagger.fbm")
    assert_same("tagger.fbm", model, rows)
    facts = run("inspect tagger.fbm")
    assert "rows       600\n" in facts
    assert f"weight     {360 + rows.w[400:].sum():g}\n" in facts
    assert "promise    precision 0.5: held-out rows have precision 0." in facts
    assert "unknown in earlier rows: 'tag000'" in facts
    run("update tagger.fbm new.csv --forget --weight w -o tagger.fbm")
    assert_same("tagger.fbm", fb.TextClassifier().fit(rows.body[:400], rows.tags[:400], 0.9), rows)


@pytest.mark.parametrize("flags", ["", "--holdout 0.3"])
def test_fit_takes_weights(run, rows, flags):
    run(f"fit old.csv --text body --labels tags --weight w {flags} -o weighted.fbm")
    assert_same("weighted.fbm", fb.TextClassifier().fit(rows.body[:400], rows.tags[:400], rows.w[:400]), rows)
    assert json.loads(run("predict weighted.fbm new.csv").splitlines()[0]).keys() == {"labels", "probabilities"}


def test_a_weight_is_no_feature(run):
    Path("t.csv").write_text("a;w;y\n1;0,5;x\n2;2;z\n")
    run("fit t.csv --labels y --weight w --decimal , --model LocalNB -o local.fbm")
    run("fit t.csv --labels y --weight w --decimal , --model MultinomialNB -o model.fbm")
    model = fb.load("model.fbm")
    assert (model.feature_names_in_.tolist(), model.class_count_.tolist()) == (["a"], [0.5, 2])


@pytest.mark.parametrize(
    ("cell", "message"),
    [("", "is missing"), ("-1", "is '-1'"), ("x", "is 'x'"), ("inf", "is 'inf'"), ('"1,500"', "--decimal")],
)
def test_a_wrong_weight_is_named(run, rows, cell, message):
    Path("t.csv").write_text(f"body,tags,w\nword1,tag001,1\nword2,tag002,{cell}\n")
    before = Path("tagger.fbm").read_bytes()
    error = run("update tagger.fbm t.csv --weight w -o tagger.fbm", fails=True)
    assert "t.csv, line 3: in the weights, 'w'" in error
    assert message in error
    assert Path("tagger.fbm").read_bytes() == before


def test_relabel(run, rows):
    Path("changes.csv").write_text("old,new\ntag001,tag002\ntag002, tag001\ntag003,\ntag004,tag005\n")
    model = fb.load("tagger.fbm").relabel({"tag001": "tag002", "tag002": "tag001", "tag003": None, "tag004": "tag005"})
    run("relabel tagger.fbm changes.csv -o tagger.fbm")
    assert_same("tagger.fbm", model, rows)


def test_relabel_of_numbers_and_of_named_columns(run):
    Path("t.csv").write_text("f,y,a,b\n1,1,1,0\n2,2,0,1\n")
    run("fit t.csv --labels y --trainable -o classes.fbm")
    for changes, classes in ("1,7", [2, 7]), ("1,one\n2,two", ["one", "two"]):
        Path("changes.csv").write_text(f"old,new\n{changes}\n")
        run("relabel classes.fbm changes.csv -o changed.fbm")
        assert fb.load("changed.fbm").classes_.tolist() == classes
    Path("changes.csv").write_text("old,new\na,c\n")
    Path("later.csv").write_text("f,y,c,b\n1,1,1,1\n")
    run("fit t.csv --labels a,b --trainable -o columns.fbm")
    run("relabel columns.fbm changes.csv -o columns.fbm")
    run("update columns.fbm later.csv -o columns.fbm")
    assert fb.load("columns.fbm").classes_.tolist() == ["c", "b"]


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv", "out.parquet"])
def test_review_and_deny_in_every_format(run, rows, output):
    Path("retired.txt").write_text("tag001\r\n\n tag002 \n")
    run(f"predict tagger.fbm new.csv --threshold 0.6 --review-above 0.1 --deny retired.txt -o {output}")
    model = fb.load("tagger.fbm")
    labels, review = model.predict_with_review(rows.body[400:], 0.1, threshold=0.6, allowed=model.classes_[2:])
    if output == "out.csv":
        table = pd.read_csv(output, keep_default_na=False, dtype=str).map(lambda cell: cell.split("|") if cell else [])
    else:
        table = pd.read_json(output, lines=True) if output == "out.jsonl" else pd.read_parquet(output)
    assert list(table) == ["id", "labels", "probabilities", "review", "review_probabilities"]
    assert (list(map(list, table.labels)), list(map(list, table.review))) == (labels, review)
    assert table.review_probabilities.explode().dropna().astype(float).between(0.1, 0.6).all()
    assert any(review)


def test_top_k_with_an_allow_list_a_threshold_and_explanations(run, rows):
    Path("allowed.txt").write_text("tag001\ntag002\n")
    lines = run("predict tagger.fbm new.csv --top-k 3 --allow allowed.txt --explain 2").splitlines()
    found = list(map(json.loads, lines))
    assert all(sorted(row["labels"]) == ["tag001", "tag002"] and len(row["words"]) == 2 for row in found)
    cut = map(json.loads, run("predict tagger.fbm new.csv --top-k 1 --allow allowed.txt --threshold 0.5").splitlines())
    assert [row["labels"] for row in cut] == [row["labels"][: row["probabilities"][0] > 0.5] for row in found]


def test_no_rows_still_have_the_review_columns(run, rows):
    Path("empty.csv").write_text("id,body\n")
    run("predict tagger.fbm empty.csv --review-above 0.01 -o out.csv")
    assert Path("out.csv").read_text() == "labels,probabilities,review,review_probabilities\n"


def test_the_curve(run, rows):
    model = fb.load("tagger.fbm")
    points = json.loads(run("evaluate tagger.fbm new.csv --curve --json"))["curve"]
    thresholds = [point["threshold"] for point in points]
    assert model.threshold_[0] in thresholds
    curve = fb.metrics.threshold_curve(
        rows.tags[400:], model.predict_proba(rows.body[400:]), thresholds, labels=model.classes_
    )
    np.testing.assert_allclose(np.array([list(point.values()) for point in points], float), np.column_stack(curve))
    assert run("evaluate tagger.fbm new.csv --curve").count("the model's threshold") == 1


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        (
            "predict tagger.fbm new.csv --allow f.csv",
            "tag001\nnothing\n",
            "f.csv, line 2: the model has no label 'nothing'",
        ),
        ("predict tagger.fbm new.csv --allow f.csv", "", "no label is left"),
        (
            "predict tagger.fbm new.csv --threshold 0.2 --review-above 0.3",
            "",
            "0.3, which is above the threshold of 0.2",
        ),
        ("predict tagger.fbm new.csv --threshold 2", "", "from 0 to 1, not 2.0"),
        ("update tagger.fbm new.csv --decay 1.5 -o tagger.fbm", "", "not 1.5"),
        ("update tagger.fbm new.csv --decay 0.5 --forget -o tagger.fbm", "", "--decay is for rows that are added"),
        ("update tagger.fbm new.csv --weight nothing -o tagger.fbm", "", "no column 'nothing'"),
        ("relabel tagger.fbm f.csv -o tagger.fbm", "old,new\nnothing,a\n", "line 2: the model has no label 'nothing'"),
        ("relabel tagger.fbm f.csv -o tagger.fbm", "old,new\ntag001,a\ntag001,b\n", "already named on line 2"),
        ("relabel tagger.fbm f.csv -o tagger.fbm", "tag001,a\n", "the columns old and new"),
    ],
)
def test_a_refusal_leaves_the_file(run, rows, line, text, message):
    Path("f.csv").write_text(text)
    before = Path("tagger.fbm").read_bytes()
    assert message in run(line, fails=True)
    assert Path("tagger.fbm").read_bytes() == before


def test_a_model_that_is_not_trainable_says_so(run, rows):
    fb.save(fb.load("tagger.fbm"), "small.fbm", trainable=False)
    Path("changes.csv").write_text("old,new\ntag001,a\n")
    assert "--trainable" in run("relabel small.fbm changes.csv -o small.fbm", fails=True)
    assert "rows       400\n" in run("inspect small.fbm")


def test_a_denied_tag_that_was_dropped_only_warns(run, rows, capfd):
    Path("retired.txt").write_text("dropped\ntag001\n")
    assert main(["predict", "tagger.fbm", "new.csv", "--top-k", "99", "--deny", "retired.txt"]) == 0
    out, err = capfd.readouterr()
    assert "warning: retired.txt names labels that the model does not have: 'dropped'" in err
    assert "tag001" not in out
    with pytest.raises(SystemExit):
        main(["predict", "tagger.fbm", "new.csv", "--allow", ""])


def test_truth_values_stay_when_they_are_swapped(run):
    Path("t.csv").write_text("f,y\n1,True\n2,False\n")
    Path("changes.csv").write_text("old,new\nTrue,False\nFalse,True\n")
    run("fit t.csv --labels y --trainable -o model.fbm")
    run("relabel model.fbm changes.csv -o model.fbm")
    assert fb.load("model.fbm").classes_.dtype == bool


def test_a_tag_that_had_only_a_name_starts_late(run, rows):
    names = {"tag000": "word1 word2", "tag001": "word3", "rowless": "word4"}
    pd.DataFrame(names.items(), columns=["tag", "name"]).to_csv("names.csv", index=False)
    run("fit old.csv --text body --labels tags --label-names names.csv --trainable -o named.fbm")
    run("update named.fbm new.csv --decay 0.5 --new-labels from-now -o named.fbm")
    model = fb.TextClassifier().fit(rows.body[:400], rows.tags[:400], 0.5)
    assert_same(
        "named.fbm", model.partial_fit(rows.body[400:], rows.tags[400:], new_labels="from_now", label_names=names), rows
    )
