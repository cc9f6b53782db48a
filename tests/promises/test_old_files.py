"""A file or a pickle of any release opens, gives what it gave, and goes on learning."""

import json
import pickle
import pickletools

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone

import fastbayes as fb
from fastbayes._persistence.model_file import estimator_classes
from fastbayes._support.stored_names import STORED_CLASSES
from tests.promises.models import (
    FOLDER,
    HISTORIES,
    TRANSFORMERS,
    arithmetic_corpus,
    keys_of,
    outputs_of,
    recipe_of,
    trained,
    unpickled,
)

FILES = sorted(FOLDER.glob("format-*/*.fbm"))
PICKLES = sorted(FOLDER.glob("format-*/pickles/*.gz"))
# These were pickled before they were used, so they hold sums and no weights.
UNESTIMATED = [path for path in PICKLES if path.stem.startswith("streamed-")]
UNESTIMATED += [
    path for path in FOLDER.glob("format-2/pickles/*.gz") if path.stem.startswith(("decayed", "late-tag", "relabelled"))
]
PLAIN = [path for path in FILES + PICKLES if path.stem.startswith("plain-")]


def name_of(path):
    return str(path.relative_to(FOLDER))


def opened(path):
    return fb.load(path) if path in FILES else unpickled(path)


LEARNING = [path for path in FILES + PICKLES if path.stem != "known-gaussians" and hasattr(opened(path), "forget")]
LEARNING = [path for path in LEARNING if path not in PLAIN]
ADDITIVE = [path for path in LEARNING if path.stem not in ("many-rows", *HISTORIES)]


def assert_gives_what_it_gave(model, path):
    (blank, X, _), (predicted, probabilities) = recipe_of(path), json.loads(path.with_suffix(".json").read_text())
    assert (repr(model), outputs_of(model, X)[0]) == (repr(blank), predicted)
    np.testing.assert_allclose(outputs_of(model, X)[1], probabilities, atol=1e-5)


def assert_alike(model, expected, X):
    np.testing.assert_allclose(outputs_of(model, X)[1], outputs_of(expected, X)[1], atol=1e-3)


@pytest.mark.parametrize("path", UNESTIMATED, ids=name_of)
def test_a_pickle_without_an_estimate_is_estimated_as_a_new_model_is(path):
    blank, X, _ = recipe_of(path)
    assert opened(path).state_.parameters is None
    assert repr(opened(path)) == repr(blank)
    assert_alike(opened(path), trained(path.stem.removeprefix("streamed-")), X)


@pytest.mark.parametrize("path", [path for path in FILES + PICKLES if path not in UNESTIMATED], ids=name_of)
def test_it_gives_what_it_gave_also_when_stored_again(path, tmp_path):
    assert_gives_what_it_gave(opened(path), path)
    assert_gives_what_it_gave(pickle.loads(pickle.dumps(opened(path))), path)
    if path in FILES:
        assert_gives_what_it_gave(fb.load(path, verify=False), path)
    if path.stem not in TRANSFORMERS:
        fb.save(opened(path), tmp_path / "model")
        assert_gives_what_it_gave(fb.load(tmp_path / "model"), path)


@pytest.mark.filterwarnings("ignore:no threshold keeps")  # six rows are too few for a promise
@pytest.mark.parametrize("path", ADDITIVE, ids=name_of)
def test_it_is_updated_merged_and_made_to_forget_as_a_new_model_is(path):
    blank, X, y = recipe_of(path)
    with_copies = clone(blank).fit(X, y).partial_fit(X[:6], y[:6])
    assert_alike(opened(path).partial_fit(X[:6], y[:6]), with_copies, X)
    assert_alike(fb.merge([opened(path), clone(blank).fit(X[:6], y[:6])]), with_copies, X)
    assert_alike(fb.merge([clone(blank).fit(X[:6], y[:6]), opened(path)]), with_copies, X)
    assert_alike(opened(path).forget(X[:6], y[:6]), clone(blank).fit(X[6:], y[6:]), X)


@pytest.mark.parametrize("path", [path for path in LEARNING if path.stem in HISTORIES], ids=name_of)
def test_it_keeps_its_history_as_it_goes_on_learning(path):
    blank, X, y = recipe_of(path)
    first_y = [sorted({*y[0]} - {"tag 2"})] if "late" in path.stem else y[:1]
    keys = keys_of(path.stem, np.s_[:6])
    # The textbook model has no sample, and the weighted one lacks some rows.
    forgetting = {
        "approximate": path.stem == "late-tag-textbook",
        "sample_weight": [1] if path.stem == "weighted" else None,
    }
    steps = [
        lambda model: model.partial_fit(X[:6], y[:6], **keys),
        lambda model: fb.merge([clone(blank).fit(X[:6], y[:6], **keys), model]),
        lambda model: model.forget(ids=keys["ids"]) if "ids" in keys else model.forget(X[:1], first_y, **forgetting),
    ]
    for step in steps:
        model, expected = step(opened(path)), step(trained(path.stem))
        assert_alike(model, expected, X)
        assert outputs_of(model, X)[0] == outputs_of(expected, X)[0]


@pytest.mark.parametrize("path", [path for path in FILES if path.stem == "many-rows"], ids=name_of)
def test_a_model_of_more_rows_than_its_sample_goes_on_learning(path):
    X, tags = arithmetic_corpus(14_000)
    new, queries = slice(11_000, 12_000), slice(12_000, None)
    whole = fb.BinaryRelevance().fit(X[:12_000], tags[:12_000])
    updated = fb.load(path).partial_fit(X[new], tags[new])
    merged = fb.merge([fb.BinaryRelevance().fit(X[new], tags[new]), fb.load(path)])
    np.testing.assert_allclose(merged.predict_proba(X[queries]), updated.predict_proba(X[queries]), atol=1e-3)
    assert np.abs(updated.predict_proba(X[queries]) - whole.predict_proba(X[queries])).mean() < 0.005
    assert updated._state.summary().statistics.total_weight == 12_000
    assert updated.forget(X[:2000], tags[:2000])._state.summary().statistics.total_weight == 10_000


@pytest.mark.parametrize("path", PLAIN, ids=name_of)
def test_a_plain_model_asks_for_its_counts(path):
    _, X, y = recipe_of(path)
    with pytest.raises(ValueError, match="trainable=True"):
        opened(path).partial_fit(X[:6], y[:6])


class OwnArguments(fb.InfoWeightedNB):
    def __init__(self, alpha=1.0):
        super().__init__(alpha=alpha)


def test_a_subclass_from_format_1_gets_the_arguments_that_were_added_since():
    model, (X, tags) = object.__new__(OwnArguments), arithmetic_corpus(200)
    model.__setstate__({"alpha": 2.0, "power": 1 / 3, "min_information": 3.84, "n_jobs": None, "verbose": False})
    assert vars(model) == vars(OwnArguments(2.0))
    assert np.isfinite(fb.BinaryRelevance(model).fit(X, tags).predict_proba(X)).all()


def test_every_class_is_in_a_pickle():
    public = [getattr(fb, name) for name in fb.__all__]
    estimators = {kind for kind in public if isinstance(kind, type) and issubclass(kind, BaseEstimator)}
    assert {type(unpickled(path)) for path in PICKLES} == estimators


def test_every_class_and_every_record_is_in_a_file(tmp_path):
    assert {type(recipe_of(path)[0]).__name__ for path in FILES} == set(estimator_classes())
    stored = b""
    for path in FILES:  # stored again, so that they are in today's format
        fb.save(fb.load(path), tmp_path / "model", trainable=path in LEARNING or None)
        stored += (tmp_path / "model").read_bytes()
        (tmp_path / "model").unlink()
    assert {name for name in STORED_CLASSES if f'"record": "{name}"'.encode() not in stored} == set()


def test_no_stored_name_changes_unnoticed():
    """A name that a released format has may change only with a migration."""
    estimator_classes()  # which registers every record
    lines = [f"{name}({', '.join(stored.field_names.values())})" for name, stored in sorted(STORED_CLASSES.items())]
    assert lines == (FOLDER / "stored_names.txt").read_text().splitlines()


@pytest.mark.parametrize("path", PICKLES, ids=name_of)
def test_a_new_pickle_names_no_module_but_those_of_estimators(path):
    arguments = [argument for _, argument, _ in pickletools.genops(pickle.dumps(unpickled(path)))]
    modules = {argument for argument in arguments if isinstance(argument, str) and argument.startswith("fastbayes")}
    of_estimators = {getattr(getattr(fb, name), "__module__", None) for name in fb.__all__}
    assert modules - of_estimators <= {"fastbayes._support.stored_names"}


@pytest.mark.parametrize("name", ["many-labels", "many-labels-linked"])
def test_lowering_rows_are_in_a_file(name):
    with np.load(FOLDER / "format-1" / f"{name}.fbm") as arrays:
        assert any(arrays[key].min(initial=0) < -1 for key in arrays if getattr(arrays[key], "dtype", 0) == np.int32)
