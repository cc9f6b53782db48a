import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastbayes as fb
from fastbayes.multilabel.binary_relevance import RelevanceLearner
from tests.reference import naive as reference
from tests.support import output_of, start_python


@pytest.fixture
def expected(corpus):
    X, Y = (matrix.toarray().astype(float) for matrix in corpus)
    return reference.one_against_the_rest(reference.multinomial_joint, X, Y, np.ones(len(X)), X)


def test_python_threads_share_a_model_whose_tables_are_built_once(corpus, expected, small_chunks, monkeypatch):
    model = fb.BinaryRelevance(fb.MultinomialNB(), n_jobs=2).partial_fit(*corpus)
    parameters, calls, together = RelevanceLearner.estimate, [], threading.Barrier(6)
    monkeypatch.setattr(RelevanceLearner, "estimate", lambda *arguments: calls.append(1) or parameters(*arguments))

    def score(part):
        together.wait()
        return [model.decision_function(corpus[0][part::6]) for _ in range(5)]

    with ThreadPoolExecutor(6) as pool:
        for part, results in enumerate(pool.map(score, range(6))):
            np.testing.assert_allclose(results, [expected[part::6]] * 5, atol=1e-3)
    assert calls == [1]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_scores_and_fits(corpus, expected, small_chunks):
    model = fb.BinaryRelevance(fb.MultinomialNB(), n_jobs=2).fit(*corpus)
    model.decision_function(corpus[0])
    context = multiprocessing.get_context("fork")
    results = context.Queue()

    def work():
        results.put([model.decision_function(corpus[0]), model.fit(*corpus).decision_function(corpus[0])])

    child = context.Process(target=work, daemon=True)
    child.start()
    np.testing.assert_allclose(results.get(timeout=120), [expected] * 2, atol=1e-3)
    child.join()
    assert child.exitcode == 0


SCORE = """
import sys, threading, numpy as np, fastbayes as fb
import fastbayes._support.threads
fb._support.threads.SHORTEST_CHUNK = 200
X, Y = fb.datasets.make_corpus(600, 300, 40, words=20)
X = X.astype(sys.argv[2])
X.indices, X.indptr = X.indices.astype(sys.argv[3]), X.indptr.astype(sys.argv[3])
def score():
    np.save(sys.argv[1], fb.BinaryRelevance(fb.MultinomialNB(), n_jobs=2).fit(X, Y).decision_function(X))
"""


@pytest.mark.subprocess
def test_four_processes_race_to_fill_an_empty_cache(tmp_path, expected):
    signatures = [(values, indices) for values in ("float32", "float64") for indices in ("int32", "int64")]
    for run in "compiling", "cached":
        files = [tmp_path / f"{run}{i}.npy" for i in range(4)]
        processes = [
            start_python("-c", SCORE + "score()", file, *signature, NUMBA_CACHE_DIR=tmp_path / "cache", NUMBA_OPT=1)
            for file, signature in zip(files, signatures, strict=True)
        ]
        for file, process in zip(files, processes, strict=True):
            output_of(process)
            np.testing.assert_allclose(np.load(file), expected, atol=1e-3)


@pytest.mark.subprocess
def test_a_thread_that_outlives_the_main_one_can_score(tmp_path, expected):
    late = "threading.Thread(target=lambda: (threading.main_thread().join(), score())).start()"
    output_of(start_python("-c", SCORE + late, tmp_path / "late.npy", "float32", "int32"))
    np.testing.assert_allclose(np.load(tmp_path / "late.npy"), expected, atol=1e-3)
