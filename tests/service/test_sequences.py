"""After any sequence of updates, a model is that of one fit on its rows, with their present weights and tags."""

import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.base import clone

import fastbayes as fb
from tests.support import as_tags, as_texts, seeds

STEPS = ["update", "merge", "forget", "decay", "relabel", "save"]
SAMPLED = [
    fb.BinaryRelevance(),
    fb.BinaryRelevance(fb.BernoulliNB(), calibrate=True),
    fb.BinaryRelevance(fb.MultinomialNB(), threshold="micro_f1"),
    fb.BayesianChain(fb.MultinomialNB(), threshold="micro_f1"),
    fb.CircularChain(),
    fb.LabelPowerset(fb.MultinomialNB()),
    fb.TextClassifier(n_features=512),
]


def random_changes(rng, tags):
    """A swap, a new name, a join and a drop."""
    a, b, c, d, e, f = rng.choice(sorted(tags), 6, replace=False).tolist()
    return {a: b, b: a, c: f"new{rng.integers(10**6)}", d: rng.choice([a, e]).item(), f: None}


def changed(row, changes):
    return {changes.get(tag, tag) for tag in row} - {None}


@pytest.mark.parametrize("blank", SAMPLED, ids=lambda model: " ".join(str(model).split()))
@settings(max_examples=8)
@given(seed=seeds)
def test_any_sequence_equals_one_fit(blank, corpus, tmp_path, seed):
    rng = np.random.default_rng(seed)
    X = np.array(as_texts(corpus[0]), object) if isinstance(blank, fb.TextClassifier) else corpus[0]
    tags = list(map(set, as_tags(corpus[1])))
    rows, weights = np.arange(150), np.ones(150)
    Y = tags[:150]
    model = clone(blank).fit(X[rows], Y)
    for step in rng.choice(STEPS, 8):
        if step in ("update", "merge"):
            new = rng.integers(150, 600, 40)  # with repeats
            new_weights = rng.choice([1, 0.5, 2], 1).repeat(40)
            part = X[new], [tags[row] for row in new]
            if step == "update":
                model.partial_fit(*part, sample_weight=new_weights)
            else:
                model = fb.merge([clone(blank).partial_fit(*part, sample_weight=new_weights), model])
            rows, weights, Y = np.r_[rows, new], np.r_[weights, new_weights], Y + part[1]
        elif step == "forget":
            gone, kept = np.split(rng.permutation(len(rows)), [10])
            model.forget(X[rows[gone]], [Y[i] for i in gone], weights[gone])
            rows, weights, Y = rows[kept], weights[kept], [Y[i] for i in kept]
        elif step == "decay":
            factor = rng.uniform(0.5, 1)
            model.decay(factor)
            weights = weights * factor
        elif step == "relabel":
            changes = random_changes(rng, model.classes_)
            model.relabel(changes)
            Y = [changed(row, changes) for row in Y]
        else:
            fb.save(model, tmp_path / "model", trainable=True)
            model = fb.load(tmp_path / "model")
    refitted = clone(blank).fit(X[rows], Y, weights)
    assert model.classes_.tolist() == refitted.classes_.tolist()
    assert model._state.n_rows == len(rows)
    np.testing.assert_allclose(model.predict_proba(X[:100]), refitted.predict_proba(X[:100]), atol=1e-3)
