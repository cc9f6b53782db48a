import csv
import json
import os
import signal
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.datasets import dump_svmlight_file

import fastbayes as fb
from fastbayes.cli import main
from tests.support import output_of, start_python


def json_lines(text):
    rows = [json.loads(line) for line in text.splitlines()]
    return [row["labels"] for row in rows], [row["probabilities"] for row in rows]


def arff(columns, rows, relation="r"):
    attributes = "".join(f"@attribute {name} {'numeric' if name in 'ab' else '{0,1}'}\n" for name in columns)
    return f"@relation '{relation}'\n{attributes}@data\n" + "\n".join(rows)


def test_the_main_job_on_bibtex(run, data_folder, bibtex):
    train, test = (data_folder / "bibtex" / f"bibtex-{part}.arff" for part in ("train", "test"))
    run("fit --model MultinomialNB -o bibtex.fbm", train)
    run("predict bibtex.fbm", test, "--top-k", 5, "-o", "tags.jsonl")
    positions, expected = (
        fb.BinaryRelevance(fb.MultinomialNB()).fit(bibtex[0].X, bibtex[0].Y).predict_top_k(bibtex[1].X)
    )
    labels, probabilities = json_lines(Path("tags.jsonl").read_text())
    assert labels == np.array(bibtex[0].label_names)[positions].tolist()
    assert probabilities == expected.tolist() == fb.load("bibtex.fbm").predict_top_k(bibtex[1].X)[1].tolist()
    figures = json.loads(run("evaluate --json bibtex.fbm", test))
    assert list(figures)[:7] == [
        *(f"precision_at_{k}" for k in (1, 3, 5)),
        "micro_f1",
        "macro_f1",
        "exact_match",
        "hamming_loss",
    ]
    # scikit-learn's one-vs-rest gives these.
    assert (figures["precision_at_1"], figures["micro_f1"]) == pytest.approx((0.588, 0.233), abs=1e-3)


@pytest.mark.parametrize("flags", ["", "--top-k 3", "--top-k 999"])
def test_all_output_formats_agree_with_the_library(run, fitted, corpus, monkeypatch, flags):
    monkeypatch.setattr("fastbayes.cli.predict.SCORING_BATCH", (250, 10**9))
    labels, probabilities = json_lines(run(f"predict model.fbm train.svm {flags}"))
    model = fb.BinaryRelevance().fit(*corpus)
    if flags:
        assert labels == model.predict_top_k(corpus[0], int(flags[8:]))[0].tolist()
    else:
        assert list(map(sorted, labels)) == model.predict_labels(corpus[0])
    for row, some, stated in zip(model.predict_proba(corpus[0]), labels, probabilities, strict=True):
        assert stated == row[some].tolist() == sorted(stated, reverse=True)

    run(f"predict model.fbm train.svm {flags} -o out.parquet")
    assert pq.read_table("out.parquet").to_pydict() == {"labels": labels, "probabilities": probabilities}
    run(f"predict model.fbm train.svm {flags} -o out.csv")
    header, *rows = csv.reader(Path("out.csv").read_text().splitlines())
    assert header == ["labels", "probabilities"]
    assert [[json.loads(f"[{cell.replace('|', ',')}]") for cell in row] for row in rows] == list(
        map(list, zip(labels, probabilities, strict=True))
    )


def test_labels_stay_text(run, write):
    names = ["=1+1", " @x", "-5", "-x", 'a,"b"\nc', "\x1b[2J\x9b", "é"]
    fb.save(fb.MultinomialNB().fit(np.eye(7), names), "model.fbm")
    write("".join(f" {i}:9\n" for i in range(7)), "new.svm")
    run("predict model.fbm new.svm -o out.csv")
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        assert [row["labels"] for row in csv.DictReader(file)] == ["'=1+1", "' @x", "-5", "'-x", *names[4:]]
    out = run("predict model.fbm new.svm")
    assert json_lines(out)[0] == [[name] for name in names]
    assert (out + run("inspect model.fbm")).replace("\n", "").isprintable()
    fb.save(fb.MultinomialNB().fit(np.eye(7), ["a|b"] * 7), "model.fbm")
    assert "'a|b' holds '|'" in run("predict model.fbm new.svm -o out.csv", fails=True)


def test_several_files_in_batches_equal_one(run, fitted, corpus, monkeypatch):
    monkeypatch.setattr("fastbayes.cli.fit.TRAINING_BATCH", (100, 10**9))
    for name, rows in ("a.svm", slice(3)), ("b.svm", slice(3, None)):
        dump_svmlight_file(corpus[0][rows], corpus[1][rows], name, multilabel=True)
    run("fit a.svm b.svm -o parts.fbm")
    assert run("predict parts.fbm a.svm b.svm") == run("predict model.fbm train.svm")


def test_the_model_remembers_the_index_base(run, write):
    write("0 1:5\n1 2:5\n2 3:5\n", "train.svm")
    write("0 2:5\n", "new.svm")
    for flags, label in ("", 1), ("--one-based", 1):
        run(f"fit train.svm -o model.fbm {flags}")
        assert json_lines(run("predict model.fbm new.svm --top-k 1"))[0] == [[label]]
    assert json_lines(run("predict model.fbm new.svm --top-k 1 --zero-based"))[0] == [[2]]
    assert "count from 1" in run("inspect model.fbm")


def test_arff_columns_are_found_by_name(run, write):
    write(arff("pabq", ["1,9,0,0", "0,0,9,1"] * 3), "train.arff")
    run("fit train.arff --labels p,q -o model.fbm --model multinomial")
    for columns, row in ("pabq", "?,9,0,?"), ("baq", "0,9,0"), ("ab", "9,0"):
        assert json_lines(run("predict model.fbm", write(arff(columns, [row]), "new.arff")))[0] == [["p"]]
    error = run("predict model.fbm", write(arff("apq", ["1,0,0"]), "new.arff"), fails=True)
    assert "new.arff: " in error
    assert "lacks the columns 'b'" in error


def test_a_label_that_the_model_never_saw_counts_as_missed(run, write):
    run("fit -o model.fbm --model multinomial", write(arff("pqab", ["1,0,9,0", "0,1,0,9"], "r: -C 2"), "train.arff"))
    for test in write(arff("zqpab", ["1,0,1,9,0", "0,1,0,0,9"], "r: -C 3"), "test.arff"), write("0,2 0:9\n1 1:9\n"):
        figures = json.loads(run("evaluate --json --per-label model.fbm", test))
        assert [row["recall"] for row in figures.pop("labels")] == [1, 1, 0]
        expected = {"precision_at_1": 1, "precision_at_3": 1 / 3, "precision_at_5": 1 / 5, "micro_f1": 4 / 5}
        expected |= {"macro_f1": 2 / 3, "exact_match": 1 / 2, "hamming_loss": 1 / 6}
        expected |= {"recall_at_5": 3 / 4, "unseen_labels": 1 / 3}
        assert {name: figures[name] for name in expected} == pytest.approx(expected)


def test_one_target(run, write):
    write("-1 0:9\n+1 1:9\n+1 0:1 1:5\n", "train.svm")
    run("fit train.svm --model bernoulli --set alpha=0.1 -o model.fbm")
    assert repr(fb.load("model.fbm")) == "BernoulliNB(alpha=0.1)"
    assert json.loads(run("evaluate model.fbm --json", write("1 1:3\n1 0:3\n")))["accuracy"] == 0.5


def test_settings_reach_the_model_or_its_estimator(run, fitted):
    run(
        "fit train.svm -o model.fbm --trainable --set alpha=0.5 --set estimator=BernoulliNB "
        "--set threshold=0.9 --set fit_prior=false"
    )
    assert repr(fb.load("model.fbm").estimator) == "BernoulliNB(alpha=0.5, fit_prior=False)"
    facts = run("inspect model.fbm")
    assert "threshold  0.9\n" in facts
    assert "trainable  yes, from 600 rows" in facts


@pytest.mark.parametrize(
    ("line", "bad", "message"),
    [
        (
            "fit bad.svm -o model.fbm",
            "0 0:1\n# c\n0 1:-2\n",
            "bad.svm, line 3: in the features, column 1 is -2: Negative",
        ),
        ("fit train.svm bad.svm -o model.fbm", "0 0:1\n0 x\n", "bad.svm, line 2: expected index:value"),
        ("fit bad.svm -o model.fbm", "", "bad.svm: there are no rows"),
        ("fit bad.svm -o model.fbm", " 0:1\n", "bad.svm: these rows have no labels"),
        ("fit bad.svm -o bad.svm", "0 0:1\n", "would be overwritten"),
        ("fit absent.svm -o model.fbm", "", "absent.svm: No such file"),
        ("fit train.svm -o absent/model.fbm", "", "absent/model.fbm: No such file"),
        ("fit train.svm -o .", "", "Is a directory"),
        ("fit train.svm -o model.fbm --model Forest", "", "no model 'Forest'; choose from"),
        ("fit train.svm -o model.fbm --set alfa=1", "", "--set alfa: the model has no such argument"),
        ("fit train.svm -o model.fbm --set alpha=much", "", "alpha must be a number"),
        ("fit train.svm -o model.fbm --encoding klingon", "", "encoding 'klingon'"),
        (
            "predict model.fbm train.svm bad.svm -o out.jsonl",
            "0 0:1\n0 300:1\n",
            "bad.svm, line 2: feature index 300 is out",
        ),
        (
            "predict model.fbm bad.svm -o out.jsonl",
            "1 7 2\n0 0:1\n",
            "bad.svm, line 1: the header says 7 features, but 300",
        ),
        ("predict model.fbm bad.svm -o out.jsonl", arff("abp", ["1,1,1"]), "bad.svm: X has 2 features"),
        ("predict model.fbm train.svm -o out.xlsx", "", "must end in .jsonl, .csv or .parquet"),
        ("predict bad.svm train.svm -o out.jsonl", "0 0:1", "bad.svm: not a fastbayes model file"),
        ("evaluate model.fbm bad.svm", " 0:1\n", "no labels"),
        ("inspect train.svm", "", "train.svm: not a fastbayes model file"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(run, fitted, write, line, bad, message):
    write(bad, "bad.svm"), write("earlier output", "out.jsonl")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(line, fails=True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("command", ["", "fit", "predict", "evaluate", "inspect", "demo"])
def test_help_has_examples(capsys, command):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    assert f"examples:\n  fastbayes {command}" in capsys.readouterr().out


@pytest.mark.parametrize("line", ["", "fit a", "predict a b --top-k 0", "fit a -o b --set alpha"])
def test_wrong_use_exits_with_2(line):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())


def test_inspect_lists_each_labels_strongest_features(run, write):
    write(arff("pqab", ["1,0,9,0", "0,1,1,9"] * 3, "r: -C 2"), "train.arff")
    for model in "BinaryRelevance", "MultinomialNB", "MultinomialNB --set target_type=single":
        run(f"fit train.arff -o model.fbm --model {model}")
        assert [line[:6] for line in run("inspect model.fbm --top 1").splitlines()[-2:]] == ["p: a (", "q: b ("]
    assert "strongest" not in run("inspect model.fbm --top 0")


def test_demo(run):
    out = run("demo --rows 2000 --features 500 --labels 20")
    assert out.count("rows/s") == 2
    assert float(out.split("P@1 ")[1][:5]) > 0.7


@pytest.mark.subprocess
@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupted_run_leaves_the_old_output(run, fitted, write, sent, code):
    write("earlier output", "out.jsonl")
    os.mkfifo("pipe")
    before = set(Path().iterdir())
    restore_ctrl_c = (
        "import runpy, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "runpy.run_module('fastbayes', run_name='__main__')"
    )
    process = start_python("-c", restore_ctrl_c, "predict", "model.fbm", "train.svm", "pipe", "-o", "out.jsonl")
    with Path("pipe").open("w"):  # returns once the first file is scored and written
        time.sleep(0.1)
        process.send_signal(sent)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == code
    assert Path("out.jsonl").read_text() == "earlier output"
    assert set(Path().iterdir()) == before


@pytest.mark.subprocess
def test_a_closed_pipe_ends_quietly(run, fitted):
    with start_python("-m", "fastbayes", "predict", "model.fbm", "train.svm", "--top-k", 40) as process:
        process.stdout.readline()
        process.stdout.close()
        assert [line for line in process.stderr if "compiling" not in line] == []
    assert process.returncode == 141


@pytest.mark.subprocess
def test_only_a_run_that_compiles_says_so(run, write, tmp_path):
    write("0 x")
    for compiles in True, False:
        fit = "-m", "fastbayes", "fit", "data.txt", "-o", "m"
        process = start_python(*fit, NUMBA_CACHE_DIR=tmp_path / "cache", NUMBA_OPT=1)
        assert ("compiling" in process.communicate()[1]) == compiles
    assert output_of(start_python("-m", "fastbayes", "--version")) == f"fastbayes {fb.__version__}\n"


def test_the_labels_given_to_fit_win_over_the_files_own(run, write):
    write(arff("pqab", ["1,0,9,0", "0,1,0,9"], "r: -C 2"), "train.arff")
    run("fit train.arff --labels p -o model.fbm --model multinomial")
    assert json.loads(run("evaluate model.fbm train.arff --json"))["accuracy"] == 1


def test_numbers_do_not_stand_for_tags(run, write):
    fb.save(fb.BinaryRelevance().fit(np.eye(2), [["b"], ["a"]]), "model.fbm")
    assert "labels are numbers" in run("evaluate model.fbm", write("0 0:1\n"), fails=True)
