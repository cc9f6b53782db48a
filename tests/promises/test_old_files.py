"""A file of any released format opens, and gives what it gave."""

import json

import numpy as np
import pytest
from sklearn.base import clone

import fastbayes as fb
from fastbayes._core.records import Record
from fastbayes.io.model_file import estimator_classes
from tests.promises.models import FOLDER, MODELS, outputs_of

FILES = sorted(FOLDER.glob("format-*/*.fbm"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_file_gives_what_it_gave_and_goes_on_learning(path):
    (blank, X, y), (predicted, probabilities) = MODELS[path.stem], json.loads(path.with_suffix(".json").read_text())
    for verify in False, True:
        model = fb.load(path, verify=verify)
        assert (repr(model), outputs_of(model, X)[0]) == (repr(blank), predicted)
        np.testing.assert_allclose(outputs_of(model, X)[1], probabilities, atol=1e-5)
    if hasattr(model, "forget"):  # which finds the sample's rows by their hashes
        expected = outputs_of(clone(blank).fit(X[6:], y[6:]), X)[1]
        np.testing.assert_allclose(outputs_of(model.forget(X[:6], y[:6]), X)[1], expected, atol=1e-3)


def test_every_class_and_every_record_is_in_a_file():
    assert {type(MODELS[path.stem][0]).__name__ for path in FILES} == set(estimator_classes())
    stored = b"".join(path.read_bytes() for path in FILES)
    absent = [kind for name, kind in Record.classes_by_name.items() if f'"record": "{name}"'.encode() not in stored]
    assert [kind.__name__ for kind in absent if not kind.__subclasses__()] == []


def test_lowering_rows_are_in_a_file():
    assert fb.load(FOLDER / "format-1" / "many-labels.fbm")._state.estimate.scorer.table.dense_row.min() < -1
