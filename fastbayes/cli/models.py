"""Build the model that `--model` and `--set` describe."""

import ast
import re
from typing import Any

from sklearn.base import BaseEstimator

from fastbayes._base.model import Model
from fastbayes._persistence.model_file import estimator_classes
from fastbayes.decision import BayesDecision
from fastbayes.multilabel.base import MultiLabelClassifier
from fastbayes.multilabel.binary_relevance import BinaryRelevance
from fastbayes.text.classifier import TextClassifier

_OF_TEXTS = "n_features", "ngrams", "subwords", "tokens", "fold_accents", "ignore", "join_fields", "own_names"
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def build_model(name: str, settings: list[tuple[str, str]], *, one_target: bool, of_texts: bool) -> Model:
    """For texts, the model is put behind a hasher."""
    is_for_texts = isinstance(_named(name), TextClassifier)
    of_tagger = {key: _value(text) for key, text in settings if key in _OF_TEXTS}
    if isinstance(of_tagger.get("ignore"), str):
        of_tagger["ignore"] = of_tagger["ignore"].split(",")
    if (of_tagger or is_for_texts) and not of_texts:
        raise ValueError(f"{next(iter(of_tagger), name)} is for texts, whose column --text names")
    others = [setting for setting in settings if setting[0] not in of_tagger]
    model = _classifier(BinaryRelevance() if is_for_texts else _named(name), others, one_target=one_target)
    model = TextClassifier(model, n_jobs=model.n_jobs, **of_tagger) if of_texts else model
    model.check_params()
    return model


def target_type_of(model: Model) -> str:
    """Return the kind of target that a model from `build_model` takes."""
    return getattr(model.estimator if isinstance(model, TextClassifier) else model, "target_type", "single")


def _classifier(model: Model, settings: list[tuple[str, str]], *, one_target: bool) -> Model:
    for key, text in sorted(setting for setting in settings if setting[0].endswith("estimator")):
        model.set_params(**{_full_name(model, key): _named(text)})
    values = [(key, _value(text)) for key, text in settings if not key.endswith("estimator")]
    if isinstance(model, BayesDecision) and model.estimator is None:
        raise ValueError("BayesDecision needs a classifier to decide on, such as --set estimator=MixedNB")
    wants_wrapper = any(key not in model.get_params() and key in BinaryRelevance().get_params() for key, _ in values)
    if not isinstance(model, MultiLabelClassifier | BayesDecision) and (wants_wrapper or not one_target):
        model = BinaryRelevance(model)
    for key, value in values:
        model.set_params(**{_full_name(model, key): value})
    return model


def _full_name(model: Model, key: str) -> str:
    """Find an argument in the model, or else in the nearest estimator inside it."""
    inner = model
    prefix = ""
    while True:
        if key in inner.get_params(deep=False):
            return prefix + key
        if not hasattr(inner, "estimator"):
            names = sorted({name.rpartition("__")[2] for name in model.get_params()})
            known = f"it has {', '.join(names)}; and for texts {', '.join(_OF_TEXTS)}"
            raise ValueError(f"--set {key}: the model has no such argument; {known}")
        if inner.estimator is None and hasattr(inner, "default_estimator"):
            inner.estimator = inner.default_estimator()  # the default one, made explicit so that it can be set
        inner = inner.estimator or BaseEstimator()
        prefix = prefix + "estimator__"
        key = key.removeprefix("estimator__")


def _named(name: str) -> Model:
    def plain(text: str) -> str:
        return re.sub(r"[-_]|nb$", "", text.lower())

    classes = estimator_classes()
    for known, kind in classes.items():
        if plain(known) == plain(name):
            return kind(None) if kind is BayesDecision else kind()
    raise ValueError(f"there is no model {name!r}; choose from {', '.join(sorted(classes))}")


def _value(text: str) -> Any:
    """Read a Python literal; anything else is a string."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return _WORDS.get(text.lower(), text)
