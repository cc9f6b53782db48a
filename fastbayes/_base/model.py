"""The base of every estimator that can be saved and merged. It holds the state that training leaves."""

import os
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import replace
from functools import reduce
from threading import RLock
from types import MethodType
from typing import Any, Self, TypeVar

from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError

from fastbayes._base.label_names import with_merged_names
from fastbayes._base.learner import Learner
from fastbayes._base.matching import matched_states, with_matched_categories
from fastbayes._base.replacing import with_one_row_an_id
from fastbayes._base.state import State
from fastbayes._inputs.fields import fields_beside_texts
from fastbayes._kernels.support.types import Array
from fastbayes._support.errors import RowError, list_first
from fastbayes._support.migrations.steps import FORMAT_VERSION, migrated_attributes
from fastbayes._support.params import check_flag, first_difference, params_of
from fastbayes._support.stored_names import built
from fastbayes._support.threads import Workers


class NotAdditiveError(ValueError, AttributeError):
    """A method needs batches that add up.

    This is also an AttributeError, so that `hasattr` tells what a model can do.
    """


class OnlyIfAdditive:
    """Hides a method from the models whose batches do not add up."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self.method = method

    def __get__(self, model: "Model | None", owner: type) -> Callable[..., Any]:
        if model is None:
            return self.method
        require_additive(model, self.method.__name__)
        return MethodType(self.method, model)


class Model(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """Holds one `State`, which training replaces whole."""

    n_jobs: int | None
    verbose: bool | int
    _state: State | None = None

    @abstractmethod
    def _learner(self) -> Learner:
        """Return the learner that the arguments describe. Its `check` refuses wrong ones."""

    def check_params(self) -> None:
        """Raise `ValueError` for arguments that are wrong whatever the data. Training does so too."""
        self._learner().check()
        trainable = getattr(self, "trainable", False)
        check_flag("trainable", trainable)
        if trainable:
            require_additive(self, "counts for trainable=True to keep")

    def set_params(self, **params: Any) -> Self:
        """Set arguments, as in scikit-learn. One of an `estimator` that is None is set in the default estimator.

        Parameters
        ----------
        **params : arguments by name, such as `estimator__alpha=0.5`

        Returns
        -------
        self
        """
        is_nested = any(name.startswith("estimator__") for name in params)
        if is_nested and hasattr(self, "default_estimator") and params.get("estimator", self.estimator) is None:
            params["estimator"] = self.default_estimator()
        return super().set_params(**params)

    def why_not_additive(self) -> str | None:
        """Say why this model has no `partial_fit`, `forget` and `merge`; None if it has them."""
        return self._learner().counting.why_not_additive(self._state.columns if self._state else None)

    @property
    def state_(self) -> State:
        """All that the model has learned, as one read-only value. Its fields may change between releases."""
        state = self._state
        if state is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first")
        return state

    @property
    def classes_(self) -> Array | list[Array]:
        """The classes or labels; for a multi-dimensional target, a list with an array for each dimension."""
        target = self.state_.target
        return list(target.classes) if target.kind == "multidimensional" else target.classes[0]

    def __getstate__(self) -> dict[str, object]:
        """Leave the training rows out, unless the model is trainable or is in the middle of its training."""
        state = self._state
        if state is None or not any(summary.sample for summary in state.summaries):
            return self._attributes()
        if state.is_checkpoint or is_trainable(self):
            return self._attributes() | {"_state": replace(state, was_stored_whole=True)}
        return self._attributes() | {"_state": state.for_saving(self._workers(), trainable=False)}

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__setstate__(self._attributes())
        return twin

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__setstate__(deepcopy(self._attributes(), memo))
        return twin

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        super().__setstate__(migrated_attributes(type(self), attributes, built))

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def _attributes(self) -> dict[str, Any]:
        """Return all that a copy needs."""
        attributes = super().__getstate__() | {"_format": FORMAT_VERSION}
        attributes.pop("_locks", None)
        return attributes | ({"_state": self._state} if self._state else {})

    def _turn(self) -> RLock:
        """Return the lock of the threads that change the model. Threads that only score take none."""
        # One lock for each process: a forked child must not wait for a thread that it does not have.
        return self.__dict__.setdefault("_locks", {}).setdefault(os.getpid(), RLock())

    def _workers(self) -> Workers:
        return Workers(self.n_jobs, self.verbose)

    def _with_state(self, state: State) -> Self:
        """Return a model like this one, with another state."""
        model = clone(self).set_params(**params_of(state.settings.estimator()))
        model._state = state
        return model

    def _restore(self, state: object) -> None:
        if not isinstance(state, State) or state.settings.kind is not type(self):
            raise ValueError("wrong state for its estimator")
        self._state = state


def require_additive(model: Model, wanted: str) -> None:
    reason = model.why_not_additive()
    if reason:
        raise NotAdditiveError(f"this {type(model).__name__} has no {wanted}, as {reason}: fit it on all rows at once")


def is_trainable(model: Any) -> bool:
    """Return whether files and pickles hold what further training needs."""
    return _is_made_trainable(model) or (model._state is not None and model._state.is_trainable)


def _is_made_trainable(model: Any) -> bool:
    inner = getattr(model, "estimator", None)
    return bool(getattr(model, "trainable", False) or (isinstance(inner, Model) and is_trainable(inner)))


def trained_params(model: Model) -> dict[str, Any]:
    """Return the class and the arguments, as they were when the model was last trained."""
    state = model.state_
    inner = state.settings.kind
    if type(model) is inner or state.hashing is None:
        return {"the class": inner.__name__, **state.settings.params()}
    return {
        "the class": f"TextClassifier({inner.__name__})",
        **state.settings.params(),
        **state.hashing.fields(),
    }


AnyModel = TypeVar("AnyModel", bound=Model)


def merge(models: Iterable[AnyModel]) -> AnyModel:
    """Return the model that one `fit` on all the models' rows would give. The models are left as they are.

    Parameters
    ----------
    models : iterable of fitted estimators
        They must have the same class, settings and features. Their classes, tags and categories may differ.
        Rows that share an id are settled as in one `fit`.

    Returns
    -------
    model : a new estimator of the same class
    """
    models = list(models)
    for position, model in enumerate(models):
        if not isinstance(model, Model):
            raise ValueError(f"model {position} is a {type(model).__name__}, which cannot be merged")
    # A model that has seen only empty batches holds None, and adds nothing.
    models = [model for model in models if vars(model).get("_state", "unfitted") is not None]
    states = [model.state_ for model in models]
    if not states:
        raise ValueError("merge needs at least one model that has seen rows")
    for model in models:
        require_additive(model, "merge")
        difference = model is not models[0] and first_difference(trained_params(models[0]), trained_params(model))
        if difference:
            raise ValueError(f"models with different settings cannot be merged: {difference}")
    _refuse_plain_texts_beside_records(states)
    states = with_matched_categories(matched_states(states, models[0]._workers()), models[0]._workers())
    try:
        state = reduce(State.extended, states)
        state.learner.check_data(state.columns, state.target)
        state = with_merged_names(state, (part.label_names for part in states), models[0]._workers())
        state = with_one_row_an_id(state, models[0]._workers())
    except RowError as error:  # the rows of a merge have no numbers
        raise ValueError(f"the models cannot be merged, for their {error.argument}: {error.cause}") from None
    model = models[0]._with_state(replace(state, is_checkpoint=True, last_update=None))
    if hasattr(model, "trainable"):
        model.set_params(trainable=any(map(_is_made_trainable, models)))
    return model


def _refuse_plain_texts_beside_records(states: list[State]) -> None:
    """Plain texts cannot stand for fields that are no texts, and under an id they would replace a whole record."""
    has_plain_texts = not all(state.schema.text for state in states)
    for state in states:
        if has_plain_texts and state.roles and (state.has_ids or fields_beside_texts(state.roles)):
            cause = f"one model was fitted on the columns {list_first(state.roles, 10)}, and another on plain texts"
            raise ValueError(f"{cause}: fit both on those columns")
