"""Dask's collections, whose rows may come in another order each time that they are computed."""

import re
from typing import Any

_SHUFFLE = re.compile("diskshuffle-|shuffle-barrier-")  # tasks of the disk shuffle, and of the peer-to-peer one


def is_lazy(value: object) -> bool:
    return hasattr(type(value), "__dask_graph__")


def shuffles_in(value: Any) -> set[str]:
    """Name the shuffles that are yet to run. The order of the rows after one is left to chance."""
    keys = value.__dask_graph__() if is_lazy(value) else ()
    return set(filter(_SHUFFLE.match, {str(key[0] if isinstance(key, tuple) else key) for key in keys}))


def refuse_shuffled(**arguments: object) -> None:
    """Refuse Dask collections that are yet to be shuffled.

    X and y would be computed separately, each in its own order.
    """
    for name, value in arguments.items():
        if shuffles_in(value):
            cause = f"{name} is a Dask collection whose order of rows is left to chance"
            raise ValueError(f"{cause}: compute or persist its dataframe first, or use fastbayes.distributed")
