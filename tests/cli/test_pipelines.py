"""Texts in tables, from `fit` to `predict`, `update` and `merge`."""

import csv
import json
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import fastbayes as fb
from fastbayes.cli import main
from tests.support import as_tags, as_texts, mixed_table, start_python

FIT = "--text body --labels tags --set n_features=4096 --trainable"


@pytest.fixture
def tickets(run, corpus):
    """tickets.parquet has the first 400 rows, and corrections.csv the others."""
    table = pd.DataFrame({"body": as_texts(corpus[0]), "tags": as_tags(corpus[1])})
    table.insert(0, "id", table.index.map("{:03}".format))
    table[:400].to_parquet("tickets.parquet")
    table[400:].assign(tags=table.tags.map("|".join)).rename(columns=str.title).to_csv("corrections.csv", sep=";")
    run(f"fit tickets.parquet {FIT} -o tagger.fbm")
    return table


def assert_fitted_on(path, table):
    expected = fb.TextClassifier(n_features=4096).fit(table.body, table.tags)
    np.testing.assert_allclose(fb.load(path).predict_proba(table.body), expected.predict_proba(table.body), atol=1e-4)


def test_a_folder_is_tagged_with_its_ids(run, tickets):
    Path("tonight").mkdir()
    tickets[:100].to_parquet("tonight/1.parquet")
    tickets[:0].to_parquet("tonight/2.parquet")
    tickets[100:].drop(columns="tags").to_csv("tonight/10.csv", index=False)
    run("predict tagger.fbm tonight/ --keep id --top-k 5 -o tags.parquet")
    model, written = fb.load("tagger.fbm"), pq.read_table("tags.parquet").to_pydict()
    positions, probabilities = model.predict_top_k(tickets.body)
    expected = {"labels": model.classes_[positions].tolist(), "probabilities": probabilities.tolist()}
    assert written == {"id": tickets.id.tolist(), **expected}
    run("predict tagger.fbm tonight/2.parquet --keep id -o none.csv")
    assert Path("none.csv").read_text() == "id,labels,probabilities\n"


def test_update_merge_and_forget(run, tickets):
    run(f"fit corrections.csv {FIT} -o other.fbm")
    run("merge tagger.fbm other.fbm -o merged.fbm")
    run("update tagger.fbm corrections.csv -o tagger.fbm")
    run(f"fit tickets.parquet corrections.csv {FIT} -o both.fbm")
    for path in "tagger.fbm", "merged.fbm", "both.fbm":
        assert_fitted_on(path, tickets)
    run("update merged.fbm tickets.parquet --forget -o merged.fbm")
    assert_fitted_on("merged.fbm", tickets[400:])
    before = Path("merged.fbm").read_bytes()
    assert "tickets.parquet" in run("update merged.fbm tickets.parquet --forget -o merged.fbm", fails=True)
    assert Path("merged.fbm").read_bytes() == before


def test_what_cannot_be_merged_or_updated_says_why(run, tickets):
    run(f"fit tickets.parquet {FIT} --set ngrams=2 -o pairs.fbm")
    assert "pairs.fbm: models with different settings cannot be merged: ngrams is 1 in one and 2" in run(
        "merge tagger.fbm pairs.fbm -o out.fbm", fails=True
    )
    fb.save(fb.load("tagger.fbm"), "light.fbm", trainable=False)
    for command in "update light.fbm corrections.csv", "merge tagger.fbm light.fbm":
        assert "light.fbm: this model was saved, pickled or sent from another process without its counts" in run(
            f"{command} -o out.fbm", fails=True
        )
    assert "give --text" in run("fit tickets.parquet --labels tags -o out.fbm", fails=True)
    assert "--labels must name" in run("fit tickets.parquet --text body -o out.fbm", fails=True)
    assert not Path("out.fbm").exists()


def test_update_on_sparse_files(run, fitted, corpus):
    run("fit train.svm --trainable --model MultinomialNB -o model.fbm")
    Path("more.svm").write_text("1 0:2\n")
    run("update model.fbm more.svm train.svm -o model.fbm")
    run("update model.fbm train.svm more.svm --forget -o model.fbm")
    expected = fb.BinaryRelevance(fb.MultinomialNB()).fit(*corpus).predict_proba(corpus[0])
    np.testing.assert_allclose(fb.load("model.fbm").predict_proba(corpus[0]), expected, atol=1e-6)


def opened_if_read(pipe):
    try:
        return os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return None


@pytest.mark.subprocess
@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_a_killed_update_leaves_the_old_model(run, tickets):
    before = Path("tagger.fbm").read_bytes()
    os.mkfifo("more.csv")
    process = start_python("-m", "fastbayes", "update", "tagger.fbm", "more.csv", "-o", "tagger.fbm")
    deadline = time.monotonic() + 120
    while (pipe := opened_if_read("more.csv")) is None:  # the command then has the model, and its lock
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.05)
    process.kill()
    process.communicate()
    os.close(pipe)
    assert Path("tagger.fbm").read_bytes() == before


def test_kept_cells_are_exact_but_no_formula_in_csv(run, tickets):
    notes = ["=1+1", "@cmd", "-5", "-x", 'a,"b"\nc', "\x1b[2J\\", "007", None]
    kept = {
        "=note": notes,
        "number": [-1.5, np.nan] * 4,
        "list": [[1], None] * 4,
        "day": pd.Timestamp("2026-01-02").date(),
    }
    pd.DataFrame({"body": None, **kept}).to_parquet("new.parquet")
    for name in "out.parquet", "out.csv":
        run(f"predict tagger.fbm new.parquet --keep =note --keep number,list,day -o {name}")
    assert pq.read_table("out.parquet", columns=list(kept)).equals(pq.read_table("new.parquet", columns=list(kept)))
    with Path("out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert [row[0] for row in [header, *rows]] == ["'=note", "'=1+1", "'@cmd", "-5", "'-x", *notes[4:7], ""]
    assert [row[1:4] for row in rows[:2]] == [["-1.5", "[1]", "2026-01-02"], ["", "", "2026-01-02"]]
    out = run("predict tagger.fbm new.parquet --keep =note,number")
    assert "\x1b" not in out
    assert [list(json.loads(line).values())[:2] for line in out.splitlines()] == list(
        map(list, zip(notes, [-1.5, None] * 4, strict=True))
    )


def test_a_kept_column_is_not_made_to_fit(run, tickets):
    pd.DataFrame({"id": [7], "body": ["a"], "labels": ["b"]}).to_parquet("numbers.parquet")
    assert "'id' is int64 in the first" in run(
        "predict tagger.fbm numbers.parquet tickets.parquet --keep id -o o.parquet", fails=True
    )
    assert "has a column of that name" in run("predict tagger.fbm numbers.parquet --keep labels", fails=True)


def test_a_remembered_column_that_the_input_lacks_is_missed_aloud(run, tickets, capfd):
    run(f"fit tickets.parquet {FIT} --keep id -o keeps.fbm")
    tickets[["body"]].to_parquet("bare.parquet")
    for name, is_missed in ("tickets", False), ("bare", True):
        assert main(["predict", "keeps.fbm", f"{name}.parquet", "-o", "out.csv"]) == 0
        assert ("warning: the model keeps 'id'" in capfd.readouterr().err) == is_missed


def test_a_model_from_python_needs_a_named_column(run, tickets):
    fb.save(fb.TextClassifier(n_features=4096).fit(tickets.body, tickets.tags), "named.fbm")
    fb.save(fb.TextClassifier(n_features=4096).fit(list(tickets.body), tickets.tags), "unnamed.fbm")
    assert "--text must name one of 'id', 'body'" in run("predict unnamed.fbm tickets.parquet", fails=True)
    Path("lines.txt").write_text("\n".join(tickets.body[:400]))
    expected = run("predict named.fbm tickets.parquet")
    assert expected == run("predict unnamed.fbm tickets.parquet --text body") == run("predict unnamed.fbm lines.txt")


def test_tags_that_show_only_in_a_later_file(run, write):
    write("body,tags\nrye bread,bread\nsteak,meat\n", "a.csv")
    write("body,tags\nsteak sandwich,meat|bread\n", "b.csv")
    run(f"fit a.csv b.csv {FIT} -o tags.fbm")
    run("update tags.fbm a.csv -o tags.fbm")
    run(f"fit a.csv {FIT} -o classes.fbm")
    write("body,tags\nsandwich,bread;meat\n", "c.csv")
    assert "--tag-separator ';'" in run("update tags.fbm c.csv -o x.fbm", fails=True)
    assert [fb.load(name).target_type_ for name in ("tags.fbm", "classes.fbm")] == ["tags", "single"]
    assert "b.csv, line 2: the column 'tags' is 'meat|bread'" in run("update classes.fbm b.csv -o x.fbm", fails=True)
    assert json.loads(run("evaluate classes.fbm a.csv --json"))["accuracy"] == 1


@pytest.mark.parametrize("tag", ["[urgent]", "2.0"])
def test_a_known_tag_stays_itself_in_a_small_file(run, write, tag):
    run(f"fit {FIT} -o tags.fbm", write(f"body,tags\nrye,{tag}|bread\nsteak,meat\n", "a.csv"))
    run("update tags.fbm -o tags.fbm", write(f"body,tags\nnow,{tag}\nlater,\n", "b.csv"))
    assert fb.load("tags.fbm").classes_.tolist() == [tag, "bread", "meat"]


@pytest.mark.parametrize("labels", [["kind"], ["a", "b"]])
def test_a_table_of_features(run, labels):
    table, y = mixed_table()
    table["doors"] = table.doors.astype(float)
    Y = pd.DataFrame({"kind": y, "a": y > 0, "b": y == 1})[labels]
    whole = pd.concat([table, Y], axis=1).assign(id=range(300))
    whole.to_csv("table.csv", sep=";", decimal=",")
    whole[whole.columns[::-1]].assign(more="x").to_parquet("table.parquet")
    run("fit table.csv --model MixedNB --keep id -o model.fbm --labels", *labels)
    expected = fb.BinaryRelevance(fb.MixedNB()).fit(table, Y.squeeze()).predict_top_k(table, 2)[1]
    for name in "table.csv", "table.parquet":
        rows = list(map(json.loads, run(f"predict model.fbm {name} --top-k 2").splitlines()))
        np.testing.assert_allclose([row["probabilities"] for row in rows], expected, atol=1e-6)
        assert [int(row["id"]) for row in rows] == list(range(300))
        assert (
            json.loads(run(f"evaluate model.fbm {name} --json --labels", *map(str.upper, labels[::-1])))["exact_match"]
            > 0.6
        )


def test_cooking(run, data_folder):
    lines = (data_folder / "cooking" / "cooking.stackexchange.txt").read_text("utf-8").splitlines(keepends=True)
    Path("train.txt").write_text("".join(lines[:12404]), "utf-8")
    Path("test.txt").write_text("".join(lines[12404:]), "utf-8")
    train = fb.read("train.txt")
    table = pd.DataFrame({"body": train.X, "tags": train.Y})
    table[:12000].to_parquet("tickets.parquet")
    table[12000:].to_csv("corrections.csv")
    run("fit train.txt -o whole.fbm")
    run("fit tickets.parquet --text body --labels tags --trainable -o grown.fbm")
    run("update grown.fbm corrections.csv -o grown.fbm")
    for name in "whole.fbm", "grown.fbm":
        assert json.loads(run(f"evaluate {name} test.txt --json"))["precision_at_1"] >= 0.72
    assert "'body'" in run("inspect grown.fbm")


def test_update_says_how_many_rows_it_added_or_forgot(run, tickets, capfd):
    for flags, summary in ([], "200 added"), (["--forget"], "rows forgotten"):
        assert main(["update", "tagger.fbm", "corrections.csv", *flags, "-o", "tagger.fbm"]) == 0
        assert summary in capfd.readouterr().err
