"""`benchmarks/own_data.py`, and where the benchmarks write."""

import importlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.metrics import f1_score

import fastbayes as fb
from fastbayes.cli.arguments import build_parser

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
FLAGS = "rows.csv --text title,body --labels tags"


@pytest.fixture
def module(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(BENCHMARKS)
    monkeypatch.chdir(tmp_path)
    return importlib.import_module


@pytest.fixture
def table(tmp_path):
    """Rows as a spreadsheet saves them. Each has a copy in capitals, and one with a signature."""
    rng = np.random.default_rng(0)
    tags = rng.integers(6, size=(100, 2))
    bodies = [" ".join(f"w{word}" for word in rng.integers(3000, size=30)) for _ in tags]
    table = pd.DataFrame({"title": [f"about{a} about{b}" for a, b in tags], "body": bodies, "number": range(100)})
    table["tags"] = [f"t{a}|t{b}" for a, b in tags]
    table = pd.concat([table, table.assign(body=table.body.str.upper()), table.assign(body=table.body + " regards")])
    table["day"] = pd.to_datetime(rng.permutation(300), unit="D")
    table.to_csv(tmp_path / "rows.csv", sep=";", encoding="utf-8-sig", lineterminator="\r\n", index=False)
    return table


def job_of(module, run, flags):
    run(f"fit {flags} -o all.fbm")
    arguments = build_parser().parse_args(f"fit {flags} -o all.fbm".split())
    return module("own_rows.splitting").split_rows(arguments, fb.load("all.fbm"), 0.2)


def test_copies_and_near_copies_fall_on_one_side(module, run, table):
    job = job_of(module, run, FLAGS)
    number_of = dict(zip(table.body, table.number, strict=True))
    train, test = ({number_of[body] for body in X["body"].to_pylist()} for X in (job.fit_arguments["X"], job.queries))
    assert (len(train) + len(test), job.share_repeated) == (100, 0)
    assert 8 < len(test) < 35
    assert (job.X.shape[0], job.X_test.shape[0]) == (3 * len(train), 3 * len(test))


def test_with_times_the_newest_rows_are_the_test_rows(module, run, table):
    job = job_of(module, run, f"{FLAGS} --time day")
    newest = table[table.day >= table.day.nlargest(60).min()]
    assert job.queries["body"].to_pylist() == newest.body.tolist()
    assert [{job.labels[label] for label in row.indices} for row in sp.csr_matrix(job.truth)] == [
        set(tags.split("|")) for tags in newest.tags
    ]
    assert job.share_repeated > 0.3


def test_the_peers_get_the_names_and_not_the_ignored_columns(module, run, table, tmp_path):
    table.assign(tags=table.tags.str.replace("t", "about")).to_csv(tmp_path / "rows.csv", index=False)
    job = job_of(module, run, f"{FLAGS} --categories number --set ignore=number")
    assert job.X.shape[0] == job.Y_train.shape[0] + 6
    for model in module("own_data")._our_models(fb.load("all.fbm")).values():
        assert list(model.fit(**job.fit_arguments).state_.roles) == ["title", "body"]


def test_a_table_of_numbers_and_words_gives_the_peers_both(module, run, tmp_path):
    rows = np.arange(200)
    sizes = np.where(rows % 9, rows * 1e6, np.nan)
    pd.DataFrame({"size": sizes, "colour": np.array(["red", "blue"])[rows % 2], "kind": rows % 3}).to_csv(
        tmp_path / "rows.csv", index=False
    )
    X = job_of(module, run, "rows.csv --labels kind --model MixedNB").X.toarray()
    np.testing.assert_allclose([X[:, :2].sum(axis=1).mean(), X[:, 2].mean(), X[:, 2].std()], [1, 0, 1], atol=1e-6)


@pytest.mark.subprocess
def test_the_whole_run_beside_a_peer_that_works_and_three_that_do_not(module, table, tmp_path, monkeypatch, capfd):
    shutil.copytree(BENCHMARKS / "peers", tmp_path / "peers")
    stand_in = "from .with_scikit_learn import Tagger\nTagger.fit = lambda self: {}"
    (tmp_path / "peers" / "with_pecos.py").write_text("import a_package_that_nobody_has")
    (tmp_path / "peers" / "with_omikuji.py").write_text(stand_in.format("1 / 0"))
    (tmp_path / "peers" / "with_napkinxc.py").write_text(stand_in.format("__import__('time').sleep(999)"))
    own_data, running = module("own_data"), module("peers.running")
    monkeypatch.setattr(running, "BENCHMARKS", tmp_path)
    assert own_data.main(f"{FLAGS} --results out --set rerank=True --peers scikit-learn PECOS Omikuji".split()) == 0
    shown = capfd.readouterr().out
    assert (tmp_path / "out" / "table.md").read_text() in shown
    assert "is not installed: run benchmarks/install_peers.py" in shown
    assert "failed: ZeroDivisionError" in shown
    figures = json.loads((tmp_path / "out" / "figures.json").read_text())
    assert list(figures) == ["fastbayes", "scikit-learn"]
    assert all(
        each["precision_at_1"] > 0.9 and each["micro_f1"] > 0.8 and each["file_bytes"] for each in figures.values()
    )
    assert (tmp_path / "out" / "chart.png").read_bytes().startswith(b"\x89PNG")
    running.write_matrices(tmp_path, *[np.eye(2)] * 3)
    with pytest.raises(running.PeerError, match="ran out of time, after 1 s"):
        running.run_worker("napkinXC", tmp_path, threads=1, k=5, seconds=1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (f"{FLAGS} --tune", "--tune is not for a comparison"),
        (f"{FLAGS} -o kept.fbm", "keeps no model"),
        ("- --text body --labels tags", "a pipe"),
        ("rows.csv --text titel --labels tags", "there is no column 'titel'"),
        (f"{FLAGS} --test-share 0.00001", "leaves no labelled row of the 300 to measure on"),
    ],
)
def test_it_refuses(module, table, capfd, flags, message):
    assert module("own_data").main([*flags.split(), "--results", "out"]) == 1
    assert message in capfd.readouterr().err


def test_the_peers_scores_are_ranked_and_cut_as_by_hand(module):
    rng = np.random.default_rng(0)
    scores = rng.integers(1, 9, (40, 7)) / 8 * (rng.random((40, 7)) < 0.5)
    truth = rng.random((40, 7)) < scores + 0.05
    by_hand = max(f1_score(truth, scores >= cut, average="micro") for cut in np.arange(1, 9) / 8)
    assert module("own_rows.reporting").best_micro_f1(sp.csr_array(truth * 1), sp.csr_array(scores)) == pytest.approx(
        by_hand
    )
    order = np.argsort(-scores, axis=1, kind="stable")[:, :3]
    expected = np.where(np.take_along_axis(scores, order, axis=1) > 0, order, -1)
    np.testing.assert_array_equal(module("peers.running").best_labels(sp.csr_array(scores), 3), expected)


@pytest.mark.parametrize("is_whole", [True, False])
def test_publish_takes_a_run_only_if_it_is_whole(module, tmp_path, monkeypatch, is_whole):
    publish, results = module("publish"), module("comparisons.results")
    page = tmp_path / "page.md"
    page.write_text(before := "<!-- results: headline --><!-- end -->")
    shutil.copytree(results.PUBLISHED, tmp_path / "published")
    monkeypatch.setattr(publish, "PAGES", [page])
    monkeypatch.setattr(publish, "PUBLISHED", tmp_path / "published")
    monkeypatch.setattr("sys.argv", ["publish.py", "--results", "run"])
    monkeypatch.setattr("views.FOLDERS", folders := [results.PUBLISHED])
    monkeypatch.setattr(publish, "FOLDERS", folders)
    row = {"cells": ["read svmlight" if is_whole else "other work", "", "", "", "123 x"]}
    results.record("reading", list("abcde"), [row], tmp_path / "run")
    if is_whole:
        publish.main()
    else:
        with pytest.raises(SystemExit, match="Nothing was published"):
            publish.main()
    assert ("123 x" in (tmp_path / "published" / "reading.json").read_text()) == is_whole
    assert "123 x" in page.read_text() if is_whole else page.read_text() == before
