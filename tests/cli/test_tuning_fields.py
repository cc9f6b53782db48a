"""`--tune` chooses which fields are read and how, and whether tags are their own names."""

import numpy as np
import pandas as pd
import pytest

import fastbayes as fb
from fastbayes.cli import main

TOKENS = "--set tokens=words --set subwords=None --set ngrams=1"
TUNE = f"fit rows.parquet --labels tags --tune {TOKENS} --set rerank=False -o a.fbm"


def words(rng, prefixes, n_words, n_kinds):
    return [" ".join(f"{prefix}w{word}" for word in rng.integers(n_kinds, size=n_words)) for prefix in prefixes]


def test_a_field_that_misleads_on_later_rows_is_left_out(run):
    rng = np.random.default_rng(0)
    side = rng.integers(2, size=1000)
    table = pd.DataFrame(
        {
            "title": words(rng, np.where(rng.random(1000) < 0.8, side, 1 - side), 1, 2),
            "desk": np.where(np.arange(1000) < 600, side, 1 - side),
            "shop": rng.integers(2, size=1000),
            "day": np.arange(1000),
            "tags": [[f"t{tag}"] for tag in side],
        }
    )
    table.to_parquet("rows.parquet")
    run(f"{TUNE} --text title --categories desk,shop --time day --holdout 0.25")
    model = fb.load("a.fbm")
    assert "desk" in model.ignore
    table[[name for name in ("title", "shop") if name not in model.ignore]].to_csv("new.csv", index=False)
    run("predict a.fbm new.csv --top-k 1 -o out.parquet")
    assert (pd.read_parquet("out.parquet").labels.str[0] == table.tags.str[0]).mean() > 0.75


def test_texts_are_joined_if_the_short_one_misleads(run):
    rng = np.random.default_rng(0)
    tags, wrong = rng.integers(10, size=(2, 600))
    bodies = [f"a{tag} b{tag} {noise}" for tag, noise in zip(tags, words(rng, [""] * 600, 100, 400), strict=True)]
    table = pd.DataFrame({"title": [f"a{tag}" for tag in wrong], "body": bodies, "tags": [[f"t{t}"] for t in tags]})
    table["body"] = table.body.where(rng.random(600) < 0.5, table.body.str.replace(" b", " a", n=1))
    table.to_parquet("rows.parquet")
    run(f"{TUNE} --text title,body")
    model = fb.load("a.fbm")
    assert model.join_fields is True
    run("predict a.fbm rows.parquet --top-k 1 -o out.parquet")
    expected = model.classes_[model.predict_top_k(table, 1)[0]]
    assert np.stack(pd.read_parquet("out.parquet").labels).tolist() == expected.tolist()


@pytest.mark.parametrize("names_mislead", [False, True])
def test_own_names_are_given_up_only_if_they_mislead(run, names_mislead):
    tags = np.arange(400) % 200
    named = (tags + names_mislead) % 200
    table = pd.DataFrame({"text": [f"subject{tag} row{row}" for row, tag in enumerate(tags)]})
    table.assign(tags=[[f"subject{tag}"] for tag in named]).to_parquet("rows.parquet")
    run(f"{TUNE} --text text")
    assert fb.load("a.fbm").own_names is not names_mislead


def test_the_trials_have_the_given_names(run, capfd, write):
    table = pd.DataFrame({"text": [f"subject{row}" for row in range(200)], "tags": [[f"t{row}"] for row in range(200)]})
    table.to_parquet("rows.parquet")
    write("tag,name\n" + "".join(f"t{row},subject{row}\n" for row in range(200)), "names.csv")
    assert main(f"{TUNE} --text text --label-names names.csv".split()) == 0
    (trial,) = [line for line in capfd.readouterr().err.splitlines() if line.startswith("as given")]
    assert float(trial.split()[2]) > 90


def test_it_refuses_if_nothing_is_open(run):
    pd.DataFrame({"text": ["green tea", "red wine"], "tags": [["a"], ["b"]]}).to_parquet("rows.parquet")
    assert "--tune would do nothing" in run(f"{TUNE} --text text --set own_names=False", fails=True)
