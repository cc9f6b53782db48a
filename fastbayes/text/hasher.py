"""Word counts that need no vocabulary."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from fastbayes._kernels.parsing.terms import TermRules, Terms, TermScratch, count_terms, list_terms
from fastbayes._kernels.parsing.words import count_words
from fastbayes._kernels.support.types import CSR
from fastbayes._support.csr import empty_csr, stack, to_scipy, trimmed
from fastbayes._support.limits import MAX_FEATURES, MAX_NGRAMS, MAX_SUBWORD
from fastbayes._support.params import check_choice, check_number
from fastbayes._support.threads import Workers, split
from fastbayes._support.types import SparseMatrix
from fastbayes.text.buffers import Texts, in_chunks
from fastbayes.text.characters import TOKENS, characters, spelling_for


@dataclass(eq=False, repr=False, kw_only=True)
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
    subwords : int from 3 to 10, optional
        Also count each word's runs of so many characters, with its two ends marked: 4 gives `<bre`, `brea`, `read`
        and `ead>`. This helps in languages that inflect or compound their words.
    tokens : {"words", "all"}, default "words"
        "all" also keeps single letters and digits, `C#`, `C++` and emoji. It folds the width and compatibility forms
        of letters, and İ; and it ignores tatweel, Arabic vowel marks and marks of direction.
    n_jobs : int, optional
        Threads. None and -1 mean every core.
    verbose : bool, default False
        Show a progress bar.

    Examples
    --------
    >>> TextHasher().transform(["Bread, bread and a pan", None]).sum(axis=1).tolist()
    [4.0, 0.0]
    """

    n_features: int = 2**20
    ngrams: int = 1
    subwords: int | None = None
    tokens: str = "words"
    n_jobs: int | None = None
    verbose: bool | int = False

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
        if self.subwords is not None:
            check_number("subwords", self.subwords, 3, MAX_SUBWORD, whole=True)
        check_choice("tokens", self.tokens, TOKENS)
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
        def count(start: int, stop: int) -> CSR:
            offsets = texts.offsets[start : stop + 1]
            out = self._empty_counts(stop - start, offsets[-1] - offsets[0])
            kernel, memory = self._kernel_for(np.diff(offsets).max(initial=0))
            kernel(texts.data, offsets, *memory, out)
            return trimmed(out)

        rules = self._rules()
        work_a_byte = 3 + 2 * rules.ngrams + 10 * bool(rules.subwords)
        return Workers(self.n_jobs, self.verbose).map(count, split(texts.offsets, work_a_byte, 20), "hashing")

    def _empty_counts(self, n_texts: int, n_bytes: int) -> CSR:
        return empty_csr(n_texts, self._room(n_bytes), int(self.n_features), np.float32)

    def _kernel_for(self, longest: int) -> tuple[Callable[..., None], tuple[object, ...]]:
        """Return the kernel that counts texts of up to so many bytes, and its settings and working memory."""
        rules = self._rules()
        slots = np.empty((2, 3 * self._room(longest)), np.uint32)
        if rules.all_tokens or rules.subwords:
            return count_terms, (spelling_for(self.tokens), rules, self._scratch(longest), slots)
        return count_words, (characters(), rules.ngrams, np.empty(self._room(longest), np.uint64), slots)

    def _terms(self, texts: Texts) -> Terms:
        """List every term of the texts, with the word that it is credited to."""
        n_bytes = int(texts.offsets[-1])
        room = self._room(n_bytes)
        out = Terms(
            indptr=np.zeros(len(texts.offsets), np.int64),
            columns=np.empty(room, np.uint32),
            keys=np.empty(room, np.uint64),
            first_words=np.empty(room, np.int64),
            n_words=np.empty(room, np.uint8),
            places=np.empty((n_bytes, 2), np.int64),
        )
        scratch = self._scratch(np.diff(texts.offsets).max(initial=0))
        origins = np.empty(len(scratch.units), np.int64)
        list_terms(*texts, spelling_for(self.tokens), self._rules(), int(self.n_features), scratch, origins, out)
        used = slice(out.indptr[-1])
        return Terms(
            out.indptr, out.columns[used], out.keys[used], out.first_words[used], out.n_words[used], out.places
        )

    def _rules(self) -> TermRules:
        return TermRules(self.tokens == "all", int(self.ngrams), int(self.subwords or 0))

    def _scratch(self, n_bytes: int) -> TermScratch:
        size = n_bytes + 3
        return TermScratch(
            units=np.empty(size, np.uint64),
            kinds=np.empty(size, np.uint8),
            words=np.empty((size, 2), np.int64),
            hashes=np.empty(self._room(n_bytes), np.uint64),
        )

    def _room(self, n_bytes: int) -> int:
        """Return one more than the most terms that so many bytes can have."""
        n_bytes = int(n_bytes)
        n_words = n_bytes if self.tokens == "all" else n_bytes // 2
        return n_words * int(self.ngrams) + n_bytes * bool(self.subwords) + 1

    def __setstate__(self, attributes: dict[str, object]) -> None:
        super().__setstate__({"subwords": None, "tokens": "words"} | attributes)  # a pickle of format 1 lacks these

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.requires_fit = False
        return tags
