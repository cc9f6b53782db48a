"""`new_labels="auto"` serves each way in which a tag is started."""

from copy import copy

import numpy as np
import pytest

import fastbayes as fb
from fastbayes._statistics import imputing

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


@pytest.fixture(scope="module")
def keyed(rows):
    return fb.TextClassifier().fit(*taken(rows, range(3000), NEW), ids=range(3000))


@pytest.mark.parametrize("way", ["auto", "from_now"])
@pytest.mark.parametrize("n_rows", [3000, 3400])
def test_an_export_of_all_rows_may_give_a_new_tag_to_old_ones(rows, keyed, way, n_rows):
    model = copy(keyed).update(*taken(rows, range(n_rows)), ids=range(n_rows), new_labels=way)
    assert f1(model, rows) > f1(fb.TextClassifier().fit(*taken(rows, range(n_rows))), rows) - 0.02


def test_rows_that_are_sent_again_stay_unchecked(rows, keyed):
    tags = taken(rows, range(3000), NEW)[1] + rows[1][3000:3400]
    model = copy(keyed).decay(0.5).update(rows[0][:3400], tags, ids=range(3400))
    expected = copy(keyed).update(*taken(rows, range(3000, 3400)), ids=range(3000, 3400))
    np.testing.assert_allclose(model.predict_proba(rows[0][4000:]), expected.predict_proba(rows[0][4000:]), atol=1e-3)


def test_a_late_tag_that_is_given_to_the_old_rows_is_no_longer_late(rows, keyed):
    model = copy(keyed).update(*taken(rows, range(3000, 3400)), ids=range(3000, 3400))
    deserving = [i for i in range(3000) if NEW in rows[1][i]]
    assert model.update(*taken(rows, deserving[:2]), ids=deserving[:2]).state_.summary().kept.has_late_labels
    assert not model.update(*taken(rows, deserving), ids=deserving).state_.summary().kept.has_late_labels
    assert f1(model, rows) > f1(fb.TextClassifier().fit(*taken(rows, range(3400))), rows) - 0.02


def test_examples_are_compared_in_their_own_features_and_not_at_the_width_of_the_hash(before, examples, monkeypatch):
    widths, resemblance = [], imputing._resemblance
    monkeypatch.setattr(imputing, "_resemblance", lambda X, rows: widths.append(X.shape[1]) or resemblance(X, rows))
    copy(before).update(*examples)
    assert 0 < max(widths) < 1000
