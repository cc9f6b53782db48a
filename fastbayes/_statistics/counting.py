"""The first half of learning: read X, and add up its rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from fastbayes._inputs.columns import Columns
from fastbayes._inputs.encoders import Encoder, RawEncoder
from fastbayes._statistics.base import SufficientStatistics
from fastbayes._statistics.batch import Batch
from fastbayes._support.threads import Workers

Counted = TypeVar("Counted", bound=SufficientStatistics | None)


class Counting(ABC, Generic[Counted]):
    """Turns a batch into statistics that add up across batches. It holds only its parameters."""

    @property
    @abstractmethod
    def encoder(self) -> Encoder:
        """What reads, checks and encodes X."""

    @abstractmethod
    def count(self, batch: Batch, workers: Workers) -> Counted:
        """Add up the rows under each class or label."""

    def counting_params(self) -> dict[str, object]:
        """Return the parameters that the statistics depend on, which must not change between batches."""
        return {}

    def why_not_additive(self, columns: Columns | None) -> str | None:
        """Say why the statistics of batches would not add up, if so. `columns` are those of the rows so far."""
        return None


@dataclass(frozen=True)
class NoCounting(Counting[None]):
    """For a model that is fitted to the rows themselves, and keeps no sums."""

    reason: str
    reader: Encoder = field(default_factory=RawEncoder)

    @property
    def encoder(self) -> Encoder:
        return self.reader

    def count(self, batch: Batch, workers: Workers) -> None:
        return None

    def why_not_additive(self, columns: Columns | None) -> str:
        return self.reason
