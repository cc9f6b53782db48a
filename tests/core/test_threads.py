import os
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastbayes as fb
from fastbayes._support import threads
from fastbayes._support.csr import offsets_of


@given(st.lists(st.integers(0, 10**7), max_size=50))
def test_ranges_cover_every_item_once(work):
    offsets = offsets_of(np.array(work, int))
    tapering = threads.split_tapering(offsets, 1, 0, 3)
    for spans in threads.split(offsets), threads.split_evenly(len(work), sum(work)), tapering:
        assert [item for span in spans for item in range(*span)] == list(range(len(work)))


def test_tapering_ranges_shrink_and_leave_no_thread_without_work():
    sizes = [stop - start for start, stop in threads.split_tapering(np.arange(10_001), 0, 5000, 16)]
    assert len(sizes) >= 32
    assert sizes[:-1] == sorted(sizes[:-1], reverse=True)
    assert sizes[0] > 3 * sizes[-2]
    assert threads.split_tapering(np.zeros(1, int), 1, 1, 2) == [(0, 0)]


def test_thread_counts(monkeypatch):
    monkeypatch.setattr(threads, "_cores_within_quota", lambda _: 8)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [threads.Workers(n).threads for n in (None, -1, -2, -99, 3)] == [8, 8, 7, 1, 3]
    monkeypatch.setenv("OMP_NUM_THREADS", "4,2")
    assert threads.Workers().threads == 4
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    assert (threads.Workers().threads, threads.Workers(5).threads) == (2, 5)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs affinities")
def test_the_default_follows_the_affinity():
    cores = os.sched_getaffinity(0)
    threads.available_cores()
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert threads.available_cores() == 1
    finally:
        os.sched_setaffinity(0, cores)


def test_the_default_follows_joblibs_count_of_a_quota(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(999), raising=False)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    assert threads.available_cores() == 1


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_wrong_n_jobs_is_refused(corpus, n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        fb.BinaryRelevance(n_jobs=n_jobs).fit(*corpus)


def test_an_error_in_a_task_leaves_no_thread_behind():
    before = threading.active_count()
    with pytest.raises(ZeroDivisionError):
        threads.Workers(3).map(lambda start, _: 1 / (start - 2), [(i, i + 1) for i in range(50)])
    assert threading.active_count() == before


def test_progress_is_shown_only_when_asked_for(corpus, capsys):
    fb.BinaryRelevance().fit(*corpus)
    assert capsys.readouterr().err == ""
    fb.BinaryRelevance(verbose=True).fit(*corpus)
    assert "counting" in capsys.readouterr().err
