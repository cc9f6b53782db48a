"""Data files that are easily misread, or whose rows are easily lost. Each gives its right value, or is refused."""

import csv
import json
import os
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import fastbayes as fb
from tests.io.test_tables import as_csv

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
NAMES = {"text": "b", "labels": "tags"}
FIT = "fit --text b --labels tags --set n_features=256 --trainable -o m.fbm"
ROWS = [["rye loaf", "bread"], ["beef steak", "meat"], ["rye and beef", "bread|meat"]]
FORMATS = "csv", "jsonl", "json", "parquet", "feather"


def saved(frame, name):
    extension = Path(name).suffix
    if extension == ".csv":
        frame.to_csv(name, index=False)
    elif extension in (".json", ".jsonl"):
        frame.to_json(name, orient="records", lines=extension == ".jsonl", date_format="iso")
    else:
        (frame.to_parquet if extension == ".parquet" else frame.to_feather)(name)
    return name


def answers(out):
    return [json.loads(line) for line in out.splitlines()]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tagger(run, write):
    run(FIT, write(as_csv(ROWS * 5, ["b", "tags"]), "train.csv"))


@pytest.fixture
def cells(write):
    return lambda *tags, name="a.csv": write(as_csv([["text", cell] for cell in tags], ["b", "tags"]), name)


# Rows and kept cells


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "b,note\nrye,a\n,\nbeef,c\n"),
        ("a.csv", 'b;note\r\nrye;a\r\n"";""\r\n\r\nbeef;c\r\n\r\n'),
        ("a.tsv", "b\tnote\nrye\ta\n\t\nbeef\tc\n"),
        ("a.csv", "b\nrye\n\nbeef\n"),
        ("a.jsonl", '{"b": "rye"}\n{}\n{"b": "beef"}\n'),
    ],
)
def test_a_blank_row_gets_an_answer(run, tagger, write, name, text):
    first, _, last = answers(run("predict m.fbm --top-k 1", write(text, name)))
    assert (first["labels"], last["labels"]) == (["bread"], ["meat"])
    assert fb.read(name, text="b").X == ["rye", "", "beef"]


def test_blank_rows_of_other_kinds(run, write):
    run("fit --labels y --model GaussianNB -o m.fbm", write("x,z,y\n1,1,a\n,,\n2,2,a\n8,8,b\n9,9,b\n", "a.csv"))
    assert len(answers(run("predict m.fbm", write("x,z\n,\n1,1\n,\n", "b.csv")))) == 3
    assert "line 3: ',,' has 3 cells" in run("predict m.fbm", write("x,z\n1,1\n,,\n9,9\n", "b.csv"), fails=True)
    assert fb.read(write("rye\n\nbeef\n"), format="fasttext").X == ["rye", "", "beef"]


def test_a_repeated_header_does_not_shift_the_answers(run, tagger, write):
    write("b,id\nrye,1\nb,id\nbeef,2\n", "a.csv")
    assert "a.csv, line 3: the header is repeated" in run("predict m.fbm a.csv", fails=True)
    assert [row["id"] for row in answers(run("predict m.fbm a.csv --keep id"))] == ["1", "2"]


@pytest.mark.parametrize("block", [1, 2**22])
def test_empty_lines_after_svmlight_are_answered_but_not_learned(write, monkeypatch, block):
    monkeypatch.setattr("fastbayes.io.streams._BLOCK", block)
    path = write("0 1:1\n\n\n1 0:1\n \n\n\n")
    assert fb.read(path).lines.tolist() == [1, 2, 3, 4, 5]
    assert fb.read(path, labels=0).X.shape[0] == 7


def test_cells_like_formulas_are_read_back(run, write):
    handles = ["@home", "+4930123", "=1+1", "-x", "-5", " =a", "\t=a", "'@home", "''=a", "'-5", "'tis", "=a,b"]
    run(FIT, write("b,tags\nrye,+1\nbeef,@meat\n", "train.csv"))
    saved(pd.DataFrame({"b": "rye", "@id": handles}), "a.csv")
    run("predict m.fbm a.csv --keep @id,b --top-k 1 -o out.csv")
    with Path("out.csv").open(newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.lstrip()[0] in "=+-@" and cell != "-5"]
    data = fb.read("out.csv", text="b", labels="labels", keep="@id")
    assert (data.kept["@id"].tolist(), set(data.Y)) == (handles, {"+1"})
    assert [row["@id"] for row in answers(run("predict m.fbm out.csv --keep @id"))] == handles
    assert fb.read("a.csv", text="b", keep="@id").kept["@id"].tolist() == handles  # another writer's apostrophes stay


KEPT = [
    [{"a": 1}, {"c": 2.5}],
    [{"a": 1}, {"a": 2.5}, None, {}, {"a": {"b": None}}],
    [[{"a": 1}], [], [{"c": "é"}]],
    [1, "a", True, 2**70, ["x", 1]],
]


@pytest.mark.parametrize("values", KEPT)
@pytest.mark.parametrize("layout", ["one file", "a block each", "a file each"])
def test_kept_json_values_stay_as_they_came(run, tagger, write, monkeypatch, values, layout):
    lines = [json.dumps({"b": "rye", "m": value}) + "\n" for value in values]
    paths = [write(text, f"{i}.jsonl") for i, text in enumerate(lines if layout == "a file each" else ["".join(lines)])]
    if layout == "a block each":
        monkeypatch.setattr("fastbayes.io.streams._BLOCK", 1)
        monkeypatch.setattr("fastbayes.io.tables.json_lines._FEWEST_ROWS", 1)
    assert repr([row["m"] for row in answers(run("predict m.fbm --keep m", *paths))]) == repr(values)
    assert [None if value is pd.NA else value for value in fb.read(paths, text="b", keep="m").kept["m"]] == values
    if layout == "one file":
        run("predict m.fbm --keep m -o out.csv", *paths)
        assert [json.loads(cell or "null") for cell in fb.read("out.csv", text="m").X] == values
        run("predict m.fbm --keep m -o out.parquet", *paths)
        assert [json.loads(cell or "null") for cell in pq.read_table("out.parquet")["m"].to_pylist()] == values


def test_kept_objects_of_one_shape_are_a_struct_in_parquet(run, tagger, write):
    run("predict m.fbm --keep m -o out.parquet", write('{"b": "", "m": {"a": 1}}\n{"b": "", "m": {"a": 2}}', "a.jsonl"))
    assert pq.read_table("out.parquet")["m"].to_pylist() == [{"a": 1}, {"a": 2}]


def test_kept_structs_of_two_files_do_not_gain_each_others_fields(run, tagger):
    paths = [saved(pd.DataFrame({"b": ["rye"], "m": [m]}), f"{i}.parquet") for i, m in enumerate(KEPT[0])]
    assert [row["m"] for row in answers(run("predict m.fbm --keep m", *paths))] == KEPT[0]


def test_sparks_int96_reaches_the_year_9999(run, tagger):
    times = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2026, 1, 2, 3, 4, 5, 678901)]
    table = pa.table({"b": ["rye"] * 3, "until": times})
    pq.write_table(table, "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    kept = [row["until"] for row in answers(run("predict m.fbm a.parquet --keep until"))]
    assert list(map(datetime.fromisoformat, kept)) == times
    run("predict m.fbm a.parquet --keep until -o out.parquet")
    assert pq.read_table("out.parquet")["until"].to_pylist() == times


# Labels


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("trained", [["bread|meat", "meat"], ["bread", "meat"], [0, 1]])
def test_evaluate_refuses_rows_that_are_all_unlabelled(run, extension, trained):
    run(FIT, saved(pd.DataFrame({"b": ["rye", "beef"], "tags": trained}), "train.csv"))
    name = saved(pd.DataFrame({"b": ["rye", "beef"], "tags": -1}), f"test.{extension}")
    assert f"{name}: the model knows none of its labels" in run("evaluate m.fbm", name, fails=True)
    assert json.loads(run("evaluate m.fbm --json train.csv", name))["unseen_labels"] > 0


def test_evaluate_refuses_rows_without_tags_and_a_target_that_is_all_unknown(run, tagger, write):
    assert "no row has a label" in run("evaluate m.fbm", write("b,tags\nrye,\n", "a.csv"), fails=True)
    run("fit --labels y z --model GaussianNB --no-trainable -o m.fbm", write("x,y,z\n1,a,c\n2,b,d\n", "a.csv"))
    assert "none of its labels, '-1'" in run("evaluate m.fbm", write("x,y,z\n1,a,-1\n", "a.csv"), fails=True)


@pytest.mark.parametrize("classes", [["250.0", "250.00", "428.0"], ["1", "1.0"], ["2.00", "2"]])
def test_two_spellings_of_a_number_are_not_one_class(cells, classes):
    with pytest.raises(ValueError, match=r"a\.csv, line 3: the column 'tags' .*--label-cells text"):
        fb.read(cells(*classes), **NAMES)
    assert fb.read(cells(*classes), label_cells="text", **NAMES).Y.tolist() == classes


def test_spellings_of_a_number_in_two_files(cells):
    paths = [cells("250.0"), cells("250.00", name="b.csv")]
    with pytest.raises(ValueError, match=r"b\.csv, line 2"):
        fb.read(paths, **NAMES)
    with pytest.raises(ValueError, match=r"b\.csv, line 2"):
        list(fb.read_batches(paths, 5, **NAMES))
    assert fb.read([cells("1", "2"), cells("1.0", "2.0", name="pandas.csv")], **NAMES).Y.tolist() == [1, 2, 1, 2]


@pytest.mark.parametrize("null", ["NA", "NULL", "nan", "#N/A", "?"])
@pytest.mark.parametrize("form", [("a", "{}"), ("1", "{}"), ("a|b", "{}"), ("a", "b|{}"), ("", " {} ")])
def test_a_word_for_missing_is_no_label_unless_told(cells, form, null):
    path = cells(form[0], form[1].format(null))
    with pytest.raises(ValueError, match=r"a\.csv, line 3: the column 'tags' .* missing.*--label-cells text"):
        fb.read(path, **NAMES)
    assert null in fb.read(path, label_cells="text", **NAMES).Y[1]


def test_na_is_a_label_where_that_is_plain(run, cells):
    assert fb.read(cells("['NA', 'EU']", "NA"), **NAMES).Y == [["NA", "EU"], []]
    run(FIT, saved(pd.DataFrame({"b": ["desert", "lakes"], "tags": ["NA", "SE"]}), "a.parquet"))
    run("update m.fbm -o m.fbm", cells("NA"))
    assert fb.load("m.fbm").classes_.tolist() == ["NA", "SE"]


@pytest.mark.parametrize("extension", FORMATS)
def test_a_class_that_is_two_others_joined(run, extension):
    name = saved(pd.DataFrame({"b": "text", "tags": ["bread", "meat", "bread/meat"]}), f"a.{extension}")
    assert "'bread/meat': give --tag-separator '/'" in run(FIT, name, fails=True)
    assert not Path("m.fbm").exists()
    assert fb.read(name, tag_separator="/", **NAMES).Y[2] == ["bread", "meat"]
    assert fb.read(name, tag_separator="", **NAMES).Y[2] == "bread/meat"


def test_a_class_for_each_row_is_refused_unless_told(run, cells):
    path = cells(*(f"id{i}" for i in range(30)))
    assert "a class that no other row has" in run(FIT, path, fails=True)
    assert not Path("m.fbm").exists()
    run(FIT, path, "--tag-separator", "")


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ("[tennis, 'football (college)']", ["tennis", "football (college)"]),
        ("['football (college)', tennis]", ["football (college)", "tennis"]),
        (
            r"""['it\'s', 'a\\b', 'a"b', 'x, y', 'null', 1.10, é f]""",
            ["it's", "a\\b", 'a"b', "x, y", "null", "1.10", "é f"],
        ),
        ("['a, b']", ["a, b"]),
    ],
)
def test_duckdbs_lists(cells, cell, tags):
    assert [["golf"], tags, [], []] == fb.read(cells("[golf]", cell, "[]", ""), **NAMES).Y


def test_a_null_in_duckdbs_list_is_no_tag(cells):
    with pytest.raises(ValueError, match=r"line 2: .* its item 'NULL'"):
        fb.read(cells("[NULL, 'a (b)']"), **NAMES)


@pytest.mark.parametrize("kind", [pl.Categorical, pl.Enum(["a", "b"])])
@pytest.mark.parametrize("writer", ["write_ipc", "write_ipc_stream", "write_parquet"])
def test_polars_lists_of_categories(run, kind, writer):
    tags = [["a", "b"], [], None, ["b"]]
    frame = pl.DataFrame({"b": list("wxyz"), "tags": tags}).cast({"tags": pl.List(kind)})
    getattr(frame.with_columns(m=pl.struct("tags", pl.col("b").cast(pl.Categorical))), writer)("a.arrow")
    assert fb.read("a.arrow", **NAMES).Y == [["a", "b"], [], [], ["b"]]
    assert fb.read("a.arrow", text="m.b", labels="m.tags").Y[0] == ["a", "b"]
    run(FIT, "a.arrow")
    run("predict m.fbm a.arrow --keep m -o out.parquet")
    assert [m["tags"] for m in pq.read_table("out.parquet")["m"].to_pylist()] == tags


def test_label_names_that_match_no_tag(run, cells, write):
    fit = f"{FIT} {cells('http://x/1', 'http://x/2')} --label-names"
    error = run(fit, write("tag,name\n<http://x/1>,Bread\n<http://x/2>,Meat\n", "n.csv"), fails=True)
    assert "n.csv (--label-names): none of its tags" in error
    error = run(fit, write("tag,name\nhttp://x/1,Bread\n<http://x/2>,Meat\n", "n.csv"), fails=True)
    assert "no tag '<http://x/2>', but there is 'http://x/2'" in error
    assert not Path("m.fbm").exists()
    run(fit, write("tag,name\nhttp://x/1,Bread\nhttp://x/3,Tea\n", "n.csv"))
    assert fb.load("m.fbm").classes_.tolist() == ["http://x/1", "http://x/2", "http://x/3"]


@pytest.mark.parametrize("line", ["Meat", '"meat"', "<meat>", "meat,"])
def test_a_misspelled_tag_is_not_let_through_a_deny_list(run, tagger, write, line):
    assert "but there is 'meat'" in run("predict m.fbm train.csv --deny", write(line), fails=True)


def test_a_deny_list_finds_a_tag_however_its_accent_is_written(run, cells, write):
    run(FIT, cells("caf\u00e9", "tea"))
    assert answers(run("predict m.fbm a.csv --top-k 2 --deny", write("cafe\u0301")))[0]["labels"] == ["tea"]


# Features


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize(
    "values",
    [
        ["$3.17", "$4.20", "$5.00"],
        ["3 €", "4 €"],
        ["10%", "25%", ""],
        [f"{i} kg" for i in range(40)],
        ["01/02/2026", "02/02/2026"],
        [f"Jan {i}, 2026 10:00" for i in range(1, 20)],
    ],
)
def test_amounts_and_local_dates_are_no_categories_unless_told(run, extension, values):
    name = saved(pd.DataFrame({"x": values * 2, "y": ["a", "b"] * len(values)}), f"a.{extension}")
    fit = f"fit {name} --labels y --model MixedNB --trainable -o m.fbm"
    error = run(fit, fails=True)
    assert all(part in error for part in (name, f"'x' is {values[0]!r}", "--nominal", "--keep"))
    run(f"{fit} --nominal X")
    run(f"update m.fbm {name} -o m.fbm")
    assert fb.read(name, labels="y", nominal="x").X["x"][0] == values[0]


@pytest.mark.parametrize(
    "values", [[*range(20, 40), "unknown"], ["n.a."] * 9 + ["1.5", "2.5"], ["250.01", "4.1", "V57"]]
)
def test_a_word_among_measurements(values):
    saved(pd.DataFrame({"x": values, "y": "a"}), "a.csv")
    with pytest.raises(ValueError, match=r"line \d+: the column 'x' is '(unknown|n\.a\.|V57)'.*--nominal"):
        fb.read("a.csv", labels="y")
    assert fb.read("a.csv", labels="y", nominal="x").X["x"].tolist() == list(map(str, values))


def test_nominal_keeps_codes_and_must_name_a_feature(write):
    assert fb.read(write("zip,y\n01234,a\n", "a.csv"), labels="y", nominal="zip").X["zip"].tolist() == ["01234"]
    with pytest.raises(ValueError, match=r"no feature 'zap' \(--nominal\)"):
        fb.read("a.csv", labels="y", nominal="zap")


def days(start, hours=0):
    times = [datetime(2026, 1, 1) + timedelta(day, hours=hours) for day in range(start, start + 60, 2)]
    return pd.DataFrame({"when": times, "y": ["early"] * 15 + ["late"] * 15})


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("kind", ["timestamp", "with a zone", "date"])
def test_times_are_read_as_times(extension, kind):
    frame = days(0, hours=0 if kind == "date" else 5)
    frame.loc[3, "when"] = None
    when = frame["when"]
    spelled = {
        "timestamp": when,
        "with a zone": when.dt.tz_localize(UTC).dt.tz_convert("Etc/GMT-2"),
        "date": when.dt.date,
    }
    found = fb.read(saved(frame.assign(when=spelled[kind]), f"a.{extension}"), labels="y").X["when"]
    pd.testing.assert_series_equal(found, when.astype("datetime64[us]"))


@pytest.mark.parametrize("extension", [*FORMATS, "arff"])
def test_times_are_numbers_for_mixed_nb(run, write, extension):
    header = "@relation r\n@attribute when date\n@attribute y {early,late}\n@data\n"
    if extension == "arff":
        write(header + days(0, 5).to_csv(header=False, index=False, date_format="%Y-%m-%dT%H:%M:%S"), "a.arff")
    else:
        saved(days(0, 5), f"a.{extension}")
    run(f"fit a.{extension} --labels y --model MixedNB -o m.fbm")
    for name in "b.csv", "b.parquet":  # none of these times was seen
        assert json.loads(run("evaluate m.fbm --json", saved(days(1), name)))["accuracy"] > 0.9


def test_times_are_no_counts(run):
    assert "a.csv" in run("fit --labels y -o m.fbm", saved(days(0).assign(n=1), "a.csv"), fails=True)


def test_dates_that_a_model_knows_as_categories_stay_so(run):
    frame = pd.DataFrame({"when": [date(2026, 1, day) for day in (1, 2, 3, 4)], "y": list("abba")})
    run("fit --labels y --model MixedNB --nominal when -o m.fbm", saved(frame, "a.parquet"))
    for name in "a.parquet", "a.csv":
        assert json.loads(run("evaluate m.fbm --json", saved(frame, name)))["accuracy"] == 1


def test_times_that_were_asked_to_be_categories_are_found_in_text(run):
    flags = "--labels y --model CategoricalNB --nominal when"
    run(f"fit {flags} -o m.fbm", saved(days(0, hours=5), "a.parquet"))
    assert json.loads(run("evaluate m.fbm --json", saved(days(0, hours=5), "a.csv")))["accuracy"] == 1


def test_what_is_no_time_among_times(write):
    with pytest.raises(ValueError, match="line 32: the column 'when' is '2026-02-30'"):
        fb.read(write(days(0).to_csv(index=False) + "2026-02-30,late\n", "a.csv"), labels="y")
    with pytest.raises(ValueError, match="line 4: attribute 'when' is '01/02/2026'"):
        fb.read(write('@attribute when date "dd/MM/yyyy"\n@attribute y {a}\n@data\n01/02/2026,a\n', "a.arff"))


# Several files


@pytest.mark.parametrize("extension", ["csv", "parquet", "feather"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_column_that_only_some_files_have(extension, step):
    frame = pd.DataFrame({"x": [1, 2], "z": [3, 4], "y": ["a", "b"]})
    paths = [saved(frame.drop(columns="z"), f"0.{extension}"), saved(frame, f"1.{extension}")][::step]
    with pytest.raises(ValueError, match=r"1\.\w+ has 'z', .*--keep" if step == 1 else r"0\.\w+.* no column 'z'"):
        fb.read(paths, labels="y")
    data = fb.read(paths, labels="y", keep="z")
    assert (data.feature_names, data.kept["z"].isna().tolist()[::step]) == (["x"], [True, True, False, False])
    with pytest.raises(ValueError, match="no file has the column 'w'"):
        fb.read(paths, labels="y", keep=["z", "w"])


def test_a_key_that_only_late_rows_have(write, monkeypatch):
    monkeypatch.setattr("fastbayes.io.streams._BLOCK", 1)
    path = write('{"x": 1, "y": "a"}\n' * 99 + '{"x": 1, "z": 2, "y": "b"}\n', "a.jsonl")
    with pytest.raises(ValueError, match=r"has 'z', .*--keep"):
        fb.read(path, labels="y")
    assert fb.read(path, labels="y", keep="z").kept["z"].iloc[-1] == 2


def test_a_partition_that_only_later_files_have(tmp_path, write):
    (tmp_path / "day=5").mkdir()
    for name in "a.csv", "day=5/b.csv":
        write("x,y\n1,a\n", name)
    with pytest.raises(ValueError, match=r"b\.csv has 'day'"):
        fb.read(tmp_path, labels="y")


def test_a_folder_with_files_that_would_be_skipped(tmp_path, cells, write):
    (tmp_path / ".ipynb_checkpoints").mkdir()
    for name in "a.csv", "_SUCCESS", ".a.csv.crc", "._a.csv", ".ipynb_checkpoints/a.csv":
        cells("bread", name=name)
    assert fb.read(tmp_path, **NAMES).X == ["text"]
    for name in "b.txt", "c.csv.1", "_d.csv":
        cells("bread", name=name)
    with pytest.raises(ValueError, match=r"'_d\.csv', 'b\.txt', 'c\.csv\.1' may hold rows.* name the files"):
        fb.read(tmp_path, **NAMES)


def test_mulans_xml_may_lie_in_the_folder(tmp_path, write):
    write("@attribute x real\n@attribute a {0,1}\n@data\n1,1\n", "set.arff")
    write('<labels><label name="a"/></labels>', "set.xml")
    assert fb.read(tmp_path).Y.toarray().tolist() == [[1]]


# JSON

OBJECTS = [
    {"id": 1, "metadata": {"title": "rye", "more": {"tags": ["bread"]}}},
    {"id": 2, "metadata": None},
    {"id": 3, "metadata": {"title": "beef", "more": {"tags": ["meat"]}}},
]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("name", ["a.json", "a"])
def test_an_array_of_objects(write, indent, name):
    text = "\ufeff\n" + json.dumps([{"b": b, "tags": tags.split("|")} for b, tags in ROWS], indent=indent)
    data = fb.read(write(text, name), **NAMES)
    assert (data.X, data.Y[2], data.lines.tolist()) == ([b for b, _ in ROWS], ["bread", "meat"], [1, 2, 3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[\n{"b": "a"},\n{"b": "c" "d"}]', "line 3: .* not one whole JSON array"),
        ('[{"b": "a"}]\n[{"b": "a"}]', "line 2: .* not one whole JSON array"),
        ('[{"b": "a"}, 7]', "row 2: 7 is not a JSON object"),
        ('[{"b": "a"}, {"b": [1]}]', r"row 2: 'b' is \[1\]"),
    ],
)
def test_a_fault_in_an_array_has_its_place(write, text, message):
    with pytest.raises(ValueError, match=f"a.json, {message}"):
        fb.read(write(text, "a.json"), text="b")


@pytest.mark.parametrize("extension", FORMATS[1:])
def test_a_name_leads_into_objects(run, write, extension):
    name = f"a.{extension}"
    if extension in ("parquet", "feather"):
        (pq.write_table if extension == "parquet" else feather.write_feather)(pa.Table.from_pylist(OBJECTS), name)
    else:
        write(json.dumps(OBJECTS) if extension == "json" else "\n".join(map(json.dumps, OBJECTS)), name)
    data = fb.read(name, text="metadata.title", labels="metadata.more.tags", keep="metadata")
    assert (data.X, data.Y) == (["rye", "", "beef"], [["bread"], [], ["meat"]])
    assert data.kept["metadata"][0] == OBJECTS[0]["metadata"]
    run(f"fit {name} --text metadata.title --labels metadata.more.tags --set n_features=256 -o m.fbm")
    assert answers(run(f"predict m.fbm {name} --top-k 1"))[2]["labels"] == ["meat"]
    with pytest.raises(ValueError, match=r"no column 'metadata\.titel'"):
        fb.read(name, text="metadata.titel")


def test_a_key_with_a_dot_comes_before_a_nested_one(write):
    assert fb.read(write('{"a.b": "own", "a": {"b": "nested"}}', "a.jsonl"), text="a.b").X == ["own"]


def test_half_an_emoji_in_json_parts_words(write):
    assert fb.read(write('{"b": "rye\\ud83dloaf"}\n{"b": null}', "a.jsonl"), text="b").X == ["rye loaf", ""]


# Weights


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ("rye,bread,60\nbeef,meat,40\nTotal,,100\n", 4),
        ("rye,bread,60\nbeef,meat,40\nSumme,,100\n", 4),
        ("rye,bread,60\nbeef,meat,40\n,Total,100\n", 4),
        ("rye,bread,33.33\nbeef,meat,33.33\ntea,tea,33.33\nTotal,all,100\n", 5),
        ("All,,100\nrye,bread,60\nbeef,meat,40\n", 2),
        ("rye,bread,6\nloaf,bread,4\nSubtotal,,10\nbeef,meat,4\nsteak,meat,3\nSubtotal,,7\n", 4),
        ("rye,bread,10\nbeef,meat,10\n" * 5 + "everything,all,100\n", 12),
    ],
)
@pytest.mark.parametrize("batch", [2, 1000])
def test_a_row_of_totals_is_not_learned(run, tagger, write, monkeypatch, rows, line, batch):
    for command in "fit", "update":
        monkeypatch.setattr(f"fastbayes.cli.{command}.TRAINING_BATCH", (batch, 2**26))
    before = Path("m.fbm").read_bytes()
    paths = write("b,tags,n\n" + rows, "a.csv"), write("b,tags,n\nrye,bread|meat,7\n", "b.csv")
    for command, files in (FIT, paths), (FIT, paths[::-1]), ("update m.fbm -o m.fbm", paths[:1]):
        error = run(f"{command} --weight n", *files, fails=True)
        assert f"a.csv, line {line}: " in error
        assert "row of totals" in error
    assert Path("m.fbm").read_bytes() == before


@pytest.mark.parametrize(
    "rows",
    [
        "1,1.5,red,1\n2,2,blue,2\nTotal,3.50,,3\n",
        "".join(f"{i},{i},red,{i % 2}\n" for i in range(1, 10)) + ",45,,5\n",
    ],
)
def test_a_row_of_totals_among_features(run, write, rows):
    error = run("fit --labels y --keep id --model MixedNB -o m.fbm", write(f"id,x,c,y\n{rows}", "a.csv"), fails=True)
    assert f"a.csv, line {len(rows.splitlines()) + 1}: its numbers are the sums" in error
    run("fit --labels y -o m.fbm", write("a,b,y\n1,1,x\n1,2,y\n2,3,z\n", "a.csv"))


def test_a_weight_may_be_a_sum_by_chance(run, write):
    run(f"{FIT} --weight n", write("b,tags,n\nrye,bread,1\nbeef,meat,2\ntea,tea,3\n", "a.csv"))
    run(f"{FIT} --weight n", write("b,tags,n\nrye,bread|meat,1\nnothing,,1\n", "a.csv"))


# Errors of the system


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    "command", [f"{FIT} train.csv", *(f"predict m.fbm train.csv --output-format {f}" for f in ("csv", "parquet"))]
)
def test_a_full_disk_is_reported_with_the_output(run, tagger, command):
    assert f"/dev/full: {os.strerror(28)}" in run(f"{command} -o /dev/full", fails=True)


@pytest.mark.parametrize(
    ("broken", "flags", "name"),
    [
        ("fastbayes.io.streams.open_bytes", "", "train.csv"),
        ("fastbayes.cli.inputs.load", "", "m.fbm"),
        ("fastbayes.cli.label_files.Path", "--deny tags.txt", "tags.txt"),
    ],
)
def test_a_failing_disk_is_reported_with_the_input(run, tagger, monkeypatch, broken, flags, name):
    def fail(*_):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr(broken, fail)
    assert f"{name}: Input/output error" in run(f"predict m.fbm train.csv -o out.csv {flags}", fails=True)
