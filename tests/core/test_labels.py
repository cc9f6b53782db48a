import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp

from fastbayes._support.csr import to_scipy
from fastbayes._targets.encoding import encode_labels

TAGS = [["b"], ["a", "b"], []]
MATRIX = [[0, 1], [1, 1], [0, 0]]


def encoded(Y, *arguments):
    target, rows = encode_labels(Y, *arguments)
    return target.kind, [classes.tolist() for classes in target.classes], to_scipy(rows).toarray().tolist()


@pytest.mark.parametrize(
    "Y",
    [
        TAGS,
        tuple(map(tuple, TAGS)),
        list(map(set, TAGS)),
        [["b", "b"], ["b", "a"], []],
        np.array(TAGS, object),
        pd.Series(TAGS, index=[7, 3, 9]),
        pd.Series([np.array(tags) for tags in TAGS]),
        pd.Series(TAGS, dtype=pd.ArrowDtype(pa.list_(pa.string()))),
        pd.DataFrame({"tags": TAGS}),
        pl.Series(TAGS),
        pl.DataFrame({"tags": TAGS}),
        pa.array(TAGS),
        pa.chunked_array([TAGS]),
    ],
)
def test_forms_of_tags(Y):
    assert encoded(Y) == ("tags", [["a", "b"]], MATRIX)


@pytest.mark.parametrize(
    "Y",
    [
        MATRIX,
        np.array(MATRIX, bool),
        np.array(MATRIX, object),
        sp.csc_matrix(MATRIX),
        pd.DataFrame(MATRIX, dtype="Int64"),
    ],
)
def test_forms_of_an_indicator(Y):
    assert encoded(Y) == ("indicator", [[0, 1]], MATRIX)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, lambda data: pd.DataFrame(data).astype("Sparse[int]")])
def test_an_indicator_keeps_its_column_names_in_order(frame):
    assert encoded(frame({"z": [0, 1, 0], "a": [1, 1, 0]})) == ("indicator", [["z", "a"]], MATRIX)


@pytest.mark.parametrize(
    ("Y", "kind", "classes"),
    [
        ([["a", "b"], ["c", "a"]], "tags", [["a", "b", "c"]]),
        ([["a"], ["b"]], "tags", [["a", "b"]]),
        ([[3, 1], [1]], "tags", [[1, 3]]),
        ([{0, 1}, {1, 0}], "tags", [[0, 1]]),
        (pl.Series([[0, 1], [1, 0]]), "tags", [[0, 1]]),
        (pd.Series([[0, 1], [1, 0]]), "tags", [[0, 1]]),
        ([[], []], "tags", [[]]),
        (["b", "a"], "single", [["a", "b"]]),
        (pd.Series(["b", "a"], dtype="category"), "single", [["a", "b"]]),
        ([2.0, -1.0], "single", [[-1, 2]]),
        ([[2, 1], [0, 1]], "multidimensional", [[0, 2], [1]]),
        (np.array([["a", "x"], ["b", "x"]]), "multidimensional", [["a", "b"], ["x"]]),
        (pd.DataFrame({"p": ["a", "b"], "q": [1, 5]}), "multidimensional", [["a", "b"], [1, 5]]),
        (pl.DataFrame({"p": ["a", "b"], "q": [1, 5]}), "multidimensional", [["a", "b"], [1, 5]]),
    ],
)
def test_the_form_decides_the_kind(Y, kind, classes):
    assert encoded(Y)[:2] == (kind, classes)


def test_a_column_is_one_target_with_a_warning():
    with pytest.warns(UserWarning, match="column-vector"):
        assert encoded(np.array([[0], [1]]))[0] == "single"


def test_the_kind_can_be_given():
    assert encoded([[0, 1], [1, 0]], "tags") == ("tags", [[0, 1]], [[1, 1], [1, 1]])
    assert encoded([[0, 1], [1, 0]], "multidimensional")[1] == [[0, 1], [0, 1]]
    assert encoded([[0], [1]], "indicator")[2] == [[0], [1]]


@pytest.mark.parametrize(
    ("Y", "kind", "message"),
    [
        (["x", "['a', 'b']"], "auto", "row 1: .* turned into text"),
        (pd.Series(["['a' 'b']"]), "auto", "turned into text"),
        (['["a"]', "[]"], "auto", "turned into text"),
        (["{'a', 'b'}"], "single", "turned into text"),
        (["[1, 2, 7]", "[3]"], "auto", "turned into text"),
        ([["['a', 'b']"]], "auto", "turned into text"),
        ([["a"], None], "auto", "row 1: .*empty for none"),
        ([["a"], "b"], "auto", "row 1: .*list or set"),
        ([["a"], ["b", None]], "auto", "row 1: None is a missing value"),
        ([["a"], ["b", 3]], "auto", "row 1: .*mix text and numbers"),
        ([["a"], ["b", ["c"]]], "auto", "row 1: "),
        (["a", None], "auto", "row 1: None is a missing value"),
        ([1, np.nan], "auto", "row 1: nan is a missing value"),
        ([1, 2.5], "auto", "row 1: Unknown label type: 2.5 is continuous"),
        (np.array([[0, 1], [np.nan, 0]]), "auto", "row 1: column 0 is nan"),
        (sp.csr_array([[0, 1], [2, 0]]), "auto", "row 1: column 0 is 2: target_type"),
        (TAGS, "indicator", "target_type='indicator'"),
        (TAGS, "single", "target_type='single'"),
        (np.array(MATRIX), "tags", "target_type='tags'"),
        (np.array(MATRIX), "single", "target_type='single'"),
        (["a", "b"], "tags", "target_type is 'tags'"),
        ([0, 1], "multidimensional", "target_type='multidimensional'"),
        (np.zeros((2, 2, 2)), "auto", "shape"),
    ],
)
def test_what_is_refused(Y, kind, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(Y, kind)


def test_intervals_are_classes():
    assert encoded(["[0, 5]", "(5, 9]"])[0] == "single"
