import io

import arff as liac
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import fastbayes as fb
from tests.support import random_problem, seeds

numbers = st.one_of(st.just(0.0), st.floats(1e-250, 1e250), st.floats(-1e6, -1e-6))


@given(st.lists(numbers, min_size=1, max_size=30), st.sampled_from(["{!r}", "{:.16g}", "{:.18e}", "{:.3f}", "{:+.6E}"]))
def test_numbers_are_rounded_as_python_rounds_them(write, values, style):
    texts = [style.format(value) for value in values]
    path = write("".join(f"0 0:{text}\n" for text in texts))
    assert fb.read(path).X.toarray().ravel().tolist() == list(map(float, texts))


@pytest.mark.parametrize(
    "text",
    [
        "5.",
        ".5",
        "-.5e1",
        "007",
        "1e0",
        "9007199254740993",
        "1" * 40,
        "0." + "0" * 50 + "12",
        "1e308",
        "3e-310",
        "1e-999",
        "0e999",
    ],
)
def test_unusual_numbers(write, text):
    assert fb.read(write(f"0 0:{text}")).X[0, 0] == pytest.approx(float(text), rel=1e-12, abs=0)


@given(seeds, st.booleans())
def test_svmlight_equals_scikit_learns_reader(write, seed, zero_based):
    X, Y, weights = random_problem(seed)
    text = io.BytesIO()
    dump_svmlight_file(X * weights[:, None], Y, text, multilabel=True, zero_based=zero_based, comment="made here")
    path = write(text.getvalue())
    data = fb.read(path, n_features=X.shape[1], labels=Y.shape[1], zero_based=zero_based)
    np.testing.assert_array_equal(data.Y.toarray(), Y)
    theirs, _ = load_svmlight_file(path, multilabel=True, zero_based=zero_based, n_features=X.shape[1])
    is_blank = ~(X.any(axis=1) | Y.any(axis=1))  # scikit-learn drops these rows
    np.testing.assert_array_equal(data.X[~is_blank].toarray(), theirs.toarray())
    assert data.X[is_blank].nnz == 0


@given(st.lists(st.text("ab ,'\"%{}\\é日\t?", min_size=1, max_size=6), min_size=1, max_size=6, unique=True), seeds)
def test_nominal_and_text_values_survive_liac_arffs_writer(write, values, seed):
    rng = np.random.default_rng(seed)
    values = [f" {value}" for value in values]  # with a space, liac-arff quotes a value
    rows = [
        [values[i], i / 3, values[j], None if i == j else values[j]]
        for i, j in rng.integers(0, len(values), (9, 2)).tolist()
    ]
    attributes = [("a", values), ("b c", "REAL"), ("note", "STRING"), ("class", values)]
    data = fb.read(write(liac.dumps({"relation": "r", "attributes": attributes, "data": rows}), "data.arff"))
    assert data.X.to_numpy().tolist() == [row[:3] for row in rows]
    assert ([None] * 9 if data.Y is None else data.Y.tolist()) == [row[3] for row in rows]
