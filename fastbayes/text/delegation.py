"""Give a `TextClassifier` the methods of the model inside it."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastbayes.text.classifier import TextClassifier


class OnTexts:
    """The method of the same name of the model inside, taking texts. It exists where the model has it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, outer: "TextClassifier | None", owner: type) -> Callable[..., Any]:
        def method(X: Any, *arguments: Any, **keywords: Any) -> Any:
            assert outer is not None
            return outer._on_texts(self.name, X, *arguments, **keywords)

        if outer is None:
            method.__doc__ = f"Hash the texts X, and call the model's `{self.name}`, if it has one."
            return method
        return wraps(getattr(outer._inner(), self.name))(method)
