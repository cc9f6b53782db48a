"""Encoders turn users' X into the checked rows that are counted and scored."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags

from fastbayes._inputs.categories import read_nominal, with_plan
from fastbayes._inputs.columns import Columns, read_numbered, read_numeric
from fastbayes._inputs.dense import Features, as_csr, check_measurements, refuse_negative, select_rows, take_range
from fastbayes._inputs.matrices import check_csr, refuse_values
from fastbayes._inputs.raw import RawInput, read_raw
from fastbayes._inputs.vectors import EmbeddedRows
from fastbayes._kernels.inputs.checking import FRACTION, NEGATIVE
from fastbayes._kernels.inputs.encoding import log_normalize, mark_presence
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import read_only
from fastbayes._support.threads import Workers, split, split_evenly
from fastbayes._support.types import Matrix

NOT_A_COUNT = "Negative values in data are not counts; for measurements use GaussianNB or MixedNB"

Rows = Features | RawInput | EmbeddedRows
"""X after it has been checked and encoded."""


def select_any_rows(rows: Rows, which: Array) -> Rows:
    """Take some rows, whether they are encoded or left as they were for another classifier."""
    return rows.taken(which) if isinstance(rows, RawInput | EmbeddedRows) else select_rows(rows, which)


def take_any_range(rows: Rows, start: int, stop: int) -> Rows:
    if isinstance(rows, RawInput):  # it is never cut, as another classifier uses its own threads
        return rows
    return rows.taken(np.arange(start, stop)) if isinstance(rows, EmbeddedRows) else take_range(rows, start, stop)


class Encoder(ABC):
    """Reads X as a matrix, checks its values, and encodes them."""

    input_tags: ClassVar[tuple[str, ...]] = ()  # those of scikit-learn's input tags that are true
    suits_measurements: ClassVar[bool] = True  # scikit-learn's checks expect a good score on such data
    goes_by_column_types: ClassVar[bool] = False  # true if a column of flags is nominal only in a dataframe

    def read(self, X: Any, fitted: Columns | None, model: str) -> tuple[Matrix, Columns]:
        """Return X as a matrix with its columns in the fitted order, and those columns."""
        return read_numbered(X, fitted, model)

    def plan_columns(self, X: Matrix, found: Columns, weights: Array, workers: Workers) -> Columns:
        """Choose, from the first batch, which columns are categories and which are put in bins."""
        return found

    @abstractmethod
    def encode(self, X: Matrix, columns: Columns, workers: Workers) -> Rows:
        """Check the values of a matrix, and return the rows that are counted and scored."""

    def vectors(self, X: Any) -> Array | None:
        """Return the vectors that X has beside what `read` takes, if any."""
        return None

    def tagged(self, tags: Tags) -> Tags:
        """Tell scikit-learn what input is accepted."""
        for name in self.input_tags:
            setattr(tags.input_tags, name, True)
        tags.classifier_tags.poor_score = not self.suits_measurements
        return tags


class CountEncoder(Encoder):
    """Takes counts as they are, in a sparse matrix."""

    input_tags = ("sparse", "positive_only")
    suits_measurements = False

    def encode(self, X: Matrix, columns: Columns, workers: Workers) -> CSR:
        return check_csr(X, workers, if_negative=NOT_A_COUNT)


class LogCountEncoder(Encoder):
    """Turns a row's counts x into ln(1 + x), scaled to length 1."""

    input_tags = ("sparse", "positive_only")
    suits_measurements = False

    def read(self, X: Any, fitted: Columns | None, model: str) -> tuple[Matrix, Columns]:
        return read_numeric(X, fitted, model)

    def encode(self, X: Matrix, columns: Columns, workers: Workers) -> CSR:
        rows = check_csr(X, workers, if_negative=NOT_A_COUNT)
        values = np.empty(len(rows.values), np.float32)
        workers.map(lambda start, stop: log_normalize(rows, start, stop, values), split(rows.indptr, 3))
        return rows._replace(values=read_only(values))


@dataclass(frozen=True)
class PresenceEncoder(Encoder):
    """Turns the values above `binarize` into 1, and the others into 0."""

    binarize: float | None  # None takes values from 0 to 1 as they are

    input_tags = ("sparse",)
    suits_measurements = False

    def encode(self, X: Matrix, columns: Columns, workers: Workers) -> CSR:
        rows = check_csr(X, workers)
        if self.binarize is None:
            refuse_values(rows, (rows.values < 0) | (rows.values > 1), "with binarize=None, values lie from 0 to 1")
            return rows
        present = np.empty(len(rows.values), np.float32)
        cutoff = float(rows.values.dtype.type(self.binarize))
        spans = split_evenly(len(present), 0.5)
        workers.map(lambda start, stop: mark_presence(rows.values[start:stop], cutoff, present[start:stop]), spans)
        return rows._replace(values=read_only(present))


class MeasurementEncoder(Encoder):
    """Takes real numbers, dense or sparse. NaN is a missing value."""

    input_tags = ("sparse", "allow_nan")

    def encode(self, X: Matrix, columns: Columns, workers: Workers) -> Features:
        return check_measurements(X, workers)


class VectorEncoder(Encoder):
    """Takes real numbers of which none is missing, such as embeddings."""

    input_tags = ("sparse",)

    def encode(self, X: Matrix, columns: Columns, workers: Workers) -> Features:
        rows = check_measurements(X, workers)
        if np.isnan(rows.values.min(initial=0)):
            stored = as_csr(rows)
            refuse_values(stored, np.isnan(stored.values), "a vector may have no missing value (NaN, or a masked cell)")
        return rows


class CategoryEncoder(Encoder):
    """Takes category numbers, and numbers the categories of a column of texts."""

    input_tags = ("sparse", "positive_only", "allow_nan", "categorical")
    suits_measurements = False

    def read(self, X: Any, fitted: Columns | None, model: str) -> tuple[Matrix, Columns]:
        return read_nominal(X, fitted, model, lambda columns, position: True)  # times are categories too

    def plan_columns(self, X: Matrix, found: Columns, weights: Array, workers: Workers) -> Columns:
        return with_plan(found, found.with_texts())  # categories that are numbers stay those, as in scikit-learn

    def encode(self, X: Matrix, columns: Columns, workers: Workers) -> Features:
        def respond(faults: int) -> None:
            if faults & NEGATIVE:
                cause = "Negative values in data are not category numbers; a missing value is NaN"
                refuse_negative(X, np.arange(columns.n_features), cause)
            if faults & FRACTION:
                warning = "X holds fractions, which are cut to whole category numbers; MixedNB can put them in bins"
                warnings.warn(warning, DataConversionWarning, stacklevel=2)

        return check_measurements(X, workers, respond)


class RawEncoder(Encoder):
    """Passes X on to another classifier, as the caller gave it."""

    def read(self, X: Any, fitted: Columns | None, model: str) -> tuple[Matrix, Columns]:
        return read_raw(X, fitted, model)

    def encode(self, X: Matrix, columns: Columns, workers: Workers) -> RawInput:
        return RawInput(X, workers)
