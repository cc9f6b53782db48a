"""The names of labels as an estimate takes them. A tag that has no other name, and is words, is its own.

Own names are never stored in the sums, so they come and go with their tags.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fastbayes._base.known_features import counts_in
from fastbayes._base.learner import Learner
from fastbayes._inputs.hashing import Hashing
from fastbayes._inputs.texts import Texts, in_chunks
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import (
    entries_where,
    from_scipy,
    offsets_of,
    one_label_each,
    read_only,
    row_numbers,
    to_scipy,
)
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label

Names = Mapping[Label, str]


@dataclass(frozen=True)
class NameCounts:
    """Counts names under the labels of a summary. Each result has a row for each label, and is empty without a name."""

    hashing: Hashing | None
    learner: Learner
    summary: TrainingSummary
    workers: Workers

    def given(self, names: Names) -> CSR | None:
        if self.hashing is None or not names:
            return None
        texts = list(map(names.get, self.summary.target.labels()))
        return from_scipy(self.hashing.counts(in_chunks(texts), self.workers))

    def own(self, given: Names) -> CSR | None:
        """Count the tags that are words: those that have more letters than digits, and are no address.

        A tag with rows must also have a word that some row has. Otherwise it is a code, such as "GCAT".
        """
        target = self.summary.target
        if self.hashing is None or not self.hashing.own_names or target.kind == "multidimensional":
            return None
        tags = [
            tag if isinstance(tag, str) and "://" not in tag and tag not in given else "" for tag in target.labels()
        ]
        chunks = list(in_chunks(tags))
        counts = from_scipy(self.hashing.counts(chunks, self.workers))
        statistics = self.summary.statistics
        is_seen = counts_in(statistics).totals_at(counts.indices) > 0
        is_used = (np.bincount(row_numbers(counts), is_seen, counts.n_rows) > 0) | (statistics.label_weights == 0)
        counts = entries_where(counts, (is_used & _are_words(chunks))[row_numbers(counts)])
        return counts if len(counts.values) else None

    def batch(self, counts: CSR, is_named: Array) -> Batch:
        """Return a row for each label, which has no weight if the label has no name."""
        columns, target = self.summary.columns, self.summary.target
        X = self.learner.counting.encoder.encode(to_scipy(counts), columns, self.workers)
        labels = one_label_each(np.arange(counts.n_rows), counts.n_rows)
        return Batch(X, labels, read_only(np.asarray(is_named, np.float64)), columns, target)

    def given_batch(self, names: Names) -> Batch:
        counts = self.given(names)
        assert counts is not None
        return self.batch(counts, np.array([label in names for label in self.summary.target.labels()]))


def _are_words(chunks: list[Texts]) -> Array:
    """Flag the tags with more letters than digits. Any character outside ASCII counts as a letter."""
    leads = []
    for data, offsets in chunks:
        lower = data | 32
        is_letter = ((lower >= ord("a")) & (lower <= ord("z"))) | (data >= 0xC0)
        is_digit = (data >= ord("0")) & (data <= ord("9"))
        leads.append(np.diff(offsets_of(is_letter.astype(np.int8) - is_digit)[offsets]))
    return np.concatenate(leads) > 0
