import csv
import gzip
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastbayes as fb

IDS, TAGS = ["007", "-5", "NA"], [["bread", "rye"], [], ["None"]]
BODIES = ['knead, then "rest"\nthe dough', "", "crème; brûlée"]
NAMES = {"text": "body", "labels": "tags", "keep": "id"}
ROWS = [[id_, body, "|".join(tags)] for id_, body, tags in zip(IDS, BODIES, TAGS, strict=True)]


def as_csv(rows=ROWS, header=("id", "body", "tags"), **dialect):
    csv.writer(text := io.StringIO(), **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return text.getvalue()


def assert_clean(data):
    assert (data.X, data.Y, data.kept["id"].tolist()) == (BODIES, TAGS, IDS)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("fastbayes.io.streams._BLOCK", 1)
    monkeypatch.setattr("fastbayes.io.tables.delimited._LINES_SEARCHED", 2)


SAVED = {
    "clean": as_csv(),
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "mark and CRLF": "\ufeff" + as_csv().replace("\n", "\r\n"),
    "no last newline": as_csv()[:-1],
    "titles": "Body\nExported, on Friday,,\n\n" + as_csv(),
    "Excel's hint": "sep=;\n" + as_csv(delimiter=";"),
    "empty lines": as_csv([[], ROWS[0], [" "], *ROWS[1:], []]),
    "another case": as_csv(header=[" ID", "Body ", "TAGS"]),
    "an index and more": as_csv([[7, *row, "x"] for row in ROWS], ["", "id", "body", "tags", "other"]),
    "rows end in a separator": as_csv([[*row, ""] for row in ROWS]),
    "the header does": as_csv(header=["id", "body", "tags", ""]),
    "R's vectors": as_csv(
        [[*row[:2], tags] for row, tags in zip(ROWS, ['c("bread", "rye")', "character(0)", "None"], strict=True)]
    ),
    "a database's null": as_csv().replace(",,", ",,\\N"),
    "padded tags": as_csv().replace("|", " | "),
    "lists as text": as_csv([[*row[:2], tags] for row, tags in zip(ROWS, TAGS, strict=True)]),
    "arrays as text": as_csv([[*row[:2], np.array(tags)] for row, tags in zip(ROWS, TAGS, strict=True)]),
    "JSON as text": as_csv([[*row[:2], json.dumps(tags)] for row, tags in zip(ROWS, TAGS, strict=True)]),
    "bare lists": as_csv([[*row[:2], f"[{', '.join(tags)}]"] for row, tags in zip(ROWS, TAGS, strict=True)]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it(form, write):
    assert_clean(fb.read(write(SAVED[form], "data.csv"), **NAMES))
    assert_clean(fb.read(write(gzip.compress(SAVED[form].encode()), "data.gz"), **NAMES))


def test_typed_formats(tmp_path):
    frame = pd.DataFrame({"ID": IDS, "Body": [BODIES[0], None, BODIES[2]], "tags": [TAGS[0], None, TAGS[2]]})
    frame.to_json(tmp_path / "json", orient="records", lines=True)
    frame.assign(tags=[row[2] for row in ROWS]).astype("category").to_parquet(tmp_path / "categories.parquet")
    pl.from_pandas(frame).cast({"tags": pl.List(pl.Categorical)}).write_parquet(tmp_path / "polars")
    for path in tmp_path.iterdir():
        assert_clean(fb.read(path, **NAMES))


@given(
    rows=st.lists(st.lists(st.text('ab,;\t"\n é', max_size=6), min_size=2, max_size=2), max_size=12),
    delimiter=st.sampled_from(",;|"),
    size=st.integers(1, 5),
)
def test_any_cells_come_back_with_their_lines_however_the_file_is_cut(rows, delimiter, size, write, small_blocks):
    rows = [[f"row {i}", *row] for i, row in enumerate(rows)]
    text = as_csv(rows, ["id", "body", "note"], delimiter=delimiter)
    batches = list(fb.read_batches(write(text, "data.csv"), size, text="body", keep=["id", "body", "note"]))
    assert [row for batch in batches for row in batch.kept.to_numpy().tolist()] == rows
    assert [len(batch.X) for batch in batches] == [len(rows[i : i + size]) for i in range(0, len(rows), size)]
    lines = [line for batch in batches for line in batch.lines]
    assert [text.split("\n")[line - 1].partition(delimiter)[0] for line in lines] == [row[0] for row in rows]


def test_between_tabs_a_lone_quote_is_text(write, request):
    bodies = ['"opens', "plain", 'closes"', '"whole"', '"a" and "b"']
    path = write("body\ttags\n" + "".join(f"{body}\ta|b\n" for body in bodies), "data.tsv")
    assert bodies == fb.read(path, text="body").X
    request.getfixturevalue("small_blocks")
    assert bodies == fb.read(path, text="body").X
    quoted = as_csv([['say "hi"', "a,b"]], ["body", "tags"], delimiter="\t", quoting=csv.QUOTE_ALL)
    data = fb.read(write(quoted, "data.tsv"), text="body", labels="tags", tag_separator=",")
    assert (data.X, data.Y) == (['say "hi"'], [["a", "b"]])


@pytest.mark.parametrize(
    "text", ['id\ttags\n"1"\t"a|b"\n"2"\t""\n', 'id\ttags\n1\ta|b\n2\t""\n', 'id, tags\n1, "a|b"\n2, ""\n']
)
def test_quotes_that_a_writer_put_on_come_off(text, write):
    data = fb.read(write(text, "data.csv"), text="id", labels="tags")
    assert (data.X, data.Y) == (["1", "2"], [["a", "b"], []])


def test_whole_tags_among_empty_cells(write):
    assert fb.read(write("body,tags\na,1.0\nb,\n", "a.csv"), text="body", labels="tags").Y == [["1"], []]


def test_public_files_without_a_header(data_folder):
    spam = fb.read(path := data_folder / "sms_spam" / "sms.tsv", columns=["kind", "sms"], text="sms", labels="kind")
    assert (len(spam.X), sorted(set(spam.Y))) == (5574, ["ham", "spam"])
    with pytest.raises(ValueError, match=r"line 1: 'ham', .* looks like a row.*--columns"):
        fb.read(path, labels=1)
    path, names = data_folder / "goemotions" / "train.tsv", {"text": "text", "labels": "ids"}
    with pytest.raises(ValueError, match="give --tag-separator ','"):
        fb.read(path, columns=["text", "ids", "id"], **names)
    emotions = fb.read(path, columns=["text", "ids", "id"], tag_separator=",", **names)
    assert (len(emotions.X), len({tag for tags in emotions.Y for tag in tags})) == (43_410, 28)


def test_empty_rows_and_repeated_headers_teach_nothing(write):
    rows = [ROWS[0], ["", "", ""], ["\ufeffID", "body", "tags"], *ROWS[1:]]
    assert_clean(fb.read(write(as_csv(rows), "a.csv"), **NAMES))
    assert fb.read(write('body\none, two\n\n""\n"x\ny"\n', "a.csv"), text="body").X == ["one, two", "", "", "x\ny"]


@pytest.mark.parametrize(
    "text",
    [
        "size,weight,kind\n1.5,1200.25,a\n,-3,b\n",
        "size;weight;kind\n1,5;1200,25;a\nNA;-3;b\n",
        "Harvest\n\nsize;weight;kind\n1,5;1.200,25;a\n?;-3;b\n",
        'size,weight,kind\n"1,5","1200,25",a\n,-3,b\n',
        ',size, weight, kind\n0, 1.5,"1,200.25", a\n1,N/A, -3e0, b\n',
    ],
)
@pytest.mark.parametrize("labels", ["kind", -1])
def test_numbers(text, labels, write):
    data = fb.read(write(text, "data.csv"), labels=labels)
    np.testing.assert_array_equal(data.X, [[1.5, 1200.25], [np.nan, -3]])
    assert (data.Y.tolist(), data.feature_names, data.label_names) == (["a", "b"], ["size", "weight"], ["kind"])


def test_kinds_of_columns(write, tmp_path):
    frame = pd.DataFrame({"id": [7, 8], "land": ["NA", "SE"], "new": [True, False], "a": [1, 0], "b": [1.0, 1.0]})
    frame.to_csv(tmp_path / "data.csv", index=False)
    frame.set_index([[5, 9]]).to_parquet(tmp_path / "data.parquet")
    for path in tmp_path.iterdir():
        data = fb.read(path, labels=["b", "a"], keep="id")
        assert (data.X.to_dict("list"), data.Y.toarray().tolist()) == (
            frame[["land", "new"]].to_dict("list"),
            [[1, 1], [1, 0]],
        )
        assert fb.read(path, labels=["id", "land"], label_cells="text").Y.tolist() == [["7", "NA"], ["8", "SE"]]
        assert fb.read(path, labels="id").Y.tolist() == [7, 8]
        assert fb.read(path, text=["land", "id"]).X == ["NA\n7", "SE\n8"]
    assert fb.read(write("x,y\n1,007\n2,8\n", "a.csv"), labels="y").Y.tolist() == ["007", "8"]
    assert fb.read(write("x,y\n1,a|b\n", "a.csv"), labels="y", tag_separator="").Y.tolist() == ["a|b"]
    assert fb.read(write("doors,y\n2,a\n5more,b\n", "a.csv"), labels="y").X["doors"].tolist() == ["2", "5more"]


def test_json_keeps_dates_and_long_ids(write):
    rows = [{"id": 2**63 + 1, "day": "2026-01-02", "body": "a"}, {"id": 1, "day": None}]
    data = fb.read(write("\n\n".join(map(json.dumps, rows)), "a.jsonl"), text="body", keep=["id", "day"])
    assert (data.X, data.kept["id"].tolist(), data.kept["day"][0]) == (["a", ""], [2**63 + 1, 1], "2026-01-02")
    assert data.lines.tolist() == [1, 3]


def test_fasttext(write):
    data = fb.read(write("__label__a __label__b  Some text\r\n\r\nnone here\r\nlast __label__c\tone"))
    assert (data.X, data.Y) == (["Some text", "none here", "last one"], [["a", "b"], [], ["c"]])
    assert data.lines.tolist() == [1, 3, 4]
    assert fb.read(write("only text\n"), format="fasttext").Y is None


@pytest.mark.parametrize("line", ["__label__a\u00a0Some\u00a0text", "text\u3000__label__a", "__label__a\u202fb c"])
def test_fasttext_refuses_an_unusual_space_at_a_tag_but_not_in_the_text(write, line):
    clean = "__label__é 5\u00a0km\n\n"
    assert fb.read(write(clean)).X == ["5\u00a0km"]
    with pytest.raises(ValueError, match=r"line 3.*unusual space"):
        fb.read(write(clean + line))


def test_a_folder_is_read_in_order_and_as_one_table(tmp_path, write):
    (tmp_path / "later").mkdir()
    for name, text in [
        ("part-2.csv", "x,y,tags\n1,2,5\n"),
        ("part-10.csv", "Y;X;tags\nmany;3;6\n"),
        ("part-11.csv", ""),
        ("part-12.csv", "x,y,tags\n"),
        ("z.jsonl", '{"tags": ["a", "b"], "x": 4, "y": "few"}'),
        ("_SUCCESS", ""),
        ("later/.part.crc", "junk"),
    ]:
        write(text, name)
    data = fb.read(tmp_path, labels="tags")
    assert (data.X.to_dict("list"), data.Y) == ({"x": [1, 3, 4], "y": ["2", "many", "few"]}, [["5"], ["6"], ["a", "b"]])
    with pytest.raises(ValueError, match="later holds no data files"):
        fb.read(tmp_path / "later")


def test_batches_keep_the_kind_that_the_first_rows_show(write, request):
    path = write("body,tags\none,a\ntwo,b\nthree,a|b\n", "data.csv")
    assert [batch.Y for batch in fb.read_batches(path, 2, text="body", labels="tags")] == [[["a"], ["b"]], [["a", "b"]]]
    request.getfixturevalue("small_blocks")
    with pytest.raises(ValueError, match=r"line 4: the column 'tags' is 'a\|b': .* --tag-separator"):
        list(fb.read_batches(path, 2, text="body", labels="tags"))


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        (
            "a.csv",
            "id,text,tags\n1,a,b\n",
            NAMES,
            r"line 1: there is no column 'body' \(--text, .*\) among 'id', 'text'",
        ),
        ("a.csv", "id:body:tags\n1:a:b\n", NAMES, "among 'id:body:tags'; for another separator give --separator"),
        ("a.csv", "id,body,body,tags\n1,a,a,b\n", NAMES, "more than one column is named 'body'"),
        ("a.csv", as_csv() + "4,one, two,a\n", NAMES, "line 6: '4,one, two,a' has 4 cells, and the header 3"),
        ("a.csv", as_csv() + "4,cut", NAMES, "line 6: '4,cut' has 2 cells"),
        ("a.csv", as_csv() + '4,a,"cut\n5,b,c\n', NAMES, "line 6: a quote is never closed"),
        ("a.csv", as_csv() + '4,"stray,a\n5,"quoted",b\n', NAMES, "line 6: the quote that opens '\"stray,a'"),
        ("a.csv", "id,body,tags,\n1,a,b,\n2,a, b,c\n", NAMES, "line 3: 'c' is in no named column"),
        ("a.csv", as_csv().encode("cp1252"), NAMES, "line 5: not utf-8-sig text .* after 'NA,cr'.*--encoding"),
        ("a.csv", as_csv().encode("utf-16"), NAMES, "--encoding"),
        (
            "a.csv",
            "id,body,tags\n1,a,x;y\n2,a,x\n",
            NAMES,
            "line 2: the column 'tags' is 'x;y': give --tag-separator ';'",
        ),
        ("a.csv", "x;y\n1,234;a\n", {"labels": "y"}, "line 2: the column 'x' is '1,234': .*--decimal"),
        ("a.csv", "x;z;y\n1,5;2.5;a\n", {"labels": "y"}, "--decimal"),
        ("a.csv", "x,y\n1.5,a\n2,a\n3 kg,b\n", {"labels": "y"}, "line 4: the column 'x' is '3 kg'"),
        ("a.csv", "x,y\n1,a\n2,\n", {"labels": "y"}, "line 3: the column 'y' is empty: every row needs a class"),
        ("a.csv", "x,a,b\n1,0,1\n2,,1\n", {"labels": -2}, "line 3: the column 'a' is empty: a label is 0 or 1"),
        ("a.csv", "a,b;c\n1,2;3\n", {}, "the header may be .* --separator"),
        ("a.csv", "5.1,3.5,setosa\n4.9,3,virginica\n", {}, "--columns"),
        ("a.csv", as_csv(), {"text": "tags", "labels": "tags"}, "cannot be both"),
        ("a.csv", as_csv(), {"zero_based": False}, "read as csv, for which zero_based"),
        ("a.svm", "1 0:1\n", {"decimal": ","}, "read as svmlight, for which decimal"),
        ("a.jsonl", '{"body": "a"}\n{"body": "cut', {"text": "body"}, "line 2: .* is not one whole JSON object"),
        ("a.jsonl", '{"body": "a"}\n["b"]', {"text": "body"}, "line 2: .* is not a JSON object"),
        ("a.jsonl", '{"body": "a"}\n{"body": ["b"]}', {"text": "body"}, "line 2: 'body' is \\['b'\\]"),
        ("a.jsonl", '{"body": "a"}\n{"Body": "b"}', {"text": "body"}, "line 2: the key 'Body' is 'body' in other"),
        ("a.jsonl", '{"body": {"a": 1}}', {"text": "body"}, "line 1: the column 'body' is {'a': 1}"),
        ("a.tsv", 'id\tbody\n1\t"open\n2\tpan 9"\n  \n', {"text": "body"}, "line 2: .* rows \\(--format tsv"),
        ("a.csv", "red,5,x\nblue,2,y\n", {"labels": -1}, "--columns"),
        ("a.csv", "x,a,b\n1,t,1\n2,NA,1\n", {"labels": -2}, "line 3: the column 'a' is 'NA': a label is 0 or 1"),
        ("a.xlsx", "PK", NAMES, "save the table as CSV"),
        ("a.parquet", "id,body\n", NAMES, "not a Parquet file"),
    ],
)
def test_a_fault_or_a_doubt_is_named(name, text, options, message, write):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        fb.read(write(text, name), **options)


def test_the_flag_that_a_message_names_mends_it(write):
    assert_clean(fb.read(write(as_csv(delimiter=":"), "a.csv"), separator=":", **NAMES))
    assert_clean(fb.read(write(as_csv().encode("utf-16"), "a.csv"), encoding="utf-16", **NAMES))
    assert_clean(fb.read(write(as_csv().partition("\n")[2], "a.csv"), columns=["id", "body", "tags"], **NAMES))
    path = write("x;y\n1,234;a\n", "a.csv")
    assert [fb.read(path, labels="y", decimal=mark).X[0, 0] for mark in ",."] == [1.234, 1234]


def test_parquet_names_the_row(tmp_path):
    pq.write_table(pa.table({"x": [1, 2, 3], "y": ["a", "b", None]}), tmp_path / "a.parquet", row_group_size=2)
    with pytest.raises(ValueError, match=r"a\.parquet, row 3: the column 'y' is empty"):
        fb.read(tmp_path / "a.parquet", labels="y")
