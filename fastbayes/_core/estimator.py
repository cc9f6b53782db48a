"""The base of every classifier that learns by counting: count, estimate, score."""

from abc import ABCMeta, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any, Self, TypeVar

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError

from .._kernels.layout import Array, Rows
from .checks import check_weights
from .columns import Columns, numeric_features
from .counts import Counts
from .explaining import explain
from .labels import encode_labels
from .rows import to_csr
from .sample import Sample
from .settings import check_number, first_difference, settings_of
from .state import Estimate, State, Tally
from .target import Target
from .threads import Workers


class CountingClassifier(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """A classifier whose statistics are sums over rows. It owns training; a model supplies the abstract steps."""

    n_jobs: int | None
    verbose: bool | int
    _state: State | None = None

    @abstractmethod
    def _check_settings(self) -> None:
        """Refuse arguments that are wrong whatever the data."""

    @abstractmethod
    def _target_type(self) -> str:
        """Return the kind of target that the first batch is read as."""

    @abstractmethod
    def _encode(self, X: Any, workers: Workers) -> Rows:
        """Check a matrix, and return the values that are counted and scored."""

    @abstractmethod
    def _counting_settings(self) -> dict[str, Any]:
        """Return the settings that the counts depend on, which must not change between batches."""

    @abstractmethod
    def _needs_sample(self) -> bool:
        """Return whether estimating needs some training rows beside the sums."""

    @abstractmethod
    def _estimate(self, tally: Tally, workers: Workers) -> Estimate:
        """Turn the sums into tables."""

    def _check_not_outgrown(self, target: Target) -> None:
        """Refuse, before a batch is taken in, settings made for fewer classes or labels."""

    def _all_settings(self) -> dict[str, Any]:
        return {"the class": type(self).__name__, **settings_of(self)}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from scratch.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        y : the class of each row, or for a multi-label model its tags or its row of a 0/1 matrix
        sample_weight : array of shape (n_rows,), optional
            A weight scales the row's counts.
        """
        state = self._counted(X, y, sample_weight, None, None)
        if state is None:
            raise ValueError(f"{type(self).__name__} cannot be fitted on 0 rows")
        state.estimated(self._workers())
        self._state = state
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows. The result is that of one `fit` on all rows so far.

        New classes and tags may come at any time; positions in `classes_` then move. `classes` is optional: it adds
        classes that have no rows yet, or names the columns of a 0/1 matrix. Tables are rebuilt on first use, so
        many calls in a row cost only their counting.
        """
        known = self._state
        batch = self._counted(X, y, sample_weight, classes, known)
        state = known.extended(batch) if known and batch else known or batch
        if state is not None:
            self._check_not_outgrown(state.target)
        self._state = state
        return self

    def predict(self, X: Any) -> Any:
        """Return each row's class; for a multi-label target, a 0/1 matrix, which is sparse unless Y was dense."""
        state, estimate, rows, workers = self._prepared(X)
        return state.target.decoded(estimate.decide(rows, workers))

    def predict_top_k(self, X: Any, k: int = 5) -> tuple[Array, Array]:
        """Return each row's best labels or classes, without building a rows x labels array.

        Returns
        -------
        positions : integer array of shape (n_rows, min(k, n_labels))
            Positions in `classes_`, best first. They are ranked by log-odds; ties go to the lower position.
        probabilities : array of the same shape
        """
        check_number("k", k, 1, whole=True)
        state, estimate, rows, workers = self._prepared(X)
        self._refuse_multidimensional(state, "predict_top_k")
        return estimate.scorer.top_k(rows, int(k), workers)

    def explain(self, X: Any, label: Any) -> tuple[Any, Array]:
        """Split the log-odds of one label or class among the features of each row.

        Under calibration the shares are those of the evidence, rescaled. A class is compared with each row's
        strongest other class.

        Parameters
        ----------
        X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        label : a value of `classes_`; for a multi-dimensional target, (column, class)

        Returns
        -------
        shares : `csr_array` if X is sparse, else an array, of shape (n_rows, n_features)
        remainder : array of shape (n_rows,)
            The prior, absent features and other labels. With a row's shares, it sums to the log-odds.
        """
        state, estimate, rows, workers = self._prepared(X)
        shares, remainder = explain(estimate.scorer, rows, state.target.column_of(label), workers)
        matrix = to_csr(rows._replace(values=shares))
        return matrix.copy() if sp.issparse(X) else matrix.toarray(), remainder

    @property
    def classes_(self) -> Any:
        """The classes or labels; for a multi-dimensional target, a list with an array for each dimension."""
        target = self._fitted().target
        return list(target.classes) if target.kind == "multidimensional" else target.classes[0]

    @property
    def n_features_in_(self) -> int:
        return self._fitted().columns.count

    @property
    def feature_names_in_(self) -> Array:
        if (names := self._fitted().columns.names) is None or not isinstance(names[0], str):
            raise AttributeError("feature_names_in_ exists only after fitting on named columns")
        return names

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def _fitted(self) -> State:
        if self._state is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first")
        return self._state

    def _workers(self) -> Workers:
        return Workers(self.n_jobs, self.verbose)

    def _counted(self, X: Any, y: Any, sample_weight: Any, classes: Any, known: State | None) -> State | None:
        """Return the state of one batch alone, or None if it has no rows."""
        self._check_settings()
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        if known and (change := first_difference(known.settings._counting_settings(), self._counting_settings())):
            raise ValueError(f"the batches would be counted differently: {change}")
        workers = self._workers()
        X, columns = numeric_features(X, known.columns if known else None, type(self).__name__)
        if X.shape[0] == 0 and np.shape(y)[:1] == (0,):
            return None
        rows = self._encode(X, workers)
        kind = self._target_type()
        target, labels = encode_labels(y, known.target.kind if known and kind == "auto" else kind, classes)
        if labels.height != rows.height:
            raise ValueError(f"X has {rows.height} rows, but y has {labels.height}")
        weights = check_weights(sample_weight, rows.height)
        sample = Sample.of(rows, labels, weights, target, workers) if self._needs_sample() else None
        return State(clone(self), columns, target, (Tally(target, Counts.of(rows, labels, weights, workers), sample),))

    def _prepared(self, X: Any) -> tuple[State, Estimate, Rows, Workers]:
        """Return what scoring X needs. The state is read once, so another thread may train meanwhile."""
        state, workers = self._fitted(), self._workers()
        X, _ = numeric_features(X, state.columns, type(self).__name__)
        return state, state.estimated(workers), state.settings._encode(X, workers), workers

    def _decided(self, X: Any, *, with_probabilities: bool = False) -> Rows:
        """Return the columns that are predicted in each row, with their probabilities or with ones."""
        _, estimate, rows, workers = self._prepared(X)
        return estimate.decide(rows, workers, with_probabilities=with_probabilities)

    @staticmethod
    def _refuse_multidimensional(state: State, method: str) -> None:
        if state.target.kind == "multidimensional":
            raise ValueError(f"{method} has no meaning for a multi-dimensional target: use predict or predict_proba")

    def _state_for_saving(self, *, trainable: bool) -> State:
        return self._fitted().for_saving(self._workers(), trainable=trainable)

    def _restore(self, state: State) -> None:
        if not isinstance(state, State) or type(state.settings) is not type(self):
            raise ValueError("wrong state for its estimator")
        self._state = state

    def _remember_reading(self, columns: Columns, reading: dict[str, Any]) -> None:
        """Keep how the training files were read, so that later files are read in the same way."""
        self._state = replace(self._fitted(), columns=columns, reading=reading)


Model = TypeVar("Model", bound=CountingClassifier)


def merge(models: Iterable[Model]) -> Model:
    """Return the model that one `fit` on all the models' rows would give. The models are left as they are.

    They must have the same class, settings and features; their classes or tags may differ.
    """
    models = list(models)
    for position, model in enumerate(models):
        if not isinstance(model, CountingClassifier):
            raise ValueError(f"model {position} is a {type(model).__name__}, which cannot be merged")
    # A model that has seen only empty batches holds None, and adds nothing.
    states = [model._fitted() for model in models if vars(model).get("_state", "unfitted") is not None]
    if not states:
        raise ValueError("merge needs at least one model that has seen rows")
    for state in states[1:]:
        if difference := first_difference(states[0].settings._all_settings(), state.settings._all_settings()):
            raise ValueError(f"models with different settings cannot be merged: {difference}")
    merged = clone(states[0].settings).set_params(n_jobs=models[0].n_jobs, verbose=models[0].verbose)
    merged._state = reduce(State.extended, states)
    merged._check_not_outgrown(merged._state.target)
    return merged
