"""Each row's labels with their probabilities, as pipelines take them."""

from typing import Any, NamedTuple, Self

import numpy as np

from fastbayes._base.model import Model
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import row_numbers
from fastbayes._support.types import ArrowArray, Label
from fastbayes._targets.tag_lists import lists_of


class Predictions(NamedTuple):
    """Laid out as in CSR. The positions are those in the model's `_outcomes`."""

    indptr: Array
    positions: Array
    probabilities: Array
    words: ArrowArray | None = None  # for each row and label, a list of the words that explain it

    @classmethod
    def of(cls, model: Model, X: Any, k: int | None) -> Self:
        """Take the k best labels, or else those that the model predicts; the most probable first."""
        if k is not None:
            positions, probabilities = model.predict_top_k(X, k)
            return cls(np.arange(len(positions) + 1) * positions.shape[1], positions.ravel(), probabilities.ravel())
        on = model._decided(X, with_probabilities=True)
        # The classes of a multi-dimensional target stay in the order of its columns.
        order = slice(None) if model._fitted_state().target.is_exclusive else np.lexsort((-on.values, row_numbers(on)))
        return cls(on.indptr, on.indices[order], on.values[order])

    @classmethod
    def of_no_rows(cls) -> Self:
        return cls(np.zeros(1, np.int64), np.empty(0, np.int64), np.empty(0))

    def as_lists(self, labels: ArrowArray) -> dict[str, ArrowArray]:
        """Return two Arrow columns. `labels` is an Arrow array of all outcomes."""
        lists = lists_of(self.indptr, labels.take(self.positions)), lists_of(self.indptr, self.probabilities)
        return dict(zip(("labels", "probabilities"), lists, strict=True))


def as_arrow(labels: list[Label]) -> ArrowArray:
    """Labels of more than one type all become strings."""
    import pyarrow as pa

    return pa.array(labels) if len(set(map(type, labels))) == 1 else pa.array(map(str, labels), pa.string())
