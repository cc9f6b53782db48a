"""`new_labels="auto"` serves each way in which a tag is started."""

from copy import copy

import numpy as np
import pytest

import fastbayes as fb

NEW = "t0"


@pytest.fixture(scope="module")
def rows():
    """Each of a row's tags brings two of its five words. The other words are noise."""
    rng = np.random.default_rng(0)
    topics = [rng.choice(12, rng.integers(1, 3), replace=False) for _ in range(5000)]
    words = [[*(t * 5 + w for t in row for w in rng.choice(5, 2)), *rng.integers(0, 900, 6)] for row in topics]
    return np.array([" ".join(f"w{word}" for word in row) for row in words]), [{f"t{t}" for t in row} for row in topics]


def taken(rows, places, without=None):
    return rows[0][list(places)], [rows[1][i] - {without} for i in places]


def f1(model, rows):
    given = np.array([NEW in row for row in model.predict_labels(rows[0][4000:])])
    true = np.array([NEW in row for row in rows[1][4000:]])
    return 2 * (given & true).sum() / (given.sum() + true.sum())


@pytest.fixture(scope="module")
def before(rows):
    return fb.TextClassifier().fit(*taken(rows, range(3000), NEW))


@pytest.fixture(scope="module")
def examples(rows):
    return taken(rows, [i for i in range(3000, 4000) if NEW in rows[1][i]][:30])


def test_a_tag_that_starts_in_an_ordinary_batch_counts_from_now(rows, before):
    batch = taken(rows, range(3000, 3400))
    model = copy(before).update(*batch)
    assert model.last_update_["new_labels"] == {NEW: "from_now"}
    assert f1(model, rows) > f1(copy(before).update(*batch, new_labels="absent_before"), rows) + 0.3


def test_examples_alone_teach_a_tag(rows, before, examples):
    model = copy(before).update(*examples)
    assert model.last_update_["new_labels"] == {NEW: "unlabelled_before"}
    assert f1(model, rows) > 0.6
    for way in "absent_before", "from_now":
        assert f1(copy(before).update(*examples, new_labels=way), rows) < 0.3


def test_what_was_decided_survives_every_change(rows, before, examples, tmp_path):
    fb.save(copy(before).update(*examples).relabel({NEW: "zz"}), tmp_path / "model", trainable=True)
    model = fb.load(tmp_path / "model").decay(0.9).relabel({"zz": NEW}).update(rows[0][:1], [{"a first tag"}])
    assert f1(fb.merge([fb.TextClassifier().fit(*taken(rows, range(3900, 4000), NEW)), model]), rows) > 0.6


def test_a_few_rows_of_a_tag_are_no_burst(rows, before):
    model = copy(before).update(rows[0][3000:3200], [{f"lone{i}"} for i in range(200)])
    assert set(model.last_update_["new_labels"].values()) == {"absent_before"}
    assert max(map(len, model.predict_labels(rows[0][4000:]))) < 6


@pytest.mark.parametrize(("is_new_topic", "way"), [(True, "absent_before"), (False, "from_now")])
def test_with_times_only_a_tag_that_old_rows_deserve_is_late(rows, is_new_topic, way):
    earlier = [i for i in range(3000) if not (is_new_topic and NEW in rows[1][i])]
    model = fb.TextClassifier().fit(*taken(rows, earlier, NEW), times=earlier)
    model.update(*taken(rows, range(3000, 3400)), times=range(3000, 3400))
    assert model.last_update_["new_labels"] == {NEW: way}


def test_partial_fit_warns_of_a_burst_in_a_model_that_was_used(rows, before, examples, recwarn):
    copy(before).partial_fit(*examples, new_labels="absent_before")
    fb.TextClassifier().partial_fit(*taken(rows, range(3000), NEW)).partial_fit(*examples)
    assert not recwarn
    with pytest.warns(UserWarning, match="'t0' have many rows here.*use update"):
        copy(before).partial_fit(*examples)


@pytest.mark.parametrize("model", [fb.ClassifierChain(), fb.BinaryRelevance(fb.MultinomialNB())], ids=str)
def test_another_model_takes_examples_as_they_are(rows, examples, model):
    tagger = fb.TextClassifier(model).fit(*taken(rows, range(1000), NEW)).update(*examples)
    assert tagger.last_update_["new_labels"] == {NEW: "absent_before"}
