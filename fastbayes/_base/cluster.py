"""Estimate on a Dask cluster: one worker holds the summary, and shares the refinement with the others."""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

from fastbayes._base.model import Model
from fastbayes._base.state import State
from fastbayes._statistics.sample import NO_BUDGET
from fastbayes._support.threads import Memory, Shared, Step, Workers

_ATTEMPTS = 4


class ClusterWorkers(Workers):
    """The threads of one task, which can hand independent states to all of the cluster's workers."""

    def __init__(self, n_jobs: int | None, client: Any) -> None:
        super().__init__(n_jobs)
        self.client = client

    @property
    def n_shares(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def advanced(
        self,
        advance: Callable[[Shared, Memory, Step], None],
        shared: Shared,
        states: list[Memory],
        steps: Sequence[Step],
        title: str,
    ) -> list[Memory]:
        """The data go from worker to worker, as the scheduler may live in the caller's process.

        Dask cannot make scattered data again when their worker dies, so this does.
        """
        from distributed import KilledWorker

        for _ in range(_ATTEMPTS if len(states) > 1 else 0):
            try:
                common, *own = self.client.scatter(
                    [_Parcel(part) for part in (shared, *states)], direct=True, hash=False
                )
                # Left to itself, Dask would run every task on the worker that holds the shared data.
                submit = partial(self.client.submit, _advanced, advance, common, pure=False, allow_other_workers=True)
                places = zip(own, cycle(self.client.nthreads()))
                futures = [submit(state, _Parcel(steps), workers=[address]) for state, address in places]
                return [deepcopy(parcel.content) for parcel in self.client.gather(futures, direct=True)]
            except (CancelledError, KilledWorker, OSError):
                continue
        return super().advanced(advance, shared, states, steps, title)


class _Parcel:
    """Hides named tuples from Dask, which would take them apart."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _advanced(advance: Callable[..., None], shared: _Parcel, state: _Parcel, steps: _Parcel) -> _Parcel:
    own = deepcopy(state.content)  # a task may run twice, and must find its input unchanged
    for step in steps.content:
        advance(shared.content, own, step)
    return _Parcel(own)


def estimated_on_cluster(model: Model, n_jobs: int | None, trainable: bool) -> tuple[State | None, list[Any]]:
    """Run as a task. Return the estimated state for the caller, and the warnings that are for it too."""
    from distributed import worker_client

    if not model.__sklearn_is_fitted__():
        return None, []
    state = replace(model.state_)  # a task must not change its input
    state.check_has_words()
    with worker_client() as client, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        workers = ClusterWorkers(n_jobs, client)
        state.get_parameters(workers)
    if state.learner.sample_budget() == NO_BUDGET and not (trainable or state.has_ids):
        state = state.for_saving(workers, trainable=False)
    return state, [warning.message for warning in caught]
