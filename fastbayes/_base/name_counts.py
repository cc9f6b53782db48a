"""The names of labels as an estimate takes them. A tag that has no other name, and is words, is its own.

Own names are never stored in the sums, so they come and go with their tags.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbayes._base.known_features import counts_in
from fastbayes._base.learner import Learner
from fastbayes._inputs.hashing import Hashing
from fastbayes._inputs.texts import in_chunks
from fastbayes._kernels.support.types import CSR
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import from_scipy, one_label_each, read_only, row_numbers, to_scipy
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label

Names = Mapping[Label, str]


@dataclass(frozen=True)
class NameCounts:
    """Counts names under the labels of a summary."""

    hashing: Hashing | None
    learner: Learner
    summary: TrainingSummary
    workers: Workers

    def counts(self, names: Names) -> CSR | None:
        """Return the counts of each label's name: labels x features."""
        if self.hashing is None or not names:
            return None
        texts = list(map(names.get, self.summary.target.labels()))
        return from_scipy(self.hashing.counts(in_chunks(texts), self.workers))

    def batch(self, names: Names) -> Batch:
        """Return a row for each label, which has no weight if the label has no name."""
        counts = self.counts(names)
        assert counts is not None
        columns, target = self.summary.columns, self.summary.target
        X = self.learner.counting.encoder.encode(to_scipy(counts), columns, self.workers)
        weights = read_only(np.array([label in names for label in target.labels()], np.float64))
        return Batch(X, one_label_each(np.arange(len(weights)), len(weights)), weights, columns, target)

    def own_names(self, given: Names) -> dict[Label, str]:
        """Return the tags that are words: those that have more letters than digits, and are no address.

        A tag with rows must also have a word that some row has. Otherwise it is a code, such as "GCAT".
        """
        target = self.summary.target
        if self.hashing is None or target.kind == "multidimensional":
            return {}
        tags = [tag for tag in target.labels() if isinstance(tag, str) and tag not in given]
        texts = pa.array([tag.encode(errors="replace") for tag in tags], pa.large_string())
        n_letters, n_digits = (np.asarray(pc.count_substring_regex(texts, kind)) for kind in (r"\pL", r"\d"))
        are_words = (n_letters > n_digits) & ~np.asarray(pc.match_substring(texts, "://"))
        names: dict[Label, str] = {tags[place]: tags[place] for place in np.flatnonzero(are_words).tolist()}
        counts = self.counts(names)
        if counts is None:
            return {}
        statistics = self.summary.statistics
        is_seen = counts_in(statistics).totals_at(counts.indices) > 0
        is_used = (np.bincount(row_numbers(counts), is_seen, counts.n_rows) > 0) | (statistics.label_weights == 0)
        labels = np.fromiter(target.labels(), object)[is_used & (np.diff(counts.indptr) > 0)]
        return {label: names[label] for label in labels.tolist()}
