"""The base of every classifier: the ways in which it learns."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from numbers import Real
from typing import Any, Self

from fastbayes._base.forgetting import forget_batch, with_present_weights
from fastbayes._base.label_names import with_names, with_relabelled_names, with_restored_names, without_names
from fastbayes._base.matching import matched_for_forgetting, matched_states
from fastbayes._base.model import OnlyIfAdditive
from fastbayes._base.predictor import Predictor
from fastbayes._base.reading import read_batch
from fastbayes._base.relabelling import relabelled
from fastbayes._base.settings import Settings
from fastbayes._base.state import State
from fastbayes._statistics.batch import Batch
from fastbayes._support.params import check_choice, first_difference

NEW_LABELS = ("absent_before", "from_now")
_LEAST_WEIGHT = 1e-30


class Classifier(Predictor):
    """Checks X and y, and runs its learner's steps: encode, count and estimate."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, classes: Any = None) -> Self:
        """Learn from scratch.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        y : classes, lists of tags or a 0/1 matrix
            The class of each row. A multi-label model also takes each row's tags, or its row of a 0/1 matrix.
        sample_weight : array of shape (n_rows,), optional
            A weight scales the row's counts.
        classes : array, optional
            Adds classes that have no rows, or names the columns of a 0/1 matrix.
        """
        workers = self._workers()
        blank, batch = self._read(X, y, sample_weight, classes, None)
        if batch is None:
            raise ValueError(f"{type(self).__name__} cannot be fitted on 0 rows")
        blank.learner.check_data(batch.columns, batch.target)
        statistics = blank.learner.counting.count(batch, workers)
        state = blank.of_batch(batch, statistics, workers)
        state.check_has_words(batch)
        state = state.fitted_to(batch, workers)
        with self._turn():
            self._begin(state)
        return self

    @OnlyIfAdditive
    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, *, new_labels: str = "absent_before"
    ) -> Self:
        """Add rows. The result is that of one `fit` on all rows so far.

        New classes and tags may come at any time; positions in `classes_` then move. The weights are estimated on first
        use, so many calls in a row cost only their counting.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        y : classes, lists of tags or a 0/1 matrix, as in `fit`
        classes : array, optional
            Adds classes that have no rows yet, or names the columns of a 0/1 matrix.
        sample_weight : array of shape (n_rows,), optional
        new_labels : {"absent_before", "from_now"}, default "absent_before"
            What the earlier rows say of this batch's new tags: that they lack them, or nothing, because they were never
            checked for them. A tag is new if it had no rows so far. "from_now" is for `BinaryRelevance`.

        Returns
        -------
        self
        """
        with self._turn():
            self._state = self._extended(self._state, X, y, classes, sample_weight, new_labels)
        return self

    @OnlyIfAdditive
    @contextmanager
    def labels_from_now(self) -> Iterator[Self]:
        """Let several calls of `partial_fit` act as one call with `new_labels="from_now"`.

        Use it as `with model.labels_from_now() as later:`, and give the batches to `later`. The model takes them in at
        the end of the block, unless that ends with an error.
        """
        with self._turn():
            known = self.state_
            known.check_late_labels(known.target)
            earlier = without_names(known, self._workers())
            later = copy(self)
            later._state = earlier.scaled(0)
            yield later
            names = known.label_names | later.state_.label_names
            added = without_names(later.state_, self._workers())
            earlier, added = matched_states([earlier, added], self._workers())
            state = with_names(earlier.extended_from_now(added), names, self._workers())
            self._state = replace(state, is_checkpoint=True)

    @OnlyIfAdditive
    def forget(self, X: Any, y: Any, sample_weight: Any = None, *, approximate: bool = False) -> Self:
        """Take out rows that were learned. The result is that of one `fit` on the other rows.

        Give the rows exactly as they were learned. A class, tag or category is removed with its last row.
        One copy of a row goes at the weight that it has now, which the model looks up in its sample. If the model has
        seen weights or has decayed, and does not hold the row, give that weight as `sample_weight`.

        The rows also leave the sample of training rows that a calibrated model keeps. If that sample held every
        training row, a row that is not in it is refused. Otherwise the sample ends up smaller than a new fit's.
        Rows that would take a count below zero are refused too. After a refusal, nothing has changed.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        y : classes, lists of tags or a 0/1 matrix, as in `fit`
        sample_weight : array of shape (n_rows,), optional
        approximate : bool, default False
            Go on even if the model has late labels, and cannot tell whether a row came before them or after. Those
            labels' weights are then estimates.

        Returns
        -------
        self
        """
        with self._turn():
            state = self.state_
            workers = self._workers()
            _, batch = self._read(X, y, sample_weight, None, state)
            if batch is not None:
                state, batch = matched_for_forgetting(state, batch, workers)
                if sample_weight is None and state.summary().is_weighted:
                    batch = with_present_weights(batch, state.summary(), workers)
                self._state = forget_batch(state, batch, workers, approximate=approximate)
        return self

    @OnlyIfAdditive
    def decay(self, factor: float) -> Self:
        """Multiply the weight of all rows so far, so that later rows count for more.

        The result is that of one `fit` with those weights. The names of labels keep their weight.

        Parameters
        ----------
        factor : float above 0, and at most 1

        Returns
        -------
        self
        """
        check_decay(factor)
        with self._turn():
            state = self.state_.scaled(float(factor))
            if state.summary().statistics.total_weight < _LEAST_WEIGHT:
                raise ValueError(f"a factor of {factor!r} would leave the model's rows without weight: fit a new one")
            self._state = with_restored_names(state, 1 - float(factor), self._workers())
        return self

    @OnlyIfAdditive
    def relabel(self, changes: Any, *, approximate: bool = False) -> Self:
        """Rename, join or drop labels. The result is that of one `fit` on the same rows with the changed labels.

        A row that has several of the tags that are joined must be counted only once. The model finds such rows in its
        sample. If that lacks some training rows, or the model has none, the join is refused.

        Parameters
        ----------
        changes : {old label: new label or None}
            All changes are made at once, so two names can be swapped. Labels that end with one name are joined.
            None drops a tag, and keeps its rows. A name from `label_names` follows its label.
        approximate : bool, default False
            Join such tags all the same. Their counts are then an estimate.

        Returns
        -------
        self
        """
        workers = self._workers()
        with self._turn():
            state = relabelled(self.state_, changes, workers, approximate=approximate)
            self._state = with_relabelled_names(state, changes, workers)
        return self

    def _begin(self, state: State) -> None:
        """Take the state of a new fit."""
        self._state = state

    def _blank_state(self, X: Any, known: State | None) -> State:
        """Return a state with the present arguments, and no rows."""
        # The model inside a `TextClassifier` may be trained by itself, and then still serves it.
        return State(Settings.of(self), hashing=self._state.hashing if self._state else None)

    def _read(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, known: State | None
    ) -> tuple[State, Batch | None]:
        """Check the arguments and the training rows. Return a blank state for them, and the rows if there are any."""
        self.check_params()
        blank = state = self._blank_state(X, known)
        if known is not None:
            change = first_difference(known.counting_params(), blank.counting_params())
            if change:
                raise ValueError(f"the batches would be counted differently: {change}")
            state = replace(blank, columns=known.columns, target=known.target)
        fixed = blank.learner.known_classes()
        workers = self._workers()
        encoder = self._encoder(blank, workers)
        return blank, read_batch(X, y, sample_weight, classes if fixed is None else fixed, encoder, state, workers)

    def _extended(
        self, known: State | None, X: Any, y: Any, classes: Any, sample_weight: Any, new_labels: str
    ) -> State | None:
        """Return the state of the known rows and these."""
        check_choice("new_labels", new_labels, NEW_LABELS)
        workers = self._workers()
        blank, batch = self._read(X, y, sample_weight, classes, known)
        if batch is None:
            return known
        if new_labels == "from_now":
            blank.check_late_labels(batch.target)
        state = blank.of_batch(batch, blank.learner.counting.count(batch, workers), workers)
        if known:
            known, state = matched_states([known, state], workers)
        if known and new_labels == "from_now":  # a tag that has only a name is new
            state = with_names(without_names(known, workers).extended_from_now(state), known.label_names, workers)
        elif known:
            state = known.extended(state)
        state.learner.check_data(state.columns, state.target)
        return replace(state, is_checkpoint=True)


def check_decay(factor: Any) -> None:
    if isinstance(factor, bool) or not (isinstance(factor, Real) and 0 < float(factor) <= 1):
        raise ValueError(f"the factor of decay must be a number above 0 and at most 1, not {factor!r}")
