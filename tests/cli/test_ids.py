"""`--id` and `--time`, against one `fit` in Python on the rows that remain."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastbayes as fb
from fastbayes.cli import main
from fastbayes.cli.holdout import is_held_out
from tests.support import as_tags, as_texts

FIT = "--id id --time day --text body --labels tags -o tagger.fbm"


@pytest.fixture
def table(run, corpus):
    """600 rows in 20 days, out of order. tagger.fbm has the 400 of old.parquet."""
    days = pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(600) * 7 % 20, "D")
    table = pd.DataFrame({"id": range(600), "day": days, "body": as_texts(corpus[0]), "tags": as_tags(corpus[1])})
    table[:400].to_parquet("old.parquet")
    run(f"fit old.parquet {FIT}")
    return table


@pytest.fixture
def said(capfd):
    """Run a command, and return its standard error."""

    def said(line):
        code = main(line.split())
        err = capfd.readouterr().err
        assert code == 0, err
        return err

    return said


@pytest.fixture
def small_batches(monkeypatch):
    for command in "fit", "update", "tuning":
        monkeypatch.setattr(f"fastbayes.cli.{command}.TRAINING_BATCH", (70, 2**26))


def to_csv(table, path):
    table.assign(tags=table.tags.map("|".join)).to_csv(path, index=False)


def learned(rows):
    times = rows.day if "day" in rows else None
    return fb.TextClassifier().fit(rows.body, list(map(set, rows.tags)), ids=rows.id, times=times)


def assert_holds(rows, path="tagger.fbm"):
    saved, expected = fb.load(path), learned(rows)
    assert saved.state_.n_rows == len(rows)
    assert saved.classes_.tolist() == expected.classes_.tolist()
    np.testing.assert_allclose(saved.predict_proba(rows.body), expected.predict_proba(rows.body), atol=1e-3)


def test_a_taggers_life(run, said, table, small_batches):
    assert_holds(table[:400])
    assert not hasattr(fb.load("tagger.fbm"), "last_update_")
    table["tags"] = [table.tags[row + 50] + ["tag001"] if row < 10 else table.tags[row] for row in range(600)]
    today = pd.concat([table[:15], table[400:]])
    to_csv(today, "today.csv")  # the numbers of Parquet are strings here
    expected = fb.load("tagger.fbm").update(today.body, today.tags, ids=today.id, times=today.day).last_update_
    message = said("update tagger.fbm today.csv -o tagger.fbm")
    assert "200 added, 10 replaced, 5 unchanged" in message
    assert f"precision {expected['precision']:.3f} and recall {expected['recall']:.3f}" in message
    assert_holds(table)
    facts = run("inspect tagger.fbm")
    for fact in "ids in     'id'", "times in   'day'", "with their ids and times", "200 added, 10 replaced":
        assert fact in facts
    run("strip tagger.fbm -o plain.fbm")
    assert "no training rows\n" in run("inspect plain.fbm")

    assert "0 added, 0 replaced, 215 unchanged" in said("update tagger.fbm today.csv -o tagger.fbm")
    assert_holds(table)

    Path("erased.csv").write_text("id\n" + "".join(f"{row}\n" for row in [*range(500, 600), 500, 7000, 9999]))
    for n_forgotten in 100, 0:
        message = said("update tagger.fbm erased.csv --forget -o tagger.fbm")
        assert f": {n_forgotten} rows forgotten" in message
        assert f"{102 - n_forgotten} of the 102 ids to forget were not held" in message
    assert_holds(table[:500])

    table[["body", "id"]][:50].to_parquet("tonight.parquet")
    run("predict tagger.fbm tonight.parquet --at-least 1 -o tags.parquet")
    tagged = pd.read_parquet("tags.parquet")
    assert list(tagged) == ["id", "labels", "probabilities"]
    assert tagged.id.tolist() == list(range(50))
    assert tagged.labels.map(len).min() >= 1


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.csv", "ID\n3\n4\n", ""),
        ("a.csv", "id\r\n3\r\n\r\n 4 \r\n\r\n", ""),
        ("a.csv", "id,\n3,\n4,\n", ""),
        ("a.csv", "why, id\nasked, 3\nasked, 4\n", ""),
        ("a.txt", "id\n3\n4\n", ""),
        ("a.csv", "3\n4\n", "--columns id"),
        ("a.csv", "ticket;why\n3;asked\n4;\n", "--id ticket"),
        ("a.csv", 'body,id,tags,day\n"edited, since",3,other,yesterday\n,4,,\n', "--text body --time day"),
        ("a.jsonl", '{"id": 3}\n{"id": 4}\n', ""),
    ],
)
def test_only_ids_are_read_to_forget(run, table, name, content, flags):
    Path(name).write_text(content)
    run(f"update tagger.fbm {name} --forget {flags} -o tagger.fbm")
    assert_holds(table[:400].drop([3, 4]))
    assert fb.load("tagger.fbm").state_.schema.id == "id"


@pytest.mark.parametrize("flags", ["", "--forget"])
def test_a_day_without_rows(run, table, flags):
    to_csv(table[:0], "none.csv")
    run(f"update tagger.fbm none.csv {flags} -o tagger.fbm")
    assert_holds(table[:400])


def test_ids_survive_merge_relabel_and_decay(run, table):
    later = table[300:].assign(day=table.day + pd.Timedelta(days=30), tags=[["late"]] * 300)
    later.to_parquet("later.parquet")
    run(f"fit later.parquet {FIT.replace('tagger', 'later')}")
    run("merge later.fbm tagger.fbm -o tagger.fbm")
    Path("changes.csv").write_text("old,new\nlate,renamed\n")
    run("relabel tagger.fbm changes.csv -o tagger.fbm")
    Path("erased.csv").write_text("id\n0\n599\n")
    run("update tagger.fbm erased.csv --forget -o tagger.fbm")
    assert_holds(pd.concat([table[1:300], later.assign(tags=[["renamed"]] * 300)[:-1]]))
    table[:1].to_parquet("one.parquet")
    run("update tagger.fbm one.parquet --decay 0.5 -o tagger.fbm")
    assert fb.load("tagger.fbm").state_.summary().statistics.total_weight == pytest.approx(300)


def test_ids_with_names_and_weights(run, table):
    rows = table.assign(w=1.0 + table.id % 3)
    rows.to_parquet("all.parquet")
    Path("names.csv").write_text("tag,name\ntag001,green tea\n")
    run(f"fit all.parquet {FIT} --weight w --label-names names.csv --holdout 0.2")
    keys = {"ids": rows.id, "times": rows.day, "label_names": {"tag001": "green tea"}}
    expected = fb.TextClassifier().fit(rows.body, rows.tags, rows.w, **keys).predict_proba(rows.body)
    np.testing.assert_allclose(fb.load("tagger.fbm").predict_proba(rows.body), expected, atol=1e-3)


def test_a_broken_promise_is_a_warning(run, said, table):
    run(f"fit old.parquet {FIT} --set min_precision=0.4")
    to_csv(table[400:].assign(tags=[["tag039"]] * 200), "drifted.csv")
    assert "warning: min_precision=0.4 was not kept" in said("update tagger.fbm drifted.csv -q -o tagger.fbm")


def test_times_without_ids(run, table, small_batches):
    run(f"fit old.parquet {FIT.removeprefix('--id id')} --trainable")
    to_csv(table[400:], "new.csv")
    to_csv(table[:100], "wrong.csv")
    run("update tagger.fbm new.csv -o tagger.fbm")
    run("update tagger.fbm wrong.csv --forget -o tagger.fbm")
    rows = table[100:]
    expected = fb.TextClassifier().fit(rows.body, rows.tags, times=rows.day).predict_proba(rows.body)
    np.testing.assert_allclose(fb.load("tagger.fbm").predict_proba(rows.body), expected, atol=1e-3)


def test_predict_keeps_the_id_if_there_is_one(run, table):
    def columns(given, flags=""):
        table[given][:1].to_csv("one.csv", index=False)
        return list(json.loads(run(f"predict tagger.fbm one.csv {flags}")))[:-2]

    assert columns(["body"]) == []
    assert columns(["day", "body", "id"]) == ["id"]
    assert columns(["day", "body", "id"], "--keep day") == ["id", "day"]
    assert columns(["day", "body", "id"], "--keep day,ID") == ["day", "ID"]


def test_ids_and_times_are_no_features(run):
    Path("t.csv").write_text("id,x,when,y\n007,1,2020,a\n7,2,2021,b\n8,5,2022,a\n8,3,2023,b\n")
    run("fit t.csv --labels y --id id --time when --model MultinomialNB -o model.fbm")
    model = fb.load("model.fbm")
    assert (model.feature_names_in_.tolist(), model.feature_count_.ravel().tolist()) == (["x"], [1, 5])
    Path("new.csv").write_text("x,id\n1,007\n")
    assert json.loads(run("predict model.fbm new.csv"))["id"] == "007"
    Path("erased.csv").write_text("id\n7\n")
    run("update model.fbm erased.csv --forget -o model.fbm")
    assert fb.load("model.fbm").feature_count_.ravel().tolist() == [1, 3]


def test_a_model_from_python_is_told_its_columns_once(run, table):
    fb.save(learned(table[:400]), "tagger.fbm")
    to_csv(table[400:], "new.csv")
    command = "update tagger.fbm new.csv --text body --labels tags -o tagger.fbm"
    assert "name their column with --id" in run(command, fails=True)
    assert "name their column with --time" in run(f"{command} --id id", fails=True)
    run(f"{command} --id id --time day")
    run(command)
    assert_holds(table)


@pytest.mark.parametrize(
    ("lines", "flags", "message"),
    [
        ("1,2026-02-01,a,x|y\n,2026-02-01,b,x\n", "", "bad.csv, line 3: in the ids"),
        ("1,2026-02-01,a,x|y\n,2026-02-01,b,x\n", "--forget", "bad.csv, line 3: in the ids"),
        ("1,2026-02-01,a,x|y\n2,,b,x\n", "", "bad.csv, line 3: in the times"),
        ("1,2026-02-01,a,x|y\n2,02/03/2026,b,x\n", "", "bad.csv, line 3: in the times"),
        ("9,2026-02-01,aa,x|y\n9,2026-02-01,bb,x\n", "", "bad.csv, line 3: in the ids, another row has the same"),
        ("1,,,\nk9,,,\n", "--forget", "bad.csv, line 3: in the ids, the ids mix integers and texts"),
        (
            "".join(f"{row % 100},2026-02-01,w{row}w,x|y\n" for row in range(101)),  # in two batches
            "",
            "bad.csv, line 102: in the ids",
        ),
        ("1,2026-02-01,a,x|y\n", "--id key", "there is no column 'key' (--id)"),
    ],
    ids=[
        "no id",
        "no id to forget",
        "no time",
        "ambiguous time",
        "two texts",
        "mixed",
        "two texts, apart",
        "no column",
    ],
)
def test_a_refusal_leaves_the_file(run, table, small_batches, lines, flags, message):
    before = Path("tagger.fbm").read_bytes()
    Path("bad.csv").write_text("id,day,body,tags\n" + lines)
    commands = [f"update tagger.fbm bad.csv {flags} -o tagger.fbm"]
    if not flags:
        commands += [f"fit bad.csv {FIT} {more}" for more in ("", "--holdout 0.5")]
    for command in commands:
        error = run(command, fails=True)
        assert "bad.csv" in error
        assert message in error
        assert Path("tagger.fbm").read_bytes() == before


@pytest.mark.parametrize(("ids", "line"), [(("1.0", "2.0"), 2), (("1", "1.23457E+15"), 3)])
def test_ids_that_were_written_as_floats(run, ids, line):
    def write(*ids):
        Path("t.csv").write_text("id,body,tags\n" + "".join(f"{key},some words,x|y\n" for key in ids))

    fit = "fit t.csv --id id --text body --labels tags -o model.fbm"
    write("1", "2", "3")
    run(fit)
    write(*ids)
    for command in fit, "update model.fbm t.csv -o model.fbm", "update model.fbm t.csv --forget -o model.fbm":
        assert f"t.csv, line {line}: in the ids, '{ids[line - 2]}' is a number that" in run(command, fails=True)

    write("1.0", "1.1", "2.0")  # versions
    run(fit)
    write("2.0")
    run("update model.fbm t.csv --forget -o model.fbm")
    assert fb.load("model.fbm").state_.n_rows == 2


def test_an_empty_cell_in_a_list_of_ids(run, table):
    Path("erased.csv").write_text('id\n3\n""\n')
    assert "line 3: in the ids, the id is missing" in run("update tagger.fbm erased.csv --forget -o x.fbm", fails=True)


def test_keys_that_do_not_suit(run, table):
    Path("train.svm").write_text("0 1:1\n")
    assert "only for tables" in run("fit train.svm --format svmlight --id id -o other.fbm", fails=True)
    assert "both a label and the --id" in run("fit old.parquet --text body --labels id --id id -o x.fbm", fails=True)
    assert "--id" in run(f"fit old.parquet {FIT} --model LocalNB", fails=True)
    run("fit old.parquet --text body --labels tags --trainable -o plain.fbm")
    assert "its rows have no ids" in run("update plain.fbm old.parquet --id id -o plain.fbm", fails=True)
    assert "its rows have no times" in run("update plain.fbm old.parquet --time day -o plain.fbm", fails=True)
    Path("mixed.jsonl").write_text('{"id": 3, "body": "a", "tags": ["x"]}\n{"id": "b", "body": "b", "tags": ["y"]}\n')
    assert "line 2: in the ids" in run("fit mixed.jsonl --id id --text body --labels tags -o x.fbm", fails=True)


def test_a_correction_without_ids_is_reported(run, said, table):
    run("fit old.parquet --text body --labels tags --trainable -o plain.fbm")
    to_csv(table[:3].assign(tags=[["tag001", "tag002", "tag039"]] * 3), "corrections.csv")
    message = said("update plain.fbm corrections.csv -q -o plain.fbm")
    assert message.count("warning") == 1
    assert "3 rows" in message
    assert "--id" in message


@pytest.mark.parametrize("as_lists", [False, True])
def test_a_line_for_each_text_and_tag(run, table, small_batches, as_lists):
    table = table[table.tags.map(len) > 0].drop(columns="day")
    lines = table.explode("tags").sample(frac=1, random_state=0)
    (lines.assign(tags=[[tag] for tag in lines.tags]) if as_lists else lines).to_parquet("lines.parquet")
    command = "fit lines.parquet --text body --labels tags -o lines.fbm"
    assert "give --id" in run(command, fails=True)
    assert not Path("lines.fbm").exists()
    run(f"{command} --id id")
    assert_holds(table, "lines.fbm")
    run("update lines.fbm lines.parquet -o lines.fbm")
    assert_holds(table, "lines.fbm")
    run(f"{command} --id body")
    assert fb.load("lines.fbm").state_.n_rows == table.body.nunique()

    run("fit old.parquet --text body --labels tags --trainable -o plain.fbm")
    assert "with --id" in run("update plain.fbm lines.parquet -o plain.fbm", fails=True)
    run("fit lines.parquet --text body --labels tags --set target_type=single -o classes.fbm")


def test_copies_that_come_by_chance_are_learned(run, table):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"body": np.tile(table.body, 2), "y": rng.choice(["ham", "spam"], 1200)})
    rows.to_csv("noisy.csv", index=False)
    run("fit noisy.csv --text body --labels y -o model.fbm")
    rows.assign(id=range(1200)).to_csv("noisy.csv", index=False)
    run("fit noisy.csv noisy.csv --id id --text body --labels y -o model.fbm")
    state = fb.load("model.fbm").state_
    assert (state.target.kind, state.n_rows) == ("single", 1200)


def held_out_figures(message):
    lines = message[message.index("held-out rows") :].splitlines()[1:3]
    return [float(line.split()[1]) for line in lines]


def precision_at_1(model, rows):
    best = model.classes_[model.predict_top_k(rows.body, 1)[0][:, 0]]
    return np.mean([tag in tags for tag, tags in zip(best, rows.tags, strict=True)])


@pytest.mark.parametrize("has_ids", [True, False])
def test_holdout_takes_the_newest_rows(said, table, small_batches, has_ids):
    table = table[table.tags.map(len) > 0]
    is_new = table.day >= table.day.sort_values().iloc[-int(np.ceil(0.22 * len(table)))]
    old, new = table[~is_new], table[is_new]
    drafts = new.assign(day=table.day.min())  # to learn these would be to know the answers
    lines = pd.concat([drafts, table]).explode("tags") if has_ids else table
    lines.to_parquet("all.parquet")
    message = said(f"fit all.parquet {FIT if has_ids else FIT.removeprefix('--id id')} --trainable --holdout 0.22")
    expected = fb.TextClassifier().fit(old.body, old.tags, times=old.day)
    assert "held-out rows, the newest" in message
    assert held_out_figures(message) == pytest.approx([len(new), precision_at_1(expected, new)], abs=1e-4)
    assert fb.load("tagger.fbm").state_.n_rows == len(table)


def test_holdout_with_ids_keeps_copies_together(said, table):
    table.to_parquet("once.parquet")
    table.assign(id=table.id + 600).to_parquet("again.parquet")
    flags = "--text body --labels tags --holdout 0.3 -o measured.fbm"
    n_rows, precision = held_out_figures(said(f"fit once.parquet {flags}"))
    assert held_out_figures(said(f"fit once.parquet once.parquet --id id {flags}")) == [n_rows, precision]
    twice = held_out_figures(said(f"fit once.parquet again.parquet --id id {flags}"))
    assert twice == pytest.approx([2 * n_rows, precision], abs=0.06)


def test_rows_of_one_time_stay_together_unless_they_are_most():
    hashes = np.arange(10, dtype=np.uint64)[::-1]

    def held(times):
        return np.flatnonzero(is_held_out(hashes, 0.2, np.array(times, float))).tolist()

    assert held(range(10)) == [8, 9]
    assert held([9, 5, 5, 5, 5, 5, 1, 1, 1, 1]) == [0, 1, 2, 3, 4, 5]
    assert held([9, 5, 5, 5, 5, 5, 5, 1, 1, 1]) == [0, 6]
    assert held([5] * 10) == [8, 9]


def test_tune_judges_the_newest_rows_that_holdout_leaves(said, table, small_batches):
    table = table.assign(tags=[tags or ["none"] for tags in table.tags])
    pd.concat([table.assign(day=table.day.min()), table]).explode("tags").to_parquet("all.parquet")
    message = said(f"fit all.parquet {FIT} --tune --holdout 0.25 --set subwords=None --set ngrams=1")
    assert "tuning on 450 rows, of which 90 are judged" in message
    old, judged = table[table.day < "2026-01-13"], table[table.day.between("2026-01-13", "2026-01-15")]
    expected = precision_at_1(fb.TextClassifier(tokens="words").fit(old.body, old.tags, times=old.day), judged)
    (trial,) = [line for line in message.splitlines() if line.startswith("tokens=words")]
    assert float(trial.split()[1]) == pytest.approx(100 * expected, abs=0.06)
