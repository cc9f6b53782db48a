"""Times are read in one way or refused, and the newest rows are the held-out ones."""

from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastbayes as fb
from fastbayes._calibration import recipe
from fastbayes._calibration.held_out import older_totals
from fastbayes._inputs.row_keys import read_times
from tests.service.test_ids import TAGS, TEXTS, assert_same, tagger

DAYS = ["2031-03-01", "2031-04-01"]


@pytest.mark.parametrize(
    "times",
    [
        DAYS,
        ["2031-03", "2031-04"],
        ["2031-03-01T01:00:00+01:00", "2031-04-01 00:00Z"],
        [date(2031, 3, 1), datetime(2031, 4, 1)],
        np.array(DAYS, "datetime64[D]"),
        pd.Series(DAYS, dtype="category"),
        pd.to_datetime(DAYS, utc=True).tz_convert("Asia/Tokyo"),
        pd.Series(pd.PeriodIndex(DAYS, freq="M")),
        pl.Series(DAYS).str.to_date(),
        pa.array(DAYS).cast(pa.timestamp("ns")),
    ],
    ids=lambda times: type(times).__name__,
)
def test_a_time_is_the_same_in_every_form(times):
    seconds, kind = read_times(times, 2)
    assert kind == "timestamps"
    assert seconds.tolist() == [datetime(2031, month, 1, tzinfo=UTC).timestamp() for month in (3, 4)]


@pytest.mark.parametrize("times", [[2014, 2015], ["2014", "2015.0"], pd.Series([2014, 2015], dtype="Int16")])
def test_numbers_are_times(times):
    numbers, kind = read_times(times, 2)
    assert (numbers.tolist(), kind) == ([2014, 2015], "numbers")


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ([DAYS[0], None], "row 1: the time is missing"),
        ([DAYS[0], ""], "row 1: the time is missing"),
        (np.array([DAYS[0], "NaT"], "datetime64[D]"), "row 1: the time is missing"),
        ([1, np.inf], "row 1: the time is not finite"),
        ([DAYS[0], "03/04/2031"], "row 1: '03/04/2031' is not a time in the order of ISO 8601"),
        ([DAYS[0], "2031-02-30"], "row 1: '2031-02-30' is no time of the calendar"),
        (["2031", DAYS[0]], "row 1: the times mix numbers and dates"),
        ([2031, DAYS[0]], "row 1: .* is not of the type"),
        (["2031-03-01 10:00", "2031-03-01 10:00Z"], "row 1: some times have a time zone"),
        ([datetime(2031, 3, 1), datetime(2031, 3, 1, tzinfo=UTC)], "row 1: some times have a time zone"),
        ([True, False], "row 0: a time must be"),
        ([1, 2], "these times are numbers, but the model's are timestamps"),
        (None, "the model's rows have times, and these have none"),
    ],
)
def test_bad_times_are_refused_and_change_nothing(times, message):
    model = tagger().fit(TEXTS, TAGS, times=DAYS * 2)
    before = model.state_
    with pytest.raises(ValueError, match=message):
        model.update(TEXTS[:2], TAGS[:2], times=times)
    assert model.state_ is before


def test_without_its_time_the_oldest_copy_is_forgotten():
    def fitted():
        return tagger().fit(TEXTS * 3, TAGS * 3, times=np.repeat([3, 1, 2], 4))

    def times_of(model):
        return sorted(model.state_.summary().sample.times)

    assert times_of(fitted().forget(TEXTS[:1] * 2, TAGS[:1] * 2)) == [1] * 3 + [2] * 3 + [3] * 4
    assert times_of(fitted().forget(TEXTS, TAGS, times=[3] * 4)) == [1] * 4 + [2] * 4
    with pytest.raises(ValueError, match="has not learned this row"):
        fitted().forget(TEXTS[:1], TAGS[:1], times=[4])


def test_shards_with_times_merge_exactly_past_the_budget(corpus, monkeypatch):
    monkeypatch.setattr("fastbayes._statistics.sample.SAMPLE_ROWS", 120)
    X, Y = corpus
    times = np.random.default_rng(0).integers(50, size=X.shape[0])

    def fitted(rows):
        return fb.BinaryRelevance(fb.InfoWeightedNB(sample_budget=0)).fit(X[rows], Y[rows], times=times[rows])

    whole = fitted(slice(None))
    assert_same(fb.merge(fitted(slice(start, None, 3)) for start in range(3)), whole, X[:50], atol=1e-4)
    held = whole.state_.summary().sample.times
    assert len(held) <= 240
    assert np.sort(held)[-120:].tolist() == np.sort(times)[-120:].tolist()


def test_a_tag_is_its_own_name_but_only_from_its_first_row_on(monkeypatch):
    """One old row has the tag "rye" and one new row "spelt". Neither has the tag's word, which other rows have."""
    texts = [f"{word} item{row}" for row, word in enumerate(["dough", "steak", "tea"] * 100)]
    tags = [["baking"], ["meat"], ["drinks"]] * 100
    texts[:3], tags[0], tags[-1] = ["crust", "rye steak", "spelt tea"], ["rye"], ["spelt"]
    found = []
    monkeypatch.setattr(recipe, "older_totals", lambda *given: found.append(older_totals(*given)) or found[-1])

    def evidence_for_rye(own_names):
        model = fb.TextClassifier(own_names=own_names).fit(texts, tags, times=range(300))
        with_word, without = model.predict_proba(["rye", "unheard"])[:, model.classes_.tolist().index("rye")]
        return with_word / without

    assert evidence_for_rye(True) > 2 * evidence_for_rye(False)
    assert found[0].label_weights[-2:].tolist() == [2, 0]  # a row and a name; nothing
