"""Every column of a dataframe is a field, which is read in the role that the first fit gave it."""

import io
import itertools
import pickle
from copy import copy

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastbayes as fb
from fastbayes._support.csr import to_scipy
from fastbayes.cli import main

N_ROWS = 240


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    side = {name: rng.integers(2, size=N_ROWS) for name in ("title", "maker", "size", "price", "sold", "day", "marks")}
    return pd.DataFrame(
        {
            "title": np.array(["green tea", "red wine"])[side["title"]],
            "body": [" ".join(f"w{word}" for word in rng.integers(300, size=12)) for _ in range(N_ROWS)],
            "maker": np.array(["Ann Lee", "Lee Ann"])[side["maker"]],
            "size": 38 + side["size"],
            "price": (1 + rng.random(N_ROWS) / 10) * 100.0 ** side["price"],
            "sold": side["sold"] == 1,
            "day": pd.to_datetime("2030-03-01")
            + pd.to_timedelta(365 * side["day"] + rng.integers(99, size=N_ROWS), "D"),
            "marks": [["a b", "c"] if on else ["a", "b c"] for on in side["marks"]],
            "tags": [[f"x{i}{j}" for i, j in enumerate(row)] for row in zip(*side.values(), strict=True)],
        }
    )


def tagger():
    return fb.TextClassifier(categories=["maker"])


@pytest.fixture(scope="module")
def model(table):
    return tagger().fit(table.drop(columns="tags"), table.tags)


def test_each_type_of_column_is_learned_from(table, model):
    roles = ["text", "text", "category", "integer", "number", "boolean", "date", "tokens"]
    assert model.state_.roles == dict(zip(table.columns, roles, strict=False))
    assert model.predict_labels(table) == table.tags.tolist()


def test_texts_are_scaled_by_their_own_lengths_in_one_vocabulary():
    X = pd.DataFrame({"title": ["rye rye loaf", None, "tea"], "body": ["loaf of rye and wheat", "steak", ""]})
    model = fb.TextClassifier(n_features=2**12).fit(X, list("abc"))
    expected = 0
    for name in X:
        logs = np.log1p(fb.TextHasher(n_features=2**12, tokens="universal").transform(X[name]).toarray())
        expected += logs * ((logs**2).sum(axis=1, keepdims=True) + 4) ** (-0.75 / 2)
    rows = to_scipy(model.state_.text_encoder(model._workers()).features(X)).toarray()
    np.testing.assert_allclose(rows, expected / np.linalg.norm(expected, axis=1, keepdims=True), rtol=1e-5)


def test_to_a_textbook_model_the_fields_are_one_text(table):
    blank, joined = fb.TextClassifier(fb.MultinomialNB(), n_features=4096), table.title + " " + table.body
    expected = blank.fit(joined, table.maker).predict_proba(joined)
    np.testing.assert_allclose(blank.fit(table[["title", "body"]], table.maker).predict_proba(table), expected)


@pytest.mark.parametrize(
    "changed",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda table: table[table.columns[::-1]].assign(other=1j),
        lambda table: table.convert_dtypes(),
        lambda table: table.astype({"size": float, "maker": "category", "title": "category", "sold": int}),
        lambda table: table.assign(maker=" " + table.maker.str.upper(), day=table.day.dt.date),
        lambda table: pd.read_csv(io.StringIO(table.astype({"size": float}).to_csv()), dtype=str).assign(
            marks=table.marks
        ),
    ],
)
def test_a_value_means_the_same_in_any_type(table, model, changed):
    np.testing.assert_array_equal(model.predict_proba(changed(table)), model.predict_proba(table))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_every_library_gives_the_same_model(table, model, convert):
    other = tagger().fit(convert(table.drop(columns="tags")), table.tags)
    np.testing.assert_array_equal(other.predict_proba(table), model.predict_proba(table))


@pytest.mark.parametrize("name", ["title", "maker", "size", "price", "sold", "day", "marks"])
def test_a_missing_cell_is_empty_whatever_its_type(table, model, name):
    one_missing = table[:5].assign(**{name: table[name][1:5]})
    expected = model.predict_proba(one_missing)
    np.testing.assert_array_equal(expected[1:], model.predict_proba(table[1:5]))
    assert (expected[0] != model.predict_proba(table[:1])).any()
    for missing in None, np.nan:
        np.testing.assert_array_equal(model.predict_proba(table[:1].assign(**{name: missing})), expected[:1])


def test_a_whole_float_among_categories_is_its_integer():
    X = pd.DataFrame({"year": [1999.0, 2e15, np.nan, 0.5]})
    model = fb.TextClassifier(categories="year").fit(X, list("abcd"))
    assert model.predict(pd.DataFrame({"year": ["1999", str(2 * 10**15), "0.5"]})).tolist() == list("abd")


def test_batches_shards_and_forgetting_give_one_fit(table, model, tmp_path):
    X, y = table.drop(columns="tags"), table.tags
    fb.save(tagger().fit(X[:100], y[:100]), tmp_path / "model", trainable=True)
    later = X[100:].astype({"size": float})
    updated = fb.load(tmp_path / "model").update(later, y[100:]).update(X[:9], y[:9]).forget(X[:9], y[:9])
    merged = fb.merge([fb.load(tmp_path / "model"), tagger().fit(X[100:], y[100:])])
    for other in updated, pickle.loads(pickle.dumps(merged)):
        np.testing.assert_allclose(other.predict_proba(X), model.predict_proba(X), atol=1e-3)
    with pytest.raises(ValueError, match="'size' has the role 'integer' in one model, and 'number' in another"):
        fb.merge([model, tagger().fit(later, y[100:])])


def test_explanations_name_the_field_and_add_up(table, model):
    rows = table[:6].assign(body=table.body + " tea wine")
    for label, field in ("x01", "title: wine"), ("x11", "maker: lee ann"), ("x21", "size: 39"), ("x61", "marks: a b"):
        by_word, remainder = model.explain(rows, label)
        log_odds = model.decision_function(rows)[:, model.classes_.tolist().index(label)]
        np.testing.assert_allclose([sum(words.values()) for words in by_word] + remainder, log_odds, atol=1e-4)
        of_true_rows = [words for words, tags in zip(by_word, rows.tags, strict=True) if label in tags]
        assert min(words[field] for words in of_true_rows) > 0
    assert {"body: tea", "price: from 1", "price: from 90.5", "day: 2031", "sold: true"} <= set().union(*by_word)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": [38, 38.5]}, "row 1: in the column 'size', 38.5 is not an integer"),
        ({"price": ["1", "$3"]}, r"row 1: in the column 'price', '\$3' is not a number"),
        ({"sold": ["true", "maybe"]}, "row 1: in the column 'sold', 'maybe' is not true or false"),
        ({"day": [None, "03/04/2031"]}, "row 1: in the column 'day', '03/04/2031' is not a date"),
        ({"marks": [None, "a"]}, "row 1: in the column 'marks', 'a' is not a list of strings"),
        ({"maker": [None, ["a"]]}, "row 1: in the column 'maker', .* is not one value"),
        ({"maker": ["a", 3]}, "row 1: in the column 'maker', 3 is not of the type"),
        ({"title": ["a", 3]}, "row 1: in the column 'title', 3 is not a text"),
    ],
)
def test_a_cell_that_does_not_fit_its_role_is_refused(table, model, change, message):
    with pytest.raises(ValueError, match=message):
        model.predict(table[:2].assign(**change))


def test_a_column_that_is_missing_or_cannot_serve_is_refused(table, model):
    with pytest.raises(ValueError, match="X lacks the columns 'price'"):
        model.predict(table.rename(columns={"price": "cost"}))
    for X, y, message in [
        (table, table.tags, "the column 'tags' of X equals y"),
        (table[["title", "maker"]], table.maker.tolist(), "the column 'maker' of X equals y"),
        (table[["title", "maker"]].assign(age=table.day - table.day[0]), table.tags, "'age' has the type duration"),
        (table.title, table.tags, "categories names 'maker'"),
        (pl.from_pandas(table).lazy(), table.tags, "X is lazy"),
    ]:
        with pytest.raises(ValueError, match=message):
            tagger().fit(X, y)


def test_the_commands_read_fields(table, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table.to_parquet("rows.parquet")
    table.drop(columns=["tags", "marks"]).astype({"size": float}).to_csv("rows.csv")
    flags = "--text title,body --categories maker,size --labels tags --holdout 0.2 --tune --trainable"
    assert main(f"fit rows.parquet {flags} -o tagger.fbm".split()) == 0
    model = fb.load("tagger.fbm")
    expected = fb.TextClassifier(**model.get_params(deep=False)).fit(
        table[["title", "body", "maker", "size"]], table.tags
    )
    np.testing.assert_allclose(model.predict_proba(table), expected.predict_proba(table), atol=1e-4)
    for command in "predict tagger.fbm rows.csv --top-k 3 --explain 2 -o out.parquet", "inspect tagger.fbm":
        assert main(command.split()) == 0
    assert "category in 'maker', 'size'" in capsys.readouterr().out
    out = pd.read_parquet("out.parquet")
    assert np.stack(out.labels).tolist() == model.classes_[model.predict_top_k(table, 3)[0]].tolist()
    assert {word.split(":")[0] for row in out.words for words in row for word in words} >= {"title", "maker", "size"}
    for command in "evaluate tagger.fbm rows.parquet --errors 2", "update tagger.fbm rows.parquet -o tagger.fbm":
        assert main([*command.split(), "--text", "title,body"]) == 0
    assert main(["inspect", "tagger.fbm", "--top", "2", "--words-from", "rows.csv"]) == 0
    assert main(["predict", "tagger.fbm", "rows.csv", "--text", "body"]) != 0
    assert "finds its columns" in capsys.readouterr().err


@pytest.mark.parametrize(("decimal", "grouping"), [(",", ""), (",", "."), (".", ",")])
def test_a_number_field_is_read_as_a_spreadsheet_writes_it(run, decimal, grouping):
    prices = np.tile([2.5, 1250.0, 4000.25, np.nan], 50)
    rows = pd.DataFrame({"title": "lamp", "price": prices, "kind": np.tile(["low", "mid", "high", "none"], 50)})
    fb.save(fb.TextClassifier().fit(rows[["title", "price"]], rows.kind), "model.fbm")
    marks = str.maketrans({".": decimal, ",": grouping})
    cells = [cell.translate(marks) for cell in ("2.5", "1,250", "4,000.25", "")]
    rows[:4].assign(price=cells).to_csv("rows.csv", sep=";", index=False)
    rows[:4].to_parquet("rows.parquet")
    assert run("predict model.fbm rows.csv --top-k 4") == run("predict model.fbm rows.parquet --top-k 4")


def test_a_number_field_in_doubt_is_refused(run, write):
    rows = pd.DataFrame({"title": "lamp", "price": [1.25, 1250.0] * 20, "kind": ["low", "high"] * 20})
    fb.save(fb.TextClassifier().fit(rows[["title", "price"]], rows.kind), "model.fbm")
    doubtful = write("title;price\nlamp;1,250\n", "doubtful.csv")
    assert "--decimal" in run("predict model.fbm", doubtful, fails=True)
    assert "low" in run("predict model.fbm --decimal ,", doubtful)
    assert "high" in run("predict model.fbm --decimal .", doubtful)
    stray = write("title;price\nlamp;1,5\nlamp;ask\n", "stray.csv")
    assert "line 3: in the features, in the column 'price', 'ask' is not" in run("predict model.fbm", stray, fails=True)


def test_the_commands_serve_a_model_from_python(table, model, tmp_path):
    fb.save(model, tmp_path / "model")
    table.to_parquet(tmp_path / "rows.parquet")
    assert (
        main(["predict", *(str(tmp_path / name) for name in ("model", "rows.parquet")), "-o", f"{tmp_path}/o.parquet"])
        == 0
    )
    assert list(map(sorted, pd.read_parquet(tmp_path / "o.parquet").labels)) == table.tags.tolist()


def test_dask_gives_the_same_model(table):
    dd = pytest.importorskip("dask.dataframe")
    names = ["title", "body", "maker", "size", "price", "sold", "day"]
    parts = dd.from_pandas(table, npartitions=3)
    model = fb.distributed.fit(tagger(), parts[names], parts.tags)
    expected = tagger().fit(table[names], table.tags)
    np.testing.assert_allclose(model.predict_proba(table), expected.predict_proba(table), atol=1e-3)
    assert list(map(sorted, fb.distributed.predict(model, parts).compute().labels)) == expected.predict_labels(table)


def test_arrays_are_read_whatever_their_layout():
    plain = pa.table({"title": ["tea", None, "rye"], "marks": [["a"], None, ["c"]], "size": [1, 0, 2]})
    hiding = pa.ListArray.from_arrays([0, 1, 2, 3], list("abc"), mask=pa.array([False, True, False]))
    views = pa.table({"title": plain["title"].cast(pa.string_view()), "marks": hiding, "size": plain["size"]})
    sparse = plain.to_pandas().astype({"size": pd.SparseDtype(int)})
    for X, names in (views, plain.column_names), (sparse, plain.column_names), (views, ["title"]):
        model = fb.TextClassifier().fit(X.select(names) if X is views else X, list("xyz"))
        expected = fb.TextClassifier().fit(plain.select(names), list("xyz")).predict_proba(plain)
        np.testing.assert_array_equal(model.predict_proba(X), expected)


@pytest.mark.parametrize("cells", [pd.cut([1, 9], 2), pd.period_range("2030", periods=2, freq="M")])
@pytest.mark.parametrize("categories", [[], ["span"]])
def test_intervals_and_periods_are_refused_by_name(cells, categories):
    with pytest.raises(ValueError, match=r"the column 'span' has the type .* make it a string"):
        fb.TextClassifier(categories=categories).fit(pd.DataFrame({"title": ["tea", "rye"], "span": cells}), [0, 1])


@pytest.mark.filterwarnings("ignore:A column-vector")
def test_all_rows_decide_whether_a_column_equals_y():
    X = pd.DataFrame({"title": "tea", "kind": ["a"] * 250 + ["b"] * 50, "side": ["a", "b"] * 150})
    for y in X.kind, X[["side"]]:
        with pytest.raises(ValueError, match="equals y"):
            fb.TextClassifier().fit(X, y)
    fb.TextClassifier().fit(X, [*X.side[:-1], "a"])


@pytest.mark.parametrize("missing", [None, np.nan])
def test_an_empty_column_takes_its_role_later(table, missing, tmp_path):
    names = ["body", "price", "sold", "marks"]
    X, y = table[["title", *names]], table.tags
    first = X[:100].assign(**dict.fromkeys(names, missing))
    whole = fb.TextClassifier().fit(pd.concat([X[:100][["title"]], X[100:]]), y)
    early, late = fb.TextClassifier().fit(first, y[:100]), fb.TextClassifier().fit(X[100:], y[100:])
    fb.save(early, tmp_path / "model", trainable=True)
    assert early.explain(X[:1], "x00")[0][0].keys() >= {"body: " + X.body[0].split()[0]}
    updated = fb.load(tmp_path / "model").update(X[100:], y[100:])
    for other in updated, fb.merge([early, late]), fb.merge([late, early]):
        assert other.state_.roles == whole.state_.roles
        np.testing.assert_allclose(other.predict_proba(X), whole.predict_proba(X), atol=1e-3)


def test_a_partition_may_lack_all_cells_of_a_column(table):
    dd = pytest.importorskip("dask.dataframe")
    parts = dd.from_pandas(table.assign(price=table.price[150:]), npartitions=3)
    model = fb.distributed.fit(fb.TextClassifier(), parts[["title", "price"]], parts.tags)
    assert model.state_.roles == {"title": "text", "price": "number"}


def test_a_file_spells_values_as_python_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    moments = pd.to_datetime(["2030-01-01 00:30", "2030-06-01 12:00", "2030-06-01 13:00"]).tz_localize("Europe/Paris")
    X = pd.DataFrame({"code": [4006381333931, 4006381333932, 2 * 10**15], "at": moments, "price": [1.0, 9.0, np.nan]})
    model = fb.TextClassifier(categories="at").fit(X, [["a"], ["b"], ["c"]])
    fb.save(model, "model")
    X.to_csv("rows.csv")
    pl.from_pandas(X.astype({"code": float}), nan_to_null=False).write_parquet("rows.parquet")
    for rows in "rows.csv", "rows.parquet":
        assert main(f"predict model {rows} --top-k 3 -o out.parquet".split()) == 0
        np.testing.assert_allclose(np.stack(pd.read_parquet("out.parquet").probabilities), model.predict_top_k(X, 3)[1])


def test_a_tag_is_its_own_name_if_it_is_words():
    texts = ["rye loaf", "sear steak", "green tea", "s12 oolong"] * 3
    tags = [["bread"], ["meat"], ["hot tea"], ["s12"]] * 3
    model = fb.TextClassifier().fit(texts, tags, classes=["red wine"])
    named = fb.TextClassifier().fit(texts, tags, label_names={"hot tea": "hot tea", "red wine": "red wine"})
    np.testing.assert_allclose(model.predict_proba(["hot", "wine"]), named.predict_proba(["hot", "wine"]), atol=1e-5)
    assert model.classes_[model.predict_top_k(["hot", "wine"], 1)[0].ravel()].tolist() == ["hot tea", "red wine"]
    assert model.label_names_ == {}
    assert "hot tea" not in model.forget(texts[2::4], tags[2::4]).classes_


def test_predict_shows_names_beside_tags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = pd.DataFrame({"title": ["rye loaf", "sear steak"], "maker": ["Lee, Ann", "Bo|b"]})
    fb.save(tagger().fit(X, [["s1"], ["s2"]], label_names={"s1": "Bread"}), "model")
    X.to_csv("rows.csv")
    for output in "out.parquet", "out.jsonl", "out.csv":
        assert main(f"predict model rows.csv --top-k 1 --names --explain 9 -o {output}".split()) == 0
    for out in pd.read_parquet("out.parquet"), pd.read_json("out.jsonl", lines=True):
        assert list(map(list, out.names)) == [["Bread"], ["s2"]]
    assert "maker: lee ann" in pd.read_csv("out.csv").words[0].split(", ")


def test_a_held_out_row_is_not_tagged_by_the_name_that_it_brought():
    """Each of these tags has one row, so a later row's tag is never known."""
    names = ["".join(letters) for letters in itertools.product("abcdefgh", repeat=3)]
    texts, tags = [f"about {name}" for name in names], [[name] for name in names]
    with pytest.warns(UserWarning, match="no threshold keeps"):
        fb.TextClassifier(fb.BinaryRelevance(min_precision=0.5)).fit(texts, tags)


def test_ignored_columns_are_as_if_absent(table):
    X = table[["title", "body", "maker", "size"]]
    for ignored in ["maker"], ["body", "maker", "size"]:
        others = X.drop(columns=ignored)
        model = fb.TextClassifier(categories=["maker"], ignore=ignored).fit(X[:100], table.tags[:100])
        model.partial_fit(X[100:], table.tags[100:])
        expected = fb.TextClassifier().fit(others, table.tags).predict_proba(others)
        np.testing.assert_allclose(model.predict_proba(others), expected, atol=1e-5)
    with pytest.raises(ValueError, match="ignore names 'colour', but X has only the columns 'title'"):
        fb.TextClassifier(ignore=["colour"]).fit(X, table.tags)
    with pytest.raises(ValueError, match="ignore names every column"):
        fb.TextClassifier(ignore=list(X)).fit(X, table.tags)


def test_joined_fields_are_one_text(table):
    X = table[["title", "body"]]
    texts = (table.title + " " + table.body).tolist()
    model = fb.TextClassifier(join_fields=True).fit(X, table.tags)
    expected = fb.TextClassifier().fit(texts, table.tags).predict_proba(texts)
    np.testing.assert_array_equal(model.predict_proba(table), expected)
    with pytest.raises(ValueError, match="the column 'size' does not hold"):
        fb.TextClassifier(join_fields=True).fit(table[["title", "size"]], table.tags)


def test_without_own_names_a_tagger_is_its_model_on_the_counts(table):
    tags = [[title.split()[0], f"x{size}"] for title, size in zip(table.title, table["size"], strict=True)]
    counts = fb.TextHasher(n_features=2**27, tokens="universal").transform(table.title)
    expected = fb.BinaryRelevance().fit(counts, tags).predict_proba(counts)
    model = fb.TextClassifier(own_names=False).fit(table.title, tags)
    np.testing.assert_array_equal(model.predict_proba(table.title), expected)
    assert not np.array_equal(fb.TextClassifier().fit(table.title, tags).predict_proba(table.title), expected)


def test_plain_texts_do_not_stand_for_other_fields_or_for_held_records(table, model):
    for call in model.predict_top_k, model.predict_labels, lambda X: copy(model).partial_fit(X, [["a"]]):
        with pytest.raises(ValueError, match="plain texts lack its fields 'maker'"):
            call(["green tea"])
    by_id = fb.TextClassifier().fit(table[["title", "body"]], table.tags, ids=table.index)
    assert "x00" in by_id.predict_labels(["green tea"])[0]
    with pytest.raises(ValueError, match="plain texts cannot replace"):
        by_id.update(["green tea"], [["a"]], ids=[0])


@pytest.mark.parametrize("change", [{"ignore": ["body"]}, {"join_fields": True}])
def test_the_fields_cannot_change_between_batches(table, change):
    X = table[["title", "body"]]
    with pytest.raises(ValueError, match="cannot change between batches"):
        fb.TextClassifier().fit(X, table.tags).set_params(**change).partial_fit(X, table.tags)


@pytest.mark.parametrize("setting", ["ngrams=1", "ignore=body", "ignore=body,maker", "join_fields=True"])
def test_rows_that_are_sent_again_under_text_are_unchanged(table, run, setting):
    table.reset_index().to_parquet("rows.parquet")
    run(f"fit rows.parquet --id index --text title,body,maker --labels tags --set {setting} -o a.fbm")
    run("update a.fbm rows.parquet --text title,body,maker -o b.fbm")
    assert fb.load("b.fbm").last_update_["unchanged"] == N_ROWS
    names = fb.load("a.fbm").state_.schema.text
    table.reset_index().rename(columns={name: f"new_{name}" for name in names}).to_parquet("renamed.parquet")
    run(f"update a.fbm renamed.parquet --text {','.join(f'new_{name}' for name in names)} -o b.fbm")
    assert fb.load("b.fbm").last_update_["unchanged"] == N_ROWS
    assert ("joined text" in run("inspect a.fbm --top 0")) == ("join" in setting)


@pytest.mark.parametrize("join_fields", [False, True])
def test_one_column_does_not_replace_held_rows_of_two(table, run, join_fields):
    table = table.assign(both=table.title + " " + table.body)
    table.reset_index().to_parquet("rows.parquet")
    run(f"fit rows.parquet --id index --text title,body --labels tags --set join_fields={join_fields} -o a.fbm")
    assert "--text names fewer" in run("update a.fbm rows.parquet --text body -o b.fbm", fails=True)
    with pytest.raises(ValueError, match="plain texts cannot replace"):
        fb.load("a.fbm").update(table.body, table.tags, ids=table.index)
    run("update a.fbm rows.parquet --text both -o b.fbm", fails=not join_fields)
    if join_fields:
        assert fb.load("b.fbm").last_update_["unchanged"] == N_ROWS


def test_an_ignored_column_is_not_taken_for_the_others(table, run):
    table.to_parquet("rows.parquet")
    run("fit rows.parquet --text title,body --labels tags --set ignore=title -o a.fbm")
    assert "ignores the column 'title'" in run("predict a.fbm rows.parquet --text title", fails=True)
    table.rename(columns={"title": "subject", "body": "content"}).to_parquet("renamed.parquet")
    assert "reads only 'body'" in run("predict a.fbm renamed.parquet --text subject,content", fails=True)
    assert run("predict a.fbm renamed.parquet --text content") == run("predict a.fbm rows.parquet")


@pytest.mark.parametrize(("columns", "ids"), [(["title", "body"], range(N_ROWS)), (["title", "size"], None)])
def test_plain_texts_merge_only_with_records_that_they_could_update(table, columns, ids):
    models = [fb.TextClassifier().fit(X, table.tags, ids=ids) for X in (table[columns], list(table.body))]
    for pair in models, models[::-1]:
        with pytest.raises(ValueError, match="and another on plain texts"):
            fb.merge(pair)


def test_plain_texts_that_were_merged_with_fields_take_more_records(table):
    X = table[["title", "body"]]
    plain = fb.TextClassifier(join_fields=True).fit(list(table.body), table.tags)
    merged = fb.merge([plain, fb.TextClassifier().fit(X, table.tags)])
    assert merged.partial_fit(X, table.tags).state_.n_rows == 3 * N_ROWS
