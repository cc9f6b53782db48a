"""The feature columns that a model was fitted on, and how later input is matched to them."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp

from .._kernels.layout import Array
from .checks import check_matrix
from .errors import sample_of
from .records import Record, require, require_array
from .target import find

_FOR_NOMINAL = "MixedNB is the model for such columns"


@dataclass(frozen=True, eq=False)
class Columns(Record):
    """How many features there are, and their names if those are known."""

    count: int
    names: Array | None = None

    def joined(self, other: Self) -> Self:
        """Return the columns that two shards share, or refuse them."""
        if self.count != other.count:
            raise ValueError(f"the models have different numbers of features: {self.count} and {other.count}")
        if self.names is None or other.names is None or not _are_alike(self.names, other.names):
            return other if self.names is None else self
        if differing := np.flatnonzero(self.names != other.names).tolist():
            first = differing[0]
            raise ValueError(
                f"feature {first} is {self.names[first]!r} in one model and {other.names[first]!r} in another"
            )
        return self

    def order_in(self, names: Array | None) -> Array | None:
        """Return where each column stands among `names`, or None if they are taken by position."""
        if (
            names is None
            or self.names is None
            or not _are_alike(names, self.names)
            or np.array_equal(names, self.names)
        ):
            return None
        order = find(self.names, names)
        for what, odd in (
            ("lacks the columns", self.names[order < 0]),
            ("has new columns", np.delete(names, order[order >= 0])),
        ):
            if len(odd):
                raise ValueError(
                    f"X does not have the features that the model was fitted on: it {what} {sample_of(odd)}"
                )
        return order

    def check(self) -> None:
        require(type(self.count) is int and self.count > 0, "number of features")
        if self.names is not None:
            require_array(self.names, object, (self.count,), "feature names")


def _are_alike(names: Array, others: Array) -> bool:
    """Names are matched with names, and numbers with numbers."""
    return min(len(names), len(others)) > 0 and isinstance(names[0], str) == isinstance(others[0], str)


def as_dataframe(data: Any) -> Any:
    """Wrap any library's dataframe in narwhals; return None for anything else."""
    if isinstance(data, np.ndarray | list) or sp.issparse(data) or not nw.dependencies.is_into_dataframe(data):
        return None
    return nw.from_native(data, eager_only=True)


def column_names(frame: Any) -> Array | None:
    """Return a dataframe's column names if they are all strings, or all whole numbers."""
    for kind, plain in (str, str), (Integral, int):
        if all(isinstance(name, kind) for name in frame.columns):
            return np.array(list(map(plain, frame.columns)), object)
    return None


def numeric_features(X: Any, fitted: Columns | None, model: str) -> tuple[Any, Columns]:
    """Return X as a matrix with its columns in the fitted order, and those columns."""
    names = None
    if (frame := as_dataframe(X)) is not None:
        names = column_names(frame)
        if fitted is not None and (order := fitted.order_in(names)) is not None:
            frame = frame[:, order.tolist()]
        if nominal := [name for name, kind in frame.schema.items() if kind in (nw.String, nw.Categorical, nw.Enum)]:
            raise ValueError(
                f"{model} needs numbers, but these columns are nominal or text: {sample_of(nominal)}; {_FOR_NOMINAL}"
            )
        X = frame.to_native() if frame.implementation.is_pandas() else frame.to_numpy()
    elif _holds_text(X):
        raise ValueError(f"{model} needs numbers, but X holds nominal values or text; {_FOR_NOMINAL}")
    X = check_matrix(X)
    if fitted is None and X.shape[1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required")
    if fitted is not None and X.shape[1] != fitted.count:
        raise ValueError(f"X has {X.shape[1]} features, but {model} is expecting {fitted.count} features as input")
    return X, fitted or Columns(X.shape[1], names)


def _holds_text(X: Any) -> bool:
    """Look at the first row only. Text further down fails when it is converted."""
    is_generic = isinstance(X, list) or (isinstance(X, np.ndarray) and X.ndim > 0 and X.dtype.kind in "UO")
    return is_generic and any(isinstance(value, str) for value in np.array(X[:1], object).ravel())
