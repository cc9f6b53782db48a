"""By default, a stored model does not give a training row away."""

import copy
import os
import pickle
import stat

import joblib
import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, KFold

import fastbayes as fb
from fastbayes._persistence.saving import n_training_rows
from fastbayes._scoring.explaining import own_weights
from tests.promises.models import FOLDER, unpickled
from tests.support import as_tags, as_texts

X, Y = fb.datasets.make_corpus(1500, 2000, 30, words=20)
TEXTS, TAGS = as_texts(X), [[f"t{tag}" for tag in row] for row in as_tags(Y)]
# Each has words of its own, and words that other rows have too.
SECRETS = [" ".join([*(f"secret{i}x{j}" for j in range(10)), *TEXTS[i].split()[:8]]) for i in range(20)]
SECRET_TAGS = [[f"lone{i}"] for i in range(20)]
NAMES = {f"lone{i}": f"name{i}a name{i}b name{i}c name{i}d" for i in range(20)}
CSV = "body,tags\nrye dough,bread\nsear steak,meat\nrye steak,bread|meat\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs modes")


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def holds_rows(model):
    return any(summary.sample for summary in model.state_.summaries)


def saved(model, path):
    fb.save(model, path)
    return fb.load(path)


def pickled(model, path):
    joblib.dump(model, path)
    return joblib.load(path)


def words_that_raise(model, tag, text):
    """Play the reader who has a dictionary: score each word alone, against the words that the model never saw."""
    words = sorted(set(text.split()))
    if isinstance(model.estimator_, fb.BinaryRelevance):  # its calibrator may let another tag's word raise every tag
        return {word for word, own in zip(words, model.explain(words, tag)[0], strict=True) if own[word] > 1e-6}
    column = model.classes_.tolist().index(tag)
    unknown = np.median(model.decision_function([f"unseen{i}" for i in range(9)])[:, column])
    return {
        word
        for word, score in zip(words, model.decision_function(words)[:, column], strict=True)
        if score > unknown + 1e-4
    }


@pytest.mark.parametrize("store", [saved, pickled])
@pytest.mark.parametrize(
    "history", ["fit", "copies", "names", "late", "past the budget", "chain", "uncalibrated", "wordless"]
)
def test_a_tag_of_one_row_gives_away_three_words_at_most(history, store, tmp_path, monkeypatch):
    model = fb.TextClassifier(
        {"chain": fb.CircularChain(), "uncalibrated": fb.BinaryRelevance(calibrate=False)}.get(history)
    )
    copies = 3 if history == "copies" else 1
    if history == "past the budget":
        monkeypatch.setattr("fastbayes._statistics.sample.SAMPLE_ROWS", 300)
        model.set_params(estimator__estimator__sample_budget=0)
    names = NAMES if history in ("names", "late", "uncalibrated") else None
    if history == "wordless":
        model.fit(TEXTS + SECRETS + ["?!"] * 20, TAGS + SECRET_TAGS * 2)
    elif history == "late":
        model.fit(TEXTS[:900], TAGS[:900])
        model.partial_fit(TEXTS[900:] + SECRETS, TAGS[900:] + SECRET_TAGS, new_labels="from_now", label_names=names)
    else:
        model.fit(TEXTS + SECRETS * copies, TAGS + SECRET_TAGS * copies, label_names=names)
    model = store(model, tmp_path / "model")
    for (tag,), text in zip(SECRET_TAGS, SECRETS, strict=True):
        assert 1 <= len(words_that_raise(model, tag, text)) <= 3
        if names:
            assert len(words_that_raise(model, tag, names[tag])) == 4


@pytest.mark.parametrize(
    "blank",
    [
        fb.BinaryRelevance(),
        fb.LabelPowerset(),
        fb.BayesianChain(),
        fb.BinaryRelevance(fb.MultinomialNB(), calibrate=True),
        fb.InfoWeightedNB(),
    ],
    ids=repr,
)
def test_a_pickle_holds_rows_only_if_it_is_trainable_or_a_checkpoint(blank):
    def through_pickle(model):
        return pickle.loads(pickle.dumps(model))

    y = [row[0] if row else "none" for row in TAGS]
    model = copy.deepcopy(blank).fit(X, y)
    plain = through_pickle(model)
    assert not plain.state_.summaries
    np.testing.assert_array_equal(plain.predict_proba(X), model.predict_proba(X))
    with pytest.raises(ValueError, match="trainable=True"):
        plain.partial_fit(X[:5], y[:5])
    assert not holds_rows(through_pickle(copy.copy(model).forget(X[:5], y[:5]).decay(0.5)))
    assert holds_rows(copy.copy(model))
    assert holds_rows(copy.deepcopy(model))
    assert holds_rows(through_pickle(fb.merge([model, model])))
    assert holds_rows(through_pickle(through_pickle(copy.deepcopy(copy.copy(model).partial_fit(X[:5], y[:5])))))
    assert holds_rows(through_pickle(copy.copy(model).set_params(trainable=True)))
    assert not holds_rows(through_pickle(model.partial_fit(X[:5], y[:5]).fit(X, y)))


def test_no_kind_of_fit_pickles_rows():
    dd = pytest.importorskip("dask.dataframe")
    table = dd.from_dict({"text": TEXTS, "kind": [str(len(row)) for row in TAGS]}, npartitions=3)
    on_dask = fb.distributed.fit(fb.TextClassifier(), table["text"], table["kind"])
    with_names = fb.TextClassifier().fit(TEXTS, TAGS, label_names=NAMES)
    nested = fb.BayesDecision(fb.InfoWeightedNB()).fit(X, [len(row) for row in TAGS])
    for model in on_dask, with_names, with_names.estimator_, nested.estimator_:
        assert holds_rows(model)
        assert not holds_rows(pickle.loads(pickle.dumps(model)))
    assert b"Sample" in pickle.dumps(with_names.set_params(trainable=True))
    assert b"Sample" not in pickle.dumps(nested)


def test_a_pickle_keeps_the_fitted_attributes():
    model = fb.InfoWeightedNB().fit(X, [len(row) for row in TAGS])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).class_prior_, model.class_prior_)


@pytest.mark.subprocess
def test_a_search_in_other_processes_gives_a_model_that_goes_on_learning():
    search = GridSearchCV(fb.TextClassifier(), {"estimator__estimator__power": [0.2, 0.5]}, cv=KFold(2), n_jobs=2)
    best = search.fit(TEXTS, [str(len(row)) for row in TAGS]).best_estimator_
    assert best.partial_fit(["rye"], ["1"]).state_.n_rows == len(TEXTS) + 1


@pytest.mark.parametrize("release", ["format-1", "format-2"])
def test_an_old_pickle_stays_trainable(release, tmp_path):
    model = pickle.loads(pickle.dumps(unpickled(FOLDER / release / "pickles" / "text.gz")))
    assert holds_rows(saved(model, tmp_path / "model"))


@posix
def test_a_file_that_gets_rows_is_its_owners_alone(run, write, tmp_path):
    path, fit = tmp_path / "model.fbm", f"fit {write(CSV, 'a.csv')} --text body --labels tags -o model.fbm"
    run(fit)
    path.chmod(0o664)
    assert "no training rows" in run("inspect model.fbm")
    run(fit, "--trainable")
    assert mode_of(path) == 0o600
    assert "3 training rows" in run("inspect model.fbm")
    path.chmod(0o640)
    run("update model.fbm a.csv -o model.fbm")
    assert mode_of(path) == 0o640
    run("update model.fbm a.csv -o new.fbm")
    assert mode_of(tmp_path / "new.fbm") == 0o600
    run("strip model.fbm -o plain.fbm")
    assert mode_of(tmp_path / "plain.fbm") == mode_of(tmp_path / "a.csv")
    plain = fb.load("plain.fbm")
    assert not plain.state_.summaries
    np.testing.assert_array_equal(plain.predict_proba(["rye"]), fb.load(path).predict_proba(["rye"]))


@posix
@pytest.mark.parametrize("blank", [fb.LocalNB(), fb.BayesDecision(fb.LocalNB())], ids=repr)
def test_a_model_that_scores_by_its_rows_says_so(blank, run, tmp_path):
    fb.save(blank.fit([[0.0], [1], [2], [3]], [0, 0, 1, 1]), tmp_path / "model")
    assert mode_of(tmp_path / "model") == 0o600
    assert n_training_rows(fb.load(tmp_path / "model").state_) == 4
    assert "needs its training rows" in run("strip model -o plain", fails=True)


def test_a_powerset_with_names_keeps_three_words_of_a_lone_row():
    model = fb.TextClassifier(fb.LabelPowerset()).fit(TEXTS + SECRETS, TAGS + SECRET_TAGS, label_names=NAMES)
    scorer = model.state_.parameters.scorer.of_sets
    lone = [position for position, labels in enumerate(model.label_sets_) if labels and labels[0] in NAMES]
    assert len(lone) == 20
    assert set(np.diff(own_weights(scorer.packed, centred=False)[lone].indptr)) == {3 + 4}


def test_strip_does_not_replace_a_trainable_file(run, write):
    run(f"fit {write(CSV, 'a.csv')} --text body --labels tags --trainable -o whole.fbm")
    run("strip whole.fbm -o plain.fbm")
    assert "would lose its counts" in run("strip plain.fbm -o whole.fbm", fails=True)
    assert fb.load("whole.fbm").state_.is_trainable
