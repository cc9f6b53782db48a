"""An estimator's arguments, as they were when it was trained."""

from functools import cached_property
from typing import Any, Self

from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags

from fastbayes._base.learner import Learner
from fastbayes._support.params import params_of
from fastbayes._support.records import Record, record, require


@record("Settings")
class Settings(Record):
    """A class and its arguments. An argument that is one of this package's estimators is held as `Settings` too."""

    kind: type
    arguments: dict[str, Any]

    @classmethod
    def of(cls, estimator: BaseEstimator) -> Self:
        def held(value: object) -> object:
            return cls.of(value) if hasattr(type(value), "_learner") else clone(value, safe=False)

        return cls(type(estimator), {name: held(value) for name, value in estimator.get_params(deep=False).items()})

    def estimator(self) -> Any:
        """Return a new, unfitted estimator."""

        def given(value: object) -> object:
            return value.estimator() if isinstance(value, Settings) else clone(value, safe=False)

        return self.kind(**{name: given(value) for name, value in self.arguments.items()})

    @cached_property
    def learner(self) -> Learner:
        return self.estimator()._learner()

    def params(self) -> dict[str, object]:
        """Return the arguments that decide the results, followed by those of a multi-label model's base."""
        model = self.estimator()
        if not get_tags(model).classifier_tags.multi_label:
            return params_of(model)
        base = base_of(model)
        return params_of(model) | params_of(base) | {"estimator": type(base).__name__}

    def check(self) -> None:
        require(isinstance(self.kind, type) and isinstance(self.arguments, dict), "settings")
        self.learner.check()


def base_of(model: Any) -> Any:
    """Return the estimator inside a model."""
    return model.default_estimator() if model.estimator is None else model.estimator
