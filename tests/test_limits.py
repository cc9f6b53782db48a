"""Input just past a documented limit is refused before memory is taken for it."""

import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp

import fastbayes as fb
from fastbayes._support.limits import MAX_FEATURES, MAX_LABELS, MAX_LINE, MAX_ROWS, MAX_TEXT


def one_text(size):
    """Its bytes are never touched, and so take no memory."""
    buffers = [None, pa.py_buffer(np.array([0, size])), pa.allocate_buffer(size)]
    return pa.Array.from_buffers(pa.large_string(), 1, buffers)


CALLS = {
    "features": lambda _: fb.BinaryRelevance().fit(sp.csr_array((2, MAX_FEATURES + 1)), [0, 1]),
    "labels": lambda _: fb.BinaryRelevance().fit(np.eye(2), sp.csr_array((2, MAX_LABELS + 1))),
    "rows": lambda _: fb.MultinomialNB().fit(sp.coo_array((MAX_ROWS + 1, 2)), [0]),
    "categories": lambda _: fb.CategoricalNB().fit([[0], [2**26]], [0, 1]),
    "text": lambda _: fb.TextHasher().transform(one_text(MAX_TEXT + 1)),
    "an index": lambda write: fb.read(write(f"0 {MAX_FEATURES}:1")),
    "a header": lambda write: fb.read(write(f"1 1 {MAX_LABELS + 1}\n0 0:1")),
}


@pytest.mark.parametrize("what", CALLS)
def test_past_a_limit(what, write):
    def refused():
        with pytest.raises(ValueError, match="limit"):
            CALLS[what](write)

    refused()  # compiling takes memory too
    tracemalloc.start()
    try:
        refused()
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["a.svm", "a.arff", "a.csv", "a.jsonl"])
def test_a_file_without_a_line_end_is_not_read_to_its_end(name, tmp_path):
    with (tmp_path / name).open("wb") as file:
        file.truncate(4 * MAX_LINE)
    with pytest.raises(ValueError, match="line 1: the line is longer than the limit"):
        fb.read(tmp_path / name)


def test_rows_past_what_int32_counts_give_the_same_model(corpus, monkeypatch):
    expected = fb.BinaryRelevance().fit(*corpus).predict_proba(corpus[0])
    monkeypatch.setattr("fastbayes._support.csr._INT32_ENTRIES", 1)
    np.testing.assert_array_equal(fb.BinaryRelevance().fit(*corpus).predict_proba(corpus[0]), expected)
