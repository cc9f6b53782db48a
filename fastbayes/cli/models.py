"""Build the model that `--model` and `--set` describe."""

import ast
import re
from typing import Any

from ..io.model_file import estimator_classes
from ..multilabel.base import MultiLabelClassifier
from ..multilabel.binary_relevance import BinaryRelevance

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def build_model(name: str, settings: list[tuple[str, str]], *, one_target: bool) -> Any:
    model = _named(name)
    settings = [(key, _named(text) if key.endswith("estimator") else _value(text)) for key, text in settings]
    wants_wrapper = any(key not in model.get_params() and key in BinaryRelevance().get_params() for key, _ in settings)
    if not isinstance(model, MultiLabelClassifier) and (wants_wrapper or not one_target):
        model = BinaryRelevance(model)
    for key, value in sorted(settings, key=lambda setting: not setting[0].endswith("estimator")):
        if key not in model.get_params() and getattr(model, "estimator", ...) is None:
            model.estimator = model._base()  # the default one, made explicit so that it can be set
        known = model.get_params()
        full_name = key if key in known else f"estimator__{key}"
        if full_name not in known:
            names = sorted({name.rpartition("__")[2] for name in known})
            raise ValueError(f"--set {key}: the model has no such argument; it has {', '.join(names)}")
        model.set_params(**{full_name: value})
    model._check_settings()
    return model


def _named(name: str) -> Any:
    def plain(text: str) -> str:
        return re.sub(r"[-_]|nb$", "", text.lower())

    classes = estimator_classes()
    for known, kind in classes.items():
        if plain(known) == plain(name):
            return kind()
    raise ValueError(f"there is no model {name!r}; choose from {', '.join(sorted(classes))}")


def _value(text: str) -> Any:
    """Read a Python literal; anything else is a string."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return _WORDS.get(text.lower(), text)
