import gzip

import numpy as np
import pandas as pd
import pytest

import fastbayes as fb

COLUMNS = "@attribute p {0,1}\n@attribute a numeric\n@attribute b numeric\n@attribute q {0,1}\n@data\n"
XML = '<labels xmlns="http://mulan.sourceforge.net/labels"><label name="q"><label name="p"/></label></labels>'


@pytest.mark.parametrize(
    "rows",
    [
        "1,2.5,0,0\n0,0,3,1\n",
        "% a comment\n\n '1' , 2.5,0 ,0 % why\r\n0\t0\t3\t1.0,",
        "{0 1,1 2.5}\n{2 3,3 1}",
        " { 1 2.5 , 0 '1', 2 0 } % why\n\n0,0,3,1\n",
    ],
)
def test_dense_and_sparse_rows(write, rows):
    data = fb.read(write(f"@relation r\n{COLUMNS}{rows}"), labels=["q", "p"])
    assert (data.X.toarray() if "{" in rows else data.X).tolist() == [[2.5, 0], [0, 3]]
    assert data.Y.toarray().tolist() == [[1, 0], [0, 1]]
    assert (data.feature_names, data.label_names) == (["a", "b"], ["p", "q"])


@pytest.mark.parametrize(
    ("relation", "has_xml", "labels", "expected"),
    [
        ("r", False, None, ["q"]),
        ("'r: -C 2'", False, None, ["p", "a"]),
        ('"r: -I 0 -C -2 -split 5" %50', False, None, ["b", "q"]),
        ("r:-C 1", False, None, ["p"]),
        ("r % not: -C 2", False, None, ["q"]),
        ("'r: -C 2'", True, None, ["p", "q"]),
        ("'r: -C 2'", True, -1, ["q"]),
        ("r", True, 1, ["p"]),
        ("r", True, "p", ["p"]),
        ("r", True, 0, None),
    ],
)
def test_which_columns_are_labels(write, relation, has_xml, labels, expected):
    if has_xml:
        write(XML, "set.xml")
    path = write(gzip.compress(f"@relation {relation}\n{COLUMNS}1,1,0,1\n".encode()), "set-train.arff.gz")
    assert fb.read(path, labels=labels).label_names == expected


def test_an_xml_can_be_named(write):
    path, xml = write(f"{COLUMNS}1,1,0,1\n"), write(XML, "elsewhere.xml")
    assert fb.read(path, labels=xml).label_names == fb.read(path, labels=str(xml)).label_names == ["p", "q"]


def test_an_omitted_nominal_is_its_first_value(write):
    data = fb.read(write("@attribute a numeric\n@attribute c {no,yes}\n@data\n{0 2}\n{1 yes}\n{}\n"))
    assert (data.X.toarray().tolist(), data.Y.tolist()) == ([[2], [0], [0]], ["no", "yes", "no"])
    data = fb.read(
        write("@attribute a {1,0}\n@attribute p {1,0}\n@attribute q {0,1}\n@data\n{}\n{0 0,1 0}\n"), labels=-2
    )
    assert (data.X.toarray().tolist(), data.Y.toarray().tolist()) == ([[1], [0]], [[1, 0], [0, 0]])


def test_nominal_columns_make_a_dataframe(write):
    header = """% title
        @RELATION r
        @ATTRIBUTE 'it\\'s'\t{ 'a, b', "c",
                               d e, 10% }  % why
        @attribute m\\'x integer [1,10]
        @attribute when date "yyyy-MM-dd"
        @attribute class{0,1}
        @DATA
    """
    data = fb.read(
        write(header + """"a, b",1,2020-01-02,1\n d e ,?,?,0\n?,3,'2020-01-03',1\n10%,3,2020-01-04 10:00 ,1 %c""")
    )
    assert list(data.X) == ["it's", "m\\'x", "when"]
    assert data.X["it's"].cat.categories.tolist() == ["a, b", "c", "d e", "10%"]
    assert data.X["it's"].cat.codes.tolist() == [0, 2, -1, 3]
    np.testing.assert_array_equal(data.X["m\\'x"], [1, np.nan, 3, 3])
    assert data.X["when"].dropna().astype(str).str[8:13].tolist() == ["02 00", "03 00", "04 10"]
    assert data.Y.tolist() == [1, 0, 1, 1]


def test_a_lone_string_attribute_is_text(write):
    data = fb.read(write("@attribute t string\n@attribute c {a,b}\n@data\n'one\\ntwo',a\nthree,?\n"))
    assert (data.X, data.Y.tolist()) == (["one\ntwo", "three"], ["a", None])


def test_a_missing_label_is_never_read_as_off(write):
    data = fb.read(write(f"{COLUMNS}1,1,1,0\n?,1,1,1\n"), labels=["p", "q"])
    with pytest.raises(ValueError, match="Y, row 1: column 0 is nan"):
        fb.BinaryRelevance().fit(data.X, data.Y)


def test_batches_have_the_same_columns(write):
    path = write(
        "@relation 'r: -C 2'\n"
        "@attribute p {0,1,2}\n@attribute q {0,1}\n@attribute a {x,y}\n@data\n2,0,x\n0,1,y\n1,1,y\n"
    )
    batches, whole = list(fb.read_batches(path, 2)), fb.read(path)
    pd.testing.assert_frame_equal(pd.concat([batch.X for batch in batches], ignore_index=True), whole.X)
    assert (
        np.vstack([batch.Y for batch in batches]).tolist() == whole.Y.tolist() == [["2", "0"], ["0", "1"], ["1", "1"]]
    )


def test_a_file_with_no_rows(write):
    assert fb.read(write(COLUMNS)).X.shape == (0, 3)
    assert list(fb.read_batches(write(COLUMNS), 5)) == []


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (COLUMNS + "1,2,3,0\n1,2", {}, "line 7: the row has 2 of 4 values"),
        (COLUMNS + "1,2,3,0,9", {}, "line 6: the row goes on past its 4 attributes"),
        (COLUMNS + "{0 1}, {2}", {}, "line 6: .*row weights"),
        (COLUMNS + "1,,3,0", {}, "line 6: attribute 'a' must be a finite number"),
        (COLUMNS + "1,2x,3,0", {}, "line 6: attribute 'a' must be a finite number, but is '2x'"),
        (COLUMNS + "2,2,3,0", {}, "line 6: attribute 'p' must be 0 or 1"),
        (COLUMNS + "{0 1}\n{0 1,2 3", {}, "line 7: the row lacks its closing brace"),
        (COLUMNS + "{4 1}", {}, "line 6: expected an index from 0 to 3"),
        (COLUMNS + "{1 1,1 2}", {}, "line 6: the same index stands twice"),
        (COLUMNS + "1,2,3,0", {"labels": 2}, "line 6: attribute 'a' must be 0 or 1"),
        ("@attribute a real\n@attribute c {x,y}\n@data\n1,X", {}, "line 4: attribute 'c' must be one of 'x', 'y'"),
        ("@attribute a real\n@attribute c {x,y}\n@data\n1,'x", {}, "line 4: attribute 'c'"),
        ("@attribute a string\n@attribute c {x,y}\n@data\n{0 a}", {}, "string attributes 'a'"),
        ("@attribute a real\n@attribute a real\n", {}, "line 2: attribute 'a' is declared twice"),
        ("@attribute a relational\n", {}, "line 1: attribute 'a' has type 'relational'"),
        ("@attribute a {x,y\n@data\n", {}, "closing quote or brace"),
        ("@attribute a {x,x}\n", {}, "line 1: attribute 'a' declares twice: 'x'"),
        ("@attribute a real\n1,2\n", {}, "line 2: expected @relation"),
        ("@attribute a real\n", {}, "ends before @data"),
        ("", {}, "ends before @data"),
        ("@relation 'r: -C 99999999'\n" + COLUMNS, {}, "label columns leave no features"),
        (COLUMNS, {"labels": ["z"]}, "no attribute is named 'z'"),
        (COLUMNS, {"n_features": 9}, "3 features, not 9"),
        (COLUMNS, {"zero_based": False}, "zero_based"),
    ],
)
def test_faults_name_the_file_the_line_and_the_cause(write, content, options, message):
    with pytest.raises(ValueError, match=f"set.arff.*{message}"):
        fb.read(write(content, "set.arff"), **options)


@pytest.mark.parametrize(
    ("xml", "message"),
    [("<labels", "not a Mulan XML"), ("<a/>", "not a Mulan XML"), (XML.replace('"q"', '"z"'), "'z'")],
)
def test_a_wrong_xml_is_refused(write, xml, message):
    write(xml, "set.xml")
    with pytest.raises(ValueError, match=message):
        fb.read(write(COLUMNS, "set.arff"))
