"""Tuning, held-out rows, label names, mistakes and explanations, from the command line."""

import csv
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.datasets import dump_svmlight_file

import fastbayes as fb
from fastbayes._inputs.dataset import Dataset
from fastbayes.cli import main, tuning
from fastbayes.cli.holdout import content_hashes, is_held_out

FIT = "fit rows.parquet --text body --labels tags --keep id"
STEMS = {"bread": "leipä", "meat": "lihaa", "tea": "teekuppi"}


@pytest.fixture
def rows(run):
    """Each tag shows only in the stem of a word whose ending is random. One row in ten has the wrong tag."""
    rng = np.random.default_rng(0)
    tags = rng.choice(list(STEMS), 400).tolist()
    texts = [f"the {STEMS[tag]}{''.join(rng.choice(list('abcdefgh'), 5))} w{rng.integers(9)}" for tag in tags]
    lists = [["other" if i % 10 == 0 else tag] for i, tag in enumerate(tags)]
    pq.write_table(pa.table({"id": range(400), "body": texts, "tags": lists}), "rows.parquet")
    return texts, lists


def messages(capfd, line):
    assert main(line.split()) == 0
    return capfd.readouterr().err


def figures_in(text):
    return {
        name: value for name, value, *rest in (f"{line} - -".split() for line in text.splitlines()) if len(rest) == 2
    }


def test_a_holdout_reports_a_model_of_the_other_rows_and_saves_that_of_all(run, rows, capfd):
    texts, _tags = rows
    reported = figures_in(messages(capfd, f"{FIT} --set subwords=4 --holdout 0.25 -o held.fbm -q"))
    run(f"{FIT} --set subwords=4 -o all.fbm")
    assert Path("held.fbm").read_bytes() == Path("all.fbm").read_bytes()
    is_held = is_held_out(content_hashes(Dataset(texts, None)), 0.25)
    assert 70 < is_held.sum() < 130
    table = pq.read_table("rows.parquet")
    pq.write_table(table.filter(is_held), "held.parquet")
    pq.write_table(table.filter(~is_held), "rows.parquet")
    run(f"{FIT} --set subwords=4 -o rest.fbm")
    expected = figures_in(run("evaluate rest.fbm held.parquet"))
    assert {"precision_at_1", "psp_at_1", "psp_at_3", "psp_at_5"} <= set(expected)
    assert {name: reported[name] for name in expected} == expected


def test_duplicates_fall_on_one_side(run, write, capfd):
    """Tags are random, so only a copy among the training rows could tell them."""
    lines = [f"word{i},t{i}" for i in range(100)] * 3
    write("\n".join(["body,tags", *lines]), "a.csv")
    reported = figures_in(messages(capfd, "fit a.csv --text body --labels tags --holdout 0.3 -o a.fbm -q"))
    assert (reported["precision_at_1"], reported["unseen_labels"], int(reported["rows"]) % 3) == ("0.0000", "1.0000", 0)


@pytest.mark.parametrize(
    "model", ["MultinomialNB", "BinaryRelevance --set estimator=ComplementNB --set max_features=5"]
)
def test_a_holdout_of_features(run, corpus, capfd, model):
    dump_svmlight_file(corpus[0], corpus[1][:, :4], "a.svm", multilabel=True)
    reported = figures_in(messages(capfd, f"fit a.svm --model {model} --holdout 0.5 -o a.fbm -q"))
    assert 250 < int(reported["rows"]) < 350


def test_a_holdout_must_leave_rows_on_both_sides(run, rows, capfd):
    assert "none of the 400 rows to measure on" in run(f"{FIT} --holdout 0.000001 -o a.fbm", fails=True)
    assert "none of the 400 rows to train on" in run(f"{FIT} --holdout 0.999999 -o a.fbm", fails=True)
    assert not Path("a.fbm").exists()
    with pytest.raises(SystemExit):
        main(f"{FIT} --holdout 20 -o a.fbm".split())
    assert "'20' is not a share" in capfd.readouterr().err


def test_tuning_finds_subwords_on_rows_that_do_not_report(run, rows, capfd, monkeypatch):
    seen = []
    tried = tuning._run_trial
    monkeypatch.setattr(tuning, "_run_trial", lambda *given: seen.extend(given[-1][0]) or tried(*given))
    err = messages(capfd, f"{FIT} --tune --holdout 0.2 --set ngrams=1 -o a.fbm")
    model = fb.load("a.fbm")
    assert (model.ngrams, model.subwords in (4, 5)) == (1, True)
    assert err.count("subwords=") == 4 + 1  # the trials and the choice
    assert not any(is_held_out(content_hashes(data), 0.2).any() for data in seen)
    assert not set(seen[0].X.to_pylist()) & set(seen[1].X.to_pylist())


def test_tuning_takes_a_sample_of_a_large_file(run, rows, capfd, monkeypatch):
    monkeypatch.setattr(tuning, "_MOST_ROWS", 100)
    whole = messages(capfd, f"{FIT} --tune -o a.fbm").splitlines()
    monkeypatch.setattr(tuning, "TRAINING_BATCH", (70, 2**20))
    in_batches = messages(capfd, f"{FIT} --tune -o a.fbm").splitlines()
    assert "tuning on 100 rows, of which 100 are judged, each by a model without it" in whole
    trials = [[line[:57] for line in lines if line.startswith(("tokens=", "and "))] for lines in (whole, in_batches)]
    assert len(trials[0]) == 6 + 2
    assert trials[0] == trials[1]


def test_of_level_trials_the_cheapest_is_chosen():
    trials = [tuning.Trial([], precision, cost, 1.0) for precision, cost in [(0.7, 5), (0.799, 10), (0.8, 50)]]
    assert tuning.cheapest_of_the_best(trials) is trials[1]


def test_text_flags_are_refused_for_features(run, fitted, write):
    write("tag,name\n1,one\n", "names.csv")
    for flags in "--tune", "--label-names names.csv":
        assert "is for texts" in run(f"fit train.svm {flags} -o a.fbm", fails=True)
    assert "does not take texts" in run("predict model.fbm train.svm --explain 3", fails=True)
    assert "for a model of texts" in run("inspect model.fbm --words-from train.svm", fails=True)


def test_a_names_file(run, rows, write):
    write("tag\tname\tnote\ncoffee\tEspresso\tx\nbread\t\tx\nmeat\tFlesh\tx\n007\tAgents\tx\n", "names.tsv")
    run(f"{FIT} --label-names names.tsv --trainable --holdout 0.2 -o a.fbm")
    run("merge a.fbm a.fbm -o a.fbm")
    model = fb.load("a.fbm")
    assert model.label_names_ == {"coffee": "Espresso", "meat": "Flesh", "007": "Agents"}
    assert model._state.summary().statistics.total_weight == 803
    write("tag,name\ntea,Tea\nrye,Rye\ntea,Chai\n", "twice.csv")
    assert "twice.csv, line 4: the tag 'tea' is already named on line 2" in run(
        f"{FIT} --label-names twice.csv -o a.fbm", fails=True
    )
    write("id,label\ntea,Tea\n", "other.csv")
    assert "other.csv" in run(f"{FIT} --label-names other.csv -o a.fbm", fails=True)


@pytest.mark.parametrize("text", ["", "tag,name\n", "tag,name\ntea,\n", "name,note\nTea,x\n", "tea,Tea\nrye,Rye\n"])
def test_a_names_file_without_names_is_refused(run, rows, write, text):
    write(text, "names.csv")
    assert "the columns tag and name" in run(f"{FIT} --label-names names.csv -o a.fbm", fails=True)


def test_evaluate_agrees_with_the_metrics(run, rows):
    texts, tags = rows
    model = fb.TextClassifier(subwords=4).fit(
        texts[:300], [[*row, "rare"] if i < 5 else row for i, row in enumerate(tags[:300])]
    )
    fb.save(model, "a.fbm")
    truth = [[*row, "new"] if i < 25 else row for i, row in enumerate(tags[300:])]
    pq.write_table(pa.table({"id": range(100), "body": texts[300:], "tags": truth}), "test.parquet")
    figures = json.loads(run("evaluate a.fbm test.parquet --text body --labels tags --keep id --errors 4 --json"))
    best, probabilities = model.predict_top_k(texts[300:], 5)
    assert figures["recall_at_3"] == fb.metrics.recall_at_k(truth, best, 3, labels=model.classes_)
    assert figures["ndcg_at_5"] == fb.metrics.ndcg_at_k(truth, best, 5, labels=model.classes_)
    assert figures["unseen_labels"] == 25 / 125
    labels = [*model.classes_, "new"]
    propensities = fb.metrics.label_propensities(
        [[*row, "rare"] if i < 5 else row for i, row in enumerate(tags[:300])], labels=labels
    )
    assert figures["psp_at_1"] == pytest.approx(
        fb.metrics.propensity_scored_precision_at_k(truth, best, propensities, 1, labels=labels)
    )
    assert next((band["training_rows"], band["labels"], band["support"]) for band in figures["by_frequency"]) == (
        "under 10",
        1,
        0,
    )
    assert sum(band["support"] for band in figures["by_frequency"]) == 100
    wrong = [row for row in range(100) if model.classes_[best[row, 0]] not in truth[row]]
    surest = sorted(wrong, key=lambda row: -probabilities[row, 0])[:4]
    assert [(error["kept"]["id"], set(error["true"])) for error in figures["errors"]] == [
        (row, set(truth[row])) for row in surest
    ]


def test_evaluate_counts_the_places_that_a_small_model_cannot_fill(run, write):
    run("fit --text body --labels tags -o a.fbm", write("body,tags\naa,a|b\nbb,b\n", "a.csv"))
    figures = json.loads(run("evaluate a.fbm --json", write("body,tags\naa,a|b|c\n", "b.csv")))
    assert (figures["ndcg_at_3"], figures["psp_at_3"]) == pytest.approx((0.76536, 2 / 3), abs=1e-5)


def test_truth_values_and_numbers_can_be_named(run, write):
    for classes, tag, label in ([True, False], "True", True), ([1, 2], "7", 7):
        pq.write_table(pa.table({"body": ["rye", "tea"], "y": classes}), "a.parquet")
        write(f"tag,name\n{tag},Bread\n{classes[1]},Tea\n", "n.csv")
        run("fit a.parquet --text body --labels y -o a.fbm --label-names n.csv")
        assert fb.load("a.fbm").label_names_ == {label: "Bread", classes[1]: "Tea"}


def test_mistakes_cannot_steer_the_terminal(run, rows):
    run(f"{FIT} -o a.fbm")
    table = {"id": ["\x1b[2J", "2"], "body": ["the\x1b[31m\nend", "rye"], "tags": [["\x07"], ["bread"]]}
    pq.write_table(pa.table(table), "odd.parquet")
    out = run("evaluate a.fbm odd.parquet --errors 3")
    assert "odd.parquet" in out
    assert out.replace("\n", "").isprintable()


@pytest.mark.parametrize("flags", ["", "--model CircularChain --set ngrams=2", "--set target_type=single"])
@pytest.mark.parametrize("top_k", ["", "--top-k 3"])
def test_predict_explains_as_python_does(run, rows, flags, top_k):
    run(f"{FIT} --set subwords=4 {flags} -o a.fbm")
    model = fb.load("a.fbm")
    texts = [*rows[0][:20], "", "teekuppi LEIPÄ leipä"]
    pq.write_table(pa.table({"id": range(22), "body": texts}), "new.parquet")
    found = [json.loads(line) for line in run(f"predict a.fbm new.parquet {top_k} --explain 2").splitlines()]
    for text, row in zip(texts, found, strict=True):
        for label, words in zip(row["labels"], row["words"], strict=True):
            (expected,), _ = model.explain([text], label)
            assert [expected[word] for word in words] == pytest.approx(
                [value for value in expected.values() if value > 0][:2]
            )
    assert sum(len(words) for row in found for words in row["words"]) >= 15
    for name in "out.csv", "out.parquet":
        run(f"predict a.fbm new.parquet {top_k} --explain 2 -o {name}")
    assert pq.read_table("out.parquet")["words"].to_pylist() == [row["words"] for row in found]
    cells = [row["words"] for row in csv.DictReader(Path("out.csv").read_text("utf-8").splitlines())]
    assert cells == ["|".join(map(", ".join, row["words"])) for row in found]


def test_inspect_finds_each_tags_words(run, rows):
    run(f"{FIT} --set subwords=4 -o a.fbm")
    lines = dict(
        line.split(": ", 1)
        for line in run("inspect a.fbm --words-from rows.parquet --top 2").partition("(weight)\n")[2].splitlines()
    )
    for tag, stem in STEMS.items():
        assert [entry.startswith(stem) for entry in lines[tag].split(", ")] == [True, True]
