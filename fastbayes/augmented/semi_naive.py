"""Naive Bayes after features are eliminated and joined."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.errors import list_first
from fastbayes._support.graph import positions_among
from fastbayes._support.params import check_choice
from fastbayes._support.threads import Workers
from fastbayes._support.types import ColumnKey
from fastbayes.augmented.discrete import DiscreteBayes
from fastbayes.augmented.scorers.groups import GroupScorer, JoinedFeature
from fastbayes.augmented.structure.groups import AccuracySearch, Group, GroupSearch, InformationSearch
from fastbayes.augmented.structure.hill_climbing import CodedRows, check_searchable, climb
from fastbayes.augmented.structure.searching import SearchingLearner


@dataclass(frozen=True)
class GroupLearner(SearchingLearner):
    """Searches for groups of features unless they are given, and estimates their tables."""

    groups: Any
    direction: str
    criterion: str

    def check(self) -> None:
        check_choice("direction", self.direction, ("backward", "forward"))
        check_choice("criterion", self.criterion, ("accuracy", "information"))
        if self.groups is not None:
            if not _is_list(self.groups) or not all(
                _is_list(group) and len(group) and all(map(np.isscalar, group)) for group in self.groups
            ):
                raise ValueError(f"groups must be a list of lists of columns, not {self.groups!r:.60}")
            if (self.direction, self.criterion) != ("backward", "accuracy"):
                raise ValueError("direction and criterion would do nothing: with given groups there is no search")
        super().check()

    def search(self, rows: CodedRows, summary: TrainingSummary, workers: Workers) -> Scorer:
        groups = self._searched(rows, summary, workers) if self.groups is None else self._given(summary.columns.keys())
        joined = tuple(JoinedFeature.of(group, rows, self.smoothing) for group in groups)
        return GroupScorer(rows.codebook, self.log_priors(summary), summary.target.class_offsets, joined)

    def _searched(self, rows: CodedRows, summary: TrainingSummary, workers: Workers) -> list[Group]:
        check_searchable(len(rows.codes))
        is_forward = self.direction == "forward"
        alpha = self.smoothing
        if self.criterion == "information":
            search: GroupSearch = InformationSearch(rows, alpha, workers, is_forward=is_forward)
        else:
            priors = None if self.priors.value is None else np.exp(self.log_priors(summary))
            search = AccuracySearch(rows, alpha, priors, workers, is_forward=is_forward)
        climb(search, workers)
        return search.groups

    def _given(self, names: list[ColumnKey]) -> list[Group]:
        groups = [
            tuple(sorted(positions_among(list(group), names, "groups", "columns").tolist())) for group in self.groups
        ]
        twice = [names[f] for f, count in Counter(f for group in groups for f in group).items() if count > 1]
        if twice:
            raise ValueError(f"groups must not hold a column twice, but hold {list_first(twice)}")
        return groups


@dataclass(eq=False, repr=False, kw_only=True)
class SemiNaiveBayes(DiscreteBayes):
    """Naive Bayes over groups of features. Each group is one feature, whose values are its members' joint values.

    A greedy search eliminates features and joins groups, as long as a move gains. Of features that are copies of each
    other only the first is tried. A missing or unseen value is summed out of its group.

    Parameters
    ----------
    direction : {"backward", "forward"}, default "backward"
        Start from all features (top-down), or from none and also add them (bottom-up). Only the first finds features
        that say nothing alone, as in XOR.
    criterion : {"accuracy", "information"}, default "accuracy"
        Leave-one-out accuracy; or mutual information, less BIC's charge for parameters, which is faster.
    groups : list of lists of columns, optional
        Groups to use instead of a search, by name or position. A column in none is eliminated.
    alpha, n_bins, priors, n_jobs, verbose
        As in `TAN`, which also says how X is read.

    Examples
    --------
    The class says whether two switches differ, which neither shows alone.

    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]] * 10
    >>> y = ["same", "differ", "differ", "same"] * 10
    >>> SemiNaiveBayes(groups=[[0, 1]]).fit(X, y).predict([[0, 1], [1, 1]]).tolist()
    ['differ', 'same']
    """

    direction: str = "backward"
    criterion: str = "accuracy"
    groups: Any = None
    alpha: float = 1.0
    n_bins: int | str = "auto"
    priors: ArrayLike | None = None
    n_jobs: int | None = None
    verbose: bool | int = False

    @property
    def groups_(self) -> list[list[ColumnKey]]:
        """The joined features: by name if X had names, else by position. An eliminated feature is in none."""
        state = self.state_
        scorer = state.get_parameters(self._workers()).scorer
        names = state.columns.keys()
        assert isinstance(scorer, GroupScorer)
        return [[names[feature] for feature in group.features] for group in scorer.groups]

    def _learner(self) -> GroupLearner:
        return GroupLearner(*self._shared_fields(), self.groups, self.direction, self.criterion)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | np.ndarray)
