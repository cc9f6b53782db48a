"""One text takes a short path, and gets what it would get in a batch."""

import copy
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastbayes as fb
from fastbayes.text.single_text import single_text_tagger
from tests.support import as_tags, as_texts

WORDS = st.lists(st.integers(0, 400).map("word{}".format), max_size=200).map(" ".join)


@pytest.fixture(
    scope="module", params=[(40, {}), (5000, {}), (5000, {"subwords": 3, "ngrams": 2, "tokens": "all"})], ids=str
)
def tagger(request):
    n_labels, settings = request.param
    X, Y = fb.datasets.make_corpus(2500, 400, n_labels, words=12)
    return fb.TextClassifier(**settings).fit(as_texts(X), as_tags(Y))


@given(WORDS | st.text() | st.sampled_from(["a " * 8192, "ab" * 9000]), st.sampled_from([1, 5, 10_000]))
def test_it_equals_a_batch(tagger, text, k):
    for alone, in_batch in zip(tagger.predict_top_k([text], k), tagger.predict_top_k([text, ""], k), strict=True):
        np.testing.assert_array_equal(alone, in_batch[:1], strict=True)
    assert single_text_tagger(tagger) is not None
    lenient = copy.copy(tagger)
    lenient.threshold_ = 1e-4
    for model in tagger, lenient:
        assert model.predict_labels([text]) == model.predict_labels([text, ""])[:1]


def test_it_skips_the_checks_and_the_threads(tagger, monkeypatch):
    expected = tagger.predict_labels(["word1 word2"]), tagger.predict_top_k(["word1 word2"])
    monkeypatch.setattr("fastbayes._support.threads.Workers.__init__", None)
    np.testing.assert_equal((tagger.predict_labels(["word1 word2"]), tagger.predict_top_k(["word1 word2"])), expected)


def test_bad_input_is_still_refused(tagger):
    with pytest.raises(ValueError, match="not valid Unicode"):
        tagger.predict_top_k([b"\xff"])
    with pytest.raises(ValueError, match="k must be"):
        tagger.predict_top_k(["word1"], 0)


@pytest.mark.parametrize("n_texts", [1, 2])
def test_threads_see_a_whole_model_while_one_trains(corpus, n_texts):
    texts, tags = as_texts(corpus[0][:80]), as_tags(corpus[1][:80])
    model = fb.TextClassifier(n_features=512)
    steps = [
        lambda: model.set_params(subwords=None).fit(texts[:40], tags[:40]),
        lambda: model.partial_fit(texts[40:], tags[40:]),
        lambda: model.relabel({model.classes_[0]: "z"}),
        lambda: model.set_params(subwords=3).fit(texts, tags),
    ]

    def answer():
        return model.predict_top_k(texts[:n_texts], 3)[1].tobytes()

    whole_answers = {step() and answer() for step in steps}
    is_done = threading.Event()

    def ask(_):
        answers = {answer()}
        while not is_done.wait(1e-4):
            answers.add(answer())
        return answers

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(ask, range(3))
        try:
            for step in steps * 4:
                step()
        finally:
            is_done.set()
            sys.setswitchinterval(interval)
    seen = set().union(*results)
    assert len(seen) > 1
    assert seen <= whole_answers
