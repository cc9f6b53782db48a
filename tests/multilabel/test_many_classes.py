"""The best classes of one target are selected as tags are, and then divided by the sum of all."""

import numpy as np
import pytest
import scipy.sparse as sp

import fastbayes as fb
from fastbayes._scoring.selection import FullScan, TouchedLabels


@pytest.mark.parametrize(("n_classes", "selection"), [(2, FullScan), (300, FullScan), (2100, TouchedLabels)])
def test_the_probabilities_are_those_of_all_classes(n_classes, selection, small_chunks):
    X, Y = fb.datasets.make_corpus(3000, 2000, n_classes, words=15, tags=1)
    model = fb.BinaryRelevance().fit(X, Y.argmax(axis=1), classes=range(n_classes))
    assert type(model.state_.parameters.scorer._as_labels.selection(3)) is selection
    queries = sp.vstack([X[:200], np.zeros((1, 2000)), np.ones((1, 2000))], "csr")  # the last touches too many
    every = model.predict_proba(queries)
    positions, probabilities = model.predict_top_k(queries, 3)
    np.testing.assert_allclose(probabilities, -np.sort(-every)[:, :3], rtol=1e-9)
    np.testing.assert_allclose(probabilities, np.take_along_axis(every, positions, axis=1), rtol=1e-9)
    found = model.select(queries)
    np.testing.assert_array_equal(found.positions, model.predict(queries))
    np.testing.assert_allclose(found.probabilities, every.max(axis=1), rtol=1e-9)
    np.testing.assert_allclose(model.predict_top_k(queries, 1, allowed=[1])[1][:, 0], every[:, 1], rtol=1e-9)
