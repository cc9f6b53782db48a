"""Give a `TextClassifier` the methods that only some models have."""

from collections.abc import Callable
from types import MethodType
from typing import Any

from fastbayes._support.public_names import package_class


def borrowed(tagger: Any, name: str) -> Callable[..., Any]:
    """Bind a method of the model's class to the tagger, whose encoder takes texts.

    A user's subclass is passed over: its methods expect an instance of their own class, and counts.
    """
    return MethodType(getattr(package_class(tagger._model_class()), name), tagger)


class Borrowed:
    """The model's method of the same name. The tagger has it where its model has."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, tagger: Any, owner: type) -> Callable[..., Any]:
        def method(self: Any, X: Any, *arguments: Any, **keywords: Any) -> Any:
            return borrowed(self, name)(X, *arguments, **keywords)

        name = self.name
        method.__doc__ = f"The model's `{name}`, if it has one, of the texts X."
        return method if tagger is None else borrowed(tagger, name)
