"""Generated data, for trying the package and for its benchmarks."""

import numpy as np
import scipy.sparse as sp

from fastbayes._kernels.support.types import Array
from fastbayes._support.params import check_number
from fastbayes._support.types import SparseMatrix

__all__ = ["make_corpus"]


def make_corpus(
    rows: int, features: int, labels: int, *, words: float = 100, tags: float = 4, seed: int = 0
) -> tuple[SparseMatrix, SparseMatrix]:
    """Generate tagged documents: Zipf words, Zipf labels, and labels that come in groups.

    Parameters
    ----------
    rows, features, labels : int
    words : float, default 100
        The mean length of a document. About 0.8 times as many words are distinct.
    tags : float, default 4
        The mean number of tags drawn for a document. Some are drawn twice.
    seed : int, default 0

    Returns
    -------
    X, Y : float32 `csr_array`
        Word counts, and 0/1 labels.
    """
    for name, size in ("rows", rows), ("features", features), ("labels", labels):
        check_number(name, size, 1, whole=True)
    check_number("words", words, 1)
    check_number("tags", tags, 1)
    rng = np.random.default_rng(seed)

    def zipf(size: int, values: int, exponent: float = 1.0) -> Array:
        weights = np.arange(1, values + 1) ** -exponent
        return np.minimum(np.searchsorted(np.cumsum(weights / weights.sum()), rng.random(size)), values - 1)

    def counts(row: Array, column: Array, width: int) -> SparseMatrix:
        ones = np.ones(len(row), np.float32)
        return sp.csr_array((ones, (row.astype(np.int32), column.astype(np.int32))), shape=(rows, width))

    first_tag = zipf(rows, labels, 0.8)
    n_tags = 1 + rng.poisson(tags - 1, rows)
    tag_row = np.repeat(np.arange(rows), n_tags)
    tag_start = np.cumsum(n_tags) - n_tags
    step = zipf(len(tag_row), 30)
    step[tag_start] = 0
    tag = (first_tag[tag_row] + step * 7919) % labels
    Y = counts(tag_row, tag, labels)
    Y.data[:] = 1

    # Three words in ten come from the vocabulary of one of the row's tags, the rest from the common one.
    n_words = np.maximum(1, rng.lognormal(np.log(words) - 0.18, 0.6, rows).astype(int))
    row = np.repeat(np.arange(rows), n_words)
    common = zipf(len(row), features)
    is_topical = rng.random(len(row)) < 0.3
    topic = tag[tag_start[row] + (rng.random(len(row)) * n_tags[row]).astype(int)]
    topical = (topic * 104729 + zipf(len(row), 200) * 15485863) % features
    word = rng.permutation(features)[np.where(is_topical, topical, common)]
    return counts(row, word, features), Y
