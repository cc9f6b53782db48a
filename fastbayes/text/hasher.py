"""Word counts that need no vocabulary."""

import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from fastbayes._kernels.parsing import words
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import empty_csr, stack, to_scipy, trimmed
from fastbayes._support.limits import MAX_FEATURES, MAX_NGRAMS
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers, split
from fastbayes._support.types import SparseMatrix
from fastbayes.text.buffers import Texts, in_chunks
from fastbayes.text.characters import characters


class TextHasher(TransformerMixin, BaseEstimator):
    """Counts each text's words in columns chosen by their hash. It learns nothing, so all shards agree.

    A word is two or more letters or digits of any script, or one Han or kana character. Case does not matter, nor
    whether accents are composed. A text gives the same columns on every machine and in every release.

    Parameters
    ----------
    n_features : int, default 2**20
        The number of columns. Words that share one cannot be told apart.
    ngrams : int from 1 to 8, default 1
        Also count the runs of up to so many words.
    n_jobs : int, optional
        Threads. None and -1 mean every core.
    verbose : bool, default False
        Show a progress bar.

    Examples
    --------
    >>> TextHasher().transform(["Bread, bread and a pan", None]).sum(axis=1).tolist()
    [4.0, 0.0]
    """

    def __init__(
        self, *, n_features: int = 2**20, ngrams: int = 1, n_jobs: int | None = None, verbose: bool | int = False
    ) -> None:
        self.n_features = n_features
        self.ngrams = ngrams
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Self:
        """Check the arguments. There is nothing to learn.

        Parameters
        ----------
        X, y, sample_weight : ignored

        Returns
        -------
        self
        """
        check_number("n_features", self.n_features, 1, MAX_FEATURES, whole=True)
        check_number("ngrams", self.ngrams, 1, MAX_NGRAMS, whole=True)
        return self

    def transform(self, X: Any) -> SparseMatrix:
        """Count each text's hashed words.

        Parameters
        ----------
        X : list, array or column of strings
            The column may be of pandas, polars or Arrow. A missing text is an empty one.

        Returns
        -------
        counts : float32 `csr_array` of shape (n_rows, n_features)
        """
        return self.fit()._counts(in_chunks(X))

    def _counts(self, chunks: Iterable[Texts]) -> SparseMatrix:
        return to_scipy(stack([part for texts in chunks for part in self._counted_parts(texts)]), hand_over=True)

    def _counted_parts(self, texts: Texts) -> list[CSR]:
        table = characters()
        ngrams = int(self.ngrams)
        width = int(self.n_features)

        def count(start: int, stop: int) -> CSR:
            offsets = texts.offsets[start : stop + 1]
            out = empty_csr(stop - start, self._room(offsets[-1] - offsets[0]), width, np.float32)
            room = self._room(np.diff(offsets).max(initial=0))
            scratch = np.empty(room, np.uint64), np.empty((2, 3 * room), np.uint32)
            words.count_words(texts.data, offsets, table, ngrams, *scratch, out)
            return trimmed(out)

        return Workers(self.n_jobs, self.verbose).map(count, split(texts.offsets, 3 + 2 * ngrams, 20), "hashing")

    def _named_columns(self, text: Array) -> Iterator[tuple[str, int]]:
        """Yield each word of one text's bytes, and each run of words, with its column."""
        room = self._room(len(text))
        ngrams = int(self.ngrams)
        columns = np.empty(room, np.uint64)
        places = np.empty((room, 2), np.int64)
        n_words = words.list_words(text, characters(), ngrams, int(self.n_features), columns, places)
        found = [text[start:stop].tobytes().decode(errors="replace") for start, stop in places[:n_words]]
        names = [unicodedata.normalize("NFC", word.lower()) for word in found]
        runs = (" ".join(names[i : i + size]) for size in range(1, ngrams + 1) for i in range(n_words - size + 1))
        return zip(runs, columns.tolist(), strict=False)

    def _room(self, n_bytes: int) -> int:
        return int(n_bytes) // 2 * int(self.ngrams) + 1

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.requires_fit = False
        return tags
