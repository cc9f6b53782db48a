"""Each row's labels with their probabilities, as pipelines take them."""

from typing import NamedTuple, Self

import numpy as np

from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import make_csr, with_ordered_indices
from fastbayes._support.types import ArrowArray, Label
from fastbayes._targets.tag_lists import lists_of


class Predictions(NamedTuple):
    """Laid out as in CSR. The positions are those in the model's `outcomes_`."""

    indptr: Array
    positions: Array
    probabilities: Array
    words: ArrowArray | None = None  # for each row and label, a list of the words that explain it
    review: "Predictions | None" = None  # the labels that are too doubtful to apply

    @classmethod
    def of(cls, labels: CSR) -> Self:
        return cls(labels.indptr, labels.indices, labels.values)

    @classmethod
    def of_no_rows(cls) -> Self:
        return cls(np.zeros(1, np.int64), np.empty(0, np.int64), np.empty(0))

    def as_rows(self, n_labels: int) -> CSR:
        """Return 0/1 rows, with the labels in the order of their positions."""
        ones = np.ones(len(self.positions), np.int8)
        return with_ordered_indices(make_csr(self.indptr, self.positions.copy(), ones, n_labels))

    def as_lists(self, labels: ArrowArray) -> dict[str, ArrowArray]:
        """Return Arrow columns of lists: two, and two more for a review. `labels` is an Arrow array of all outcomes."""
        lists = lists_of(self.indptr, labels.take(self.positions)), lists_of(self.indptr, self.probabilities)
        columns = dict(zip(("labels", "probabilities"), lists, strict=True))
        if self.review is not None:
            columns["review"], columns["review_probabilities"] = self.review.as_lists(labels).values()
        return columns


def as_arrow(labels: list[Label]) -> ArrowArray:
    """Labels of more than one type all become strings."""
    import pyarrow as pa

    return pa.array(labels) if len(set(map(type, labels))) == 1 else pa.array(map(str, labels), pa.string())
