"""What sets the chains apart: which labels each label sees, in what order, and how often."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.utils import check_random_state

from fastbayes._calibration.held_out import IndependentScorer
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counts import Counts
from fastbayes._statistics.summary import Training
from fastbayes._support.graph import Graph, check_structure_argument
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label
from fastbayes._targets.target import Target
from fastbayes.information.chow_liu import tree_of_labels
from fastbayes.multilabel.chaining.ordering import (
    by_confidence,
    by_frequency,
    check_order,
    check_order_fits_target,
    listed_order,
)
from fastbayes.multilabel.chaining.scorers import MOST_CYCLES, Schedule


class ChainStructure(ABC):
    """Checks a chain's own arguments, and makes its `Schedule` from them."""

    @abstractmethod
    def check(self) -> None:
        """Refuse arguments that are wrong whatever the data."""

    @abstractmethod
    def check_target(self, target: Target) -> None:
        """Refuse arguments that do not fit these labels."""

    @abstractmethod
    def schedule(
        self, training: Training, thresholds: Array, calibrated: Callable[[], IndependentScorer], workers: Workers
    ) -> Schedule:
        """Choose the order. `calibrated` gives calibrated binary relevance, if that is needed."""

    @abstractmethod
    def params_by_label(self) -> list[str]:
        """Return the arguments that list labels."""

    def needs_sample(self) -> bool:
        return False

    def needs_label_pairs(self) -> bool:
        return False


@dataclass(frozen=True)
class LabelNetwork(ChainStructure):
    """Each label sees only its parents: in a given graph, or in Chow and Liu's tree."""

    structure: str | Mapping[Label, Sequence[Label]]

    def check(self) -> None:
        if isinstance(self.structure, Mapping):
            check_structure_argument(self.structure)
        elif not (isinstance(self.structure, str) and self.structure == "tree"):
            raise ValueError(f"structure must be 'tree' or {{label: [parents]}}, not {self.structure!r:.60}")

    def check_target(self, target: Target) -> None:
        if isinstance(self.structure, Mapping) and target.kind != "tags":  # a tag may still come
            _given_graph(self.structure, target)

    def params_by_label(self) -> list[str]:
        return [] if isinstance(self.structure, str) else ["structure"]

    def needs_label_pairs(self) -> bool:
        return not isinstance(self.structure, Mapping)

    def schedule(
        self, training: Training, thresholds: Array, calibrated: Callable[[], IndependentScorer], workers: Workers
    ) -> Schedule:
        if isinstance(self.structure, Mapping):
            graph = _given_graph(self.structure, training.target)
        else:
            graph = tree_of_labels(label_pairs_in(training, workers), training.target)
        return Schedule(graph.order, 1, thresholds, graph)


@dataclass(frozen=True)
class LabelOrder(ChainStructure):
    """Each label sees all those before it, and in later cycles all the others."""

    order: str | Sequence[Label] | None
    random_state: int | np.random.RandomState | None
    max_cycles: int = 1

    def check(self) -> None:
        check_number("max_cycles", self.max_cycles, 1, MOST_CYCLES, whole=True)
        check_order(self.order)
        check_random_state(self.random_state)

    def check_target(self, target: Target) -> None:
        check_order_fits_target(self.order, target)

    def params_by_label(self) -> list[str]:
        return [] if isinstance(self.order, str | None) else ["order"]

    def needs_sample(self) -> bool:
        return isinstance(self.order, str) and self.order == "confidence"

    def schedule(
        self, training: Training, thresholds: Array, calibrated: Callable[[], IndependentScorer], workers: Workers
    ) -> Schedule:
        target = training.target
        n_nodes = len(target.nodes())
        if not isinstance(self.order, str | None):
            order = listed_order(self.order, target)
        elif self.order == "frequency":
            order = by_frequency(training.totals(), target)
        elif self.order == "confidence" and (held_out := calibrated().held_out):
            order = by_confidence(held_out, training.totals(), target)
        else:
            order = check_random_state(self.random_state).permutation(n_nodes) if self.order else np.arange(n_nodes)
        return Schedule(order.astype(np.int64), int(self.max_cycles), thresholds)


def label_pairs_in(training: Training, workers: Workers) -> Counts:
    together = Counts.of_label_pairs(training, workers) if isinstance(training, Batch) else training.label_pairs
    assert together is not None
    return together


def _given_graph(structure: Mapping[Label, Sequence[Label]], target: Target) -> Graph:
    return Graph.given(structure, target.nodes(), "columns of Y" if target.is_exclusive else "labels")
