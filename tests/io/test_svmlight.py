import bz2
import gzip
import os
import threading

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import dump_svmlight_file

import fastbayes as fb

CLEAN = "0,2 0:1 3:2.5\n1 1:3\n"


def dense(data):
    return data.X.toarray().tolist(), data.Y.toarray().tolist()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (CLEAN, "a.svm"),
        (CLEAN.rstrip(), "a"),
        (CLEAN.replace("\n", "\r\n"), "a"),
        (CLEAN.replace("\n", "\r"), "a"),
        ("\ufeff" + CLEAN, "a"),
        (CLEAN.replace(" ", " \t "), "a"),
        ("# 1 2 3\n2, 0,2 qid:7 3:25e-1 2:0 0:+1 # é\n  # more\n1.0 1:3.#\n", "a"),
        ("2 4 3\n" + CLEAN, "a"),
        ("2 4 3\r\n" + CLEAN + "\n\n", "a"),
        (gzip.compress(CLEAN.encode(), mtime=0), "a.svm.gz"),
        (bz2.compress(CLEAN.encode()), "a.BZ2"),
    ],
)
def test_dialects_give_the_clean_files_result(write, content, name):
    assert dense(fb.read(write(content, name))) == ([[1, 0, 0, 2.5], [0, 3, 0, 0]], [[1, 0, 1], [0, 1, 0]])


def test_the_extreme_classification_header_gives_the_shape(write):
    assert dense(fb.read(write("2 3 2\n0,1 0:1\n 2:1\n"))) == ([[1, 0, 0], [0, 0, 1]], [[1, 1], [0, 0]])
    assert fb.read(write("1 9 7\n0 0:1\n")).Y.shape == (1, 7)


def test_a_row_with_nothing_is_kept(write):
    data = fb.read(write("0 0:1\n \n# comment\n\n1\n"))
    assert dense(data) == ([[1], [0], [0], [0]], [[1, 0], [0, 0], [0, 0], [0, 1]])
    assert data.lines.tolist() == [1, 2, 4, 5]


def test_the_index_base_is_never_guessed(write):
    assert fb.read(write("0 2:5"), n_features=3).X.toarray().tolist() == [[0, 0, 5]]
    assert fb.read(write("0 2:5"), n_features=3, zero_based=False).X.toarray().tolist() == [[0, 5, 0]]


def test_negative_labels_are_classes_and_none_is_none(write):
    path = write("+1 0:1\n1 0:1\n-1 0:2\n")
    assert fb.read(path).Y.tolist() == [1, 1, -1]
    assert [batch.Y.tolist() for batch in fb.read_batches(path, 2)] == [[1, 1], [-1]]
    assert fb.read(write(" 0:1\n1:1\n")).Y is None


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("0 0:1\n0 1:", {}, "line 2: expected index:value .*'1:'"),
        ("0 0:1\n#\n0 1:2 3", {}, "line 3: expected index:value .*'3'"),
        ("0 1:nan", {}, "line 1: .*finite"),
        ("0 1:1e999", {}, "line 1: .*finite"),
        ("0 1:1,5", {}, "line 1: .*'1:1,5'"),
        ("0 -1:1", {}, "line 1: .*'-1:1'"),
        ("red 1:1", {}, "line 1: expected label numbers.*'red'"),
        ("\n0.5 1:1", {}, "line 2: label 0.5 is not a whole number"),
        ("99999999999 1:1", {}, "line 1: label 99999999999"),
        ("3 1:1", {"labels": 3}, "line 1: label 3 is not a whole number from 0 to 2"),
        ("-1 1:1\n1,2 1:1", {}, "line 2: .*one label on each line"),
        ("0 1:1\n0 2:1 1:1 2:0", {}, "line 2: the same index stands twice"),
        ("0 " + "9" * 30 + ":1", {}, "line 1: .*past the limit"),
        ("0 3:1", {"n_features": 3}, "line 1: feature index 3 is out of range .*zero_based=False"),
        ("0 0:1", {"zero_based": False}, "line 1: feature index 0 is out of range"),
        ("0 0:1", {"labels": ["a"]}, "no label columns"),
        ("3 2 2\n0 0:1\n", {}, "line 2: the file is cut short: it has 1 of the header's 3 rows"),
        ("1 2 2\n0 0:1\n1 0:1\n", {}, "line 3: there are more rows"),
        ("1 2 2\n0 2:1\n", {}, "line 2: feature index 2 is out of range"),
        ("1 2 2\n2 0:1\n", {}, "line 2: label 2"),
        ("1 2 2\n1 0:1\n", {"n_features": 3}, "line 1: the header says 2 features"),
        ("1 99999999999 2\n", {}, "line 1: the header claims 99,999,999,999 features"),
        ("1 2 99999999999\n", {}, "line 1: the header claims 99,999,999,999 labels"),
        ("0 0:1\n", {"format": "xc"}, "line 1: expected the numbers of rows"),
        (b"0 0:1\n0 0:1 # caf\xe9\n", {}, "line 2: not utf-8-sig text .*encoding"),
        (CLEAN.encode("utf-16"), {}, "line 1: .*encoding"),
        (CLEAN.encode("utf-16-le"), {}, "line 1: .*encoding"),
    ],
)
def test_faults_name_the_file_the_line_and_the_cause(write, content, options, message):
    with pytest.raises(ValueError, match=f"data.txt.*{message}"):
        fb.read(write(content), **options)


def test_another_encoding_can_be_given(write):
    assert dense(fb.read(write(CLEAN.encode("utf-16")), encoding="utf-16")) == dense(fb.read(write(CLEAN)))


@pytest.mark.parametrize(("compress", "name"), [(gzip.compress, "a.gz"), (bz2.compress, "a.bz2")])
def test_a_cut_or_false_archive_is_refused(write, compress, name):
    for content in compress(CLEAN.encode() * 50)[:-9], CLEAN:
        with pytest.raises(ValueError, match=rf"{name}, line \d+: the file is cut short or damaged"):
            fb.read(write(content, name))


def test_an_endless_line_is_refused(write, monkeypatch):
    monkeypatch.setattr("fastbayes.io.streams.MAX_LINE", 100)
    with pytest.raises(ValueError, match="line 1: the line is longer than the limit"):
        fb.read(write("0 " + "1:1 " * 100))


@pytest.mark.parametrize("size", [1, 64, 599, 600, 10_000])
def test_batches_across_blocks_make_up_the_file(corpus, tmp_path, monkeypatch, size):
    monkeypatch.setattr("fastbayes.io.streams._BLOCK", 3000)
    monkeypatch.setattr("fastbayes.io.line_format._PIECE", 700)
    path = tmp_path / "corpus.svm"
    dump_svmlight_file(*corpus, str(path), multilabel=True)
    batches = list(fb.read_batches(path, size))
    assert [batch.X.shape[0] for batch in batches[:-1]] == [size] * (len(batches) - 1)
    assert (sp.vstack([batch.X for batch in batches]) != corpus[0]).nnz == 0
    assert (sp.vstack([batch.Y for batch in batches]) != corpus[1]).nnz == 0
    np.testing.assert_array_equal(np.concatenate([batch.lines for batch in batches]), np.arange(1, 601))
    with path.open("a") as file:
        file.write("0 oops\n")
    with pytest.raises(ValueError, match="line 601"):
        list(fb.read_batches(path, size))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_once_or_refused(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")

    def read(**options):
        threading.Thread(target=pipe.write_text, args=(CLEAN,), daemon=True).start()
        return list(fb.read_batches(pipe, 5, **options))

    assert read(n_features=4, labels=3)[0].X.shape == (2, 4)
    with pytest.raises(ValueError, match="cannot be read twice"):
        read()
