"""All rows of a model that has ids. Replacing a row means knowing what it was, so none is dropped or joined."""

from dataclasses import field, replace
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp

from fastbayes._inputs.dense import Features
from fastbayes._inputs.row_keys import Ids
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.sample import BottomKSample, hash_rows, row_fields
from fastbayes._support.csr import as_ones, from_scipy, make_csr, to_scipy
from fastbayes._support.errors import RowError
from fastbayes._support.records import record, require
from fastbayes._support.threads import Workers


@record("Ledger")
class Ledger(BottomKSample):
    """Stands in the place of the sample, which is drawn from it for each estimate. Its rows are in no set order."""

    ids: Ids = field(kw_only=True)

    has_ids: ClassVar[bool] = True

    @classmethod
    def of(cls, batch: Batch[Features], workers: Workers, budget: int = 0) -> Self:
        assert batch.ids is not None
        ledger = cls(**row_fields(batch, workers), ids=batch.ids)
        return ledger.taken(np.arange(len(batch.ids)))  # a copy, since the caller may change its arrays

    def followed_by(self, other: Self) -> Self:
        return replace(super().followed_by(other), ids=self.ids.followed_by(other.ids))

    def taken(self, places: Array) -> Self:
        return replace(super().taken(places), ids=self.ids.taken(places))

    def sampled(self, budget: int) -> BottomKSample:
        """Return the sample that a model without ids would have of these rows."""
        fields = self.fields()
        del fields["ids"]
        return BottomKSample(**fields)._smallest(budget)  # type: ignore[arg-type]

    def with_one_row_an_id(self, is_exclusive: bool, workers: Workers) -> Self:
        """Keep each id's latest row. Rows of one id and time become one, with all their tags and the top weight."""
        numbers = self.ids.numbered()
        if numbers.max(initial=-1) + 1 == len(numbers):
            return self
        times = np.zeros(len(numbers)) if self.times is None else self.times
        self._refuse_unlike(np.lexsort((times, numbers)), numbers, times, is_exclusive, workers)
        parts, bounds = latest_rows(numbers, times)
        joining = sp.csr_array((np.ones(len(parts), np.float32), parts, bounds), (len(bounds) - 1, len(numbers)))
        labels = make_csr(*as_ones(from_scipy((joining @ to_scipy(self.labels)).sorted_indices())))
        weights = np.maximum.reduceat(self.weights[parts], bounds[:-1])
        return replace(self.taken(parts[bounds[1:] - 1]), labels=labels, weights=weights)

    def _refuse_unlike(self, order: Array, numbers: Array, times: Array, is_exclusive: bool, workers: Workers) -> None:
        """Refuse rows of one id and time that cannot be one row. `order` puts such rows next to each other."""
        first, second = order[:-1], order[1:]
        are_twins = (numbers[first] == numbers[second]) & (times[first] == times[second])
        first, second = first[are_twins], second[are_twins]
        one, other = self.taken(first), self.taken(second)
        differences = {"features": one.feature_hashes(workers) != other.feature_hashes(workers)}
        if is_exclusive:
            differences["classes"] = hash_rows(one.labels, workers) != hash_rows(other.labels, workers)
        for what, differs in differences.items():
            unlike = second[differs]
            if len(unlike):
                same = "id" if self.times is None else "time and id"
                cause = f"another row has the same {same}, {self.ids.shown(unlike.min())}, but other {what}"
                raise RowError("ids", unlike.min(), f"{cause}: keep one, or give times that tell which is later")

    def _smallest(self, budget: float) -> Self:
        return self

    def check(self) -> None:
        super().check()
        require(isinstance(self.ids, Ids) and len(self.ids) == len(self.hashes), "number of ids")


def latest_rows(numbers: Array, times: Array) -> tuple[Array, Array]:
    """Return the rows that have their id's latest time, id by id, and the offsets of each id's run of them."""
    latest = np.full(len(numbers), -np.inf)
    np.maximum.at(latest, numbers, times)
    rows = np.flatnonzero(times == latest[numbers])
    rows = rows[np.argsort(numbers[rows], kind="stable")]
    return rows, np.flatnonzero(np.diff(numbers[rows], prepend=-1, append=-1))
