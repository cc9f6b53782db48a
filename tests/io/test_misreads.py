"""Inputs that are easily misread. Each gives its right value, or a message that names the cause and the way out."""

import bz2
import gzip
import json
import lzma
import os
import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import fastbayes as fb
from fastbayes._support.threads import Workers
from fastbayes.io.folders import data_files
from fastbayes.io.options import ReadOptions
from fastbayes.io.reader import Reader
from tests.io.test_tables import as_csv

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
NAMES = {"text": "body", "labels": "tags"}
ONE_HOT = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]


@pytest.fixture
def cells(write):
    def cells(*tags, name="a.csv"):
        return write(as_csv([[f"text {i}", cell] for i, cell in enumerate(tags)], ["body", "tags"]), name)

    return cells


@pytest.fixture(params=["parquet", "jsonl", "feather"])
def typed(request, tmp_path):
    def typed(tags, name="a"):
        path, table = tmp_path / f"{name}.{request.param}", {"body": ["text"] * len(tags), "tags": tags}
        if request.param == "jsonl":
            path.write_text("\n".join(json.dumps({"body": "text", "tags": value}) for value in tags))
        else:
            (pq.write_table if request.param == "parquet" else feather.write_feather)(pa.table(table), path)
        return path

    return typed


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda row: str(np.array(row)),
        lambda row: str(np.array(row, float)),
        lambda row: str(np.array(row, bool)),
        lambda row: str(tuple(row)),
        lambda row: json.dumps(list(map(bool, row))),
        lambda row: str(list(map(str, row))),
        lambda row: "{" + ",".join(map(str, row)) + "}",
        lambda row: "|".join(map(str, row)),
    ],
)
def test_rows_of_a_matrix_in_cells_are_no_tags(cells, spell):
    path = cells(*map(spell, ONE_HOT))
    with pytest.raises(ValueError, match=r"line 2: .*--label-cells indicator"):
        fb.read(path, **NAMES)
    assert fb.read(path, label_cells="indicator", **NAMES).Y.toarray().tolist() == ONE_HOT


@pytest.mark.parametrize("rows", [ONE_HOT, [[1, 0], [0, 1], [0, 1]], [[0.0, 1.0, 1.0]], [[True, False, False]]])
def test_rows_of_a_matrix_in_typed_lists_are_no_tags(typed, rows):
    with pytest.raises(ValueError, match=r"(line|row) 1: .*--label-cells indicator"):
        fb.read(typed(rows), **NAMES)
    assert fb.read(typed(rows), label_cells="indicator", **NAMES).Y.toarray().tolist() == rows
    assert rows == fb.read(typed(rows), label_cells="tags", **NAMES).Y


@pytest.mark.parametrize(
    "rows", [[*ONE_HOT, [0, 1]], [*ONE_HOT, None], [[0.9, 0.1], [0.2, 0.8], [0.3, 0.7]], [[1, -1, -1]]]
)
def test_uneven_or_soft_rows_of_a_matrix_are_no_tags(typed, cells, rows):
    for path in typed(rows), cells(*map(str, rows)):
        with pytest.raises(ValueError, match="--label-cells indicator"):
            fb.read(path, **NAMES)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["1.0", "", "2.0"], ["1.0", "2.0"]),
        (["[bug]", "x"], ["[bug]"]),
        (["[0,10]"], ["(10,20]", "(20,30]"]),
        (["{a,b}", "{b}"], ["NULL", "NULL"]),
    ],
)
def test_two_files_give_what_their_rows_give_as_one(cells, first, second):
    for one, other in (first, second), (second, first):
        split = fb.read([cells(*one, name="1.csv"), cells(*other, name="2.csv")], **NAMES)
        assert list(split.Y) == list(fb.read(cells(*one, *other), **NAMES).Y)


@pytest.mark.parametrize("classes", [["<a><b>", "<a>", "<b>"], ["#a#b", "#a", "#b"]])
def test_classes_that_are_others_in_a_row(cells, classes):
    with pytest.raises(ValueError, match=r"line 2: .* put '\|' between them"):
        fb.read(cells(*classes), **NAMES)


@pytest.mark.parametrize("form", ["1.{}.0", "10.0.0.{}", "user{}", "{:05}-x1y"])
def test_codes_are_no_amounts(tmp_path, form):
    pd.DataFrame({"x": [form.format(i) for i in range(99)], "y": "a"}).to_csv(tmp_path / "a.csv")
    assert fb.read(tmp_path / "a.csv", labels="y").X.x.nunique() == 99


def test_tags_that_are_small_numbers_stay_tags(typed, cells):
    tags = [[0, 1], [1], [], [1, 0]]
    assert tags == fb.read(typed(tags), **NAMES).Y
    with pytest.raises(ValueError, match=r"line 3: .* a 0 or 1 is needed for each of 2 labels"):
        fb.read(cells(*tags), label_cells="indicator", **NAMES)


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ("""["it's", 'a "b"', 'c, d']""", ["it's", 'a "b"', "c, d"]),
        ("['a' 'b c'\n 'd']", ["a", "b c", "d"]),
        ("[' ', 'a']", [" ", "a"]),
        (r'["a\/b", "\ud83c\udf5e"]', ["a/b", "🍞"]),
        ("[np.str_('a'), np.str_('b')]", ["a", "b"]),
        ("[u'a', u'b']", ["a", "b"]),
        ("('a',)", ["a"]),
        ("frozenset({'a'})", ["a"]),
        ("array(['a', 'b'], dtype=object)", ["a", "b"]),
        ("[7, 'a']", ["7", "a"]),
        ('{"b c",a,"d\\"e"}', ["b c", "a", 'd"e']),
        ("{lang:en,topic:tea}", ["lang:en", "topic:tea"]),
        ("[it's, Mercury (planet), a[0]]", ["it's", "Mercury (planet)", "a[0]"]),
        ('[ice, Expedition ("Terra Nova")]', ["ice", 'Expedition ("Terra Nova")']),
        ("[ 3 17]", ["3", "17"]),
        ("[007, 250.10]", ["007", "250.10"]),
        ("(1,)", ["1"]),
        ("(2, 3)", ["2", "3"]),
        ("c(2, 3)", ["2", "3"]),
        ("WrappedArray(a, b)", ["a", "b"]),
        ("None", []),
        ("<NA>", []),
        ("set()", []),
        ("NULL", []),
        ("nan", []),
    ],
)
def test_a_list_is_parsed(cells, cell, tags):
    assert [["x"], tags] == fb.read(cells("['x']", cell), **NAMES).Y


@pytest.mark.parametrize(
    "cell",
    [
        '{"choices": ["tea", "milk"]}',
        "{'tea': 1.0, 'car': 0.0}",
        '{"tea":1}',
        "{tea -> 1, car -> 0}",
        "{tea=1, car=0}",
        "{tea=true, car=false}",
        "[tea -> 1, car -> 0]",
        "[tea|milk]",
        "Counter({'tea': 2})",
        "[{'name': 'tea'}]",
        "[['a'], ['b']]",
        "[[1, 2], [3]]",
        "[('a', 0.5)]",
        "[np.int64(1), np.int64(2)]",
        "['a', nan]",
        "['a', None]",
        '["a", null]',
        "[nan]",
        "[None]",
        "[1, None]",
        "{a,NULL}",
        "[b'a']",
        "['t0' 't1' ... 't9']",
        "['t0', 't1', ...]",
        "[0 1 2 ... 9]",
        "['a', 'b",
        "['a', 'b'] x",
        "[" * 5000 + "'a'" + "]" * 5000,
    ],
    ids=lambda cell: cell[:40],
)
def test_what_is_no_flat_list_is_refused_by_line(cells, cell):
    with pytest.raises(ValueError, match=r"a\.csv, line 3: the column 'tags' is"):
        fb.read(cells("['x']", cell), **NAMES)


def test_a_mapping_is_the_tags_that_are_on(typed, tmp_path):
    rows = [{"tea": 1, "car": 0}, {"tea": 0, "car": 0}, None, {"tea": 1, "car": 1}]
    pq.write_table(
        pa.table({"body": [""] * 4, "tags": pa.array(rows, pa.map_(pa.string(), pa.int8()))}), tmp_path / "m"
    )
    for path in typed(rows), tmp_path / "m":
        assert list(map(sorted, fb.read(path, **NAMES).Y)) == [["tea"], [], [], ["car", "tea"]]
    for wrong in [{"tea": 1.0}, {"tea": 0.7}], [{"choices": None}, {"choices": ["tea"]}]:
        with pytest.raises(ValueError, match=r"(line|row) 2: .* needs 0 or 1 for each tag"):
            fb.read(typed(wrong), **NAMES)


def test_bare_lists_among_other_cells(cells):
    assert fb.read(cells("{a,b}", "NULL", "{b}"), **NAMES).Y == [["a", "b"], [], ["b"]]
    with pytest.raises(ValueError, match=r"line 2: .* not all cells are lists"):
        fb.read(path := cells("{a,b}", "c"), **NAMES)
    assert fb.read(path, label_cells="tags", **NAMES).Y == [["a", "b"], ["c"]]
    assert fb.read(path, label_cells="text", **NAMES).Y.tolist() == ["{a,b}", "c"]
    assert fb.read(cells("[nan, a]"), label_cells="tags", **NAMES).Y == [["nan", "a"]]


@pytest.mark.parametrize(
    "classes",
    [
        ["[0, 10]", "(10, 20]", "(20, 30]"],
        ["[deleted]", "spam"],
        ["C", "C#", "C++"],
        ["New York", "New Delhi", "York"],
        ["1", "5", "1.5"],
        ["f(x)", "(none)", "<=50K"],
        ["comp.sys.mac", "comp.sys.ibm", "comp"],
    ],
)
def test_ordinary_classes_raise_no_doubt(cells, classes):
    assert fb.read(cells(*classes), **NAMES).Y.tolist() == classes


@pytest.mark.parametrize("mark", ["#", "/", "+", "::", " & ", "->", "_", " and ", "\t", "、"])
def test_classes_that_are_others_joined_by_a_mark(cells, typed, mark):
    classes = [f"tea{mark}milk", "tea", "milk"]
    for path in cells(*classes), typed(classes):
        with pytest.raises(ValueError, match=r"(line 2|(line|row) 1): .*--tag-separator"):
            fb.read(path, **NAMES)
        assert fb.read(path, tag_separator=mark, **NAMES).Y == [["tea", "milk"], ["tea"], ["milk"]]
        assert fb.read(path, tag_separator="", **NAMES).Y.tolist() == classes


def test_joined_tags_among_empty_cells(cells):
    with pytest.raises(ValueError, match=r"line 2: .*--tag-separator '#'"):
        fb.read(cells("tea#milk", "", "tea", "milk"), **NAMES)
    assert fb.read(cells("Paris, France", "Paris|France"), **NAMES).Y == [["Paris, France"], ["Paris", "France"]]


@pytest.mark.parametrize("first", [("bread", "meat"), ("bread|meat", "meat")])
@pytest.mark.parametrize("step", [1, -1])
def test_joined_labels_in_another_file(cells, typed, first, step):
    for second in cells("bread,meat", name="b.csv"), typed(["bread,meat"], "b"):
        paths = [cells(*first), second][::step]
        with pytest.raises(ValueError, match=r"b\.\w+, \w+ \d: .* give --tag-separator ','"):
            fb.read(paths, **NAMES)
        with pytest.raises(ValueError, match="--tag-separator"):
            list(fb.read_batches(paths, 10, **NAMES))


@pytest.mark.parametrize(
    "line",
    [
        "__label__tea, __label__milk text",
        "__label__tea,__label__milk text",
        "__label__tea__label__milk text",
        "__label__tea;milk text",
        "text,__label__tea",
        "__label__ tea",
    ],
)
def test_fasttext_tags_that_no_space_parts(write, line):
    path = write(f"__label__tea __label__milk clean\n{line}\n")
    with pytest.raises(ValueError, match=r"line 2: .*--label-cells text"):
        fb.read(path)
    assert len(fb.read(path, label_cells="text").Y) == 2


@pytest.mark.parametrize("block", [7, 9, 2**22])
def test_lines_are_counted_as_wc_counts_them(write, monkeypatch, block):
    monkeypatch.setattr("fastbayes.io.streams._BLOCK", block)
    data = fb.read(write("one\r\r\ngreen\rleaves\ndiesel engine\r"), format="fasttext")
    assert (data.X, data.lines.tolist()) == (["one", "green leaves", "diesel engine"], [1, 2, 3])
    assert fb.read(write("0 1:1\r\r\n1 0:1\r\r\n")).X.shape == (2, 2)
    assert fb.read(write("__label__a one\r__label__b two\r")).Y == [["a"], ["b"]]


def test_a_stray_carriage_return_in_the_first_line(write):
    assert fb.read(write("green\rleaves\ndiesel engine\n"), format="fasttext").X == ["green leaves", "diesel engine"]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("between", [False, True])
def test_the_order_of_files_changes_no_number(write, tmp_path, step, between):
    def read(*texts):
        paths = [write(text, f"{i}.csv") for i, text in enumerate(texts)]
        pd.DataFrame({"x": [-1], "t": ["a"]}).to_parquet(tmp_path / "other.parquet")  # it parts the batches
        paths[1:1] = [tmp_path / "other.parquet"] * between
        return [x for x in fb.read(paths[::step], labels="t").X.ravel()[::step] if x != -1]

    assert read("x;t\n1,5;a\n", "x,t\n1.250,a\n") == [1.5, 1.25]
    assert read("x;t\n1,5;a\n", "x;t\n1.250;a\n") == [1.5, 1250]
    assert read("x;t\n1.5;a\n", "x;t\n1.250;a\n") == [1.5, 1.25]
    assert read("x;t\n1,5;a\n", "x;t\n1.5;a\n") == [1.5, 1.5]
    for doubtful in (
        ("x;t\n1,5;a\n", "x;t\n1.5;a\n", "x;t\n1.250;a\n"),
        ("x,t\n1.5,a\n", "x;t\n1,250;a\n"),
        ("x;t\n1,5;a\n", "x\tt\n1.250\ta\n"),
    ):
        with pytest.raises(ValueError, match=r"line 2: the column 'x' is '1.250'.*--decimal"):
            read(*doubtful)
    with pytest.raises(ValueError, match=r"1\.csv, line 2: the column 'x' is 'n\.a\.'"):
        read("x,t\n1.5,a\n2.5,a\n", "x,t\nn.a.,a\n")


@pytest.mark.parametrize(
    "form", ["${:.2f}", "{:.2f} €", "{:.1f}%", "({:.2f})", "EUR {:.2f}", "{:.1f} m2", "Rs. {:,.2f}"]
)
@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_amounts_are_no_categories_unnoticed(tmp_path, form, name):
    table = pd.DataFrame({"price": [form.format(3.17 + i) for i in range(200)], "y": "a"})
    table.to_csv(tmp_path / name) if name == "a.csv" else table.to_parquet(tmp_path / name)
    with pytest.raises(ValueError, match=r"(line 2|row 1): the column 'price' is .*--nominal .*--keep"):
        fb.read(tmp_path / name, labels="y")


def test_padding_is_no_part_of_a_category_in_any_format(tmp_path):
    table = pd.DataFrame({"colour": ["red ", " red", "blue"], "y": ["a ", "b", "b"]})
    table.to_csv(tmp_path / "a.csv")
    table.to_parquet(tmp_path / "a.parquet")
    table.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for path in tmp_path.iterdir():
        data = fb.read(path, labels="y")
        assert (data.X.colour.tolist(), data.Y.tolist()) == (["red", "red", "blue"], ["a", "b", "b"])


def test_sparks_backslashes_stay_and_its_standard_quoting_is_read(write):
    assert fb.read(write('body\n"C:\\\\dir, x"\n', "a.csv"), text="body").X == ["C:\\\\dir, x"]
    assert fb.read(write('body\n"C:\\dir, ""x"""\n', "a.csv"), text="body").X == ['C:\\dir, "x"']


@pytest.mark.parametrize("colours", ["{red green}", "{ red\tgreen }", "{'red' \"green\"}", "{red, green}"])
@pytest.mark.parametrize("rows", ["red hi 1 a\ngreen 'x, y' 2 b c", "red  hi,1 a\ngreen\t'x, y'\t2\tb c"])
def test_arff_values_may_be_parted_by_blanks(write, colours, rows):
    header = f"@attribute c {colours}\n@attribute s string\n@attribute n real\n@attribute y {{a, b c}}\n"
    data = fb.read(write(f"@relation r\n{header}@data\n{rows}\n", "a.arff"))
    assert (data.X.to_numpy().tolist(), data.Y.tolist()) == ([["red", "hi", 1], ["green", "x, y", 2]], ["a", "b c"])


COMPRESSIONS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda text: pa.compress(text, "zstd", asbytes=True),
    "lz4": lambda text: pa.compress(text, "lz4", asbytes=True),
}


@pytest.mark.parametrize("extension", COMPRESSIONS)
def test_a_compressed_file_is_read_or_its_true_fault_is_named(write, extension):
    packed = COMPRESSIONS[extension](b"body,tags\n" + b"".join(b"text %d,a|b\n" % i for i in range(500)))
    assert fb.read(write(packed, f"a.csv.{extension}"), **NAMES).Y == [["a", "b"]] * 500
    with pytest.raises(ValueError, match=rf"is compressed: .* \.{extension}"):
        fb.read(write(packed, "a.csv"), **NAMES)
    with pytest.raises(ValueError, match="cut short"):
        fb.read(write(packed[:-20], f"a.csv.{extension}"), **NAMES)


def as_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.feather", feather.write_feather),
        ("no extension", feather.write_feather),
        ("a.arrow", as_stream),
        ("a.ipc", lambda table, path: pl.from_arrow(table).write_ipc(path)),
        ("a.parquet.gz", lambda table, path: pq.write_table(table, path, compression="gzip")),
    ],
)
def test_arrows_formats(tmp_path, name, save):
    save(pa.table({"body": pa.array(["x", "y"]).dictionary_encode(), "tags": [["a"], []]}), str(tmp_path / name))
    data = fb.read(tmp_path / name, **NAMES)
    assert (data.X, data.Y) == (["x", "y"], [["a"], []])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_tables_and_models_come_through_a_pipe(tmp_path, typed):
    def piped(path):
        os.mkfifo(pipe := path.with_name(f"pipe-of-{path.stem}"))
        threading.Thread(target=pipe.write_bytes, args=[path.read_bytes()]).start()
        return pipe

    assert fb.read(piped(typed([["a"], []])), **NAMES).Y == [["a"], []]
    fb.save(fb.MultinomialNB().fit([[1, 0], [0, 1]], ["x", "y"]), tmp_path / "model")
    assert fb.load(piped(tmp_path / "model"), verify=False).predict([[0, 3]]).tolist() == ["y"]


def test_repeated_texts_are_batched_by_their_decoded_size(tmp_path):
    texts = pa.DictionaryArray.from_arrays(np.arange(2000, dtype=np.int32) % 2, ["a" * 30_000, "b" * 30_000])
    pq.write_table(pa.table({"body": texts}), tmp_path / "a.parquet", store_schema=False)
    feather.write_feather(pa.table({"body": texts}), tmp_path / "a.feather")
    for path in tmp_path.iterdir():
        batches = Reader(data_files(path), ReadOptions(text="body"), Workers()).batches(50_000, 2**23)
        sizes = [len(batch.data.X) for batch in batches]
        assert (sum(sizes), max(sizes) < 600) == (2000, True)
