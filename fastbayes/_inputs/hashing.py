"""Count the words of texts in columns chosen by their hash."""

from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np

from fastbayes._inputs.characters import TOKENS, characters_for, spelling_for
from fastbayes._inputs.texts import Texts
from fastbayes._kernels.parsing.terms import Terms, TermScratch, count_terms, list_terms
from fastbayes._kernels.parsing.words import TermRules, count_words
from fastbayes._kernels.support.types import BLOCK, CSR, Array
from fastbayes._support import threads
from fastbayes._support.csr import empty_csr, filled_part, stack, to_scipy, trimmed
from fastbayes._support.limits import MAX_FEATURES, MAX_NGRAMS, MAX_SUBWORD
from fastbayes._support.params import check_choice, check_flag, check_number
from fastbayes._support.records import Record, record
from fastbayes._support.threads import Span, Workers, split
from fastbayes._support.types import SparseMatrix


@record("Hashing")
class Hashing(Record):
    """The rules that give each term its column. They are arguments of `TextHasher` or `TextClassifier`."""

    n_features: int
    ngrams: int
    subwords: int | None
    tokens: str
    fold_accents: bool
    own_names: bool = True  # whether the words of a tag are counted too, as its name

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """Return the rules that an estimator's arguments ask for, having checked them."""
        names = (field.name for field in fields(cls))
        given = cls(**{name: getattr(estimator, name) for name in names if hasattr(estimator, name)})
        if given.n_features is None and hasattr(estimator, "_default_width"):
            given = replace(given, n_features=estimator._default_width())
        given.check()
        subwords = None if given.subwords is None else int(given.subwords)
        flags = bool(given.fold_accents), bool(given.own_names)
        return cls(int(given.n_features), int(given.ngrams), subwords, given.tokens, *flags)

    def check(self) -> None:
        check_number("n_features", self.n_features, 1, MAX_FEATURES, whole=True)
        check_number("ngrams", self.ngrams, 1, MAX_NGRAMS, whole=True)
        if self.subwords is not None:
            check_number("subwords", self.subwords, 3, MAX_SUBWORD, whole=True)
        check_choice("tokens", self.tokens, TOKENS)
        check_flag("fold_accents", self.fold_accents)
        check_flag("own_names", self.own_names)

    def counts(self, chunks: Iterable[Texts], workers: Workers) -> SparseMatrix:
        def count(start: int, stop: int) -> CSR:
            return trimmed(self.count_range(texts, start, stop))

        parts = []
        for texts in chunks:
            parts += workers.map(count, self.split_texts(texts.offsets), "hashing")
        return to_scipy(stack(parts), hand_over=True)

    def split_texts(self, offsets: Array) -> list[Span]:
        return split(offsets, 1 + 2 * self.ngrams + 10 * bool(self.subwords), 100, setup=3 * threads.SHORTEST_CHUNK)

    def count_range(self, texts: Texts, start: int, stop: int) -> CSR:
        """Return the counts of some rows, as views of larger arrays."""
        offsets = texts.offsets[start : stop + 1]
        out = self.empty_counts(stop - start, offsets[-1] - offsets[0])
        kernel, memory = self.kernel_for(np.diff(offsets).max(initial=0))
        kernel(texts.data, offsets, *memory, out)
        return filled_part(out)

    def empty_counts(self, n_texts: int, n_bytes: int) -> CSR:
        return empty_csr(n_texts, self._room(n_bytes), self.n_features, np.float32)

    def kernel_for(self, longest: int) -> tuple[Callable[..., None], tuple[object, ...]]:
        """Return the kernel that counts texts of up to so many bytes, and its settings and working memory."""
        rules = self._rules()
        slots = np.zeros((4, 3 * self._room(longest) + 2 * BLOCK), np.uint32)  # untouched memory costs nothing
        if self.tokens == "all" or self.subwords:
            return count_terms, (spelling_for(self.tokens, self.fold_accents), rules, self._scratch(longest), slots)
        characters = characters_for(self.tokens, self.fold_accents)
        return count_words, (characters, rules, np.empty(self._room(longest), np.uint64), slots)

    def terms(self, texts: Texts) -> Terms:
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
        list_terms(
            *texts, spelling_for(self.tokens, self.fold_accents), self._rules(), self.n_features, scratch, origins, out
        )
        used = slice(out.indptr[-1])
        return Terms(
            out.indptr, out.columns[used], out.keys[used], out.first_words[used], out.n_words[used], out.places
        )

    def _rules(self) -> TermRules:
        pairs = self.tokens == "universal" and self.ngrams == 1  # or else they are among the runs of words
        return TermRules(self.tokens != "words", pairs, self.ngrams, self.subwords or 0)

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
        n_words = n_bytes // 2 if self.tokens == "words" else n_bytes
        return n_words * self.ngrams + n_bytes * bool(self.subwords) + 1
