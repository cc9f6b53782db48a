"""Notice a table with a line for each text and tag. Read as it stands, each line would deny its text's other tags."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from pandas.util import hash_array

from fastbayes._inputs.dataset import Dataset
from fastbayes._kernels.support.types import Array
from fastbayes._support.arrow import is_arrow
from fastbayes._targets.tag_lists import flattened
from fastbayes.cli.holdout import content_hashes
from fastbayes.cli.inputs import Inputs
from fastbayes.cli.keys import checked_keys
from fastbayes.io.datasets import has_texts

_MOST_LINES = 2**20  # of more, a sample of the texts is enough
_FEWEST_TEXTS = 2
_LEAST_SHARE = 0.1  # of all texts
_LEAST_SHARE_OF_REPEATED = 0.75  # copies that come by chance mostly agree on their class


class TagsOnLinesError(ValueError):
    """The lines of one id show that what was read as classes is tags."""


class TagLines:
    """Keeps a hash of each line's row, and of its one label. A row is known by its id and time, or else by its text."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self._pairs: list[Array] = []
        self._is_possible = inputs.options.tag_separator != ""
        self._largest = 2**64 - 1  # of the rows' hashes that are kept

    def add(self, data: Dataset, target_type: str = "tags") -> None:
        is_tags = is_arrow(data.Y)
        offsets, labels = flattened(data.Y) if is_tags else (None, data.Y)
        self._is_possible &= getattr(labels, "ndim", 0) == 1 if offsets is None else bool((np.diff(offsets) <= 1).all())
        if data.ids is None:
            self._is_possible &= target_type != "single" and has_texts(data) and self.inputs.reader.reads_tables
        else:  # the model joins an id's tags, so only classes need a look
            self._is_possible &= target_type == "auto" and not is_tags
        if not self._is_possible:
            self._pairs = []
            return
        rows = _row_hashes(data) if offsets is None else _row_hashes(data)[np.diff(offsets) > 0]
        self._pairs.append(np.column_stack([rows, hash_array(np.asarray(labels, object))])[rows <= self._largest])
        if data.ids is None and sum(map(len, self._pairs)) > _MOST_LINES:
            self._largest //= 2
            self._pairs = [pairs[pairs[:, 0] <= self._largest] for pairs in self._pairs]

    @contextmanager
    def judging(self) -> Iterator[None]:
        """Judge the lines that `fit` reads within this context. A model may refuse an id's second class before that."""
        try:
            yield
        except ValueError:
            self._refuse_classes()
            raise
        self._refuse_classes()
        self.refuse_without_ids(
            "give --id, which may name the text's column; or --tag-separator '' if these are classes"
        )

    def refuse_without_ids(self, advice: str) -> None:
        if self.inputs.options.id:
            return
        n_lines, n_labels = self._counts()
        n_spread = np.count_nonzero((n_lines > 1) & (n_labels == n_lines))
        least = _FEWEST_TEXTS, _LEAST_SHARE * len(n_lines), _LEAST_SHARE_OF_REPEATED * np.count_nonzero(n_lines > 1)
        if n_spread >= max(least):
            cause = f"{n_spread / len(n_lines):.0%} of the texts stand on several lines, each with another label"
            raise ValueError(f"{self.inputs}: {cause}, which would deny each other; to join them, {advice}")

    def _refuse_classes(self) -> None:
        if self.inputs.options.id and (self._counts()[1] > 1).any():
            cause = "the lines of one id have different labels: to join them as tags, give --set target_type=tags"
            raise TagsOnLinesError(f"{self.inputs}: {cause}") from None

    def _counts(self) -> tuple[Array, Array]:
        """Return each row's number of lines, and of different labels."""
        rows, labels = np.concatenate([np.empty((0, 2), np.uint64), *self._pairs]).T
        n_lines = np.unique(rows, return_counts=True)[1]
        different = np.unique(rows ^ labels, return_index=True)[1]
        return n_lines, np.unique(rows[different], return_counts=True)[1]


def _row_hashes(data: Dataset) -> Array:
    if data.ids is None:
        return content_hashes(data)
    data = checked_keys(data)
    hashes = content_hashes(replace(data, X=data.ids))
    return hashes if data.times is None else hashes + hash_array(data.times)
