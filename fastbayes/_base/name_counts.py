"""The names of labels as an estimate takes them. A tag that has no other name, and is words, is its own.

Own names are never stored in the sums, so they come and go with their tags.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fastbayes._base.known_features import counts_in
from fastbayes._base.learner import Learner
from fastbayes._inputs.hashing import Hashing
from fastbayes._inputs.texts import in_chunks
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import from_scipy, offsets_of, one_label_each, read_only, row_numbers, to_scipy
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
        # With times, the many tags that come and go would be too sure of their names, and break a promised precision.
        has_times = self.summary.sample is not None and self.summary.sample.times is not None
        if self.hashing is None or has_times or target.kind == "multidimensional":
            return {}
        tags = [tag for tag in target.labels() if isinstance(tag, str) and "://" not in tag and tag not in given]
        names: dict[Label, str] = {tags[place]: tags[place] for place in np.flatnonzero(_are_words(tags)).tolist()}
        counts = self.counts(names)
        if counts is None:
            return {}
        statistics = self.summary.statistics
        is_seen = counts_in(statistics).totals_at(counts.indices) > 0
        is_used = (np.bincount(row_numbers(counts), is_seen, counts.n_rows) > 0) | (statistics.label_weights == 0)
        labels = np.fromiter(target.labels(), object)[is_used & (np.diff(counts.indptr) > 0)]
        return {label: names[label] for label in labels.tolist()}


def _are_words(tags: list[str]) -> Array:
    """Flag the tags with more letters than digits. Any character outside ASCII counts as a letter."""
    leads = []
    for data, offsets in in_chunks(tags):
        lower = data | 32
        is_letter = ((lower >= ord("a")) & (lower <= ord("z"))) | (data >= 0xC0)
        leads.append(
            np.diff(offsets_of(is_letter.astype(np.int8) - ((data >= ord("0")) & (data <= ord("9"))))[offsets])
        )
    return np.concatenate(leads) > 0
