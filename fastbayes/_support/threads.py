"""Run a kernel over ranges of rows or labels, on several threads.

Each call starts its own threads. A shared pool hangs after `fork`, and numba's `prange` either kills a forked child
or aborts when two Python threads call it.
"""

import os
import threading
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from itertools import islice, pairwise
from numbers import Integral
from typing import TYPE_CHECKING, Generic, TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from fastbayes._kernels.support.types import Array

if TYPE_CHECKING:
    from tqdm.auto import tqdm

Result = TypeVar("Result")
Memory = TypeVar("Memory")
Shared = TypeVar("Shared")
Step = TypeVar("Step")
Span = tuple[int, int]

# Work is counted in steps of about a nanosecond. The shortest chunk pays for starting a thread; the longest still lets
# Ctrl-C and a progress bar through.
SHORTEST_CHUNK = 400_000
_LONGEST_CHUNK = 50_000_000
_CHUNKS = 64
_SLICE = 2**15


def available_cores() -> int:
    """Return the cores that this process may use, capped by NUMBA_NUM_THREADS or OMP_NUM_THREADS."""
    cores = _cores_within_quota(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0)
    for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        cap = os.environ.get(name, "").partition(",")[0].strip()
        if cap.isdecimal() and int(cap) > 0:
            cores = min(cores, int(cap))
    return cores


@cache
def _cores_within_quota(affinity: int) -> int:
    """joblib heeds the affinity and a container's CPU quota. It reads files, so it is asked once for each affinity."""
    return joblib.cpu_count()


def split(offsets: Array, per_entry: float = 1, per_item: float = 0, *, setup: float = 0) -> list[Span]:
    """Cut items into ranges of about equal work; item i has `offsets[i + 1] - offsets[i]` entries.

    The cuts do not depend on the number of threads, so neither does a sum over them. No range has less work than
    `setup`, which is for a task with a cost of its own to outweigh.
    """
    size = len(offsets) - 1
    if size < 2:
        return [(0, size)]
    total = int(offsets[-1]) * per_entry + size * per_item
    chunks = int(total // max(SHORTEST_CHUNK, setup, min(total / _CHUNKS, _LONGEST_CHUNK)))
    if chunks < 2:
        return [(0, size)]
    work = offsets * float(per_entry) + np.arange(size + 1) * float(per_item)
    cuts = np.searchsorted(work, np.arange(1, chunks) * (total / chunks))
    return list(pairwise(np.unique([0, *cuts, size]).tolist()))


def split_tapering(offsets: Array, per_entry: float, per_item: float, threads: int) -> list[Span]:
    """As `split`, but the ranges shrink toward the end, so that they are few and yet the threads finish together.

    The cuts depend on the number of threads, so nothing may be summed over them.
    """

    def work_before(item: int) -> float:
        return offsets.item(item) * per_entry + item * per_item

    size = len(offsets) - 1
    cuts = [0]
    shortest = 2 * SHORTEST_CHUNK
    while (work_left := work_before(size) - work_before(cuts[-1])) >= 2 * shortest:
        share = max(shortest, min(work_left / (threads + 1 if threads > 1 else 1), _LONGEST_CHUNK))
        cuts.append(bisect_left(range(size), work_before(cuts[-1]) + share, key=work_before))
    return list(pairwise(cuts if cuts[-1] == size > 0 else [*cuts, size]))


def split_evenly(size: int, per_item: float, *, setup: float = 0) -> list[Span]:
    """Cut `size` items of equal work into ranges."""
    step = max(1, int(max(SHORTEST_CHUNK, setup, min(size * per_item / _CHUNKS, _LONGEST_CHUNK)) // max(per_item, 1)))
    return [(start, min(start + step, size)) for start in range(0, max(size, 1), step)]


class Spares(Generic[Memory]):
    """Working memory that passes from one chunk to the next, as fresh pages can cost more than the work in them."""

    def __init__(self, make: Callable[[], Memory]) -> None:
        self.make = make
        self.idle: list[Memory] = []

    @contextmanager
    def borrowed(self) -> Iterator[Memory]:
        """Lend memory that no other thread has. After an error it is not taken back, as it may be in any state."""
        try:
            memory = self.idle.pop()
        except IndexError:
            memory = self.make()
        yield memory
        self.idle.append(memory)


class Workers:
    """The threads and the progress bar of one call."""

    def __init__(self, n_jobs: int | None = None, verbose: bool | int = False, *, keeps_bars: bool = True) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}")
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.keeps_bars = keeps_bars

    @property
    def threads(self) -> int:
        n_jobs = self.n_jobs or -1
        return n_jobs if n_jobs > 0 else max(1, available_cores() + 1 + n_jobs)

    @property
    def n_shares(self) -> int:
        """How many states `advanced` can work on at once."""
        return self.threads

    def at_most(self, threads: int) -> "Workers":
        return Workers(min(self.threads, threads), self.verbose, keeps_bars=self.keeps_bars)

    def limiting_blas(self) -> AbstractContextManager[object]:
        """Hold BLAS to `n_jobs`, if that is given. Such a limit holds for the whole process while it lasts."""
        if self.n_jobs in (None, -1):
            return nullcontext()
        return _thread_pools().limit(limits=self.threads, user_api="blas")

    def counted(self, steps: Iterable[Result], title: str, unit: str, total: int | None = None) -> Iterable[Result]:
        """Pass the steps of a long loop on, under a progress bar when verbose."""
        return self._progress_bar(title, total, unit, steps) if self.verbose else steps

    def ahead(self, items: Iterator[Result]) -> Iterator[Result]:
        """Pass items on, while another thread makes the next one. Making one must not block for good."""
        if self.threads == 1:
            yield from items
            return
        with ThreadPoolExecutor(1, "fastbayes") as pool:
            coming = pool.submit(list, islice(items, 1))
            while ready := coming.result():
                coming = pool.submit(list, islice(items, 1))
                yield ready.pop()

    def advanced(
        self,
        advance: Callable[[Shared, Memory, Step], None],
        shared: Shared,
        states: list[Memory],
        steps: Sequence[Step],
        title: str,
    ) -> list[Memory]:
        """Call `advance(shared, state, step)` for each step in turn, and return the states, which it changes.

        No state depends on another, so a subclass may send them to other processes, and return their copies.
        """
        each = list(pairwise(range(len(states) + 1)))
        for step in self.counted(steps, title, "chunk"):
            self.map(lambda number, _: advance(shared, states[number], step), each)  # noqa: B023
        return states

    def split(self, offsets: Array, per_entry: float, per_item: float = 0, *, setup: float) -> list[Span]:
        """As `split`, but each thread gets a range even if `setup` is not outweighed. So nothing may be summed."""
        return split(offsets, per_entry, per_item, setup=min(setup, int(offsets[-1]) * per_entry // self.threads))

    def in_slices(self, task: Callable[[slice], object], size: int) -> None:
        """Run a few NumPy operations on slices of long arrays. The slices are long, as each operation takes the GIL."""
        self.map(lambda start, stop: task(slice(start, stop)), split_evenly(size, SHORTEST_CHUNK / _SLICE))

    def map(self, task: Callable[[int, int], Result], spans: Sequence[Span], title: str = "") -> list[Result]:
        """Return `task(start, stop)` for each span, in order. A title gives the job a progress bar when verbose."""
        if len(spans) == 1 and not self.verbose:
            return [task(*spans[0])]
        results: dict[int, Result] = {}
        errors: dict[int, BaseException] = {}
        waiting = deque(enumerate(spans))
        bar = self._progress_bar(title, len(spans)) if self.verbose and title else None

        def work() -> None:
            while not errors:
                try:
                    number, span = waiting.popleft()
                except IndexError:
                    return
                try:
                    results[number] = task(*span)
                except Exception as error:
                    errors[number] = error
                if bar is not None:
                    bar.update()

        # The calling thread works too, rather than waking for every chunk. None can start once the main one has ended.
        n_helpers = min(self.threads, len(spans)) - 1 if len(spans) > 1 and threading.main_thread().is_alive() else 0
        helpers = [threading.Thread(target=work, name="fastbayes") for _ in range(n_helpers)]
        try:
            for helper in helpers:
                helper.start()
            work()
        finally:
            waiting.clear()
            for helper in filter(threading.Thread.is_alive, helpers):
                helper.join()
            if bar is not None:
                bar.close()
        if errors:
            raise errors[min(errors)]  # chunks start in order, so this is the one that a single thread would meet
        return [results[number] for number in range(len(spans))]

    def _progress_bar(
        self, title: str, total: int | None, unit: str = "chunk", steps: Iterable[object] | None = None
    ) -> "tqdm":
        from tqdm.auto import tqdm

        return tqdm(steps, desc=title, total=total, unit=unit, leave=self.keeps_bars)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
