"""The base of every estimator that can be saved and merged. It holds the state that training leaves."""

import inspect
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from types import MethodType
from typing import Any, Self, TypeVar

from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError

from fastbayes._base.state import State
from fastbayes._inputs.schema import Schema
from fastbayes._kernels.support.types import Array
from fastbayes._support.params import first_difference, params_of
from fastbayes._support.records import FORMAT_VERSION, Record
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
        model._require_additive(self.method.__name__)
        return MethodType(self.method, model)


class Model(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """Holds one `State`, which training replaces whole."""

    n_jobs: int | None
    verbose: bool | int
    _state: State | None = None

    @abstractmethod
    def _check_params(self) -> None:
        """Refuse arguments that are wrong whatever the data."""

    @abstractmethod
    def _why_not_additive(self) -> str | None:
        """Say why batches would not give the model of one `fit`, if so."""

    @property
    def classes_(self) -> Array | list[Array]:
        """The classes or labels; for a multi-dimensional target, a list with an array for each dimension."""
        target = self._fitted_state().target
        return list(target.classes) if target.kind == "multidimensional" else target.classes[0]

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"_format": FORMAT_VERSION}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        attributes = dict(attributes)
        if attributes.pop("_format", 1) == 1:
            attributes = _migrated(type(self), attributes)
        super().__setstate__(attributes)

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def _fitted_state(self) -> State:
        if self._state is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first")
        return self._state

    def _workers(self) -> Workers:
        return Workers(self.n_jobs, self.verbose)

    def _require_additive(self, call: str) -> None:
        reason = self._why_not_additive()
        if reason:
            raise NotAdditiveError(f"this {type(self).__name__} has no {call}, as {reason}: fit it on all rows at once")

    def _all_params(self) -> dict[str, object]:
        return {"the class": type(self).__name__, **params_of(self)}

    def _trained_params(self) -> dict[str, object]:
        """Return the settings as they were when the model was last trained."""
        return self._fitted_state().estimator._all_params()

    def _with_state(self, state: State) -> Self:
        """Return a model like this one, with another state."""
        model = clone(state.estimator).set_params(n_jobs=self.n_jobs, verbose=self.verbose)
        model._state = state
        return model

    def _merged(self, models: Sequence[Self], state: State) -> Self:
        """Return the model of these models' joined state."""
        return self._with_state(state)

    def _state_for_saving(self, *, trainable: bool) -> Record:
        state = self._fitted_state()
        if trainable:
            self._require_additive("counts for trainable=True (--trainable) to keep")
        return state.for_saving(self._workers(), trainable=trainable)

    def _restore(self, state: object) -> None:
        if not isinstance(state, State) or type(state.estimator) is not type(self):
            raise ValueError("wrong state for its estimator")
        self._state = state

    def _remember_schema(self, names: Array | None, schema: Schema) -> None:
        """Keep how the training files were read, so that later files are read in the same way."""
        state = self._fitted_state()
        self._state = replace(state, columns=replace(state.columns, names=names), schema=schema)


def _migrated(kind: type, attributes: dict[str, Any]) -> dict[str, Any]:
    """Give a pickle of format 1 the arguments that it lacks. If it had not yet estimated, do so as it would have."""
    ours = next(base for base in kind.__mro__ if base.__module__.startswith("fastbayes."))  # users may subclass
    defaults = {name: parameter.default for name, parameter in inspect.signature(ours).parameters.items()}
    state = attributes.get("_state")
    if state is not None and state.parameters is None and state.estimator._as_in_format_1() is not state.estimator:
        with suppress(ValueError):  # such as for rows without weight, which the first use will say again
            attributes["_state"] = state.estimated_as_in_format_1(Workers(attributes["n_jobs"]))
    return defaults | attributes


AnyModel = TypeVar("AnyModel", bound=Model)


def merge(models: Iterable[AnyModel]) -> AnyModel:
    """Return the model that one `fit` on all the models' rows would give. The models are left as they are.

    Parameters
    ----------
    models : iterable of fitted estimators
        They must have the same class, settings and features. Their classes, tags and categories may differ.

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
    states = [model._fitted_state() for model in models]
    if not states:
        raise ValueError("merge needs at least one model that has seen rows")
    for model in models:
        model._require_additive("merge")
        difference = model is not models[0] and first_difference(models[0]._trained_params(), model._trained_params())
        if difference:
            raise ValueError(f"models with different settings cannot be merged: {difference}")
    state = reduce(State.extended, states)
    state.estimator._check_params_match_data(state.columns, state.target)
    return models[0]._merged(models, state)
