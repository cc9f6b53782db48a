"""X as the caller gave it, for the models that pass it on to other classifiers."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.utils import _safe_indexing

from fastbayes._inputs.columns import Columns, as_dataframe, check_width, in_fitted_order
from fastbayes._inputs.masks import masked_as_missing
from fastbayes._inputs.matrices import check_csr, check_matrix
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import to_scipy
from fastbayes._support.threads import Workers
from fastbayes._support.types import Matrix


class RawInput(NamedTuple):
    """X for other classifiers, with the threads that they may use."""

    X: Any
    workers: Workers

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    def taken(self, rows: Array | slice) -> "RawInput":
        is_whole = isinstance(rows, slice) and rows == slice(0, self.n_rows)
        return self if is_whole else self._replace(X=_safe_indexing(self.X, rows))

    def with_features(self, features: Array | None) -> "RawInput":
        return self if features is None else self._replace(X=_safe_indexing(self.X, features.tolist(), axis=1))


def read_raw(X: Any, fitted: Columns | None, model: str) -> tuple[Matrix, Columns]:
    """As `read_numeric`, but leave the values to another classifier. A list of texts or objects is one feature."""
    names = None
    X = masked_as_missing(X)
    frame = as_dataframe(X)
    if frame is not None:
        frame, names = in_fitted_order(frame, fitted)
        X = frame.to_native()
    elif sp.issparse(X):  # scikit-learn would crash on a broken index
        X = to_scipy(check_csr(check_matrix(X), Workers(), allow_nan=True, largest=np.inf))
    else:
        try:
            array = np.asarray(X)
        except ValueError:  # lists of different lengths
            array = np.fromiter(X, object)
        X = np.asarray(X, object) if array.dtype.kind == "U" else array
        if X.dtype == object and X.ndim == 1:
            return X, check_width((len(X), 1), None, fitted, model)
        X = X if X.dtype == object and X.ndim == 2 else check_matrix(X)
    return X, check_width(X.shape, names, fitted, model)
