import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given

from fastbayes._inputs.matrices import check_csr, check_matrix
from fastbayes._support.csr import to_scipy
from fastbayes._support.threads import Workers
from tests.support import seeds

pytestmark = pytest.mark.usefixtures("small_chunks")


def checked(X, **options):
    return check_csr(check_matrix(X), Workers(2), **options)


def untidy(seed, dtype, index_type):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(0, 6, rng.integers(0, 200))
    indices = rng.integers(0, 9, lengths.sum())
    X = sp.csr_array(
        (rng.integers(0, 3, len(indices)).astype(dtype), indices, np.r_[0, lengths.cumsum()]), (len(lengths), 9)
    )
    X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
    return X


@pytest.mark.parametrize(
    ("dtype", "index_type"), [(np.float32, np.int32), (np.float64, np.int64), (np.int64, np.int32), (bool, np.int64)]
)
@given(seeds)
def test_duplicates_disorder_and_stored_zeros_give_the_dense_equivalent(dtype, index_type, seed):
    X = untidy(seed, dtype, index_type)
    before = [array.copy() for array in (X.data, X.indices, X.indptr)]
    rows, expected = checked(X), sp.csr_array(X.toarray())
    for got, want in zip(rows[:3], (expected.indptr, expected.indices, expected.data), strict=True):
        np.testing.assert_array_equal(got, want)
    for array, copy in zip((X.data, X.indices, X.indptr), before, strict=True):
        np.testing.assert_array_equal(array, copy)
        assert array.flags.writeable


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        sp.csr_matrix,
        sp.csc_array,
        sp.coo_array,
        sp.lil_array,
        sp.dok_array,
        sp.bsr_array,
    ],
)
def test_every_container_gives_the_same_rows(convert):
    dense = untidy(3, np.int16, np.int32).toarray()
    np.testing.assert_array_equal(to_scipy(checked(convert(dense))).toarray(), dense)


def test_clean_input_is_not_copied(corpus):
    rows = checked(corpus[0])
    assert np.shares_memory(rows.indices, corpus[0].indices)
    assert np.shares_memory(rows.values, corpus[0].data)


@pytest.mark.parametrize(
    ("array", "value", "message"),
    [
        ("indices", 300, "row 412: index 300 is out of range for 300 columns"),
        ("indices", -1, "row 412: index -1 is out of range"),
        ("data", -2, r"row 412: column \d+ is -2: no negatives"),
        ("data", np.nan, r"row 412: column \d+ is nan"),
        ("data", np.inf, r"row 412: column \d+ is inf"),
        ("data", 1e30, r"row 412: column \d+ is 1e\+30"),
    ],
)
def test_a_bad_entry_is_refused_with_its_row(corpus, array, value, message):
    X = corpus[0].copy()
    getattr(X, array)[X.indptr[412]] = value
    with pytest.raises(ValueError, match=message):
        checked(X, if_negative="no negatives")


def test_a_64_bit_index_is_checked_before_it_is_narrowed(corpus):
    X = corpus[0].copy()
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    X.indices[0] += 2**32
    with pytest.raises(ValueError, match="row 0: index"):
        checked(X)


@pytest.mark.parametrize(
    ("place", "value", "row"), [(0, 1, 0), (7, 0, 6), (7, -5, 6), (7, 10**8, 6), (600, 10**8, 599)]
)
def test_a_broken_indptr_is_refused_with_its_row(corpus, place, value, row):
    X = corpus[0].copy()
    X.indptr[place] = value
    with pytest.raises(ValueError, match=f"row {row}: indptr is broken"):
        checked(X)


def test_arrays_of_the_wrong_length_are_refused(corpus):
    for name in "indptr", "indices", "data":
        X = corpus[0].copy()
        setattr(X, name, getattr(X, name)[:-1])
        with pytest.raises(ValueError, match="indptr"):
            checked(X)


@pytest.mark.parametrize(("form", "array"), [("csc", "indices"), ("coo", "row"), ("bsr", "indices")])
def test_other_formats_are_checked_before_scipy_converts_them(corpus, form, array):
    X = corpus[0].asformat(form, copy=True)
    getattr(X, array)[5] = 10**9
    with pytest.raises(ValueError, match="ind"):
        checked(X)


def test_too_many_features_are_refused():
    with pytest.raises(ValueError, match="features is more than the limit"):
        checked(sp.csr_array((1, 2**40)))
