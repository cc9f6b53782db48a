"""What `fit` understands of its files, says, and holds later files to."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastbayes as fb
from fastbayes._inputs.schema import Schema
from fastbayes._support.migrations import format_1
from fastbayes.cli import main
from fastbayes.naive.info_weighted import InfoWeightedLikelihood

FIT = "fit --text body --labels tags --set n_features=256 --trainable -o model.fbm"
TICKETS = "id,body,tags\n1,rye bread,bread\n2,steak,meat\n3,steak sandwich,bread|meat\n4,rye,bread\n"


@pytest.fixture
def said(run, capfd):
    def said(line, *more):
        assert main([*line.split(), *map(str, more)]) == 0
        return [line for line in capfd.readouterr().err.splitlines() if "compiling" not in line]

    return said


def test_fit_says_what_it_understood(said, write):
    assert said(FIT, write(TICKETS, "a.csv"))[:-1] == [
        "text       'body'",
        "labels     'tags': 2 tags, 1.25 a row",
        "commonest  'bread' (3), 'meat' (2)",
        "cells      separated by ','",
        "left out   'id'",
        "the file holds 4 training rows: guard it as you guard the data",
    ]
    table = write("id;size;colour;y\n1;1,5;red;a\x1b\n2;2;blue;b\n3;3;red;b\n", "b.csv")
    for model in "MixedNB", "SemiNaiveBayes":
        assert said(f"fit --labels y --keep id --model {model} -o table.fbm", table)[:-1] == [
            "features   1 numeric: 'size'; 1 nominal: 'colour'",
            "labels     'y': 2 classes",
            "commonest  'b' (2), 'a\\x1b' (1)",
            "cells      separated by ';'; decimal mark ','",
            "kept       'id'",
        ]
    assert said(f"{FIT} -q a.csv") == []


def test_fit_warns_of_a_single_class_even_when_quiet(said, write):
    (line,) = said(f"{FIT} -q", write("body,tags\ngreen,tea\nblack,tea\n", "a.csv"))
    assert "only one value, 'tea'" in line


def test_later_files_are_held_to_the_classes(run, said, write):
    run(FIT, write("body,tags\nrye,bread\nsteak,meat\n", "a.csv"))
    write('body,tags\nsandwich,"bread,meat"\n', "b.csv")
    for command in "update model.fbm b.csv -o model.fbm", "evaluate model.fbm b.csv":
        assert "b.csv, line 2: the column 'tags' is 'bread,meat': give --tag-separator" in run(command, fails=True)
    run(FIT, write("body,tags\nrye,250.0\nsteak,428.0\n", "a.csv"))
    assert said("update -q model.fbm a.csv -o model.fbm") == []
    assert "spell it '250.0'" in run(
        "update model.fbm -o model.fbm", write("body,tags\nrye,250.00\n", "b.csv"), fails=True
    )


def test_rows_of_a_matrix(run, write):
    write('body,tags\nrye rye,"[1,0,0]"\nsteak steak,"[0,1,0]"\ntea tea,"[0,0,1]"\n', "a.csv")
    write('body,tags\nrye rye,"[0,1,0]"\n', "wrong.csv")
    assert "--label-cells indicator" in run(f"{FIT} a.csv", fails=True)
    run(f"{FIT} a.csv --label-cells indicator")
    run("update model.fbm a.csv -o model.fbm")
    assert fb.load("model.fbm").classes_.tolist() == [0, 1, 2]
    scores = [json.loads(run(f"evaluate model.fbm {name} --json"))["precision_at_1"] for name in ("a.csv", "wrong.csv")]
    assert scores == [1, 0]
    run(f"{FIT} a.csv --label-cells tags")
    run("update model.fbm a.csv -o model.fbm")
    assert fb.load("model.fbm").classes_.tolist() == ["0", "1"]


@pytest.mark.parametrize("separator", [",", ":"])
def test_columns_and_their_separator_are_remembered(run, write, separator):
    header, rows = TICKETS.replace(",", separator).split("\n", 1)
    write(rows + f"5{separator}body{separator}tags\n", "bare.txt")
    write(f"{header}\n{rows}5{separator}body{separator}tags\n", "headed.csv")
    run(f"{FIT} bare.txt --columns id,body,tags --separator {separator}")
    for command in "evaluate", "predict":
        assert run(f"{command} model.fbm bare.txt") == run(f"{command} model.fbm headed.csv")
    assert len(run("predict model.fbm bare.txt").splitlines()) == 5
    run("update model.fbm bare.txt -o model.fbm")
    for other in "text,id,tags", "ticket,note,topics":
        write(f"{other}\n{rows}".replace(",", separator), "other.csv")
        assert "line 1: 't" in (error := run("predict model.fbm other.csv", fails=True))
        assert "looks like a header" in error


def test_a_remembered_tag_separator_is_not_taken_on_trust(run, write):
    run(f"{FIT} --tag-separator ;", write(TICKETS.replace("|", ";"), "a.csv"))
    assert "give --tag-separator '|'" in run("update model.fbm -o model.fbm", write(TICKETS, "b.csv"), fails=True)


def test_whole_tags_that_pandas_wrote_as_floats_are_remembered(run, write):
    run(FIT, write("body,tags\nrye rye,1.0\nnone,\nsteak steak,2.0\n", "a.csv"))
    run("update model.fbm -o model.fbm", write("body,tags\nrye,1.0\n", "b.csv"))
    assert fb.load("model.fbm").classes_.tolist() == ["1", "2"]


def test_one_partition_is_scored_with_its_column(run):
    pd.DataFrame({"x": [1, 2, 3, 4], "day": [1, 1, 9, 9], "y": list("aabb")}).to_parquet("t", partition_cols=["day"])
    run("fit t --labels y --model GaussianNB -o model.fbm")
    assert run("predict model.fbm t/day=9").splitlines() == run("predict model.fbm t").splitlines()[2:]


def test_a_decimal_comma_is_remembered_for_files_like_the_first(run, write):
    run("fit --labels y --model GaussianNB -o model.fbm", write("x;y\n1,5;low\n2;low\n1200;high\n1300;high\n", "a.csv"))
    for text, label in ("x;y\n1.250;\n", "high"), ("x,y\n1.250,\n", "low"), ("x;y\n1,250;\n", "low"):
        assert json.loads(run("predict model.fbm", write(text, "b.csv")))["labels"] == [label]


def test_what_format_1_remembered_is_a_schema(run, write):
    run(FIT, write(TICKETS, "a.csv"))
    model = fb.load("model.fbm")
    schema = Schema(**format_1._schema_fields({"text": ["note"], "label_names": ["t"], "tag_separator": ";"}))
    model._state = replace(model._state, schema=schema)
    fb.save(model, "old.fbm")
    figures = run("evaluate old.fbm --json", write("note,t\nsteak sandwich,bread;meat\n", "b.csv"))
    assert json.loads(figures)["precision_at_3"] == 2 / 3


def test_a_model_of_padded_categories_finds_them_in_every_format(run):
    table = pd.DataFrame({"colour": ["red  ", "blue", "blue "] * 5})
    fb.save(model := fb.MixedNB().fit(table, ["a ", "b", "c"] * 5), "model.fbm")
    table = table.assign(colour=["red", "blue", "blue "] * 5, y=["a", "b", "c"] * 5)
    table.to_csv("a.csv")
    table.to_parquet("a.parquet")
    for name in "a.csv", "a.parquet":
        assert json.loads(run(f"evaluate model.fbm {name} --labels y --json"))["accuracy"] == 1
    assert model.classes_[0] == "a "


def test_an_assigned_threshold_survives_the_commands(run, write):
    run(FIT, write(TICKETS, "a.csv"))
    model = fb.load("model.fbm")
    model.threshold_ = 0.8
    fb.save(model, "model.fbm", trainable=True)
    run("update model.fbm -o model.fbm", write("body,tags\ngreen,tea\n", "b.csv"))
    run("merge model.fbm model.fbm -o model.fbm")
    run("update model.fbm b.csv --forget -o model.fbm")
    assert fb.load("model.fbm").threshold_.tolist() == [0.8] * 3
    assert "0.8, assigned" in run("inspect model.fbm")


@pytest.mark.parametrize(
    ("extension", "text", "flags"),
    [
        ("csv", "body,tags\nrye,a|b\n", "--text body --labels tags"),
        ("txt", "__label__a rye\n", ""),
        ("svm", "0,1 3:1\n", ""),
        ("arff", "@attribute x real\n@attribute y {a,b}\n@data\n1,a\n", ""),
    ],
)
def test_small_files_share_a_batch(run, write, monkeypatch, extension, text, flags):
    batches, count = [], InfoWeightedLikelihood.count
    monkeypatch.setattr(
        InfoWeightedLikelihood,
        "count",
        lambda _, batch, workers: batches.append(batch.X.n_rows) or count(batch, workers),
    )
    run(f"fit {flags} -o model.fbm", *(write(text, f"{i}.{extension}") for i in range(30)))
    assert batches == [30]


def test_a_fault_in_a_shared_batch_names_its_file_and_line(run, write):
    paths = [write(f"x,y\n1,a\n{number},b\n", f"{i}.csv") for i, number in enumerate([1, -2, 3])]
    assert "1.csv, line 3: in the features" in run("fit --labels y -o model.fbm", *paths, fails=True)


def test_plain_lines_are_counted_as_wc_counts_them(run, write):
    run("fit -o model.fbm", write("__label__a green leaves\n__label__b diesel engine\n"))
    for text, name in ("green\rleaves\ndiesel engine\n", "a.txt"), ("body\ngreen\rleaves\ndiesel engine\n", "a.csv"):
        assert len(run("predict model.fbm", write(text, name)).splitlines()) == 2


def test_predict_makes_no_array_of_rows_and_classes(run, write, monkeypatch):
    run(FIT, write("body,tags\nrye,bread\nsteak,meat\ntea,drink\n", "a.csv"))
    expected = run("predict model.fbm a.csv --top-k 1")
    monkeypatch.delattr("fastbayes._scoring.scorer.Scorer.scores")
    assert run("predict model.fbm a.csv") == expected


def test_a_falling_link_is_not_loaded(tmp_path):
    model = fb.BinaryRelevance().fit(np.eye(2), [["a"], ["b"]])
    scorer = model._state.parameters.scorer
    object.__setattr__(scorer, "calibrator", scorer.calibrator._replace(coefficients=-scorer.calibrator.coefficients))
    fb.save(model, tmp_path / "model")
    with pytest.raises(ValueError, match="slope of the calibrator"):
        fb.load(tmp_path / "model")


@pytest.mark.subprocess
@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_standard_streams(run, write):
    write(TICKETS, "a.csv")
    write("earlier\n", "log")
    pd.read_csv("a.csv").to_parquet("a.parquet")
    script = f"""set -e
    f() {{ "{sys.executable}" -m fastbayes "$@"; }}
    cat a.csv | f {FIT.replace("model.fbm", "-")} - > model.fbm
    cat model.fbm | f predict - a.csv -o /dev/stdout >> log
    cat a.parquet | f predict model.fbm - -o /dev/fd/3 3>> log
    f predict model.fbm - -o - --output-format csv < a.csv >> log
    """
    subprocess.run(["sh", "-c", script], check=True, env=os.environ | {"PYTHONPATH": str(Path(fb.__file__).parents[1])})
    run("predict model.fbm a.csv -o out.csv")
    assert Path("log").read_text() == "earlier\n" + 2 * run("predict model.fbm a.csv") + Path("out.csv").read_text()
    assert "can be read only once" in run("predict - -", fails=True)
