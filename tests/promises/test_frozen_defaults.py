"""A later change of a default does not change a stored model."""

import inspect
import json
import pickle

import numpy as np
import pytest
from sklearn.base import clone

import fastbayes as fb
from fastbayes._persistence.model_file import estimator_classes
from fastbayes._support.migrations import steps
from fastbayes._support.migrations.format_2 import DEFAULT_ESTIMATORS
from tests.promises.models import FOLDER, MODELS, default_estimators, outputs_of, unpickled

STORED = sorted([*FOLDER.glob("format-*/*.fbm"), *FOLDER.glob("format-*/pickles/*.gz")])
TODAYS = FOLDER / f"format-{steps.FORMAT_VERSION}"
MIGRATED = [path for path in STORED if not path.is_relative_to(TODAYS)]


def opened(path):
    return fb.load(path) if path.suffix == ".fbm" else unpickled(path)


def name_of(path):
    return str(path.relative_to(FOLDER))


def change_default(monkeypatch, kind, **defaults):
    for name, value in defaults.items():
        monkeypatch.setitem(kind.__init__.__kwdefaults__, name, value)
        monkeypatch.setattr(kind, name, value)


def updated_outputs(path):
    _, X, y = MODELS[path.stem]
    model = opened(path)
    before = outputs_of(model, X)
    model = pickle.loads(pickle.dumps(model))
    if hasattr(model, "partial_fit"):
        model = fb.merge([model.partial_fit(X[:6], y[:6]), opened(path)])
    return before, outputs_of(model, X)


@pytest.mark.parametrize(
    "path",
    [path for path in MIGRATED if path.stem in ("default", "info-weighted", "circular", "text", "local")],
    ids=name_of,
)
def test_it_learns_as_before_when_defaults_have_changed(path, monkeypatch):
    blank, X, y = MODELS[path.stem]
    expected = updated_outputs(path)
    new_before = outputs_of(clone(blank).fit(X, y), X)
    change_default(monkeypatch, fb.InfoWeightedNB, alpha=9.0, refine=True, labels_per_feature=1)
    change_default(monkeypatch, fb.GaussianNB, var_smoothing=0.5)
    change_default(monkeypatch, fb.BinaryRelevance, min_precision=0.99)
    change_default(monkeypatch, fb.TextClassifier, tokens="all", subwords=3, fold_accents=True)
    assert updated_outputs(path) == expected
    with pytest.warns() if path.stem in ("default", "text") else np.errstate():  # the promise cannot be kept
        assert outputs_of(type(blank)().fit(X, y), X) != new_before


def test_it_keeps_its_estimator_when_the_default_one_has_changed(monkeypatch):
    path = FOLDER / "format-2" / "default.fbm"
    expected = updated_outputs(path)
    monkeypatch.setattr(fb.BinaryRelevance, "default_estimator", fb.MultinomialNB)
    assert updated_outputs(path) == expected


def test_a_released_format_keeps_its_defaults():
    """To change one, start the migration from that format, and freeze the old default in it."""
    assert not TODAYS.exists() or json.loads((TODAYS / "defaults.json").read_text()) == default_estimators()


def test_every_default_estimator_is_frozen():
    assert set(DEFAULT_ESTIMATORS) == {
        name for name, kind in estimator_classes().items() if hasattr(kind, "default_estimator")
    }


@pytest.mark.parametrize("path", STORED, ids=name_of)
def test_no_argument_is_left_to_todays_default(path, monkeypatch):
    """This fails when an estimator gains an argument that no migration gives a value."""
    migrated = steps.migrated_arguments
    lacking = []

    def watched(kind, arguments, version):
        arguments = migrated(kind, arguments, version)
        lacking.extend(inspect.signature(kind).parameters.keys() - {"n_jobs", "verbose", *arguments})
        lacking.append(None)
        return arguments

    monkeypatch.setattr(steps, "migrated_arguments", watched)
    monkeypatch.setattr("fastbayes._persistence.model_file.migrated_arguments", watched)
    model = opened(path)
    assert set(lacking) == ({None} if path.stem != "selector" else set())
    assert vars(model).keys() >= model.get_params(deep=False).keys()


def test_a_pickle_of_a_later_format_is_refused():
    model = object.__new__(fb.MultinomialNB)
    with pytest.raises(ValueError, match="upgrade fastbayes"):
        model.__setstate__(fb.MultinomialNB().__getstate__() | {"_format": 99})
