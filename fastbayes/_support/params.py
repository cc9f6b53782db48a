"""Check and compare estimators' arguments."""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

# These change how a result is reached or stored, not what it is.
_EXECUTION = ("n_jobs", "verbose", "trainable")


def check_number(name: str, value: Any, low: float, high: float = math.inf, *, whole: bool = False) -> None:
    """Refuse anything but a finite number from `low` to `high`."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= float(value) <= high and math.isfinite(value)):
        limits = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be a {'whole ' * whole}number {limits}, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not (isinstance(value, str | bool | np.bool_ | None) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_flag(name: str, value: object) -> None:
    check_choice(name, value, (True, False))


def params_of(estimator: BaseEstimator) -> dict[str, object]:
    """Return the arguments that decide an estimator's results."""
    return {name: value for name, value in estimator.get_params(deep=False).items() if name not in _EXECUTION}


def first_difference(these: Mapping[str, object], those: Mapping[str, object]) -> str | None:
    """Describe the first setting that differs, if one does."""
    for name in {**these, **those}:
        this = these.get(name)
        that = those.get(name)
        if not np.array_equal(np.asarray(this, object), np.asarray(that, object)):
            return f"{name} is {this!r} in one and {that!r} in the other"
    return None
