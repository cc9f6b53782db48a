"""A batch of training rows: the input of the count step."""

from typing import Generic, NamedTuple, TypeVar

from fastbayes._inputs.columns import Columns
from fastbayes._inputs.encoders import Rows
from fastbayes._inputs.row_keys import Ids
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.base import LabelTotals, totals_of
from fastbayes._targets.target import Target

RowsT = TypeVar("RowsT", bound=Rows)


class Batch(NamedTuple, Generic[RowsT]):
    """Training rows, checked and encoded. X has the type that the model's encoder gives."""

    X: RowsT
    labels: CSR  # rows x the target's columns
    weights: Array
    columns: Columns
    target: Target
    ids: Ids | None = None
    times: Array | None = None
    time_kind: str | None = None
    vectors: Array | None = None  # of records with an embedding, as in `EmbeddedRows`

    def totals(self) -> LabelTotals:
        return LabelTotals(*totals_of(self.labels, self.weights))

    def known_totals(self) -> LabelTotals:
        return self.totals()
