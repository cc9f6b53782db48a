"""The base of every classifier: the ways in which it learns."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from numbers import Real
from typing import Any, Self

from fastbayes._base.forgetting import forget_batch, with_present_times, with_present_weights
from fastbayes._base.label_names import with_relabelled_names, with_restored_names
from fastbayes._base.matching import matched_for_forgetting
from fastbayes._base.model import NotAdditiveError, OnlyIfAdditive
from fastbayes._base.new_labels import NEW_LABELS
from fastbayes._base.predictor import Predictor
from fastbayes._base.reading import Given, read_batch
from fastbayes._base.relabelling import relabelled
from fastbayes._base.replacing import with_one_row_an_id, without_ids
from fastbayes._base.settings import Settings
from fastbayes._base.state import State
from fastbayes._base.updating import Update
from fastbayes._inputs.row_keys import read_ids
from fastbayes._statistics.batch import Batch
from fastbayes._support.params import check_choice, first_difference
from fastbayes._support.threads import Workers

_LEAST_WEIGHT = 1e-30


class Classifier(Predictor):
    """Checks X and y, and runs its learner's steps: encode, count and estimate."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, classes: Any = None, ids: Any = None, times: Any = None
    ) -> Self:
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
        ids : strings or integers, one for each row, optional
            The model then keeps all its rows, so that they can be replaced and forgotten by id. Of rows with one id,
            the latest counts. Those of one time must have equal features, and their tags are joined.
        times : dates, timestamps or numbers, one for each row, optional
            The newest rows are then the ones held out, for the calibrator, the thresholds and `min_precision`.
        """
        workers = self._workers()
        counted = self._counted(Given(X, y, sample_weight, classes, ids, times), None)
        if counted is None:
            raise ValueError(f"{type(self).__name__} cannot be fitted on 0 rows")
        state, batch = counted
        state.check_has_words(batch)
        state = with_one_row_an_id(state, workers).fitted_to(batch, workers)
        with self._turn():
            self._begin(state)
        return self

    @OnlyIfAdditive
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        ids: Any = None,
        times: Any = None,
        new_labels: str | None = None,
    ) -> Self:
        """Add rows. The result is that of one `fit` on all rows so far.

        New classes and tags may come at any time; positions in `classes_` then move. The weights are estimated on first
        use, so many calls in a row cost only their counting. For a model in service, use `update`.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        y : classes, lists of tags or a 0/1 matrix, as in `fit`
        classes : array, optional
            Adds classes that have no rows yet, or names the columns of a 0/1 matrix.
        sample_weight : array of shape (n_rows,), optional
        ids, times : optional
            As in `update`.
        new_labels : {"absent_before", "from_now", "auto"}, optional
            As in `update`. The default acts as "absent_before", and warns if a model that has been used gets many
            rows of a new tag at once.

        Returns
        -------
        self
        """
        with self._turn():
            self._state = self._extended(self._state, Given(X, y, sample_weight, classes, ids, times), new_labels)
        return self

    @OnlyIfAdditive
    def update(
        self, X: Any, y: Any, sample_weight: Any = None, *, ids: Any = None, times: Any = None, new_labels: str = "auto"
    ) -> Self:
        """Score a labelled batch, and then learn it. `last_update_` says what was found.

        It warns if the new rows show that `min_precision` was not kept. Other threads go on scoring with the old
        weights until the new ones are ready.

        Parameters
        ----------
        X : the rows, as in `fit`
        y : classes, lists of tags or a 0/1 matrix, as in `fit`
        sample_weight : array of shape (n_rows,), optional
        ids : strings or integers, one for each row
            Needed if the model's rows have ids. A row replaces the one with its id, unless its time is older.
        times : dates, timestamps or numbers, one for each row
            Needed if the model's rows have times.
        new_labels : {"auto", "absent_before", "from_now"}, default "auto"
            What the earlier rows say of the tags that had no rows so far. "absent_before": that they lack them.
            "from_now", for `BinaryRelevance`: nothing, as they were never checked for them. "auto" decides for each
            tag, and also serves a tag that comes as examples alone.

        Returns
        -------
        self
        """
        with self.updating(new_labels) as batches:
            batches.add(X, y, sample_weight, ids=ids, times=times)
        return self

    @OnlyIfAdditive
    @contextmanager
    def updating(self, new_labels: str = "auto") -> Iterator[Update]:
        """Make one `update` of many batches.

        Use it as `with model.updating() as batches:`, and call `batches.add(X, y, ids=..., times=...)` for each. The
        model takes them in at the end of the block, unless that ends with an error. Change the model in no other way
        inside the block.

        Parameters
        ----------
        new_labels : as in `update`
        """
        check_choice("new_labels", new_labels, NEW_LABELS)
        with self._turn():
            known = self._state
            update = Update(known, self._counted, self._workers(), is_measured=True)
            try:
                yield update
            finally:
                update.is_open = False
            if self._state is not known:
                raise ValueError(
                    "the model was changed inside `updating`, so its batches are not learned: add them again"
                )
            state = update.result(new_labels)
            if known and state:
                state.get_parameters(self._workers())
            update.warn()
            self._state = state

    @property
    def last_update_(self) -> dict[str, Any]:
        """What the last `update` found.

        `added`, `replaced` and `unchanged` count its rows. `conflicting` counts those without ids whose features the
        model held under other labels. `new_labels` says how each new label was started. `precision` and `recall` are
        those of the model before the update, on the rows that were new to it.
        """
        report = self.state_.last_update
        if report is None:
            raise AttributeError(f"this {type(self).__name__} has no last_update_: update sets it")
        return deepcopy(report)

    @OnlyIfAdditive
    def forget(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        ids: Any = None,
        times: Any = None,
        approximate: bool = False,
    ) -> Self:
        """Take out rows that were learned. The result is that of one `fit` on the other rows.

        If the model's rows have ids, give only `ids`. An id that is not held is passed over, with a warning.

        Otherwise give the rows as they were learned. A class, tag or category is removed with its last row.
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
        ids : strings or integers, optional
        times : optional
            The times of the rows X. Without them, the oldest copy of each row goes.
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
            if ids is not None or state.has_ids:
                self._state = _without_ids(state, Given(X, y, sample_weight, None, ids, times), workers)
                return self
            if X is None:
                raise ValueError("forget needs the rows X and y, or ids")
            _, batch = self._read(Given(X, y, sample_weight, times=times), state)
            if batch is not None:
                if times is not None and batch.time_kind != state.time_kind:
                    raise ValueError(
                        f"these times are {batch.time_kind}, but the model has {state.time_kind or 'none'}"
                    )
                state, batch = matched_for_forgetting(state, batch, workers)
                if times is None:
                    batch = with_present_times(batch, state.summary(), workers)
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

    def _read(self, given: Given, known: State | None) -> tuple[State, Batch | None]:
        """Check the arguments and the training rows. Return a blank state for them, and the rows if there are any."""
        self.check_params()
        blank = state = self._blank_state(given.X, known)
        if known is not None:
            change = first_difference(known.counting_params(), blank.counting_params())
            if change:
                raise ValueError(f"the batches would be counted differently: {change}")
            state = replace(blank, columns=known.columns, target=known.target)
        fixed = blank.learner.known_classes()
        workers = self._workers()
        encoder = self._encoder(blank, workers)
        return blank, read_batch(given if fixed is None else given._replace(classes=fixed), encoder, state, workers)

    def _counted(self, given: Given, known: State | None) -> tuple[State, Batch] | None:
        """Return the state of these rows alone, and the rows; None if there are none."""
        blank, batch = self._read(given, known)
        if batch is None:
            return None
        learner = blank.learner
        if batch.ids is not None and (reason := learner.counting.why_not_additive(batch.columns)):
            raise NotAdditiveError(f"ids would do nothing: this {type(self).__name__} replaces no rows, as {reason}")
        if known is None:
            learner.check_data(batch.columns, batch.target)
        workers = self._workers()
        return blank.of_batch(batch, learner.counting.count(batch, workers), workers), batch

    def _extended(self, known: State | None, given: Given, new_labels: str | None) -> State | None:
        """Return the state of the known rows and these."""
        check_choice("new_labels", new_labels, (*NEW_LABELS, None))
        update = Update(known, self._counted, self._workers(), is_measured=False)
        return update.add(**given._asdict()).result(new_labels)


def _without_ids(state: State, given: Given, workers: Workers) -> State:
    state.summary()  # which refuses a model that was saved without its rows
    if not state.has_ids:
        raise ValueError("the model's rows have no ids: give forget the rows X and y, or fit it anew with ids")
    if given.ids is None or any(part is not None for part in given._replace(ids=None)):
        raise ValueError("the model's rows have ids: give forget only those, as ids=")
    ids = read_ids(given.ids, None)
    state, unknown = without_ids(state, ids, workers)
    if len(unknown):
        some = ", ".join(map(ids.shown, unknown[:5])) + ", ..." * (len(unknown) > 5)
        warnings.warn(f"{len(unknown):,} of the {len(ids):,} ids to forget were not held: {some}", stacklevel=3)
    return state


def check_decay(factor: Any) -> None:
    if isinstance(factor, bool) or not (isinstance(factor, Real) and 0 < float(factor) <= 1):
        raise ValueError(f"the factor of decay must be a number above 0 and at most 1, not {factor!r}")
