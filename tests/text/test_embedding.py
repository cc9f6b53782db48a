"""A column of vectors beside the words. Here some tags show only in the words, and others only in the vector."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastbayes as fb

FIELDS = ["text", "vector"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    said, shown = rng.integers(4, size=(2, 900))
    vectors = (rng.normal(size=(900, 12)) + 3 * np.eye(12)[shown]).round(3)
    return pd.DataFrame(
        {
            "id": range(900),
            "text": [f"word{a} noise{b}" for a, b in zip(said, rng.integers(30, size=900), strict=True)],
            "vector": vectors.tolist(),
            "tags": [[f"A{a}", f"B{b}"] for a, b in zip(said, shown, strict=True)],
        }
    )


def fitted(rows, fields=FIELDS, **keys):
    return fb.TextClassifier().fit(rows[fields], rows.tags, **keys)


@pytest.fixture(scope="module")
def model(table):
    return fitted(table[:600])


@pytest.fixture(scope="module")
def new(table):
    return table[600:].reset_index(drop=True)


def precision(model, rows):
    return fb.metrics.precision_at_k(rows.tags, model.predict_top_k(rows, 2)[0], labels=model.classes_)


def assert_alike(model, expected, rows):
    np.testing.assert_allclose(model.predict_proba(rows), expected.predict_proba(rows), atol=2e-3)


def test_both_together_beat_each_alone(table, model, new):
    assert model.state_.roles == {"text": "text", "vector": "embedding of 12"}
    assert all(0.55 < precision(fitted(table[:600], [name]), new) < 0.7 for name in FIELDS)
    assert precision(model, new) > 0.93
    reranking = fb.TextClassifier(fb.BinaryRelevance(rerank=True)).fit(table[FIELDS][:600], table.tags[:600])
    assert precision(reranking, new) > 0.93
    assert fb.TextClassifier().fit(table[FIELDS][:600], table.tags.str[1][:600]).score(new, new.tags.str[1]) > 0.9


@pytest.mark.parametrize(
    "changed",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda rows: pl.from_pandas(rows).cast({"vector": pl.Array(pl.Float32, 12)}),
        lambda rows: rows.assign(vector=list(np.array(rows.vector.tolist(), np.float32))),
        lambda rows: rows.assign(vector=rows.vector.map(str)),
        lambda rows: rows.assign(vector=rows.vector.map(np.array).map(str)),
    ],
)
def test_every_form_of_the_vectors_scores_alike(model, new, changed):
    np.testing.assert_array_equal(model.predict_proba(changed(new[FIELDS])), model.predict_proba(new))


def test_a_row_without_a_vector_is_scored_by_its_words(model, new):
    by_words = model.predict_proba(new.assign(vector=None))
    some = model.predict_proba(new.assign(vector=[None, [], *new.vector[2:]]))
    np.testing.assert_allclose(some, np.r_[by_words[:2], model.predict_proba(new)[2:]], rtol=1e-5)
    assert ((by_words[:, :4].max(axis=1) > 0.8) & (by_words[:, 4:].max(axis=1) < 0.6)).all()


def test_update_merge_forget_and_dask_give_one_fit(table, model, new, tmp_path):
    old, rest = table[:200], table[200:600]
    lazy = dd.from_pandas(table[:600], 3)
    fb.save(fitted(old), tmp_path / "model", trainable=True)
    others = [
        fb.load(tmp_path / "model").update(rest, rest.tags),
        fb.merge([fitted(rest), fitted(old)]),
        fitted(table).forget(new, new.tags),
        fitted(table, ids=table.id).forget(ids=new.id),
        fb.distributed.fit(fb.TextClassifier(), lazy[FIELDS], lazy.tags),
    ]
    for other in others:
        assert_alike(other, model, new)
    assert others[0].last_update_["recall"] > 0.8
    found = fb.distributed.predict(model, dd.from_pandas(new, 2)[FIELDS], k=2).compute()
    assert found.labels.tolist() == model.classes_[model.predict_top_k(new, 2)[0]].tolist()


def test_vectors_may_start_in_a_later_batch(table, new):
    old, rest = table[:200].assign(vector=None), table[200:600]
    assert_alike(fitted(old).partial_fit(rest, rest.tags), fitted(pd.concat([old, rest])), new)


def test_a_vector_is_a_part_of_its_row(table):
    moved = table[:1].assign(vector=[[1.0] * 12])
    assert fitted(table, ids=table.id).update(moved, moved.tags, ids=moved.id).last_update_["replaced"] == 1
    with pytest.raises(ValueError, match="has not learned this row"):
        fitted(table).forget(moved, moved.tags)
    with pytest.raises(ValueError, match="but other features"):
        fitted(pd.concat([table, moved]), ids=[*table.id, 0])


def test_an_explanation_names_the_column_and_sums_to_the_log_odds(model, new):
    label = new.tags[0][1]
    reasons, remainder = model.explain(new, label)
    log_odds = model.decision_function(new)[:, model.classes_.tolist().index(label)]
    np.testing.assert_allclose([sum(row.values()) for row in reasons] + remainder, log_odds, atol=1e-5)
    assert next(iter(reasons[0])) == "vector: the vector"


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ([1.0, 2.0], "has 2 numbers, but the first one had 12"),
        ([1.0] * 11 + [np.nan], "value 11 is missing, NaN or too large"),
        ([None] + [1.0] * 11, "value 0 is missing"),
        ([1e300] * 12, "too large"),
        ("a text", "'a text' is not of the type"),
    ],
)
def test_a_bad_vector_is_refused_with_its_column_and_row(table, model, cell, message):
    bad = table.assign(vector=[*table.vector[:3], cell, *table.vector[4:]])
    for call in model.predict, fitted:
        with pytest.raises(ValueError, match=f"row 3: in the column 'vector', .*{message}"):
            call(bad)


def test_what_cannot_be_read_as_one_embedding_is_refused(table, model):
    cases = {
        "all hold vectors": lambda: fitted(table.assign(more=table.vector), [*FIELDS, "more"]),
        "written as texts": lambda: fitted(table.assign(vector=table.vector.map(str))),
        "only the default model": lambda: fb.TextClassifier(fb.MultinomialNB()).fit(table[FIELDS], table.id % 2),
        "limit of 4,096": lambda: fitted(table[:2].assign(vector=[[0.5] * 5000] * 2)),
        "row 0: .* not a whole vector": lambda: model.predict(table.assign(vector="[0.1 ... 0.2]")),
        "lacks the columns 'vector'": lambda: model.predict(table[["text"]]),
        "'embedding of 12' in one": lambda: fb.merge([model, fitted(table.assign(vector=table.vector.str[:3]))]),
    }
    for message, call in cases.items():
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("name", ["old.parquet", "old.csv", "old.jsonl"])
def test_the_command_line_reads_it_from_any_table(table, model, new, run, name):
    old = table[:600]
    old.to_parquet("old.parquet")
    old.assign(tags=old.tags.map("|".join)).to_csv("old.csv", index=False)
    old.to_json("old.jsonl", orient="records", lines=True)
    new.to_csv("new.csv", index=False)
    run(f"fit {name} --text text --embedding vector --labels tags --holdout 0.2 -o tagger.fbm")
    assert_alike(fb.load("tagger.fbm"), model, new)
    lines = run("predict tagger.fbm new.csv --top-k 2 --explain 1").splitlines()
    assert [json.loads(line)["labels"] for line in lines] == model.classes_[model.predict_top_k(new, 2)[0]].tolist()
    assert "vector: the vector" in lines[0]
    run(f"fit {name} --embedding vector --labels tags --holdout 0.2 -o alone.fbm")
    assert "no column 'other'" in run(f"fit {name} --embedding other --labels tags -o x.fbm", fails=True)
